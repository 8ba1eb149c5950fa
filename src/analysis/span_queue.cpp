#include "analysis/span_queue.hpp"

namespace weft::analysis {

std::optional<Span> SpanQueue::next() {
    while (closed_.empty() && !is_finished_) {
        const EventView* event = reader_.next();
        is_finished_ = event == nullptr;
        if (is_finished_) {
            finder_.finish();
        } else {
            finder_.take(*event);
        }
    }
    if (closed_.empty()) return std::nullopt;
    const Span span = closed_.front();
    closed_.pop_front();
    return span;
}

}  // namespace weft::analysis
