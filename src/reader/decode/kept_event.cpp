#include "reader/decode/kept_event.hpp"

#include <string>
#include <vector>

namespace weft::reader {

std::shared_ptr<const detail::PacketState> copy_of(const detail::PacketState& packet) {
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
