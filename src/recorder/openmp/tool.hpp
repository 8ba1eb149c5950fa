// Records the parallel regions, loops, barriers and tasks of an OpenMP runtime that has OMPT, as regions.
#pragma once

namespace weft::recorder {

// What ompt_start_tool() is to return.
void* start_openmp_tool();

}  // namespace weft::recorder
