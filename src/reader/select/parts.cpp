#include "reader/select/parts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "support/glob.hpp"

namespace weft::reader {
namespace {

std::uint64_t size_of(const Lane& lane) {
    std::uint64_t bytes = 0;
    for (const PacketRun& run : lane.runs) bytes += run.end_bytes - run.first.offset_bytes;
    return std::max<std::uint64_t>(bytes, 1);
}

// Without whole start times, a packet's clock goes on from the packet before.
bool can_be_cut(const Lane& lane) { return lane.is_seekable || lane.stream->clock == nullptr; }

}  // namespace

bool is_chosen(const StreamInfo& stream, const Selection& selection) {
    const auto names_file = [&](const std::string& glob) {
        return std::ranges::any_of(stream.files, [&](const std::string& file) {
            return matches(glob, file) || matches(glob, file.substr(file.rfind('/') + 1));
        });
    };
    return (selection.stream_ids.empty() && selection.stream_files.empty()) ||
           std::ranges::any_of(selection.stream_ids, [&](Range ids) { return ids.contains(stream.id); }) ||
           std::ranges::any_of(selection.stream_files, names_file);
}

std::vector<const Lane*> chosen_lanes(const std::vector<Lane>& lanes, const Selection& selection) {
    const bool needs_time = selects_by_time(selection);
    std::vector<const Lane*> chosen;
    for (const Lane& lane : lanes) {
        if (is_chosen(*lane.stream, selection) && (!needs_time || lane.stream->clock != nullptr))
            chosen.push_back(&lane);
    }
    return chosen;
}

std::map<const Lane*, LaneShare> shares_of(TracePart part, const std::vector<const Lane*>& lanes) {
    if (part.index >= part.count)
        throw std::invalid_argument{
            fmt::format("there is no part {} of {}; they count from 0", part.index, part.count)};
    UInt128 all_bytes = 0;
    for (const Lane* lane : lanes) all_bytes += size_of(*lane);
    const auto begin = static_cast<std::uint64_t>(all_bytes * part.index / part.count);
    const auto end = static_cast<std::uint64_t>(all_bytes * (part.index + 1) / part.count);

    std::map<const Lane*, LaneShare> shares;
    std::uint64_t start = 0;
    for (const Lane* lane : lanes) {
        const std::uint64_t next = start + size_of(*lane);
        if (start < end && can_be_cut(*lane) && next > begin) {
            shares[lane] = {begin - std::min(begin, start), end - start};
        } else if (start < end && start >= begin) {
            shares[lane] = {};
        }
        start = next;
    }
    return shares;
}

}  // namespace weft::reader
