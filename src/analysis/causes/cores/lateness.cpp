#include "analysis/causes/cores/lateness.hpp"

#include <map>
#include <span>

namespace weft::analysis {
namespace {

struct SlowThread {
    double excess_ns = 0, ready_ns = 0;
    // How much longer it takes with a core than the median of the other threads that have a part in that work.
    double running_excess_ns = 0;
};

std::map<std::uint32_t, SlowThread> slow_threads(const CallGraph& graph, const Sites& sites, const SlowPlace& slow) {
    const auto visit_ns = [&](SiteId id) {
        return (sites.times[id].sum_ns - graph.sites[id].ready_ns) /
               static_cast<double>(std::max<std::uint64_t>(sites.times[id].visits, 1));
    };
    std::map<PlaceId, std::vector<double>> others;
    std::vector<bool> is_slow(graph.sites.size());
    for (const SlowSite& site : slow.sites) {
        is_slow[site.id] = true;
        if (graph.places[graph.sites[site.id].place].kind == Place::Kind::work) others[graph.sites[site.id].place];
    }
    for (SiteId id = 0; id < graph.sites.size(); ++id) {
        const auto place = others.find(graph.sites[id].place);
        if (place != others.end() && !is_slow[id]) place->second.push_back(visit_ns(id));
    }
    for (auto& [place, times] : others) std::ranges::sort(times);
    std::map<std::uint32_t, SlowThread> threads;
    for (const SlowSite& site : slow.sites) {
        SlowThread& thread = threads[graph.sites[site.id].thread];
        thread.excess_ns += site.excess_ns;
        thread.ready_ns += graph.sites[site.id].ready_ns;
        const std::vector<double>& all = others[graph.sites[site.id].place];
        const std::span busy{std::ranges::lower_bound(all, idle_share * visit_ns(site.id)), all.end()};
        // Where all others are idle, they are the measure.
        const std::span<const double> peers = busy.empty() ? std::span{all} : busy;
        if (!peers.empty())
            thread.running_excess_ns +=
                (visit_ns(site.id) - peers[peers.size() / 2]) * static_cast<double>(sites.times[site.id].visits);
    }
    return threads;
}

}  // namespace

bool is_only_short_of_cores(const CallGraph& graph, const Sites& sites, const CrowdedHosts& hosts,
                            const SlowPlace& slow, Ns least_saving_ns) {
    double ready_ns = 0, crowded_ns = 0;
    for (const SlowSite& site : slow.sites) {
        ready_ns += hosts.stalled_ns(site.id);
        if (hosts.contains(site.id)) crowded_ns += site.ns;
    }
    const double excess_ns = slow.excess_ns(), least_ns = static_cast<double>(least_saving_ns);
    // Ranks that share a core share its caches too, which slows some a little more than others.
    if (excess_ns < 0.05 * crowded_ns) return true;
    if (ready_ns < 0.7 * excess_ns && (ready_ns < 0.3 * excess_ns || excess_ns - ready_ns >= least_ns)) return false;
    double running_excess_ns = 0;
    for (const auto& [id, thread] : slow_threads(graph, sites, slow)) running_excess_ns += thread.running_excess_ns;
    return running_excess_ns < std::max(0.1 * excess_ns, least_ns);
}

void drop_threads_short_of_cores(const CallGraph& graph, const Sites& sites, SlowPlace& slow) {
    if (std::ranges::all_of(slow.sites, [&](const SlowSite& site) { return graph.sites[site.id].ready_ns == 0; }))
        return;
    const std::map<std::uint32_t, SlowThread> threads = slow_threads(graph, sites, slow);
    double most_ns = 0;
    for (const auto& [id, thread] : threads) {
        if (thread.running_excess_ns >= 0.25 * thread.excess_ns) most_ns = std::max(most_ns, thread.running_excess_ns);
    }
    if (most_ns == 0) return;
    std::erase_if(slow.sites, [&](const SlowSite& site) {
        const SlowThread& thread = threads.at(graph.sites[site.id].thread);
        return thread.ready_ns >= 0.7 * thread.excess_ns && thread.running_excess_ns < 0.1 * most_ns;
    });
}

}  // namespace weft::analysis
