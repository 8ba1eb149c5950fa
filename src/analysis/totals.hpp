// What a selection of events adds up to: counts by name and stream, losses, and the time in each kind of span.
#pragma once

#include <weft/reader.hpp>

#include <optional>
#include <string>
#include <vector>

#include "analysis/durations.hpp"
#include "analysis/job_totals.hpp"
#include "analysis/spans.hpp"

namespace weft::analysis {

struct StreamTotals {
    const StreamInfo* stream = nullptr;  // lasts as long as the reader
    std::uint64_t events = 0, discarded_events = 0, lost_packets = 0;
    std::optional<Range> times;
};

struct NameCount {
    std::string name;
    std::uint64_t events = 0;
};

// Only complete spans count as calls. A recursive call's time is inclusive time only once.
struct SpanTimes {
    std::uint64_t calls = 0;
    Int128 inclusive_ns = 0, exclusive_ns = 0;
};

struct OwnerTimes {
    std::string owner;  // a rank, or else a stream, thread or CPU
    SpanTimes times;
};

struct SpanTotals {
    SpanName name;
    SpanTimes times;
    std::uint64_t incomplete = 0;
    Durations durations;
    std::vector<OwnerTimes> by_owner;  // the most inclusive time first
    // How far the first of those is above the mean, as a share of it. The mean is over all owners that have any span of
    // this kind. None if that is only one, and for kinds that nobody tries to balance.
    std::optional<double> imbalance;
};

struct Totals {
    std::uint64_t events = 0, discarded_events = 0, lost_packets = 0;
    std::optional<Range> times;
    std::vector<NameCount> by_name;       // the most frequent first
    std::vector<StreamTotals> by_stream;  // those that are selected
    std::vector<SpanTotals> spans;        // by kind, then the most inclusive time first
    SpanFaults faults;
    std::vector<JobTotals> jobs;  // for each trace that has MPI calls
};

// Decodes all that the reader has left. Throws std::invalid_argument for a pair that does not fit the traces.
Totals add_up(Reader& reader, const std::vector<Pair>& pairs);

// For each second of `times`; none if that is no time at all.
std::optional<double> rate(std::uint64_t count, std::optional<Range> times);

}  // namespace weft::analysis
