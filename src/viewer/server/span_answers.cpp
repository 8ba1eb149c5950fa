// Answers about many spans at once, from the index alone.
#include <queue>

#include "analysis/results/durations.hpp"
#include "reader/pass.hpp"
#include "viewer/index/lookup.hpp"
#include "viewer/server/answers.hpp"
#include "viewer/server/json.hpp"

namespace weft::viewer {
namespace {

constexpr std::size_t most_slowest = 10, most_previewed_names = 500;

Interval range_or_all(const Query& query) { return query.has("begin") ? query.range() : Interval{0, last_position}; }

// By label.
std::vector<bool> labels_named(const Index& index, const Query& query) {
    const std::string name = json::text(query.text("name")), kind = query.text("kind");
    std::vector<bool> matches;
    matches.reserve(index.labels.size());
    for (const Label& label : index.labels) matches.push_back(label.kind == kind && json::text(label.text) == name);
    return matches;
}

Position length_in(Interval when, Interval range) {
    return std::min(when.end, range.end) - std::max(when.begin, range.begin);
}

struct SlowSpan {
    // The slower, and of equals the earlier.
    bool operator<(const SlowSpan& other) const {
        return std::pair{other.when.length(), when.begin} < std::pair{when.length(), other.when.begin};
    }

    Interval when;
    LaneId lane = 0;
    std::size_t row = 0;
};

// A recursive call's time counts once. All must overlap the range.
Position covered_time(std::vector<Interval> spans, Interval range) {
    std::ranges::sort(spans, {}, &Interval::begin);
    Position sum = 0;
    for (const Interval& span : spans) {
        if (span.end < range.begin) continue;
        sum += length_in(span, range);
        range.begin = std::min(span.end, range.end);
    }
    return sum;
}

Position time_in_spans(const Lane& lane, Interval range, const std::vector<bool>& is_named) {
    std::vector<Interval> spans;
    for (const Row& row : lane.rows) {
        visit_items(row.closed, range, [&](const Item& item) {
            if (is_named[label_of(item.value)] && !is_incomplete(item.value)) spans.push_back(item.when);
        });
    }
    return covered_time(std::move(spans), range);
}

struct NameSums {
    std::uint64_t calls = 0;
    Int128 inclusive_ns = 0;
    Position longest_ns = 0;
    bool is_used = false;
};

void add_spans(const Lane& lane, Interval range, std::vector<NameSums>& sums) {
    struct Own {
        Position ns = 0;
        std::size_t row = 0;
        bool may_recur = false;  // it is in several rows
    };
    analysis::FlatMap<LabelId, Own> by_label;
    for (std::size_t row = 0; row < lane.rows.size(); ++row) {
        visit_items(lane.rows[row].closed, range, [&](const Item& item) {
            if (is_incomplete(item.value)) return;
            Own& own = by_label.try_emplace(label_of(item.value), Own{0, row}).first.value();
            own.may_recur |= own.row != row;
            own.ns += length_in(item.when, range);
            if (item.when.begin < range.begin || lane.partial_spans.contains({row, item.when.begin, item.when.end}))
                return;
            NameSums& name = sums[label_of(item.value)];
            ++name.calls;
            name.longest_ns = std::max(name.longest_ns, item.when.length());
        });
    }
    // Each of those in several rows, with its spans.
    std::map<LabelId, std::vector<Interval>> recurring;
    for (const auto& [label, own] : by_label) {
        sums[label].is_used = true;
        if (own.may_recur) {
            recurring[label];
        } else {
            sums[label].inclusive_ns += own.ns;
        }
    }
    for (std::size_t row = 0; row < lane.rows.size() && !recurring.empty(); ++row) {
        visit_items(lane.rows[row].closed, range, [&](const Item& item) {
            const auto found = recurring.find(label_of(item.value));
            if (found != recurring.end() && !is_incomplete(item.value)) found->second.push_back(item.when);
        });
    }
    for (auto& [label, spans] : recurring) sums[label].inclusive_ns += covered_time(std::move(spans), range);
}

Position time_in(const Series& series, Interval range) {
    Position sum = 0;
    visit_items(series, range, [&](const Item& item) { sum += length_in(item.when, range); });
    return sum;
}

Position busy_time(const Lane& lane, Interval range) {
    Position sum = 0;
    if (!lane.has_running() && lane.rows.empty()) return sum;
    visit_items((lane.has_running() ? lane.running : lane.rows[0]).closed, range, [&](const Item& item) {
        if (!is_incomplete(item.value)) sum += length_in(item.when, range);
    });
    return sum;
}

void add_blamed_waits(const Index& index, const Insights& insights, Interval range, std::vector<Position>& sums) {
    std::vector<Position> by_reason(insights.reasons.size());
    for (const LaneInsights& lane : insights.lanes)
        visit_items(lane.waits, range, [&](const Item& wait) { by_reason[wait.value] += length_in(wait.when, range); });
    const RankLanes ranks = index.lanes_of_ranks();
    for (std::size_t reason = 0; reason < by_reason.size(); ++reason) {
        if (const auto cause = ranks.find(insights.reasons[reason].cause); cause != ranks.end())
            sums[cause->second[0]] += by_reason[reason];
    }
}

}  // namespace

std::string answer_durations(Session& session, const Query& query) {
    const auto turn = session.take_turn();
    const Index& index = session.index();
    const Interval range = range_or_all(query);
    const std::vector<bool> is_named = labels_named(index, query);
    const Position least = query.has("least") ? query.number("least") : 0;
    const Position most = query.has("most") ? query.number("most", UINT64_MAX) : last_position;
    analysis::Durations durations;
    std::uint64_t partial = 0;
    std::priority_queue<SlowSpan> slowest;
    for (LaneId id = 0; id < index.lanes.size(); ++id) {
        const Lane& lane = index.lanes[id];
        for (std::size_t row = 0; row < lane.rows.size(); ++row) {
            visit_items(lane.rows[row].closed, range, [&](const Item& item) {
                if (!is_named[label_of(item.value)] || item.when.begin < range.begin) return;
                if (is_incomplete(item.value) || lane.partial_spans.contains({row, item.when.begin, item.when.end})) {
                    ++partial;
                    return;
                }
                durations.add(item.when.length());
                const SlowSpan span{item.when, id, row};
                if (item.when.length() < least || item.when.length() > most) return;
                if (slowest.size() == most_slowest && !(span < slowest.top())) return;
                slowest.push(span);
                if (slowest.size() > most_slowest) slowest.pop();
            });
        }
    }
    std::deque<SlowSpan> listed;
    for (; !slowest.empty(); slowest.pop()) listed.push_front(slowest.top());
    const auto describe_bin = [](const auto& bin) {
        return fmt::format(R"({{"from":"{}","count":{}}})", bin.first, bin.second);
    };
    const auto describe_span = [](const SlowSpan& span) {
        return fmt::format(R"({{"lane":{},"row":{},{}}})", span.lane, span.row, json::ends(span.when));
    };
    return fmt::format(R"({{"calls":{},"partial":{},"median":"{}","bins":{},"slowest":{}}})", durations.count(),
                       partial, durations.count() != 0 ? durations.percentile(50) : 0,
                       json::array(durations.histogram(), describe_bin), json::array(listed, describe_span));
}

std::string answer_preview(Session& session, const Query& query) {
    const auto turn = session.take_turn();
    const Index& index = session.index();
    const auto is_too_deep = [](const Lane& lane) { return lane.spans_too_deep != 0; };
    if (!session.is_done() || !session.failure().empty() || !index.has_clock || index.untimed_events != 0 ||
        !reader::takes_whole_streams(pass_of(session.reader()).selection()) ||
        std::ranges::any_of(index.lanes, is_too_deep))
        return "null";
    const Interval range = range_or_all(query);
    std::vector<NameSums> sums(index.labels.size());
    for (const Lane& lane : index.lanes) add_spans(lane, range, sums);
    std::vector<LabelId> labels;
    for (LabelId label = 0; label < sums.size(); ++label) {
        if (sums[label].is_used) labels.push_back(label);
    }
    std::ranges::stable_sort(labels, std::greater{}, [&](LabelId label) { return sums[label].inclusive_ns; });
    const auto describe_name = [&](LabelId label) {
        const NameSums& name = sums[label];
        return fmt::format(R"({{"label":{},"calls":{},"inclusive":"{}","longest":"{}"}})",
                           json::label(index.labels[label]), name.calls, name.inclusive_ns, name.longest_ns);
    };
    return json::array(labels, describe_name, most_previewed_names);
}

std::string answer_measure(Session& session, const Query& query) {
    const auto turn = session.take_turn();
    const Index& index = session.index();
    const Interval range = range_or_all(query);
    const std::string measure = query.text("measure");
    std::vector<Position> sums(index.lanes.size());
    const auto fill = [&](const auto& sum_of) {
        for (LaneId id = 0; id < sums.size(); ++id) sums[id] = sum_of(id);
    };
    if (measure == "busy") {
        fill([&](LaneId id) { return busy_time(index.lanes[id], range); });
    } else if (measure == "span") {
        const std::vector<bool> is_named = labels_named(index, query);
        fill([&](LaneId id) { return time_in_spans(index.lanes[id], range, is_named); });
    } else if (measure != "waiting" && measure != "blamed" && measure != "critical") {
        throw std::invalid_argument{"`measure` must be busy, span, waiting, blamed or critical"};
    } else if (!index.insights) {
        return "null";
    } else if (measure == "blamed") {
        add_blamed_waits(index, *index.insights, range, sums);
    } else {
        const auto series = measure == "waiting" ? &LaneInsights::waits : &LaneInsights::critical;
        fill([&](LaneId id) { return time_in(index.insights_of(id).*series, range); });
    }
    return json::array(sums, [](Position ns) { return json::exact(ns); });
}

}  // namespace weft::viewer
