// Events as Babeltrace 2.1 prints them.
#pragma once

#include <memory>
#include <set>
#include <string>

#include "output/files/buffer.hpp"
#include "output/format.hpp"

namespace weft::output {

struct TextOptions {
    bool clock_cycles = false, clock_seconds = false, clock_date = false, clock_gmt = false;
    bool no_delta = false;
    bool color = false;
    // Babeltrace prints names and environment entries raw, control characters included. A terminal would obey those.
    bool for_terminal = false;
    // The words of Babeltrace's --names and --fields. Empty is its default.
    std::set<std::string> names, fields;
    DebugInfoStyle debug_info = DebugInfoStyle::none;  // of JSON Lines too
};

// The words that each of those may hold.
extern const std::set<std::string> name_words, field_words;

std::unique_ptr<Format> make_text_format(Buffer& buffer, const TextOptions& options);

}  // namespace weft::output
