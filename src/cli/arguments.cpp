#include "arguments.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <stdexcept>

#include "metadata/suggest.hpp"

namespace weft::cli {
namespace {

using Command = Arguments::Command;

constexpr std::string_view babeltrace_only[] = {
    "query",
    "run",
    "list-plugins",
    "-c",
    "--component",
    "-p",
    "--params",
    "-l",
    "--log-level",
    "-d",
    "--debug",
    "-v",
    "--verbose",
    "-m",
    "--allowed-mip-versions",
    "--plugin-path",
    "--omit-home-plugin-path",
    "--omit-system-plugin-path",
    "--retry-duration",
    "--run-args",
    "--run-args-0",
    "--debug-info",
    "--debug-info-dir",
    "--debug-info-full-path",
    "--debug-info-target-prefix",
};

void refuse_if_babeltrace_only(std::string_view word) {
    if (std::ranges::count(babeltrace_only, word) != 0)
        throw std::invalid_argument{fmt::format("Babeltrace's `{}` is not supported", word)};
}

// Takes one of `words`, in any letter case.
CLI::Validator one_of(const std::set<std::string>& words) {
    const auto check = [words](std::string& word) {
        const std::string typed = std::exchange(word, CLI::detail::to_lower(word));
        return words.contains(word)
                   ? ""
                   : fmt::format("`{}` is not supported; use one of {}", typed, fmt::join(words, ", "));
    };
    return CLI::Validator{check, ""};
}

// An option that may be repeated, and takes one word each time.
template <typename List>
CLI::Option* add_list(CLI::App& app, const std::string& name, List& list, const std::string& type,
                      const std::string& help) {
    return app.add_option(name, list, help)->type_name(type)->allow_extra_args(false);
}

CLI::App& add_command(CLI::App& app, Arguments& arguments, Command command, const std::string& name,
                      const std::string& help, const std::string& example) {
    CLI::App& added = *app.add_subcommand(name, help);
    added.footer("Example: " + example)->allow_extras()->parse_complete_callback([&arguments, command] {
        arguments.command = command;
    });
    return added;
}

void add_reading_options(CLI::App& app, Arguments& arguments) {
    app.add_option("TRACE", arguments.traces, "A folder with one or more traces in or below it")->type_name("");
    reader::SelectionText& selection = arguments.selection;
    const auto in_selection = [](CLI::Option* option) { return option->group("Selection"); };
    in_selection(app.add_option("-b,--begin", selection.begin,
                                "From this time: [YYYY-MM-DD] hh:mm[:ss[.n]], seconds, or +SECONDS after the start")
                     ->type_name("TIME"));
    in_selection(app.add_option("-e,--end", selection.end, "Up to and including this time")->type_name("TIME"));
    in_selection(app.add_option("-t,--timerange", selection.time_range, "Both at once")->type_name("BEGIN,END"));
    in_selection(app.add_flag("--stream-intersection", selection.stream_intersection,
                              "Only while all streams of a trace are active"));
    in_selection(add_list(app, "--event", selection.events, "GLOB,...", "Only events with these names"));
    in_selection(
        add_list(app, "--stream", selection.streams, "ID|A-B|GLOB,...", "Only these streams, by id or file name"));
    in_selection(add_list(app, "--where", selection.conditions, "EXPRESSION",
                          "Only where this holds, such as 'peer == 3 and note ~ \"halo*\"'"));
    in_selection(add_list(app, "--tie-break", selection.tie_breaks, "RULE",
                          "The order at equal times: stream, file, field:NAME or event:GLOB,GLOB..."));

    const auto in_clock = [](CLI::Option* option) { return option->group("Clock"); };
    in_clock(
        app.add_option("--clock-offset", arguments.clock_offset_s, "Add seconds to every time")->type_name("SECONDS"));
    in_clock(app.add_option("--clock-offset-ns", arguments.clock_offset_ns, "Add nanoseconds to every time")
                 ->type_name("NS"));
    in_clock(app.add_flag("--clock-force-correlate", arguments.clock_force_correlate,
                          "Vouch that all clocks have one origin"));
    in_clock(app.add_flag("--clock-gmt", selection.utc, "Read and show times in UTC, not local time"));
}

void add_text_options(CLI::App& app, Arguments& arguments, const std::string& group) {
    output::TextOptions& text = arguments.text;
    for (CLI::Option* option : {
             app.add_flag("--clock-cycles", text.clock_cycles, "Show times as clock values"),
             app.add_flag("--clock-seconds", text.clock_seconds, "Show times as seconds"),
             app.add_flag("--clock-date", text.clock_date, "Show dates"),
             app.add_flag("--no-delta", text.no_delta, "Do not show the time since the event before"),
             app.add_option("--color", arguments.color, "never, auto or always")
                 ->type_name("WHEN")
                 ->transform(one_of({"never", "auto", "always"})),
             add_list(app, "-n,--names", text.names, "WORD,...",
                      "Name the fields of: payload, context, scope, header, all or none")
                 ->delimiter(',')
                 ->transform(one_of(output::name_words)),
             add_list(app, "-f,--fields", text.fields, "WORD,...",
                      "Show: trace, trace:hostname, trace:domain, trace:procname, trace:vpid, loglevel, emf or all")
                 ->delimiter(',')
                 ->transform(one_of(output::field_words)),
             app.add_option("-i,--input-format", "Only ctf")->type_name("ctf")->transform(one_of({"ctf"})),
             app.add_option("-o,--output-format", arguments.format, "text; dummy, which only decodes; or ctf-metadata")
                 ->type_name("FORMAT")
                 ->transform(one_of({"text", "dummy", "ctf-metadata"})),
         }) {
        option->group(group);
    }
}

void declare(CLI::App& app, Arguments& arguments) {
    app.set_version_flag("-V,--version", "weft " WEFT_VERSION);
    app.footer(
        "`weft TRACE` is `weft print TRACE`. `weft COMMAND --help` has each command's options.\n"
        "Exit status: 0 if nothing was lost, 1 if something was damaged or output failed, 2 if the command line is "
        "wrong.");
    app.option_defaults()->take_last();
    app.require_subcommand(1);
    app.get_formatter()->label("SUBCOMMAND", "COMMAND");
    app.get_formatter()->column_width(32);

    CLI::App& print = add_command(app, arguments, Command::print, "print", "Print every event as text, merged by time",
                                  "weft print --event 'send*' --begin +2s run.ctf");
    print.add_option("-w,--output", arguments.output_path, "Write to this file")->type_name("PATH");
    print.add_flag("--follow", arguments.follow, "Keep printing as the trace is written, until Ctrl-C");
    print.add_option("--follow-delay", arguments.follow_delay_s, "How long an idle stream holds the others back (1.5)")
        ->type_name("SECONDS")
        ->check(CLI::Range(0.0, 86400.0).description(""));
    add_reading_options(print, arguments);
    add_text_options(print, arguments, "Text, as in Babeltrace");

    CLI::App& check = add_command(app, arguments, Command::check, "check", "Decode everything, and report each problem",
                                  "weft check --strict run.ctf");
    check.add_flag("--strict", arguments.strict, "Also refuse whatever bends the specification");
    add_reading_options(check, arguments);

    CLI::App& info = add_command(app, arguments, Command::info, "info", "Show what a trace holds", "weft info run.ctf");
    info.add_flag("--json", arguments.json, "As JSON, with every stream and class");
    info.add_flag("--all", arguments.all, "List every stream and class");
    add_reading_options(info, arguments);

    CLI::App& explain =
        add_command(app, arguments, Command::explain, "explain", "Show the bytes around a place, each with its field",
                    "weft explain run.ctf rank-3:786432");
    explain
        .add_option_function<std::string>(
            "TRACE", [&](const std::string& path) { arguments.traces = {path}; }, "The trace's folder")
        ->type_name("");
    explain.add_option("FILE:BYTE", arguments.place, "A stream file, and an offset in it")->type_name("")->required();

    // Without --to, this is Babeltrace's command of the same name.
    CLI::App& convert = add_command(app, arguments, Command::convert, "convert", "Write the events in another format",
                                    "weft convert --to jsonl run.ctf");
    CLI::Option* to = convert.add_option("--to", arguments.format, "jsonl: one JSON object for each event")
                          ->type_name("FORMAT")
                          ->transform(one_of({"jsonl", "text"}));
    convert.add_option("-w,--output", arguments.output_path, "Write to this file")->type_name("PATH");
    convert.add_flag("--force", arguments.force, "Replace the file if it exists");
    convert.add_flag("--labels", arguments.jsonl.labels, "Give enumerations as labels, not integers");
    add_reading_options(convert, arguments);
    add_text_options(convert, arguments, "");
    to->excludes("--output-format");

    declare_record(app, arguments.producer);
    declare_import(app, arguments.producer);
}

// `weft TRACE` and `weft OPTION... TRACE` mean `weft print`.
void imply_command(CLI::App& app, std::vector<std::string>& words) {
    if (words.empty()) throw std::invalid_argument{"give a command or a trace"};
    const std::string first = words.front();
    if (first == "help")
        words = words.size() > 1 ? std::vector<std::string>{words[1], "--help"} : std::vector<std::string>{"--help"};
    if (first == "help" || first == "-h" || first == "--help" || first == "-V" || first == "--version") return;
    metadata::Suggestion suggestion{first};
    for (const CLI::App* command : app.get_subcommands({})) {
        if (command->get_name() == first) return;
        suggestion.offer(command->get_name());
    }
    if (std::error_code ignored; !first.starts_with('-') && !std::filesystem::exists(first, ignored)) {
        refuse_if_babeltrace_only(first);
        if (!suggestion.hint().empty())
            throw std::invalid_argument{
                fmt::format("`{}` is neither a command nor a folder; {}", first, suggestion.hint())};
    }
    words.insert(words.begin(), "print");
}

void refuse_leftovers(const CLI::App& command) {
    for (const std::string& word : command.remaining()) {
        if (word == "--") continue;
        const std::string name = word.substr(0, word.starts_with("--")  ? word.find('=')
                                                : word.starts_with('-') ? 2
                                                                        : word.size());
        refuse_if_babeltrace_only(name);
        metadata::Suggestion suggestion{name};
        for (const CLI::Option* option : command.get_options()) suggestion.offer(option->get_name());
        const std::string hint = suggestion.hint();
        throw std::invalid_argument{
            fmt::format("`weft {}` does not take `{}`{}{}", command.get_name(), name, hint.empty() ? "" : "; ", hint)};
    }
}

}  // namespace

std::optional<Arguments> parse_arguments(std::vector<std::string> words) {
    Arguments arguments;
    CLI::App app{"Weft reads traces in the Common Trace Format, versions 1.8 and 2.", "weft"};
    declare(app, arguments);
    imply_command(app, words);
    std::ranges::reverse(words);
    try {
        app.parse(words);
    } catch (const CLI::Success& request) {
        app.exit(request);
        return std::nullopt;
    } catch (const CLI::ParseError& error) {
        throw std::invalid_argument{error.what()};
    }
    if (arguments.producer) return arguments;
    const CLI::App& command = *app.get_subcommands().front();
    refuse_leftovers(command);
    if (arguments.traces.empty())
        throw std::invalid_argument{fmt::format("`weft {}` needs a trace's folder", command.get_name())};
    if (arguments.command == Command::convert && command.count("--to") == 0) arguments.command = Command::print;
    if (arguments.follow && (arguments.selection.stream_intersection || arguments.format != "text")) {
        throw std::invalid_argument{"--follow goes with neither --stream-intersection nor --output-format"};
    }
    arguments.text.clock_gmt = arguments.selection.utc;
    return arguments;
}

}  // namespace weft::cli
