#include "analysis/results/comparison.hpp"

#include <fmt/format.h>

#include <stdexcept>

namespace weft::analysis {
namespace {

// By place, and by whether it is waiting.
using Profile = std::map<std::pair<std::string, bool>, Int128>;

Comparison::Run describe_job(const Totals& totals, Profile& profile) {
    const JobTotals& job = totals.jobs[0];
    for (const PlaceShare& share : job.diagnosis.profile) {
        profile[{share.place, false}] += share.busy_ns;
        profile[{share.place, true}] += share.waiting_ns;
    }
    Comparison::Run run{job.diagnosis.run_ns, job.diagnosis.rank_count, job.messages, job.bytes, {}, job.lacks_events};
    if (job.diagnosis.efficiency) run.parallel_efficiency = job.diagnosis.efficiency->parallel;
    return run;
}

Comparison::Run describe_threads(const Totals& totals, Profile& profile) {
    std::vector<std::string_view> path;
    for (const TreeNode& node : totals.tree) {
        path.resize(node.depth);
        path.emplace_back(node.name);
        profile[{fmt::format("{}", fmt::join(path, " > ")), false}] +=
            node.times.exclusive_ns / std::max<std::size_t>(node.owners, 1);
    }
    const Range times = totals.times.value_or(Range{});
    // Samples say nothing of sleeping, or of waiting for others.
    if (totals.program.samples != 0) {
        profile[{"(the busiest thread does not run)", false}] =
            std::max<Int128>(times.high - times.low - totals.program.busiest_thread_ns, 0);
    }
    return {.run_ns = times.high - times.low,
            .lacks_events = totals.discarded_events != 0 || totals.lost_packets != 0 || totals.late_streams != 0};
}

void require_one_run(const Totals& totals, std::string_view name) {
    if (!totals.has_clock || !totals.times)
        throw std::invalid_argument{fmt::format("{} has no events with times", name)};
    if (totals.jobs.size() > 1)
        throw std::invalid_argument{
            fmt::format("{} has {} MPI jobs; name the folder of one", name, totals.jobs.size())};
}

}  // namespace

Comparison compare(const Totals& before, const Totals& after) {
    require_one_run(before, "BEFORE");
    require_one_run(after, "AFTER");
    const auto is_job = [](const Totals& totals) {
        return !totals.jobs.empty() && totals.jobs[0].diagnosis.run_ns != 0;
    };
    const auto describe_run = is_job(before) && is_job(after) ? describe_job : describe_threads;
    Profile earlier, later;
    Comparison comparison{describe_run(before, earlier), describe_run(after, later), {}};
    for (const auto& entry : earlier) later.try_emplace(entry.first);
    for (const auto& [key, after_ns] : later) {
        const Int128 before_ns = earlier[key];
        if (before_ns != 0 || after_ns != 0) comparison.changes.push_back({key.first, key.second, before_ns, after_ns});
    }
    std::ranges::stable_sort(comparison.changes, std::greater{},
                             [](const Comparison::Change& change) { return std::max(change.ns(), -change.ns()); });
    return comparison;
}

}  // namespace weft::analysis
