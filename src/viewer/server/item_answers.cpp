// Answers about one place of the timeline: what is there, and where it leads.
#include "viewer/index/lookup.hpp"
#include "viewer/insights/waits.hpp"
#include "viewer/server/answers.hpp"
#include "viewer/server/json.hpp"

namespace weft::viewer {
namespace {

constexpr std::size_t most_links = 20, most_searched_arrows = 100'000;

std::string describe_value(const CounterPlot& counter, Position position) {
    const std::optional<Plot::Value> found = counter.plot.at(position);
    if (!found) return "null";
    const bool is_whole = std::trunc(found->value) == found->value && std::abs(found->value) < 0x1p64L;
    return fmt::format(R"({{{},"value":"{}"}})", json::ends(found->when),
                       is_whole ? fmt::to_string(static_cast<Int128>(found->value))
                                : fmt::to_string(static_cast<double>(found->value)));
}

class LinkWriter {
public:
    LinkWriter(const Index& index, LaneId lane, Interval when) : index_(index), lane_(lane), when_(when) {}

    // A turn on a CPU is in the CPU's first row, and in the states of its thread.
    void add_turn(bool is_on_cpu) {
        for (LaneId id = 0; id < index_.lanes.size(); ++id) {
            const Lane& other = index_.lanes[id];
            if (!is_on_cpu && (other.rows.empty() || index_.track(id).kind != analysis::Track::Kind::cpu)) continue;
            const Lane& own = index_.lanes[lane_];
            const auto turn_in = [&](const Row& row) { return span_near(index_, row, when_.begin, 0); };
            const std::optional<Item> here = turn_in(is_on_cpu ? own.rows[0] : own.running);
            const std::optional<Item> there = turn_in(is_on_cpu ? other.running : other.rows[0]);
            if (here && there && here->when == there->when && here->value == there->value)
                add(is_on_cpu ? "thread" : "cpu", id, is_on_cpu ? R"("running")" : "0", when_.begin);
        }
    }

    // A call sends as it begins and receives as it ends, so those of its neighbours are told apart where they touch.
    void add_arrows(const MessageLog& log, std::string_view to_arrival, std::string_view to_departure) {
        std::vector<bool> is_shown(index_.lanes.size());
        is_shown[lane_] = true;
        for (const Arrow& arrow : log.find(when_, is_shown, most_searched_arrows).value_or(std::vector<Arrow>{})) {
            const auto is_inside = [&](Position position, Position left_out) {
                return when_.overlaps({position, position}) && (position != left_out || when_.length() == 0);
            };
            if (arrow.from == lane_ && is_inside(arrow.sent, when_.end))
                add_innermost(to_arrival, arrow.to, arrow.received - (&log == &index_.messages && arrow.received != 0));
            if (arrow.to == lane_ && is_inside(arrow.received, when_.begin))
                add_innermost(to_departure, arrow.from, arrow.sent);
        }
    }

    std::string text() const { return fmt::format(R"("links":[{}],"moreLinks":{})", fmt::join(links_, ","), more_); }

private:
    void add_innermost(std::string_view kind, LaneId lane, Position position) {
        const int depth = depth_at(index_, index_.lanes[lane], position);
        add(kind, lane,
            depth >= 0                         ? std::to_string(depth)
            : index_.lanes[lane].has_running() ? R"("running")"
                                               : R"("marks")",
            position);
    }
    void add(std::string_view kind, LaneId lane, std::string_view row, Position position) {
        if (links_.size() == most_links) {
            ++more_;
            return;
        }
        links_.push_back(
            fmt::format(R"({{"kind":"{}","lane":{},"row":{},"position":"{}"}})", kind, lane, row, position));
    }

