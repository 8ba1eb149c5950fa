#include "import/text.hpp"

#include <weft/detail/capture.h>

#include <algorithm>
#include <array>
#include <cstdint>

namespace weft::import {
namespace {

constexpr auto digit_values = [] {
    constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    std::array<std::int8_t, 256> values{};
    values.fill(-1);
    for (std::size_t i = 0; i < digits.size(); ++i) values[digits[i]] = static_cast<std::int8_t>(i);
    return values;
}();

}  // namespace

std::string plain_text(std::string_view log) {
    enum class State { text, escape, control_sequence, after_return } state = State::text;
    std::string text;
    text.reserve(log.size());
    for (const char c : log) {
        const auto byte = static_cast<unsigned char>(c);
        if (byte == 0 || byte >= 0x80) continue;
        if (c == '\r' || c == '\n') {
            if (state != State::after_return) text += '\n';
            state = c == '\r' ? State::after_return : State::text;
        } else if (c == '\x1b') {
            state = State::escape;
        } else if (state == State::escape) {  // ECMA-48: intermediate bytes are below '0'
            state = c == '[' ? State::control_sequence : c < '0' ? State::escape : State::text;
        } else if (state == State::control_sequence) {
            if (c >= '@') state = State::text;
        } else {
            text += c;
            state = State::text;
        }
    }
    return text;
}

std::string without_added_returns(std::string_view bytes, std::size_t size) {
    std::string original;
    for (; !bytes.empty() && original.size() < size; bytes.remove_prefix(1)) {
        if (!bytes.starts_with("\r\n")) original += bytes.front();
    }
    return original;
}

std::string_view take_line(std::string_view& text) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    return line;
}

bool is_base64(char c) { return digit_values[static_cast<unsigned char>(c)] >= 0 || c == '='; }

void decode_base64(std::string_view digits, std::string& bytes) {
    std::uint32_t bits = 0;
    int count = 0;
    for (const char c : digits) {
        const std::int8_t value = digit_values[static_cast<unsigned char>(c)];
        if (c == '=') count = 0;
        if (value < 0) continue;
        bits = bits << 6 | static_cast<std::uint32_t>(value);
        count += 6;
        if (count < 8) continue;
        count -= 8;
        bytes += static_cast<char>(bits >> count);
    }
}

TextCapture::TextCapture(std::string_view log) {
    constexpr std::string_view opening = WEFT_TEXT_OPENING;
    const std::string text = plain_text(log);
    std::size_t number = 1;
    for (std::string_view rest = text; !rest.empty(); ++number) {
        std::string_view line = take_line(rest);
        for (std::size_t at = 0; (at = line.find(opening)) != std::string_view::npos;) {
            line.remove_prefix(at + opening.size());
            lines.emplace_back(bytes.size(), number);
            decode_base64(line.substr(0, std::ranges::find_if_not(line, is_base64) - line.begin()), bytes);
        }
    }
}

std::size_t TextCapture::line_of(std::size_t offset) const {
    return std::prev(std::ranges::upper_bound(lines, std::pair{offset, SIZE_MAX}))->second;
}

}  // namespace weft::import
