#include "analysis/causes/diagnosis.hpp"

#include <fmt/core.h>

#include <atomic>
#include <cmath>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "analysis/causes/cores/lateness.hpp"
#include "analysis/causes/delays.hpp"
#include "analysis/causes/idle_threads.hpp"
#include "analysis/causes/place_names.hpp"
#include "analysis/causes/pools/slow_workers_blame.hpp"
#include "analysis/causes/slow_function.hpp"
#include "analysis/causes/strands.hpp"
#include "support/workers.hpp"

namespace weft::analysis {
namespace {

// A smaller job is done before another thread has started.
constexpr std::uint32_t least_shared_calls = 5000;

// Returns their sum.
Int128 report_waits(CallGraph& graph, const CallPaths& paths, PlaceNames& places, MessageObserver& observer) {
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
                         .call = paths.names()[paths.callee_of(graph.places[place].before)].text,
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

std::vector<std::int32_t> sharing_ranks(const CallGraph& graph, const Pools& pools) {
    std::set<std::int32_t> ranks;
    for (std::size_t strand = 0; strand < graph.strands.size(); ++strand) {
        if (pools.sharing[strand].gives) ranks.insert(graph.strands[strand].rank);
    }
    return {ranks.begin(), ranks.end()};
}

Delay::Part describe(const CallGraph& graph, const SlowPlace& slow, const PlaceNames& places, FrameId function) {
    std::map<std::int32_t, double> excess_by_rank;
    double ns = 0;
    for (const SlowSite& site : slow.sites) {
        excess_by_rank[graph.threads[graph.sites[site.id].thread].rank] += site.excess_ns;
        ns += site.ns;
    }
    const auto count = static_cast<double>(excess_by_rank.size());
    const auto [worst_rank, worst_ns] =
        *std::ranges::max_element(excess_by_rank, {}, [](const auto& entry) { return entry.second; });
    Delay::Part part{.place = slow.named_places.empty() ? "all code between MPI calls"
                                                        : places.of_variants(slow.named_places, function),
                     .ns = std::llround(ns / count),
                     .excess_ns = std::llround(slow.excess_ns() / count),
                     .worst_excess_ns = std::llround(worst_ns),
                     .worst_rank = worst_rank,
                     .names_function = function != no_frame && !slow.named_places.empty()};
    for (const auto& entry : excess_by_rank) part.ranks.push_back(entry.first);
    return part;
}

Delay describe(const CallGraph& graph, const Sites& sites, const CrowdedHosts& hosts, const CallPaths& paths,
               const FoundDelay& found, const PlaceNames& places, Ns least_saving_ns) {
    Delay delay{
        .saving_ns = found.saving_ns, .is_lower_bound = found.is_lower_bound, .even_saving_ns = found.even_saving_ns};
    for (const SlowPlace& slow : found.places) {
        delay.parts.push_back(describe(graph, slow, places, find_slow_function(graph, sites, paths, slow)));
        delay.parts.back().lacks_cores = is_only_short_of_cores(graph, sites, hosts, slow, least_saving_ns);
        delay.caused_ns += static_cast<Int128>(std::round(slow.caused_ns));
    }
    std::ranges::stable_sort(delay.parts, {}, &Delay::Part::lacks_cores);
    return delay;
}

// A place's time goes to the functions that were sampled there, but for what the threads have surely not run.
std::vector<PlaceShare> describe_profile(const CallGraph& graph, const JobTimes& times, const CallPaths& paths) {
    std::map<PlaceId, std::map<FrameId, SampleSum>> samples;
    for (const auto& [key, sum] : graph.samples) {
        const Site& site = graph.sites[key >> 32];
        const std::uint32_t strand = graph.threads[site.thread].strand;
        if (graph.strands[strand].main != strand) continue;
        SampleSum& all = samples[site.place][static_cast<FrameId>(key)];
        all = {all.ns + sum.ns, all.sum_of_squares + sum.sum_of_squares};
    }
    PlaceNames places{graph, paths, false};
    std::map<std::string, PlaceTotals> by_text;
    for (PlaceId place = Place::unknown + 1; place < times.by_place.size(); ++place) {
        auto [busy_ns, waiting_ns] = times.by_place[place];
        SampleSum all;
        for (const auto& [frame, sum] : samples[place])
            all = {all.ns + sum.ns, all.sum_of_squares + sum.sum_of_squares};
        if (all.ns > 0) {
            const bool has_run = busy_ns - all.ns < 3 * std::sqrt(all.sum_of_squares);
            const double sampled_ns = has_run ? busy_ns : all.ns;
            for (const auto& [frame, sum] : samples[place])
                by_text[places.path_text(graph.places[place].path, frame)].busy_ns += sampled_ns * sum.ns / all.ns;
            busy_ns -= sampled_ns;
        }
        if (busy_ns + waiting_ns <= 0) continue;
        PlaceTotals& totals = by_text[places[place]];
        totals = {totals.busy_ns + busy_ns, totals.waiting_ns + waiting_ns};
    }
    std::vector<PlaceShare> profile;
    profile.reserve(by_text.size());
    const auto ranks = static_cast<double>(graph.rank_count);
    for (const auto& [text, totals] : by_text)
        profile.push_back({text, std::llround(totals.busy_ns / ranks), std::llround(totals.waiting_ns / ranks)});
    return profile;
}

void name_main_functions(const CallGraph& graph, const Sites& sites, const CallPaths& paths, PlaceNames& places,
                         std::vector<CriticalShare>& shares) {
    constexpr std::size_t most_named = 16;
    if (graph.samples.empty()) return;
    for (CriticalShare& share : std::span{shares}.first(std::min(shares.size(), most_named))) {
        std::vector<SiteId> own;
        double ns = 0;
        for (SiteId id = 0; id < graph.sites.size(); ++id) {
            if (graph.threads[graph.sites[id].thread].rank != share.rank ||
                places[graph.sites[id].place] != share.place)
                continue;
            own.push_back(id);
            ns += sites.times[id].sum_ns - graph.sites[id].ready_ns;
        }
        // Samples are only those of the selected range.
        const bool is_whole = graph.range.begin <= graph.calls[0].entry_ns &&
                              graph.range.end >= graph.calls[graph.calls.size() - 1].entry_ns;
        const FrameId frame = find_main_function(graph, paths, own, is_whole ? ns : static_cast<double>(share.ns));
        if (frame != no_frame) share.function = paths.names()[paths[frame].function].text;
    }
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

Diagnosis diagnose(CallGraph& graph, const CallPaths& paths, MessageObserver& observer, unsigned jobs) {
    make_strands(graph);
    const Waits waits = find_waits(graph);
    LargeArray<double> scratch{graph.store}, other_scratch{graph.store};
    scratch.grow_to(graph.calls.size());
    other_scratch.grow_to(graph.calls.size());

    Diagnosis diagnosis{
        .rank_count = graph.rank_count, .has_pauses = graph.has_pauses, .has_all_calls = graph.chooses_all};
    PlaceNames places{graph, paths, true};
    JobTimes times;
    std::vector<double> critical_ns;
    Int128 waited_ns = 0;
    std::vector<PoolPhase> phases;
    const auto measure = [&] {
        waited_ns = report_waits(graph, paths, places, observer);
        times = measure_ranks(graph);
        diagnosis.profile = describe_profile(graph, times, paths);
        diagnosis.run_ns = std::ranges::max(times.of_all_calls, {}, &RankTimes::run_ns).run_ns;
        diagnosis.efficiency = find_efficiency(graph, times, diagnosis.run_ns, other_scratch);
        critical_ns = critical_path(graph);
        diagnosis.critical_path = describe_critical_path(graph, critical_ns, places);
        phases = find_pool_phases(graph, paths, other_scratch);
    };
    std::optional<Sites> sites;
    Blame blame;
    const auto find_causes = [&] { blame = find_blame(graph, waits, sites.emplace(graph), scratch); };
    std::atomic<int> next = 0;
    run_workers(graph.calls.size() < least_shared_calls ? 1 : std::min(jobs, 2U), [&] {
        for (int task = next++; task < 2; task = next++) task == 0 ? measure() : find_causes();
    });

    name_main_functions(graph, *sites, paths, places, diagnosis.critical_path);
    const Pools pools = compare_workers(graph, *sites, std::move(phases));
    diagnosis.sharing_ranks = sharing_ranks(graph, pools);
    move_blame_to_slow_workers(graph, *sites, pools, blame);
    assign_blame(graph, blame, waited_ns, times, diagnosis);
    for (std::size_t strand = 0; strand < graph.strands.size(); ++strand) {
        if (times.is_listed[strand] || times.selected[strand].caused_ns != 0)
            diagnosis.ranks.push_back(times.selected[strand]);
    }
    const Ns least_saving_ns = find_least_saving(graph, diagnosis.run_ns);
    diagnosis.least_saving_ns = least_saving_ns;
    diagnosis.delays =
        find_uneven_regions(graph, *sites, paths, observer.idle_threads(graph.origin), least_saving_ns, scratch);
    CrowdedHosts hosts{graph, *sites};
    for (const FoundDelay& found :
         find_delays(graph, *sites, pools, hosts, blame, critical_ns, least_saving_ns, scratch)) {
        Delay delay = describe(graph, *sites, hosts, paths, found, places, least_saving_ns);
        if (!std::ranges::all_of(delay.parts, &Delay::Part::lacks_cores)) diagnosis.delays.push_back(std::move(delay));
    }
    std::ranges::stable_sort(diagnosis.delays, std::greater{}, &Delay::saving_ns);
    return diagnosis;
}

}  // namespace weft::analysis
