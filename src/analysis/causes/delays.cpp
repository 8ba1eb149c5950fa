#include "analysis/causes/delays.hpp"

#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <span>

#include "analysis/causes/cores/lateness.hpp"

namespace weft::analysis {
namespace {

// Each takes a replay.
constexpr std::size_t most_tried = 8;

bool are_alike(double one, double other) { return std::abs(one - other) < 0.25 * std::max(one, other); }

class DelayFinder {
public:
    DelayFinder(CallGraph& graph, const Sites& sites, const Blame& blame, const std::vector<double>& critical_ns,
                const Pools& pools, CrowdedHosts& hosts, LargeArray<double>& scratch)
        : graph_(graph),
          sites_(sites),
          times_(sites.times),
          blame_(blame.by_site),
          critical_ns_(critical_ns),
          pools_(pools),
          hosts_(hosts),
          scratch_(scratch),
          is_taken_(graph.sites.size()),
          by_place_(graph.places.size()),
          by_thread_(sites.by_thread) {
        for (SiteId id = 0; id < graph.sites.size(); ++id) {
            by_place_[graph.sites[id].place].push_back(id);
            is_taken_[id] = is_in_tasks(id) || pools.own_tasks.contains(id);
        }
    }

    std::vector<FoundDelay> find(Ns least_saving_ns) {
        std::vector<SlowPlace> late_starts = find_late_starts(least_saving_ns), places = find_slow_places();
        std::ranges::move(late_starts, std::back_inserter(places));
        add_slow_workers(places);
        measure(places);
        std::vector<FoundDelay> delays;
        for (SlowPlace& place : places) {
            if (!may_save(place, least_saving_ns)) continue;
            FoundDelay& delay = delays.emplace_back();
            delay.places.push_back(std::move(place));
            // The chain that has ended a pool is one of many that could have. On a crowded host, it may run through a
            // rank that waits for the slow one's core.
            if (!pools_.phases.empty() || !hosts_.empty() ||
                critical_excess_ns(delay.places[0]) >= static_cast<double>(least_saving_ns))
                delay.saving_ns = saving_of(delay.places);
        }
        join_those_that_hide_each_other(delays, least_saving_ns);
        add_slow_threads(delays, least_saving_ns);
        std::erase_if(delays, [&](const FoundDelay& delay) {
            return std::max(delay.saving_ns, shared_excess_ns(delay)) < least_saving_ns || !is_waited_for(delay);
        });
        for (FoundDelay& delay : delays) {
            for (const SlowPlace& place : delay.places)
                delay.is_lower_bound |=
                    std::ranges::any_of(place.sites, [&](const SlowSite& site) { return is_shared(site); });
            delay.saving_ns = std::max<Ns>(delay.saving_ns, 0);
            if (!delay.is_lower_bound && has_half_the_ranks(delay.places[0]))
                delay.even_saving_ns = even_saving_of(delay);
        }
        std::ranges::stable_sort(delays, std::greater{}, &FoundDelay::saving_ns);
        return delays;
    }

private:
    double visit_excess_ns(SiteId id) const {
        return blame_[id].mendable_ns > 0 ? blame_[id].weighted_excess / blame_[id].mendable_ns : 0;
    }

    double mean_excess_ns(SiteId id) const {
        return std::max(blame_[id].excess_ns / static_cast<double>(times_[id].visits), times_[id].steady_excess_ns);
    }

    // Sites are tried in the order of their blame. Noise is spread over many, and so comes late.
    std::vector<SlowPlace> find_slow_places() {
        std::vector<SiteId> order;
        for (SiteId id = 0; id < blame_.size(); ++id) {
            if (blame_[id].mendable_ns > 0) order.push_back(id);
        }
        std::ranges::stable_sort(order, std::greater{}, [&](SiteId id) { return blame_[id].mendable_ns; });
        std::vector<SlowPlace> places;
        for (const SiteId id : order) {
            if (places.size() == 8 * most_tried) break;
            if (!is_taken_[id]) places.push_back(gather_around(usual_form_of(id)));
        }
        std::ranges::stable_sort(places, std::greater{}, &SlowPlace::mendable_ns);
        places.resize(std::min(places.size(), most_tried));
        return places;
    }

    bool is_in_tasks(SiteId id) const { return pools_.is_in_tasks(id); }

