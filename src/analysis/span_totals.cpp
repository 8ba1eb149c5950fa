#include "analysis/span_totals.hpp"

#include <algorithm>

namespace weft::analysis {
namespace {

void add(SpanTimes& sum, const SpanTimes& more) {
    sum.calls += more.calls;
    sum.inclusive_ns += more.inclusive_ns;
    sum.exclusive_ns += more.exclusive_ns;
}

std::optional<double> imbalance(const SpanTotals& totals, std::size_t owners) {
    const bool is_balanced = totals.name.kind != SpanKind::system_call && totals.name.kind != SpanKind::running;
    if (!is_balanced || owners < 2 || totals.by_owner.empty() || totals.times.inclusive_ns == 0) return std::nullopt;
    const Int128 excess = totals.by_owner.front().times.inclusive_ns * owners - totals.times.inclusive_ns;
    return static_cast<double>(excess) / static_cast<double>(totals.times.inclusive_ns);
}

}  // namespace

// The time of a recursive call waits with the call around it, and counts only if that one is never completed.
void SpanAdder::closed(const Span& span, const EventView* /*event*/) {
    if (span.cell >= cells_.size()) cells_.resize(span.cell + 1);
    if (span.name >= by_name_.size()) by_name_.resize(span.name + 1);
    Cell& cell = cells_[span.cell];
    cell.name = span.name;
    cell.track = span.track;
    const bool is_complete = span.ending == Span::Ending::complete;
    const std::uint64_t call = pair_key(span.cell, span.recursion);
    Int128 waiting_ns = 0;
    if (const auto found = recursive_ns_.find(call); found != recursive_ns_.end()) {
        waiting_ns = found->second;
        recursive_ns_.erase(found);
    }
    (span.recursion != 0 ? recursive_ns_[call - 1] : cell.times.inclusive_ns) +=
        is_complete ? span.duration_ns() : waiting_ns;
    if (!is_complete) {
        ++by_name_[span.name].incomplete;
        return;
    }
    add(cell.times, {1, 0, span.exclusive_ns()});
    by_name_[span.name].durations.add(span.duration_ns());
}

void SpanAdder::add_to(SpanSums& sums, const SpanFinder& finder) const {
    std::vector<SpanSums::Name*> homes(by_name_.size());
    for (const Cell& cell : cells_) {
        if (!cell.name) continue;
        const SpanName& name = finder.names()[*cell.name];
        SpanSums::Kind& kind = sums.kinds_[static_cast<std::size_t>(name.kind)];
        SpanSums::Name*& home = homes[*cell.name];
        if (home == nullptr) {
            home = &kind.names[name.text];
            home->totals.name = name;
            home->totals.incomplete += by_name_[*cell.name].incomplete;
            home->totals.durations.add(by_name_[*cell.name].durations);
        }
        add(home->totals.times, cell.times);
        const Track& track = finder.tracks()[cell.track];
        if (track.kind == Track::Kind::overlap) continue;
        home->shares.push_back(
            {*kind.owners.insert(track.owner).first, *kind.tracks.insert(track.name).first, cell.times});
    }
}

std::vector<SpanTotals> SpanSums::take_totals() {
    std::vector<SpanTotals> all;
    for (Kind& kind : kinds_) {
        const bool is_by_track = kind.owners.size() == 1;  // within a single rank, the threads are compared
        for (auto& [text, name] : kind.names) {
            std::map<std::string_view, SpanTimes> by_owner;
            for (const Share& share : name.shares) add(by_owner[is_by_track ? share.track : share.owner], share.times);
            SpanTotals& totals = all.emplace_back(std::move(name.totals));
            for (const auto& [owner, times] : by_owner) totals.by_owner.push_back({std::string{owner}, times});
            std::ranges::stable_sort(totals.by_owner, std::greater{},
                                     [](const OwnerTimes& owner) { return owner.times.inclusive_ns; });
            totals.imbalance = imbalance(totals, (is_by_track ? kind.tracks : kind.owners).size());
        }
    }
    std::ranges::stable_sort(all, {}, [](const SpanTotals& totals) {
        return std::pair{totals.name.kind, -totals.times.inclusive_ns};
    });
    return all;
}

}  // namespace weft::analysis
