// Spans for a consumer that asks for one at a time.
#pragma once

#include <deque>
#include <optional>

#include "analysis/spans.hpp"

namespace weft::analysis {

class SpanQueue final : private SpanObserver {
public:
    // The reader's selection must be set. Throws std::invalid_argument for a pair that does not fit the traces.
    SpanQueue(Reader& reader, const std::vector<Pair>& pairs) : reader_(reader), finder_(reader, pairs, *this) {}

    // In the order in which they close. None at the end.
    std::optional<Span> next();
    // For the spans' names and tracks.
    const SpanFinder& finder() const { return finder_; }

private:
    void opened(const Span& /*span*/, const EventView& /*event*/) override {}
    void closed(const Span& span, const EventView* /*event*/) override { closed_.push_back(span); }

    Reader& reader_;
    SpanFinder finder_;
    std::deque<Span> closed_;
    bool is_finished_ = false;
};

}  // namespace weft::analysis
