#pragma once

#include <string_view>

#include "metadata/draft.hpp"

namespace weft::metadata {

// Parses CTF 2 metadata: the final version, or its seventh release candidate with a violation.
DraftTrace parse_ctf2(std::string_view text, Diagnostics& diagnostics);

}  // namespace weft::metadata
