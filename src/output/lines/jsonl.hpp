// One JSON object for each event, on a line of its own. docs/exporting.md has the keys.
#pragma once

#include <memory>

#include "output/files/buffer.hpp"
#include "output/format.hpp"

namespace weft::output {

struct JsonlOptions {
    bool labels = false;
    DebugInfoStyle debug_info = DebugInfoStyle::none;
};

// With `labels`, enumerations and bit maps are given as those instead of their integers.
std::unique_ptr<Format> make_jsonl_format(Buffer& buffer, const JsonlOptions& options);

}  // namespace weft::output
