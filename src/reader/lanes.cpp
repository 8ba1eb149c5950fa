#include "reader/lanes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <span>

#include "reader/time_text.hpp"
#include "reader/tracer_faults.hpp"

namespace weft::reader {
namespace {

using Runs = std::vector<PacketRun>;

// A counter this wide does not wrap within a trace, so it can stand in for the time.
constexpr unsigned wide_counter_bits = 32;

std::pair<std::optional<std::uint64_t>, std::optional<std::uint64_t>> order_key(const PacketRun& run) {
    const Stamp& stamp = run.first;
    return {stamp.start_time, stamp.sequence_bits >= wide_counter_bits ? stamp.sequence_number : std::nullopt};
}

bool can_be_ordered(const PacketRun& run) { return order_key(run).first || order_key(run).second; }

// How far a counter has moved, or none if it has more likely gone back than wrapped.
std::optional<std::uint64_t> progress(std::optional<std::uint64_t> before, std::optional<std::uint64_t> after,
                                      unsigned bits) {
    if (!before || !after) return std::nullopt;
    const std::uint64_t step = (*after - *before) & low_bits(bits);
    return *after >= *before || step <= low_bits(bits) / 2 ? std::optional{step} : std::nullopt;
}

// Whether `after` is a later packet than `before`, by all that their stamps say.
bool may_follow(const Stamp& before, const Stamp& after) {
    if (before.start_time > after.start_time) return false;
    if (is_next_number(before, after)) return true;
    if (before.end_time > after.start_time) return false;
    if (after.sequence_bits < wide_counter_bits || before.sequence_number < after.sequence_number) return true;
    // Some tracers declare the counter and never count.
    return before.sequence_number == after.sequence_number && before.start_time < after.start_time;
}

bool in_order(std::span<const PacketRun> runs) {
    return std::ranges::adjacent_find(runs, [](const PacketRun& a, const PacketRun& b) {
               // Equal start times in two files may be one packet twice.
               const bool may_be_copy =
                   a.file != b.file && !a.last.sequence_number && a.last.start_time == b.first.start_time;
               return may_be_copy || !may_follow(a.last, b.first);
           }) == runs.end();
}

bool in_file_order(const PacketRun& a, const PacketRun& b) { return a.first.offset_bytes < b.first.offset_bytes; }

// Single packets, sorted, without those that snapshots or a resend have repeated.
Runs sorted_packets(const Runs& runs, Scanner& scanner) {
    Runs packets, kept;
    for (const PacketRun& run : runs) scanner.split(run, packets);
    std::ranges::stable_sort(packets, {}, order_key);
    for (const PacketRun& packet : packets) {
        constexpr std::size_t most_compared = 16;
        bool is_copy = false;
        for (std::size_t back = 1; !is_copy && back <= std::min(kept.size(), most_compared); ++back) {
            const PacketRun& other = kept[kept.size() - back];
            if (order_key(other) != order_key(packet)) break;
            // Under a coarse clock, and without numbers, one file can hold two packets that are rightly alike.
            is_copy =
                (other.file != packet.file || packet.first.sequence_number) && scanner.same_content(other, packet);
        }
        if (!is_copy) kept.push_back(packet);
    }
    return kept;
}

bool packets_in_order(const Runs& packets) {
    return std::ranges::adjacent_find(packets, [](const PacketRun& a, const PacketRun& b) {
               return !may_follow(a.last, b.first);
           }) == packets.end();
}

void report_misplaced(const Runs& packets, ProblemLog& problems) {
    std::map<const File*, std::uint64_t> reached;
    for (const PacketRun& packet : packets) {
        std::uint64_t& offset = reached[packet.file];
        if (packet.first.offset_bytes < offset) {
            return problems.add(Severity::violation, Cause::misplaced_packet, packet.file->path, offset,
                                "this packet is out of place in its file", "it is read in its turn");
        }
        offset = packet.first.offset_bytes;
    }
}

// One file's packets: sorted if that makes sense of them, and otherwise as they were written, since the clock itself
// went back.
Runs order_file(Runs packets, ProblemLog& problems) {
    Runs sorted = packets;
    std::ranges::stable_sort(sorted, {}, order_key);
    if (packets_in_order(sorted)) {
        report_misplaced(sorted, problems);
        return sorted;
    }
    return packets;
}

struct Loss {
    std::uint64_t count = 0, places = 0;
    const PacketRun* first = nullptr;  // the first packet after a loss

