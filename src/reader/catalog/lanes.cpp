#include "reader/catalog/lanes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace weft::reader {
namespace {

using Runs = std::vector<PacketRun>;

// A counter this wide does not wrap within a trace.
constexpr unsigned wide_counter_bits = 32;

// What tells the packets of one stream apart. A field that is declared but never changes does not.
class Order {
public:
    explicit Order(const Runs& runs) {
        const Stamp& first = runs.front().first;
        for (const PacketRun& run : runs) {
            for (const Stamp* stamp : {&run.first, &run.last}) {
                by_time_ |=
                    first.start_time && (stamp->start_time != first.start_time || stamp->end_time > stamp->start_time);
                counts_ |= stamp->sequence_number != first.sequence_number;
            }
        }
        is_wide_ = first.sequence_bits >= wide_counter_bits;
    }

    bool exists() const { return by_time_ || counts_; }
    // A narrow counter by itself is believed only where it leaves no gap.
    bool counts_narrowly() const { return counts_ && !by_time_ && !is_wide_; }

    auto key(const PacketRun& run) const {
        const bool uses_number = counts_ && (is_wide_ || !by_time_);
        return std::pair{by_time_ ? run.first.start_time : std::nullopt,
                         uses_number ? run.first.sequence_number : std::nullopt};
    }

    bool may_follow(const Stamp& before, const Stamp& after) const {
        if (by_time_ && before.start_time > after.start_time) return false;
        if (is_next_number(before, after)) return true;
        if (counts_narrowly() || (by_time_ && before.end_time > after.start_time)) return false;
        return !counts_ || !is_wide_ || before.sequence_number < after.sequence_number;
    }

    bool holds_for(const Runs& runs) const {
        return std::ranges::adjacent_find(runs, [this](const PacketRun& a, const PacketRun& b) {
                   return !may_follow(a.last, b.first);
               }) == runs.end();
    }

    // Under a coarse clock and without a counter, two packets of one instant can rightly be alike.
    bool identifies(const Stamp& stamp) const { return counts_ || stamp.end_time > stamp.start_time; }

    void sort(Runs& runs) const {
        std::ranges::stable_sort(runs, {}, [this](const PacketRun& run) { return key(run); });
    }

private:
    bool by_time_ = false, counts_ = false, is_wide_ = false;
};

// Counts a narrow counter on past its wraps, taking each step as the shorter way round.
void unwrap_numbers(Runs& packets) {
    std::uint64_t number = std::uint64_t{1} << 62;
    for (PacketRun& packet : packets) {
        const std::uint64_t mask = low_bits(packet.first.sequence_bits), half = mask / 2 + 1;
        number += ((packet.first.sequence_number.value_or(0) - number + half) & mask) - half;
        packet.first.sequence_number = number;
        packet.first.sequence_bits = 64;
        packet.last = packet.first;
    }
}

std::string_view folder_of(const File& file) { return std::string_view{file.path}.substr(0, file.path.rfind('/')); }

// Takes sorted packets. Snapshots repeat packets by design; within one folder, it is worth a word.
Runs without_copies(const Runs& packets, const Order& order, PacketSearch& search, ProblemLog& problems) {
    constexpr std::size_t most_compared = 16;
    Runs kept;
    for (const PacketRun& packet : packets) {
        const PacketRun* fuller = nullptr;
        for (std::size_t back = 1; fuller == nullptr && back <= std::min(kept.size(), most_compared); ++back) {
            PacketRun& other = kept[kept.size() - back];
            if (order.key(other) != order.key(packet)) break;
            const bool in_one_folder = folder_of(*other.file) == folder_of(*packet.file);
            if (in_one_folder && !order.identifies(packet.first) && !order.identifies(other.first)) continue;
            if ((fuller = search.fuller_copy(other, packet)) == nullptr) continue;
            if (in_one_folder) {
                problems.add(Severity::violation, Cause::shared_stream_id, packet.file->path, packet.first.offset_bytes,
                             fmt::format("this packet is a copy of the one at byte {} of {}", other.first.offset_bytes,
                                         other.file->path),
                             "it is read once");
            }
            other = *fuller;
        }
        if (fuller == nullptr) kept.push_back(packet);
    }
    return kept;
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

// Sorts the packets if that makes sense of them. If not, the clock itself went back, and they stay as they were
// written.
bool try_to_sort(Runs& packets, const Order& order, ProblemLog& problems) {
    Runs sorted = packets;
    order.sort(sorted);
    if (!order.holds_for(sorted)) return false;
    report_misplaced(sorted, problems);
    packets = std::move(sorted);
    return true;
}

void report_shared_id(const std::vector<Runs>& files, const Order& order, ProblemLog& problems) {
    for (std::size_t i = 1; i < files.size(); ++i) {
        const PacketRun &before = files[i - 1].back(), &after = files[i].front();
        if (!after.stream_id || !order.exists() || order.may_follow(before.last, after.first)) continue;
        return problems.add(
            Severity::violation, Cause::shared_stream_id, after.file->path, after.first.offset_bytes,
            fmt::format("this file has the same stream id as {} and does not follow it", before.file->path),
            "their events are merged by time; give each stream an id of its own");
    }
}

}  // namespace

std::vector<Runs> by_file(const Runs& runs) {
    std::map<const File*, std::size_t> indexes;
    std::vector<Runs> files;
    for (const PacketRun& run : runs) {
        const auto [entry, is_new] = indexes.emplace(run.file, files.size());
        if (is_new) files.emplace_back();
        files[entry->second].push_back(run);
    }
    for (Runs& file : files) std::ranges::sort(file, {}, [](const PacketRun& run) { return run.first.offset_bytes; });
    return files;
}

std::vector<Runs> arrange(const Runs& runs, PacketSearch& search, ProblemLog& problems) {
    const Order order{runs};
    std::vector<Runs> files = by_file(runs);
    const bool may_be_snapshots = folder_of(*runs.front().file) != folder_of(*runs.back().file) &&
                                  (runs.front().first.start_time || runs.front().first.sequence_number);
    if (runs.size() == 1 || (!order.exists() && !may_be_snapshots)) return files;

    // The usual case needs no more reading: each file is in order, and each starts after the one before it.
    std::ranges::stable_sort(files, {}, [&](const Runs& file) { return order.key(file.front()); });
    Runs joined;
    bool files_are_apart = true;
    for (const Runs& file : files) {
        files_are_apart = files_are_apart && (joined.empty() || is_newer(file.front().first, joined.back().last));
        joined.insert(joined.end(), file.begin(), file.end());
    }
    if (files_are_apart && order.holds_for(joined)) return {std::move(joined)};

    Runs packets;
    for (const PacketRun& run : runs) search.split(run, packets);
    if (order.counts_narrowly()) unwrap_numbers(packets);
    order.sort(packets);
    packets = without_copies(packets, order, search, problems);
    if (try_to_sort(packets, order, problems)) return {std::move(packets)};

    files = by_file(packets);
    for (Runs& file : files) try_to_sort(file, order, problems);
    report_shared_id(files, order, problems);
    return files;
}

bool has_start_times_in_order(const Runs& runs) {
    const auto goes_back = [](const PacketRun& a, const PacketRun& b) {
        return a.last.start_time > b.first.start_time;
    };
    return std::ranges::all_of(runs, [](const PacketRun& run) { return run.first.start_time.has_value(); }) &&
           std::ranges::adjacent_find(runs, goes_back) == runs.end();
}

}  // namespace weft::reader
