#include "schema/spelling.hpp"

#include <algorithm>
#include <array>

#include "schema/unicode.hpp"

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
        const auto [bytes, is_whole] = scan_utf8(text);
        if (is_whole) {
            valid += text.substr(0, bytes);
        } else {
            append_utf8(valid, static_cast<unsigned char>(text[0]));
        }
        text.remove_prefix(is_whole ? bytes : 1);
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
