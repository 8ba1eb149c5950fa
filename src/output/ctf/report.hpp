// What the user is told of a copy that differs from its original on purpose.
#pragma once

#include <weft/reader.hpp>

#include <filesystem>
#include <string>
#include <vector>

namespace weft::output::ctf {

struct Outcome {
    std::uint64_t events = 0, streams = 0, splits = 0, given_a_time = 0;
    std::uint64_t moved = 0, furthest_move_ns = 0, spans = 0;
    std::vector<std::filesystem::path> symbol_files;
};

std::string repair_report(const Reader& reader, const std::filesystem::path& folder, const Outcome& outcome);
std::string trace_compass_report(const std::filesystem::path& folder, const Outcome& outcome);

}  // namespace weft::output::ctf
