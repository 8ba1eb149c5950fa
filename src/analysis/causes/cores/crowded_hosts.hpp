// What a change of the program does on hosts whose ranks take turns at the cores.
#pragma once

#include "analysis/causes/cores/stall_sweep.hpp"
#include "analysis/causes/sites.hpp"

namespace weft::analysis {

// Mending one rank there frees a core for the others, but no change makes their work take less than the cores allow.
class CrowdedHosts {
public:
    // A host is crowded if its ranks lack a core for this share of their time.
    static constexpr double least_share = 0.1;

    CrowdedHosts(CallGraph& graph, const Sites& sites);

    bool empty() const { return core_ns_.empty(); }
    bool contains(SiteId site) const { return host_of(site) != Crowd::no_host; }
    // The site's time without a core. For a transfer, that includes the time in which its partners may have had none.
    double stalled_ns(SiteId site) const;
    // As replay(), with the two effects above.
    Ns saving_of(const std::vector<Cut>& cuts, LargeArray<double>& scratch, const Pools* pools);
    // What the cores allow. Without cuts, that is for work that only moves between ranks.
    Ns most_saving_ns(const std::vector<Cut>& cuts) const;

private:
    void find_hosts();
    // By site, in the selected range.
    std::vector<double> work_cut_by(const std::vector<Cut>& cuts) const;
    void find_sleeping_sites();
    std::uint32_t host_of(SiteId site) const {
        return crowd_.host_of_strand[graph_.threads[graph_.sites[site].thread].strand];
    }

    CallGraph& graph_;
    const Sites& sites_;
    Ns run_ns_ = 0;                // of the job, in the selected range
    std::vector<double> core_ns_;  // by host: the time in that for which its ranks have not lacked a core, summed
    Crowd crowd_;
    std::vector<double> work_ns_, sampled_ns_;  // by site, in the selected range
    std::vector<double> standstill_ns_;         // by site
    LargeArray<Stalls> freed_{graph_.store};
};

}  // namespace weft::analysis
