#pragma once

#include <weft/trace.h>

#include <unistd.h>

#include <list>
#include <mutex>

#include "writer/registry.hpp"
#include "writer/trace.hpp"

namespace weft::writer {

// The classes and traces of this process, under one lock that recording a declared class never takes. It is made at
// its first use and never destroyed, so it is there during static construction and at exit.
class Process {
public:
    static Process& instance();

    // These throw Failure.
    TraceState& open(const char* folder, const weft_options& options, Part part);
    TraceState& open_rank(std::int32_t rank, std::int32_t rank_count);
    void add_environment(TraceState& trace, const std::vector<EnvironmentEntry>& entries);
    StreamState& chosen_stream(TraceState& trace, std::uint64_t id, std::optional<std::uint32_t> cpu_id);
    weft_event& declare(const weft_event& description);

    void close(TraceState& trace) noexcept;

    // Adds an event to the registry and to every open trace.
    void announce(weft_event& event) noexcept;

    // Adds an event that is being recorded to the registry and to this trace, with all others that it lacks.
    void declare_late(TraceState& trace, weft_event& event) noexcept;

    // After the last static destructor.
    void finish() noexcept;

private:
    Process();
    void enrol(weft_event& event) noexcept;
    void catch_up(TraceState& trace) noexcept;

    pid_t pid_ = getpid();
    std::mutex mutex_;
    Registry registry_;
    std::list<TraceState> traces_;
};

}  // namespace weft::writer
