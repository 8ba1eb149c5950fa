#include "metadata/metadata.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "metadata/assemble.hpp"
#include "metadata/container.hpp"
#include "metadata/ctf2/fragments.hpp"
#include "metadata/ctf2/text.hpp"
#include "metadata/tsdl/blocks.hpp"
#include "metadata/wide_text.hpp"
#include "schema/limits.hpp"

namespace weft::metadata {
namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

// By its byte order mark, which becomes that of UTF-8. PowerShell saves all text that way.
std::optional<std::string> from_utf16(std::string_view bytes) {
    if (!bytes.starts_with("\xFF\xFE") && !bytes.starts_with("\xFE\xFF")) return std::nullopt;
    return to_utf8(bytes, bytes.starts_with('\xFF') ? Encoding::utf16le : Encoding::utf16be);
}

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
    if (text.find_first_not_of(" \t\r\n") == std::string_view::npos) {
        throw Error{nowhere, "the metadata is empty", "the tracer may have stopped before it wrote this file"};
    }
    if (limits::count_punctuation(text) > limits::metadata_punctuation) {
        throw Error{nowhere, fmt::format("the metadata is over the limit of {} commas, semicolons and brackets",
                                         limits::metadata_punctuation)};
    }
    const Form& form = diagnostics.form();
    if (form.byte_order_mark) diagnostics.violation(0, "the metadata starts with a byte order mark", "save it without");
    if (form.trailing_nuls) diagnostics.violation(text.size(), "NUL bytes follow the metadata", "remove them");

    return assemble(is_ctf2(text) ? parse_ctf2(text, diagnostics) : parse_tsdl(text, packet_order, diagnostics),
                    diagnostics);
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
        if (std::optional<std::string> narrow = from_utf16(result.text)) {
            result.text = std::move(*narrow);
            diagnostics.violation(nowhere, "the metadata is UTF-16 text", "save it as UTF-8");
        }
        trim(result.text, result.form);
        result.schema = std::make_shared<const Schema>(parse_text(result.text, packet_order, diagnostics));
    } catch (const Error& error) {
        diagnostics.report(error);
    }
    return result;
}

bool has_signature(std::string_view start) {
    const std::optional<std::string> narrow = from_utf16(start);
    if (narrow) start = *narrow;
    if (start.starts_with(byte_order_mark)) start.remove_prefix(byte_order_mark.size());
    return start.starts_with("/* CTF") || start.starts_with(fragment_separator) || packet_byte_order(start) ||
           (is_ctf2(start) && start.find("\"preamble\"") != std::string_view::npos);
}

}  // namespace weft::metadata
