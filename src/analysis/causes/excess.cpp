#include "analysis/causes/excess.hpp"

#include <cmath>
#include <span>

namespace weft::analysis {

void ExcessFinder::Profile::add(PlaceId place, double ns, double visits) {
    PlaceTimes& times = by_place[place];
    if (times.visits == 0) places.push_back(place);
    times.ns += ns;
    times.visits += visits;
}

void ExcessFinder::Profile::clear() {
    for (const PlaceId place : places) by_place[place] = {};
    places.clear();
}

ExcessFinder::ExcessFinder(CallGraph& graph, const Sites& sites, std::uint32_t most_compared)
    : graph_(graph), sites_(sites), most_compared_(most_compared), by_site_(graph.sites.size()) {
    own_.by_place.resize(graph.places.size());
    reference_.by_place.resize(graph.places.size());
    FlatMap<std::uint64_t, std::uint32_t> ids;
    for (const Place& place : graph.places)
        group_of_.push_back(
            ids.try_emplace(pair_key(place.path, static_cast<std::uint8_t>(place.kind)), ids.size()).first->second);
    groups_.resize(ids.size());
    for (const Strand& strand : graph.strands) {
        const Call& last = graph.at(strand.end - 1);
        all_waits_ns_ += static_cast<double>(last.waited_before_ns);
        busy_ns_.push_back(last.entry_ns - graph.at(strand.begin).entry_ns - last.waited_before_ns);
    }
    for (SiteId id = 0; id < graph.sites.size(); ++id) {
        const auto [place, thread, ready_ns] = graph.sites[id];
        group_times_[pair_key(graph.threads[thread].rank, group_of_[place])] += sites.times[id].sum_ns;
        group_sites_.emplace_back(pair_key(thread, group_of_[place]), id);
    }
    std::ranges::sort(group_sites_);
}

bool ExcessFinder::is_coordinator(std::uint32_t waiter, std::uint32_t late) const {
    return busy_ns_[waiter] < busy_ns_[late] / 4;
}

// Going through it means reading much of the graph's file.
bool ExcessFinder::is_costly(const Stretch& stretch) const {
    constexpr CallId most_calls = 1 << 18;
    return graph_.store.has_file() && graph_.by_strand[stretch.last] - graph_.by_strand[stretch.first] > most_calls;
}

// Among the thread's sites, by how much longer they take in the whole run than on its peers.
void ExcessFinder::blame_by_totals(const Stretch& late, double blame_ns) {
    const SiteId last = graph_.activities[graph_.at(late.last).first_activity].site;
    const std::vector<SiteId>& sites = sites_.by_thread[graph_.sites[last].thread];
    double all_ns = 0;
    for (const SiteId id : sites) all_ns += std::max(sites_.times[id].excess_over_peers_ns(), 0.0);
    if (all_ns <= 0) by_site_[last].caused_ns += blame_ns;
    for (const SiteId id : sites) {
        const SiteTimes& times = sites_.times[id];
        if (times.excess_over_peers_ns() <= 0) continue;
        const double ns = blame_ns * times.excess_over_peers_ns() / all_ns;
        (graph_.sites[id].place == Place::unknown ? lacking_ns_ : by_site_[id].caused_ns) += ns;
        if (graph_.sites[id].place == Place::unknown || times.steady_excess_ns <= 0) continue;
        by_site_[id].mendable_ns += ns;
        by_site_[id].weighted_excess += ns * times.steady_excess_ns;
    }
}

void ExcessFinder::collect_call(const Stretch& stretch, std::uint32_t position, double weight) {
    const CallId id = graph_.by_strand[position];
    const Call& call = graph_.calls[id];
    const auto add = [&](std::uint32_t index, double visits, bool is_known) {
        Activity& activity = graph_.activities[index];
        if (visits > 0 && activity.ns > 0)
            parts_.push_back({&activity, is_known ? graph_.sites[activity.site].place : Place::unknown, visits});
    };
    if (is_far_) sweep_.reach(id);
    const bool is_cut = position == stretch.first;
    const double work_visits = is_cut ? weight * graph_.work_interval(call).share_in(stretch.times) : weight;
    const std::uint32_t own = graph_.own_activity(id);
    for (std::uint32_t index = call.first_activity; index < own; ++index) add(index, work_visits, true);
    if (position != stretch.last)
        add(own, is_cut ? weight * call.rest().share_in(stretch.times) : weight, !call.is_unknown);
}

// A long stretch is sampled at even steps of its time, so that no long activity is missed.
void ExcessFinder::collect(const Stretch& stretch) {
    parts_.clear();
    is_far_ = is_costly(stretch);
    if (stretch.last - stretch.first <= most_compared_) {
        for (std::uint32_t position = stretch.first; position <= stretch.last; ++position)
            collect_call(stretch, position, 1);
        return;
    }
    const Ns step_ns = std::max<Ns>(stretch.times.length() / (most_compared_ / 2), 1);
    const auto phase_ns = static_cast<Ns>(MixingHash{}(pair_key(stretch.first, stretch.last)) % step_ns);
    std::uint32_t position = stretch.last;
    for (Ns ns = stretch.times.end - 1 - phase_ns; ns >= stretch.times.begin;) {
        position = search_back(graph_, stretch.first, position, [&](const Call& call) { return call.exit_ns > ns; });
        const Call& call = graph_.at(position);
        const Interval times = Interval{graph_.work_interval(call).begin, call.exit_ns} & stretch.times;
        if (ns < times.begin) break;
        collect_call(stretch, position,
                     std::max(static_cast<double>(step_ns) / static_cast<double>(times.length()), 1.0));
        ns -= ((ns - times.begin) / step_ns + 1) * step_ns;
    }
}

void ExcessFinder::clear_reference() {
    reference_.clear();
    waiters_.clear();
    profiled_waiters_ = 0;
    waiter_entries_ns_ = waiters_busy_ns_ = 0;
}

void ExcessFinder::add_to_reference(const Stretch& waiter) {
    waiters_.push_back(waiter);
    waiter_entries_ns_ += static_cast<double>(waiter.times.end);
    waiters_busy_ns_ += static_cast<double>(waiter.busy_ns());
}

Lateness ExcessFinder::compare(const Stretch& late) const {
    const auto count = static_cast<double>(waiters_.size());
    return {late, waiter_entries_ns_ / count, waiters_busy_ns_ / count};
}

// Often all blame is passed on, and no profile is needed. A few waiters stand for all.
void ExcessFinder::complete_reference() {
    const std::size_t wanted = std::min<std::size_t>(waiters_.size(), is_costly(waiters_.front()) ? 2 : 32);
    for (; profiled_waiters_ < wanted; ++profiled_waiters_) {
        collect(waiters_[profiled_waiters_]);
        for (const Part& part : parts_) reference_.add(part.place, part.visits * part.activity->ns, part.visits);
    }
}

// The reference's time in a place that the late strand lacks, which has one call in common with this one and takes as
// long.
double ExcessFinder::time_of_twin(PlaceId id) const {
    constexpr std::size_t most_searched = 16;
    const Place& place = graph_.places[id];
    if (place.kind != Place::Kind::work) return 0;
    for (const PlaceId other : std::span{reference_.places}.first(std::min(reference_.places.size(), most_searched))) {
        const Place& twin = graph_.places[other];
        const double ns = reference_.by_place[other].ns / static_cast<double>(profiled_waiters_);
        if (group_of_[other] == group_of_[id] && own_.by_place[other].visits == 0 &&
            (twin.after == place.after || twin.before == place.before) &&
            std::abs(ns - own_.by_place[id].ns) < 0.1 * ns)
            return ns;
    }
    return 0;
}

// The same code may lie between different calls on different ranks. So the places of one region have only as much
// excess as the region has. Returns the sum.
double ExcessFinder::find_excess_by_place() {
    const auto waiter_count = static_cast<double>(profiled_waiters_);
    for (const PlaceId place : own_.places) groups_[group_of_[place]] = {};
    for (const PlaceId place : reference_.places)
        groups_[group_of_[place]].difference_ns -= reference_.by_place[place].ns / waiter_count;
    for (const PlaceId place : own_.places) {
        PlaceTimes& times = own_.by_place[place];
        const double theirs_ns = reference_.by_place[place].ns / waiter_count;
        times.excess_ns = std::max(times.ns - (theirs_ns > 0 ? theirs_ns : time_of_twin(place)), 0.0);
        groups_[group_of_[place]].difference_ns += times.ns;
        groups_[group_of_[place]].excess_ns += times.excess_ns;
    }
    double sum_ns = 0;
    for (const PlaceId place : own_.places) {
        const GroupTimes& group = groups_[group_of_[place]];
        double& ns = own_.by_place[place].excess_ns;
        if (ns > 0) ns *= std::clamp(group.difference_ns / group.excess_ns, 0.0, 1.0);
        sum_ns += ns;
    }
    return sum_ns;
}

double ExcessFinder::overrun_of(const Part& part) const {
    const PlaceTimes& theirs = reference_.by_place[part.place];
    const double usual_ns = theirs.visits > 0 ? theirs.ns / theirs.visits : sites_.times[part.activity->site].mean_ns();
    return part.visits * std::max(part.activity->ns - usual_ns, 0.0);
}

// How long a visit would take without any fault, where the waiter is no measure of that; or else 0. A worker is not
// slow for taking longer than a master that only waits, nor a rank for working while the next one has to wait its turn.
double ExcessFinder::needed_ns(const Part& part, std::uint32_t strand) {
    const SiteTimes& site = sites_.times[part.activity->site];
    const PlaceTimes& theirs = reference_.by_place[part.place];
    const Stretch& waiter = waiters_.front();
    const bool is_peer = sites_.roles[strand] == sites_.roles[waiter.strand];
    const bool has_done_it = theirs.ns > idle_share * theirs.visits * site.mean_ns();
    const bool most_do_it = site.peer_count >= 2 && site.peer_count > graph_.rank_count / 2;
    if (most_do_it && (!is_peer || !has_done_it)) return site.typical_ns;
    if (has_done_it) return 0;
    if (site.common_ns > 0 && is_coordinator(waiter.strand, strand)) return site.common_ns;
    if (is_peer && site.peer_count >= 2 && theirs.visits == 0) return site.typical_ns;
    const auto [known, is_new] =
        counterparts_.try_emplace(MixingHash{}(sites_.roles[waiter.strand]) + part.activity->site);
    if (is_new) {
        const SiteId other = graph_.activities[graph_.own_activity(graph_.by_strand[waiter.last])].site;
        known.value() = counterpart_ns(part.activity->site, graph_.sites[other].thread);
    }
    return known->second;
}

double ExcessFinder::time_of_rank(std::uint32_t thread, PlaceId place) const {
    const auto found = group_times_.find(pair_key(graph_.threads[thread].rank, group_of_[place]));
    return found != group_times_.end() ? found->second : 0;
}

// What the other thread does as often in the same region, at another time or between other calls, and this one does
// not. That excuses no work that this rank has more of in all. A thread that makes far more calls serves the others,
// and has no such thing.
double ExcessFinder::counterpart_ns(SiteId site, std::uint32_t thread) const {
    const auto [place, own_thread, ready_ns] = graph_.sites[site];
    if (graph_.places[place].kind != Place::Kind::work ||
        graph_.threads[own_thread].call_count > 2.5 * graph_.threads[thread].call_count)
        return 0;
    const std::vector<SiteId>& own_sites = sites_.by_thread[own_thread];
    const std::uint64_t visits = sites_.times[site].visits;
    double most_ns = 0;
    const std::uint64_t group = pair_key(thread, group_of_[place]);
    for (auto entry = std::ranges::lower_bound(group_sites_, std::pair{group, SiteId{0}});
         entry != group_sites_.end() && entry->first == group; ++entry) {
        const SiteId other = entry->second;
        const PlaceId their_place = graph_.sites[other].place;
        const SiteTimes& times = sites_.times[other];
        if (times.visits > 2 * visits || visits > 2 * times.visits) continue;
        const auto own =
            std::ranges::lower_bound(own_sites, their_place, {}, [&](SiteId id) { return graph_.sites[id].place; });
        const bool has_it_too =
            their_place != place && own != own_sites.end() && graph_.sites[*own].place == their_place;
        most_ns =
            std::max(most_ns, times.mean_ns() -
                                  (has_it_too ? sites_.times[*own].sum_ns / static_cast<double>(times.visits) : 0));
    }
    const double surplus_ns = time_of_rank(own_thread, place) - time_of_rank(thread, place);
    return std::min(most_ns, std::max(sites_.times[site].mean_ns() - surplus_ns / static_cast<double>(visits), 0.0));
}

void ExcessFinder::blame(const Stretch& late, double excess_ns, double blame_ns) {
    if (is_costly(late) && blame_ns < all_waits_ns_ / 100) return blame_by_totals(late, blame_ns);
    complete_reference();
    collect(late);
    own_.clear();
    for (const Part& part : parts_) {
        own_.add(part.place, part.visits * part.activity->ns, part.visits);
        own_.by_place[part.place].overrun_ns += overrun_of(part);
    }
    // Unless its start is in the trace, nothing is known of a rank before its first call.
    const Strand& strand = graph_.strands[late.strand];
    const Call& first = graph_.at(strand.begin);
    const bool lacks_start = first.role != Call::Role::start && strand.main == late.strand && graph_.lacks_starts;
    const double unseen_ns = lacks_start ? static_cast<double>(Interval{late.times.begin, first.entry_ns}.length()) : 0;
    const double all_ns = unseen_ns + find_excess_by_place();
    if (all_ns <= 0) {
        by_site_[graph_.activities[graph_.at(late.last).first_activity].site].caused_ns += blame_ns;
        return;
    }
    lacking_ns_ += blame_ns * unseen_ns / all_ns;

    // Where the two run different code, each has places that the other lacks, and only the difference is excess.
    const double fit = std::clamp(excess_ns / all_ns, 0.0, 1.0);
    const bool is_coordinated = is_coordinator(waiters_.front().strand, late.strand);
    for (const Part& part : parts_) {
        const double place_ns = own_.by_place[part.place].excess_ns;
        if (place_ns <= 0) continue;
        // It lies in the visits that take longer than the reference's. What is left is due to there being more visits.
        const PlaceTimes& times = own_.by_place[part.place];
        const double of_overruns_ns = std::min(place_ns, times.overrun_ns);
        const double ns = (of_overruns_ns > 0 ? of_overruns_ns * overrun_of(part) / times.overrun_ns : 0) +
                          (place_ns - of_overruns_ns) * part.visits * part.activity->ns / times.ns;
        const double caused_ns = blame_ns * ns / all_ns;
        Activity& activity = *part.activity;
        (part.place == Place::unknown ? lacking_ns_ : by_site_[activity.site].caused_ns) += caused_ns;
        const double visit_ns = std::min<double>(fit * ns / std::max(part.visits, 1.0), activity.ns);
        if (part.place == Place::unknown || visit_ns <= 0) continue;
        const double mendable_ns = std::clamp(activity.ns - needed_ns(part, late.strand), 0.0, visit_ns);
        SiteBlame& site = by_site_[activity.site];
        site.excess_ns += std::max(mendable_ns - activity.excess_ns, 0.0);
        activity.excess_ns = std::max(activity.excess_ns, static_cast<float>(mendable_ns));
        site.mendable_ns += caused_ns * mendable_ns / visit_ns;
        if (is_coordinated) site.from_coordinators_ns += caused_ns * (1 - mendable_ns / visit_ns);
        site.weighted_excess += caused_ns * mendable_ns / visit_ns * mendable_ns;
    }
}

}  // namespace weft::analysis
