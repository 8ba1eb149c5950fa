#include <fmt/compile.h>

#include <cmath>
#include <set>

#include "reader/select/selection_text.hpp"
#include "viewer/scene/scene.hpp"
#include "viewer/server/answers.hpp"
#include "viewer/server/json.hpp"

namespace weft::viewer {
namespace {

constexpr std::size_t overview_parts = 1024;

std::string describe(const Label& label) {
    return fmt::format(R"({{"name":{},"kind":"{}","color":{}}})", json::text(label.text), label.kind, label.color);
}

std::string describe_lane(const Index& index, LaneId id) {
    const Lane& lane = index.lanes[id];
    const analysis::Track& track = index.track(id);
    return fmt::format(R"({{"id":{},"name":{},"rows":{},"marks":{},"running":{},"cpu":{},"tooDeep":{}}})", id,
                       json::text(index.lane_name(id)), lane.rows.size(), !lane.marks.empty(), lane.has_running(),
                       track.kind == analysis::Track::Kind::cpu, lane.spans_too_deep);
}

// The parts of the overview in which a loss ends.
std::set<std::size_t> lossy_parts(const Index& index, Interval axis) {
    std::set<std::size_t> parts;
    for (const Lane& lane : index.lanes) {
        for (const Loss& loss : lane.losses) {
            const Position offset = std::clamp(loss.when.end, axis.begin, axis.end) - axis.begin;
            parts.insert(static_cast<std::size_t>(UInt128{offset} * overview_parts / (axis.length() + 1)));
        }
    }
    return parts;
}

Viewport viewport_of(const Query& query, const Index& index) {
    Viewport viewport{.range = query.range(),
                      .columns = static_cast<std::uint32_t>(query.number("columns", Viewport::most_columns + 1)),
                      .is_compact = query.has("compact")};
    if (viewport.columns == 0 || viewport.range.length() == 0) throw std::invalid_argument{"the view has no width"};
    if (query.text("lanes").empty()) return viewport;
    for (const std::string& item : reader::split_at_commas(query.text("lanes"))) {
        const std::size_t dash = item.find('-');
        const std::uint64_t first = Query::parse("lanes", item.substr(0, dash), index.lanes.size());
        const std::uint64_t last = Query::parse("lanes", item.substr(dash + 1), index.lanes.size());
        for (std::uint64_t id = first; id <= last; ++id) viewport.lanes.push_back(static_cast<LaneId>(id));
        if (viewport.lanes.size() > Viewport::most_lanes)
            throw std::invalid_argument{fmt::format("a view has at most {} lanes", Viewport::most_lanes)};
    }
    return viewport;
}

// Boxes and marks are most of a scene, so they go as flat lists of numbers.
class SceneWriter {
public:
    explicit SceneWriter(const Index& index) : index_(index) {}

    std::string write(const Scene& scene) {
        const std::string lanes = json::array(scene.lanes, [&](const LaneScene& lane) { return describe_lane(lane); });
        for (const LabelId label : scene.legend) use(label);
        std::string labels;
        for (LabelId label = 0; label < is_used_.size(); ++label) {
            if (is_used_[label])
                labels += fmt::format(R"({}"{}":{})", labels.empty() ? "" : ",", label, describe(index_.labels[label]));
        }
        return fmt::format(R"({{"lanes":{},"arrows":{},"hidesArrows":{},"legend":[{}],"labels":{{{}}}}})", lanes,
                           json::array(scene.arrows, describe_arrow), scene.hides_arrows, fmt::join(scene.legend, ","),
                           labels);
    }

private:
    LabelId use(LabelId label) {
        is_used_[label] = true;
        return label;
    }

    std::string describe_lane(const LaneScene& lane) {
        const auto boxes = [&](const std::vector<Box>& row) {
            return json::array(row, [&](const Box& box) {
                return fmt::format(FMT_COMPILE("{},{},{},{}"), box.left, box.right - box.left, use(box.label),
                                   box.style);
            });
        };
        const auto marks = [&](const Marks& run) {
            return fmt::format(FMT_COMPILE("{},{},{}"), run.first, run.last - run.first + 1, use(run.label));
        };
        const auto matches = [](const Marks& run) {
            return fmt::format(FMT_COMPILE("{},{}"), run.first, run.last - run.first + 1);
        };
        // The letters of a strip end before the backslash, so they need no escapes.
        static_assert(LaneScene::first_color > '"' && LaneScene::first_color + palette.size() <= '\\');
        return fmt::format(R"({{"id":{},"rows":{},"running":{},"marks":{},"matches":{},"strip":"{}","losses":{}}})",
                           lane.id, json::array(lane.rows, boxes), boxes(lane.running), json::array(lane.marks, marks),
                           json::array(lane.matches, matches), lane.strip, json::array(lane.losses, describe_loss));
    }

