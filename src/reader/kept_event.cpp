#include "reader/kept_event.hpp"

#include <algorithm>
#include <cstring>
#include <string>

namespace weft::reader {

// Positions count from the packet's start, so only the address that they are added to changes.
KeptEvent::KeptEvent(const EventView& event, std::shared_ptr<const detail::PacketState> packet, std::uint64_t* room)
    : view_(event), packet_(std::move(packet)) {
    detail::EventState& state = view_.state();
    std::uint64_t* bytes = std::copy_n(state.frame, state.frame_marks, room);
    std::memcpy(bytes, state.address.at_bit(state.start_bits), 8 * (words_for(event) - state.frame_marks));
    state.packet = packet_.get();
    state.frame = room;
    state.address = {reinterpret_cast<const char*>(bytes), state.start_bits / 8};
}

std::shared_ptr<const detail::PacketState> EventKeeper::copy(const detail::PacketState& packet) {
    struct Copy : detail::PacketState {
        std::vector<std::uint64_t> frame;
        std::string head;
    };
    const detail::Place& context = packet.context;
    const auto kept = std::make_shared<Copy>(Copy{packet,
                                                  {context.frame, context.frame + packet.context_marks},
                                                  {context.packet.at_bit(0), packet.head_bytes + detail::slack_bytes}});
    kept->context = {context.node, kept->frame.data(), {kept->head.data(), 0}};
    return kept;
}

}  // namespace weft::reader
