// The writer for C++. See docs/writing.md.
//
//     using Send = weft::Event<"send", weft::Field<"peer", std::int32_t>, weft::Field<"note", std::string_view>>;
//
//     weft::Trace trace{"run.ctf"};
//     weft::Stream stream = trace.stream(rank);
//     stream.record<Send>(1, "halo");
#pragma once

#include <weft/dynamic.hpp>
#include <weft/event.hpp>
#include <weft/write_error.hpp>

#include <chrono>
#include <filesystem>
#include <memory>
#include <optional>
#include <variant>

namespace weft {

struct TraceOptions {
    enum class Version { ctf1_8 = WEFT_CTF_1_8, ctf2 = WEFT_CTF_2 };
    enum class Clock {
        monotonic = WEFT_CLOCK_MONOTONIC,
        cycle_counter = WEFT_CLOCK_CYCLE_COUNTER,  // faster; calibrated once for each host
        caller = WEFT_CLOCK_CALLER,                // times come from record_at(), or from `now`
    };
    enum class Buffering {
        automatic = WEFT_BUFFERING_AUTOMATIC,  // buffered where mapping is unsafe, as on network file systems
        mapped = WEFT_BUFFERING_MAPPED,        // events are stored into the file itself
        buffered = WEFT_BUFFERING_BUFFERED,    // they are written from shared memory, every `flush_interval`
    };
    enum class WhenFull { drop = WEFT_WHEN_FULL_DROP, overwrite = WEFT_WHEN_FULL_OVERWRITE };
    struct Entry {
        std::string name;
        std::variant<std::int64_t, std::string> value;
    };

    // The layout, on which all processes of a trace must agree.
    Version version = Version::ctf1_8;
    Clock clock = Clock::monotonic;
    bool record_thread_id = false;        // gives each event the context `vtid`
    bool record_order = false;            // gives each event the context `order`, counted across the host
    std::string run{};                    // by default, the job that the launcher names
    std::vector<Entry> packet_context{};  // the names and types; each process has its own values

    // Added to those of the other processes. A name cannot get two values.
    std::vector<Entry> environment{};

    // For this process alone.
    std::uint64_t (*now)() = nullptr;    // nanoseconds, for Clock::caller
    std::optional<std::int32_t> rank{};  // by default the launcher's, or else the first stream id that is opened
    Buffering buffering = Buffering::automatic;
    std::chrono::milliseconds flush_interval{0};  // 0 is the default, of one second
    std::uint64_t max_stream_bytes = 0;           // 0 is no limit
    WhenFull when_full = WhenFull::drop;
};

// One sequence of events, for one thread at a time. Copies are the same stream, and each keeps the trace open.
//
// The record functions say whether the event was written. They never throw, and may be called in a signal handler.
class Stream {
public:
    // Records nothing.
    Stream() = default;

    template <class Event, class... Arguments>
    [[gnu::always_inline]] bool record(const Arguments&... arguments) const noexcept {
        return Event::record([this] { return stream_; }, nullptr, arguments...);
    }
    bool record(const DynamicEvent& event, DynamicValues values) const noexcept {
        return event.enabled() && event.record(stream_, nullptr, values);
    }

    // `ns` counts from the Unix epoch. A time before that of the stream's last event is refused.
    template <class Event, class... Arguments>
    [[gnu::always_inline]] bool record_at(std::uint64_t ns, const Arguments&... arguments) const noexcept {
        return Event::record([this] { return stream_; }, &ns, arguments...);
    }
    bool record_at(std::uint64_t ns, const DynamicEvent& event, DynamicValues values) const noexcept {
        return event.enabled() && event.record(stream_, &ns, values);
    }

    // For the C interface.
    weft_stream* handle() const noexcept { return stream_; }

private:
    friend class Trace;
    Stream(std::shared_ptr<weft_trace> trace, weft_stream* stream) : trace_{std::move(trace)}, stream_{stream} {}

    std::shared_ptr<weft_trace> trace_;
    weft_stream* stream_ = nullptr;
};

// A folder that any number of processes write together. Any thread may use it, and copies are the same trace.
class Trace {
public:
    // Records nothing.
    Trace() = default;