    std::vector<SlowPlace> find_late_starts(Ns least_saving_ns) {
        std::map<PlaceId, SlowPlace> by_place;
        for (const auto& [id, usual_ns] : pools_.late_starts) {
            const double excess_ns = times_[id].sum_ns - usual_ns * static_cast<double>(times_[id].visits);
            if (excess_ns < static_cast<double>(least_saving_ns)) continue;
            SlowPlace& place = by_place[graph_.sites[id].place];
            place.named_places = {graph_.sites[id].place};
            take(place, id, {usual_ns, Cut::unlimited});
        }
        std::vector<SlowPlace> places;
        for (auto& [id, place] : by_place) {
            if (places.size() < most_tried) places.push_back(std::move(place));
        }
        return places;
    }

    bool is_shared(const SlowSite& site) const {
        const Sharing sharing = pools_.sharing[graph_.threads[graph_.sites[site.id].thread].strand];
        return pools_.has_other_demand || sharing.gives || sharing.takes;
    }

    // About what each rank would be spared if work changed hands freely. It takes others that run the same code.
    Ns shared_excess_ns(const FoundDelay& delay) const {
        double ns = 0;
        for (const SlowPlace& place : delay.places) {
            for (const SlowSite& site : place.sites) {
                if (is_shared(site) && by_place_[graph_.sites[site.id].place].size() > 1) ns += site.excess_ns;
            }
        }
        return std::llround(ns / static_cast<double>(graph_.rank_count));
    }

    bool has_half_the_ranks(const SlowPlace& place) const {
        std::set<std::int32_t> ranks;
        for (const SlowSite& site : place.sites) ranks.insert(graph_.threads[graph_.sites[site.id].thread].rank);
        return 2 * ranks.size() >= graph_.rank_count && ranks.size() < graph_.rank_count;
    }

    // Each thread that has a part in a place's work gets their mean. Tasks are spread as it is.
    Ns even_saving_of(const FoundDelay& delay) {
        std::vector<SlowPlace> places = delay.places;
        for (SlowPlace& place : places) {
            if (is_in_tasks(place.sites[0].id)) return 0;
            std::set<SiteId> known;
            std::set<PlaceId> variants;
            for (const SlowSite& site : place.sites) {
                known.insert(site.id);
                variants.insert(graph_.sites[site.id].place);
            }
            for (const PlaceId variant : variants) {
                for (const SiteId id : by_place_[variant]) {
                    if (!known.contains(id)) place.sites.push_back({id});
                }
            }
            add_up({&place, 1});
            even_out(place);
        }
        return std::min(saving_of(places), hosts_.most_saving_ns({}));
    }

    void even_out(SlowPlace& place) const {
        std::map<std::uint32_t, SlowSite> by_thread;
        double most_ns = 0;
        for (const SlowSite& site : place.sites) {
            SlowSite& sum = by_thread[graph_.sites[site.id].thread];
            sum.ns += site.ns;
            sum.excess_ns += site.excess_ns;
            most_ns = std::max(most_ns, sum.ns);
        }
        std::erase_if(by_thread, [&](const auto& entry) { return entry.second.ns <= idle_share * most_ns; });
        double mean_ns = 0;
        for (const auto& [thread, sum] : by_thread) mean_ns += sum.ns / static_cast<double>(by_thread.size());
        for (SlowSite& site : place.sites) {
            const auto sum = by_thread.find(graph_.sites[site.id].thread);
            if (sum == by_thread.end()) continue;
            const double left_ns = sum->second.ns - sum->second.excess_ns;
            site.cut = left_ns > idle_share * mean_ns ? site.cut : Cut{};
            site.cut.growth = mean_ns / (left_ns > idle_share * mean_ns ? left_ns : sum->second.ns) - 1;
        }
    }

    Cut cut_in_tasks(SiteId id) const {
        return {.most_found_ns = Cut::unlimited, .share = pools_.sites[id]->slow_share};
    }

    // Those that are always slow in a place make one cause, and those that have stalled there another.
    void add_slow_workers(std::vector<SlowPlace>& places) {
        std::vector<SlowPlace> found;
        for (const std::vector<SiteId>& ids : by_place_) {
            SlowPlace steady, stalled;
            for (const SiteId id : ids) {
                if (!is_in_tasks(id)) continue;
                const TaskSite& site = *pools_.sites[id];
                if (site.slow_share > 0 || site.has_stalls)
                    take(site.slow_share > 0 ? steady : stalled, id, cut_in_tasks(id));
            }
            for (SlowPlace* place : {&steady, &stalled}) {
                if (place->sites.empty()) continue;
                place->named_places = {graph_.sites[ids[0]].place};
                found.push_back(std::move(*place));
            }
        }
        std::ranges::stable_sort(found, std::greater{}, &SlowPlace::caused_ns);
        found.resize(std::min(found.size(), most_tried));
        std::ranges::move(found, std::back_inserter(places));
    }

