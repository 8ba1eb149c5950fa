// What `weft stats` says about a recorded program: its processes, sampled functions, files and OpenMP threads.
#pragma once

#include <string>

#include "analysis/results/totals.hpp"
#include "inspect/json.hpp"

namespace weft::inspect {

// Each is empty where the trace has nothing of the kind.
std::string run_text(const analysis::ProgramTotals& program);
std::string counted_table(const analysis::ProgramTotals& program, bool all);  // goes with the table of functions
std::string program_tables(const analysis::Totals& totals, bool all);

void add_program(Json& json, const analysis::Totals& totals);

}  // namespace weft::inspect
