// One CSV file for each event name.
#pragma once

#include <memory>

#include "output/files/folder.hpp"
#include "output/format.hpp"

namespace weft::output {

std::unique_ptr<Format> make_csv_format(Folder& folder, bool labels, unsigned jobs);

}  // namespace weft::output
