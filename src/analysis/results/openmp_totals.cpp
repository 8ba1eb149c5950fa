#include "analysis/results/openmp_totals.hpp"

#include <fmt/format.h>

#include <cmath>

namespace weft::analysis {
namespace {

// A thread that joins a team has the region's callers too, but not the spans around it.
std::string region_text(const SpanNames& names, PathId path) {
    std::vector<std::string_view> parts{names[names.paths()[path].name].text};
    while ((path = names.paths()[path].parent) != Path::none && names[names.paths()[path].name].kind == SpanKind::frame)
        parts.emplace_back(names[names.paths()[path].name].text);
    return fmt::format("{}", fmt::join(parts.rbegin(), parts.rend(), " > "));
}

}  // namespace

void OpenMpAdder::add(const Span& span, const Timeline& timeline) {
    const SpanNames& names = timeline.names();
    const OpenMpRole role = names[span.name].openmp_role;
    if (role == OpenMpRole::none || !span.has_time()) return;
    PathId region = Path::none;
    for (PathId path = span.path; path != Path::none; path = names.paths()[path].parent) {
        if (names[names.paths()[path].name].openmp_role == OpenMpRole::parallel) region = path;
    }
    if (region == Path::none || (role == OpenMpRole::parallel && region != span.path)) return;
    Sums& sums = sums_[pair_key(span.track, region)];
    if (role == OpenMpRole::wait) {
        sums.idle_ns += span.exclusive_ns();
    } else {
        sums.runs += span.is_call() ? 1 : 0;
        sums.ns += span.duration_ns();
    }
}

// A team goes by the path that the region has on its first thread.
std::map<OpenMpAdder::Process, std::map<PathId, OpenMpAdder::Team>> OpenMpAdder::teams(const Timeline& timeline) const {
    std::map<std::pair<Process, std::string>, std::pair<PathId, Team>> by_text;
    for (const auto& [key, sums] : std::map<std::uint64_t, Sums>{sums_.begin(), sums_.end()}) {
        if (sums.ns == 0) continue;
        const Track& track = timeline.threads().unnamed_track(static_cast<TrackId>(key >> 32));
        const Process process{track.origin, track.rank.value_or(-1),
                              timeline.threads()[track.thread.value_or(0)].process_id.value_or(0)};
        auto& [path, team] = by_text[{process, region_text(timeline.names(), static_cast<PathId>(key))}];
        if (sums.ns > team.first.ns) {
            team.first = sums;
            path = static_cast<PathId>(key);
        }
        team.all.ns += sums.ns;
        team.all.idle_ns += std::min(sums.idle_ns, sums.ns);
        ++team.threads;
    }
    std::map<Process, std::map<PathId, Team>> all;
    for (const auto& [key, found] : by_text) all[key.first].insert(found);
    return all;
}

std::vector<IdleThreads> OpenMpAdder::idle_threads(std::uint32_t origin, const Timeline& timeline) const {
    std::vector<IdleThreads> all;
    for (const auto& [process, regions] : teams(timeline)) {
        if (std::get<0>(process) != origin || std::get<1>(process) < 0) continue;
        for (const auto& [path, team] : regions)
            all.push_back({static_cast<std::int32_t>(std::get<1>(process)), path,
                           share(team.all.idle_ns, team.all.ns).value_or(0)});
    }
    return all;
}

OpenMpTotals OpenMpAdder::totals(const Timeline& timeline, const std::vector<JobTotals>& jobs, Int128 length_ns) const {
    std::map<std::string, std::pair<ParallelRegionTotals, std::size_t>> by_place;
    Int128 available_ns = 0, used_ns = 0, idle_ns = 0;
    const auto all_teams = teams(timeline);
    bool knows_lengths = jobs.size() == 1 || (jobs.empty() && all_teams.size() == 1);
    for (const auto& [process, regions] : all_teams) {
        Int128 own_ns = length_ns, parallel_ns = 0;
        if (jobs.size() == 1) {
            const auto rank = std::ranges::lower_bound(jobs[0].ranks, std::get<1>(process), {}, &RankTotals::number);
            knows_lengths &= rank != jobs[0].ranks.end() && rank->number == std::get<1>(process);
            if (knows_lengths) own_ns = rank->run_ns - rank->mpi_ns;
        }
        std::size_t threads = 0;
        for (const auto& [path, team] : regions) {
            auto& [region, processes] = by_place[region_text(timeline.names(), path)];
            ++processes;
            region.runs += team.first.runs;
            region.threads = std::max(region.threads, team.threads);
            region.ns += team.first.ns;
            region.idle_ns += static_cast<Int128>(
                std::round(share(team.all.idle_ns, team.all.ns).value_or(0) * static_cast<double>(team.first.ns)));
            threads = std::max(threads, team.threads);
            parallel_ns += team.first.ns;
            used_ns += team.all.ns;
            idle_ns += team.all.idle_ns;
        }
        available_ns += std::max(own_ns, parallel_ns) * threads;
        used_ns += std::max<Int128>(own_ns - parallel_ns, 0);
    }
    OpenMpTotals totals;
    for (auto& [place, sum] : by_place) {
        const auto& [region, processes] = sum;
        totals.regions.push_back(
            {place, region.runs / processes, region.threads, region.ns / processes, region.idle_ns / processes});
    }
    std::ranges::stable_sort(totals.regions, std::greater{}, &ParallelRegionTotals::idle_ns);
    if (knows_lengths && available_ns > 0) {
        totals.efficiency = {share(used_ns - idle_ns, available_ns).value_or(1),
                             share(used_ns, available_ns).value_or(1), share(used_ns - idle_ns, used_ns).value_or(1)};
    }
    return totals;
}

}  // namespace weft::analysis
