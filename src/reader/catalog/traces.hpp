// The first step of opening: which folders make one trace, and the plans of its metadata.
#pragma once

#include "reader/catalog/catalog.hpp"
#include "reader/catalog/growth.hpp"

namespace weft::reader {

// Fills in the catalog's traces from its folders. They have the indexes of those in `growth`, which is updated.
void compile_traces(Catalog& catalog, Growth& growth, ProblemLog& problems);

}  // namespace weft::reader
