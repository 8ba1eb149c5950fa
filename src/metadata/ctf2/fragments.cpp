#include "metadata/ctf2/fragments.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "metadata/ctf2/fields.hpp"
#include "metadata/ctf2/text.hpp"
#include "schema/ctf2_names.hpp"
#include "schema/uuid.hpp"

namespace weft::metadata {
namespace {

Uuid uuid_of(const Json& json) {
    Uuid uuid{};
    const auto is_byte = [](const Json& item) {
        return item.kind == Json::integer && item.number >= 0 && item.number < 256;
    };
    if (json.kind != Json::array || json.items.size() != uuid.size() || !std::ranges::all_of(json.items, is_byte)) {
        throw Error{json.position, "this UUID is not an array of 16 integers from 0 to 255"};
    }
    std::ranges::transform(json.items, uuid.begin(),
                           [](const Json& item) { return static_cast<std::uint8_t>(item.number); });
    return uuid;
}

Identity identity_of(Object& object) {
    Identity identity = object.identity();
    if (object.find_in_draft("uuid") != nullptr)
        object.read_remark("uuid", [&](const Json& uuid) { identity.uid = format_uuid(uuid_of(uuid)); });
    return identity;
}

// Takes what LTTng and Babeltrace keep in an event class's attributes.
void read_known_attributes(const Json& attributes, EventClass& event) {
    for (const Json& name_space : attributes.items) {
        if (name_space.key != "lttng.org,2009" && name_space.key != "babeltrace.org,2020") continue;
        for (const Json& attribute : name_space.items) {
            if (attribute.key == "emf-uri") event.emf_uri = attribute.text;
            const auto* level = std::ranges::find(ctf2_level_names, attribute.text);
            if (attribute.key == "log-level" && level != ctf2_level_names.end())
                event.log_level = static_cast<int>(level - ctf2_level_names.begin());
        }
    }
}

class FragmentParser {
public:
    FragmentParser(std::string_view text, Diagnostics& diagnostics)
        : scanner_(text, diagnostics), diagnostics_(diagnostics), fields_(trace_, diagnostics, budget_) {
        trace_.shape.version = CtfVersion::ctf2;
    }

    DraftTrace parse() {
        while (const std::optional<Position> position = scanner_.find_next()) {
            budget_.spend(2, *position);
            type_ = Type::unknown;
            if (diagnostics_.attempt([this] { parse_fragment(scanner_.take()); })) continue;
            // What could not be parsed may have been the trace class, unless its place has passed.
            const bool may_be_trace = type_ == Type::trace || (type_ == Type::unknown && trace_.streams.empty());
            if (type_ == Type::preamble || (may_be_trace && !trace_class_)) {
                throw Error{nowhere, "without a valid preamble and trace class, no data can be read"};
            }
            trace_.lost_a_stream |= type_ == Type::stream;
        }
        for (const auto& [stream, id] : later_clocks_) find_later_clock(trace_.streams[stream], id);
        return std::move(trace_);
    }

private:
    enum class Type : std::uint8_t { preamble, alias, trace, clock, stream, event, unknown };

    void parse_fragment(const Json& json) {
        Object object{json, diagnostics_};
        type_ = static_cast<Type>(
            object.choice_of(object.require("type"), {"preamble", "field-class-alias", "trace-class", "clock-class",
                                                      "data-stream-class", "event-record-class"}));
        if (std::exchange(is_first_, false) != (type_ == Type::preamble))
            diagnostics_.violation(json.position, "the preamble must come first, and only once");
        const Json* attributes = object.take_attributes();
        switch (type_) {
            case Type::preamble: return add_preamble(object);
            case Type::alias: return diagnostics_.forgive([&] { add_alias(object); });
            case Type::trace: return add_trace(object, json);
            case Type::clock: return add_clock(object);
            case Type::stream: return add_stream(object);
            default: return add_event(object, attributes);
        }
    }

    DraftPtr scope(Object& object, std::string_view name) {
        const Json* type = object.find(name);
        return type != nullptr ? fields_.parse(*type) : nullptr;
    }

    void add_preamble(Object& object) {
        const std::optional<std::uint64_t> version = object.unsigned_number("version");
        if (!version) diagnostics_.violation(object.position(), "the preamble has no `version`");
        if (version.value_or(2) != 2) throw Error{object.require("version").position, "`version` must be 2"};
        object.read_remark("uuid", [&](const Json& uuid) {
            if (!trace_.shape.uuid) trace_.shape.uuid = uuid_of(uuid);
        });
        object.finish();
    }

    void add_alias(Object& object) {
        const Json& name = object.require("name", Json::string);
        const Json& type = object.require("field-class");
        object.finish();
        fields_.define_alias(name, type);
    }

    void add_trace(Object& object, const Json& json) {
        if (trace_class_) {
            if (!same_value(*trace_class_, json))
                throw Error{object.position(), "there is another trace class before this one", "the first one is used"};
            return diagnostics_.violation(object.position(), "the trace class is declared twice");
        }
        if (!trace_.streams.empty())
            diagnostics_.violation(object.position(), "the trace class must come before every data stream class");
        trace_.shape.identity = identity_of(object);
        object.read_remark("environment", [&](const Json& environment) { read_environment(environment); });
        trace_.packet_header = scope(object, "packet-header-field-class");
        object.finish();
        trace_class_ = json;
    }

    void read_environment(const Json& environment) {
        budget_.spend(expect(environment, Json::object).items.size(), environment.position);
        for (const Json& entry : environment.items) {
            if (entry.kind == Json::string) {
                trace_.set_environment(entry.key, entry.text);
            } else if (entry.kind == Json::integer) {
                trace_.set_environment(entry.key, entry.number);
            } else {
                diagnostics_.violation(entry.position, "an environment entry must be a string or an integer");
            }
        }
    }

