// What `weft record` and the libraries that it puts into other processes agree on.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <string_view>

namespace weft::mpi {

// Beside the preloaded library. It holds the wrappers for each ABI, such as pmpi-mpich-12, and the launchers' module.
inline constexpr std::string_view modules_folder = "weft";
inline constexpr std::string_view wrappers_prefix = "pmpi-";

inline constexpr std::string_view recorder_module = "libweft-recorder.so";

// If it is `all`, processes without MPI are recorded too. A launcher removes it.
inline constexpr const char* processes_variable = "WEFT_PROCESSES";

inline constexpr const char* sample_rate_variable = "WEFT_SAMPLE_RATE";
inline constexpr unsigned usual_sample_rate = 250, highest_sample_rate = 10'000;

// Takes `off`, and a number with or without `Hz`.
inline std::optional<unsigned> parse_sample_rate(std::string_view text) {
    std::array<char, 16> word{};
    std::size_t size = 0;
    for (const char c : text) {
        if (c > ' ' && size < word.size() - 1)
            word[size++] = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    }
    if (std::string_view{word.data()} == "off") return 0;
    unsigned rate = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + size, rate);
    const bool is_rate = error == std::errc{} && (*end == '\0' || std::string_view{end} == "hz");
    return is_rate && rate <= highest_sample_rate ? std::optional{rate} : std::nullopt;
}

// Lets a program that was built with AddressSanitizer run with a library preloaded.
inline constexpr std::string_view asan_option = "verify_asan_link_order=0";

// Within the trace's folder. `weft record` makes it, and reads and removes it after the run.
inline constexpr std::string_view notes_folder = ".weft/record";

// A note is a file with one line for the user, and its name starts with its kind.
namespace note {
// Something that whoever reads the trace must know.
inline constexpr std::string_view warning = "warning-";
// There are no wrappers for the program's MPI.
inline constexpr std::string_view unknown_mpi = "unknown-";
// How the trace could tell more.
inline constexpr std::string_view advice = "advice-";
// Harmless as a rule, but the likely cause if ranks turn out to be missing.
inline constexpr std::string_view hint = "hint-";
}  // namespace note

inline std::string_view last_part(std::string_view path) {
    path.remove_prefix(path.rfind('/') + 1);
    return path;
}

// Whether a list that is separated by colons or spaces, as LD_PRELOAD is, has the item.
inline bool lists(std::string_view list, std::string_view item) {
    const auto is_edge = [&](std::size_t at) { return at >= list.size() || list[at] == ':' || list[at] == ' '; };
    for (std::size_t at = list.find(item); at != list.npos; at = list.find(item, at + 1)) {
        if (is_edge(at - 1) && is_edge(at + item.size())) return true;
    }
    return false;
}

// Of an entry NAME=VALUE. Empty if it is none.
inline std::string_view name_in(std::string_view entry) {
    const std::size_t equals = entry.find('=');
    return {entry.data(), equals != entry.npos ? equals : 0};
}

// The item that has to stay in a variable which the user sets anew. Empty for most.
inline std::string_view needed_in(std::string_view variable, std::string_view library) {
    return variable == "LD_PRELOAD" ? library : variable == "ASAN_OPTIONS" ? asan_option : "";
}

// Whether the program at this path starts the ranks of a job.
inline bool is_launcher(std::string_view path) {
    constexpr std::array<std::string_view, 9> names{"orterun", "prterun", "prun",  "oshrun", "shmemrun",
                                                    "srun",    "aprun",   "jsrun", "flux"};
    const std::string_view name = last_part(path);
    return name.find("mpirun") != name.npos || name.find("mpiexec") != name.npos ||
           std::ranges::find(names, name) != names.end();
}

}  // namespace weft::mpi
