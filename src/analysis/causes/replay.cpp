#include "analysis/causes/replay.hpp"

#include <cmath>
#include <limits>
#include <utility>

#include "analysis/causes/pools/hand_out.hpp"
#include "analysis/causes/waits.hpp"

namespace weft::analysis {
namespace {

constexpr double none = std::numeric_limits<double>::infinity();

// Keeps how much sooner each call begins: its gain. Within a pool's phase the gains mean nothing, since tasks change
// hands. They are set anew at the calls that end it.
class Replay {
public:
    Replay(CallGraph& graph, const std::vector<Cut>& cuts, LargeArray<double>& gains, const Pools* pools,
           const LargeArray<Stalls>* freed)
        : graph_(graph), cuts_(cuts), gains_(gains), pools_(pools), freed_(freed), strands_(graph.strands.size()) {
        if (pools != nullptr) list_phase_ends();
    }

    Ns run() {
        Sweep sweep{graph_.store};
        for (std::uint32_t index = 0; index < graph_.calls.size(); ++index) {
            sweep.reach(index);
            const CallId id = graph_.in_order[index];
            const Call& call = graph_.calls[id];
            State& strand = strands_[call.strand];
            if (strand.last == no_call) {
                strand.gain = strands_[graph_.strands[call.strand].main].gain;
            } else {
                end_call(strand);
                do_work(strand, id);
            }
            strand.last = id;
            strand.end = call.position + 1;
            gains_[id] = strand.gain;
            while (!strand.phase_ends.empty() && strand.phase_ends.back().position == call.position)
                [[unlikely]] end_phase(strand);
        }
        Ns end_ns = INT64_MIN, new_end_ns = INT64_MIN;
        for (std::size_t index = 0; index < strands_.size(); ++index) {
            if (graph_.strands[index].is_listener) continue;
            const Ns ns = graph_.calls[strands_[index].last].entry_ns;
            end_ns = std::max(end_ns, ns);
            new_end_ns = std::max<Ns>(new_end_ns, ns - std::llround(strands_[index].gain));
        }
        return end_ns - new_end_ns;
    }

private:
    struct PhaseEnd {
        std::uint32_t position = 0, phase = 0;
        std::optional<std::uint32_t> worker;  // or else the master
    };
    struct State {
        CallId last = no_call;
        std::uint32_t end = 0;  // the position after that
        double gain = 0;
        double polled_until_ns = -none;        // when all that single polls have found is there
        const Operation* operation = nullptr;  // whose last member this strand was
        double operation_gain = 0;
        std::vector<PhaseEnd> phase_ends;                            // that are to come, the next one last
        std::uint32_t inside_phase_begin = 0, inside_phase_end = 0;  // positions, in the last that was run again
    };

    void list_phase_ends() {
        phase_gains_.resize(pools_->phases.size());
        const auto add = [&](const PhaseEnd& end) {
            strands_[graph_.at(end.position).strand].phase_ends.push_back(end);
        };
        for (std::uint32_t index = 0; index < pools_->phases.size(); ++index) {
            const PoolPhase& phase = pools_->phases[index];
            if (phase.has_master()) add({phase.tasks.back().hand_out, index});
            for (std::uint32_t worker = 0; worker < phase.asker_count(); ++worker)
                add({phase.last_question_of(worker), index, worker});
        }
        for (State& strand : strands_) std::ranges::stable_sort(strand.phase_ends, std::greater{}, &PhaseEnd::position);
    }

    // A worker may still be on its way to a phase when the first runs out of tasks.
    double foreseen_gain(std::uint32_t position) {
        const State& strand = strands_[graph_.at(position).strand];
        const bool is_in_earlier_phase = !strand.phase_ends.empty() && strand.phase_ends.back().position < position;
        if (position < strand.end || strand.last == no_call || is_in_earlier_phase)
            return gain_of(graph_.by_strand[position]);
        State ahead{strand.last, strand.end, strand.gain, strand.polled_until_ns};
        for (; ahead.end <= position; ++ahead.end) {
            end_call(ahead);
            do_work(ahead, graph_.by_strand[ahead.end]);
            ahead.last = graph_.by_strand[ahead.end];
        }
        return ahead.gain;
    }

    void run_phase(std::uint32_t index) {
        const PoolPhase& phase = pools_->phases[index];
        phase_gains_[index] = hand_out_again(graph_, *pools_, phase, cuts_,
                                             [&](std::uint32_t position) { return foreseen_gain(position); });
        const auto enclose = [&](std::uint32_t first, std::uint32_t last) {
            State& strand = strands_[graph_.at(first).strand];
            strand.inside_phase_begin = first + 1;
            strand.inside_phase_end = last;
        };
        if (phase.has_master()) enclose(phase.tasks.front().hand_out, phase.tasks.back().hand_out);
        for (const PoolPhase::Worker& worker : phase.workers)
            enclose(phase.tasks[worker.first_task].take, phase.tasks[worker.last_task].report);
    }

    void end_phase(State& strand) {
        const PhaseEnd end = strand.phase_ends.back();
        strand.phase_ends.pop_back();
        const PhaseGains& gains = phase_gains_[end.phase];
        if (gains.last_reports.empty()) run_phase(end.phase);
        strand.gain = end.worker ? gains.last_reports[*end.worker] : gains.last_hand_out;
        gains_[strand.last] = strand.gain;
        strand.polled_until_ns = -none;
    }

