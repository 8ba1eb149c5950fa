#include "analysis/causes/waits.hpp"

#include <array>
#include <bit>
#include <utility>

#include "analysis/causes/stretch.hpp"
#include "analysis/flat_map.hpp"

namespace weft::analysis {
namespace {

using Strength = Dependency::Strength;

CallId target_of(const CallGraph& graph, const Dependency& dependency) {
    return dependency.strength == Strength::members ? graph.last_member(graph.operations[dependency.target])
                                                    : dependency.target;
}

// Two strands are in step when one ends the other's wait, and when both leave a collective operation.
class Meetings {
public:
    explicit Meetings(const CallGraph& graph) : graph_(graph), last_operations_(graph.strands.size()) {}

    void meet(const Call& waiter, const Call& late) {
        Ns& ns = pair_of(waiter, late).met_ns;
        ns = std::max(ns, std::min(late.entry_ns, waiter.ready_ns));
    }
    void take_message(const Call& receiver, const Call& sender) {
        pair_of(receiver, sender).messages[receiver.strand < sender.strand ? 0 : 1] = {sender.entry_ns,
                                                                                       receiver.ready_ns};
    }
    void leave(const Call& member, const Operation& operation, Ns ns) {
        last_operations_[member.strand] = {&operation, ns};
    }
    // Returns when they had last met.
    Ns meet_all(const Operation& operation, Ns ns) {
        const Ns before = std::max(
            std::exchange(communicators_.try_emplace(operation.communicator, never).first.value(), ns), all_met_ns_);
        if (operation.member_count >= graph_.rank_count && ns > all_met_ns_)
            all_met_before_ns_ = std::exchange(all_met_ns_, ns);
        return before;
    }
    void start_at(Ns ns) { all_met_ns_ = all_met_before_ns_ = ns; }

    // A message that was taken about when it was sent is a meeting too, if the present wait is much longer.
    Ns last_met(const Call& waiter, const Call& late) {
        const Pair& pair = pair_of(waiter, late);
        Ns ns = std::max(pair.met_ns, all_met_ns_ <= waiter.entry_ns ? all_met_ns_ : all_met_before_ns_);
        const auto &own = last_operations_[waiter.strand], &theirs = last_operations_[late.strand];
        if (own.first != nullptr && own.first == theirs.first) ns = std::max(ns, own.second);
        const Interval& message = pair.messages[late.strand < waiter.strand ? 0 : 1];
        if (message.begin <= waiter.entry_ns && message.end <= late.entry_ns &&
            message.length() <= (late.entry_ns - waiter.entry_ns) / 3)
            ns = std::max(ns, message.begin);
        return std::min(ns, waiter.entry_ns);
    }

private:
    static constexpr Ns never = -(Ns{1} << 59);
    struct Pair {
        Ns met_ns = never;
        std::array<Interval, 2> messages{{{never, never}, {never, never}}};  // the last in each direction, until taken
    };

    Pair& pair_of(const Call& one, const Call& other) {
        return pairs_[pair_key(std::min(one.strand, other.strand), std::max(one.strand, other.strand))];
    }

    const CallGraph& graph_;
    Ns all_met_ns_ = never, all_met_before_ns_ = never;
    FlatMap<std::uint64_t, Ns> communicators_;
    FlatMap<std::uint64_t, Pair> pairs_;
    std::vector<std::pair<const Operation*, Ns>> last_operations_;  // by strand
};

class WaitFinder {
public:
    explicit WaitFinder(CallGraph& graph) : graph_(graph) {}

    Waits find() && {
        meetings_.start_at(start_ns());
        for (const Strand& strand : graph_.strands) progress_.push_back({strand.begin});
        Sweep sweep{graph_.store};
        for (; lowest_ < graph_.calls.size(); ++lowest_) {
            sweep.reach(lowest_);
            advance_to(lowest_);
        }
        waits_.most_compared = most_compared();
        return std::move(waits_);
    }

private:
    struct Progress {
        std::uint32_t next = 0;  // the position of the first call that has not begun
        bool is_judged = false;  // the dependencies of the call before that
        bool is_goal = false;
    };

    bool has_begun(CallId id) const {
        return id < lowest_ || graph_.calls[id].position < progress_[graph_.calls[id].strand].next;
    }

    // A call is settled when the next one of its strand begins. All that it needs has begun by then, unless times are
    // equal or clocks disagree: then those strands go first, as far as that makes no cycle.
    void advance_to(CallId last) {
        for (goals_.push_back(last); !goals_.empty();) {
            const Call& goal = graph_.calls[goals_.back()];
            Progress& progress = progress_[goal.strand];
            progress.is_goal = progress.next <= goal.position;
            if (!progress.is_goal) {
                goals_.pop_back();
                continue;
            }
            const CallId next_id = progress.next == goal.position ? goals_.back() : graph_.by_strand[progress.next];
            Call& next = graph_.calls[next_id];
            if (const CallId id = graph_.previous(next); id != no_call) {
                Call& call = graph_.calls[id];
                if (!std::exchange(progress.is_judged, true)) {
                    if (call.is_loop && call.role == Call::Role::other) borrow_dependencies(id, next);
                    judge_dependencies(call);
                }
                if (add_goals(call)) continue;
                if (call.first_dependency != Dependency::none) settle(id, call);
                graph_.activities[graph_.own_activity(id)].ns = static_cast<float>(call.rest().length());
                next.waited_before_ns = call.waited_before_ns + call.wait().length();
            }
            graph_.in_order.append(next_id);
            ++progress.next;
            progress.is_judged = false;
        }
    }

