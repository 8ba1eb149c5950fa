// The hosts, CPUs and threads of the traces, and their tracks. There is one registry for all traces, so that a kernel
// trace and one of user space share a thread. Everything is made when an event first needs it. A reference to
// a thread or a track lasts until the next event.
#pragma once

#include <deque>
#include <map>
#include <tuple>

#include "analysis/flat_map.hpp"
#include "analysis/model/model.hpp"
#include "analysis/rules/plans.hpp"
#include "reader/pass.hpp"

namespace weft::analysis {

using OwnerId = std::uint32_t;

struct Cpu {
    std::int64_t id = 0;
    std::uint32_t origin = 0;
    std::uint32_t index = 0;         // among those of all hosts
    std::optional<ThreadId> thread;  // that runs, if the trace tells
    std::optional<ThreadId> idle_thread;
    std::optional<ThreadId> stand_in;  // gets its events while the trace does not tell
    std::optional<TrackId> running_track, interrupts_track;
};

class Threads {
public:
    // A process id and its namespace, within an origin.
    using Process = std::tuple<std::uint32_t, std::int64_t, std::int64_t>;

    Threads(reader::Pass& pass, const Plans& plans);

    const Host& host(const Thread& thread) const { return hosts_[thread.host].host; }
    const Thread& operator[](ThreadId id) const { return threads_[id].thread; }
    const Track& track(TrackId id) const {
        if (has_stale_name_[id]) [[unlikely]]
            name_track(id);
        return tracks_[id];
    }
    // The same for a caller that looks at neither its name nor its owner.
    const Track& unnamed_track(TrackId id) const { return tracks_[id]; }
    std::uint32_t origin_of(const EventView& event) const { return streams_[event.stream_index()].origin; }
    bool has_scheduler(std::uint32_t origin) const { return origins_[origin].has_scheduler; }
    // What to record so that the events of this class say whose they are. Null if they do.
    const std::string* advice_for(std::uint32_t origin, const ClassPlan& plan) const {
        return plan.names_thread ? nullptr : origins_[origin].thread_advice;
    }

    // The thread that a context names, or else the one that the CPU runs, or else the stream's.
    ThreadId of(const EventView& event, const ClassPlan& plan) {
        const Stream& stream = streams_[event.stream_index()];
        if (plan.names_thread) return named_by(event, plan);
        if (origins_[stream.origin].follows_cpus) return running_on(cpu_of(event, plan));
        return stream.thread ? *stream.thread : add_stream(event, plan);
    }
    Process process_of(const EventView& event, const ClassPlan& plan) const;
    Cpu& cpu_of(const EventView& event, const ClassPlan& plan) {
        Stream& stream = streams_[event.stream_index()];
        const std::int64_t id =
            plan[Context::cpu].integer(event).value_or(static_cast<std::int64_t>(event.stream().id));
        return stream.cpu != nullptr && stream.cpu->id == id ? *stream.cpu : *(stream.cpu = &cpu(stream.origin, id));
    }
    Cpu& cpu(std::uint32_t origin, std::int64_t id);
    std::deque<Cpu>& cpus() { return cpus_; }

    // By the kernel's id, where 0 is the idle thread of this CPU.
    ThreadId with_id(Cpu& cpu, std::int64_t id);
    std::optional<ThreadId> find(const Cpu& cpu, std::int64_t id) const;
    // From now on its id is another thread's.
    void retire(ThreadId id);
    void change_id(ThreadId thread, std::int64_t id);
    // Says whether the name is new. An empty one is ignored.
    bool rename(ThreadId id, std::string_view name) {
        if (name.empty() || threads_[id].thread.name == name) return false;
        set_name(id, name);
        return true;
    }
    // A thread stays in its process, so only the first counts.
    void set_process(ThreadId id, std::optional<std::int64_t> process_id) {
        ThreadRecord& record = threads_[id];
        if (!process_id || record.thread.process_id) return;
        record.thread.process_id = process_id;
        for (const OwnerId earlier : record.earlier_owners) owners_[earlier].process_id = process_id;
    }
    // From a registry that has seen the whole of the same traces.
    void learn_processes(const Threads& whole);

