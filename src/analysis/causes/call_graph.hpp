// The MPI calls of one job, the work between them, and which call cannot end before which other has begun.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "analysis/causes/large_array.hpp"
#include "analysis/flat_map.hpp"
#include "analysis/model/model.hpp"

namespace weft::analysis {

using Ns = std::int64_t;  // a duration, or a time since the job's first call
using CallId = std::uint32_t;
using PlaceId = std::uint32_t;
using SiteId = std::uint32_t;
inline constexpr CallId no_call = UINT32_MAX;

struct Interval {
    Ns length() const { return std::max<Ns>(end - begin, 0); }
    Interval operator&(Interval other) const { return {std::max(begin, other.begin), std::min(end, other.end)}; }

    // How much of this lies in the other.
    double share_in(Interval other) const {
        const Ns part = (*this & other).length();
        return part == length() ? 1 : static_cast<double>(part) / static_cast<double>(length());
    }

    Ns begin = 0, end = 0;
};

// Where in the code a rank spends time.
struct Place {
    enum class Kind : std::uint8_t {
        unknown,  // events are lost, or were not recorded
        work,     // between the calls `after` and `before`
        call,     // in the call `before`, without waiting
        polls,    // in polls between pieces of work
    };
    static constexpr CallSiteId no_site = UINT32_MAX;
    static constexpr PlaceId unknown = 0;

    Kind kind = Kind::unknown;
    PathId path = Path::none;
    CallSiteId after = no_site, before = no_site;
    std::uint64_t callees = 0;  // the names of those two, wherever they are called from

    bool operator==(const Place&) const = default;
};

// A place on one thread.
struct Site {
    PlaceId place = Place::unknown;
    std::uint32_t thread = 0;
    double ready_ns = 0;  // in which the thread was there without a core
};

// Samples of one frame at one site, within the selection.
struct SampleSum {
    void add(double sample_ns) { *this = {ns + sample_ns, sum_of_squares + sample_ns * sample_ns}; }

    double ns = 0;
    double sum_of_squares = 0;  // which is the variance of `ns`
};

// A part of one call's time, or of the work before it.
struct Activity {
    SiteId site = 0;
    float ns = 0;
    float excess_ns = 0;  // over what the ranks that have waited for it needed
};

// The time without a core in one call, and in the work before it.
struct Stalls {
    float in_work_ns = 0, in_call_ns = 0;
};

struct Dependency {
    static constexpr std::uint32_t none = UINT32_MAX;
    enum class Strength : std::uint8_t {
        certain,   // if the other call seems to begin after this one has ended, clocks disagree
        in_time,   // it holds unless this call has ended first
        possible,  // it holds only if this call has outlasted all else that it needs by more than the margin
        members,   // on all members of an Operation
        dropped,
    };

    std::uint32_t target = 0;  // a call, or with Strength::members an operation
    std::uint32_t next = none;
    std::uint16_t margin_us = 0;
    Wait::Kind kind = Wait::Kind::late_sender;
    Strength strength = Strength::certain;
};

// A collective operation that nobody leaves before all have arrived.
struct Operation {
    std::uint64_t communicator = 0;
    std::uint32_t first_member = 0, member_count = 0;  // in the order of arrival
    bool is_blocking = true;                           // each member waits in the call with which it arrives
    Ns last_met_ns = 0;                                // when its members were last in step before
    std::uint32_t waiter_count = 0, culprit = 0;
    bool is_settled = false;  // last_met_ns and culprit are set
};

struct Call {
    enum class Role : std::uint8_t { other, transfer, input_output, start, finalize, end_of_strand };

    Interval wait() const { return {entry_ns, ready_ns}; }
    Interval rest() const { return {ready_ns, exit_ns}; }

    Ns entry_ns = 0, ready_ns = 0, exit_ns = 0;  // it is ready once all that it needs has begun
    Ns waited_before_ns = 0;                     // in its strand
    std::uint32_t strand = 0;                    // its thread, until the strands are made
    std::uint32_t position = 0;                  // in CallGraph::by_strand
    std::uint32_t first_activity = 0;            // those of the work before it, and last its own
    std::uint32_t first_dependency = Dependency::none;
    std::uint32_t culprit = 0;  // the strand that is most to blame for its wait
    Role role = Role::other;
    bool is_open : 1 = true;
    bool is_chosen : 1 = true;
    bool is_in_chosen_stream : 1 = true;
    bool is_unknown : 1 = false;  // something that it needed is lost, and may have been the last
    bool is_poll : 1 = false;
    bool is_loop : 1 = false;  // several polls with next to nothing between them
};

// Calls of one rank that follow one another. Threads that take turns at MPI share one.
struct Strand {
    std::int32_t rank = 0;
    std::uint32_t begin = 0, end = 0;  // in CallGraph::by_strand
    std::uint32_t main = 0;            // its rank's first strand
    bool is_listener = false;          // it idles in receives, beside the threads that do the rank's work
};

struct CallGraph {
    struct Thread {
        std::int32_t rank = 0;
        bool only_receives = true;
        std::uint32_t strand = 0, call_count = 0;
        double ready_ns = 0;      // without a core, in the selected range
        CallId detach = no_call;  // its latest call that waits for the buffer of its sends
    };

