#include "analysis/causes/blame.hpp"

namespace weft::analysis {
namespace {

// Each nanosecond of a wait is to blame for itself, and for the later waiting that has been passed to it: its rate.
// Blame is passed to a range of a strand's waits at once, by noting where their rate changes.
class BlameFinder {
public:
    BlameFinder(CallGraph& graph, const Waits& waits, const Sites& sites, LargeArray<double>& rate_changes)
        : graph_(graph),
          arrivals_(waits.arrivals),
          rate_changes_(rate_changes),
          excess_(graph, sites, waits.most_compared),
          rates_(graph.strands.size()) {
        for (const Strand& strand : graph.strands) done_from_.push_back(strand.end - 1);
    }

    // A wait is taken at the next call of its strand. Whatever passes blame to it has ended after that has begun.
    Blame find() && {
        Sweep sweep{graph_.store};
        for (std::uint32_t next = graph_.calls.size(); next-- > 0;) {
            sweep.reach(next);
            const CallId id = graph_.previous(graph_.calls[graph_.in_order[next]]);
            if (id == no_call) continue;
            const Call& call = graph_.calls[id];
            done_from_[call.strand] = call.position;
            // From here on, its entry holds its rate.
            rate_changes_[id] = std::max(rates_[call.strand] += rate_changes_[id], 0.0);
            if (call.ready_ns == call.entry_ns) continue;
            if (Operation* operation = blocking_operation(graph_, call)) {
                if (--operation->waiter_count == 0) share_among_members(*operation);
            } else {
                share_among_arrivals(id, call);
            }
        }
        return {excess_.by_site(), excess_.lacking_ns()};
    }

private:
    double weight(Interval times, double rate, double counted) const {
        return rate * static_cast<double>(times.length()) +
               counted * static_cast<double>((times & graph_.range).length());
    }

    // The wait is cut at each arrival, and each piece divided among those that are still missing.
    void share_among_arrivals(CallId id, const Call& call) {
        const std::uint32_t end = arrivals_end_;
        while (arrivals_end_ > 0 && arrivals_[arrivals_end_ - 1].waiter == id) --arrivals_end_;
        std::uint32_t first_possible = arrivals_end_;
        while (first_possible < end && !arrivals_[first_possible].is_possible) ++first_possible;
        Ns since_ns = call.entry_ns;
        double share_ns = 0;
        for (std::uint32_t index = arrivals_end_; index < end; ++index) {
            const LateArrival& arrival = arrivals_[index];
            const Call& late = graph_.calls[arrival.late];
            const Ns until_ns = std::min(late.entry_ns, call.ready_ns);
            if (index == first_possible) share_ns = 0;
            share_ns += weight({since_ns, until_ns}, rate_changes_[id], graph_.counts_wait_of(call) ? 1 : 0) /
                        ((index < first_possible ? first_possible : end) - index);
            since_ns = until_ns;
            if (index == arrivals_end_ || arrival.last_met_ns != arrivals_[index - 1].last_met_ns) {
                excess_.clear_reference();
                excess_.add_to_reference({graph_, call, arrival.last_met_ns});
            }
            blame({graph_, late, arrival.last_met_ns}, share_ns);
        }
    }

    // Shares the waits of all members of a collective operation at once. Each late member is compared with the members
    // that came before it and in the first third of the time, since the others are late themselves.
    void share_among_members(const Operation& operation) {
        const Interval arrivals{graph_.calls[graph_.members[operation.first_member]].entry_ns,
                                graph_.calls[graph_.last_member(operation)].entry_ns};
        double rate = 0, counted = 0, share_ns = 0;
        Ns since_ns = arrivals.begin;
        excess_.clear_reference();
        for (std::uint32_t index = 0; index < operation.member_count; ++index) {
            const CallId id = graph_.members[operation.first_member + index];
            const Call& member = graph_.calls[id];
            const Stretch stretch{graph_, member, operation.last_met_ns};
            share_ns += weight({since_ns, member.entry_ns}, rate, counted) / (operation.member_count - index);
            since_ns = member.entry_ns;
            if (index != 0 && member.entry_ns > arrivals.begin) blame(stretch, share_ns);
            if (index == 0 || member.entry_ns - arrivals.begin <= arrivals.length() / 3)
                excess_.add_to_reference(stretch);
            if (member.ready_ns == member.entry_ns || blocking_operation(graph_, member) != &operation) continue;
            rate += rate_changes_[id];
            counted += graph_.counts_wait_of(member) ? 1 : 0;
        }
    }

    void blame(const Stretch& late, double blame_ns) {
        const Lateness lateness = excess_.compare(late);
        const bool has_passed =
            lateness.own_share < 1 && pass_on(late, lateness.waits, blame_ns * (1 - lateness.own_share));
        if (!has_passed || lateness.own_share > 0)
            excess_.blame(late, lateness.excess_ns, has_passed ? blame_ns * lateness.own_share : blame_ns);
    }

    // False if all those waits have been taken already, which happens only where dependencies form a cycle.
    bool pass_on(const Stretch& late, Interval waits, double blame_ns) {
        const std::uint32_t end = std::min(late.last, done_from_[late.strand]);
        waits.end = graph_.at(end).waited_before_ns;
        if (waits.length() == 0) return false;
        const double rate = blame_ns / static_cast<double>(waits.length());
        const std::uint32_t first = find_wait(graph_, late.first, end, waits.begin);
        const Call& call = graph_.at(first);
        const double first_rate =
            rate * Interval{call.waited_before_ns, call.waited_before_ns + call.wait().length()}.share_in(waits);
        rate_changes_[graph_.by_strand[end - 1]] += rate;
        rate_changes_[graph_.by_strand[first]] += first_rate - rate;
        if (const CallId before = graph_.previous(call); before != no_call) rate_changes_[before] -= first_rate;
        return true;
    }

    CallGraph& graph_;
    const LargeArray<LateArrival>& arrivals_;
    std::uint32_t arrivals_end_ = arrivals_.size();  // of those that are still to be taken
    LargeArray<double>& rate_changes_;               // by call, going back in time
    ExcessFinder excess_;
    // By strand.
    std::vector<double> rates_;
    std::vector<std::uint32_t> done_from_;  // a position
};

}  // namespace

Blame find_blame(CallGraph& graph, const Waits& waits, const Sites& sites, LargeArray<double>& scratch) {
    return BlameFinder{graph, waits, sites, scratch}.find();
}

}  // namespace weft::analysis