    double gain_of(CallId id) const {
        const Call& call = graph_.calls[id];
        return call.position < strands_[call.strand].end ? gains_[id] : strands_[call.strand].gain;
    }

    double cut_of(std::uint32_t activity) const {
        return cuts_[graph_.activities[activity].site].ns_of(graph_.activities[activity]);
    }

    // How much sooner than `ready_ns` the other call begins.
    double gain_through(CallId other, Ns ready_ns) const {
        const Call& call = graph_.calls[other];
        const State& strand = strands_[call.strand];
        if (call.position < strand.inside_phase_end && call.position >= strand.inside_phase_begin) return none;
        return gain_of(other) + static_cast<double>(std::max<Ns>(ready_ns - call.entry_ns, 0));
    }

    double gain_through(const Operation& operation, Ns ready_ns) {
        const Call& last = graph_.calls[graph_.last_member(operation)];
        State& cache = strands_[last.strand];
        if (std::exchange(cache.operation, &operation) != &operation) {
            cache.operation_gain = none;
            for (std::uint32_t index = 0; index < operation.member_count; ++index)
                cache.operation_gain = std::min(
                    cache.operation_gain, gain_through(graph_.members[operation.first_member + index], last.entry_ns));
            // Looking ahead, the members' gains are not final.
            if (last.position >= cache.end) cache.operation = nullptr;
        }
        return cache.operation_gain + static_cast<double>(std::max<Ns>(ready_ns - last.entry_ns, 0));
    }

    // A single poll that comes too early finds nothing, and the program goes on with its work.
    void end_call(State& strand) {
        const Call& call = graph_.calls[strand.last];
        double gain = none;
        graph_.visit_dependencies(call, [&](const Dependency& dependency) {
            gain = std::min(gain, dependency.strength == Dependency::Strength::members
                                      ? gain_through(graph_.operations[dependency.target], call.ready_ns)
                                      : gain_through(dependency.target, call.ready_ns));
        });
        if (call.is_poll && !call.is_loop && call.ready_ns == call.entry_ns) {
            strand.polled_until_ns = std::max(strand.polled_until_ns, static_cast<double>(call.ready_ns) - gain);
        } else {
            strand.gain = std::min(strand.gain + static_cast<double>(call.wait().length()), gain);
        }
        const double cut = cut_of(graph_.own_activity(strand.last));
        const double cut_ns = cut > 0 ? cut * call.rest().share_in(graph_.range) : 0;
        strand.gain += freed_ != nullptr ? std::max<double>(cut_ns, (*freed_)[strand.last].in_call_ns) : cut_ns;
    }

    void do_work(State& strand, CallId id) {
        const Call& next = graph_.calls[id];
        double cut = 0;
        for (auto [activity, end] = graph_.work_before(id); activity < end; ++activity) cut += cut_of(activity);
        if (cut != 0)
            strand.gain += cut * Interval{graph_.calls[strand.last].exit_ns, next.entry_ns}.share_in(graph_.range);
        if (freed_ != nullptr) strand.gain += (*freed_)[id].in_work_ns;
        if (!next.is_poll)
            strand.gain = std::min(strand.gain, static_cast<double>(next.entry_ns) - strand.polled_until_ns);
    }

    CallGraph& graph_;
    const std::vector<Cut>& cuts_;
    LargeArray<double>& gains_;
    const Pools* pools_;
    const LargeArray<Stalls>* freed_;
    std::vector<State> strands_;
    std::vector<PhaseGains> phase_gains_;  // empty until the phase is run
};

}  // namespace

Ns replay(CallGraph& graph, const std::vector<Cut>& cuts, LargeArray<double>& scratch, const Pools* pools,
          const LargeArray<Stalls>* freed) {
    return Replay{graph, cuts, scratch, pools, freed}.run();
}

std::vector<double> critical_path(CallGraph& graph) {
    std::vector<double> by_site(graph.sites.size());
    const auto add = [&](std::uint32_t index, Interval times) {
        by_site[graph.activities[index].site] += graph.activities[index].ns * times.share_in(graph.range);
    };
    std::vector<std::uint32_t> reached(graph.strands.size(), UINT32_MAX);
    CallId id = no_call;
    for (const Strand& strand : graph.strands) {
        if (!strand.is_listener && (id == no_call || graph.at(strand.end - 1).entry_ns > graph.calls[id].entry_ns))
            id = graph.by_strand[strand.end - 1];
    }
    Sweep sweep{graph.store};
    for (CallId before = no_call; (before = graph.previous(graph.calls[id])) != no_call;) {
        sweep.reach(id);
        const Call& call = graph.calls[before];
        for (auto [index, end] = graph.work_before(id); index < end; ++index)
            add(index, graph.work_interval(graph.calls[id]));
        add(graph.own_activity(before), call.rest());
        const CallId needed = call.ready_ns > call.entry_ns ? last_needed(graph, call).call : no_call;
        // Dependencies may form a cycle where clocks disagree.
        reached[call.strand] = call.position;
        const bool is_new = needed != no_call && graph.calls[needed].position <= reached[graph.calls[needed].strand];
        id = is_new ? needed : before;
    }
    return by_site;
}

}  // namespace weft::analysis
