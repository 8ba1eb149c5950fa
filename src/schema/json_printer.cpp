// The metadata of CTF 2: a sequence of JSON texts. It has no aliases, since they can break Trace Compass.

#include <array>
#include <stdexcept>

#include "schema/printer.hpp"
#include "schema/spelling.hpp"

namespace weft {
namespace {

using std::string;
using std::to_string;

constexpr std::string_view event_opening = "\x1e{\"type\": \"event-record-class\", \"id\": ";
constexpr std::string_view environment_opening = ",\n  \"environment\": {\n";
constexpr std::string_view environment_closing = "  }";

// In the order of Role.
constexpr std::array<std::string_view, role_count> role_names = {"packet-magic-number",
                                                                 "metadata-stream-uuid",
                                                                 "data-stream-class-id",
                                                                 "data-stream-id",
                                                                 "packet-total-length",
                                                                 "packet-content-length",
                                                                 "default-clock-timestamp",
                                                                 "packet-end-default-clock-timestamp",
                                                                 "discarded-event-record-counter-snapshot",
                                                                 "packet-sequence-number",
                                                                 "event-record-class-id"};

constexpr std::array<std::string_view, 15> level_names = {
    "emergency",    "alert",      "critical",       "error",         "warning",
    "notice",       "info",       "debug:system",   "debug:program", "debug:process",
    "debug:module", "debug:unit", "debug:function", "debug:line",    "debug"};

template <class Items, class Print>
string join(const Items& items, const string& separator, Print print) {
    string text;
    for (const auto& item : items) text += (text.empty() ? "" : separator) + print(item);
    return text;
}

string opening(std::string_view type) { return "{\"type\": " + json_string(type); }
string property(std::string_view name, const string& value) { return ", " + json_string(name) + ": " + value; }
string fragment(std::string_view type, const string& properties) { return "\x1e" + opening(type) + properties + "}\n"; }

string optional_text(std::string_view name, const string& text) {
    return text.empty() ? "" : property(name, json_string(text));
}

string identity(const Identity& names) {
    return optional_text("namespace", names.name_space) + optional_text("name", names.name) +
           optional_text("uid", names.uid);
}

string roles(Roles set) {
    std::vector<std::string_view> names;
    for (std::size_t i = 0; i < role_count; ++i) {
        if (set.has(static_cast<Role>(i))) names.push_back(role_names[i]);
    }
    return names.empty() ? "" : property("roles", "[" + join(names, ", ", json_string) + "]");
}

string number(const FieldClass& type, const string& kind) {
    string text = opening("fixed-length-" + kind) + property("length", to_string(type.length));
    text += property("byte-order", json_string(type.byte_order == ByteOrder::little ? "little-endian" : "big-endian"));
    text += property("alignment", to_string(type.alignment_bits));
    if (type.display_base != 10) text += property("preferred-display-base", to_string(type.display_base));
    if (type.mappings) {
        const auto range = [](const Range& r) { return "[" + decimal(r.low) + ", " + decimal(r.high) + "]"; };
        const auto label = [&](const Mapping& m) {
            return json_string(m.label) + ": [" + join(m.ranges, ", ", range) + "]";
        };
        text += property("mappings", "{" + join(*type.mappings, ", ", label) + "}");
    }
    return text;
}

string list(const FieldClass& type, const string& kind) {
    if (type.extent == Extent::fixed)
        return opening("static-length-" + kind) + property("length", to_string(type.length));
    return opening("dynamic-length-" + kind) +
           property("length-field-location", "{\"path\": [" + json_string(type.location->path.back()) + "]}");
}

string field_class(const FieldClass& type, const string& indent);

string structure(const FieldClass& type, const string& indent) {
    const string inner = indent + "  ";
    const string members = join(type.members, ",", [&](const Member& member) {
        return "\n" + inner + "{\"name\": " + json_string(member.name) +
               property("field-class", field_class(member.type, inner)) + "}";
    });
    return opening("structure") + property("minimum-alignment", to_string(type.alignment_bits)) +
           property("member-classes", "[" + members + "]");
}

// A field class without its roles and closing brace.
string properties(const FieldClass& type, const string& indent) {
    switch (type.kind) {
        case FieldKind::unsigned_integer:
        case FieldKind::signed_integer:
            if (type.extent != Extent::fixed) break;
            return number(type, type.kind == FieldKind::signed_integer ? "signed-integer" : "unsigned-integer");
        case FieldKind::boolean: return number(type, "boolean");
        case FieldKind::floating_point: return number(type, "floating-point-number");
        case FieldKind::string:
            if (type.encoding != Encoding::utf8) break;
            return type.extent == Extent::self_delimiting ? opening("null-terminated-string") : list(type, "string");
        case FieldKind::blob: return list(type, "blob");
        case FieldKind::structure: return structure(type, indent);
        case FieldKind::array:
            return list(type, "array") + property("element-field-class", field_class(type.members.at(0).type, indent));
        default: break;
    }
    throw std::invalid_argument{"this field class cannot be printed as CTF 2"};
}

string field_class(const FieldClass& type, const string& indent) {
    return properties(type, indent) + roles(type.roles) + "}";
}

string scope(const string& name, const std::optional<FieldClass>& type) {
    return type ? ",\n  \"" + name + "-field-class\": " + field_class(*type, "  ") : "";
}

string print_environment_entry(const EnvironmentEntry& entry) {
    const auto* text = std::get_if<string>(&entry.value);
    return "    " + json_string(entry.name) + ": " +
           (text ? json_string(*text) : decimal(std::get<Int128>(entry.value))) + ",\n";
}

string environment(const std::vector<EnvironmentEntry>& entries) {
    if (entries.empty()) return "";
    string lines = join(entries, "", print_environment_entry);
    lines.erase(lines.rfind(','), 1);
    return string{environment_opening} + lines + string{environment_closing};
}

// Trace Compass ignores an offset unless it has both parts.
string print_clock(const ClockClass& clock) {
    string text = property("id", json_string(clock.id)) + identity(clock.identity);
    text += optional_text("description", clock.description) + property("frequency", to_string(clock.frequency_hz));
    if (clock.origin_is_unix_epoch) text += property("origin", json_string("unix-epoch"));
    text += property("offset-from-origin", "{\"seconds\": " + to_string(clock.offset_seconds) +
                                               property("cycles", to_string(clock.offset_cycles)) + "}");
    return fragment("clock-class", text);
}

string print_event(const EventClass& event, std::uint64_t stream_class_id) {
    string text = string{event_opening} + to_string(event.id) + property("name", json_string(event.name));
    text += property("data-stream-class-id", to_string(stream_class_id));
    if (event.log_level) {
        const string level = json_string(level_names.at(*event.log_level));
        text += property("attributes", R"({"babeltrace.org,2020": {"log-level": )" + level + "}}");
    }
    return text + scope("specific-context", event.specific_context) + scope("payload", event.payload) + "}\n";
}

string print_schema(const Schema& schema) {
    string preamble = property("version", "2");
    if (schema.uuid) preamble += property("uuid", "[" + join(*schema.uuid, ", ", decimal) + "]");
    string text = fragment("preamble", preamble);
    text += fragment("trace-class", identity(schema.identity) + environment(schema.environment) +
                                        scope("packet-header", schema.packet_header));
    text += join(schema.clocks, "", print_clock);
    for (const StreamClass& stream : schema.streams) {
        const string clock = stream.clock ? schema.clocks.at(*stream.clock).id : "";
        text += fragment("data-stream-class", property("id", to_string(stream.id)) +
                                                  optional_text("default-clock-class-id", clock) +
                                                  scope("packet-context", stream.packet_context) +
                                                  scope("event-record-header", stream.event_header) +
                                                  scope("event-record-common-context", stream.common_context));
        for (const EventClass& event : stream.events) text += print_event(event, stream.id);
    }
    return text;
}

}  // namespace

constinit const MetadataPrinter json_printer{
    print_schema, print_event, event_opening, print_environment_entry, environment_opening, environment_closing};

}  // namespace weft
