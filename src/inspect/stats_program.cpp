#include "inspect/stats_program.hpp"

#include <fmt/core.h>

#include <set>

#include "inspect/describe.hpp"
#include "inspect/findings.hpp"
#include "inspect/table.hpp"
#include "reader/problem_log.hpp"
#include "support/time_text.hpp"

namespace weft::inspect {
namespace {

using analysis::ProgramTotals;

std::string cpu_share_text(Int128 ns, const ProgramTotals& program) {
    return fmt::format("{:.1f}%", 100 * analysis::share(ns, program.cpu_ns).value_or(0));
}

std::string functions_table(const ProgramTotals& program, bool all) {
    constexpr std::size_t most_rows = 16;
    if (program.functions.empty()) return "";
    std::vector<Row> rows{{"Own time", "Share", "With callees", "Sampled function", "Busiest line"}};
    std::size_t unlisted = 0;
    for (const analysis::FunctionTotals& function : program.functions) {
        if (function.samples == 0) break;
        if (!all && (rows.size() > most_rows || function.self_ns < program.functions[0].self_ns / 200)) {
            ++unlisted;
            continue;
        }
        const std::string file = function.file.substr(function.file.rfind('/') + 1);
        rows.push_back({duration_text(function.self_ns), cpu_share_text(function.self_ns, program),
                        duration_text(function.inclusive_ns), function.name,
                        file.empty() ? "" : fmt::format("{}:{}", file, function.line)});
    }
    const bool has_lines = std::any_of(rows.begin() + 1, rows.end(), [](const Row& row) { return !row[4].empty(); });
    for (Row& row : rows) row.resize(has_lines ? 5 : 4);
    std::string text = fmt::format("\nSamples stand for {} of CPU time", duration_text(program.cpu_ns));
    if (program.in_calls_ns != 0)
        text += fmt::format(", of which {} is inside recorded calls", cpu_share_text(program.in_calls_ns, program));
    return text + ".\n" + table_text(has_lines ? ">>><<" : ">>><", std::move(rows), all, unlisted);
}

std::string files_table(const ProgramTotals& program, bool all) {
    const auto size = [](std::uint64_t bytes) { return bytes != 0 ? size_text(bytes) : "-"; };
    std::vector<Row> rows{{"Time", "Calls", "Read", "Written", "File"}};
    for (const auto& [path, calls, read_bytes, written_bytes, ns] : program.files)
        rows.push_back({duration_text(ns), grouped(calls), size(read_bytes), size(written_bytes), path});
    return rows.size() > 1 ? table_text(">>>><", std::move(rows), all) : "";
}

std::string parallel_regions_table(const analysis::OpenMpTotals& openmp, bool all) {
    std::vector<Row> rows{{"Runs", "Threads", "Time", "Idle", "Parallel region"}};
    for (const auto& [place, runs, threads, ns, idle_ns, is_nested] : openmp.regions)
        rows.push_back(
            {grouped(runs), grouped(threads), duration_text(ns), duration_text(idle_ns), short_place(place)});
    return rows.size() > 1 ? table_text(">>>><", std::move(rows), all) : "";
}

Json unless_empty(const std::string& text) { return text.empty() ? Json{} : Json(text); }
Json unless_absent(std::optional<std::int64_t> number) { return number ? Json(*number) : Json{}; }

Json describe_openmp(const analysis::OpenMpTotals& openmp) {
    if (openmp.regions.empty()) return {};
    Json regions = Json::array(), efficiency;
    for (const auto& [place, runs, threads, ns, idle_ns, is_nested] : openmp.regions) {
        regions.push_back({{"place", place},
                           {"runs", runs},
                           {"threads", threads},
                           {"ns", integer(ns)},
                           {"idle_ns", integer(idle_ns)}});
    }
    if (openmp.efficiency) {
        const auto [overall, serial, balance] = *openmp.efficiency;
        efficiency = {{"overall", overall}, {"serial", serial}, {"balance", balance}};
    }
    return {{"efficiency", std::move(efficiency)}, {"regions", std::move(regions)}};
}

}  // namespace

std::string run_text(const ProgramTotals& program) {
    constexpr std::size_t longest_command = 200;
    if (program.processes.empty()) return "";
    std::set<std::string_view> hosts;
    const analysis::ProcessFacts* first = program.processes.data();
    for (const analysis::ProcessFacts& process : program.processes) {
        hosts.insert(process.host);
        if (!process.library.empty() && first->library.empty()) first = &process;
    }
    std::string_view command = first->command;
    const bool is_cut = command.size() > longest_command;
    if (is_cut) command = command.substr(0, std::min(command.rfind(' ', longest_command), longest_command));
    std::string text =
        fmt::format("{} ran on {}", command.empty() ? "It" : fmt::format("`{}{}`", command, is_cut ? " ..." : ""),
                    hosts.size() == 1 ? first->host : count_of(hosts.size(), "host"));
    if (!first->library.empty()) text += ", with " + first->library.substr(0, first->library.find(','));
    return reader::printable(text) + ".\n";
}

std::string counted_table(const ProgramTotals& program, bool all) {
    std::vector<Row> rows{{"Function too short to trace", "Further calls"}};
    for (const auto& [name, calls] : program.counted_calls) rows.push_back({name, grouped(calls)});
    return rows.size() > 1 ? table_text("<>", std::move(rows), all) : "";
}

std::string program_tables(const analysis::Totals& totals, bool all) {
    return functions_table(totals.program, all) + parallel_regions_table(totals.openmp, all) +
           files_table(totals.program, all);
}

void add_program(Json& json, const analysis::Totals& totals) {
    const ProgramTotals& program = totals.program;
    Json processes = Json::array(), functions = Json::array(), files = Json::array(), counted = Json::array();
    for (const analysis::ProcessFacts& process : program.processes) {
        processes.push_back({{"pid", process.id},
                             {"rank", unless_absent(process.rank)},
                             {"host", process.host},
                             {"cpu", unless_absent(process.cpu)},
                             {"cpu_count", unless_absent(process.cpu_count)},
                             {"command", process.command},
                             {"mpi_version", unless_empty(process.library)}});
    }
    for (const analysis::FunctionTotals& function : program.functions) {
        functions.push_back({{"name", function.name},
                             {"file", unless_empty(function.file)},
                             {"line", function.line != 0 ? Json(function.line) : Json{}},
                             {"samples", function.samples},
                             {"self_ns", integer(function.self_ns)},
                             {"inclusive_ns", integer(function.inclusive_ns)}});
    }
    for (const auto& [path, calls, read_bytes, written_bytes, ns] : program.files) {
        files.push_back({{"path", path},
                         {"calls", calls},
                         {"read_bytes", read_bytes},
                         {"written_bytes", written_bytes},
                         {"ns", ns}});
    }
    for (const auto& [name, calls] : program.counted_calls) counted.push_back({{"name", name}, {"calls", calls}});
    json["processes"] = std::move(processes);
    json["samples"] = {{"cpu_ns", integer(program.cpu_ns)},
                       {"in_calls_ns", integer(program.in_calls_ns)},
                       {"functions", std::move(functions)}};
    json["file_calls"] = std::move(files);
    json["counted_calls"] = std::move(counted);
    json["openmp"] = describe_openmp(totals.openmp);
}

}  // namespace weft::inspect
