#include "analysis/causes/rank_times.hpp"

#include <cmath>
#include <optional>

namespace weft::analysis {
namespace {

struct RankTally {
    RankTimes finish() const {
        RankTimes all = times;
        all.polling_ns += std::llround(polls_ns);
        all.mpi_ns += std::llround(polls_ns);
        all.unknown_ns = std::llround(unknown_ns);
        if (run && has_chosen_call) all.run_ns = std::max<Ns>(run->length() - std::llround(unknown_ns), 0);
        return all;
    }

    RankTimes times;
    std::optional<Interval> run;
    Ns inside_until_ns = INT64_MIN;
    double polls_ns = 0, unknown_ns = 0;  // between its calls
    bool has_chosen_call = false;  // otherwise its time in MPI is not asked for, which is not to say that it has none
};

Int128& account_for(RankTimes& times, const Call& call) {
    if (call.is_unknown) return times.unexplained_ns;
    if (call.role == Call::Role::input_output) return times.input_output_ns;
    if (call.role == Call::Role::transfer) return times.transfer_ns;
    return call.is_poll && !call.is_loop ? times.polling_ns : times.unexplained_ns;
}

void add(RankTally& tally, const CallGraph& graph, CallId id, bool is_chosen) {
    const Call& call = graph.calls[id];
    const Strand& strand = graph.strands[call.strand];
    const auto cut = [&](Ns ns) { return std::max(std::min(ns, graph.range.end), graph.range.begin); };
    const Interval times{cut(call.entry_ns), cut(call.exit_ns)};
    if (strand.is_listener) return;
    for (auto [index, end] = graph.work_before(id); index < end; ++index) {
        const Activity& activity = graph.activities[index];
        const Place::Kind kind = graph.place_of(activity).kind;
        if (kind == Place::Kind::work) continue;
        const double ns = activity.ns * graph.work_interval(call).share_in(graph.range);
        if (kind == Place::Kind::polls && is_chosen) tally.polls_ns += ns;
        if (kind == Place::Kind::unknown && tally.run && strand.main == call.strand) tally.unknown_ns += ns;
    }
    tally.run =
        tally.run ? Interval{std::min(tally.run->begin, times.begin), std::max(tally.run->end, times.end)} : times;
    if (!is_chosen) return;
    tally.has_chosen_call = true;
    tally.times.mpi_ns += Interval{std::max(times.begin, tally.inside_until_ns), times.end}.length();
    tally.inside_until_ns = std::max(tally.inside_until_ns, times.end);
    account_for(tally.times, call) += (call.rest() & graph.range).length();
}

void add(std::vector<PlaceTotals>& by_place, const CallGraph& graph, CallId id, Interval work) {
    const auto totals_of = [&](std::uint32_t activity) -> PlaceTotals& {
        return by_place[graph.sites[graph.activities[activity].site].place];
    };
    const double share = work.share_in(graph.range);
    for (auto [index, end] = graph.work_before(id); index < end; ++index)
        totals_of(index).busy_ns += share * graph.activities[index].ns;
    PlaceTotals& own = totals_of(graph.own_activity(id));
    own.busy_ns += static_cast<double>((graph.calls[id].rest() & graph.range).length());
    own.waiting_ns += static_cast<double>((graph.calls[id].wait() & graph.range).length());
}

}  // namespace

JobTimes measure_ranks(CallGraph& graph) {
    const auto count = static_cast<CallId>(graph.calls.size() - graph.strands.size());
    std::vector<RankTally> selected(graph.strands.size()), all(graph.strands.size());
    JobTimes job{.by_place = std::vector<PlaceTotals>(graph.places.size())};
    std::vector<Ns> exits_ns(graph.strands.size(), INT64_MAX);
    Sweep sweep{graph.store};
    for (CallId id = 0; id < count; ++id) {
        sweep.reach(id);
        const Call& call = graph.calls[id];
        const std::uint32_t main = graph.strands[call.strand].main;
        add(all[main], graph, id, true);
        if (main == call.strand)
            add(job.by_place, graph, id,
                {std::min(std::exchange(exits_ns[main], call.exit_ns), call.entry_ns), call.entry_ns});
        if (!graph.chooses_all && call.is_in_chosen_stream) add(selected[main], graph, id, call.is_chosen);
    }
    for (std::size_t index = 0; index < all.size(); ++index) {
        const RankTally& chosen = graph.chooses_all ? all[index] : selected[index];
        job.selected.push_back(chosen.finish());
        job.of_all_calls.push_back(all[index].finish());
        job.is_listed.push_back(chosen.run.has_value());
        job.selected.back().number = job.of_all_calls.back().number = graph.strands[index].rank;
    }
    // A rank's first thread comes before its others.
    for (auto thread = graph.threads.rbegin(); thread != graph.threads.rend(); ++thread)
        job.selected[thread->strand].ready_ns = std::llround(thread->ready_ns);
    return job;
}

}  // namespace weft::analysis
