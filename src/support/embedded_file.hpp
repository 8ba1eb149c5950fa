#pragma once

#include <span>
#include <string_view>

namespace weft {

// A file that weft_embed() has built into the program.
struct EmbeddedFile {
    std::string_view name, bytes;
};

}  // namespace weft
