#pragma once

#include "metadata/draft.hpp"

namespace weft::metadata {

// Expands and checks every class of a draft, and gives each event its stream. A class with an error is left out.
Schema assemble(DraftTrace draft, Diagnostics& diagnostics);

}  // namespace weft::metadata
