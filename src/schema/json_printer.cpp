// The metadata of CTF 2: a sequence of JSON texts. It has no aliases, since they can break Trace Compass.

#include <array>
#include <stdexcept>

#include "schema/ctf2_names.hpp"
#include "schema/printer.hpp"
#include "schema/spelling.hpp"
#include "schema/surroundings.hpp"

namespace weft {
namespace {

using std::string;
using std::to_string;

constexpr std::string_view event_opening = "\x1e{\"type\": \"event-record-class\", \"id\": ";
constexpr std::string_view environment_opening = ",\n  \"environment\": {\n";
constexpr std::string_view environment_closing = "  }";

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
        if (set.has(static_cast<Role>(i))) names.push_back(ctf2_role_names[i]);
    }
    return names.empty() ? "" : property("roles", "[" + join(names, ", ", json_string) + "]");
}

string range_set(const std::vector<Range>& ranges) {
    const auto range = [](const Range& r) { return "[" + decimal(r.low) + ", " + decimal(r.high) + "]"; };
    return "[" + join(ranges, ", ", range) + "]";
}

string number(const FieldClass& type, const string& kind) {
    string text = opening("fixed-length-" + kind) + property("length", to_string(type.length));
    text += property("byte-order", json_string(type.byte_order == ByteOrder::little ? "little-endian" : "big-endian"));
    text += property("alignment", to_string(type.alignment_bits));
    if (type.display_base != 10 && type.kind <= FieldKind::signed_integer)
        text += property("preferred-display-base", to_string(type.display_base));
    if (type.mappings) {
        const auto label = [&](const Mapping& m) { return json_string(m.label) + ": " + range_set(m.ranges); };
        text += property(type.kind == FieldKind::bit_array ? "flags" : "mappings",
                         "{" + join(*type.mappings, ", ", label) + "}");
    }
    return text;
}

// Babeltrace 2.1 can take the wrong field for a relative location, so only the length in a sibling has one.
string location(const FieldClass& type, const Surroundings& where) {
    const std::vector<Surroundings::Level> way = where.way_to(*type.location);
    if (type.extent == Extent::dynamic && way.size() == 1 && way[0].structure == where.open.back().structure)
        return "{\"path\": [" + json_string(type.location->path.back()) + "]}";
    return "{\"origin\": " + json_string(ctf2_scope_names[static_cast<std::size_t>(type.location->origin)]) +
           property("path", "[" + join(type.location->path, ", ", json_string) + "]") + "}";
}

string list(const FieldClass& type, const string& kind, const Surroundings& where) {
    if (type.extent == Extent::fixed)
        return opening("static-length-" + kind) + property("length", to_string(type.length));
    return opening("dynamic-length-" + kind) + property("length-field-location", location(type, where));
}

string field_class(const FieldClass& type, Surroundings& where, const string& indent);

string structure(const FieldClass& type, Surroundings& where, const string& indent) {
    const string inner = indent + "  ";
    const string members = join(type.members, ",", [&](const Member& member) {
        where.open.push_back({&type, static_cast<std::size_t>(&member - type.members.data())});
        const string held = field_class(member.type, where, inner);
        where.open.pop_back();
        return "\n" + inner + "{\"name\": " + json_string(member.name) + property("field-class", held) + "}";
    });
    return opening("structure") + property("minimum-alignment", to_string(type.alignment_bits)) +
           property("member-classes", "[" + members + "]");
}

string choice(const FieldClass& type, Surroundings& where, const string& indent) {
    const string selector = property("selector-field-location", location(type, where));
    const auto ranges = [](const Member& option) {
        return property("selector-field-ranges", range_set(option.selector_ranges));
    };
    if (type.kind == FieldKind::optional) {
        const bool by_boolean = where.way_to(*type.location).back().member().type.kind == FieldKind::boolean;
        return opening("optional") + selector + (by_boolean ? "" : ranges(type.members.at(0))) +
               property("field-class", field_class(type.members.at(0).type, where, indent));
    }
    const string inner = indent + "  ";
    const string options = join(type.members, ",", [&](const Member& option) {
        return "\n" + inner + "{\"field-class\": " + field_class(option.type, where, inner) +
               optional_text("name", option.name) + ranges(option) + "}";
    });
    return opening("variant") + selector + property("options", "[" + options + "]");
}

