#include "analysis/causes/cores/crowded_hosts.hpp"

#include <cmath>

namespace weft::analysis {

CrowdedHosts::CrowdedHosts(CallGraph& graph, const Sites& sites) : graph_(graph), sites_(sites) {
    find_hosts();
    if (empty()) return;
    work_ns_ = work_cut_by(std::vector(graph.sites.size(), Cut::whole()));
    sampled_ns_.resize(graph.sites.size());
    // The cores are counted for each rank's first thread, and so is the CPU time.
    std::map<std::int32_t, std::uint32_t> first_threads;
    for (std::uint32_t id = 0; id < graph.threads.size(); ++id) first_threads.try_emplace(graph.threads[id].rank, id);
    for (const auto& [key, sum] : graph.samples) {
        const std::uint32_t thread = graph.sites[key >> 32].thread;
        if (first_threads[graph.threads[thread].rank] == thread) sampled_ns_[key >> 32] += sum.ns;
    }
    find_sleeping_sites();
    freed_.grow_to(graph.calls.size());

    StallSums sums = sweep_stalls(graph, crowd_, std::vector<Cut>(graph.sites.size()), freed_);
    standstill_ns_ = std::move(sums.standstill_ns);
    // Where ranks mostly stall while no other works, the cores go to ranks that spin as they wait, or to other
    // programs. Those would take a freed core too.
    for (std::size_t host = 0; host < core_ns_.size(); ++host)
        crowd_.yields_cores[host] = sums.shares_beside_work[host] > 0.5;
}

void CrowdedHosts::find_hosts() {
    std::vector<double> ready_ns(graph_.strands.size());
    for (const CallGraph::Thread& thread : graph_.threads) ready_ns[thread.strand] += thread.ready_ns;
    std::map<std::string_view, std::vector<std::uint32_t>> strands_by_host;
    for (std::uint32_t strand = 0; strand < graph_.strands.size(); ++strand) {
        const auto host = graph_.hosts.find(graph_.strands[strand].rank);
        if (host != graph_.hosts.end() && graph_.strands[strand].main == strand)
            strands_by_host[host->second].push_back(strand);
    }
    Interval run{INT64_MAX, INT64_MIN};
    for (const Strand& strand : graph_.strands)
        run = {std::min(run.begin, graph_.at(strand.begin).exit_ns),
               std::max(run.end, graph_.at(strand.end - 1).entry_ns)};
    run_ns_ = (run & graph_.range).length();
    crowd_.host_of_strand.assign(graph_.strands.size(), Crowd::no_host);
    for (const auto& [name, strands] : strands_by_host) {
        double host_ready_ns = 0;
        for (const std::uint32_t id : strands) host_ready_ns += ready_ns[id];
        const double all_ns = static_cast<double>(run_ns_) * static_cast<double>(strands.size());
        if (host_ready_ns < least_share * all_ns || host_ready_ns >= all_ns) continue;
        for (const std::uint32_t id : strands) crowd_.host_of_strand[id] = static_cast<std::uint32_t>(core_ns_.size());
        core_ns_.push_back(all_ns - host_ready_ns);
    }
    crowd_.yields_cores.resize(core_ns_.size());
}

std::vector<double> CrowdedHosts::work_cut_by(const std::vector<Cut>& cuts) const {
    std::vector<double> by_site(graph_.sites.size());
    Sweep sweep{graph_.store};
    for (CallId id = 0; id < graph_.calls.size(); ++id) {
        sweep.reach(id);
        const double share = graph_.work_interval(graph_.calls[id]).share_in(graph_.range);
        for (auto [index, end] = graph_.work_before(id); index < end; ++index) {
            const Activity& activity = graph_.activities[index];
            by_site[activity.site] += share * cuts[activity.site].ns_of(activity);
        }
    }
    return by_site;
}

// A site sleeps only if its samples fall short by more than chance. A selection of ranks or threads leaves samples out.
void CrowdedHosts::find_sleeping_sites() {
    crowd_.awake_shares.assign(graph_.sites.size(), 1);
    if (graph_.all_samples.ns <= 0 || !graph_.chooses_all) return;
    const double sample_ns = graph_.all_samples.sum_of_squares / graph_.all_samples.ns;
    for (SiteId id = 0; id < graph_.sites.size(); ++id) {
        const double ns = work_ns_[id] * (1 - graph_.sites[id].ready_ns / std::max(sites_.times[id].sum_ns, 1.0));
        if (ns > 0 && ns - sampled_ns_[id] > 3 * std::sqrt(ns * sample_ns))
            crowd_.awake_shares[id] = sampled_ns_[id] / ns;
    }
}

double CrowdedHosts::stalled_ns(SiteId site) const {
    if (!contains(site)) return graph_.sites[site].ready_ns;
    // Ranks give up their cores in calls. In short ones, that costs more in switches and in stalls too brief to be read
    // than the call itself does.
    constexpr double short_call_ns = 1e6;
    const bool is_call = graph_.places[graph_.sites[site].place].kind == Place::Kind::call;
    if (is_call && sites_.times[site].mean_ns() < short_call_ns) return sites_.times[site].sum_ns;
    return std::max(graph_.sites[site].ready_ns, standstill_ns_[site]);
}

// A host has had as many cores as its ranks have got on average, which allows for quotas and other programs.
Ns CrowdedHosts::most_saving_ns(const std::vector<Cut>& cuts) const {
    if (empty()) return INT64_MAX;
    const std::vector<double> cut_ns = cuts.empty() ? std::vector<double>(graph_.sites.size()) : work_cut_by(cuts);
    // A cut leaves what the other ranks take, with their stalls, and so at most their share of CPU time.
    struct Uncut {
        double work_ns = 0, sampled_ns = 0;
    };
    std::vector<Uncut> by_place(graph_.places.size());
    for (SiteId id = 0; id < graph_.sites.size(); ++id) {
        if (cut_ns[id] != 0) continue;
        by_place[graph_.sites[id].place].work_ns += work_ns_[id];
        by_place[graph_.sites[id].place].sampled_ns += sampled_ns_[id];
    }
    std::vector<double> left_ns(core_ns_.size());
    for (SiteId id = 0; id < graph_.sites.size(); ++id) {
        if (!contains(id) || work_ns_[id] <= 0) continue;
        double cpu_share = sampled_ns_[id] / work_ns_[id];
        if (const Uncut& peers = by_place[graph_.sites[id].place]; cut_ns[id] > 0 && peers.work_ns > 0)
            cpu_share = std::min(cpu_share, peers.sampled_ns / peers.work_ns);
        left_ns[host_of(id)] += cpu_share * (work_ns_[id] - cut_ns[id]);
    }
    double busiest_share = 0;
    for (std::size_t host = 0; host < core_ns_.size(); ++host)
        busiest_share = std::max(busiest_share, left_ns[host] / core_ns_[host]);
    return std::llround(static_cast<double>(run_ns_) * (1 - std::min(busiest_share, 1.0)));
}

Ns CrowdedHosts::saving_of(const std::vector<Cut>& cuts, LargeArray<double>& scratch, const Pools* pools) {
    if (empty()) return replay(graph_, cuts, scratch, pools);
    sweep_stalls(graph_, crowd_, cuts, freed_);
    return std::min(replay(graph_, cuts, scratch, pools, &freed_), most_saving_ns(cuts));
}

}  // namespace weft::analysis
