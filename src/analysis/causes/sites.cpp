#include "analysis/causes/sites.hpp"

#include <cmath>
#include <numeric>
#include <span>

#include "analysis/flat_map.hpp"

namespace weft::analysis {
namespace {

std::vector<std::uint64_t> find_roles(const CallGraph& graph) {
    std::vector<std::pair<std::uint32_t, std::uint64_t>> successions;
    for (const Site& site : graph.sites) {
        const Place& place = graph.places[site.place];
        if (place.kind == Place::Kind::work) successions.emplace_back(graph.threads[site.thread].strand, place.callees);
    }
    std::ranges::sort(successions);
    successions.erase(std::unique(successions.begin(), successions.end()), successions.end());
    std::vector<std::uint64_t> roles(graph.strands.size());
    for (const auto& [strand, calls] : successions) roles[strand] = MixingHash{}(roles[strand] + MixingHash{}(calls));
    return roles;
}

void add_visits(const CallGraph& graph, std::vector<SiteTimes>& times, const std::vector<float>& least_ns) {
    // The last ones are those of the ends of strands.
    const auto count = static_cast<std::uint32_t>(graph.activities.size() - graph.strands.size());
    Sweep sweep{graph.store};
    for (std::uint32_t index = 0; index < count; ++index) {
        sweep.reach(index);
        const Activity& activity = graph.activities[index];
        if (activity.ns < least_ns[activity.site]) continue;
        SiteTimes& site = times[activity.site];
        const double ns = activity.ns;
        ++site.visits;
        site.sum_ns += ns;
        site.sum_of_squares += ns * ns;
    }
}

double error_of_mean_ns(const SiteTimes& site) {
    return site.deviation_ns() / std::sqrt(static_cast<double>(site.visits - 1));
}

// `peers` are in the order of their means.
void compare(std::vector<SiteTimes>& times, std::span<const SiteId> peers) {
    const double median_ns = times[peers[(peers.size() - 1) / 2]].mean_ns();
    while (times[peers.front()].mean_ns() < idle_share * median_ns) peers = peers.subspan(1);
    const double typical_ns = times[peers[(peers.size() - 1) / 2]].mean_ns();
    const SiteTimes& quartile = times[peers[(peers.size() - 1) / 4]];
    const double least_ns = times[peers.front()].mean_ns(), step_ns = typical_ns - quartile.mean_ns();
    // Work that grows from rank to rank, as in a triangular loop, has no usual time. The quickest is the measure there,
    // unless it lies far below the slope.
    const bool is_graded = peers.size() > 4 && quartile.visits >= 3 && quartile.mean_ns() - least_ns <= 2 * step_ns &&
                           step_ns > std::max(0.05 * quartile.mean_ns(), 4 * error_of_mean_ns(quartile));
    const double quick_ns = is_graded ? least_ns : quartile.mean_ns();
    // With enough peers, their own scatter shows what is chance too. The quartile is 0.67 deviations from the median.
    const double scatter_ns = peers.size() >= 8 && !is_graded ? 1.5 * step_ns : 0;
    for (const SiteId peer : peers) {
        SiteTimes& site = times[peer];
        site.peer_count = static_cast<std::uint32_t>(peers.size());
        site.typical_ns = typical_ns;
        site.quick_ns = quick_ns;
        site.is_graded = is_graded;
        if (site.visits < 3) continue;
        const double mean_ns = site.mean_ns(), excess_ns = mean_ns - quick_ns;
        if (excess_ns > std::max(4 * std::max(error_of_mean_ns(site), scatter_ns), 0.02 * mean_ns))
            site.steady_excess_ns = excess_ns;
    }
}

void compare_across_roles(const CallGraph& graph, std::vector<SiteTimes>& times) {
    std::vector<std::vector<double>> by_place(graph.places.size());
    for (SiteId id = 0; id < times.size(); ++id) by_place[graph.sites[id].place].push_back(times[id].mean_ns());
    for (std::vector<double>& means_ns : by_place) std::ranges::sort(means_ns);
    for (SiteId id = 0; id < times.size(); ++id) {
        const std::vector<double>& all = by_place[graph.sites[id].place];
        const std::span busy{std::ranges::lower_bound(all, idle_share * times[id].mean_ns()), all.end()};
        if (busy.size() >= 2) times[id].common_ns = busy[(busy.size() - 1) / 2];
    }
}

}  // namespace

Sites::Sites(CallGraph& graph) : times(graph.sites.size()), by_thread(graph.threads.size()), roles(find_roles(graph)) {
    // One place may stand for a loop's body and for the moment between two calls in it. Those moments are no visits.
    add_visits(graph, times, std::vector<float>(times.size()));
    std::vector<SiteTimes> by_place(graph.places.size());
    for (SiteId id = 0; id < times.size(); ++id) {
        by_place[graph.sites[id].place].visits += times[id].visits;
        by_place[graph.sites[id].place].sum_ns += times[id].sum_ns;
    }
    std::vector<float> least_ns(times.size());
    for (SiteId id = 0; id < times.size(); ++id) {
        least_ns[id] =
            static_cast<float>(idle_share * std::min(by_place[graph.sites[id].place].mean_ns(), times[id].mean_ns()));
        times[id] = {};
    }
    add_visits(graph, times, least_ns);
    compare_across_roles(graph, times);

    const auto group_of = [&](SiteId id) {
        return std::pair{graph.sites[id].place, roles[graph.threads[graph.sites[id].thread].strand]};
    };
    std::vector<SiteId> order(times.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](SiteId id) { return std::pair{group_of(id), times[id].mean_ns()}; });
    for (const SiteId id : order) by_thread[graph.sites[id].thread].push_back(id);
    for (auto first = order.begin(); first != order.end();) {
        const auto last = std::find_if(first, order.end(), [&](SiteId id) { return group_of(id) != group_of(*first); });
        compare(times, {first, last});
        first = last;
    }
}

}  // namespace weft::analysis