    void add_clock(Object& object) {
        // To ignore these would give wrong times.
        for (const std::string_view name : {"offset", "origin-is-unix-epoch"}) {
            const Json* old = object.peek(name);
            if (old != nullptr)
                throw Error{old->position,
                            fmt::format("`{}` is from an early draft of CTF 2, which Weft does not read", name)};
        }
        ClockClass clock{.identity = identity_of(object), .description = object.text("description")};
        if (object.find("id") == nullptr && !clock.identity.name.empty()) {
            object.note_draft(object.position());
            clock.id = clock.identity.name;
        } else {
            clock.id = object.require("id", Json::string).text;
        }
        const Json& frequency = object.require("frequency");
        clock.frequency_hz = object.unsigned_of(frequency);
        if (clock.frequency_hz == 0) throw Error{frequency.position, "a clock's frequency cannot be 0"};
        object.read_remark("precision",
                           [&](const Json& cycles) { clock.precision_cycles = object.unsigned_of(cycles); });
        object.read_remark("accuracy", [&](const Json& cycles) { object.unsigned_of(cycles); });
        object.read_remark("origin", [&](const Json& origin) { read_origin(object, origin, clock); });
        if (const Json* offset = object.find("offset-from-origin")) read_offset(*offset, clock);
        object.finish();

        std::vector<ClockClass>& clocks = trace_.shape.clocks;
        const auto [known, is_new] = clock_indexes_.emplace(clock.id, clocks.size());
        if (is_new) return clocks.push_back(std::move(clock));
        if (clocks[known->second] != clock)
            throw Error{object.position(), fmt::format("another clock class already has id `{}`", clock.id)};
        diagnostics_.violation(object.position(), "this clock class is declared twice");
    }

    void read_origin(Object& owner, const Json& json, ClockClass& clock) {
        if (json.kind == Json::string) {
            owner.choice_of(json, {"unix-epoch"});
            clock.origin_is_unix_epoch = true;
            return;
        }
        Object origin{json, diagnostics_};
        origin.require("name");
        origin.require("uid");
        clock.origin = origin.identity();
        origin.finish();
    }

    void read_offset(const Json& json, ClockClass& clock) {
        Object offset{json, diagnostics_};
        const Json* seconds = offset.find("seconds");
        const std::uint64_t cycles = offset.unsigned_number("cycles").value_or(0);
        if (cycles >= clock.frequency_hz)
            diagnostics_.violation(json.position, "`cycles` must be below the clock's frequency",
                                   "put whole seconds in `seconds`");
        set_offset(clock, seconds != nullptr ? integer_of(*seconds, diagnostics_) : 0, cycles, json.position);
        diagnostics_.form().clock_offset_partial |=
            json.items.size() == 1 && (clock.offset_seconds != 0 || cycles != 0);
        offset.finish();
    }

    void add_stream(Object& object) {
        object.identity();
        DraftStream stream{.position = object.position(), .id = object.unsigned_number("id").value_or(0)};
        const Json* clock_id = object.find("default-clock-class-id");
        if (clock_id == nullptr) clock_id = object.find_in_draft("default-clock-class-name");
        if (clock_id != nullptr) stream.clock = clock_named(expect(*clock_id, Json::string));
        stream.packet_context = scope(object, "packet-context-field-class");
        stream.event_header = scope(object, "event-record-header-field-class");
        stream.common_context = scope(object, "event-record-common-context-field-class");
        object.finish();
        stream_ids_.insert(stream.id);
        if (clock_id != nullptr && !stream.clock) later_clocks_.emplace_back(trace_.streams.size(), *clock_id);
        trace_.add_stream(std::move(stream));
    }

    std::optional<std::size_t> clock_named(const Json& id) const {
        const auto found = clock_indexes_.find(id.text);
        return found != clock_indexes_.end() ? std::optional{found->second} : std::nullopt;
    }

    void find_later_clock(DraftStream& stream, const Json& id) {
        stream.clock = clock_named(id);
        diagnostics_.violation(id.position,
                               stream.clock
                                   ? "a clock class must come before its data stream classes"
                                   : fmt::format("no clock class has id `{}`, so these events have no time", id.text));
    }

    void add_event(Object& object, const Json* attributes) {
        DraftEvent event{.position = object.position()};
        event.stream_id = object.unsigned_number("data-stream-class-id");
        if (!stream_ids_.contains(event.stream_id.value_or(0)) && !trace_.lost_a_stream) {
            diagnostics_.violation(object.position(),
                                   fmt::format("no data stream class with id {} comes before this event record class",
                                               event.stream_id.value_or(0)));
        }
        event.shape.id = object.unsigned_number("id").value_or(0);
        event.shape.name = object.identity().name;
        if (attributes != nullptr) read_known_attributes(*attributes, event.shape);
        event.specific_context = scope(object, "specific-context-field-class");
        event.payload = scope(object, "payload-field-class");
        object.finish();
        trace_.events.push_back(std::move(event));
    }

    FragmentScanner scanner_;
    Diagnostics& diagnostics_;
    Budget budget_;
    DraftTrace trace_;
    FieldParser fields_;
    Type type_ = Type::unknown;  // of the fragment being read
    bool is_first_ = true;
    std::optional<Json> trace_class_;
    std::unordered_map<std::string, std::size_t> clock_indexes_;
    std::vector<std::pair<std::size_t, Json>> later_clocks_;  // stream indexes, and clock ids that were unknown there
    std::unordered_set<std::uint64_t> stream_ids_;
};

}  // namespace

DraftTrace parse_ctf2(std::string_view text, Diagnostics& diagnostics) {
    return FragmentParser{text, diagnostics}.parse();
}

}  // namespace weft::metadata
