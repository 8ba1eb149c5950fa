#include "analysis/causes/idle_threads.hpp"

#include <cmath>
#include <map>

#include "analysis/causes/replay.hpp"

namespace weft::analysis {
namespace {

struct UnevenRegion {
    std::string place;
    std::map<std::int32_t, double> share_by_rank;
    double most_share = 0;
    std::vector<SiteId> sites;  // of the threads that call MPI, within it
    double idle_ns = 0;
};

double idle_share_at(const CallGraph& graph, const UnevenRegion& region, SiteId site) {
    const auto found = region.share_by_rank.find(graph.threads[graph.sites[site].thread].rank);
    return found != region.share_by_rank.end() ? found->second : 0;
}

std::vector<UnevenRegion> gather_regions(const CallGraph& graph, const Sites& sites, const SpanNames& names,
                                         std::span<const IdleThreads> idle) {
    std::map<PathId, UnevenRegion> by_path;
    for (const auto& [rank, path, place, share] : idle) {
        UnevenRegion& region = by_path[path];
        region.share_by_rank[rank] = share;
        if (share >= region.most_share) std::tie(region.most_share, region.place) = std::tie(share, place);
    }
    for (SiteId id = 0; id < graph.sites.size(); ++id) {
        const Place& place = graph.places[graph.sites[id].place];
        PathId path = place.kind == Place::Kind::work ? place.path : Path::none;
        while (path != Path::none && !by_path.contains(path)) path = names.paths()[path].parent;
        if (path == Path::none) continue;
        UnevenRegion& region = by_path[path];
        region.sites.push_back(id);
        region.idle_ns += idle_share_at(graph, region, id) * sites.times[id].sum_ns;
    }
    std::vector<UnevenRegion> regions;
    regions.reserve(by_path.size());
    for (auto& [path, region] : by_path) regions.push_back(std::move(region));
    std::ranges::stable_sort(regions, std::greater{}, &UnevenRegion::idle_ns);
    return regions;
}

}  // namespace

std::vector<Delay> find_uneven_regions(CallGraph& graph, const Sites& sites, const CallPaths& paths,
                                       std::span<const IdleThreads> idle, Ns least_saving_ns,
                                       LargeArray<double>& scratch) {
    constexpr std::size_t most_regions = 4;
    if (idle.empty()) return {};
    std::vector<UnevenRegion> regions = gather_regions(graph, sites, paths.names(), idle);
    regions.resize(std::min(regions.size(), most_regions));
    std::vector<Delay> delays;
    for (const UnevenRegion& region : regions) {
        if (region.idle_ns < static_cast<double>(least_saving_ns)) break;
        std::vector<Cut> cuts(graph.sites.size());
        std::map<std::int32_t, double> ns_by_rank;
        for (const SiteId id : region.sites) {
            cuts[id] = {.most_ns = idle_share_at(graph, region, id) * sites.times[id].mean_ns()};
            ns_by_rank[graph.threads[graph.sites[id].thread].rank] += sites.times[id].sum_ns;
        }
        const Ns saving_ns = replay(graph, cuts, scratch);
        if (saving_ns < least_saving_ns) continue;
        Delay::Part part{.place = region.place, .is_among_threads = true};

        double ns = 0, excess_ns = 0;
        for (const auto& [rank, share] : region.share_by_rank) {
            if (share < region.most_share / 3) continue;
            part.ranks.push_back(rank);
            ns += ns_by_rank[rank];
            excess_ns += share * ns_by_rank[rank];
        }
        part.ns = std::llround(ns / static_cast<double>(part.ranks.size()));
        part.excess_ns = std::llround(excess_ns / static_cast<double>(part.ranks.size()));
        delays.push_back({.parts = {std::move(part)}, .saving_ns = saving_ns});
    }
    return delays;
}

}  // namespace weft::analysis
