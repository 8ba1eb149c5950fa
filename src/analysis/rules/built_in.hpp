#pragma once

#include "support/embedded_file.hpp"

namespace weft::analysis {

// The TOML files of the folder `tracers`.
std::span<const EmbeddedFile> rule_files();

}  // namespace weft::analysis
