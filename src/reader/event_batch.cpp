#include "reader/event_batch.hpp"

#include <utility>

#include "reader/kept_event.hpp"

namespace weft::reader {
namespace {

// Long enough to make handing the merge over rare, and short enough to stay in a core's own cache.
constexpr std::size_t most_events = 4096, room_words = 16 * most_events;

}  // namespace

EventBatch::EventBatch(const Reader& reader)
    : events_(most_events), room_(room_words), by_stream_(reader.streams().size()) {}

inline const detail::PacketState* EventBatch::packet_of(const EventView& event) {
    Packet& kept = by_stream_[event.stream_index()];
    if (!kept || kept->serial != event.state().packet->serial) [[unlikely]]
        replaced_.push_back(std::exchange(kept, copy_of(*event.state().packet)));
    return kept.get();
}

bool EventBatch::fill(Reader& reader) {
    replaced_.clear();
    extra_room_ = {};
    std::size_t used_words = 0;
    for (count_ = 0; count_ < most_events;) {
        const EventView* event = reader.next();
        if (event == nullptr) return false;
        const std::size_t words = words_to_copy(*event);
        if (used_words + words > room_words) [[unlikely]] {
            extra_room_.resize(words);
            events_[count_++] = copy_of(*event, packet_of(*event), extra_room_.data());
            break;
        }
        events_[count_++] = copy_of(*event, packet_of(*event), &room_[used_words]);
        used_words += words - detail::slack_bytes / 8;  // the next event serves as this one's slack
    }
    return true;
}

}  // namespace weft::reader
