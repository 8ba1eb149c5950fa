#include "commands.hpp"

#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <deque>

#include "analysis/open_traces.hpp"
#include "inspect/check.hpp"
#include "inspect/compare.hpp"
#include "inspect/explain.hpp"
#include "inspect/info.hpp"
#include "inspect/message_counts.hpp"
#include "inspect/stats.hpp"
#include "progress.hpp"
#include "reader/live/session.hpp"
#include "reader/source/discover.hpp"

namespace weft::cli {
namespace {

using Command = Arguments::Command;
using reader::show;

struct Result {
    std::uint64_t events = 0;
    std::string report;
    bool passed = true;
    std::optional<analysis::Totals> json_totals;  // in place of a report, which could take gigabytes
};

// What is wrong with metadata is final once the traces are open, and is said then. The counts of other problems grow
// while events are read, so those wait for the end.
void show_problems(std::span<const Problem> problems, bool of_metadata, bool strict) {
    for (const Problem& problem : problems) {
        if ((problem.cause == Cause::metadata) == of_metadata) show(problem, strict);
    }
}

analysis::OpenOptions open_options(const Arguments& arguments) {
    return {.reader = {.clock_offset_ns = Int128{arguments.clock_offset_s} * ns_per_second + arguments.clock_offset_ns,
                       .clocks_share_origin = arguments.clock_force_correlate,
                       .jobs = arguments.output.jobs,
                       .clock_shifts = arguments.trace_offsets},
            .takes_rules = false,
            .rule_files = arguments.rule_files,
            .syncs = arguments.sync,
            .code_files = arguments.code_files};
}

Reader open(const Arguments& arguments, std::span<const std::filesystem::path> traces) {
    for (const std::filesystem::path& trace : traces) {
        if (reader::is_live_address(trace.native()))
            reader::tell("this takes the whole session, so it waits for `lttng destroy`");
    }
    analysis::OpenedTraces opened = analysis::open_traces(traces, open_options(arguments));
    for (const std::string& line : opened.clock_report) reader::tell(line);
    return std::move(opened.reader);
}

void put_out(std::string_view text) {
    output::Destination standard_output;
    standard_output.put(text);
    standard_output.finish();
}

// The usual soft limit is for the sake of select(). Under it, most files of a large job are opened for each read anew.
void allow_many_open_files() {
    rlimit limit{};
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

ExitStatus follow(const Arguments& arguments) {
    using Clock = reader::Rounds::Clock;
    const reader::TypedSelection selection{arguments.selection};
    reader::Rounds rounds{
        arguments.traces,
        {open_options(arguments).reader, [&](const Reader& first) { return selection.resolve(first); },
         std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>{arguments.follow_delay_s}),
         [&](reader::Pass& pass) {
             analysis::equip(pass, open_options(arguments));
             pass.find_owners_with(nullptr);  // a round does not know the threads of those before it
         }}};
    output::Output output{arguments.output, output::sources_in(rounds.sources())};
    std::size_t shown = 0;
    const auto write = [&](Reader* round) {
        if (round != nullptr) {
            output.write_round(*round);
            rounds.end_round();
        }
        if (output.file() != nullptr) output.file()->buffer().flush();
    };
    const auto show_new_problems = [&] {
        for (const auto& problems = rounds.problems().problems(); shown < problems.size(); ++shown)
            show(problems[shown], false);
    };

    catch_one_interrupt();
    for (bool is_first = true; !is_interrupted() && !rounds.is_over(); is_first = false) {
        write(rounds.begin_round(Clock::now()));
        if (is_first && !rounds.has_trace() && !rounds.is_over())
            reader::tell("there is no trace yet; waiting for one");
        show_new_problems();
        if (is_interrupted() || rounds.is_over()) break;
        if (output.file() == nullptr) {
            poll(nullptr, 0, static_cast<int>(rounds.pause().count()));
        } else if (!output.file()->wait(rounds.pause())) {
            return nothing_lost;
        }
    }
    write(rounds.begin_last_round());
    output.end_rounds();
    // Their counts have grown since they were shown.
    for (const Problem& problem : std::span{rounds.problems().problems()}.first(shown)) {
        if (problem.repeats != 0) show(problem);
    }
    show_new_problems();
    output.publish();
    return rounds.problems().has_errors() ? damaged : nothing_lost;
}

// The rounds only tell when there is more to show.
ExitStatus view_growing(const Arguments& arguments, const Extras& extras) {
    const reader::TypedSelection selection{arguments.selection};
    reader::Rounds rounds{arguments.traces,
                          {.reader = open_options(arguments).reader,
                           .select = [](const Reader& /*first*/) { return Selection{}; },
                           .delay = {},
                           .forgets = false}};
    bool has_errors = false;
    extras.view_growing(arguments, rounds, [&] {
        Reader reader = analysis::open_traces(rounds.sources(), open_options(arguments)).reader;
        reader::TypedSelection::apply(selection.resolve(reader), reader);
        has_errors = reader.has_errors();
        return reader;
    });
    for (const std::shared_ptr<reader::Source>& source : rounds.sources())
        show_problems(source->problems().problems(), false, false);
    return has_errors ? damaged : nothing_lost;
}

ExitStatus print_metadata(const Arguments& arguments) {
    reader::ProblemLog problems;
    const std::vector<reader::TraceFolder> folders =
        reader::discover(reader::open_whole_sources(arguments.traces), problems);
    const std::string text = reader::metadata_texts(folders, problems);
    output::Destination destination{arguments.output.path, arguments.output.mode, output::sources_of(folders)};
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
        analysis::Totals totals = analysis::add_up(
            reader, arguments.output.pairs,
            {.jobs = arguments.output.jobs, .lists_owners = arguments.json, .lists_turns = arguments.json});
        totals.chain = std::move(chain);
        const std::uint64_t events = totals.events;
        if (arguments.json) return {.events = events, .json_totals = std::move(totals)};
        return {events, inspect::stats_text(totals, arguments.all)};
    }
    const inspect::Census census = inspect::take_census(reader, arguments.output.jobs);
    if (arguments.command == Command::decode) return {census.events};
    if (arguments.command == Command::count)
        return {census.events, inspect::message_counts(reader, census, arguments.hides_zero_counts)};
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
            totals.push_back(analysis::add_up(reader, arguments.output.pairs,
                                              {.jobs = arguments.output.jobs, .lists_owners = false}));
        show_problems(reader.problems(), false, false);
    }
    if (totals.size() != 2) return damaged;
    const analysis::Comparison comparison = analysis::compare(totals[0], totals[1]);
    put_out(arguments.json ? inspect::comparison_json(comparison)
                           : inspect::comparison_text(comparison, arguments.all));
    return std::ranges::any_of(readers, &Reader::has_errors) ? damaged : nothing_lost;
}