    SiteId usual_form_of(SiteId id) const {
        for (const SiteId other : by_thread_[graph_.sites[id].thread]) {
            if (!is_taken_[other] && times_[other].visits > times_[id].visits && is_same_code(other, id)) return other;
        }
        return id;
    }

    // Another thread has the same fault if it causes waits of a like size, or is steadily slow as well.
    SlowPlace gather_around(SiteId worst) {
        SlowPlace slow{.named_places = {graph_.sites[worst].place}, .visit_excess_ns = visit_excess_ns(worst)};
        const double steady_ns = times_[worst].steady_excess_ns;
        for (const SiteId id : by_place_[graph_.sites[worst].place]) {
            if (is_taken_[id]) continue;
            const bool is_alike = blame_[id].mendable_ns > 0.2 * blame_[worst].mendable_ns &&
                                  visit_excess_ns(id) >= 0.4 * slow.visit_excess_ns;
            const double least_steady_ns = (times_[id].is_graded ? 0.05 : 0.15) * steady_ns;
            const bool is_steady = steady_ns > 0 && times_[id].steady_excess_ns >= least_steady_ns;
            std::optional<Cut> cut = is_steady ? std::nullopt : cut_if_as_slow(id, worst);
            if (!cut && (id == worst || is_alike || is_steady))
                cut = {times_[id].quick_ns, times_[id].steady_excess_ns, Cut::unlimited};
            if (!cut) continue;
            // Workers do not run that code, and wait for it even when the master is no longer the bottleneck.
            if (pools_.services.contains(id)) cut = Cut::whole();
            take(slow, id, *cut);
            for (const SiteId other : by_thread_[graph_.sites[id].thread]) {
                if (!is_taken_[other] && is_same_code(id, other)) take(slow, other, cut_of_variant(other, id, *cut));
            }
        }
        return slow;
    }

    // A thread that is as slow as the worst may cause no wait at all: where its neighbours are slow too, or where it is
    // always waited for second.
    std::optional<Cut> cut_if_as_slow(SiteId id, SiteId worst) const {
        const SiteTimes &own = times_[id], &theirs = times_[worst];
        if (own.visits != theirs.visits) return std::nullopt;
        const double excess_ns = mean_excess_ns(worst);
        const bool is_always_slow = excess_ns > std::max(0.15 * theirs.mean_ns(), 2 * theirs.deviation_ns());
        if (is_always_slow && own.mean_ns() >= theirs.mean_ns() - excess_ns / 4)
            return Cut{theirs.mean_ns() - excess_ns, excess_ns, Cut::unlimited};
        const double worst_ns = times_[worst].excess_over_peers_ns();
        const bool stands_out = worst_ns > 0 && worst_ns >= 0.5 * blame_[worst].excess_ns;
        if (id != worst && stands_out && times_[id].excess_over_peers_ns() >= 0.75 * worst_ns)
            return Cut{own.quick_ns, visit_excess_ns(worst), Cut::unlimited};
        return std::nullopt;
    }

    void take(SlowPlace& slow, SiteId id, Cut cut) {
        is_taken_[id] = true;
        slow.sites.push_back({id, cut});
        if (times_[id].visits > 1 && std::ranges::count(slow.named_places, graph_.sites[id].place) == 0)
            slow.named_places.push_back(graph_.sites[id].place);
        slow.caused_ns += blame_[id].caused_ns;
        slow.mendable_ns += blame_[id].mendable_ns;
    }

    // Code has another call on one side where a loop is entered or left, or in the turns that do something more. Such a
    // variant has a like excess, or is rarer and takes as long.
    bool is_same_code(SiteId usual, SiteId variant) const {
        const Place &first = graph_.places[graph_.sites[usual].place],
                    &second = graph_.places[graph_.sites[variant].place];
        if (first.kind != Place::Kind::work || second.kind != first.kind || second.path != first.path) return false;
        if (first.after != second.after && first.before != second.before) return false;
        const bool is_rarer = times_[variant].visits == 1 || 2 * times_[variant].visits <= times_[usual].visits;
        return are_alike(mean_excess_ns(usual), mean_excess_ns(variant)) ||
               are_alike(visit_excess_ns(usual), visit_excess_ns(variant)) ||
               (is_rarer && are_alike(times_[usual].mean_ns(), times_[variant].mean_ns()));
    }

