#pragma once

#include <vector>

#include "analysis/model/timeline.hpp"
#include "viewer/index/index.hpp"

namespace weft::viewer {

// Matches the messages beside an indexer that takes its events stream by stream. Its timeline numbers the tracks in
// another way, so the ends of its arrows are the indexes of streams, and not yet lanes.
class ArrowFinder final : analysis::Sink {
public:
    // It reads only the index's axis.
    ArrowFinder(reader::Pass& pass, const Index& index)
        : index_(index), timeline_(pass, {}, *this, {.spans = false, .threads = false}) {}

    analysis::Timeline& timeline() { return timeline_; }
    // The caller removes those that it has used.
    std::vector<Arrow>& found() { return found_; }

private:
    void matched(const analysis::Message& message) override {
        found_.push_back(index_.arrow_of(message, static_cast<LaneId>(message.sent.stream_index),
                                         static_cast<LaneId>(message.received.stream_index)));
    }

    const Index& index_;
    analysis::Timeline timeline_;
    std::vector<Arrow> found_;
};

}  // namespace weft::viewer
