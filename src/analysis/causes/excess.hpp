// Finds the places in which a late strand has spent more time than those who have waited for it.
#pragma once

#include "analysis/causes/sites.hpp"
#include "analysis/causes/stretch.hpp"
#include "analysis/flat_map.hpp"

namespace weft::analysis {

struct SiteBlame {
    double excess_ns = 0;  // that is marked in its activities
    double caused_ns = 0;
    double mendable_ns = 0;           // of that, what is due to taking longer than need be
    double from_coordinators_ns = 0;  // of the rest, the waits of ranks that do next to no work themselves
    double weighted_excess = 0;       // of the visits, each times its part of mendable_ns
};

class ExcessFinder {
public:
    ExcessFinder(CallGraph& graph, const Sites& sites, std::uint32_t most_compared);

    // The reference is the mean of the waiters that have been added since it was cleared.
    void clear_reference();
    void add_to_reference(const Stretch& waiter);
    Lateness compare(const Stretch& late) const;

    // Marks the activities' excess over the reference, and divides the blame among their sites.
    void blame(const Stretch& late, double excess_ns, double blame_ns);

    const std::vector<SiteBlame>& by_site() const { return by_site_; }
    // What has gone to time of which the trace knows nothing.
    double lacking_ns() const { return lacking_ns_; }

private:
    // `visits` is below 1 at the edge of a stretch, and may be above it in a sample.
    struct Part {
        Activity* activity = nullptr;
        PlaceId place = Place::unknown;
        double visits = 0;
    };
    struct PlaceTimes {
        double ns = 0, visits = 0;
        double overrun_ns = 0;  // of its visits, over a usual one
        double excess_ns = 0;
    };
    struct GroupTimes {
        double difference_ns = 0, excess_ns = 0;  // the sum of its places' differences, and of the positive ones
    };
    struct Profile {
        void add(PlaceId place, double ns, double visits);
        void clear();

        std::vector<PlaceTimes> by_place;
        std::vector<PlaceId> places;  // that it has
    };

    // Of the two strands, the waiter does far less in the whole run.
    bool is_coordinator(std::uint32_t waiter, std::uint32_t late) const;
    bool is_costly(const Stretch& stretch) const;
    void blame_by_totals(const Stretch& late, double blame_ns);
    void collect(const Stretch& stretch);
    void collect_call(const Stretch& stretch, std::uint32_t position, double weight);
    void complete_reference();
    double time_of_twin(PlaceId id) const;
    double find_excess_by_place();
    double overrun_of(const Part& part) const;
    double needed_ns(const Part& part, std::uint32_t strand);
    // Summed over all places in the group of `place`.
    double time_of_rank(std::uint32_t thread, PlaceId place) const;
    double counterpart_ns(SiteId site, std::uint32_t thread) const;

    CallGraph& graph_;
    const Sites& sites_;
    const std::uint32_t most_compared_;
    double all_waits_ns_ = 0;
    std::vector<Ns> busy_ns_;  // by strand
    Sweep sweep_{graph_.store};
    bool is_far_ = false;  // the stretch that is being collected is costly
    std::vector<Part> parts_;
    Profile own_, reference_;
    std::vector<std::uint32_t> group_of_;         // by place. A group has the places of one kind and region
    FlatMap<std::uint64_t, double> group_times_;  // by rank and group
    std::vector<std::pair<std::uint64_t, SiteId>> group_sites_;  // in the order of thread and group
    std::vector<GroupTimes> groups_;
    std::vector<Stretch> waiters_;
    std::size_t profiled_waiters_ = 0;
    double waiter_entries_ns_ = 0, waiters_busy_ns_ = 0;  // sums
    FlatMap<std::uint64_t, double> counterparts_;         // by site and by the role of a waiter
    std::vector<SiteBlame> by_site_;
    double lacking_ns_ = 0;
};

}  // namespace weft::analysis
