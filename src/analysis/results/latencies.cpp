#include "analysis/results/latencies.hpp"

namespace weft::analysis {

void WorstCases::insert(std::uint64_t ns, Int128 begin_ns, std::uint32_t place) {
    constexpr std::size_t most_cases = 5;
    cases_.insert(std::ranges::upper_bound(cases_, ns, std::greater{}, &Case::ns), {ns, begin_ns, place});
    if (cases_.size() > most_cases) cases_.pop_back();
    if (cases_.size() == most_cases) threshold_ns_ = std::max(cases_.back().ns, cases_.back().ns + 1);
}

std::vector<WorstCase> WorstCases::list(const std::function<std::string(std::uint32_t)>& name_of) const {
    std::vector<WorstCase> all;
    all.reserve(cases_.size());
    for (const auto& [ns, begin_ns, place] : cases_) all.push_back({ns, begin_ns, name_of(place)});
    return all;
}

void FlowAdder::add(const Flow& flow) {
    const auto [entry, is_new] = flows_.try_emplace(pair_key(static_cast<std::uint32_t>(flow.kind), flow.name_number));
    auto& [totals, worst] = entry.value();
    if (is_new) totals = {std::string{flow.name}, {}, flow_kind_names[static_cast<std::size_t>(flow.kind)]};
    totals.bytes += flow.bytes;
    const Int128 ns = flow.arrival.ns - flow.departure.ns;
    if (ns < 0) {
        ++totals.early;
        return;
    }
    const auto duration_ns = static_cast<std::uint64_t>(std::min<Int128>(ns, ~std::uint64_t{0}));
    totals.durations.add(duration_ns);
    // A request is completed in whatever thread an interrupt meets.
    worst.add(duration_ns, flow.departure.ns, (flow.kind == FlowKind::request ? flow.departure : flow.arrival).track);
}

std::vector<FlowTotals> FlowAdder::totals(Threads& threads) const {
    std::vector<FlowTotals> all;
    for (const auto& [key, sums] : flows_) {
        FlowTotals& totals = all.emplace_back(sums.totals);
        if (totals.early == 0)
            totals.worst = sums.worst.list([&](TrackId track) { return threads.track(track).owner; });
    }
    std::ranges::sort(all, {}, [](const FlowTotals& flow) {
        return std::pair{flow.kind, std::string_view{flow.name}};
    });
    if (wakeups_.totals.count() == 0) return all;
    const auto name_of = [&](ThreadId thread) { return threads.track(threads.track_of(thread)).owner; };
    all.insert(all.begin(), {"wake-up", wakeups_.totals.durations, "wake-up", 0, 0, wakeups_.worst.list(name_of)});
    return all;
}

}  // namespace weft::analysis
