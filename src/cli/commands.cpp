#include "commands.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <deque>

#include "analysis/open_traces.hpp"
#include "inspect/check.hpp"
#include "inspect/compare.hpp"
#include "inspect/explain.hpp"
#include "inspect/info.hpp"
#include "inspect/stats.hpp"
#include "progress.hpp"
#include "reader/follower.hpp"
#include "reader/source/discover.hpp"

namespace weft::cli {
namespace {

using Command = Arguments::Command;
using reader::show;

struct Result {
    std::uint64_t events = 0;
    std::string report;
    bool passed = true;
};

// What is wrong with metadata is final once the traces are open, and is said then. The counts of other problems grow
// while events are read, so those wait for the end.
void show_problems(std::span<const Problem> problems, bool of_metadata, bool strict) {
    for (const Problem& problem : problems) {
        if ((problem.cause == Cause::metadata) == of_metadata) show(problem, strict);
    }
}

ReaderOptions reader_options(const Arguments& arguments) {
    return {.clock_offset_ns = Int128{arguments.clock_offset_s} * ns_per_second + arguments.clock_offset_ns,
            .clocks_share_origin = arguments.clock_force_correlate,
            .jobs = arguments.output.jobs,
            .clock_shifts = arguments.trace_offsets};
}

Reader open(const Arguments& arguments, std::span<const std::filesystem::path> traces) {
    analysis::OpenedTraces opened =
        analysis::open_traces(traces, {reader_options(arguments), false, arguments.rule_files, arguments.sync});
    for (const std::string& line : opened.clock_report) reader::tell(line);
    return std::move(opened.reader);
}

// The usual soft limit is for the sake of select(). Under it, most files of a large job are opened for each read anew.
void allow_many_open_files() {
    rlimit limit{};
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

ExitStatus follow(const Arguments& arguments) {
    using Clock = reader::Follower::Clock;
    const auto delay =
        std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>{arguments.follow_delay_s});
    reader::Follower follower{arguments.traces, reader_options(arguments), reader::TypedSelection{arguments.selection},
                              delay};
    output::Output output{arguments.output, output::sources_in(arguments.traces)};
    const auto print = [&](Reader& reader) { write_all(reader, output.format()); };
    std::size_t shown = 0;
    const auto show_new_problems = [&] {
        output.file()->buffer().flush();
        for (const auto& problems = follower.problems().problems(); shown < problems.size(); ++shown)
            show(problems[shown], false);
    };

    catch_one_interrupt();
    for (bool is_first = true; !is_interrupted() && !follower.is_past_end(); is_first = false) {
        if (!follower.poll(Clock::now(), print) && is_first) reader::tell("there is no trace yet; waiting for one");
        show_new_problems();
        if (!is_interrupted() && !output.file()->wait(reader::Follower::interval)) return nothing_lost;
    }
    follower.finish(print);
    // Their counts have grown since they were shown.
    for (const Problem& problem : std::span{follower.problems().problems()}.first(shown)) {
        if (problem.repeats != 0) show(problem);
    }
    show_new_problems();
    output.publish();
    return follower.problems().has_errors() ? damaged : nothing_lost;
}

ExitStatus print_metadata(const Arguments& arguments) {
    reader::ProblemLog problems;
    const std::string text = reader::metadata_texts(arguments.traces, problems);
    output::Destination destination{arguments.output.path, arguments.output.mode, output::sources_in(arguments.traces)};
    destination.put(text);
    destination.finish();
    for (const bool of_metadata : {true, false}) show_problems(problems.problems(), of_metadata, false);
    return problems.has_errors() ? damaged : nothing_lost;
}

Result convert(const Arguments& arguments, Reader& reader) {
    if (reader.traces().empty()) return {};
    const bool is_named = !arguments.output.path.empty() && arguments.output.path != "-";
    if (is_named) catch_one_interrupt();
    output::OutputOptions options = arguments.output;
    if (options.shard) options.shard_source = output::shard_source(reader, options.labels);
    output::Output output{options, is_named ? output::sources_of(reader) : output::Sources{}};
    // What reads a pipe may be showing it on the same terminal.
    const Progress progress{reader, output.file() == nullptr || lseek(output.file()->descriptor(), 0, SEEK_CUR) >= 0};
    const std::uint64_t events = output.write_all(reader);
    throw_if_interrupted();
    output.publish();
    return {events, output.report()};
}

Result examine(const Arguments& arguments, Reader& reader) {
    const Progress progress{reader, true};
    if (arguments.command == Command::check) {
        inspect::Verdict verdict = inspect::check(reader, arguments.strict, arguments.output.jobs);
        return {verdict.events, std::move(verdict.report), verdict.passed};
    }
    if (arguments.command == Command::explain)
        return {0, reader.traces().empty() ? "" : inspect::explain(reader, arguments.place)};
    if (arguments.command == Command::stats) {
        std::optional<analysis::WakeupChain> chain;
        if (!arguments.critical_thread.empty())
            chain = analysis::find_wakeup_chain(reader, arguments.critical_thread, arguments.output.jobs);
        analysis::Totals totals =
            analysis::add_up(reader, arguments.output.pairs, arguments.output.jobs, arguments.json, arguments.json);
        totals.chain = std::move(chain);
        return {totals.events,
                arguments.json ? inspect::stats_json(totals) : inspect::stats_text(totals, arguments.all)};
    }
    const inspect::Census census = inspect::take_census(reader, arguments.output.jobs);
    if (arguments.command == Command::decode) return {census.events};
    return {census.events, arguments.json ? inspect::info_json(reader, census)
                                          : inspect::info_text(reader, census, arguments.all, arguments.selection.utc)};
}

void prepare(const Arguments& arguments, const reader::TypedSelection& selection, Reader& reader) {
    show_problems(reader.problems(), true, arguments.strict);
    if (arguments.command != Command::explain) reader::TypedSelection::apply(selection.resolve(reader), reader);
}

// The selection applies to each trace by itself, so `+2s` counts from the start of each.
ExitStatus compare(const Arguments& arguments) {
    const reader::TypedSelection selection{arguments.selection};
    std::deque<Reader> readers;
    std::vector<analysis::Totals> totals;
    for (const std::filesystem::path& trace : arguments.traces) {
        Reader& reader = readers.emplace_back(open(arguments, {&trace, 1}));
        prepare(arguments, selection, reader);
        if (const Progress progress{reader, true}; !reader.traces().empty())
            totals.push_back(analysis::add_up(reader, arguments.output.pairs, arguments.output.jobs, false));
        show_problems(reader.problems(), false, false);
    }
    if (totals.size() != 2) return damaged;
    const analysis::Comparison comparison = analysis::compare(totals[0], totals[1]);
    output::Destination standard_output;
    standard_output.put(arguments.json ? inspect::comparison_json(comparison)
                                       : inspect::comparison_text(comparison, arguments.all));
    standard_output.finish();
    return std::ranges::any_of(readers, &Reader::has_errors) ? damaged : nothing_lost;
}

}  // namespace

ExitStatus run(const Arguments& arguments, const Extras& extras) {
    std::signal(SIGXFSZ, SIG_IGN);  // so that a limit on the size of files is an error like a full disk
    allow_many_open_files();
    if (arguments.command == Command::print_metadata) return print_metadata(arguments);
    if (arguments.follow) return follow(arguments);
    if (arguments.command == Command::compare) return compare(arguments);
    const reader::TypedSelection selection{arguments.selection};
    Reader reader = open(arguments, arguments.traces);
    prepare(arguments, selection, reader);
    if (arguments.command == Command::view) {
        bool is_read = false;  // which it is not after an early Ctrl-C
        extras.view(arguments, reader, [&](std::uint64_t events) {
            is_read = true;
            if (events == 0) selection.explain_emptiness(reader);
            show_problems(reader.problems(), false, false);
        });
        if (!is_read) show_problems(reader.problems(), false, false);
        return reader.has_errors() ? damaged : nothing_lost;
    }

    const Result result =
        arguments.command == Command::convert ? convert(arguments, reader) : examine(arguments, reader);
    if (result.events == 0) selection.explain_emptiness(reader);
    show_problems(reader.problems(), false, arguments.strict);
    output::Destination standard_output;
    standard_output.put(result.report);
    standard_output.finish();
    return result.passed && !reader.has_errors() ? nothing_lost : damaged;
}

}  // namespace weft::cli
