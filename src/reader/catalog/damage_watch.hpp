// Tells a consumer of events when a stream has come past a place at which the reader has reported an error.
#pragma once

#include <map>
#include <set>
#include <string_view>
#include <vector>

#include "reader/catalog/catalog.hpp"

namespace weft::reader {

class DamageWatch {
public:
    DamageWatch(const Catalog& catalog, const ProblemLog& problems);

    // Whether there is such a place between this event and the one of its stream before it. An event that cannot be
    // decoded costs the rest of its packet, so it is enough to ask for each packet's first event.
    bool before(const EventView& event);
    // The same after the stream's last event.
    bool at_end(std::size_t stream_index);

private:
    struct Stream {
        std::string_view file;                                       // of its last event
        std::set<std::pair<std::string_view, std::uint64_t>> ahead;  // files as events name them, and bytes
    };

    void take(const std::string& path, std::uint64_t byte);
    void take_new_errors();

    const Catalog& catalog_;
    const ProblemLog& problems_;
    std::size_t errors_taken_ = 0;
    // By path, with a stream of each. It is filled at the first error.
    std::map<std::string_view, std::pair<const File*, std::size_t>> files_;
    std::vector<Stream> streams_;
};

}  // namespace weft::reader
