#include "schema/uuid.hpp"

#include <charconv>

namespace weft {
namespace {

constexpr bool follows_dash(std::size_t byte) { return byte == 4 || byte == 6 || byte == 8 || byte == 10; }

}  // namespace

std::string format_uuid(const Uuid& uuid) {
    constexpr std::string_view digits = "0123456789abcdef";
    std::string text;
    for (std::size_t i = 0; i < uuid.size(); ++i) {
        if (follows_dash(i)) text += '-';
        text += digits[uuid[i] >> 4];
        text += digits[uuid[i] & 15];
    }
    return text;
}

std::optional<Uuid> parse_uuid(std::string_view text) {
    if (text.size() != 36) return std::nullopt;
    Uuid uuid{};
    const char* at = text.data();
    for (std::size_t i = 0; i < uuid.size(); ++i, at += 2) {
        if (follows_dash(i) && *at++ != '-') return std::nullopt;
        if (std::from_chars(at, at + 2, uuid[i], 16).ptr != at + 2) return std::nullopt;
    }
    return uuid;
}

}  // namespace weft
