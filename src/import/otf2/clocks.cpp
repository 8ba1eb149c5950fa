#include "import/otf2/clocks.hpp"

#include <algorithm>
#include <queue>

namespace weft::import::otf2 {
namespace {

// A day, so that no sum overflows.
std::int64_t difference_ns(ClockOffsets::Moment one, ClockOffsets::Moment other) {
    constexpr std::int64_t most_ns = 86'400'000'000'000;
    return std::clamp(static_cast<std::int64_t>(one.ns - other.ns), -most_ns, most_ns);
}

}  // namespace

void ClockOffsets::note_order(Moment cause, Moment effect) {
    if (cause.rank == effect.rank) return;
    Pair& pair = pairs_[std::minmax(cause.rank, effect.rank)];
    if (cause.rank < effect.rank) {
        pair.least_ns = std::max(pair.least_ns, difference_ns(cause, effect));
    } else {
        pair.most_ns = std::min(pair.most_ns, difference_ns(effect, cause));
    }
}

void ClockOffsets::note_coincidence(Moment one, Moment other) {
    if (one.rank == other.rank) return;
    if (one.rank > other.rank) std::swap(one, other);
    pairs_[{one.rank, other.rank}].samples_ns.push_back(difference_ns(one, other));
}

bool ClockOffsets::has_contradiction() const {
    // Score-P's own correction leaves errors of some microseconds.
    constexpr std::int64_t tolerance_ns = 100'000;
    return std::ranges::any_of(pairs_, [](const auto& entry) {
        return entry.second.least_ns > tolerance_ns || entry.second.most_ns < -tolerance_ns;
    });
}

std::int64_t ClockOffsets::Pair::estimate() const {
    std::vector<std::int64_t> sorted = samples_ns;
    std::ranges::sort(sorted);
    if (least_ns > most_ns) return (least_ns + most_ns) / 2;
    return std::clamp(sorted.empty() ? 0 : sorted[sorted.size() / 2], least_ns, most_ns);
}

// Each rank is placed against one other, along the pairs that have the most samples.
std::vector<std::int64_t> ClockOffsets::find(std::int32_t rank_count) const {
    struct Step {
        std::size_t samples = 0;
        std::int32_t rank = 0;
        std::int64_t ns = 0;

        auto operator<=>(const Step&) const = default;
    };
    std::vector<std::vector<Step>> steps(rank_count);
    for (const auto& [ranks, pair] : pairs_) {
        if (ranks.first < 0 || ranks.second >= rank_count) continue;
        const std::int64_t ns = pair.estimate();
        steps[ranks.first].push_back({pair.samples_ns.size(), ranks.second, ns});
        steps[ranks.second].push_back({pair.samples_ns.size(), ranks.first, -ns});
    }
    std::vector<std::int64_t> offsets_ns(rank_count);
    std::vector<bool> is_placed(rank_count);
    for (std::int32_t root = 0; root < rank_count; ++root) {
        std::priority_queue<Step> candidates;
        for (candidates.push({0, root, 0}); !candidates.empty();) {
            const Step best = candidates.top();
            candidates.pop();
            if (is_placed[best.rank]) continue;
            is_placed[best.rank] = true;
            offsets_ns[best.rank] = std::clamp(best.ns, INT64_MIN / 4, INT64_MAX / 4);
            for (const Step& step : steps[best.rank])
                candidates.push({step.samples, step.rank, offsets_ns[best.rank] + step.ns});
        }
    }
    const std::int64_t least_ns = offsets_ns.empty() ? 0 : std::ranges::min(offsets_ns);
    for (std::int64_t& ns : offsets_ns) ns -= least_ns;
    return offsets_ns;
}

}  // namespace weft::import::otf2
