// The hosts, CPUs and threads of the traces, and their tracks. There is one registry for all traces, so that a kernel
// trace and one of user space share a thread. Everything is made when an event first needs it. References
// last as long as the registry.
#pragma once

#include <deque>
#include <map>
#include <tuple>

#include "analysis/chunked_vector.hpp"
#include "analysis/model/id_table.hpp"
#include "analysis/model/model.hpp"
#include "analysis/rules/plans.hpp"
#include "reader/pass.hpp"

namespace weft::analysis {

using OwnerId = std::uint32_t;

struct Cpu {
    std::int64_t id = 0;
    std::uint32_t origin = 0, host = 0;
    std::uint32_t index = 0;         // among those of all hosts
    std::optional<ThreadId> thread;  // that runs, if the trace tells
    std::optional<ThreadId> idle_thread;
    std::optional<ThreadId> stand_in;  // gets its events while the trace does not tell
    std::optional<TrackId> running_track, interrupts_track;
    Int128 watched_ns = 0;  // of the selection: in which the trace tells what it runs, if only its idle thread
};

class Threads {
public:
    // A process id and its namespace, within an origin.
    using Process = std::tuple<std::uint32_t, std::int64_t, std::int64_t>;

    Threads(reader::Pass& pass, const Plans& plans);

    const Host& host(const Thread& thread) const { return hosts_[thread.host].host; }
    Host& host_of(std::uint32_t origin) { return hosts_[origins_[origin].host].host; }
    const Host& host_of(std::uint32_t origin) const { return hosts_[origins_[origin].host].host; }
    // What tells the origin's tracks from those of others.
    const std::string& prefix_of(std::uint32_t origin) const { return origins_[origin].prefix; }
    bool has_idle_tasks() const { return has_idle_tasks_; }
    const Thread& operator[](ThreadId id) const { return threads_[id].thread; }
    const Track& track(TrackId id) const {
        const Track& track = tracks_[id];
        if (track.thread && summaries_[*track.thread].has_stale_names) [[unlikely]]
            name_tracks(*track.thread);
        return track;
    }
    // Cheaper than track(), but the name and the owner may not be set.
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
    const std::deque<Cpu>& cpus() const { return cpus_; }

    // By the kernel's id, where 0 is the idle thread of this CPU.
    ThreadId with_id(Cpu& cpu, std::int64_t id) {
        const std::uint32_t known = hosts_[cpu.host].threads.find(id);
        return known != 0 ? known - 1 : add_with_id(cpu, id);
    }
    std::optional<ThreadId> find(const Cpu& cpu, std::int64_t id) const {
        const std::uint32_t known = hosts_[cpu.host].threads.find(id);
        return known != 0 ? std::optional{known - 1} : std::nullopt;
    }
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
        if (process_id >= 0 && !summaries_[id].has_process) [[unlikely]]
            set_first_process(id, *process_id);
    }
    // From a registry that has seen the whole of the same traces.
    void learn_processes(const Threads& whole);

    TrackId track_of(ThreadId id) { return summaries_[id].track != none ? summaries_[id].track : add_thread_track(id); }
    TrackId track_for_pairs(ThreadId id);
    // The thread's own track and its track for pairs, as far as they exist yet.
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
    OwnerId owner_id(ThreadId id) { return summaries_[id].owner != none ? summaries_[id].owner : find_owner(id); }
    const reader::EventOwner& owner(OwnerId id) const { return owners_[id].owner; }

private:
    static constexpr std::uint32_t none = ~std::uint32_t{0};

    struct HostState {
        Host host;
        std::optional<Range> times;  // of its scheduler's trace
        IdTable threads;             // the ThreadId plus 1 of each that lives, but for idle ones
        FlatMap<std::int64_t, Cpu*> cpus;
    };
    struct Origin {
        std::uint32_t host = 0;
        bool has_scheduler = false, follows_cpus = false;
        const std::string* thread_advice = nullptr;
        std::vector<std::string> idle_threads;  // globs
        std::optional<std::int64_t> process_id;
        std::string prefix;  // for names, where there are several
        IdTable uses_of_ids;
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
    // All that most events need of a thread. It lies apart from the rest, so that many fit in the cache.
    struct Summary {
        TrackId track = none;
        OwnerId owner = none;
        bool has_process = false, is_retired = false;
        bool has_stale_names = false;  // on its tracks. Threads are renamed more often than anyone looks
    };
    // What a thread's track is named after.
    enum class Naming : std::uint8_t { thread, stream, idle_thread_of_cpu, stand_in_on_cpu };
    struct ThreadRecord {
        Thread thread;
        std::int64_t first_id = 0;  // or its CPU's, if it is named after that
        std::uint32_t first_namesakes = 0,
                      namesakes = 0;  // earlier threads with its first id, and with its present one
        TrackId track_for_pairs = none;
        OwnerId newest_owner = none;
        OwnerId first_owner_with_id = none;  // since it has had its present id
        Naming naming = Naming::thread;
    };
    struct OwnerRecord {
        reader::EventOwner owner;
        OwnerId earlier = none;  // of the same thread
    };

    void find_hosts(reader::Pass& pass, const Plans& plans);
    ThreadId named_by(const EventView& event, const ClassPlan& plan);
    ThreadId in_process_stream(const EventView& event, const ClassPlan& plan, std::int64_t id);
    ThreadId in_user_space(const EventView& event, const ClassPlan& plan);
    ThreadId add_with_fixed_name(const EventView& event, const ClassPlan& plan, Thread thread);
    void take_host(ThreadId id, const EventView& event, const ClassPlan& plan);
    std::string unique_name(std::string name);
    std::optional<ThreadId> known_to_kernel(const EventView& event, const ClassPlan& plan);
    ThreadId running_on(Cpu& cpu) { return cpu.thread ? *cpu.thread : stand_in_on(cpu); }
    ThreadId stand_in_on(Cpu& cpu);

    ThreadId add(Thread thread, Naming naming = Naming::thread, std::int64_t cpu_id = 0);
    ThreadId add_with_id(Cpu& cpu, std::int64_t id);
    ThreadId add_stream(const EventView& event, const ClassPlan& plan);
    TrackId add(Track track);
    TrackId add_thread_track(ThreadId id);
    OwnerId find_owner(ThreadId id);
    void set_name(ThreadId id, std::string_view name);
    void set_id(ThreadId thread, std::int64_t id);
    void set_first_process(ThreadId id, std::int64_t process_id);
    std::optional<std::int64_t> learned_process_of(const ThreadRecord& record) const;
    void name_tracks(ThreadId id) const;

    std::vector<HostState> hosts_;
    std::vector<Origin> origins_;
    std::vector<Stream> streams_;
    std::deque<Cpu> cpus_;
    mutable std::vector<Summary> summaries_;  // by thread
    ChunkedVector<ThreadRecord> threads_;
    std::map<UserKey, ThreadId> user_threads_;
    std::map<Birth, std::int64_t> learned_processes_;
    mutable ChunkedVector<Track> tracks_;
    ChunkedVector<OwnerRecord> owners_;
    FlatMap<std::string, std::uint32_t> name_numbers_;
    FlatMap<std::uint64_t, OwnerId> owner_ids_;  // by ThreadRecord::first_owner_with_id and the number of a name
    std::map<std::string, std::uint32_t, std::less<>> hosts_in_fields_, uses_of_names_;
    bool has_idle_tasks_ = false;
    std::string scratch_;
};

}  // namespace weft::analysis
