// One pass over a reader's events: how many there are, where, and when.
#pragma once

#include <weft/reader.hpp>

#include <optional>
#include <vector>

#include "analysis/model/timeline.hpp"

namespace weft::inspect {

struct Census {
    struct Stream {
        std::uint64_t events = 0;
        std::uint64_t lowest_cycles = ~std::uint64_t{0}, highest_cycles = 0;
        const detail::Timeline* timeline = nullptr;  // null without a clock or an event

        std::optional<Range> times() const;
    };

    std::uint64_t events = 0;
    std::vector<Stream> streams;             // by stream index
    std::vector<std::uint64_t> by_class;     // by class index
    std::vector<bool> has_non_ascii_string;  // by class index, of null-terminated strings

    // Of one trace's events, or of all.
    std::optional<Range> times(const Reader& reader, const TraceInfo* trace = nullptr) const;
};

// Decodes the selected events, through the timeline if there is one. The reader must be at its start.
Census take_census(Reader& reader, unsigned jobs = 1, analysis::Timeline* timeline = nullptr);

}  // namespace weft::inspect
