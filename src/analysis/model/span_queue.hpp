// Spans for a consumer that asks for one at a time.
#pragma once

#include <deque>
#include <optional>

#include "analysis/model/timeline.hpp"

namespace weft::analysis {

class SpanQueue final : private Sink {
public:
    // Throws std::invalid_argument for a pair that does not fit the traces.
    SpanQueue(Reader& reader, const std::vector<Pair>& pairs)
        : timeline_(pass_of(reader), pairs, *this, {.threads = false, .messages = false}) {}

    // In the order in which they close. None at the end.
    std::optional<Span> next();
    const SpanName& name_of(const Span& span) const { return timeline_.names()[span.name]; }
    const Track& track_of(const Span& span) const { return timeline_.threads().track(span.track); }

private:
    void closed(const Span& span, const EventView* /*event*/) override { closed_.push_back(span); }

    Timeline timeline_;
    std::deque<Span> closed_;
    bool is_finished_ = false;
};

}  // namespace weft::analysis
