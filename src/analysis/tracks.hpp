// The lines of a timeline: each is a place where one thing happens at a time, so that its spans nest.
#pragma once

#include <weft/reader.hpp>

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/flat_map.hpp"
#include "analysis/span_rules.hpp"

namespace weft::analysis {

using TrackId = std::uint32_t;

struct Track {
    enum class Kind : std::uint8_t {
        stream,
        thread,
        cpu,         // which thread runs on it
        interrupts,  // of one CPU
        overlap,     // one of as many as a pair with a key needs
    };

    Kind kind = Kind::stream;
    std::string name;
    std::string owner;  // the rank that it is a part of, or else its own name
    std::size_t trace_index = 0;
    std::optional<std::size_t> stream_index;  // if all its events are in one stream
    std::optional<std::int64_t> thread_id, process_id;
    std::int64_t order = 0;  // among the tracks of its kind
};

// Makes each track when an event first needs it.
class Tracks {
public:
    explicit Tracks(const Reader& reader);

    // Whether a thread is known by what its CPU has switched to, in any trace.
    bool has_scheduler() const { return std::ranges::any_of(traces_, &Trace::has_scheduler); }

    // References last as long as this object.
    const Track& operator[](TrackId id) const { return tracks_[id]; }

    TrackId of_stream(const EventView& event) {
        const std::optional<TrackId>& track = streams_[event.stream_index()].track;
        return track ? *track : add_stream(event);
    }
    // Where the event does not say, the thread that its CPU last switched to; and failing that, its stream.
    TrackId of_thread(const EventView& event, const ClassRules& rules);
    std::optional<TrackId> find_thread(const EventView& event, std::int64_t thread_id) const;
    // `kind` is `cpu` or `interrupts`.
    TrackId of_cpu(const EventView& event, const ClassRules& rules, Track::Kind kind);
    TrackId add_overlap(const EventView& event, const std::string& name);

    void switch_threads(const EventView& event, const ClassRules& rules, const SpanRule& rule);

private:
    struct Stream {
        std::size_t trace_index = 0;
        std::optional<TrackId> track;
        std::map<std::int64_t, TrackId> threads;  // of a stream that belongs to one process
    };
    struct Cpu {
        std::int64_t id = 0;
        std::optional<TrackId> running, interrupts, thread;
        bool has_switched = false;
    };
    struct Trace {
        std::string prefix;  // for names, where there are several traces
        bool has_scheduler = false;
        FlatMap<std::int64_t, TrackId> threads;
        FlatMap<std::int64_t, Cpu> cpus;
    };

    TrackId add(Track track);
    TrackId add_stream(const EventView& event);
    Trace& trace_of(const EventView& event) { return traces_[streams_[event.stream_index()].trace_index]; }
    Cpu& cpu_of(const EventView& event, const ClassRules& rules);
    TrackId thread_in_stream(const EventView& event, std::int64_t thread_id);
    TrackId thread_in_trace(const EventView& event, std::int64_t thread_id, const FieldReader& name);
    Track describe_thread(const EventView& event, std::int64_t thread_id, const FieldReader& name);

    std::deque<Track> tracks_;
    std::vector<Stream> streams_;
    std::vector<Trace> traces_;
};

}  // namespace weft::analysis
