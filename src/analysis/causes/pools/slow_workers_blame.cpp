#include "analysis/causes/pools/slow_workers_blame.hpp"

namespace weft::analysis {
namespace {

// By strand. The workers of one master or of the counters are a team, and otherwise peers are.
std::vector<std::uint64_t> find_teams(const CallGraph& graph, const Sites& sites, const Pools& pools) {
    std::vector<std::uint64_t> teams = sites.roles;
    for (const PoolPhase& phase : pools.phases) {
        if (phase.shares == PoolPhase::Shares::fixed) continue;
        const std::uint32_t master = phase.has_master() ? graph.at(phase.tasks[0].hand_out).strand : PoolTask::none;
        for (std::size_t asker = 0; asker < phase.asker_count(); ++asker)
            teams[graph.at(phase.last_question_of(asker)).strand] = master;
    }
    return teams;
}

double excess_ns_of(const Sites& sites, const Pools& pools, SiteId id) {
    const SiteTimes& times = sites.times[id];
    const auto visits = static_cast<double>(times.visits);
    if (pools.is_in_tasks(id)) return pools.sites[id]->slow_share * times.sum_ns;
    const auto late = pools.late_starts.find(id);
    return late != pools.late_starts.end() ? times.sum_ns - late->second * visits : times.steady_excess_ns * visits;
}

// By site. A worker that is hardly slower than the rest has none, or it would get blame out of all proportion.
std::vector<double> find_excess(const CallGraph& graph, const Sites& sites, const Pools& pools) {
    constexpr double least_slow_share = 0.1;
    std::vector<double> by_site(graph.sites.size());
    for (const std::vector<SiteId>& ids : sites.by_thread) {
        double work_ns = 0, net_excess_ns = 0;
        for (const SiteId id : ids) {
            if (graph.places[graph.sites[id].place].kind != Place::Kind::work) continue;
            by_site[id] = excess_ns_of(sites, pools, id);
            work_ns += sites.times[id].sum_ns;
            net_excess_ns += by_site[id];
            if (!pools.is_in_tasks(id)) net_excess_ns += std::min(sites.times[id].excess_over_peers_ns(), 0.0);
        }
        if (net_excess_ns >= least_slow_share * work_ns) continue;
        for (const SiteId id : ids) by_site[id] = 0;
    }
    return by_site;
}

}  // namespace

void move_blame_to_slow_workers(const CallGraph& graph, const Sites& sites, const Pools& pools, Blame& blame) {
    struct Team {
        double excess_ns = 0, moved_ns = 0;
    };
    const std::vector<std::uint64_t> keys = find_teams(graph, sites, pools);
    const std::vector<double> excess_ns = find_excess(graph, sites, pools);
    std::map<std::uint64_t, Team> teams;
    const auto team_of = [&](SiteId id) -> Team& { return teams[keys[graph.threads[graph.sites[id].thread].strand]]; };
    for (SiteId id = 0; id < graph.sites.size(); ++id) team_of(id).excess_ns += excess_ns[id];
    for (SiteId id = 0; id < graph.sites.size(); ++id) {
        if (team_of(id).excess_ns <= 0) continue;
        SiteBlame& site = blame.by_site[id];
        const bool is_drawn = pools.is_in_tasks(id) && !pools.sites[id]->has_stalls;
        const double ns = is_drawn ? site.caused_ns : std::min(site.from_coordinators_ns, site.caused_ns);
        site.caused_ns -= ns;
        team_of(id).moved_ns += ns;
    }
    for (SiteId id = 0; id < graph.sites.size(); ++id) {
        if (excess_ns[id] > 0)
            blame.by_site[id].caused_ns += team_of(id).moved_ns * excess_ns[id] / team_of(id).excess_ns;
    }
}

}  // namespace weft::analysis
