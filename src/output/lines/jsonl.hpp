// One JSON object for each event, on a line of its own. docs/exporting.md has the keys.
#pragma once

#include <memory>

#include "output/files/buffer.hpp"
#include "output/format.hpp"

namespace weft::output {

// With `labels`, enumerations and bit maps are given as those instead of their integers.
std::unique_ptr<Format> make_jsonl_format(Buffer& buffer, bool labels,
                                          DebugInfoStyle debug_info = DebugInfoStyle::none);

}  // namespace weft::output
