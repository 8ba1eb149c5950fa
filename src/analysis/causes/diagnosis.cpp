#include "analysis/causes/diagnosis.hpp"

#include <fmt/core.h>

#include <atomic>
#include <cmath>
#include <map>
#include <span>
#include <utility>

#include "analysis/causes/delays.hpp"
#include "analysis/causes/strands.hpp"
#include "support/workers.hpp"

namespace weft::analysis {
namespace {

// A smaller job is done before another thread has started.
constexpr std::uint32_t least_shared_calls = 5000;

class PlaceNames {
public:
    PlaceNames(const CallGraph& graph, const SpanNames& names)
        : graph_(graph), names_(names), texts_(graph.places.size()) {}

    const std::string& operator[](PlaceId id) {
        if (texts_[id].empty()) texts_[id] = of_variants({&id, 1});
        return texts_[id];
    }

    // Of work whose calls on one side vary. The first place is the usual one.
    std::string of_variants(std::span<const PlaceId> ids) const {
        std::vector<NameId> afters, befores;
        for (const PlaceId id : ids) {
            const Place& place = graph_.places[id];
            if (place.after != Place::no_name && std::ranges::count(afters, place.after) == 0)
                afters.push_back(place.after);
            if (std::ranges::count(befores, place.before) == 0) befores.push_back(place.before);
        }
        const Place& usual = graph_.places[ids[0]];
        if (usual.kind == Place::Kind::unknown) return "not recorded";
        std::string path;
        for (PathId id = usual.path; id != Path::none; id = names_.paths()[id].parent)
            path = path.empty() ? names_[names_.paths()[id].name].text
                                : fmt::format("{} > {}", names_[names_.paths()[id].name].text, path);
        if (usual.kind != Place::Kind::work) return path.empty() ? either(befores) : path + " > " + either(befores);
        const std::string calls = afters.empty() ? "before " + either(befores)
                                                 : fmt::format("between {} and {}", either(afters), either(befores));
        return path.empty() ? "the code " + calls : path + ", " + calls;
    }

private:
    std::string either(const std::vector<NameId>& ids) const {
        std::string text;
        for (const NameId id : ids) text += (text.empty() ? "" : " or ") + names_[id].text;
        return text;
    }

