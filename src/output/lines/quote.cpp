#include "output/lines/quote.hpp"

#include <weft/detail/layout.hpp>

#include <algorithm>

#include "schema/unicode.hpp"

namespace weft::output {
namespace {

// The compiler turns these into whatever vector instructions the machine has.
using Block = unsigned char __attribute__((vector_size(16)));
using Flags = signed char __attribute__((vector_size(16)));

std::size_t first_flagged(Flags flags) {
    const char* bytes = reinterpret_cast<const char*>(&flags);
    const std::size_t low = std::countr_zero(detail::load_word(bytes)) / 8;
    return low + (low == 8 ? std::countr_zero(detail::load_word(bytes + 8)) / 8 : 0);
}

// Copies plain text a block at a time. `escape` takes at least one byte from the front of the text.
template <typename FlagSpecial, typename Escape>
char* put_quoted(char* out, Buffer& buffer, std::string_view text, const FlagSpecial& flag_special,
                 const Escape& escape) {
    *out++ = '"';
    while (!text.empty()) {
        Block block;
        std::memcpy(&block, text.data(), sizeof block);
        std::memcpy(out, &block, sizeof block);
        const std::size_t plain = std::min(first_flagged(flag_special(block)), text.size());
        out += plain;
        text.remove_prefix(plain);
        if (plain < sizeof block) {
            if (text.empty() || text.front() == '\0') break;
            out = escape(out, text);
        }
        out = buffer.room(out);
    }
    *out = '"';
    return out + 1;
}

char* put_escape(char* out, unsigned char byte, std::string_view named, std::string_view letters,
                 std::string_view hexadecimal_prefix) {
    *out++ = '\\';
    if (const std::size_t index = named.find(static_cast<char>(byte)); index != std::string_view::npos) {
        *out = letters[index];
        return out + 1;
    }
    out = std::ranges::copy(hexadecimal_prefix, out).out;
    out[0] = "0123456789abcdef"[byte >> 4];
    out[1] = "0123456789abcdef"[byte & 15];
    return out + 2;
}

// Copies one character that is not ASCII, or replaces the longest start of one.
char* put_utf8(char* out, std::string_view& text) {
    const auto [bytes, is_whole] = scan_utf8(text);
    out = std::ranges::copy(is_whole ? text.substr(0, bytes) : "\xEF\xBF\xBD", out).out;
    text.remove_prefix(bytes);
    return out;
}

std::string with_slack(std::string_view text, char* (*put)(char*, Buffer&, std::string_view)) {
    std::string padded{text};
    padded.resize(text.size() + sizeof(Block));
    return written_by([&](char* out, Buffer& buffer) { return put(out, buffer, {padded.data(), text.size()}); });
}

}  // namespace

char* put_c_string(char* out, Buffer& buffer, std::string_view text) {
    const auto flag_special = [](Block b) -> Flags {
        return (b < ' ') | (b == 0x7F) | (b == '"') | (b == '\'') | (b == '?') | (b == '\\');
    };
    return put_quoted(out, buffer, text, flag_special, [](char* at, std::string_view& rest) {
        const char byte = rest.front();
        rest.remove_prefix(1);
        return put_escape(at, byte, "\\'\"?\a\b\x1B\f\n\r\t\v", "\\'\"?abefnrtv", "x");
    });
}

char* put_json_string(char* out, Buffer& buffer, std::string_view text) {
    const auto flag_special = [](Block b) -> Flags { return (b < ' ') | (b >= 0x7F) | (b == '"') | (b == '\\'); };
    return put_quoted(out, buffer, text, flag_special, [](char* at, std::string_view& rest) {
        const char byte = rest.front();
        if ((byte & 0x80) != 0) return put_utf8(at, rest);
        rest.remove_prefix(1);
        return put_escape(at, byte, "\\\"\b\f\n\r\t", "\\\"bfnrt", "u00");
    });
}

std::string_view valid_text(std::string_view text, std::string& scratch) {
    char all_bits = 0;
    for (const char byte : text) all_bits = static_cast<char>(all_bits | byte);
    if ((all_bits & 0x80) == 0) [[likely]]
        return text;
    scratch.clear();
    while (!text.empty()) {
        if ((text.front() & 0x80) != 0) {
            char character[4];
            scratch.append(character, put_utf8(character, text));
        } else {
            scratch += text.front();
            text.remove_prefix(1);
        }
    }
    return scratch;
}

std::string c_string(std::string_view text) { return with_slack(text, put_c_string); }
std::string json_string(std::string_view text) { return with_slack(text, put_json_string); }

}  // namespace weft::output
