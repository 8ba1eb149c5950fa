#include "analysis/causes/pools/workers.hpp"

#include <cmath>
#include <map>

namespace weft::analysis {
namespace {

// In standard deviations. Chance gives more to one in 30,000.
constexpr double least_significance = 4;

// Times are compared by their logarithms, in which a few large tasks do not drown the rest.
struct Logarithms {
    void add(double value) { *this = {count + 1, sum + value, sum_of_squares + value * value, std::max(most, value)}; }
    // Of the count and the sum.
    Logarithms without_most() const { return count > 1 ? Logarithms{count - 1, sum - most} : *this; }
    double mean() const { return sum / count; }
    double scatter() const { return std::max(sum_of_squares - sum * mean(), 0.0); }

    double count = 0, sum = 0, sum_of_squares = 0, most = -HUGE_VAL;
};

// A site's visits, beside those to its place that were handed out at about the same time. Tasks may be sorted by size.
struct Pace {
    void add(const Pace& other) {
        ratios.count += other.ratios.count;
        ratios.sum += other.ratios.sum;
        ns += other.ns;
        usual_ns += other.usual_ns;
    }
    double slowness() const { return ns / usual_ns; }

    Logarithms ratios;
    double ns = 0, usual_ns = 0;
};

// Calls `visit` with each visit to a place in the phase's tasks, and the time that its neighbours take.
template <class Visit>
void visit_work(CallGraph& graph, const PoolPhase& phase, const Visit& visit) {
    // With fixed shares, large tasks are a fault of the worker that has them.
    if (phase.shares == PoolPhase::Shares::fixed) return;
    std::map<PlaceId, std::vector<Activity*>> by_place;
    Sweep sweep{graph.store};
    for (const PoolTask& task : phase.tasks) {
        sweep.reach(graph.by_strand[task.take]);
        for (std::uint32_t position = task.take + 1; position <= phase.end_of(task); ++position) {
            for (auto [index, end] = graph.work_before(graph.by_strand[position]); index < end; ++index) {
                Activity& activity = graph.activities[index];
                if (activity.ns >= 1 && graph.place_of(activity).kind == Place::Kind::work)
                    by_place[graph.sites[activity.site].place].push_back(&activity);
            }
        }
    }
    const std::size_t reach = std::max<std::size_t>(phase.workers.size(), 8);
    for (const auto& [place, visits] : by_place) {
        std::vector<double> sums{0};
        for (const Activity* activity : visits) {
            sweep.reach(static_cast<std::uint32_t>(sums.size()));
            sums.push_back(sums.back() + std::log(activity->ns));
        }
        for (std::size_t index = 0; index < visits.size(); ++index) {
            sweep.reach(static_cast<std::uint32_t>(index));
            const std::size_t first = index - std::min(index, reach), end = std::min(index + reach + 1, visits.size());
            visit(*visits[index], std::exp((sums[end] - sums[first]) / static_cast<double>(end - first)));
        }
    }
}

// What is known of a place once its slow workers are set aside.
struct Norm {
    double slowness = 1, mean = 0, deviation = 0;  // the last two are of the logarithms
};

Norm find_slow_sites(std::vector<SiteId> ids, const std::vector<Pace>& paces, Pools& pools) {
    constexpr double least_slowness = 1.03;
    Pace rest;
    double scatter = 0;
    for (const SiteId id : ids) {
        rest.add(paces[id]);
        scatter += paces[id].ratios.scatter();
    }
    const double freedom = rest.ratios.count - static_cast<double>(ids.size());
    if (freedom < 2) return {rest.slowness(), rest.ratios.mean(), HUGE_VAL};
    // A deviation that rests on few visits may be too low.
    const double deviation = std::sqrt(scatter / freedom) * (1 + 4 / freedom);
    std::ranges::sort(ids, {}, [&](SiteId id) { return paces[id].ratios.mean(); });
    // Slow workers would hide each other, so each is compared with the quicker ones. Those with a quarter of the visits
    // are taken for usual: fewer may be quick by chance.
    const double least_count = rest.ratios.count / 4;
    rest = {};
    std::vector<SiteId> slow;
    for (const SiteId id : ids) {
        const Pace& own = paces[id];
        // One stall does not make a worker slow.
        const Logarithms ratios = own.ratios.without_most();
        const bool is_slow = rest.ratios.count >= least_count && own.slowness() > least_slowness * rest.slowness() &&
                             ratios.mean() - rest.ratios.mean() >
                                 least_significance * deviation * std::sqrt(1 / ratios.count + 1 / rest.ratios.count);
        is_slow ? slow.push_back(id) : rest.add(own);
    }
    for (const SiteId id : slow)
        pools.sites[id]->slow_share = std::max(1 - rest.slowness() / paces[id].slowness(), 0.0);
    return {rest.slowness(), rest.ratios.mean(), deviation};
}

double mean_task_ns(const CallGraph& graph, const PoolPhase& phase) {
    double ns = 0;
    for (const PoolTask& task : phase.tasks)
        ns += static_cast<double>(busy_between(graph.at(task.take), graph.at(phase.end_of(task))));
    return ns / static_cast<double>(phase.tasks.size());
}

// Of the sites that are visited mostly within phases.
void find_work_of_masters(CallGraph& graph, const Sites& sites, Pools& pools) {
    struct Within {
        double ns = 0, task_ns = 0;
    };
    std::map<SiteId, Within> by_site;
    Sweep sweep{graph.store};
    for (const PoolPhase& phase : pools.phases) {
        if (!phase.has_master()) continue;
        const double task_ns = mean_task_ns(graph, phase);
        const bool gives = pools.sharing[graph.at(phase.tasks[0].hand_out).strand].gives;
        const std::uint32_t last =
            gives ? std::ranges::max(phase.tasks, {}, &PoolTask::receipt).receipt : phase.tasks.back().hand_out;
        // Its first task may come before the poll and the receive that lead to the first hand-out.
        const std::uint32_t first = phase.tasks[0].hand_out, begin = graph.strands[graph.at(first).strand].begin;
        for (std::uint32_t position = first + 1 - (gives ? std::min(first - begin, 4U) : 0); position <= last;
             ++position) {
            const CallId id = graph.by_strand[position];
            sweep.reach(id);
            // Work that leads to a hand-out is for that task.
            if (gives && std::ranges::binary_search(phase.tasks, position, {}, &PoolTask::hand_out)) continue;
            for (auto [index, own] = graph.work_before(id); index <= own; ++index) {
                const Activity& activity = graph.activities[index];
                if (graph.place_of(activity).kind != Place::Kind::work && !(gives && graph.calls[id].is_poll)) continue;
                Within& within = by_site[activity.site];
                within = {within.ns + activity.ns, std::max(within.task_ns, task_ns)};
            }
        }
    }
    for (const auto& [id, within] : by_site) {
        const SiteTimes& times = sites.times[id];
        if (within.ns <= times.sum_ns / 2) continue;
        if (pools.sharing[graph.threads[graph.sites[id].thread].strand].gives) {
            // It may do a few in a row before anyone asks.
            if (times.mean_ns() < 3 * within.task_ns) pools.own_tasks.insert(id);
        } else if (times.deviation_ns() < 0.6 * times.mean_ns()) {
            pools.services.insert(id);
        }
    }
}

// Nobody need wait for a worker that starts late, since the others do its tasks. So no blame leads to it.
std::map<SiteId, double> find_late_starts(const CallGraph& graph, const Sites& sites, const Pools& pools) {
    std::map<PlaceId, std::set<SiteId>> by_place;
    // Back to the last call that has needed another rank.
    const auto add_work_before = [&](std::uint32_t position) {
        for (CallId id = graph.by_strand[position]; id != no_call;) {
            for (auto [index, end] = graph.work_before(id); index < end; ++index) {
                const Activity& activity = graph.activities[index];
                if (graph.place_of(activity).kind == Place::Kind::work && !pools.is_in_tasks(activity.site))
                    by_place[graph.sites[activity.site].place].insert(activity.site);
            }
            id = graph.previous(graph.calls[id]);
            if (id != no_call && graph.calls[id].first_dependency != Dependency::none) return;
        }
    };
    for (const PoolPhase& phase : pools.phases) {
        if (phase.shares != PoolPhase::Shares::on_demand) continue;
        for (const PoolPhase::Worker& worker : phase.workers) add_work_before(phase.tasks[worker.first_task].take);
        for (const std::uint32_t question : phase.latecomers) add_work_before(question);
    }
    std::map<SiteId, double> late_starts;
    for (const auto& [place, ids] : by_place) {
        std::vector<double> means_ns;
        for (const SiteId id : ids) means_ns.push_back(sites.times[id].mean_ns());
        std::ranges::sort(means_ns);
        const double usual_ns = means_ns[(means_ns.size() - 1) / 2], most_ns = means_ns.back() - usual_ns;
        for (const SiteId id : ids) {
            if (sites.times[id].mean_ns() - usual_ns > std::max(usual_ns, most_ns) / 4) late_starts[id] = usual_ns;
        }
    }
    return late_starts;
}

}  // namespace

Pools compare_workers(CallGraph& graph, const Sites& sites, std::vector<PoolPhase> phases) {
    Pools pools{std::move(phases)};
    pools.sharing = find_sharing(graph);
    pools.has_other_demand = has_other_demand(graph, pools.phases);
    if (pools.phases.empty()) return pools;
    std::vector<Pace> paces(graph.sites.size());
    for (const PoolPhase& phase : pools.phases) {
        visit_work(graph, phase, [&](const Activity& activity, double usual_ns) {
            Pace& pace = paces[activity.site];
            pace.ratios.add(std::log(activity.ns / usual_ns));
            pace.ns += activity.ns;
            pace.usual_ns += usual_ns;
        });
    }
    pools.sites.resize(graph.sites.size());
    std::map<PlaceId, std::vector<SiteId>> by_place;
    for (SiteId id = 0; id < paces.size(); ++id) {
        if (paces[id].ns <= sites.times[id].sum_ns / 2) continue;
        pools.sites[id].emplace();
        by_place[graph.sites[id].place].push_back(id);
    }
    std::vector<Norm> norms(graph.places.size());
    for (const auto& [place, ids] : by_place) norms[place] = find_slow_sites(ids, paces, pools);

    for (const PoolPhase& phase : pools.phases) {
        visit_work(graph, phase, [&](Activity& activity, double usual_ns) {
            std::optional<TaskSite>& site = pools.sites[activity.site];
            if (!site) return;
            const Norm& norm = norms[graph.sites[activity.site].place];
            const double own_ns = activity.ns * (1 - site->slow_share);
            const bool is_stall = std::log(own_ns / usual_ns) - norm.mean > least_significance * norm.deviation &&
                                  own_ns > 2 * norm.slowness * usual_ns;
            activity.excess_ns = is_stall ? static_cast<float>(activity.ns - norm.slowness * usual_ns) : 0;
            site->has_stalls |= is_stall;
        });
    }
    find_work_of_masters(graph, sites, pools);
    pools.late_starts = find_late_starts(graph, sites, pools);
    return pools;
}

}  // namespace weft::analysis
