#include "inspect/check.hpp"

#include <fmt/core.h>

#include "analysis/clocks/clock_sync.hpp"
#include "inspect/census.hpp"
#include "inspect/describe.hpp"
#include "inspect/portability.hpp"
#include "reader/pass.hpp"
#include "support/time_text.hpp"

namespace weft::inspect {
namespace {

// An offset and a clock value that are each a recent date add up to one that has not come yet.
void check_epoch_counted_twice(Reader& reader, const Census& census) {
    constexpr Int128 year_2000 = 946'684'800, year_2100 = 4'102'444'800;
    constexpr Range recent{year_2000, year_2100};
    for (const reader::Lane& lane : catalog_of(reader).lanes) {
        const Census::Stream& counted = census.streams[lane.stream_index];
        if (counted.timeline == nullptr) continue;
        const ClockClass& clock = *lane.stream->clock;
        if (!recent.contains(clock.offset_seconds) || !recent.contains(counted.lowest_cycles / clock.frequency_hz))
            continue;
        const std::string date =
            format_date_and_time(lane.timeline.ns(counted.lowest_cycles) / ns_per_second, true).value_or("");
        return pass_of(reader).problems().add(
            Severity::warning, Cause::implausible_time, lane.runs.front().file->path,
            lane.runs.front().first.offset_bytes,
            fmt::format("the timestamps count from the epoch, and so does the offset of clock "
                        "`{}`, which puts events at {} UTC",
                        clock.id, date),
            "a timestamp counts from the offset: subtract it, or set the offset to 0");
    }
}

class MessageOrderCheck final : public analysis::Sink {
public:
    explicit MessageOrderCheck(reader::Pass& pass) : pass_(pass) {}

    void matched(const analysis::Message& message) override {
        if (message.received.ns >= message.sent.ns || !message.received.is_selected) return;
        pass_.problems().add(
            Severity::warning, Cause::message_order, path_of(message.received), message.received.offset_bytes,
            fmt::format("rank {} receives a message with tag {} from rank {}, {} before it is sent", message.route.to,
                        message.route.tag, message.route.from, duration_text(message.sent.ns - message.received.ns)),
            "their clocks differ by at least that much; drift is corrected only if the job gets to MPI_Finalize");
    }

private:
    std::string path_of(const analysis::Moment& moment) const {
        for (const reader::Lane& lane : pass_.catalog().lanes_of(moment.stream_index)) {
            for (const reader::PacketRun& run : lane.runs) {
                if (run.file->relative == moment.file) return run.file->path;
            }
        }
        return std::string{moment.file};
    }

    reader::Pass& pass_;
};

}  // namespace

Verdict check(Reader& reader, bool strict, unsigned jobs) {
    MessageOrderCheck message_order{pass_of(reader)};
    analysis::Timeline timeline{pass_of(reader), {}, message_order, {.spans = false, .threads = false}};
    const Census census = take_census(reader, jobs, timeline.has_messages() ? &timeline : nullptr);
    check_epoch_counted_twice(reader, census);
    analysis::check_clocks(pass_of(reader));

    std::uint64_t errors = 0, warnings = 0;
    for (const Problem& problem : reader.problems())
        (is_error(problem, strict) ? errors : warnings) += 1 + problem.repeats;
    Verdict verdict{.passed = errors == 0, .events = census.events};

    const std::vector<Finding> findings = judge_portability(reader, census);
    if (!reader.traces().empty())
        verdict.report =
            findings.empty() ? "Portability: no findings for Trace Compass or Babeltrace.\n" : "Portability:\n";
    for (const Finding& finding : findings)
        verdict.report += reader::printable(fmt::format("  {}: {}", finding.readers, finding.text)) + '\n';

    const std::string found = errors + warnings == 0
                                  ? "no problems"
                                  : fmt::format("{}, {}", count_of(errors, "error"), count_of(warnings, "warning"));
    verdict.report += fmt::format("Read {} in {} of {}: {}.\n", count_of(census.events, "event"),
                                  count_of(pass_of(reader).selected_streams().size(), "stream"),
                                  count_of(reader.traces().size(), "trace"), found);
    return verdict;
}

}  // namespace weft::inspect