    void add(std::uint64_t lost, const PacketRun& run) {
        if (lost == 0) return;
        count += lost;
        ++places;
        if (first == nullptr) first = &run;
    }

    void report(Cause cause, const Lane& lane, ProblemLog& problems) const {
        if (count == 0) return;
        std::string message = cause == Cause::lost_packets ? fmt::format("the stream lacks {} packet", count)
                                                           : fmt::format("the tracer discarded {} event", count);
        if (count > 1) message += 's';
        if (places > 1) message += fmt::format(" in {} places, first", places);
        const std::optional<std::uint64_t> time = first->first.start_time;
        message += time ? fmt::format(" near {} s", format_seconds(lane.timeline.ns(*time))) : " here";
        problems.add(Severity::warning, cause, first->file->path, first->first.offset_bytes, std::move(message));
    }
};

}  // namespace

std::vector<Runs> by_file(const Runs& runs) {
    std::map<const File*, std::size_t> indexes;
    std::vector<Runs> files;
    for (const PacketRun& run : runs) {
        const auto [entry, is_new] = indexes.emplace(run.file, files.size());
        if (is_new) files.emplace_back();
        files[entry->second].push_back(run);
    }
    for (Runs& file : files) std::ranges::sort(file, in_file_order);
    return files;
}

std::vector<Runs> arrange(Runs runs, Scanner& scanner, ProblemLog& problems) {
    std::vector<Runs> files = by_file(runs);
    if (!can_be_ordered(runs.front())) return files;

    // The usual case needs no more reading: each file is in order, and they follow each other.
    std::ranges::stable_sort(files, {}, [](const Runs& file) { return order_key(file.front()); });
    runs.clear();
    for (const Runs& file : files) runs.insert(runs.end(), file.begin(), file.end());
    if (in_order(runs)) return {std::move(runs)};

    Runs packets = sorted_packets(runs, scanner);
    if (packets_in_order(packets)) {
        report_misplaced(packets, problems);
        return {std::move(packets)};
    }
    files = by_file(packets);
    for (Runs& file : files) file = order_file(std::move(file), problems);
    for (std::size_t i = 1; i < files.size(); ++i) {
        const PacketRun &before = files[i - 1].back(), &after = files[i].front();
        if (may_follow(before.last, after.first)) continue;
        problems.add(Severity::violation, Cause::shared_stream_id, after.file->path, after.first.offset_bytes,
                     fmt::format("this file has the same stream id as {} and does not follow it", before.file->path),
                     "their events are merged by time; give each stream an id of its own");
        break;
    }
    return files;
}

bool has_start_times_in_order(const Runs& runs) {
    return std::ranges::all_of(runs, [](const PacketRun& run) { return run.first.start_time.has_value(); }) &&
           std::ranges::adjacent_find(runs, [](const PacketRun& a, const PacketRun& b) {
               return a.last.start_time > b.first.start_time;
           }) == runs.end();
}

void account(const Lane& lane, StreamInfo& stream, ProblemLog& problems) {
    Loss events, packets;
    const PacketRun* previous = nullptr;
    for (const PacketRun& run : lane.runs) {
        stream.packets += run.packets;
        stream.bytes += run.end_bytes - run.first.offset_bytes;
        const Stamp& stamp = run.first;
        if (run.is_damaged || (previous != nullptr && previous->is_damaged)) {
            // Its counters may be part of the damage, which has been reported.
        } else if (previous == nullptr) {
            // A snapshot's first count includes what was dropped before the snapshot.
            if (stamp.sequence_number.value_or(0) == 0) events.add(stamp.discarded_events.value_or(0), run);
        } else {
            if (previous->last.end_time > stamp.start_time && previous->last.start_time <= stamp.start_time) {
                problems.add(Severity::violation, Cause::overlapping_packets, run.file->path, stamp.offset_bytes,
                             "this packet starts before the one before it ends",
                             hint_for_packet_times(lane.trace->schema()));
            }
            events.add(
                progress(previous->last.discarded_events, stamp.discarded_events, stamp.discarded_bits).value_or(0),
                run);
            const std::uint64_t step =
                progress(previous->last.sequence_number, stamp.sequence_number, stamp.sequence_bits).value_or(0);
            packets.add(std::max<std::uint64_t>(step, 1) - 1, run);
        }
        previous = &run;
    }
    stream.discarded_events += events.count;
    stream.lost_packets += packets.count;
    events.report(Cause::discarded_events, lane, problems);
    packets.report(Cause::lost_packets, lane, problems);
}

}  // namespace weft::reader
