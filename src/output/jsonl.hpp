// One JSON object for each event, on a line of its own. docs/exporting.md has the keys.
#pragma once

#include <memory>

#include "output/format.hpp"

namespace weft::output {

struct JsonlOptions {
    bool labels = false;  // for enumerations and bit maps, instead of their integers
};

std::unique_ptr<Format> make_jsonl_format(Buffer& buffer, const JsonlOptions& options);

}  // namespace weft::output
