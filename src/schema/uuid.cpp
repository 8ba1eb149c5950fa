#include "schema/uuid.hpp"

#include <sys/random.h>

#include <cerrno>
#include <charconv>
#include <system_error>

namespace weft {
namespace {

constexpr bool follows_dash(std::size_t byte) { return byte == 4 || byte == 6 || byte == 8 || byte == 10; }

}  // namespace

Uuid random_uuid() {
    Uuid uuid{};
    if (getentropy(uuid.data(), uuid.size()) != 0)
        throw std::system_error{errno, std::generic_category(), "cannot make a UUID"};
    uuid[6] = (uuid[6] & 0x0F) | 0x40;  // version 4
    uuid[8] = (uuid[8] & 0x3F) | 0x80;
    return uuid;
}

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