    const CallGraph& graph_;
    const SpanNames& names_;
    std::vector<std::string> texts_;
};

// Returns their sum.
Int128 report_waits(CallGraph& graph, const SpanNames& names, PlaceNames& places, MessageObserver& observer) {
    Int128 sum_ns = 0;
    Sweep sweep{graph.store};
    for (CallId id = 0; id < graph.calls.size(); ++id) {
        sweep.reach(id);
        const Call& call = graph.calls[id];
        if (call.ready_ns == call.entry_ns || !graph.counts_wait_of(call)) continue;
        // One that begins on the range's last nanosecond is counted there.
        const Interval shown = call.wait() & graph.range;
        const bool begins_in_range = call.entry_ns >= graph.range.begin;
        if (shown.begin > shown.end || (shown.begin == shown.end && !begins_in_range)) continue;
        const auto [late, kind] = last_needed(graph, call);
        const PlaceId place = graph.sites[graph.activities[graph.own_activity(id)].site].place;
        observer.waited({.kind = kind,
                         .rank = {graph.origin, graph.rank_of(call)},
                         .call = names[graph.places[place].before].text,
                         .place = places[place],
                         .begin_ns = graph.base_ns + shown.begin,
                         .end_ns = graph.base_ns + shown.end,
                         .late = {graph.origin, graph.rank_of(graph.calls[late])},
                         .cause = {graph.origin, graph.strands[call.culprit].rank},
                         .begins_in_range = begins_in_range});
        sum_ns += shown.length();
    }
    return sum_ns;
}

std::uint32_t main_strand_of(const CallGraph& graph, SiteId site) {
    return graph.strands[graph.threads[graph.sites[site].thread].strand].main;
}

// In whole nanoseconds, which add up to the waits.
void assign_blame(const CallGraph& graph, const Blame& blame, Int128 waited_ns, JobTimes& times, Diagnosis& diagnosis) {
    std::vector<long double> caused(graph.strands.size());
    long double all_ns = blame.lacking_ns;
    for (SiteId site = 0; site < blame.by_site.size(); ++site)
        caused[main_strand_of(graph, site)] += blame.by_site[site].caused_ns;
    for (const long double ns : caused) all_ns += ns;
    long double sum_ns = 0;
    Int128 given_ns = 0;
    for (std::size_t strand = 0; strand < caused.size(); ++strand) {
        if (caused[strand] <= 0) continue;
        sum_ns += caused[strand];
        const auto until_ns = static_cast<Int128>(std::round(sum_ns / all_ns * static_cast<long double>(waited_ns)));
        times.selected[strand].caused_ns = until_ns - std::exchange(given_ns, until_ns);
    }
    diagnosis.lacking_ns = waited_ns - given_ns;
}

std::optional<Efficiency> find_efficiency(CallGraph& graph, const JobTimes& times, Int128 run_ns,
                                          LargeArray<double>& scratch) {
    double useful_ns = 0, most_useful_ns = 0, mpi_ns = 0, unexplained_ns = 0;
    for (std::size_t strand = 0; strand < graph.strands.size(); ++strand) {
        if (graph.strands[strand].main != strand) continue;
        const RankTimes& rank = times.of_all_calls[strand];
        const bool is_whole = graph.at(graph.strands[strand].begin).role == Call::Role::start &&
                              graph.at(graph.strands[strand].end - 2).role == Call::Role::finalize &&
                              rank.unknown_ns == 0;
        if (run_ns == 0 || (!is_whole && rank.run_ns < run_ns - run_ns / 20)) return std::nullopt;
        const auto ns = static_cast<double>(std::max<Int128>(rank.run_ns - rank.mpi_ns, 0));
        useful_ns += ns;
        most_useful_ns = std::max(most_useful_ns, ns);
        mpi_ns += static_cast<double>(rank.mpi_ns);
        unexplained_ns += static_cast<double>(rank.unexplained_ns);
    }
    const auto ranks = static_cast<double>(graph.rank_count), length_ns = static_cast<double>(run_ns);
    Efficiency efficiency{useful_ns / ranks / length_ns, most_useful_ns > 0 ? useful_ns / ranks / most_useful_ns : 1};
    if (unexplained_ns > std::max(mpi_ns / 5, Diagnosis::least_saving * ranks * length_ns)) return efficiency;

    std::vector<Cut> calls(graph.sites.size());
    for (SiteId site = 0; site < calls.size(); ++site) {
        const Place::Kind kind = graph.places[graph.sites[site].place].kind;
        if (kind == Place::Kind::call || kind == Place::Kind::polls) calls[site] = Cut::whole();
    }
    const double ideal_ns = std::max(length_ns - static_cast<double>(replay(graph, calls, scratch)), most_useful_ns);
    efficiency.serialisation = ideal_ns > 0 ? most_useful_ns / ideal_ns : 1;
    efficiency.transfer = ideal_ns / length_ns;
    return efficiency;
}

Ns find_least_saving(const CallGraph& graph, Int128 selected_ns) {
    const bool is_short = std::ranges::all_of(graph.strands, [&](const Strand& strand) {
        return graph.at(strand.end - 1).entry_ns - graph.at(strand.begin).entry_ns < Diagnosis::shortest_run_ns;
    });
    const auto ns = static_cast<double>(is_short ? Diagnosis::shortest_run_ns : selected_ns);
    return std::max<Ns>(std::llround(Diagnosis::least_saving * ns), 1);
}

Delay::Part describe(const CallGraph& graph, const SlowPlace& slow, const PlaceNames& places) {
    std::map<std::int32_t, double> excess_by_rank;
    double ns = 0;
    for (const SlowSite& site : slow.sites) {
        excess_by_rank[graph.threads[graph.sites[site.id].thread].rank] += site.excess_ns;
        ns += site.ns;
    }
    const auto count = static_cast<double>(excess_by_rank.size());
    const auto [worst_rank, worst_ns] =
        *std::ranges::max_element(excess_by_rank, {}, [](const auto& entry) { return entry.second; });
    Delay::Part part{
        .place = slow.named_places.empty() ? "all code between MPI calls" : places.of_variants(slow.named_places),
        .ns = std::llround(ns / count),
        .excess_ns = std::llround(slow.excess_ns() / count),
        .worst_excess_ns = std::llround(worst_ns),
        .worst_rank = worst_rank};
    for (const auto& entry : excess_by_rank) part.ranks.push_back(entry.first);
    return part;
}

Delay describe(const CallGraph& graph, const FoundDelay& found, const PlaceNames& places) {
    Delay delay{.saving_ns = found.saving_ns};
    for (const SlowPlace& slow : found.places) {
        delay.parts.push_back(describe(graph, slow, places));
        delay.caused_ns += static_cast<Int128>(std::round(slow.caused_ns));
    }
    return delay;
}

std::vector<PlaceShare> describe_profile(const CallGraph& graph, const JobTimes& times, PlaceNames& places) {
    std::vector<PlaceShare> profile;
    const auto ranks = static_cast<double>(graph.rank_count);
    for (PlaceId place = Place::unknown + 1; place < times.by_place.size(); ++place) {
        const auto [busy_ns, waiting_ns] = times.by_place[place];
        if (busy_ns + waiting_ns > 0)
            profile.push_back({places[place], std::llround(busy_ns / ranks), std::llround(waiting_ns / ranks)});
    }
    return profile;
}

std::vector<CriticalShare> describe_critical_path(const CallGraph& graph, const std::vector<double>& by_site,
                                                  PlaceNames& places) {
    std::map<std::pair<PlaceId, std::int32_t>, double> sums;
    for (SiteId site = 0; site < by_site.size(); ++site) {
        if (by_site[site] >= 0.5)
            sums[{graph.sites[site].place, graph.threads[graph.sites[site].thread].rank}] += by_site[site];
    }
    std::vector<std::pair<std::pair<PlaceId, std::int32_t>, double>> sorted{sums.begin(), sums.end()};
    std::ranges::stable_sort(sorted, std::greater{}, [](const auto& entry) { return entry.second; });
    std::vector<CriticalShare> shares;
    shares.reserve(sorted.size());
    for (const auto& [key, ns] : sorted) shares.push_back({places[key.first], key.second, std::llround(ns)});
    return shares;
}

}  // namespace

Diagnosis diagnose(CallGraph& graph, const SpanNames& names, MessageObserver& observer, unsigned jobs) {
    make_strands(graph);
    const Waits waits = find_waits(graph);
    LargeArray<double> scratch{graph.store}, other_scratch{graph.store};
    scratch.grow_to(graph.calls.size());
    other_scratch.grow_to(graph.calls.size());

    Diagnosis diagnosis{
        .rank_count = graph.rank_count, .has_pauses = graph.has_pauses, .has_all_calls = graph.chooses_all};
    PlaceNames places{graph, names};
    JobTimes times;
    std::vector<double> critical_ns;
    Int128 waited_ns = 0;
    const auto measure = [&] {
        waited_ns = report_waits(graph, names, places, observer);
        times = measure_ranks(graph);
        diagnosis.profile = describe_profile(graph, times, places);
        diagnosis.run_ns = std::ranges::max(times.of_all_calls, {}, &RankTimes::run_ns).run_ns;
        diagnosis.efficiency = find_efficiency(graph, times, diagnosis.run_ns, other_scratch);
        critical_ns = critical_path(graph);
        diagnosis.critical_path = describe_critical_path(graph, critical_ns, places);
    };
    std::optional<Sites> sites;
    Blame blame;
    const auto find_causes = [&] { blame = find_blame(graph, waits, sites.emplace(graph), scratch); };
    std::atomic<int> next = 0;
    run_workers(graph.calls.size() < least_shared_calls ? 1 : std::min(jobs, 2U), [&] {
        for (int task = next++; task < 2; task = next++) task == 0 ? measure() : find_causes();
    });

    assign_blame(graph, blame, waited_ns, times, diagnosis);
    for (std::size_t strand = 0; strand < graph.strands.size(); ++strand) {
        if (times.is_listed[strand] || times.selected[strand].caused_ns != 0)
            diagnosis.ranks.push_back(times.selected[strand]);
    }
    const Ns least_saving_ns = find_least_saving(graph, diagnosis.run_ns);
    diagnosis.least_saving_ns = least_saving_ns;
    for (const FoundDelay& delay : find_delays(graph, *sites, blame, critical_ns, least_saving_ns, scratch))
        diagnosis.delays.push_back(describe(graph, delay, places));
    return diagnosis;
}

}  // namespace weft::analysis
