#include "fuzz/targets.hpp"

#include <nlohmann/json.hpp>
#include <sstream>
#include <stdexcept>

#include "inspect/check.hpp"
#include "inspect/explain.hpp"
#include "inspect/info.hpp"
#include "metadata/ctf2_text.hpp"
#include "metadata/metadata.hpp"
#include "output/jsonl.hpp"
#include "output/text.hpp"
#include "reader/plain_decoder.hpp"
#include "reader/trace_plan.hpp"
#include "support/files.hpp"

namespace weft::test {
namespace {

void parse_and_compile(std::string text) {
    const metadata::Metadata parsed = metadata::parse(std::move(text), "metadata");
    for (const Problem& problem : parsed.problems) to_string(problem);
    if (!parsed.schema && parsed.problems.empty()) throw std::logic_error{"refused without a message"};
    if (parsed.schema) reader::TracePlan{parsed.schema, 0};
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

}  // namespace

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
    std::istringstream lines{first_lines(reader, output::make_jsonl_format, data.size() % 2 == 0)};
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