    // False if all that the call needs has begun, or waits for it in turn.
    bool add_goals(const Call& call) {
        const std::size_t size = goals_.size();
        const auto add = [&](CallId id) {
            if (!has_begun(id) && !progress_[graph_.calls[id].strand].is_goal) goals_.push_back(id);
        };
        graph_.visit_dependencies(call, [&](const Dependency& dependency) {
            if (dependency.strength != Strength::members) return add(dependency.target);
            const Operation& operation = graph_.operations[dependency.target];
            for (std::uint32_t index = operation.first_member + operation.member_count;
                 !operation.is_settled && index-- > operation.first_member && graph_.members[index] >= lowest_;)
                add(graph_.members[index]);
        });
        return goals_.size() != size;
    }

    Ns start_ns() const {
        Ns ns = INT64_MAX;
        for (const Strand& strand : graph_.strands) ns = std::min(ns, graph_.at(strand.begin).entry_ns);
        return ns;
    }

    // A loop of polls that leads straight to a receive or a wait was looking for the message that this next call gets.
    void borrow_dependencies(CallId loop, const Call& next) {
        constexpr Ns most_gap_ns = 100'000;
        if (next.entry_ns - graph_.calls[loop].exit_ns > most_gap_ns || blocking_operation(graph_, next) != nullptr)
            return;
        graph_.visit_dependencies(next, [&](const Dependency& dependency) {
            if (dependency.strength != Strength::certain && dependency.strength != Strength::members) return;
            graph_.add_dependency(loop, dependency);
            graph_.calls[loop].role = Call::Role::transfer;
        });
    }

    void judge_dependencies(Call& call) {
        const auto each = [&](const auto& judge) {
            for (std::uint32_t index = call.first_dependency; index != Dependency::none;) {
                Dependency& dependency = graph_.dependencies[index];
                if (dependency.strength != Strength::dropped)
                    judge(dependency, graph_.calls[target_of(graph_, dependency)]);
                index = dependency.next;
            }
        };
        bool has_possible = false;
        each([&](Dependency& dependency, const Call& other) {
            const Strength strength = dependency.strength;
            const bool has_left = other.entry_ns > call.exit_ns && strength != Strength::certain;
            if (strength != Strength::members && (other.strand == call.strand || has_left)) {
                dependency.strength = Strength::dropped;
            } else if (strength == Strength::possible) {
                has_possible = true;
            } else if (!call.is_unknown && other.strand != call.strand) {
                call.ready_ns = std::max(call.ready_ns, std::min(other.entry_ns, call.exit_ns));
            }
        });
        const Ns firm_ns = call.ready_ns;
        if (!has_possible) return;
        each([&](Dependency& dependency, const Call& other) {
            if (dependency.strength != Strength::possible) return;
            if (call.is_unknown || other.entry_ns - firm_ns <= Ns{1000} * dependency.margin_us) {
                dependency.strength = Strength::dropped;
            } else {
                call.ready_ns = std::max(call.ready_ns, other.entry_ns);
            }
        });
    }

    void settle(CallId id, Call& call) {
        const bool has_waited = call.ready_ns > call.entry_ns;
        if (Operation* operation = blocking_operation(graph_, call)) return settle_member(call, *operation, has_waited);
        if (has_waited) list_arrivals(id, call);
        graph_.visit_dependencies(call, [&](const Dependency& dependency) {
            const Call& other = graph_.calls[target_of(graph_, dependency)];
            if (dependency.strength == Strength::members && (has_waited || other.strand == call.strand))
                meetings_.leave(call, graph_.operations[dependency.target], other.entry_ns);
            if (dependency.strength == Strength::certain) meetings_.take_message(call, other);
        });
    }

    void settle_member(Call& call, Operation& operation, bool has_waited) {
        const CallId last_id = graph_.last_member(operation);
        const Call& last = graph_.calls[last_id];
        if (!std::exchange(operation.is_settled, true)) {
            const CallId first_id = graph_.members[operation.first_member];
            const Call& first = graph_.calls[first_id];
            operation.last_met_ns = std::min(meetings_.meet_all(operation, last.entry_ns), first.entry_ns);
            operation.culprit = culprit(first_id, last_id, operation.last_met_ns, operation.member_count / 2);
        }
        meetings_.leave(call, operation, last.entry_ns);
        if (!has_waited) return;
        ++operation.waiter_count;
        call.culprit = operation.culprit != call.strand ? operation.culprit : last.strand;
    }

