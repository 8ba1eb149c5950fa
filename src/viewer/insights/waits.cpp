#include "viewer/insights/waits.hpp"

#include "viewer/index/lookup.hpp"

namespace weft::viewer {
namespace {

bool is_mpi_call(const Index& index, const Item& span) {
    return index.labels[label_of(span.value)].text.starts_with("MPI_");
}

// The last that has ended by then.
std::optional<Item> wait_before(const Series& waits, Position position) {
    std::optional<Item> wait = waits.before(position);
    while (wait && wait->when.end > position) wait = waits.before(wait->when.begin);
    return wait;
}

// As the diagnosis counts it: from the end of MPI_Init to the call of MPI_Finalize, or else over all its calls.
std::optional<Interval> run_of(const Index& index, const Lane& lane) {
    if (!lane.first_call || !lane.last_call) return std::nullopt;
    const auto name = [&](const Item& call) -> std::string_view { return index.labels[label_of(call.value)].text; };
    const Item &first = *lane.first_call, &last = *lane.last_call;
    return Interval{name(first).starts_with("MPI_Init") ? first.when.end : first.when.begin,
                    name(last) == "MPI_Finalize" ? last.when.begin : last.when.end};
}

}  // namespace

std::optional<LaneId> lane_in_call(const Index& index, const RankLanes& ranks, analysis::Rank rank, Interval when) {
    const auto found = ranks.find(rank);
    if (found == ranks.end()) return std::nullopt;
    const std::vector<LaneId>& lanes = found->second;
    if (lanes.size() == 1) return lanes[0];
    std::optional<LaneId> best;
    Position best_begin = 0;
    for (const LaneId id : lanes) {
        for (const Row& row : index.lanes[id].rows) {
            const std::optional<Item> span = span_near(index, row, when.begin, 0);
            if (!span || !is_mpi_call(index, *span) || span->when.end < when.end) continue;
            // A wait begins with its call, so of several threads in MPI it is that of the last to enter.
            if (best && span->when.begin <= best_begin) continue;
            best = id;
            best_begin = span->when.begin;
        }
    }
    return best.value_or(lanes[0]);
}

void add_critical_path(const Index& index, const RankLanes& ranks, std::uint32_t origin,
                       const analysis::Diagnosis& diagnosis, Insights& insights) {
    struct Part {
        LaneId lane = 0;
        Interval when;
    };
    std::optional<analysis::Rank> rank;
    Part part;
    for (const auto& [candidate, lanes] : ranks) {
        for (const LaneId id : lanes) {
            const std::optional<Interval> run = run_of(index, index.lanes[id]);
            if (candidate.origin != origin || !run || (rank && run->end <= part.when.end)) continue;
            rank = candidate;
            part = {id, *run};
        }
    }
    if (!rank) return;

    std::vector<Part> parts;
    std::map<std::int32_t, Int128> missing_ns;
    for (const analysis::CriticalShare& share : diagnosis.critical_path) missing_ns[share.rank] += share.ns;
    // Where clocks disagree, waits that end together may form a cycle.
    for (std::size_t steps_in_place = 0; steps_in_place <= ranks.size();) {
        const std::optional<Item> wait = wait_before(insights.lanes[part.lane].waits, part.when.end);
        const Position start = run_of(index, index.lanes[part.lane]).value_or(part.when).begin;
        part.when.begin = std::min(wait ? wait->when.end : start, part.when.end);
        parts.push_back(part);
        missing_ns[rank->number] -= part.when.length();
        if (!wait) break;
        steps_in_place = part.when.length() == 0 ? steps_in_place + 1 : 0;
        rank = insights.reasons[wait->value].late;
        const Interval arrival{wait->when.end, wait->when.end};
        const std::optional<LaneId> lane = lane_in_call(index, ranks, *rank, arrival);
        if (!lane) return;
        part = {*lane, arrival};
    }
    Int128 error_ns = 0;
    for (const auto& [number, ns] : missing_ns) error_ns += std::max(ns, -ns);
    if (diagnosis.critical_path.empty() || error_ns > diagnosis.run_ns / 1000) return;

    insights.has_critical_path = true;
    for (auto next = parts.rbegin(); next != parts.rend(); ++next) {
        insights.lanes[next->lane].critical.add({next->when});
        if (next != parts.rbegin())
            insights.critical_steps.add({next->when.begin, next->when.begin, next[-1].lane, next->lane});
    }
}

std::vector<ChainLink> chain_from(const Index& index, LaneId lane, const Item& wait) {
    constexpr std::size_t most_links = 32, most_passed_waits = 64;
    if (!index.insights) return {};
    const Insights& insights = *index.insights;
    const RankLanes ranks = index.lanes_of_ranks();
    std::vector<ChainLink> chain;
    for (std::optional<Item> next = wait; next && chain.size() < most_links;) {
        const WaitReason reason = insights.reasons[next->value];
        const std::optional<LaneId> late = lane_in_call(index, ranks, reason.late, {next->when.end, next->when.end});
        chain.push_back({lane, next->when, reason, late});
        if (!late || reason.late == reason.cause) break;
        const Series& waits = insights.lanes[lane = *late].waits;
        next = wait_before(waits, next->when.end);
        for (std::size_t passed = 0; next && insights.reasons[next->value].cause != reason.cause; ++passed)
            next = passed < most_passed_waits ? waits.before(next->when.begin) : std::nullopt;
    }
    return chain;
}

}  // namespace weft::viewer
