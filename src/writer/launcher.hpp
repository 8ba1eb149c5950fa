// What mpirun, Slurm, PALS or Flux has told this process.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace weft::writer {

std::optional<std::string> run_from_launcher();
// Tells jobs apart under more launchers than run_from_launcher(), but not in every process of a job.
std::optional<std::string> job_from_launcher();
std::optional<std::int32_t> rank_from_launcher();

}  // namespace weft::writer
