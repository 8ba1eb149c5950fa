// Tells a consumer of events when a stream has come past a place at which the reader has reported an error.
#pragma once

#include <map>
#include <set>
#include <string_view>
#include <vector>

#include "reader/catalog.hpp"

namespace weft::viewer {

class DamageWatch {
public:
    explicit DamageWatch(const reader::Catalog& catalog);

    // Whether there is such a place between this event and the one of its stream before it. An event that cannot be
    // decoded costs the rest of its packet, so only a packet's first event can follow one.
    bool before(const EventView& event) {
        std::uint64_t& serial = packet_serials_[event.stream_index()];
        if (serial == event.state().packet->serial) [[likely]]
            return false;
        serial = event.state().packet->serial;
        return pass(event);
    }
    // The same after the stream's last event.
    bool at_end(std::size_t stream_index);

private:
    struct Stream {
        std::string_view file;                                       // of its last event
        std::set<std::pair<std::string_view, std::uint64_t>> ahead;  // files as events name them, and bytes
    };

    bool pass(const EventView& event);
    void take_new_errors();

    const reader::ProblemLog& problems_;
    std::size_t errors_taken_ = 0;
    std::map<std::string_view, std::pair<const reader::File*, std::size_t>> files_;  // by path, with a stream of each
    std::vector<std::uint64_t> packet_serials_;
    std::vector<Stream> streams_;
};

}  // namespace weft::viewer
