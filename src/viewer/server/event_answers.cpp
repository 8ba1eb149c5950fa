#include "output/lines/json_value.hpp"
#include "viewer/scene/scene.hpp"
#include "viewer/server/answers.hpp"
#include "viewer/server/json.hpp"

namespace weft::viewer {
namespace {

constexpr std::uint64_t most_rows = 1000;

// A request that would take longer gives what it has, so that the page can show that, or drop the question.
Replay::Deadline soon() { return Replay::Deadline::clock::now() + std::chrono::milliseconds{150}; }

// Values go as text, since the page would round a 64-bit integer.
class EventWriter {
public:
    std::string write(const Index& index, const ReplayedEvent& event) {
        const EventView& view = *event.view;
        const ClassRole role = index.roles[view.class_index()];
        const detail::EventState& state = view.state();
        const auto describe_context = [&](const output::NamedField& member) {
            return describe(member.name, FieldView{state.at(member.field)}, member.field.in_packet);
        };
        const auto describe_payload = [&](const FieldView& field) { return describe(field.name(), field, false); };
        return fmt::format(
            R"({{"number":{},"position":"{}","lane":{},"name":{},"color":{},"stream":"{}","file":{},"byte":{},)"
            R"("begins":{},"ends":{},"context":{},"fields":{}}})",
            event.number, event.position, event.lane, json::text(view.name()), color_of(view.name()), view.stream().id,
            json::text(view.file()), view.offset_bytes(), role.begins, role.ends,
            json::array(output::context_members(*state.layout, state.packet->context.node), describe_context),
            json::array(view.payload(), describe_payload));
    }

private:
    std::string describe(std::string_view name, const FieldView& field, bool in_packet) {
        const FieldClass& type = field.type();
        const bool is_address =
            field.kind() == FieldKind::unsigned_integer && type.display_base == 16 && !type.mappings;
        return fmt::format(
            "[{},{}]", json::text(name),
            is_address ? json::text("0x" + field.digits(16)) : json::text(values_.text(field, in_packet)));
    }

    output::JsonValues values_{true};
};

// How many of the spans around the one in this row begin at the same time, and so with earlier events.
std::size_t outer_begins(const Index& index, const Lane& lane, std::size_t depth, Position position) {
    const auto outer_end = lane.rows.begin() + static_cast<std::ptrdiff_t>(depth);
    return std::count_if(lane.rows.begin(), outer_end, [&](const Row& row) {
        const std::optional<Item> span = span_near(index, row, position, 0);
        return span && span->when.begin == position;
    });
}

}  // namespace

std::string answer_events(Session& session, const Query& query) {
    const auto turn = session.take_turn();
    Replay replay = session.replay(query.range(), query.text("where"), query.number("from"));
    const Replay::Deadline deadline = soon();
    EventWriter writer;
    std::vector<std::string> rows;
    for (const std::uint64_t count = query.number("count", most_rows + 1); rows.size() < count;) {
        const std::optional<ReplayedEvent> event = replay.next(deadline);
        if (!event) break;
        rows.push_back(writer.write(session.index(), *event));
    }
    return fmt::format(R"({{"events":[{}],"next":{}}})", fmt::join(rows, ","),
                       replay.is_at_end() ? "null" : std::to_string(replay.reached()));
}

std::string answer_event(Session& session, const Query& query) {
    const auto turn = session.take_turn();
    const Index& index = session.index();
    const std::uint64_t lane = query.number("lane", index.lanes.size());
    const Position position = query.number("position");
    const bool is_span = query.has("row");
    const std::string name = json::text(query.text("name"));
    std::size_t to_skip =
        is_span ? outer_begins(index, index.lanes[lane], query.number("row", index.lanes[lane].rows.size()), position)
                : 0;
    Replay replay = session.replay({position, position}, "", 0);
    while (const std::optional<ReplayedEvent> event = replay.next(Replay::Deadline::max())) {
        if (event->lane != lane) continue;
        if (is_span ? index.roles[event->view->class_index()].begins && to_skip-- == 0
                    : json::text(event->view->name()) == name) {
            return EventWriter{}.write(index, *event);
        }
    }
    return "null";
}

std::string answer_search(Session& session, const Query& query) {
    std::string answer;
    session.search(query.text("where"), soon(), [&](const Search& search) {
        answer = fmt::format(R"({{"matches":{},"searched":{},"done":{}}})", search.matches(), search.searched(),
                             session.is_done() && search.searched() >= session.index().events);
    });
    return answer;
}

}  // namespace weft::viewer