    // In the first turn of a pipeline, all of a stage's time seems to be excess, since the next stage has not begun.
    Cut cut_of_variant(SiteId variant, SiteId usual, const Cut& usual_cut) const {
        const double mean_ns = times_[variant].mean_ns();
        const double steady_ns = std::clamp(times_[usual].mean_ns() - usual_cut.floor_ns, 0.0, usual_cut.most_ns);
        Cut cut{mean_ns - steady_ns, steady_ns, Cut::unlimited};
        if (times_[variant].visits == 1)
            cut.most_found_ns = std::max(mean_excess_ns(usual), visit_excess_ns(usual)) +
                                std::max(mean_ns - times_[usual].mean_ns(), 0.0);
        return cut;
    }

    std::vector<Cut> cuts_of(std::span<const SlowPlace> places) const {
        std::vector<Cut> cuts(graph_.sites.size());
        for (const SlowPlace& place : places) {
            for (const SlowSite& site : place.sites) cuts[site.id] = site.cut;
        }
        return cuts;
    }

    void measure(std::span<SlowPlace> places) {
        add_up(places);
        for (SlowPlace& place : places) {
            drop_threads_without_excess(place);
            drop_threads_short_of_cores(graph_, sites_, place);
        }
    }

    void add_up(std::span<SlowPlace> places) {
        if (places.empty()) return;
        std::vector<SlowSite*> slow_sites(graph_.sites.size());
        for (SlowPlace& place : places) {
            for (SlowSite& site : place.sites) {
                site.ns = site.excess_ns = 0;
                slow_sites[site.id] = &site;
            }
        }
        Sweep sweep{graph_.store};
        for (CallId id = 0; id < graph_.calls.size(); ++id) {
            sweep.reach(id);
            const Call& call = graph_.calls[id];
            for (std::uint32_t index = call.first_activity, own = graph_.own_activity(id); index <= own; ++index) {
                const Activity& activity = graph_.activities[index];
                SlowSite* site = slow_sites[activity.site];
                if (site == nullptr) continue;
                const double share = (index == own ? call.rest() : graph_.work_interval(call)).share_in(graph_.range);
                site->ns += share * activity.ns;
                site->excess_ns += share * site->cut.ns_of(activity);
            }
        }
    }

    // They are slow at other times than the selected ones.
    void drop_threads_without_excess(SlowPlace& place) const {
        std::map<std::uint32_t, double> by_thread;
        double most_ns = 0;
        for (const SlowSite& site : place.sites)
            most_ns = std::max(most_ns, by_thread[graph_.sites[site.id].thread] += site.excess_ns);
        std::erase_if(place.sites,
                      [&](const SlowSite& site) { return by_thread[graph_.sites[site.id].thread] < most_ns / 20; });
    }

    // No more than that can be saved.
    double critical_excess_ns(const SlowPlace& place) const {
        double ns = 0;
        for (const SlowSite& site : place.sites) ns += std::min(site.excess_ns, critical_ns_[site.id]);
        return ns;
    }

    static bool may_save(const SlowPlace& place, Ns ns) { return place.excess_ns() >= static_cast<double>(ns); }

    // Ranks that do the same work in another order are slow in different places, and yet nobody waits. Nor does
    // anybody wait for a pool's slow worker: the others do more of the tasks.
    bool is_waited_for(const FoundDelay& delay) const {
        double caused_ns = 0;
        for (const SlowPlace& place : delay.places) {
            for (const SlowSite& site : place.sites) {
                if (is_in_tasks(site.id) || pools_.late_starts.contains(site.id)) return true;
            }
            caused_ns += place.caused_ns;
        }
        // On a crowded host, most blame goes to the ranks that wait for the slow one's core.
        const double least_share = hosts_.empty() ? 0.1 : 0.01;
        return !graph_.chooses_all || caused_ns >= least_share * static_cast<double>(delay.saving_ns);
    }

