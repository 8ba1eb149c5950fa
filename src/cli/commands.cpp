#include "commands.hpp"

#include <fmt/core.h>

#include <cstdlib>

#include "inspect/check.hpp"
#include "inspect/explain.hpp"
#include "inspect/info.hpp"
#include "reader/discover.hpp"

namespace weft::cli {
namespace {

using Command = Arguments::Command;

// What is wrong with metadata is final once the traces are open, and is said then. The counts of other problems grow
// while events are read, so those wait for the end.
void show_problems(std::span<const Problem> problems, bool of_metadata, bool strict) {
    for (const Problem& problem : problems) {
        if ((problem.cause == Cause::metadata) == of_metadata)
            std::fputs((to_string(problem, strict) + '\n').c_str(), stderr);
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

std::uint64_t write_events(const Arguments& arguments, Reader& reader, output::Destination& destination) {
    if (arguments.format == "dummy") return inspect::take_census(reader).events;
    if (arguments.format == "jsonl")
        return write_all(reader, *make_jsonl_format(reader, destination.buffer(), arguments.jsonl));
    output::TextOptions options = arguments.text;
    options.color = wants_color(arguments, destination);
    options.for_terminal = destination.is_terminal();
    return write_all(reader, *make_text_format(reader, destination.buffer(), options));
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
    const reader::TypedSelection selection{arguments.selection};
    Reader reader{
        arguments.traces,
        {.clock_offset_ns = Int128{arguments.clock_offset_s} * reader::ns_per_second + arguments.clock_offset_ns,
         .clocks_share_origin = arguments.clock_force_correlate}};
    show_problems(reader.problems(), true, arguments.strict);
    if (arguments.command != Command::explain) selection.apply(reader);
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
    } else {
        events = write_events(arguments, reader, destination);
        destination.buffer().flush();
    }
    if (events == 0) selection.explain_emptiness(reader);
    show_problems(reader.problems(), false, arguments.strict);
    put(destination, report);
    destination.finish();
    return passed && !reader.has_errors() ? nothing_lost : damaged;
}

}  // namespace weft::cli
