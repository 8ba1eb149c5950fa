// The command line.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "analysis/code/object_names.hpp"
#include "import/import.hpp"
#include "output/output.hpp"
#include "producers.hpp"
#include "reader/follow/rounds.hpp"
#include "reader/select/selection_text.hpp"

namespace weft::cli {

struct Arguments {
    enum class Command : std::uint8_t {
        convert,
        print_metadata,
        list_sessions,
        decode,
        count,
        check,
        info,
        stats,
        compare,
        explain,
        view
    };

    Producer producer;                   // if set, nothing else here counts
    Command command = Command::convert;  // which print and repair are too
    std::vector<std::filesystem::path> traces;
    reader::SelectionText selection;
    std::int64_t clock_offset_s = 0, clock_offset_ns = 0;
    bool clock_force_correlate = false, sync = false;
    std::vector<ClockShift> trace_offsets;
    std::vector<std::filesystem::path> rule_files;
    analysis::CodeFiles code_files;
    bool has_debug_info = false, has_full_paths = false;

    output::OutputOptions output;

    bool follow = false;
    double follow_delay_s = 1.5;  // more than the interval at which a buffered writer flushes

    bool strict = false, hides_zero_counts = false;
    bool json = false, all = false;
    std::string place, critical_thread;

    std::uint16_t port = 0;
    bool no_open = false, compares = false;
};

// The jobs whose libraries take longer to load than most commands take to run. Each is null in all programs but one.
struct Extras {
    output::OutputOptions::MakeTables make_parquet = nullptr;
    output::OutputOptions::MakeArchive make_otf2 = nullptr;
    import::ImportFunction import_otf2 = nullptr;
    // See view_main.cpp for these three.
    void (*view)(const Arguments&, Reader&, const std::function<void(std::uint64_t)>&) = nullptr;
    void (*view_growing)(const Arguments&, reader::Rounds&, const std::function<Reader()>&) = nullptr;
    void (*view_both)(const Arguments&, Reader& before, Reader& after, const std::function<void()>&) = nullptr;
};

// None after --help, --version and their like, which it has printed. Throws std::invalid_argument.
std::optional<Arguments> parse_arguments(std::vector<std::string> words);

}  // namespace weft::cli
