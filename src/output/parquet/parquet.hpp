// One Parquet file for each event name. Only the program weft-parquet has this, since it needs Apache Arrow.
#pragma once

#include <memory>

#include "output/files/folder.hpp"
#include "output/format.hpp"

namespace weft::output {

std::unique_ptr<Format> make_parquet_format(Folder& folder, bool labels, unsigned jobs);

}  // namespace weft::output
