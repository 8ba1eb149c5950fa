#include "output/ctf/report.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "reader/problem_log.hpp"
#include "support/count_text.hpp"

namespace weft::output::ctf {
namespace {

std::string line(const std::string& text) { return reader::printable(text) + '\n'; }

std::string heading(const std::filesystem::path& folder, const Outcome& outcome) {
    return line(fmt::format("Wrote {} in {} to {}.", count_of(outcome.events, "event"),
                            count_of(outcome.streams, "stream"), folder.string()));
}

std::string changes(const Outcome& outcome) {
    std::string text;
    if (outcome.splits != 0)
        text += line(fmt::format("Started {} where time goes back.", count_of(outcome.splits, "new stream")));
    if (outcome.given_a_time != 0)
        text +=
            line(fmt::format("Put {} that had no time at the trace's start.", count_of(outcome.given_a_time, "event")));
    return text;
}

std::string losses(const Reader& reader) {
    std::string places;
    std::uint64_t count = 0;
    for (const Problem& problem : reader.problems()) {
        if (!is_error(problem)) continue;
        count += 1 + problem.repeats;
        places += line(fmt::format("  {}{}{}", problem.file,
                                   problem.byte        ? fmt::format(", from byte {}", *problem.byte)
                                   : problem.line != 0 ? fmt::format(", line {}", problem.line)
                                                       : "",
                                   problem.repeats != 0 ? fmt::format(", and {} more", problem.repeats) : ""));
    }
    if (count == 0) return "Nothing that the files hold was lost.\n";
    return line(fmt::format("Lost what could not be read in {}:", count_of(count, "place"))) + places;
}

}  // namespace

std::string repair_report(const Reader& reader, const std::filesystem::path& folder, const Outcome& outcome) {
    std::string text = heading(folder, outcome) + losses(reader);
    std::uint64_t discarded = 0, packets = 0;
    const ClockClass* clock = nullptr;
    bool has_several_clocks = false;
    for (const StreamInfo& stream : reader.streams()) {
        discarded += stream.discarded_events;
        packets += stream.lost_packets;
        if (stream.clock == nullptr) continue;
        has_several_clocks |= clock != nullptr && *clock != *stream.clock;
        clock = stream.clock;
    }
    if (discarded != 0) text += line(fmt::format("The tracer had discarded {}.", count_of(discarded, "event")));
    if (packets != 0) text += line(fmt::format("The streams lack {}.", count_of(packets, "whole packet")));
    if (has_several_clocks) text += "Put all streams on one clock.\n";
    return text + changes(outcome);
}

std::string trace_compass_report(const std::filesystem::path& folder, const Outcome& outcome) {
    std::string text = heading(folder, outcome) + changes(outcome);
    if (outcome.moved != 0)
        text += line(fmt::format("Moved {} to break ties, by at most {} ns.", count_of(outcome.moved, "event"),
                                 grouped(outcome.furthest_move_ns)));
    if (outcome.spans != 0) text += line(fmt::format("Added function events for {}.", count_of(outcome.spans, "span")));
    for (const std::filesystem::path& file : outcome.symbol_files)
        text +=
            line(fmt::format("For the names in the flame chart, configure {} as the trace's symbols.", file.string()));
    return text;
}

}  // namespace weft::output::ctf
