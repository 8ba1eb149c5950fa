// A Selection as a test on single events.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "reader/pass.hpp"
#include "reader/select/filter.hpp"
#include "reader/select/parts.hpp"

namespace weft::reader {

inline constexpr Range all_time{-(Int128{1} << 126), Int128{1} << 126};

// Marks the classes whose names match a glob. `unmatched` is given a message and a hint for each that matches none.
using OnUnmatched = std::function<void(const std::string& message, const std::string& hint)>;
std::vector<bool> chosen_classes(const Catalog& catalog, const std::vector<std::string>& globs,
                                 const OnUnmatched& unmatched);

class Selector {
public:
    // Throws as Reader::select() does. What is likely a slip is added to `warnings`.
    Selector(Pass& pass, const Selection& selection, ProblemLog& warnings);

    // Whether it looks at nothing but an event's stream and packet.
    bool takes_whole_packets() const { return times_.empty() && classes_.empty() && !filter_; }
    bool needs_owner() const { return filter_ && filter_->needs_owner(); }
    bool needs_process() const { return filter_ && filter_->needs_process(); }

    // The lanes that have selected packets, with the share of each.
    const std::map<const Lane*, LaneShare>& shares() const { return shares_; }
    bool has_stream(std::size_t stream_index) const { return streams_[stream_index].is_chosen; }
    Range times_of(std::size_t trace_index) const { return times_.empty() ? all_time : times_[trace_index]; }

    // An event is selected if all three hold. `owner` may be null unless it is needed.
    bool has_packet_of(const EventView& event) {
        return has_stream(event.stream_index()) && (!is_in_parts_ || is_in_share(event));
    }
    bool has_time_of(const EventView& event) const {
        if (times_.empty()) return true;
        const Int128 ns = event.state().packet->timeline.ns(event.cycles());
        return times_[streams_[event.stream_index()].trace_index].contains(ns);
    }
    bool has_content_of(const EventView& event, const EventOwner* owner) {
        return (classes_.empty() || classes_[event.class_index()]) && (!filter_ || filter_->selects(event, owner));
    }

private:
    struct Stream {
        std::uint32_t trace_index = 0;
        bool is_chosen = false, is_in_share = false;
        std::uint64_t packet_serial = 0;  // for which `is_in_share` holds
    };

    void find_times(Pass& pass, const Selection& selection, const std::vector<const Lane*>& lanes,
                    ProblemLog& warnings);
    bool is_in_share(const EventView& event);

    const Catalog& catalog_;
    bool is_in_parts_;
    std::vector<Stream> streams_;
    std::map<const Lane*, LaneShare> shares_;
    std::vector<Range> times_;   // by trace; empty selects all
    std::vector<bool> classes_;  // empty selects all
    std::optional<Filter> filter_;
};

}  // namespace weft::reader
