#include "commands.hpp"

#include <fmt/core.h>

#include <csignal>
#include <cstdlib>

#include "inspect/check.hpp"
#include "inspect/explain.hpp"
#include "inspect/info.hpp"
#include "reader/discover.hpp"
#include "reader/follower.hpp"

namespace weft::cli {
namespace {

using Command = Arguments::Command;

void show(const Problem& problem, bool strict) { std::fputs((to_string(problem, strict) + '\n').c_str(), stderr); }

// What is wrong with metadata is final once the traces are open, and is said then. The counts of other problems grow
// while events are read, so those wait for the end.
void show_problems(std::span<const Problem> problems, bool of_metadata, bool strict) {
    for (const Problem& problem : problems) {
        if ((problem.cause == Cause::metadata) == of_metadata) show(problem, strict);
    }
}

void put(output::Destination& destination, std::string_view text) {
    output::Buffer& buffer = destination.buffer();
    buffer.set_position(buffer.append(buffer.position(), text));
}

bool wants_color(const Arguments& arguments, const output::Destination& destination) {
    if (arguments.color != "auto") return arguments.color == "always";
    const char* terminal = std::getenv("TERM");
    return destination.is_terminal() && std::getenv("NO_COLOR") == nullptr && terminal != nullptr &&
           std::string_view{terminal} != "dumb";
}

std::unique_ptr<output::Format> make_format(const Arguments& arguments, output::Destination& destination) {
    if (arguments.format == "jsonl") return make_jsonl_format(destination.buffer(), arguments.jsonl);
    output::TextOptions options = arguments.text;
    options.color = wants_color(arguments, destination);
    options.for_terminal = destination.is_terminal();
    return make_text_format(destination.buffer(), options);
}

ReaderOptions reader_options(const Arguments& arguments) {
    return {.clock_offset_ns = Int128{arguments.clock_offset_s} * reader::ns_per_second + arguments.clock_offset_ns,
            .clocks_share_origin = arguments.clock_force_correlate};
}

volatile std::sig_atomic_t interrupted = 0;

// The first signal lets the rest be printed. A second one ends the program as usual.
void catch_one_interrupt() {
    struct sigaction action {};
    action.sa_handler = [](int) { interrupted = 1; };
    action.sa_flags = static_cast<int>(SA_RESETHAND);
    for (const int number : {SIGINT, SIGTERM}) sigaction(number, &action, nullptr);
}

ExitStatus follow(const Arguments& arguments) {
    using Clock = reader::Follower::Clock;
    const auto delay =
        std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>{arguments.follow_delay_s});
    reader::Follower follower{arguments.traces, reader_options(arguments), reader::TypedSelection{arguments.selection},
                              delay};
    output::Destination destination{arguments.output_path, true};
    const std::unique_ptr<output::Format> format = make_format(arguments, destination);
    const auto print = [&](Reader& reader) { write_all(reader, *format); };
    std::size_t shown = 0;
    const auto show_new_problems = [&] {
        destination.buffer().flush();
        for (const auto& problems = follower.problems().problems(); shown < problems.size(); ++shown)
            show(problems[shown], false);
    };

    catch_one_interrupt();
    for (bool is_first = true; interrupted == 0 && !follower.is_past_end(); is_first = false) {
        if (!follower.poll(Clock::now(), print) && is_first)
            std::fputs("weft: there is no trace yet; waiting for one\n", stderr);
        show_new_problems();
        if (interrupted == 0 && !destination.wait(reader::Follower::interval)) return nothing_lost;
    }
    follower.finish(print);
    show_new_problems();
    destination.finish();
    return follower.problems().has_errors() ? damaged : nothing_lost;
}

ExitStatus print_metadata(const Arguments& arguments) {
    reader::ProblemLog problems;
    const std::string text = reader::metadata_texts(arguments.traces, problems);
    output::Destination destination{arguments.output_path, true};
    put(destination, text);
    destination.finish();
    for (const bool of_metadata : {true, false}) show_problems(problems.problems(), of_metadata, false);
    return problems.has_errors() ? damaged : nothing_lost;
}

}  // namespace

ExitStatus run(const Arguments& arguments) {
    if (arguments.format == "ctf-metadata") return print_metadata(arguments);
    if (arguments.follow) return follow(arguments);
    const reader::TypedSelection selection{arguments.selection};
    Reader reader{arguments.traces, reader_options(arguments)};
    show_problems(reader.problems(), true, arguments.strict);
    if (arguments.command != Command::explain) reader::TypedSelection::apply(selection.resolve(reader), reader);
    output::Destination destination{arguments.output_path, arguments.force || arguments.command == Command::print};

    bool passed = true;
    std::uint64_t events = 0;
    std::string report;
    if (arguments.command == Command::check) {
        inspect::Verdict verdict = inspect::check(reader, arguments.strict);
        std::tie(passed, events, report) = std::tuple{verdict.passed, verdict.events, std::move(verdict.report)};
    } else if (arguments.command == Command::info) {
        const inspect::Census census = inspect::take_census(reader);
        events = census.events;
        report = arguments.json ? inspect::info_json(reader, census)
                                : inspect::info_text(reader, census, arguments.all, arguments.selection.utc);
    } else if (arguments.command == Command::explain) {
        if (!reader.traces().empty()) report = inspect::explain(reader, arguments.place);
    } else if (arguments.format == "dummy") {
        events = inspect::take_census(reader).events;
    } else {
        events = write_all(reader, *make_format(arguments, destination));
        destination.buffer().flush();
    }
    if (events == 0) selection.explain_emptiness(reader);
    show_problems(reader.problems(), false, arguments.strict);
    put(destination, report);
    destination.finish();
    return passed && !reader.has_errors() ? nothing_lost : damaged;
}

}  // namespace weft::cli
