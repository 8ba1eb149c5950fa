// Pieces of the JSON that the page is sent. Its numbers are doubles, so a time goes as a string of digits.
#pragma once

#include <weft/schema.hpp>

#include <fmt/format.h>

#include <string>

#include "output/lines/quote.hpp"
#include "viewer/index/index.hpp"

namespace weft::viewer::json {

inline std::string exact(Int128 number) { return fmt::format("\"{}\"", number); }

// A name or a value in a trace may be megabytes long.
inline std::string shortened(std::string_view words) {
    constexpr std::size_t most_bytes = 2000;
    if (words.size() <= most_bytes) return std::string{words};
    std::size_t size = most_bytes;
    while (size > most_bytes - 3 && (words[size] & 0xC0) == 0x80) --size;
    return std::string{words.substr(0, size)} + "…";
}

inline std::string text(std::string_view words) { return output::json_string(shortened(words)); }

// The members `begin` and `end`.
inline std::string ends(Interval when) { return fmt::format(R"("begin":"{}","end":"{}")", when.begin, when.end); }

inline std::string label(const Label& label) {
    return fmt::format(R"({{"name":{},"kind":"{}","color":{}}})", text(label.text), label.kind, label.color);
}

// `describe` gives an element's text, for up to `most` of them.
template <typename List, typename Describe>
std::string array(const List& list, const Describe& describe, std::size_t most = SIZE_MAX) {
    std::string out = "[";
    for (const auto& element : list) {
        if (most-- == 0) break;
        if (out.size() > 1) out += ',';
        out += describe(element);
    }
    return out += ']';
}

}  // namespace weft::viewer::json
