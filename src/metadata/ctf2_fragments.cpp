#include "metadata/ctf2_fragments.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "metadata/ctf2_fields.hpp"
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
        throw Error{json.position, "a UUID is an array of 16 integers from 0 to 255"};
    }
    std::ranges::transform(json.items, uuid.begin(),
                           [](const Json& item) { return static_cast<std::uint8_t>(item.number); });
    return uuid;
}

Identity identity_of(Object& object) {
    Identity identity = object.identity();
    if (const Json* uuid = object.find_in_draft("uuid")) identity.uid = format_uuid(uuid_of(*uuid));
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
        : text_(text), diagnostics_(diagnostics), fields_(diagnostics, budget_) {
        trace_.shape.version = CtfVersion::ctf2;
    }

    DraftTrace parse() {
        Position at = text_.find(fragment_separator);
        if (at != 0) diagnostics_.violation(0, "blanks come before the first fragment");
        while (at < text_.size()) {
            const Position begin = at + 1;
            at = std::min(text_.find(fragment_separator, begin), text_.size());
            if (at == begin) continue;
            budget_.spend(2, begin);
            if (text_.substr(begin, at - begin).find_first_not_of(" \t\r\n") == std::string_view::npos) {
                diagnostics_.violation(begin, "this fragment is blank");
                continue;
            }
            type_ = Type::unknown;
            if (diagnostics_.attempt([&] { parse_fragment(parse_json(text_, begin, at)); })) continue;
            // What could not be parsed may have been the trace class, unless its place has passed.
            const bool may_be_trace = type_ == Type::trace || (type_ == Type::unknown && trace_.streams.empty());
            if (!has_preamble_ || (may_be_trace && !has_trace_)) {
                throw Error{nowhere, "without a valid preamble and trace class, no data can be read"};
            }
            trace_.lost_a_stream |= type_ == Type::stream;
        }
        return std::move(trace_);
    }

private:
    enum class Type : std::uint8_t { preamble, alias, trace, clock, stream, event, unknown };

    void parse_fragment(const Json& json) {
        Object object{json, diagnostics_};
        type_ = static_cast<Type>(
            choice_of(object.require("type"), {"preamble", "field-class-alias", "trace-class", "clock-class",
                                               "data-stream-class", "event-record-class"}));
        if (has_preamble_ == (type_ == Type::preamble))
            throw Error{json.position, "the preamble must come first, and only once"};
        const Json* attributes = object.take_attributes();
        switch (type_) {
            case Type::preamble: add_preamble(object); break;
            case Type::alias:
                fields_.define_alias(object.require("name", Json::string),
                                     fields_.parse(object.require("field-class")));
                break;
            case Type::trace: add_trace(object); break;
            case Type::clock: add_clock(object); break;
            case Type::stream: add_stream(object); break;
            default: add_event(object, attributes); break;
        }
        object.finish();
    }

    DraftPtr scope(Object& object, std::string_view name) {
        const Json* type = object.find(name);
        return type != nullptr ? fields_.parse(*type) : nullptr;
    }

    void add_preamble(Object& object) {
        const Json& version = object.require("version");
        if (unsigned_of(version) != 2) throw Error{version.position, "`version` must be 2"};
        if (const Json* uuid = object.find("uuid")) trace_.shape.uuid = uuid_of(*uuid);
        has_preamble_ = true;
    }

    void add_trace(Object& object) {
        if (has_trace_)
            throw Error{object.position(), "there is another trace class before this one", "the first one is used"};
        if (!trace_.streams.empty())
            diagnostics_.violation(object.position(), "the trace class must come before every data stream class");
        trace_.shape.identity = identity_of(object);
        if (const Json* environment = object.find("environment", Json::object)) {
            budget_.spend(environment->items.size(), environment->position);
            for (const Json& entry : environment->items) {
                if (entry.kind == Json::string) {
                    trace_.shape.environment.push_back({entry.key, entry.text});
                } else if (entry.kind == Json::integer) {
                    trace_.shape.environment.push_back({entry.key, entry.number});
                } else {
                    diagnostics_.violation(entry.position, "an environment entry must be a string or an integer");
                }
            }
        }
        trace_.packet_header = scope(object, "packet-header-field-class");
        has_trace_ = true;
    }

    void add_clock(Object& object) {
        // To ignore these would give wrong times.
        for (const std::string_view name : {"offset", "origin-is-unix-epoch"}) {
            const Json* old = object.find(name);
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
        clock.frequency_hz = unsigned_of(frequency);
        if (clock.frequency_hz == 0) throw Error{frequency.position, "a clock's frequency cannot be 0"};
        clock.precision_cycles = object.unsigned_number("precision");
        object.unsigned_number("accuracy");
        if (const Json* origin = object.find("origin")) read_origin(*origin, clock);
        if (const Json* offset = object.find("offset-from-origin")) read_offset(*offset, clock);

        std::vector<ClockClass>& clocks = trace_.shape.clocks;
        const auto [known, is_new] = clock_indexes_.emplace(clock.id, clocks.size());
        if (is_new) return clocks.push_back(std::move(clock));
        if (clocks[known->second] != clock)
            throw Error{object.position(), fmt::format("another clock class already has id `{}`", clock.id)};
        diagnostics_.violation(object.position(), "this clock class is declared twice");
    }

    void read_origin(const Json& json, ClockClass& clock) {
        if (json.kind == Json::string) {
            choice_of(json, {"unix-epoch"});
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
        const Json* seconds = offset.find("seconds", Json::integer);
        const std::uint64_t cycles = offset.unsigned_number("cycles").value_or(0);
        if (cycles >= clock.frequency_hz)
            diagnostics_.violation(json.position, "`cycles` must be below the clock's frequency",
                                   "put whole seconds in `seconds`");
        set_offset(clock, seconds != nullptr ? seconds->number : 0, cycles, json.position);
        diagnostics_.form().clock_offset_partial |=
            json.items.size() == 1 && (clock.offset_seconds != 0 || cycles != 0);
        offset.finish();
    }

    void add_stream(Object& object) {
        object.identity();
        DraftStream stream{.position = object.position(), .id = object.unsigned_number("id").value_or(0)};
        const Json* clock_id = object.find("default-clock-class-id");
        if (clock_id == nullptr) clock_id = object.find_in_draft("default-clock-class-name");
        if (clock_id != nullptr) {
            const auto clock = clock_indexes_.find(expect(*clock_id, Json::string).text);
            if (clock == clock_indexes_.end())
                throw Error{clock_id->position, fmt::format("no earlier clock class has id `{}`", clock_id->text)};
            stream.clock = clock->second;
        }
        stream.packet_context = scope(object, "packet-context-field-class");
        stream.event_header = scope(object, "event-record-header-field-class");
        stream.common_context = scope(object, "event-record-common-context-field-class");
        stream_ids_.insert(stream.id);
        trace_.add_stream(std::move(stream));
    }

    void add_event(Object& object, const Json* attributes) {
        DraftEvent event{.position = object.position()};
        event.stream_id = object.unsigned_number("data-stream-class-id").value_or(0);
        if (!stream_ids_.contains(*event.stream_id) && !trace_.lost_a_stream) {
            diagnostics_.violation(object.position(), "an event record class must come after its data stream class");
        }
        event.shape.id = object.unsigned_number("id").value_or(0);
        event.shape.name = object.identity().name;
        if (attributes != nullptr) read_known_attributes(*attributes, event.shape);
        event.specific_context = scope(object, "specific-context-field-class");
        event.payload = scope(object, "payload-field-class");
        trace_.events.push_back(std::move(event));
    }

    std::string_view text_;
    Diagnostics& diagnostics_;
    Budget budget_;
    FieldParser fields_;
    DraftTrace trace_;
    Type type_ = Type::unknown;  // of the fragment being read
    bool has_preamble_ = false, has_trace_ = false;
    std::unordered_map<std::string, std::size_t> clock_indexes_;
    std::unordered_set<std::uint64_t> stream_ids_;
};

}  // namespace

DraftTrace parse_ctf2(std::string_view text, Diagnostics& diagnostics) {
    return FragmentParser{text, diagnostics}.parse();
}

}  // namespace weft::metadata
