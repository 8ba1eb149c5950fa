#include "inspect/message_counts.hpp"

#include <fmt/core.h>

#include "reader/catalog/gaps.hpp"

namespace weft::inspect {

std::string message_counts(const Reader& reader, const Census& census, bool hides_zeros) {
    const std::vector<std::size_t> streams = pass_of(reader).selected_streams();
    std::uint64_t packets = 0, discards = 0, packet_losses = 0;
    for (const std::size_t index : streams) {
        packets += reader.streams()[index].packets;
        for (const reader::Lane& lane : catalog_of(reader).lanes_of(index)) {
            for (const reader::Gap& gap : reader::find_gaps(lane)) {
                discards += gap.discarded_events != 0 ? 1 : 0;
                packet_losses += gap.lost_packets != 0 ? 1 : 0;
            }
        }
    }
    const std::pair<std::string_view, std::uint64_t> rows[] = {{"Event", census.events},
                                                               {"Stream beginning", streams.size()},
                                                               {"Stream end", streams.size()},
                                                               {"Packet beginning", packets},
                                                               {"Packet end", packets},
                                                               {"Discarded event", discards},
                                                               {"Discarded packet", packet_losses},
                                                               {"Message iterator inactivity", 0}};
    std::string text;
    std::uint64_t total = 0;
    for (const auto& [kind, count] : rows) {
        if (count != 0 || !hides_zeros) text += fmt::format("{:15} {} message{}\n", count, kind, count == 1 ? "" : "s");
        total += count;
    }
    return text + fmt::format("{:15} message{} (TOTAL)\n", total, total == 1 ? "" : "s");
}

}  // namespace weft::inspect
