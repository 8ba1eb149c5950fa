#include "analysis/tracks.hpp"

#include <weft/trace.h>

#include <fmt/core.h>

#include <filesystem>

#include "reader/reader_impl.hpp"

namespace weft::analysis {
namespace {

std::optional<std::int64_t> packet_integer(const EventView& event, std::string_view name) {
    return FieldReader{{}, event.state().packet->context.node, name}.integer(event);
}

}  // namespace

Tracks::Tracks(const Reader& reader) : traces_(reader.traces().size()) {
    for (const StreamInfo& stream : reader.streams())
        streams_.push_back({static_cast<std::size_t>(stream.trace - reader.traces().data())});
    for (std::size_t i = 0; i < traces_.size(); ++i) {
        const TraceInfo& trace = reader.traces()[i];
        if (traces_.size() > 1) traces_[i].prefix = trace.folders.front().string() + ": ";
        for (const StreamClass& stream : trace.schema->streams)
            traces_[i].has_scheduler |= std::ranges::count(stream.events, "sched_switch", &EventClass::name) != 0;
    }
}

TrackId Tracks::add(Track track) {
    track.name.insert(0, traces_[track.trace_index].prefix);
    track.owner = track.owner.empty() ? track.name : traces_[track.trace_index].prefix + track.owner;
    tracks_.push_back(std::move(track));
    return static_cast<TrackId>(tracks_.size() - 1);
}

TrackId Tracks::add_stream(const EventView& event) {
    Stream& stream = streams_[event.stream_index()];
    Track track{.name = std::filesystem::path{event.stream().files.front()}.filename(),
                .trace_index = stream.trace_index,
                .stream_index = event.stream_index(),
                .order = static_cast<std::int64_t>(event.stream_index())};
    const std::optional<std::int64_t> rank = packet_integer(event, "rank");
    if (rank) track.process_id = packet_integer(event, "pid");
    if (const std::uint64_t id = event.stream().id; track.process_id && id < WEFT_FIRST_THREAD_STREAM) {
        track.name = fmt::format("{} {}", std::cmp_equal(id, *rank) ? "rank" : "stream", id);
        if (*rank >= 0) track.owner = fmt::format("rank {}", *rank);
    } else if (track.process_id) {
        if (*rank >= 0) track.owner = fmt::format("rank {}", *rank);
        track.name =
            fmt::format("{}, stream {}", *rank >= 0 ? track.owner : fmt::format("process {}", *track.process_id), id);
    }
    return stream.track.emplace(add(std::move(track)));
}

TrackId Tracks::of_thread(const EventView& event, const ClassRules& rules) {
    if (const std::optional<std::int64_t> id = rules.thread_id.integer(event)) {
        if (tracks_[of_stream(event)].process_id) return thread_in_stream(event, *id);
        const TrackId thread = thread_in_trace(event, *id, rules.thread_name);
        tracks_[thread].process_id = rules.process_id.integer(event);
        return thread;
    }
    if (!trace_of(event).has_scheduler) return of_stream(event);
    Cpu& cpu = cpu_of(event, rules);
    if (!cpu.thread) {
        cpu.thread = add({.kind = Track::Kind::thread,
                          .name = fmt::format("first thread on CPU {}", cpu.id),
                          .trace_index = streams_[event.stream_index()].trace_index});
    }
    return *cpu.thread;
}

// The first thread has the stream's own track, so that its events that give no thread are on the same one.
TrackId Tracks::thread_in_stream(const EventView& event, std::int64_t thread_id) {
    const TrackId main = of_stream(event);
    if (!tracks_[main].thread_id) tracks_[main].thread_id = thread_id;
    if (tracks_[main].thread_id == thread_id) [[likely]]
        return main;
    const auto [entry, is_new] = streams_[event.stream_index()].threads.try_emplace(thread_id, tracks_.size());
    if (is_new) {
        Track& track = tracks_.emplace_back(tracks_[main]);
        track.kind = Track::Kind::thread;
        track.name += fmt::format(", thread {}", thread_id);
        track.thread_id = track.order = thread_id;
    }
    return entry->second;
}

TrackId Tracks::thread_in_trace(const EventView& event, std::int64_t thread_id, const FieldReader& name) {
    const auto [entry, is_new] = trace_of(event).threads.try_emplace(thread_id);
    if (is_new) entry.value() = add(describe_thread(event, thread_id, name));
    return entry->second;
}

Track Tracks::describe_thread(const EventView& event, std::int64_t thread_id, const FieldReader& name) {
    std::string scratch;
    const std::string_view text = name.text(event, scratch);
    return {.kind = Track::Kind::thread,
            .name = fmt::format("{} [{}]", text.empty() ? "thread" : text, thread_id),
            .trace_index = streams_[event.stream_index()].trace_index,
            .thread_id = thread_id,
            .order = thread_id};
}

std::optional<TrackId> Tracks::find_thread(const EventView& event, std::int64_t thread_id) const {
    const auto& threads = traces_[streams_[event.stream_index()].trace_index].threads;
    const auto found = threads.find(thread_id);
    return found != threads.end() ? std::optional{found->second} : std::nullopt;
}

Tracks::Cpu& Tracks::cpu_of(const EventView& event, const ClassRules& rules) {
    const std::int64_t id = rules.cpu_id.integer(event).value_or(static_cast<std::int64_t>(event.stream().id));
    return trace_of(event).cpus.try_emplace(id, Cpu{id}).first.value();
}

TrackId Tracks::of_cpu(const EventView& event, const ClassRules& rules, Track::Kind kind) {
    Cpu& cpu = cpu_of(event, rules);
    std::optional<TrackId>& track = kind == Track::Kind::cpu ? cpu.running : cpu.interrupts;
    if (track) return *track;
    const std::string name = fmt::format("CPU {}", cpu.id);
    return track.emplace(add({.kind = kind,
                              .name = kind == Track::Kind::cpu ? name : name + " interrupts",
                              .owner = name,
                              .trace_index = streams_[event.stream_index()].trace_index,
                              .order = cpu.id}));
}

TrackId Tracks::add_overlap(const EventView& event, const std::string& name) {
    tracks_.push_back({.kind = Track::Kind::overlap,
                       .name = name,
                       .owner = name,
                       .trace_index = streams_[event.stream_index()].trace_index,
                       .order = static_cast<std::int64_t>(tracks_.size())});
    return static_cast<TrackId>(tracks_.size() - 1);
}

// A CPU's first switch tells which thread its events have been of until then.
void Tracks::switch_threads(const EventView& event, const ClassRules& rules, const SpanRule& rule) {
    Cpu& cpu = cpu_of(event, rules);
    Trace& trace = trace_of(event);
    const std::optional<std::int64_t> previous = rule.previous_thread.integer(event);
    if (!cpu.has_switched && cpu.thread && previous && trace.threads.emplace(*previous, *cpu.thread).second) {
        Track& track = tracks_[*cpu.thread] = describe_thread(event, *previous, rule.previous_label);
        track.owner = track.name.insert(0, trace.prefix);
    }
    cpu.has_switched = true;
    cpu.thread = thread_in_trace(event, rule.number.integer(event).value_or(0), rule.label);
}

}  // namespace weft::analysis
