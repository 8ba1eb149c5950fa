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
    using Owner = std::pair<std::size_t, std::string_view>;
    std::vector<LaneId> order;
    std::map<Owner, std::int64_t> first_streams;
    for (LaneId id = 0; id < lanes.size(); ++id) {
        const Lane& lane = lanes[id];
        if (!lane.rows.empty() || lane.has_arrows || !lane.marks.empty() || !lane.losses.empty() || lane.has_running())
            order.push_back(id);
        if (const analysis::Track& track = threads->track(id); track.stream_index) {
            const auto stream = static_cast<std::int64_t>(*track.stream_index);
            std::int64_t& first = first_streams.try_emplace({track.origin, track.owner}, stream).first->second;
            first = std::min(first, stream);
        }
    }
    using Key = std::tuple<std::size_t, int, std::int64_t, std::size_t, Kind, std::int64_t>;
    std::vector<Key> keys(lanes.size());
    for (const LaneId id : order) {
        const analysis::Track& track = threads->track(id);
        const bool is_cpu = track.kind == Kind::cpu || track.kind == Kind::interrupts;
        const int group = is_cpu ? 0 : track.stream_index ? 1 : track.kind == Kind::thread ? 2 : 3;
        const std::int64_t place = group == 1 ? first_streams[{track.origin, track.owner}] : track.order;
        keys[id] = {track.origin, group, place, track.stream_index.value_or(0), track.kind, track.order};
    }
    std::ranges::stable_sort(order, {}, [&](LaneId id) -> const Key& { return keys[id]; });
    return order;
}

}  // namespace weft::viewer
