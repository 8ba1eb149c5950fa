#pragma once

#include <functional>

#include "arguments.hpp"

namespace weft::cli {

// Draws the picture, or serves the page until a signal comes. The reader's selection must be set. `when_read` is told
// the number of events once the reader's problems are final.
void view(const Arguments& arguments, Reader& reader, const ReaderOptions& options,
          const std::function<void(std::uint64_t)>& when_read);

}  // namespace weft::cli