    TrackId track_of(ThreadId id) { return threads_[id].track ? *threads_[id].track : add_thread_track(id); }
    TrackId track_for_pairs(ThreadId id);
    // Those of the two above that it has so far.
    std::vector<TrackId> tracks_of(ThreadId id) const;
    std::vector<TrackId> tracks_of_stream(std::size_t stream_index) const;
    std::optional<TrackId> cpu_track_of_stream(std::size_t stream_index) const {
        const Cpu* cpu = streams_[stream_index].cpu;
        return cpu != nullptr ? cpu->running_track : std::nullopt;
    }
    // `kind` is `cpu` or `interrupts`.
    TrackId track_of(Cpu& cpu, Track::Kind kind);
    TrackId add_overlap_track(const EventView& event, const std::string& name);

    // A thread as it is now. The answer stays as it is when the thread changes, but for a process that is told later.
    OwnerId owner_id(ThreadId id) { return threads_[id].owner ? *threads_[id].owner : add_owner(id); }
    const reader::EventOwner& owner(OwnerId id) const { return owners_[id]; }

private:
    struct HostState {
        Host host;
        std::optional<Range> times;  // of its scheduler's trace
        FlatMap<std::int64_t, ThreadId> threads;
        FlatMap<std::int64_t, Cpu*> cpus;
    };
    struct Origin {
        std::uint32_t host = 0;
        bool has_scheduler = false, follows_cpus = false;
        const std::string* thread_advice = nullptr;
        std::optional<std::int64_t> process_id;
        std::string prefix;  // for names, where there are several
    };
    // An origin, a namespace, a process id, and a thread's id or pthread id.
    using UserKey = std::tuple<std::uint32_t, std::int64_t, std::int64_t, std::int64_t>;
    struct Stream {
        std::uint32_t origin = 0;
        std::optional<ThreadId> thread;
        Cpu* cpu = nullptr;                        // of its last event
        std::map<std::int64_t, ThreadId> threads;  // if it belongs to one process
        std::optional<std::pair<UserKey, ThreadId>> last_user_thread;
    };
    // The origin and the first id of a thread, and how many had that id before.
    using Birth = std::tuple<std::uint32_t, std::int64_t, std::uint32_t>;
    struct ThreadRecord {
        std::optional<TrackId> track, track_for_pairs;
        std::optional<OwnerId> owner;
        bool is_retired = false;
        Thread thread;
        std::optional<Birth> birth;           // none with a fixed name
        std::string fixed_track_name;         // of one whose track is not named after it
        std::uint32_t namesakes = 0;          // earlier threads with its id
        std::vector<OwnerId> earlier_owners;  // a few, since a thread may go back and forth between names
    };

    void find_hosts(reader::Pass& pass, const Plans& plans);
    ThreadId named_by(const EventView& event, const ClassPlan& plan);
    ThreadId in_process_stream(const EventView& event, const ClassPlan& plan, std::int64_t id);
    ThreadId in_user_space(const EventView& event, const ClassPlan& plan);
    std::optional<ThreadId> known_to_kernel(const EventView& event, const ClassPlan& plan);
    ThreadId running_on(Cpu& cpu) { return cpu.thread ? *cpu.thread : stand_in_on(cpu); }
    ThreadId stand_in_on(Cpu& cpu);

    ThreadId add(Thread thread, std::string fixed_track_name = {});
    ThreadId add_stream(const EventView& event, const ClassPlan& plan);
    TrackId add(Track track);
    TrackId add_thread_track(ThreadId id);
    OwnerId add_owner(ThreadId id);
    void set_name(ThreadId id, std::string_view name);
    void outdate_names(ThreadRecord& record);
    void name_track(TrackId id) const;

    std::vector<HostState> hosts_;
    std::vector<Origin> origins_;
    std::vector<Stream> streams_;
    std::deque<Cpu> cpus_;
    std::vector<ThreadRecord> threads_;
    std::map<UserKey, ThreadId> user_threads_;
    std::map<std::pair<std::uint32_t, std::int64_t>, std::uint32_t> uses_of_ids_;  // by origin
    std::map<Birth, std::int64_t> learned_processes_;
    mutable std::vector<Track> tracks_;
    mutable std::vector<bool> has_stale_name_;  // by track. Threads are renamed more often than anyone looks
    std::deque<reader::EventOwner> owners_;
    std::string scratch_;
};

}  // namespace weft::analysis
