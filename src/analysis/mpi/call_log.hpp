// Adds each thread's MPI calls, and the places of the work between them, to the graph of its job.
#pragma once

#include <memory>

#include "analysis/causes/call_graph.hpp"
#include "analysis/code/call_paths.hpp"

namespace weft::analysis {

// A call that a callback makes ends the one around it, which goes on as a new call afterwards. A loop of polls is one
// call.
class CallLog {
public:
    // `ranges` are by origin.
    CallLog(const CallPaths& paths, const std::vector<Range>& ranges, std::size_t budget_bytes)
        : paths_(paths), names_(paths.names()), ranges_(ranges), store_(budget_bytes), jobs_(ranges.size()) {}

    void enter(const MpiCall& call);
    // Without `is_known`, its end is lost.
    void leave(TrackId track, Int128 ns, bool is_known);
    // The thread has entered or left another span, and is now in `path`.
    void move(TrackId track, Int128 ns, PathId path);
    void add_polls(const Transfer& polls);
    void add_sample(const Sample& sample);
    // The thread has had no core for `ready_ns` of its work or its call so far.
    void lack_core(TrackId track, Int128 ns, Ns ready_ns);
    void set_host(Rank rank, const std::string& host) { jobs_[rank.origin].hosts[rank.number] = host; }
    // Nothing is known of the thread from its last event to its next call, or while it is paused.
    void lose(TrackId track);
    void set_paused(TrackId track, Int128 ns, bool is_paused);

    // The call that the thread is in, or no_call. It takes that role.
    CallId use(TrackId track, Call::Role role = Call::Role::transfer);
    // The name of that call, if there is one.
    std::string_view name_of_call(TrackId track) const;
    void note_sending(TrackId track);

    // Null if the origin has had no call.
    CallGraph* graph(std::uint32_t origin) { return jobs_[origin].graph.get(); }
    // Each rank's call of MPI_Finalize, if it has made one.
    std::vector<CallId> finalizing_calls(std::uint32_t origin) const;

private:
    enum class Function : std::uint8_t { unclassified, other, start, finalize, poll, detach };
    // A sleep between polls that is taken for a wait, as long as the poll that ended it seems to have ended the loop.
    struct Doze {
        std::uint32_t activity = 0;
        Ns ns = 0;
    };
    struct Thread {
        CallGraph* graph = nullptr;
        std::uint32_t index = 0;
        FlatMap<PlaceId, SiteId> sites;
        CallId last = no_call, finalizing = no_call;
        std::vector<MpiCall> entered;
        bool is_in_last = false;  // otherwise it works, perhaps in a callback
        bool has_lost = false, is_paused = false;
        CallSiteId previous_site = Place::no_site;  // of the last call that is no poll
        CallSiteId poll_site = Place::no_site;
        PathId path = Path::none;
        Ns since_ns = 0;  // `work` has the time up to here
        std::vector<std::pair<PathId, Ns>> work;
        std::size_t merged_size = 0;
        Ns polls_ns = 0, unknown_ns = 0, ready_ns = 0;
        std::vector<Sample> samples;  // of the work
        std::uint64_t asleep_ns = 0;  // between the polls since its last call
        std::optional<Doze> doze;     // of its last call
    };
    struct PlaceHash {
        std::size_t operator()(const Place& place) const {
            const MixingHash mix;
            return mix(mix(pair_key(place.after, place.before)) +
                       pair_key(static_cast<std::uint8_t>(place.kind), place.path));
        }
    };
    struct Job {
        CallGraph::Hosts hosts;
        std::unique_ptr<CallGraph> graph;
        tsl::robin_map<Place, PlaceId, PlaceHash> places{{Place{}, Place::unknown}};  // without their callees
    };

    Thread* find(TrackId track) {
        return track < threads_.size() && threads_[track].graph != nullptr ? &threads_[track] : nullptr;
    }
    Thread& thread_of(const MpiCall& call);
    Function function_of(NameId name);
    PathId place_of(PathId path) const;
    void work_until(Thread& thread, Ns ns);
    SiteId add_activity(Thread& thread, Place place, Ns ns);
    void add_samples(Thread& thread, std::uint32_t first_activity);
    static Stalls& stalls_of_last_call(const Thread& thread);
    static void stall_in_call(const Thread& thread, Ns ns);
    static bool is_dozing(const Thread& thread, Ns ns);
    void begin_doze(Thread& thread, Ns since_ns);
    void take_back_doze(Thread& thread);
    void add_work(Thread& thread, CallSiteId next_site);
    void begin(Thread& thread, const MpiCall& call, Ns ns);
    void end(Thread& thread, Ns ns);
    bool continue_loop(Thread& thread, Ns ns);

    const CallPaths& paths_;
    const SpanNames& names_;
    const std::vector<Range>& ranges_;
    BlockStore store_;
    Sweep sweep_{store_};
    std::uint32_t call_count_ = 0;     // of all jobs
    std::vector<Job> jobs_;            // by origin
    std::vector<Thread> threads_;      // by track
    std::vector<Function> functions_;  // by name
};

}  // namespace weft::analysis