// A field class without its roles and closing brace.
string properties(const FieldClass& type, Surroundings& where, const string& indent) {
    if (type.numbered) return properties(type.numbered->number, where, indent);
    switch (type.kind) {
        case FieldKind::unsigned_integer:
        case FieldKind::signed_integer:
            if (type.extent != Extent::fixed) break;
            return number(type, type.kind == FieldKind::signed_integer ? "signed-integer" : "unsigned-integer");
        case FieldKind::boolean: return number(type, "boolean");
        case FieldKind::bit_array: return number(type, type.mappings ? "bit-map" : "bit-array");
        case FieldKind::floating_point: return number(type, "floating-point-number");
        case FieldKind::string:
            if (type.encoding != Encoding::utf8) break;
            return type.extent == Extent::self_delimiting ? opening("null-terminated-string")
                                                          : list(type, "string", where);
        case FieldKind::blob: return list(type, "blob", where);
        case FieldKind::structure: return structure(type, where, indent);
        case FieldKind::array:
            return list(type, "array", where) +
                   property("element-field-class", field_class(type.members.at(0).type, where, indent));
        case FieldKind::optional:
        case FieldKind::variant: return choice(type, where, indent);
    }
    throw std::invalid_argument{"this field class cannot be printed as CTF 2"};
}

string field_class(const FieldClass& type, Surroundings& where, const string& indent) {
    return properties(type, where, indent) + roles(type.roles) + "}";
}

string scope(const string& name, Scope entered, const std::optional<FieldClass>& type, Surroundings& where) {
    where.enter(entered, type);
    return type ? ",\n  \"" + name + "-field-class\": " + field_class(*type, where, "  ") : "";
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
    if (clock.origin) text += property("origin", "{" + identity(*clock.origin).substr(2) + "}");
    if (clock.precision_cycles) text += property("precision", to_string(*clock.precision_cycles));
    text += property("offset-from-origin", "{\"seconds\": " + to_string(clock.offset_seconds) +
                                               property("cycles", to_string(clock.offset_cycles)) + "}");
    return fragment("clock-class", text);
}

string print_event(const EventClass& event, std::uint64_t stream_class_id, Surroundings& where) {
    string text = string{event_opening} + to_string(event.id) + property("name", json_string(event.name));
    text += property("data-stream-class-id", to_string(stream_class_id));
    const string attributes =
        (event.log_level ? property("log-level", json_string(ctf2_level_names.at(*event.log_level))) : "") +
        optional_text("emf-uri", event.emf_uri);
    if (!attributes.empty())
        text += property("attributes", R"({"babeltrace.org,2020": {)" + attributes.substr(2) + "}}");
    text += scope("specific-context", Scope::specific_context, event.specific_context, where);
    return text + scope("payload", Scope::payload, event.payload, where) + "}\n";
}

string print_lone_event(const EventClass& event, std::uint64_t stream_class_id) {
    Surroundings where;
    return print_event(event, stream_class_id, where);
}

string print_schema(const Schema& schema) {
    string preamble = property("version", "2");
    if (schema.uuid) preamble += property("uuid", "[" + join(*schema.uuid, ", ", decimal) + "]");
    string text = fragment("preamble", preamble);
    Surroundings where;
    text += fragment("trace-class", identity(schema.identity) + environment(schema.environment) +
                                        scope("packet-header", Scope::packet_header, schema.packet_header, where));
    text += join(schema.clocks, "", print_clock);
    for (const StreamClass& stream : schema.streams) {
        const string clock = stream.clock ? schema.clocks.at(*stream.clock).id : "";
        string members = property("id", to_string(stream.id)) + optional_text("default-clock-class-id", clock);
        members += scope("packet-context", Scope::packet_context, stream.packet_context, where);
        members += scope("event-record-header", Scope::event_header, stream.event_header, where);
        members += scope("event-record-common-context", Scope::common_context, stream.common_context, where);
        text += fragment("data-stream-class", members);
        for (const EventClass& event : stream.events) text += print_event(event, stream.id, where);
    }
    return text;
}

}  // namespace

constinit const MetadataPrinter json_printer{
    print_schema, print_lone_event, event_opening, print_environment_entry, environment_opening, environment_closing};

}  // namespace weft
