#include "output/lines/json_value.hpp"
#include "viewer/index/lookup.hpp"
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
    explicit EventWriter(bool keeps_all = false) : keeps_all_(keeps_all) {}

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
        const std::string value{is_address ? "0x" + field.digits(16) : values_.text(field, in_packet)};
        return fmt::format("[{},{}]", json::text(name), keeps_all_ ? output::json_string(value) : json::text(value));
    }

    bool keeps_all_;
    output::JsonValues values_{true};
};

// The item that an event begins, ends, annotates or is.
struct Home {
    std::optional<std::size_t> row;  // none for a mark
    Position begin = 0;
    std::size_t nth = 0;
    bool is_first_event = true;  // of its item
};

// The index keeps no event's number. So this goes through the events of a lane at one time, and counts them off against
// the items there.
class Homes {
public:
    Homes(const Index& index, const Lane& lane, Position position)
        : index_(index), position_(position), marks_(items_beginning_at(lane.marks, position)) {
        for (const Row& row : lane.rows) {
            begun_.push_back(items_beginning_at(row.closed, position).size() +
                             (row.open && row.open->when.begin == position));
            if (position == 0 || open_.size() + 1 != begun_.size()) continue;
            // A span's end is shown only if it is selected.
            const std::optional<Picked> span = pick(row.closed, span_near(index, row, position - 1, 0));
            const bool has_end_here = span && span->item.when.end == position && !is_incomplete(span->item.value) &&
                                      index.unselected_events == 0;
            if (span && (span->item.when.end > position || has_end_here))
                open_.push_back({open_.size(), span->item.when.begin, span->nth, false});
        }
        taken_.resize(begun_.size());
    }

    std::optional<Home> of_next(const EventView& event) {
        if (next_mark_ < marks_.size() && index_.labels[label_of(marks_[next_mark_].value)].text == event.name())
            return Home{std::nullopt, position_, next_mark_++};
        const ClassRole role = index_.roles[event.class_index()];
        std::optional<Home> home = open_.empty() ? std::nullopt : std::optional{open_.back()};
        if (role.ends && !open_.empty()) open_.pop_back();
        const std::size_t row = open_.size();
        if (role.begins && row < begun_.size() && taken_[row] < begun_[row]) {
            open_.push_back({row, position_, taken_[row], false});
            return Home{row, position_, taken_[row]++};
        }
        return role.ends || role.annotates ? home : std::nullopt;
    }

private:
    const Index& index_;
    Position position_;
    std::vector<Item> marks_;
    std::size_t next_mark_ = 0;
    std::vector<std::size_t> begun_, taken_;  // by row
    std::vector<Home> open_;
};

// Gives each event of `lane` at `position` and its home to `describe`, until that returns a text.
template <typename Describe>
std::string find_by_home(Session& session, const Query& query, const Describe& describe) {
    const Index& index = session.index();
    const std::uint64_t lane = query.number("lane", index.lanes.size());
    const Position position = query.number("position");
    Homes homes{index, index.lanes[lane], position};
    Replay replay = session.replay({position, position}, "", 0);
    while (const std::optional<ReplayedEvent> event = replay.next(Replay::Deadline::max())) {
        const std::optional<Home> home = event->lane == lane ? homes.of_next(*event->view) : std::nullopt;
        if (std::string text = home ? describe(*event, *home) : ""; !text.empty()) return text;
    }
    return "null";
}

}  // namespace

std::string answer_events(Session& session, const Query& query) {
    const auto turn = session.take_turn();
    Replay replay = session.replay(query.range(), query.text("where"), query.number("from"));
    if (query.has("until")) replay.stop_at(query.number("until"));
    const bool takes_all_lanes = !query.has("lane");
    const std::uint64_t lane = takes_all_lanes ? 0 : query.number("lane");
    const Replay::Deadline deadline = soon();
    EventWriter writer{query.has("whole")};
    std::vector<std::string> rows;
    for (const std::uint64_t count = query.number("count", most_rows + 1); rows.size() < count;) {
        const std::optional<ReplayedEvent> event = replay.next(deadline);
        if (!event) break;
        if (takes_all_lanes || event->lane == lane) {
            rows.push_back(writer.write(session.index(), *event));
        } else if (event->number % events_between_pauses == 0 && Replay::Deadline::clock::now() > deadline) {
            break;
        }
    }
    return fmt::format(R"({{"events":[{}],"next":{},"isChanged":{}}})", fmt::join(rows, ","),
                       replay.is_at_end() ? "null" : std::to_string(replay.reached()), !session.changed_file().empty());
}

// Events can only be read forwards, so it reads one stretch after the other, from the last.
std::string answer_earlier(Session& session, const Query& query) {
    const auto turn = session.take_turn();
    const Index& index = session.index();
    const Replay::Deadline deadline = soon();
    std::uint64_t from = query.number("until", index.events + 1), wanted = query.number("count", most_rows + 1);
    while (from > 0 && wanted > 0) {
        const std::uint64_t until = std::exchange(from, index.stretches[index.stretch_of(from - 1)].first);
        Replay replay = session.replay(query.range(), query.text("where"), from);
        replay.stop_at(until);
        std::vector<std::uint64_t> numbers;
        while (const std::optional<ReplayedEvent> event = replay.next(Replay::Deadline::max()))
            numbers.push_back(event->number);
        if (numbers.size() > wanted) from = numbers[numbers.size() - wanted];
        wanted -= std::min<std::uint64_t>(wanted, numbers.size());
        if (Replay::Deadline::clock::now() > deadline) break;
    }
    return std::to_string(from);
}

std::string answer_event(Session& session, const Query& query) {
    const auto turn = session.take_turn();
    const Index& index = session.index();
    std::optional<std::size_t> row;
    if (query.has("row")) row = query.number("row", index.lanes[query.number("lane", index.lanes.size())].rows.size());
    const std::size_t nth = query.has("nth") ? query.number("nth") : 0;
    return find_by_home(session, query, [&](const ReplayedEvent& event, const Home& home) {
        return home.is_first_event && home.row == row && home.nth == nth ? EventWriter{}.write(index, event) : "";
    });
}

std::string answer_home(Session& session, const Query& query) {
    const auto turn = session.take_turn();
    const std::uint64_t number = query.number("number");
    return find_by_home(session, query, [&](const ReplayedEvent& event, const Home& home) -> std::string {
        if (event.number != number) return "";
        return fmt::format(R"({{"row":{},"begin":"{}","nth":{}}})", home.row ? std::to_string(*home.row) : R"("marks")",
                           home.begin, home.nth);
    });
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