ExitStatus view_both(const Arguments& arguments, const Extras& extras) {
    const reader::TypedSelection selection{arguments.selection};
    std::deque<Reader> readers;
    for (const std::filesystem::path& trace : arguments.traces)
        prepare(arguments, selection, readers.emplace_back(open(arguments, {&trace, 1})));
    const auto show_all_problems = [&] {
        for (const Reader& reader : readers) show_problems(reader.problems(), false, false);
    };
    if (readers[0].traces().empty() || readers[1].traces().empty()) {
        show_all_problems();
        return damaged;
    }
    extras.view_both(arguments, readers[0], readers[1], show_all_problems);
    return std::ranges::any_of(readers, &Reader::has_errors) ? damaged : nothing_lost;
}

}  // namespace

ExitStatus run(const Arguments& arguments, const Extras& extras) {
    std::signal(SIGXFSZ, SIG_IGN);  // so that a limit on the size of files is an error like a full disk
    allow_many_open_files();
    if (arguments.command == Command::print_metadata) return print_metadata(arguments);
    if (arguments.command == Command::list_sessions) {
        put_out(reader::list_live_sessions(arguments.traces[0].native()));
        return nothing_lost;
    }
    if (arguments.follow)
        return arguments.command == Command::view ? view_growing(arguments, extras) : follow(arguments);
    if (arguments.command == Command::compare) return compare(arguments);
    if (arguments.compares) return view_both(arguments, extras);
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
    if (result.json_totals)
        inspect::write_stats_json(*result.json_totals, [&](std::string_view text) { standard_output.put(text); });
    standard_output.finish();
    return result.passed && !reader.has_errors() ? nothing_lost : damaged;
}

}  // namespace weft::cli
