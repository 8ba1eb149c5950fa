#include "fuzz/targets.hpp"

#include <nlohmann/json.hpp>
#include <sstream>
#include <stdexcept>

#include "inspect/check.hpp"
#include "inspect/explain.hpp"
#include "inspect/info.hpp"
#include "inspect/stats.hpp"
#include "metadata/ctf2/text.hpp"
#include "metadata/metadata.hpp"
#include "output/lines/jsonl.hpp"
#include "output/lines/text.hpp"
#include "output/output.hpp"
#include "reader/decode/trace_plan.hpp"
#include "reader/plain_decoder.hpp"
#include "reader/scripted_trace.hpp"
#include "support/files.hpp"

namespace weft::test {
namespace {

void parse_and_compile(std::string text) {
    const metadata::Metadata parsed = metadata::parse(std::move(text), "metadata");
    for (const Problem& problem : parsed.problems) to_string(problem);
    if (!parsed.schema && parsed.problems.empty()) throw std::logic_error{"refused without a message"};
    if (parsed.schema)
        reader::TracePlan{parsed.schema, [](const StreamClass& /*stream*/, const EventClass& /*event*/) { return 0; }};
}

// A few bytes can rightly stand for a vast output, which would only slow the search.
template <typename Make, typename Options>
std::string first_lines(Reader& reader, Make make, const Options& options) {
    std::string text;
    output::Buffer buffer{text};
    const auto format = make(buffer, options);
    reader.select({});
    format->start(reader);
    for (const EventView* event = nullptr; text.size() < 20'000 && (event = reader.next()) != nullptr;)
        format->write(*event);
    buffer.flush();
    return text;
}

// Four bytes for each event: its kind and stream, the time since the last one, and two values.
Files scripted_by(std::string_view input) {
    constexpr const char* names[] = {"region_enter",
                                     "region_exit",
                                     "func_entry",
                                     "func_exit",
                                     "syscall_entry_a",
                                     "syscall_exit_a",
                                     "irq_handler_entry",
                                     "irq_handler_exit",
                                     "sched_switch",
                                     "sched_waking",
                                     "sched_process_fork",
                                     "sched_process_exec",
                                     "sched_process_exit",
                                     "power_cpu_frequency",
                                     "mpi:send",
                                     "mpi:send_failed",
                                     "mpi:post",
                                     "mpi:receive",
                                     "mpi:probe",
                                     "mpi:cancel",
                                     "mpi:abandon",
                                     "mpi:collective",
                                     "mpi:collective_done",
                                     "mpi:send_done",
                                     "mpi:neighbour",
                                     "mpi:epoch",
                                     "mpi:access",
                                     "mpi:io",
                                     "mpi:polls",
                                     "mpi:pause",
                                     "mpi:resume",
                                     "ask",
                                     "reply"};
    constexpr const char* texts[] = {
        "a", "MPI_Send", "MPI_Test", "MPI_Init", "MPI_Finalize", "MPI_Buffer_detach", "MPI_Wait", "b"};
    std::vector<ScriptedEvent> events{{0, 0, "ask", {{"id", 0}}}, {0, 0, "reply", {{"id", 0}}}};
    const auto byte = [&](std::size_t at) -> std::int64_t { return static_cast<unsigned char>(input[at]); };
    std::uint64_t ns = 0;
    for (std::size_t at = 1; at + 4 <= input.size() && events.size() < 200; at += 4) {
        const std::int64_t first = byte(at + 2) % 5 - 1, second = byte(at + 3) % 5 - 1;
        ScriptedEvent& event =
            events.emplace_back(ScriptedEvent{static_cast<std::uint64_t>(byte(at) / 100),
                                              ns += byte(at + 1) % 16 * ((byte(0) & 64) != 0 ? 1'000'000 : 1),
                                              names[byte(at) % std::size(names)],
                                              {},
                                              byte(at + 1) > 250 ? 1U : 0U});
        for (const char* name : {"name", "next_comm", "filename"})
            event.fields.emplace_back(name, texts[byte(at + 2) / 32]);
        for (const char* name :
             {"id", "addr", "irq", "next_tid", "tid", "child_tid", "peer", "pattern", "state", "cpu_id"})
            event.fields.emplace_back(name, first);
        for (const char* name : {"prev_tid", "old_tid", "request", "root", "member"})
            event.fields.emplace_back(name, second);
        for (const char* name : {"comm", "tag", "sequence"}) event.fields.emplace_back(name, byte(at + 3) / 200);
        for (const char* name :
             {"number", "pending", "step", "size", "count", "length_ns", "age_ns", "inside_ns", "is_source"})
            event.fields.emplace_back(name, byte(at + 3) / 5 % 8);
        event.fields.emplace_back("prev_state", byte(at + 3) & 0x61);
        if ((byte(0) & 2) != 0) event.fields.emplace_back("context.vtid", second);
    }
    return scripted_trace(events, (byte(0) & 1) != 0, (byte(0) & 4) != 0 ? R"(tracer_name = "lttng-ust";)" : "");
}

std::uint64_t convert(Reader& reader, output::OutputOptions options) {
    const TemporaryFolder folder;
    options.path = folder / "out";
    reader.select(pass_of(reader).selection());
    output::Output output{options, {}};
    const std::uint64_t events = output.write_all(reader);
    output.publish();
    if (options.format != "ctf" || options.purpose != output::CtfOptions::Purpose::fidelity) return events;
    Reader copy{options.path};
    if (inspect::take_census(copy).events != events || copy.has_errors()) throw std::logic_error{"the copy differs"};
    return events;
}

}  // namespace

void fuzz_analysis(std::string_view input) {
    constexpr std::string_view separator = "\n@@@\n";
    const std::size_t split = std::min(input.find(separator), input.size());
    if (split == 0) return;
    const SampleTrace trace{scripted_by(input.substr(0, split))};
    Reader reader{trace.path()};
    pass_of(reader).find_owners_with(analysis::make_owner_finder);
    Selection selection{.where = std::string{input.substr(std::min(split + separator.size(), input.size()))}};
    if ((input[0] & 8) != 0) selection.begin_ns = split / 2;
    if ((input[0] & 16) != 0) selection.end_ns = split;
    if ((input[0] & 32) != 0) selection.stream_ids = {{0, 1}};
    try {
        reader.select(selection);
    } catch (const std::logic_error&) {
        return;  // a mistake in the condition
    }
    const std::vector<analysis::Pair> pairs{
        analysis::parse_pair((input[0] & 64) != 0 ? "ask,reply,key=id" : "ask,reply")};
    const analysis::Totals totals = analysis::add_up(reader, pairs);
    inspect::stats_text(totals, false);
    if (!nlohmann::json::accept(inspect::stats_json(totals))) throw std::logic_error{"the statistics are not JSON"};
    for (const output::OutputOptions& options :
         {output::OutputOptions{.format = "perfetto", .pairs = pairs},
          {.format = "ctf"},
          {.format = "ctf", .purpose = output::CtfOptions::Purpose::trace_compass, .pairs = pairs}}) {
        if (convert(reader, options) != totals.events) throw std::logic_error{options.format + " has other events"};
    }
}

void fuzz_tsdl(std::string_view input) { parse_and_compile(std::string{input}); }

void fuzz_ctf2(std::string_view input) {
    parse_and_compile(metadata::is_ctf2(input) ? std::string{input} : '\x1E' + std::string{input});
}

void fuzz_decoder(std::string_view input) {
    constexpr std::string_view separator = "\n@@@\n";
    const std::size_t split = input.find(separator);
    if (split == std::string_view::npos) return;
    const std::string_view data = input.substr(split + separator.size());
    static const TemporaryFolder trace;
    write_file(trace / "metadata", input.substr(0, split));
    write_file(trace / "stream", data);

    Reader reader{trace.path()};
    if (reader.traces().empty() || data.empty()) return;
    std::size_t compared = 0;
    if (const std::string difference = compare_decoders(reader, data, compared); !difference.empty())
        throw std::logic_error{difference};

    first_lines(reader, output::make_text_format, output::TextOptions{});
    std::istringstream lines{
        first_lines(reader, output::make_jsonl_format, output::JsonlOptions{data.size() % 2 == 0})};
    for (std::string line; std::getline(lines, line);) {
        // The library takes no integer past the range of a double.
        if (line.size() < 300 && !nlohmann::json::accept(line)) throw std::logic_error{"not JSON: " + line};
    }
    const Range times = reader.time_range().value_or(Range{});
    reader.select({.begin_ns = (times.low + times.high) / 2, .stream_intersection = data.size() % 2 == 0});
    inspect::info_text(reader, inspect::take_census(reader), false, true);
    inspect::check(reader, true);
    inspect::explain(reader, "stream:" + std::to_string(data.size() * static_cast<unsigned char>(data.back()) / 256));
}

}  // namespace weft::test