    // Creates the trace, or joins it. Throws WriteError if the folder holds something else.
    explicit Trace(const std::filesystem::path& folder, const TraceOptions& options = {}) {
        const std::vector<weft_entry> packet_context = entries(options.packet_context);
        const std::vector<weft_entry> environment = entries(options.environment);
        const std::chrono::milliseconds::rep interval = options.flush_interval.count();
        const weft_options plain{
            static_cast<weft_version>(options.version),
            static_cast<weft_clock_kind>(options.clock),
            options.record_thread_id,
            options.record_order,
            options.run.c_str(),
            packet_context.data(),
            packet_context.size(),
            environment.data(),
            environment.size(),
            options.now,
            options.rank.has_value(),
            options.rank.value_or(0),
            static_cast<weft_buffering>(options.buffering),
            std::in_range<std::uint32_t>(interval) ? static_cast<std::uint32_t>(interval) : UINT32_MAX,
            options.max_stream_bytes,
            static_cast<weft_when_full>(options.when_full)};
        trace_.reset(detail::call_or_throw(weft_open, folder.c_str(), &plain), weft_close);
    }

    // The stream with this id, which is below 2^30. Throws WriteError if another process has taken it.
    Stream stream(std::uint64_t id) const { return {trace_, detail::call_or_throw(weft_open_stream, handle(), id)}; }
    Stream stream(std::uint64_t id, std::uint32_t cpu_id) const {
        return {trace_, detail::call_or_throw(weft_open_stream_on_cpu, handle(), id, cpu_id)};
    }

    // For events that later ones need: a flight recorder never overwrites these. Any thread may use this stream.
    Stream lasting_stream() const noexcept { return {trace_, weft_lasting_stream(handle())}; }

    // As Stream::record(), in the calling thread's own stream.
    template <class Event, class... Arguments>
    [[gnu::always_inline]] bool record(const Arguments&... arguments) const noexcept {
        return Event::record([this] { return weft_thread_stream(handle()); }, nullptr, arguments...);
    }
    bool record(const DynamicEvent& event, DynamicValues values) const noexcept {
        return event.enabled() && event.record(weft_thread_stream(handle()), nullptr, values);
    }

    // Writes out what is buffered, for readers of the live trace.
    void flush() const noexcept { weft_flush(handle()); }

    // Where the trace really goes, since WEFT_FOLDER wins over the program.
    std::filesystem::path folder() const { return weft_folder(handle()); }

    // For the C interface.
    weft_trace* handle() const noexcept { return trace_.get(); }

private:
    static std::vector<weft_entry> entries(const std::vector<TraceOptions::Entry>& list) {
        std::vector<weft_entry> plain;
        for (const auto& [name, value] : list) {
            const auto* text = std::get_if<std::string>(&value);
            plain.push_back({name.c_str(), text ? text->c_str() : nullptr, text ? 0 : std::get<std::int64_t>(value)});
        }
        return plain;
    }

    std::shared_ptr<weft_trace> trace_;
};

// A named value of the process, which holds until the next one of that name.
using Counter = Event<"counter", Field<"name", std::string_view>, Field<"value", double>>;

using RegionEnter = Event<"region_enter", Field<"name", std::string_view>>;
using RegionExit = Event<"region_exit", Field<"name", std::string_view>>;

// Records RegionEnter now and RegionExit at the end of its scope, in a Stream or in the thread's stream of a Trace.
// The name must outlive the region, unless it is a temporary std::string.
//
// It is a template only so that a program without regions does not declare their events.
template <class Enter = RegionEnter, class Exit = RegionExit>
class [[nodiscard]] Region {
public:
    template <class Target>
    Region(const Target& target, std::string_view name) noexcept : name_{name} {
        enter(target.handle());
    }
    template <class Target, std::same_as<std::string> Temporary>
    Region(const Target& target, Temporary&& name) noexcept
        : owned_name_{std::forward<Temporary>(name)}, name_{owned_name_} {
        enter(target.handle());
    }
    Region(const Region&) = delete;
    Region& operator=(const Region&) = delete;
    ~Region() { record<Exit>(); }

private:
    void enter(weft_stream* stream) noexcept {
        stream_ = stream;
        record<Enter>();
    }
    void enter(weft_trace* trace) noexcept {
        trace_ = trace;
        record<Enter>();
    }

    // The thread's stream is looked up each time, since a coroutine may end on another thread.
    template <class Edge>
    void record() const noexcept {
        Edge::record([this] { return trace_ != nullptr ? weft_thread_stream(trace_) : stream_; }, nullptr, name_);
    }

    weft_stream* stream_ = nullptr;
    weft_trace* trace_ = nullptr;
    std::string owned_name_;
    std::string_view name_;
};

}  // namespace weft
