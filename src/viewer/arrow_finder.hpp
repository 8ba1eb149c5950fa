#pragma once

#include <utility>
#include <vector>

#include "analysis/messages.hpp"
#include "viewer/index.hpp"

namespace weft::viewer {

// Collects the matched messages. The ends of its arrows are the indexes of streams, and not yet lanes.
class ArrowFinder final : analysis::MessageObserver {
public:
    // It reads only the index's axis.
    ArrowFinder(const Reader& reader, const Index& index) : index_(index), matcher_(reader, *this) {}

    analysis::MessageMatcher& matcher() { return matcher_; }
    // The caller removes those that it has used.
    std::vector<Arrow>& found() { return found_; }

private:
    void matched(const analysis::Message& message) override {
        if (!index_.has_clock) return;
        found_.push_back({index_.position_of(message.sent.ns), index_.position_of(message.received.ns),
                          static_cast<LaneId>(message.sent.stream_index),
                          static_cast<LaneId>(message.received.stream_index), message.bytes,
                          static_cast<std::uint32_t>(message.route.tag)});
    }
    bool wants_calls_and_waits() const override { return false; }

    const Index& index_;
    analysis::MessageMatcher matcher_;
    std::vector<Arrow> found_;
};

}  // namespace weft::viewer
