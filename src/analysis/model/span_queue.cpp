#include "analysis/model/span_queue.hpp"

namespace weft::analysis {

std::optional<Span> SpanQueue::next() {
    while (closed_.empty() && !is_finished_) {
        const EventView* event = timeline_.merge().next();
        is_finished_ = event == nullptr;
        if (is_finished_) {
            timeline_.finish();
        } else {
            timeline_.take(*event);
        }
    }
    if (closed_.empty()) return std::nullopt;
    const Span span = closed_.front();
    closed_.pop_front();
    return span;
}

}  // namespace weft::analysis