    // A few threads may be slow in so many places that none of those matters, as on a slow host or with too much data.
    void add_slow_threads(std::vector<FoundDelay>& delays, Ns least_saving_ns) {
        std::vector<double> by_thread(graph_.threads.size());
        for (SiteId id = 0; id < blame_.size(); ++id) by_thread[graph_.sites[id].thread] += blame_[id].mendable_ns;
        const double most_ns = std::ranges::max(by_thread);
        const auto is_slow = [&](double ns) { return ns > 0.4 * most_ns; };
        if (static_cast<std::size_t>(std::ranges::count_if(by_thread, is_slow)) > graph_.rank_count / 2) return;
        SlowPlace all;
        std::vector<double> by_place(graph_.places.size());
        double excess_ns = 0, largest_ns = 0;
        for (SiteId id = 0; id < blame_.size(); ++id) {
            if (!is_slow(by_thread[graph_.sites[id].thread]) || pools_.own_tasks.contains(id) ||
                graph_.places[graph_.sites[id].place].kind != Place::Kind::work)
                continue;
            const Cut usual_cut{times_[id].quick_ns, times_[id].steady_excess_ns, Cut::unlimited};
            all.sites.push_back({id, is_in_tasks(id) ? cut_in_tasks(id) : usual_cut});
            all.caused_ns += blame_[id].caused_ns;
            const double ns = mean_excess_ns(id) * static_cast<double>(times_[id].visits);
            excess_ns += ns;
            largest_ns = std::max(largest_ns, by_place[graph_.sites[id].place] += ns);
        }
        // It is no news unless it saves much more than any one place.
        Ns wanted_ns = least_saving_ns;
        for (const FoundDelay& delay : delays) wanted_ns = std::max(wanted_ns, delay.saving_ns * 5 / 2);
        if (excess_ns < std::max(static_cast<double>(wanted_ns), 2.5 * largest_ns)) return;
        measure({&all, 1});
        const Ns saving_ns = saving_of({&all, 1});
        if (saving_ns >= wanted_ns) delays.push_back({{std::move(all)}, saving_ns});
    }

    Ns saving_of(std::span<const SlowPlace> places) { return hosts_.saving_of(cuts_of(places), scratch_, &pools_); }

    // Where different ranks are slow in different places at the same time, mending one of them saves next to nothing.
    void join_those_that_hide_each_other(std::vector<FoundDelay>& delays, Ns least_saving_ns) {
        if (delays.size() < 2) return;
        const double most_ns = delays[0].places[0].mendable_ns, size_ns = delays[0].places[0].visit_excess_ns;
        const auto is_hidden = [&](const FoundDelay& delay) {
            const SlowPlace& place = delay.places[0];
            const double excess_of_site_ns = place.excess_ns() / static_cast<double>(place.sites.size());
            return place.mendable_ns >= 0.2 * most_ns && place.visit_excess_ns >= 0.4 * size_ns &&
                   static_cast<double>(delay.saving_ns) < 0.75 * excess_of_site_ns;
        };
        FoundDelay joint;
        Ns sum_ns = 0;
        for (const FoundDelay& delay : delays) {
            if (!is_hidden(delay)) continue;
            joint.places.push_back(delay.places[0]);
            sum_ns += delay.saving_ns;
        }
        if (joint.places.size() < 2) return;
        joint.saving_ns = saving_of(joint.places);
        if (joint.saving_ns < sum_ns + std::max(sum_ns / 2, least_saving_ns)) return;
        std::erase_if(delays, is_hidden);
        delays.push_back(std::move(joint));
    }

    CallGraph& graph_;
    const Sites& sites_;
    const std::vector<SiteTimes>& times_;
    const std::vector<SiteBlame>& blame_;
    const std::vector<double>& critical_ns_;
    const Pools& pools_;
    CrowdedHosts& hosts_;
    LargeArray<double>& scratch_;
    std::vector<bool> is_taken_;  // by site
    std::vector<std::vector<SiteId>> by_place_;
    const std::vector<std::vector<SiteId>>& by_thread_;
};

}  // namespace

double SlowPlace::excess_ns() const {
    double ns = 0;
    for (const SlowSite& site : sites) ns += site.excess_ns;
    return ns;
}

std::vector<FoundDelay> find_delays(CallGraph& graph, const Sites& sites, const Pools& pools, CrowdedHosts& hosts,
                                    const Blame& blame, const std::vector<double>& critical_ns, Ns least_saving_ns,
                                    LargeArray<double>& scratch) {
    return DelayFinder{graph, sites, blame, critical_ns, pools, hosts, scratch}.find(least_saving_ns);
}

}  // namespace weft::analysis
