#include "schema/spelling.hpp"

#include <algorithm>
#include <array>

namespace weft {
namespace {

constexpr std::string_view hex_digits = "0123456789ABCDEF";

std::string hex(unsigned char byte) { return {hex_digits[byte >> 4], hex_digits[byte & 15]}; }
bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

bool starts_with_escape(std::string_view text) {
    return text.size() >= 4 && text.starts_with("_x") &&
           text.substr(2, 2).find_first_not_of(hex_digits) == std::string_view::npos;
}

// The length of the character that starts the text, or 0 if it is malformed (Unicode, table 3-7).
std::size_t utf8_length(std::string_view text) {
    const auto lead = static_cast<unsigned char>(text[0]);
    if (lead < 0x80) return 1;
    const std::size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    if (lead < 0xC2 || lead > 0xF4 || text.size() < length) return 0;
    int low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    int high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    for (std::size_t i = 1; i < length; ++i, low = 0x80, high = 0xBF) {
        const auto byte = static_cast<unsigned char>(text[i]);
        if (byte < low || byte > high) return 0;
    }
    return length;
}

std::string quote(std::string_view text, std::string (*escape_control)(unsigned char)) {
    std::string literal = "\"";
    for (const char c : text) {
        const auto byte = static_cast<unsigned char>(c);
        if (c == '"' || c == '\\') literal += '\\';
        if (byte < 0x20 || byte == 0x7F) {
            literal += escape_control(byte);
        } else {
            literal += c;
        }
    }
    return literal + '"';
}

}  // namespace

std::string decimal(Int128 value) {
    return value < 0 ? std::to_string(static_cast<std::int64_t>(value))
                     : std::to_string(static_cast<std::uint64_t>(value));
}

std::string valid_utf8(std::string_view text) {
    std::string valid;
    while (!text.empty()) {
        const std::size_t length = utf8_length(text);
        if (length == 0) {
            const auto byte = static_cast<unsigned char>(text[0]);
            valid += {static_cast<char>(0xC0 | byte >> 6), static_cast<char>(0x80 | (byte & 0x3F))};
        }
        valid += text.substr(0, length);
        text.remove_prefix(std::max<std::size_t>(length, 1));
    }
    return valid;
}

std::string tsdl_string(std::string_view text) {
    // Octal, since a hexadecimal escape would take in the digits that follow it.
    return quote(text, [](unsigned char byte) {
        return std::string{'\\', hex_digits[byte >> 6], hex_digits[byte >> 3 & 7], hex_digits[byte & 7]};
    });
}

std::string json_string(std::string_view text) {
    return quote(valid_utf8(text), [](unsigned char byte) { return "\\u00" + hex(byte); });
}

std::string tsdl_word(std::string_view name) {
    std::string word;
    for (; !name.empty(); name.remove_prefix(1)) {
        const char c = name[0];
        if (is_letter(c) || is_digit(c) || (c == '_' && !starts_with_escape(name))) {
            word += c;
        } else {
            word += "_x" + hex(static_cast<unsigned char>(c));
        }
    }
    return word;
}

bool is_tsdl_identifier(std::string_view word) {
    // CTF 1.8.3, appendix C.1.2.
    static constexpr auto keywords = std::to_array<std::string_view>(
        {"align",     "callsite", "const",    "char",           "clock",   "double",   "enum",
         "env",       "event",    "float",    "floating_point", "integer", "int",      "long",
         "short",     "signed",   "stream",   "string",         "struct",  "trace",    "void",
         "typealias", "typedef",  "unsigned", "variant",        "_Bool",   "_Complex", "_Imaginary"});
    return !word.empty() && !is_digit(word[0]) && std::find(keywords.begin(), keywords.end(), word) == keywords.end();
}

std::string tsdl_identifier(std::string_view name) {
    std::string word = tsdl_word(name);
    if (word.empty() || is_tsdl_identifier(word)) return word;
    return "_x" + hex(static_cast<unsigned char>(word[0])) + word.substr(1);
}

const std::string* option_label(const FieldClass& selector, const Member& option) {
    if (!selector.mappings) return nullptr;
    for (const auto& [label, ranges] : *selector.mappings) {
        const std::string_view shown = std::string_view{label}.substr(label.starts_with('_') ? 1 : 0);
        if (shown == option.name && ranges == option.selector_ranges && is_tsdl_identifier(label) &&
            std::ranges::all_of(label, [](char c) { return is_letter(c) || is_digit(c) || c == '_'; })) {
            return &label;
        }
    }
    return nullptr;
}

}  // namespace weft
