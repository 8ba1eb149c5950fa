#include "arguments.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <stdexcept>

#include "components.hpp"
#include "output/plugin/plugin.hpp"
#include "reader/live/session.hpp"
#include "self_description.hpp"
#include "support/suggest.hpp"
#include "support/workers.hpp"

namespace weft::cli {
namespace {

using Command = Arguments::Command;
using Mode = output::Destination::Mode;
using Purpose = output::CtfOptions::Purpose;

constexpr std::string_view babeltrace_only[] = {
    "query", "run", "list-plugins", "-m", "--allowed-mip-versions", "--run-args", "--run-args-0"};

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
    return CLI::Validator{check, "", fmt::format("{}", fmt::join(words, " "))};  // the name is for completion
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

ClockShift parse_trace_offset(const std::string& text) {
    const std::size_t equals = text.rfind('=');
    std::string_view time = std::string_view{text}.substr(equals + 1);
    const bool is_negative = time.starts_with('-');
    if (is_negative || time.starts_with('+')) time.remove_prefix(1);
    if (equals == std::string::npos || equals == 0 || time.empty() ||
        time.find_first_of(":+-") != std::string_view::npos)
        throw std::invalid_argument{
            fmt::format("`{}` is no offset of a trace; write FOLDER=TIME, such as `server=-80ms`", text)};
    const Int128 ns = TypedTime{time, true}.resolve({});
    return {text.substr(0, equals), is_negative ? -ns : ns};
}

void add_code_options(CLI::App& app, Arguments& arguments) {
    analysis::CodeFiles& files = arguments.code_files;
    for (CLI::Option* option : {
             app.add_flag("--debug-info", arguments.has_debug_info,
                          "In text and JSON Lines, say where in the code LTTng has recorded each event"),
             app.add_flag("--debug-info-full-path", arguments.has_full_paths, "The same, with the files' folders"),
             app.add_option("--debug-info-dir", files.debug_folder, "Look for debug files here, not in /usr/lib/debug")
                 ->type_name("DIR"),
             app.add_option("--debug-info-target-prefix", files.target_prefix,
                            "The traced machine's programs are below this folder")
                 ->type_name("DIR"),
             app.add_option("--elf", files.firmware, "The firmware, which has the names of its functions")
                 ->type_name("FILE"),
         }) {
        option->group("Code");
    }
}

void add_reading_options(CLI::App& app, Arguments& arguments) {
    app.add_option("TRACE", arguments.traces,
                   "A folder or an archive with one or more traces, - for one on standard input, or a live session")
        ->type_name("");
    arguments.output.jobs = usable_cores();
    app.add_option("-j,--jobs", arguments.output.jobs,
                   "Use at most this many cores, and not all; the output is the same")
        ->type_name("N")
        ->check(CLI::Range(1, 4096).description(""));
    add_list(app, "--rules", arguments.rule_files, "FILE", "What the events mean: spans, threads, counters and flows")
        ->take_all();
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
    const auto add_offsets = [&](const std::vector<std::string>& texts) {
        for (const std::string& text : texts) arguments.trace_offsets.push_back(parse_trace_offset(text));
    };
    in_clock(app.add_option_function<std::vector<std::string>>("--trace-offset", add_offsets,
                                                               "Add a time, such as -80ms, to the traces in one folder")
                 ->type_name("FOLDER=TIME")
                 ->allow_extra_args(false)
                 ->take_all());
    in_clock(app.add_flag("--sync", arguments.sync, "Bring the hosts' clocks into step, by the messages between them"));
    in_clock(app.add_flag("--clock-force-correlate", arguments.clock_force_correlate,
                          "Vouch that all clocks have one origin"));
    in_clock(app.add_flag("--clock-gmt", selection.utc, "Read and show times in UTC, not local time"));
    add_code_options(app, arguments);
}

void add_follow_options(CLI::App& app, Arguments& arguments, const std::string& help) {
    app.add_flag("--follow", arguments.follow, help);
    if (app.get_name() == "view") return;
    app.add_option("--follow-delay", arguments.follow_delay_s, "How long an idle stream holds the others back (1.5)")
        ->type_name("SECONDS")
        ->check(CLI::Range(0.0, 86400.0).description(""));
}

// Scripts pass these, and they have no bearing on Weft.
void accept_babeltrace_options(CLI::App& app) {
    for (const char* name : {"-v,--verbose", "-d,--debug", "--omit-home-plugin-path", "--omit-system-plugin-path"})
        app.add_flag(name)->group("");
    for (const char* name : {"-l,--log-level", "--plugin-path", "--retry-duration"}) app.add_option(name)->group("");
}

void add_text_options(CLI::App& app, Arguments& arguments, const std::string& group) {
    output::TextOptions& text = arguments.output.text;
    const auto set_color = [&](const std::string& when) {
        if (when != "auto") arguments.output.color = when == "always";
    };
    // Other commands take -o for the output's path, as most programs do.
    const CLI::Validator formats = one_of({"text", "ctf", "dummy", "ctf-metadata"});
    const auto check_format = [formats](std::string& word) {
        const std::string typed = word, refusal = formats(word);
        if (refusal.empty()) return std::string{};
        if (output::find_format(word) != nullptr)
            throw std::invalid_argument{
                fmt::format("-o: {}; for that format, write `weft convert --to {}`", refusal, word)};
        throw std::invalid_argument{fmt::format("-o: {}; to name the output, write `--output {}`", refusal, typed)};
    };
    for (CLI::Option* option : {
             app.add_flag("--clock-cycles", text.clock_cycles, "Show times as clock values"),
             app.add_flag("--clock-seconds", text.clock_seconds, "Show times as seconds"),
             app.add_flag("--clock-date", text.clock_date, "Show dates"),
             app.add_flag("--no-delta", text.no_delta, "Do not show the time since the event before"),
             app.add_option_function<std::string>("--color", set_color, "never, auto or always")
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
             app.add_option("-i,--input-format", "ctf or lttng-live; the trace's name tells anyway")
                 ->type_name("FORMAT")
                 ->transform(one_of({"ctf", "lttng-live"})),
             app.add_option("-c,--component", "sink.text.pretty, sink.utils.counter or sink.utils.dummy")
                 ->type_name("SINK"),
             app.add_option("-p,--params", "Parameters of that component")->type_name("KEY=VALUE,...")->take_all(),
             app.add_option("-o,--output-format", arguments.output.format,
                            "text; ctf; dummy, which only decodes; or ctf-metadata")
                 ->type_name("FORMAT")
                 ->transform(CLI::Validator{check_format, "", formats.get_name()}),
         }) {
        option->group(group);
    }
    accept_babeltrace_options(app);
}

CLI::Option* add_output(CLI::App& app, Arguments& arguments, const std::string& help, const std::string& force_help) {
    // Where Babeltrace's options are taken, -o is the format.
    const bool is_like_babeltrace = app.get_name() == "print" || app.get_name() == "convert";
    CLI::Option* path = app.add_option_function<std::string>(
        is_like_babeltrace ? "-w,--output" : "-o,-w,--output",
        [&](const std::string& typed) { arguments.output.path = typed; }, help);
    app.add_flag_callback(
        "--force", [&] { arguments.output.mode = Mode::replace; }, force_help);
    return path->type_name("PATH");
}

void add_pairs(CLI::App& app, Arguments& arguments) {
    const auto parse = [&](const std::vector<std::string>& texts) {
        for (const std::string& text : texts) arguments.output.pairs.push_back(analysis::parse_pair(text));
    };
    app.add_option_function<std::vector<std::string>>(
           "--span", parse,
           "Two events that begin and end a span; then ,name=FIELD to name it, and "
           ",key=FIELD if such spans overlap")
        ->type_name("BEGIN,END")
        ->allow_extra_args(false)
        ->take_all();
}

void declare_convert(CLI::App& app, Arguments& arguments) {
    // Without --to, this is Babeltrace's command of the same name.
    CLI::App& convert = add_command(app, arguments, Command::convert, "convert", "Write the events in another format",
                                    "weft convert --to parquet --output tables run.ctf");
    std::set<std::string> format_names;
    for (const output::FormatKind& kind : output::formats()) format_names.emplace(kind.name);
    const CLI::Validator built_in = one_of(format_names);
    const auto check_format = [built_in](std::string& word) {
        const std::string refusal = output::names_plugin(word) ? "" : built_in(word);
        return refusal.empty() ? refusal : refusal + ", or a plugin's path";
    };
    CLI::Option* to = convert
                          .add_option("--to", arguments.output.format,
                                      "jsonl, csv, parquet, perfetto, otf2, folded, ctf, ctf2, or a plugin's path")
                          ->type_name("FORMAT")
                          ->transform(CLI::Validator{check_format, "", built_in.get_name()});
    add_output(convert, arguments, "The file, or for csv, parquet, otf2, ctf and ctf2 the folder",
               "Replace earlier output");
    convert.add_flag("--labels", arguments.output.labels, "Give enumerations as labels, not integers");
    convert
        .add_option_function<std::string>(
            "--for", [&](const std::string& /*reader*/) { arguments.output.purpose = Purpose::trace_compass; },
            "With --to ctf: only what Trace Compass reads right, with a flame chart")
        ->type_name("tracecompass")
        ->transform(one_of({"tracecompass"}));
    const auto set_shard = [&](const std::string& text) {
        arguments.output.shard = arguments.selection.part = reader::parse_part(text);
    };
    convert
        .add_option_function<std::string>("--shard", set_shard,
                                          "With parquet or csv: one of N shares, from 0; or auto, under mpirun or srun")
        ->type_name("K/N");
    add_follow_options(convert, arguments, "With jsonl or a plugin: go on as the trace is written, until Ctrl-C");
    add_pairs(convert, arguments);
    add_list(convert, "--option", arguments.output.plugin_options, "TEXT", "Passed on to a plugin");
    add_reading_options(convert, arguments);
    add_text_options(convert, arguments, "");
    to->excludes("--output-format");

    CLI::App& repair =
        add_command(app, arguments, Command::convert, "repair", "Write a clean copy of a damaged or bent trace",
                    "weft repair --output mended.ctf hurt.ctf");
    add_output(repair, arguments, "The copy's folder", "Replace an earlier copy")->required();
    add_reading_options(repair, arguments);
}

void declare_view(CLI::App& app, Arguments& arguments) {
    CLI::App& view = add_command(app, arguments, Command::view, "view",
                                 "Show all streams on one timeline, in the browser", "weft view --port 8123 run.ctf");
    CLI::Option* port =
        view.add_option("--port", arguments.port, "On the loopback address; by default any that is free")
            ->type_name("PORT")
            ->check(CLI::Range(0, 65535).description(""));
    view.add_flag("--no-open", arguments.no_open, "Only print the address");
    const auto check_name = [](const std::string& path) {
        const bool is_svg = path == "-" || CLI::detail::to_lower(path).ends_with(".svg");
        return is_svg ? "" : "the picture is SVG, so give a name that ends in `.svg`, or `-`";
    };
    add_output(view, arguments, "Draw it into this SVG file instead", "Replace an earlier picture")
        ->check(CLI::Validator{check_name, ""})
        ->excludes(port);
    add_follow_options(view, arguments, "Keep up with the trace as it is written");
    view.add_flag("--compare", arguments.compares, "Show two runs one above the other, with what has changed")
        ->excludes("--output", "--follow");
    add_pairs(view, arguments);
    add_reading_options(view, arguments);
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

    CLI::App& print =
        add_command(app, arguments, Command::convert, "print", "Print every event as text, merged by time",
                    "weft print --event 'send*' --begin +2s run.ctf");
    add_output(print, arguments, "Write to this file", "With -o ctf: replace an earlier copy");
    add_follow_options(print, arguments, "Keep printing as the trace is written, until Ctrl-C");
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

    CLI::App& stats =
        add_command(app, arguments, Command::stats, "stats", "Count events, and add up the time in each region",
                    "weft stats --span started,completed,key=job run.ctf");
    stats.add_flag("--json", arguments.json, "As JSON, with every row and each rank's times");
    stats.add_flag("--all", arguments.all, "List every row");
    stats
        .add_option("--critical-path", arguments.critical_thread,
                    "Follow who woke whom, for the thread with this id or name")
        ->type_name("THREAD");
    add_pairs(stats, arguments);
    add_reading_options(stats, arguments);

    CLI::App& compare = add_command(app, arguments, Command::compare, "compare",
                                    "Show what has changed between two runs", "weft compare before.ctf after.ctf");
    compare.add_flag("--json", arguments.json, "As JSON, with every row");
    compare.add_flag("--all", arguments.all, "List every row");
    add_pairs(compare, arguments);
    add_reading_options(compare, arguments);
    compare.get_option("TRACE")->description("The folder of the earlier run, and that of the later one");

    CLI::App& explain =
        add_command(app, arguments, Command::explain, "explain", "Show the bytes around a place, each with its field",
                    "weft explain run.ctf rank-3:786432");
    explain
        .add_option_function<std::string>(
            "TRACE", [&](const std::string& path) { arguments.traces = {path}; }, "The trace's folder")
        ->type_name("");
    explain.add_option("FILE:BYTE", arguments.place, "A stream file, and an offset in it")->type_name("")->required();

    declare_view(app, arguments);
    declare_convert(app, arguments);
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
    Suggestion suggestion{first};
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
    // Babeltrace takes its own options before the command too.
    const auto command = std::ranges::find(words, "convert");
    if (std::error_code ignored;
        first.starts_with('-') && command != words.end() && !std::filesystem::exists(*command, ignored))
        return static_cast<void>(std::rotate(words.begin(), command, command + 1));
    words.insert(words.begin(), "print");
}

void refuse_leftovers(const CLI::App& command) {
    for (const std::string& word : command.remaining()) {
        if (word == "--") continue;
        const std::string name = word.substr(0, word.starts_with("--")  ? word.find('=')
                                                : word.starts_with('-') ? 2
                                                                        : word.size());
        refuse_if_babeltrace_only(name);
        Suggestion suggestion{name};
        for (const CLI::Option* option : command.get_options()) suggestion.offer(option->get_name());
        throw std::invalid_argument{
            with_hint(fmt::format("`weft {}` does not take `{}`", command.get_name(), name), suggestion.hint())};
    }
}

// A live session is followed wherever that can be done. Other commands wait for its end.
void settle_following(Arguments& arguments) {
    const auto is_live = [](const std::filesystem::path& trace) { return reader::is_live_address(trace.native()); };
    const bool needs_whole = arguments.selection.stream_intersection || arguments.sync;
    if (arguments.follow && needs_whole)
        throw std::invalid_argument{"--follow goes with neither --stream-intersection nor --sync"};
    arguments.follow |= !needs_whole && std::ranges::any_of(arguments.traces, is_live);
    arguments.output.follows = arguments.selection.is_growing = arguments.follow;
}

// What `print`, `convert` and `repair` leave to be inferred, and what they cannot do together.
void settle_output(const CLI::App& command, Arguments& arguments) {
    output::OutputOptions& output = arguments.output;
    const auto has = [&](const char* option) {
        return command.get_option_no_throw(option) != nullptr && command.count(option) != 0;
    };
    const auto require = [](bool holds, const char* cause) {
        if (!holds) throw std::invalid_argument{cause};
    };
    if (command.get_name() == "repair") output.purpose = Purpose::repair;
    if (output.purpose != Purpose::fidelity && !has("--to")) output.format = "ctf";
    if (output.format == "dummy") arguments.command = Command::decode;
    if (output.format == "ctf-metadata") arguments.command = Command::print_metadata;
    require(!has("--params") || has("--component"), "--params goes with --component");
    if (has("--component"))
        use_component(command.get_option("--component")->as<std::string>(), command.get_option("--params")->results(),
                      arguments);
    if (arguments.traces.size() == 1 && reader::names_only_relay(arguments.traces[0].native()))
        arguments.command = Command::list_sessions;

    using Takes = output::FormatKind::Takes;
    const output::FormatKind* const kind = output::find_format(output.format);
    const bool can_follow = arguments.command == Command::convert && (kind == nullptr || kind->into_lines != nullptr);
    require(!arguments.follow || can_follow, "--follow goes with text, with --to jsonl and with a plugin");
    if (can_follow) settle_following(arguments);
    if (!has("--to") && output.format != "ctf") output.mode = Mode::replace;  // as Babeltrace does
    if (arguments.follow && (output.mode == Mode::replace || !exists(output.path))) output.mode = Mode::grow;
    output.text.clock_gmt = arguments.selection.utc;
    if (arguments.has_debug_info || arguments.has_full_paths || has("--debug-info-dir") ||
        has("--debug-info-target-prefix")) {
        if (kind != nullptr && kind->into_lines != nullptr)
            output.text.debug_info =
                arguments.has_full_paths ? output::DebugInfoStyle::full_paths : output::DebugInfoStyle::file_names;
    }

    require(!has("--for") || output.format == "ctf", "--for goes with --to ctf");
    require(!has("--span") || has("--for") || (kind != nullptr && kind->takes == Takes::timeline),
            "--span goes with --to perfetto, otf2 and folded, and with --for tracecompass");
    require(!has("--shard") || (kind != nullptr && kind->takes == Takes::tables),
            "--shard goes with --to parquet and --to csv");
    require(!has("--follow-delay") || arguments.follow, "--follow-delay goes with --follow");
    require(!has("--labels") || (kind != nullptr ? kind->has_labels : !output.format.starts_with("ctf")),
            "--labels goes with --to jsonl, csv, parquet and perfetto");
    require(!has("--option") || output::names_plugin(output.format), "--option goes with a plugin");
}

}  // namespace

std::optional<Arguments> parse_arguments(std::vector<std::string> words) {
    Arguments arguments;
    CLI::App app{"Record, read, check and convert traces in the Common Trace Format", "weft"};
    declare(app, arguments);
    // For the build, and for the shell.
    if (!words.empty() && (words[0] == "--man-page" || words[0] == "--complete")) {
        std::fputs((words[0] == "--man-page" ? man_page(app) : completions(app, std::span{words}.subspan(1))).c_str(),
                   stdout);
        return std::nullopt;
    }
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
    if (arguments.producer.run) return arguments;
    const CLI::App& command = *app.get_subcommands().front();
    refuse_leftovers(command);
    if (arguments.command == Command::compare && arguments.traces.size() != 2)
        throw std::invalid_argument{"`weft compare` needs two folders: BEFORE and AFTER"};
    if (arguments.compares && arguments.traces.size() != 2)
        throw std::invalid_argument{"--compare needs two folders: BEFORE and AFTER"};
    if (arguments.traces.empty())
        throw std::invalid_argument{fmt::format("`weft {}` needs a trace's folder", command.get_name())};
    if (arguments.command == Command::convert) settle_output(command, arguments);
    if (arguments.command == Command::view && arguments.output.path.empty() && !arguments.compares)
        settle_following(arguments);
    if (arguments.command == Command::view && arguments.follow && !arguments.output.path.empty())
        throw std::invalid_argument{"a picture cannot follow a trace"};
    return arguments;
}

}  // namespace weft::cli
