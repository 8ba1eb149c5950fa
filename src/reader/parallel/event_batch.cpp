#include "reader/parallel/event_batch.hpp"

#include <utility>

#include "reader/decode/kept_event.hpp"
#include "reader/order/merge.hpp"

namespace weft::reader {
namespace {

// Long enough to make handing it over rare, and short enough for several to stay in the shared cache.
constexpr std::size_t most_events = 4096, room_words = 16 * most_events;

}  // namespace

EventBatch::EventBatch() : events_(most_events), room_(room_words) {}

bool EventBatch::fill(Reader& reader, Packets& latest) {
    Merge& merge = pass_of(reader).merge();
    replaced_.clear();
    extra_room_ = {};
    std::size_t used_words = 0;
    for (count_ = 0; count_ < most_events;) {
        const EventView* event = merge.next();
        if (event == nullptr) return false;
        auto& [serial, packet] = latest[event->stream_index()];
        if (const detail::PacketState& original = *event->state().packet; serial != original.serial) [[unlikely]] {
            serial = original.serial;
            replaced_.push_back(std::exchange(packet, copy_of(original)));
        }
        const std::size_t words = words_to_copy(*event);
        if (used_words + words > room_words) [[unlikely]] {
            extra_room_.resize(words);
            events_[count_++] = copy_of(*event, packet.get(), extra_room_.data());
            break;
        }
        events_[count_++] = copy_of(*event, packet.get(), &room_[used_words]);
        used_words += words - detail::slack_bytes / 8;  // the next event serves as this one's slack
    }
    return true;
}

}  // namespace weft::reader
