#include "analysis/results/openmp_totals.hpp"

#include <cmath>

namespace weft::analysis {
namespace {

std::string region_text(const CallPaths& paths, NameId name, FrameId caller) {
    std::string text;
    for (const FrameId frame : paths.stack_of(caller)) text += paths.names()[paths[frame].function].text + " > ";
    text += paths.names()[name].text;
    return paths[caller].has_line() ? text + " at " + paths.line_text(paths[caller]) : text;
}

bool is_region(OpenMpRole role) { return role == OpenMpRole::parallel || role == OpenMpRole::nested_parallel; }

bool lies_in_region(const SpanNames& names, PathId path) {
    while (path != Path::none && (path = names.paths()[path].parent) != Path::none) {
        if (is_region(names[names.paths()[path].name].openmp_role)) return true;
    }
    return false;
}

Int128 rounded(double ns) { return static_cast<Int128>(std::round(ns)); }

}  // namespace

void OpenMpAdder::add(const Span& span, const Timeline& timeline) {
    const SpanName& name = timeline.names()[span.name];
    if (name.openmp_role == OpenMpRole::work || (name.openmp_role == OpenMpRole::none && !name.is_mpi_call)) return;
    if (span.track >= tracks_.size()) tracks_.resize(span.track + 1);
    if (is_region(name.openmp_role)) {
        add_region(tracks_[span.track], span, timeline);
    } else if (lies_in_region(timeline.names(), span.path)) {
        add_inner(tracks_[span.track], span, !name.is_mpi_call);
    }
}

void OpenMpAdder::add_inner(TrackState& track, const Span& span, bool is_wait) {
    if (track.inner.empty() || track.inner.back().depth < span.depth) track.inner.push_back({span.depth});
    Inner& inner = track.inner.back();
    inner.depth = span.depth;
    if (span.has_time()) (is_wait ? inner.idle_ns : inner.mpi_ns) += span.exclusive_ns();
    if (!span.has_time() && is_wait) inner.idle_since_ns = span.begin_ns + span.inner_ns;
}

void OpenMpAdder::add_region(TrackState& track, const Span& span, const Timeline& timeline) {
    Inner inner;
    for (; !track.inner.empty() && track.inner.back().depth > span.depth; track.inner.pop_back()) {
        inner.idle_ns += track.inner.back().idle_ns;
        inner.mpi_ns += track.inner.back().mpi_ns;
        inner.idle_since_ns = std::max(inner.idle_since_ns, track.inner.back().idle_since_ns);
    }
    if (span.key <= 0 || span.thread == no_thread) return;
    if (track.process == nullptr) {
        track.process = &processes_[{span.origin, timeline.threads().unnamed_track(span.track).rank.value_or(-1),
                                     timeline.threads()[span.thread].process_id.value_or(0)}];
        track.process->tracks.insert(span.track);
    }
    Process& process = *track.process;
    Region& region = process.regions[{span.name, span.caller}];
    // A thread hears of its region's end only when it is needed again, which it is not if its process ends abruptly.
    const Int128 end_ns = span.has_time() ? span.end_ns : region.last_end_ns;
    if (end_ns < span.begin_ns) return;
    region.last_end_ns = std::max(region.last_end_ns, end_ns);
    inner.idle_ns += end_ns - std::min(inner.idle_since_ns.value_or(end_ns), end_ns);

    // While one thread is in MPI, the others' waiting for it is no fault of how they share their work.
    const auto size = static_cast<double>(span.key), mpi_ns = static_cast<double>(inner.mpi_ns);
    const double ns = static_cast<double>(end_ns - span.begin_ns) - size * mpi_ns;
    const double idle_ns = static_cast<double>(inner.idle_ns) - (size - 1) * mpi_ns;
    region.runs += span.begins_in_range ? 1 / size : 0;
    region.ns += ns / size;
    region.idle_ns += idle_ns / size;
    region.threads = std::max(region.threads, static_cast<std::size_t>(span.key));
    region.paths.insert(span.path);
    if (timeline.names()[span.name].openmp_role == OpenMpRole::parallel) process.parallel_ns += ns / size;
    if (!lies_in_region(timeline.names(), span.path)) process.used_ns += ns;
    process.idle_ns += idle_ns;
}

bool OpenMpAdder::is_whole(const ProcessKey& key, const Process& process, const Timeline& timeline) {
    return !timeline.lacks_events(std::get<0>(key)) && std::ranges::all_of(process.regions, [&](const auto& entry) {
        return entry.second.threads <= process.tracks.size();
    });
}

// The regions of one function have one path, and so are one place to the replay.
std::vector<IdleThreads> OpenMpAdder::idle_threads(std::uint32_t origin, const Timeline& timeline) const {
    struct Sum {
        double ns = 0, idle_ns = 0, most_idle_ns = 0;
        std::pair<NameId, FrameId> idlest;
    };
    std::vector<IdleThreads> all;
    for (const auto& [key, process] : processes_) {
        if (std::get<0>(key) != origin || std::get<1>(key) < 0 || !is_whole(key, process, timeline)) continue;
        std::map<PathId, Sum> by_path;
        for (const auto& [site, region] : process.regions) {
            if (timeline.names()[site.first].openmp_role != OpenMpRole::parallel) continue;
            for (const PathId path : region.paths) {
                Sum& sum = by_path[path];
                sum.ns += region.ns;
                sum.idle_ns += std::max(region.idle_ns, 0.0);
                if (region.idle_ns > sum.most_idle_ns)
                    std::tie(sum.most_idle_ns, sum.idlest) = std::tie(region.idle_ns, site);
            }
        }
        for (const auto& [path, sum] : by_path) {
            if (path == Path::none || sum.idle_ns <= 0 || sum.ns < sum.idle_ns) continue;
            all.push_back({static_cast<std::int32_t>(std::get<1>(key)), path,
                           region_text(timeline.call_paths(), sum.idlest.first, sum.idlest.second),
                           sum.idle_ns / sum.ns});
        }
    }
    return all;
}

OpenMpTotals OpenMpAdder::totals(const Timeline& timeline, const std::vector<JobTotals>& jobs, Int128 length_ns) const {
    std::map<std::pair<NameId, FrameId>, std::pair<Region, double>> by_site;  // with the number of processes
    double available_ns = 0, used_ns = 0, idle_ns = 0;
    bool knows_all = jobs.size() == 1 || (jobs.empty() && processes_.size() == 1);
    for (const auto& [key, process] : processes_) {
        knows_all &= is_whole(key, process, timeline);
        if (!is_whole(key, process, timeline)) continue;
        for (const auto& [site, region] : process.regions) {
            auto& [sum, count] = by_site[site];
            ++count;
            sum = {sum.runs + region.runs, sum.ns + region.ns, sum.idle_ns + std::max(region.idle_ns, 0.0),
                   std::max(sum.threads, region.threads)};
        }
        auto own_ns = static_cast<double>(length_ns);
        if (jobs.size() == 1) {
            const auto rank = std::ranges::lower_bound(jobs[0].ranks, std::get<1>(key), {}, &RankTotals::number);
            knows_all &= rank != jobs[0].ranks.end() && rank->number == std::get<1>(key);
            if (knows_all) own_ns = static_cast<double>(rank->run_ns - rank->mpi_ns);
        }
        available_ns += std::max(own_ns, process.parallel_ns) * static_cast<double>(process.tracks.size());
        used_ns += process.used_ns + std::max(own_ns - process.parallel_ns, 0.0);
        idle_ns += std::max(process.idle_ns, 0.0);
    }
    OpenMpTotals totals;
    for (const auto& [site, entry] : by_site) {
        const auto& [sum, count] = entry;
        totals.regions.push_back({region_text(timeline.call_paths(), site.first, site.second),
                                  static_cast<std::uint64_t>(std::llround(sum.runs / count)), sum.threads,
                                  rounded(std::max(sum.ns, 0.0) / count), rounded(sum.idle_ns / count),
                                  timeline.names()[site.first].openmp_role == OpenMpRole::nested_parallel});
    }
    std::ranges::stable_sort(totals.regions, std::greater{}, &ParallelRegionTotals::idle_ns);
    if (knows_all && used_ns > idle_ns && available_ns > 0) {
        const double serial = std::min(used_ns / available_ns, 1.0), balance = 1 - idle_ns / used_ns;
        totals.efficiency = {serial * balance, serial, balance};
    }
    return totals;
}

}  // namespace weft::analysis