    // Of several calls of one strand, only the last has mattered. The last few members of an operation stand for all.
    void list_arrivals(CallId id, Call& call) {
        constexpr std::uint32_t most_members = 16;
        late_.clear();
        const auto add = [&](CallId other, bool is_possible) {
            const Call& late = graph_.calls[other];
            if (late.entry_ns > call.entry_ns && late.strand != call.strand)
                late_.push_back({late.entry_ns, late.strand, other, is_possible});
        };
        graph_.visit_dependencies(call, [&](const Dependency& dependency) {
            if (dependency.strength != Strength::members)
                return add(dependency.target, dependency.strength == Strength::possible);
            const Operation& operation = graph_.operations[dependency.target];
            for (std::uint32_t i = 1; i <= std::min(operation.member_count, most_members); ++i)
                add(graph_.members[operation.first_member + operation.member_count - i], false);
        });
        if (late_.size() > 1) {
            std::ranges::sort(late_, {}, [](const Late& one) {
                return std::tuple{one.strand, one.is_possible, -one.ns, one.call};
            });
            const auto is_repeated = [](const Late& one, const Late& other) {
                return one.strand == other.strand && one.is_possible == other.is_possible;
            };
            late_.erase(std::unique(late_.begin(), late_.end(), is_repeated), late_.end());
            std::ranges::sort(late_, {}, [](const Late& one) { return std::pair{one.ns, one.call}; });
        }
        for (const Late& late : late_) {
            const Ns last_met_ns = meetings_.last_met(call, graph_.calls[late.call]);
            waits_.arrivals.append({id, late.call, last_met_ns, late.is_possible});
            if (&late == &late_.back()) call.culprit = culprit(id, late.call, last_met_ns, late_.size());
        }
        for (const Late& late : late_) meetings_.meet(call, graph_.calls[late.call]);
    }

    // The stretches of these two stand for so many comparisons.
    std::uint32_t culprit(CallId waiter, CallId late, Ns last_met_ns, std::size_t comparisons) {
        const Call& call = graph_.calls[late];
        // In a cycle, the waits before these may not be known yet.
        if (!has_begun(waiter) || !has_begun(late)) return call.strand;
        const Stretch theirs{graph_, call, last_met_ns}, own{graph_, graph_.calls[waiter], last_met_ns};
        count_stretch(theirs, comparisons);
        count_stretch(own, comparisons);
        const Lateness lateness{theirs, own};
        if (lateness.own_share >= 0.5) return call.strand;
        const Ns middle_ns = lateness.waits.begin + lateness.waits.length() / 2;
        const std::uint32_t strand = graph_.at(find_wait(graph_, theirs.first, theirs.last, middle_ns)).culprit;
        return strand != own.strand ? strand : call.strand;
    }

    void count_stretch(const Stretch& stretch, std::size_t times) {
        stretches_[std::bit_width(stretch.last - stretch.first)] += times;
    }

    std::uint32_t most_compared() const {
        const double budget = 2e7 + 16.0 * graph_.calls.size();
        std::size_t width = stretches_.size() - 2;
        for (; width > 5; --width) {
            double cost = 0;
            for (std::size_t other = 0; other < stretches_.size(); ++other)
                cost += static_cast<double>(stretches_[other]) * static_cast<double>(Ns{1} << std::min(other, width));
            if (cost <= budget) break;
        }
        return 1U << width;
    }

    struct Late {
        Ns ns = 0;
        std::uint32_t strand = 0;
        CallId call = no_call;
        bool is_possible = false;
    };

    CallGraph& graph_;
    Waits waits_{graph_.store};
    Meetings meetings_{graph_};
    CallId lowest_ = 0;               // all calls before it have begun
    std::vector<Progress> progress_;  // by strand
    std::vector<CallId> goals_;       // each is needed by one below it
    std::vector<Late> late_;
    std::array<std::uint64_t, 33> stretches_{};  // how many are compared, by the bits of their number of calls
};

}  // namespace

Waits find_waits(CallGraph& graph) { return WaitFinder{graph}.find(); }

LastNeeded last_needed(const CallGraph& graph, const Call& waiter) {
    LastNeeded last;
    graph.visit_dependencies(waiter, [&](const Dependency& dependency) {
        const CallId other = target_of(graph, dependency);
        if (graph.calls[other].strand == waiter.strand) return;
        const Ns ns = graph.calls[other].entry_ns;
        if (last.call == no_call || ns > graph.calls[last.call].entry_ns ||
            (ns == graph.calls[last.call].entry_ns && dependency.kind < last.kind))
            last = {other, dependency.kind};
    });
    return last;
}

Operation* blocking_operation(CallGraph& graph, const Call& call) {
    if (call.first_dependency == Dependency::none) return nullptr;
    const Dependency& only = graph.dependencies[call.first_dependency];
    if (only.strength != Strength::members || only.next != Dependency::none) return nullptr;
    Operation& operation = graph.operations[only.target];
    return operation.is_blocking ? &operation : nullptr;
}

}  // namespace weft::analysis
