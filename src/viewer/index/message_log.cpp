#include "viewer/index/message_log.hpp"

namespace weft::viewer {
namespace {

// Small differences of either sign become small numbers.
std::uint64_t fold_sign(std::uint64_t difference) { return difference << 1 ^ (0 - (difference >> 63)); }
std::uint64_t unfold_sign(std::uint64_t folded) { return folded >> 1 ^ (0 - (folded & 1)); }

}  // namespace

void MessageLog::add(const Arrow& arrow) {
    if (size_++ % block_arrows == 0) {
        blocks_.push_back({arrow.when(), {}});
        last_received_ = 0;
    }
    Block& block = blocks_.back();
    block.when.include(arrow.when());
    block.bytes.append({fold_sign(arrow.received - last_received_), fold_sign(arrow.received - arrow.sent), arrow.to});
    block.bytes.append({arrow.bytes, arrow.tag, arrow.from});
    last_received_ = arrow.received;
}

std::optional<std::vector<Arrow>> MessageLog::find(Interval range, const std::vector<bool>& is_shown,
                                                   std::size_t most) const {
    std::vector<Arrow> found;
    std::size_t searched = 0;
    for (const Block& block : blocks_) {
        if (!block.when.overlaps(range)) continue;
        if (++searched > most_searched_blocks) return std::nullopt;
        Position received = 0;
        for (std::uint32_t offset = 0; offset < block.bytes.end();) {
            const Triple times = block.bytes.read(offset);
            const Triple rest = block.bytes.read(offset);
            received += unfold_sign(times.first);
            const Arrow arrow{.sent = received - unfold_sign(times.second),
                              .received = received,
                              .from = rest.third,
                              .to = times.third,
                              .bytes = rest.first,
                              .tag = static_cast<std::uint32_t>(rest.second)};
            if ((is_shown[arrow.from] || is_shown[arrow.to]) && arrow.when().overlaps(range)) found.push_back(arrow);
        }
        if (found.size() > most) return std::nullopt;
    }
    return found;
}

}  // namespace weft::viewer
