// Makes stretches and arrows of the slabs whose events the indexer has placed stream by stream. A slab that may have
// messages, or is too large for one stretch, is read again in order: beside the indexer, if there is a second job.
#pragma once

#include <functional>
#include <future>

#include "viewer/index/arrow_finder.hpp"

namespace weft::viewer {

class SlabOrder {
public:
    // It adds to the index only during its own calls.
    SlabOrder(Reader& reader, Index& index, std::uint64_t stretch_events, unsigned jobs);

    // Each slab follows the last. `first` is left to this.
    void add(Stretch slab, std::uint64_t events, const std::function<void()>& pause);
    void finish();

private:
    struct Piece {
        Stretch stretch;
        std::uint64_t events = 0;
    };

    Piece read(std::uint64_t events);
    void collect();
    void append(Piece piece);

    Reader& reader_;
    Index& index_;
    const std::uint64_t stretch_events_;
    const std::launch policy_;

    // While a piece is being read, these three are its thread's.
    reader::Pass own_;
    ArrowFinder arrows_;
    std::optional<reader::Merge> merge_;  // if there is one, it has come to the next slab

    std::future<Piece> reading_;  // last, since its destructor waits for the thread
};

}  // namespace weft::viewer
