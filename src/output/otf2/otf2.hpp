// The timeline as an OTF2 archive, FOLDER/traces.otf2.
#pragma once

#include <memory>

#include "analysis/rules/pair.hpp"
#include "output/files/folder.hpp"
#include "output/format.hpp"

namespace weft::output {

std::unique_ptr<Format> make_otf2_format(Folder& folder, std::vector<analysis::Pair> pairs);

}  // namespace weft::output
