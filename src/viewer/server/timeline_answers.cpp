#include <fmt/compile.h>

#include <cmath>

#include "reader/select/selection_text.hpp"
#include "viewer/scene/scene.hpp"
#include "viewer/server/answers.hpp"
#include "viewer/server/json.hpp"

namespace weft::viewer {
namespace {

constexpr std::size_t overview_parts = 1024;

// A field and a constant, for a filter that selects the lane's events. Null if there is none.
std::string condition_for(const Session& session, const analysis::Track& track) {
    using Kind = analysis::Track::Kind;
    const auto condition = [](std::string_view field, const std::vector<std::string>& values) {
        return fmt::format(R"({{"field":"{}","values":{}}})", field,
                           json::array(values, [](const std::string& value) { return output::json_string(value); }));
    };
    if (track.kind == Kind::stream && track.stream_index) {
        std::vector<std::string> files = session.reader().streams()[*track.stream_index].files;
        for (std::string& file : files) file = output::json_string(file);
        return condition("event.file", files);
    }
    if (track.kind != Kind::thread || !track.thread) return "null";
    const std::int64_t id = (*session.index().threads)[*track.thread].id.value_or(0);
    return id > 0 ? condition("thread.id", {std::to_string(id)}) : "null";
}

std::string describe_lane(const Session& session, LaneId id) {
    const Index& index = session.index();
    const Lane& lane = index.lanes[id];
    const LaneInsights& more = index.insights_of(id);
    const analysis::Track& track = index.track(id);
    const analysis::Thread* const thread = track.thread ? &(*index.threads)[*track.thread] : nullptr;
    const analysis::Host& host =
        thread != nullptr ? index.threads->host(*thread) : index.threads->host_of(track.origin);
    using Kind = analysis::Track::Kind;
    const bool is_of_cpu = track.kind == Kind::cpu || track.kind == Kind::interrupts;
    const std::int64_t process = thread != nullptr ? thread->process_id.value_or(0) : 0;
    return fmt::format(
        R"({{"id":{},"name":{},"rows":{},"stacks":{},"marks":{},"running":{},"cpu":{},"tooDeep":{},"host":{},)"
        R"("rank":{},"process":{},"condition":{}}})",
        id, json::text(index.lane_name(id)), lane.rows.size(), more.stacks.size(), !lane.marks.empty(),
        index.has_states(id), is_of_cpu, lane.spans_too_deep,
        json::text(more.host.empty() ? host.name.value_or("") : more.host),
        track.rank ? std::to_string(*track.rank) : "null", process > 0 ? std::to_string(process) : "null",
        condition_for(session, track));
}

std::string describe_counters(const Index& index) {
    if (!index.insights) return "[]";
    std::size_t id = index.lanes.size();
    return json::array(index.insights->counters, [&](const CounterPlot& counter) {
        return fmt::format(R"({{"id":{},"name":{},"floor":{},"most":{}}})", id++,
                           json::text(counter.name + (counter.owner == "all" ? "" : " of " + counter.owner)),
                           floor_of(counter.plot), counter.plot.extent().most);
    });
}

// The parts of the overview in which events are missing.
std::vector<std::size_t> lossy_parts(const Index& index, Interval axis) {
    const auto part_of = [&](Position position) {
        const Position offset = std::clamp(position, axis.begin, axis.end) - axis.begin;
        return static_cast<std::size_t>(UInt128{offset} * overview_parts / (axis.length() + 1));
    };
    std::vector<std::size_t> ends(overview_parts), parts;  // of the longest loss that begins in each
    for (const Lane& lane : index.lanes) {
        for (const Loss& loss : lane.losses) {
            std::size_t& end = ends[part_of(loss.when.begin)];
            end = std::max(end, part_of(loss.when.end) + 1);
        }
    }
    for (std::size_t part = 0, end = 0; part < overview_parts; ++part) {
        end = std::max(end, ends[part]);
        if (part < end) parts.push_back(part);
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
        const std::uint64_t first = Query::parse("lanes", item.substr(0, dash), index.lane_count());
        const std::uint64_t last = Query::parse("lanes", item.substr(dash + 1), index.lane_count());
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
        for (const ArrowLine& flow : scene.flows) use(flow.arrow.tag);
        std::string labels;
        for (LabelId label = 0; label < is_used_.size(); ++label) {
            if (is_used_[label])
                labels +=
                    fmt::format(R"({}"{}":{})", labels.empty() ? "" : ",", label, json::label(index_.labels[label]));
        }
        const auto describe_step = [](const Arrow& step) {
            return fmt::format(R"({{"from":{},"to":{},"position":"{}"}})", step.from, step.to, step.sent);
        };
        return fmt::format(R"({{"lanes":{},"arrows":{},"hidesArrows":{},"flows":{},"hidesFlows":{},"criticalSteps":{},)"
                           R"("legend":[{}],"labels":{{{}}}}})",
                           lanes, json::array(scene.arrows, describe_arrow), scene.hides_arrows,
                           json::array(scene.flows, describe_arrow), scene.hides_flows,
                           json::array(scene.critical_steps, describe_step), fmt::join(scene.legend, ","), labels);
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
        const auto waits = [](const WaitBox& box) {
            return fmt::format(FMT_COMPILE("{},{},{}"), box.left, box.right - box.left, box.row);
        };
        return fmt::format(R"({{"id":{},"rows":{},"stacks":{},"running":{},"critical":{},"waits":{},"marks":{},)"
                           R"("matches":{},"strip":"{}","fill":"{}","plot":[{}],"losses":{}}})",
                           lane.id, json::array(lane.rows, boxes), json::array(lane.stacks, boxes), boxes(lane.running),
                           boxes(lane.critical), json::array(lane.waits, waits), json::array(lane.marks, marks),
                           json::array(lane.matches, matches), lane.strip, lane.fill, fmt::join(lane.plot, ","),
                           json::array(lane.losses, describe_loss));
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
    const Insights* const insights = index.insights ? &*index.insights : nullptr;
    const bool is_dated = std::ranges::all_of(session.reader().streams(), [](const StreamInfo& stream) {
        return stream.clock == nullptr || stream.clock->origin_is_unix_epoch;
    });
    const auto describe_problem = [](const Problem& problem) {
        return fmt::format(R"({{"error":{},"text":{}}})", is_error(problem), json::text(to_string(problem)));
    };
    return fmt::format(
        R"({{"title":{},"hasClock":{},"isDated":{},"origin":{},{},"events":{},"eventsRead":{},"untimedEvents":{},)"
        R"("messages":{},"done":{},"share":{:.3f},"failure":{},"palette":["{}"],"lanes":{},"density":[{:.4g}],)"
        R"("lossyParts":[{}],"problems":{},"edition":{},"changedFile":{},"hasMpi":{},"counters":{},"hasInsights":{},)"
        R"("hasWaits":{},"hasCriticalPath":{},"hasFlows":{}}})",
        json::text(session.title()), index.has_clock, is_dated, json::exact(index.origin_ns), json::ends(axis),
        index.selected_events(), index.events, index.untimed_events, index.messages.size(), session.is_done(),
        session.share_done(), json::text(session.failure()), fmt::join(palette, R"(",")"),
        json::array(index.lane_order(), [&](LaneId id) { return describe_lane(session, id); }),
        fmt::join(index.density.resample(axis, overview_parts), ","), fmt::join(lossy_parts(index, axis), ","),
        json::array(session.reader().problems(), describe_problem), session.edition(),
        json::text(session.changed_file()), index.plans->has_mpi(), describe_counters(index), insights != nullptr,
        insights != nullptr && !insights->reasons.empty(), insights != nullptr && insights->has_critical_path,
        insights != nullptr && insights->flows.size() + insights->wakeups.size() != 0);
}

std::string answer_scene(Session& session, const Query& query) {
    const auto turn = session.take_turn();
    const Index& index = session.index();
    return SceneWriter{index}.write(
        compose(index, viewport_of(query, index), session.matches(query.text("where")), session.jobs()));
}

std::string answer_insights(Session& session, const Query& /*query*/) {
    session.find_insights();
    return "null";
}

}  // namespace weft::viewer
