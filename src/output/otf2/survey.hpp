// A first reading for the OTF2 export. A record names a rank by its place in a communicator, and viewers pair messages
// by their order, so both must be known before the first is written.
#pragma once

#include <map>
#include <set>

#include "analysis/model/timeline.hpp"

namespace weft::otf2 {

class Survey final : analysis::Sink {
public:
    // With these, a timeline numbers tracks and spans as this one does.
    static constexpr analysis::Needs needs{.messages = false, .code = true, .transfers = true, .counters = true};

    using Communicator = std::pair<std::uint32_t, std::uint64_t>;  // its origin and its id

    Survey(reader::Pass& pass, const std::vector<analysis::Pair>& pairs);

    // Whether the send or receive can be written. Where some are missing, only whole messages can.
    bool keeps(const analysis::Transfer& end) const;

    std::map<analysis::Rank, analysis::TrackId> main_tracks;
    std::map<std::uint32_t, std::int32_t> rank_counts;                     // by origin
    std::map<Communicator, std::map<std::int32_t, std::int32_t>> members;  // each with its place, or -1 if not known
    std::set<std::uint64_t> spans_without_time;

private:
    void add_rank(analysis::Rank rank);
    void closed(const analysis::Span& span, const EventView* event) override;
    void transferred(const analysis::Transfer& transfer) override;
    void matched(const analysis::Message& message) override;

    const analysis::Timeline* timeline_ = nullptr;  // while it reads
    std::set<analysis::Rank> have_called_mpi_;
    std::vector<bool> is_whole_;                                           // by origin
    std::vector<std::pair<const char*, std::uint64_t>> ends_of_messages_;  // their files and offsets, sorted
};

}  // namespace weft::otf2