    using Hosts = std::map<std::int32_t, std::string>;  // by rank

    CallGraph(std::uint32_t its_origin, BlockStore& blocks, Int128 first_ns, Range selected, const Hosts& its_hosts)
        : origin(its_origin),
          store(blocks),
          base_ns(first_ns),
          range{time_of(selected.low), time_of(selected.high)},
          hosts(its_hosts) {}

    // Times are kept so far from the type's limits that no sum of a strand's durations overflows.
    Ns time_of(Int128 ns) const {
        constexpr Int128 most = Int128{1} << 59;
        return static_cast<Ns>(std::clamp(ns, base_ns - most, base_ns + most) - base_ns);
    }

    void add_dependency(CallId call, Dependency dependency) {
        dependency.next = calls[call].first_dependency;
        calls[call].first_dependency = dependencies.append(dependency);
    }
    // A dependency on another call. `bytes` is how much data the waiter may be busy with meanwhile.
    void depend(CallId waiter, CallId other, Wait::Kind kind, Dependency::Strength strength, std::uint64_t bytes = 0);

    template <class Visit>
    void visit_dependencies(const Call& call, const Visit& visit) const {
        for (std::uint32_t index = call.first_dependency; index != Dependency::none; index = dependencies[index].next) {
            if (dependencies[index].strength != Dependency::Strength::dropped) visit(dependencies[index]);
        }
    }

    std::uint32_t own_activity(CallId call) const {
        return (call + 1 < calls.size() ? calls[call + 1].first_activity : activities.size()) - 1;
    }
    // The first of those activities, and the end.
    std::pair<std::uint32_t, std::uint32_t> work_before(CallId call) const {
        return {calls[call].first_activity, own_activity(call)};
    }
    Stalls stalls_of(CallId call) const { return call < stalls.size() ? stalls[call] : Stalls{}; }
    const Place& place_of(const Activity& activity) const { return places[sites[activity.site].place]; }
    CallId last_member(const Operation& operation) const {
        return members[operation.first_member + operation.member_count - 1];
    }

    // These need the strands.
    const Call& at(std::uint32_t position) const { return calls[by_strand[position]]; }
    CallId previous(const Call& call) const {
        return call.position == strands[call.strand].begin ? no_call : by_strand[call.position - 1];
    }
    Interval work_interval(const Call& call) const {
        const CallId before = previous(call);
        return {before != no_call ? calls[before].exit_ns : call.entry_ns, call.entry_ns};
    }
    std::int32_t rank_of(const Call& call) const { return strands[call.strand].rank; }
    bool counts_wait_of(const Call& call) const { return call.is_chosen && !strands[call.strand].is_listener; }

    const std::uint32_t origin;
    BlockStore& store;
    const Int128 base_ns;
    const Interval range;  // that is selected
    const Hosts& hosts;

    LargeArray<Call> calls{store};  // in the order of their entries, but for loops of polls, which may come later
    LargeArray<Activity> activities{store};
    LargeArray<Stalls> stalls{store};  // by call, up to the last that has any
    LargeArray<Dependency> dependencies{store};
    LargeArray<Operation> operations{store};
    LargeArray<CallId> members{store};
    LargeArray<CallId> by_strand{store};
    LargeArray<CallId> in_order{store};  // a call comes after all that the one before it in its strand needs
    std::vector<Place> places{Place{}};
    std::vector<Site> sites;
    FlatMap<std::uint64_t, SampleSum> samples;  // by site and frame
    SampleSum all_samples;                      // also those in calls
    std::vector<Thread> threads;
    std::vector<Strand> strands;
    std::size_t rank_count = 0;
    bool has_pauses = false, has_polls = false, chooses_all = true;
    bool lacks_starts = false;  // some streams have lost their first events
};

// What is known not to hold is not kept.
inline void CallGraph::depend(CallId waiter, CallId other, Wait::Kind kind, Dependency::Strength strength,
                              std::uint64_t bytes) {
    if (waiter == no_call || other == no_call || calls[waiter].strand == calls[other].strand) return;
    const Call& call = calls[waiter];
    const Ns other_ns = calls[other].entry_ns;
    if (strength != Dependency::Strength::certain && !call.is_open && other_ns > call.exit_ns) return;
    // Even a slow network has moved the data within this time.
    constexpr std::uint64_t latency_us = 10, bytes_per_us = 500;
    const auto margin_us =
        static_cast<std::uint16_t>(std::min<std::uint64_t>(latency_us + bytes / bytes_per_us, 65535));
    if (strength == Dependency::Strength::possible && other_ns - call.entry_ns <= Ns{1000} * margin_us) return;
    add_dependency(waiter, {.target = other, .margin_us = margin_us, .kind = kind, .strength = strength});
}

}  // namespace weft::analysis