    static std::string describe_loss(const LossBox& box) {
        return fmt::format(R"({{"left":{},"right":{},{},"discarded":{},"lostPackets":{},"damage":{}}})", box.left,
                           box.right, json::ends(box.loss.when), json::exact(box.loss.discarded_events),
                           json::exact(box.loss.lost_packets), box.loss.is_damage);
    }

    static std::string describe_arrow(const ArrowLine& line) {
        const Arrow& arrow = line.arrow;
        return fmt::format(
            R"({{"from":{},"to":{},"fromRow":{},"toRow":{},"sent":"{}","received":"{}","bytes":"{}","tag":{}}})",
            arrow.from, arrow.to, line.from_row, line.to_row, arrow.sent, arrow.received, arrow.bytes,
            static_cast<std::int32_t>(arrow.tag));
    }

    const Index& index_;
    std::vector<bool> is_used_ = std::vector<bool>(index_.labels.size());
};

}  // namespace

std::string answer_summary(Session& session, const Query& /*query*/) {
    const auto turn = session.take_turn();
    const Index& index = session.index();
    const Interval axis = session.axis().value_or(Interval{});
    const bool is_dated = std::ranges::all_of(session.reader().streams(), [](const StreamInfo& stream) {
        return stream.clock == nullptr || stream.clock->origin_is_unix_epoch;
    });
    const auto describe_problem = [](const Problem& problem) {
        return fmt::format(R"({{"error":{},"text":{}}})", is_error(problem), json::text(to_string(problem)));
    };
    return fmt::format(
        R"({{"title":{},"hasClock":{},"isDated":{},"origin":{},{},"events":{},"eventsRead":{},"untimedEvents":{},)"
        R"("messages":{},"done":{},"share":{:.3f},"failure":{},"palette":["{}"],"lanes":{},"density":[{:.4g}],)"
        R"("lossyParts":[{}],"problems":{},"edition":{}}})",
        json::text(session.title()), index.has_clock, is_dated, json::exact(index.origin_ns), json::ends(axis),
        index.selected_events(), index.events, index.untimed_events, index.messages.size(), session.is_done(),
        session.share_done(), json::text(session.failure()), fmt::join(palette, R"(",")"),
        json::array(index.lane_order(), [&](LaneId id) { return describe_lane(index, id); }),
        fmt::join(index.density.resample(axis, overview_parts), ","), fmt::join(lossy_parts(index, axis), ","),
        json::array(session.reader().problems(), describe_problem), session.edition());
}

std::string answer_scene(Session& session, const Query& query) {
    const auto turn = session.take_turn();
    const Index& index = session.index();
    return SceneWriter{index}.write(
        compose(index, viewport_of(query, index), session.matches(query.text("where")), session.jobs()));
}

std::string answer_at(Session& session, const Query& query) {
    const auto turn = session.take_turn();
    const Index& index = session.index();
    const Lane& lane = index.lanes[query.number("lane", index.lanes.size())];
    const Position position = query.number("position"), reach = query.has("reach") ? query.number("reach") : 0;
    const std::string seek = query.text("seek");
    const auto find = [&](const Series& series) {
        return seek == "after"    ? series.after(position)
               : seek == "before" ? series.before(position)
                                  : series.nearest(position, reach);
    };
    const auto describe_item = [&](const std::optional<Item>& item) -> std::string {
        if (!item) return "null";
        return fmt::format(R"({{{},"incomplete":{},"label":{}}})", json::ends(item->when), is_incomplete(item->value),
                           describe(index.labels[label_of(item->value)]));
    };
    const auto describe_span = [&](const Row& row) {
        return describe_item(seek.empty() ? span_near(index, row, position, reach) : find(row.closed));
    };
    return fmt::format(R"({{"spans":{},"running":{},"mark":{}}})", json::array(lane.rows, describe_span),
                       describe_span(lane.running), describe_item(find(lane.marks)));
}

}  // namespace weft::viewer
