// What `weft stats` says about threads, CPUs, latencies, counters and the chain of wake-ups.
#pragma once

#include "analysis/results/totals.hpp"
#include "inspect/json.hpp"

namespace weft::inspect {

// Empty where the trace has nothing of the kind.
std::string system_tables(const analysis::Totals& totals, bool all);
std::string chain_text(const analysis::Totals& totals, bool all);

void add_system(Json& json, const analysis::Totals& totals);
// The keys `worst` and `histogram`.
void add_distribution(Json& json, const analysis::Durations& durations, const std::vector<analysis::WorstCase>& worst);
// Such as ENOENT.
std::string error_name(std::uint16_t number);

}  // namespace weft::inspect