    const Index& index_;
    LaneId lane_;
    Interval when_;
    std::vector<std::string> links_;
    std::size_t more_ = 0;
};

std::string describe_link(const Index& index, const ChainLink& link) {
    constexpr std::string_view kinds[] = {"late sender", "late receiver", "collective", "one-sided"};
    const auto row_at = [&](LaneId lane, Position position) { return depth_at(index, index.lanes[lane], position); };
    return fmt::format(R"({{"lane":{},"row":{},{},"kind":"{}","late":{},"cause":{},"lateLane":{},"lateRow":{}}})",
                       link.lane, row_at(link.lane, link.when.begin), json::ends(link.when),
                       kinds[static_cast<std::size_t>(link.reason.kind)], link.reason.late.number,
                       link.reason.cause.number, link.late_lane ? std::to_string(*link.late_lane) : "null",
                       link.late_lane ? row_at(*link.late_lane, link.when.end) : -1);
}

}  // namespace

std::string answer_at(Session& session, const Query& query) {
    const auto turn = session.take_turn();
    const Index& index = session.index();
    const auto id = static_cast<LaneId>(query.number("lane", index.lane_count()));
    const Position position = query.number("position"), reach = query.has("reach") ? query.number("reach") : 0;
    if (const CounterPlot* counter = index.counter_of(id)) {
        return fmt::format(R"({{"spans":[],"stacks":[],"running":null,"mark":null,"value":{}}})",
                           describe_value(*counter, position));
    }
    const Lane& lane = index.lanes[id];
    const LaneInsights& more = index.insights_of(id);
    const std::string seek = query.text("seek");
    const std::size_t nth = query.has("nth") ? query.number("nth") : 0;
    const auto find = [&](const Series& series) {
        return seek == "after"    ? pick_after(series, position, nth)
               : seek == "before" ? pick_before(series, position, nth)
               : seek == "exact"  ? pick(series, position, nth)
                                  : pick(series, series.nearest(position, reach));
    };
    const auto find_span = [&](const Row& row) {
        return seek.empty() ? pick(row.closed, span_near(index, row, position, reach)) : find(row.closed);
    };
    const auto describe_item = [&](const std::optional<Picked>& picked) -> std::string {
        if (!picked) return "null";
        const Item& item = picked->item;
        return fmt::format(R"({{{},"nth":{},"incomplete":{},"label":{}}})", json::ends(item.when), picked->nth,
                           is_incomplete(item.value), json::label(index.labels[label_of(item.value)]));
    };

    // Turns, states and waits share a band.
    std::optional<Picked> state, wait = find(more.waits);
    if (wait && index.insights) wait->item.value = item_value(index.insights->waiting_label);
    const auto distance = [&](const Picked& picked) {
        const Interval when = picked.item.when;
        const Position near = seek.empty() ? std::clamp(position, when.begin, when.end) : when.begin;
        return std::pair{std::max(near, position) - std::min(near, position), when.end == position};
    };
    for (const std::optional<Picked>& other : {find_span(lane.running), find(more.states), wait}) {
        if (other && (!state || distance(*other) < distance(*state))) state = other;
    }
    return fmt::format(R"({{"spans":{},"stacks":{},"running":{},"mark":{},"value":null}})",
                       json::array(lane.rows, [&](const Row& row) { return describe_item(find_span(row)); }),
                       json::array(more.stacks, [&](const Series& row) { return describe_item(find(row)); }),
                       describe_item(state), describe_item(find(lane.marks)));
}

std::string answer_links(Session& session, const Query& query) {
    const auto turn = session.take_turn();
    const Index& index = session.index();
    const auto id = static_cast<LaneId>(query.number("lane", index.lanes.size()));
    const Lane& lane = index.lanes[id];
    const Interval when = query.range();
    const bool is_span = query.has("row"), is_cpu = index.track(id).kind == analysis::Track::Kind::cpu;
    // An event within an inner span belongs to the inner span.
    bool is_innermost = true;
    if (const std::size_t inner = is_span ? query.number("row", lane.rows.size()) + 1 : SIZE_MAX;
        inner < lane.rows.size()) {
        const Series& spans = lane.rows[inner].closed;
        const std::optional<Item> last = spans.before(when.end);
        is_innermost = !last || last->when.begin < when.begin;
    }

    LinkWriter links{index, id, when};
    if (is_span ? is_cpu : query.has("turn")) links.add_turn(is_span);
    if (is_innermost) links.add_arrows(index.messages, "receive", "send");
    if (index.insights) {
        if (is_innermost) links.add_arrows(index.insights->flows, "arrival", "departure");
        if (is_innermost) links.add_arrows(index.insights->wakeups, "woken", "waker");
    }
    std::optional<Item> longest;
    Position waited = 0;
    if (is_innermost) {
        visit_items(index.insights_of(id).waits, when, [&](const Item& wait) {
            if (wait.when.begin < when.begin || wait.when.end > when.end) return;
            waited += wait.when.length();
            if (!longest || wait.when.length() > longest->when.length()) longest = wait;
        });
    }
    const std::vector<ChainLink> chain = longest ? chain_from(index, id, *longest) : std::vector<ChainLink>{};
    return fmt::format(R"({{{},"waited":"{}","chain":{}}})", links.text(), waited,
                       json::array(chain, [&](const ChainLink& link) { return describe_link(index, link); }));
}

}  // namespace weft::viewer
