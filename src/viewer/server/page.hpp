#pragma once

#include "support/embedded_file.hpp"

namespace weft::viewer {

// The files of page/.
std::span<const EmbeddedFile> page_files();

}  // namespace weft::viewer
