#include "metadata/metadata.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "metadata/assemble.hpp"
#include "metadata/container.hpp"
#include "metadata/ctf2_fragments.hpp"
#include "metadata/tsdl_blocks.hpp"
#include "schema/limits.hpp"

namespace weft::metadata {
namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

// Removes what editors and dumps put around the text.
void trim(std::string& text, Form& form) {
    form.byte_order_mark = text.starts_with(byte_order_mark);
    if (form.byte_order_mark) text.erase(0, byte_order_mark.size());
    const std::size_t end = text.find_last_not_of(std::string_view{"\0 \t\r\n", 5}) + 1;
    const std::size_t nul = text.find('\0', end);
    form.trailing_nuls = nul != std::string::npos;
    if (form.trailing_nuls) text.resize(nul);
}

Schema parse_text(std::string_view text, std::optional<ByteOrder> packet_order, Diagnostics& diagnostics) {
    if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
        throw Error{nowhere, "the metadata is UTF-16 text", "save it as UTF-8"};
    }
    const std::size_t first = text.find_first_not_of(" \t\r\n");
    if (first == std::string_view::npos) {
        throw Error{nowhere, "the metadata is empty", "the tracer may have stopped before it wrote this file"};
    }
    const auto is_punctuation = [](char c) { return (c == ',') | (c == ';') | (c == '{') | (c == '['); };
    if (static_cast<std::size_t>(std::ranges::count_if(text, is_punctuation)) > limits::metadata_punctuation) {
        throw Error{nowhere, fmt::format("the metadata is over the limit of {} commas, semicolons and brackets",
                                         limits::metadata_punctuation)};
    }
    const Form& form = diagnostics.form();
    if (form.byte_order_mark) diagnostics.violation(0, "the metadata starts with a byte order mark", "save it without");
    if (form.trailing_nuls) diagnostics.violation(text.size(), "NUL bytes follow the metadata", "remove them");

    if (text[first] == fragment_separator) return assemble(parse_ctf2(text, diagnostics), diagnostics);
    if (text[first] == '{' || text[first] == '[') {
        throw Error{first, "this is JSON without record separators", "in CTF 2, byte 0x1E starts every fragment"};
    }
    return assemble(parse_tsdl(text, packet_order, diagnostics), diagnostics);
}

}  // namespace

Metadata parse(std::string bytes, const std::string& file_name) {
    Metadata result;
    Diagnostics diagnostics{file_name, result};
    try {
        if (bytes.size() > limits::metadata_bytes) {
            throw Error{nowhere, fmt::format("the metadata is over the limit of {} MiB", limits::metadata_bytes >> 20)};
        }
        const std::optional<ByteOrder> packet_order = packet_byte_order(bytes);
        result.form.packetized = packet_order.has_value();
        result.text = packet_order ? join_packets(std::move(bytes), diagnostics) : std::move(bytes);
        trim(result.text, result.form);
        result.schema = std::make_shared<const Schema>(parse_text(result.text, packet_order, diagnostics));
    } catch (const Error& error) {
        diagnostics.report(error);
    }
    return result;
}

bool has_signature(std::string_view start) {
    if (start.starts_with(byte_order_mark)) start.remove_prefix(byte_order_mark.size());
    return start.starts_with("/* CTF") || start.starts_with(fragment_separator) || packet_byte_order(start);
}

}  // namespace weft::metadata
