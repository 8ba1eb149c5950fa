#include "viewer/index/index.hpp"

#include <tuple>

namespace weft::viewer {

void Density::widen() {
    const std::size_t half = bins_.size() / 2;
    for (std::size_t i = 0; i < half; ++i) bins_[i] = bins_[2 * i] + bins_[2 * i + 1];
    std::fill(bins_.begin() + static_cast<std::ptrdiff_t>(half), bins_.end(), 0);
    ++shift_;
}

std::vector<double> Density::resample(Interval range, std::size_t count) const {
    std::vector<double> parts(count);
    const auto all = static_cast<double>(count);
    const double scale = all / static_cast<double>(range.length() + 1);
    const double bin_width = static_cast<double>(Position{1} << shift_) * scale;
    const double start = static_cast<double>(Int128{first_.value_or(0)} - range.begin) * scale;
    for (std::size_t i = 0; i < bins_.size(); ++i) {
        const double left = std::max(start + static_cast<double>(i) * bin_width, 0.0);
        const double right = std::min(start + static_cast<double>(i + 1) * bin_width, all);
        if (bins_[i] == 0 || left >= right) continue;
        for (auto part = static_cast<std::size_t>(left); static_cast<double>(part) < right; ++part) {
            const auto edge = static_cast<double>(part);
            const double shared = std::min(right, edge + 1) - std::max(left, edge);
            parts[part] += static_cast<double>(bins_[i]) * shared / (right - left);
        }
    }
    return parts;
}

std::string natural_key(std::string_view text) {
    constexpr std::string_view digits = "0123456789";
    constexpr std::size_t width = 20;
    std::string key;
    while (!text.empty()) {
        const std::size_t count = std::min(text.find_first_not_of(digits), text.size());
        if (count != 0 && count < width) key.append(width - count, '0');
        key += text.substr(0, std::max<std::size_t>(count, 1));
        text.remove_prefix(std::max<std::size_t>(count, 1));
    }
    return key;
}

const LaneInsights& Index::insights_of(LaneId id) const {
    static const LaneInsights none;
    return insights ? insights->lanes[id] : none;
}

RankLanes Index::lanes_of_ranks() const {
    RankLanes ranks;
    for (const LaneId id : lane_order()) {
        if (const analysis::Track& own = track(id); own.rank && !own.is_for_pairs)
            ranks[{own.origin, static_cast<std::int32_t>(*own.rank)}].push_back(id);
    }
    return ranks;
}

std::string_view Index::lane_name(LaneId id) const {
    const std::string_view name = threads->track(id).name;
    return name.substr(name.starts_with(common_folder) ? common_folder.size() : 0);
}

void Index::take_arrows(std::vector<Arrow>& arrows) {
    for (Arrow& arrow : arrows) {
        arrow.from = histories[arrow.from].last().value_or(Place{}).lane;
        arrow.to = histories[arrow.to].last().value_or(Place{}).lane;
        messages.add(arrow);
    }
    arrows.clear();
}

// In each origin the CPUs come first, each with its interrupts, and then the ranks, each with its threads.
std::vector<LaneId> Index::lane_order() const {
    using Kind = analysis::Track::Kind;
    using Key = std::tuple<std::string, std::size_t, int, std::string, std::size_t, Kind, std::int64_t, std::string>;
    std::vector<LaneId> order;
    std::vector<Key> keys(lanes.size());
    for (LaneId id = 0; id < lanes.size(); ++id) {
        const Lane& lane = lanes[id];
        if (lane.rows.empty() && !lane.is_kept && lane.marks.empty() && lane.losses.empty() && !lane.has_running())
            continue;
        order.push_back(id);
        const analysis::Track& track = threads->track(id);
        const bool is_cpu = track.kind == Kind::cpu || track.kind == Kind::interrupts;
        const int group = is_cpu ? 0 : track.stream_index ? 1 : track.kind == Kind::thread ? 2 : 3;
        keys[id] = {natural_key(threads->prefix_of(track.origin)),
                    track.origin,
                    group,
                    natural_key(group == 1 ? track.owner : std::to_string(track.order)),
                    track.stream_index.value_or(0),
                    track.kind,
                    track.order,
                    natural_key(track.name)};
    }
    std::ranges::stable_sort(order, {}, [&](LaneId id) -> const Key& { return keys[id]; });
    return order;
}

}  // namespace weft::viewer
