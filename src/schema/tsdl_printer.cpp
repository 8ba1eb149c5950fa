// The metadata of CTF 1.8.

#include <map>
#include <set>
#include <stdexcept>

#include "schema/printer.hpp"
#include "schema/spelling.hpp"
#include "schema/surroundings.hpp"
#include "schema/uuid.hpp"

namespace weft {
namespace {

using std::string;
using std::to_string;

constexpr std::string_view event_opening = "\nevent {\n    id = ";
constexpr std::string_view environment_opening = "\nenv {\n";
constexpr std::string_view environment_closing = "};\n";

const char* byte_order_name(ByteOrder order) { return order == ByteOrder::little ? "le" : "be"; }

// In the order of Scope.
constexpr std::array<std::string_view, scope_count> scope_paths = {"trace.packet.header.", "stream.packet.context.",
                                                                   "stream.event.header.", "stream.event.context.",
                                                                   "event.context.",       "event.fields."};

struct Root : Surroundings {
    string clock;                                            // the name that timestamps map to
    std::map<const FieldClass*, std::vector<string>> names;  // by structure, once a reference has needed them
};

// Readers find these by a name without an underscore: the CPU of an event, the thread of a stack frame, and the variant
// of a compact header.
bool is_well_known(const Member& member, Scope scope) {
    return !member.type.roles.empty() || (scope == Scope::packet_context && member.name == "cpu_id") ||
           (scope == Scope::event_header && member.name == "v") || (scope == Scope::payload && member.name == "vtid");
}

// The members' names as they are declared. Readers drop one leading underscore, so adding one keeps a name from being
// a keyword. But Babeltrace 2 takes the declared `_a` for a repeat of an earlier member that it shows as `_a`.
std::vector<string> declared_names(const std::vector<Member>& members, Scope scope) {
    std::vector<string> names;
    std::set<string> shown;
    for (const Member& member : members) {
        string word = tsdl_word(member.name);
        const auto can_be_prefixed = [&] { return is_tsdl_identifier("_" + word) && !shown.contains("_" + word); };
        const bool can_be_bare = is_tsdl_identifier(word) && word[0] != '_';
        if (can_be_bare && (is_well_known(member, scope) || !can_be_prefixed())) {
            names.push_back(word);
        } else {
            while (!can_be_prefixed() || shown.contains(word)) word += "_x00";
            names.push_back("_" + word);
        }
        shown.insert(word);
    }
    return names;
}

string integer(const FieldClass& type, const Root& root) {
    string text = "integer { size = " + to_string(type.length) + "; align = " + to_string(type.alignment_bits) + ";";
    text += type.kind == FieldKind::signed_integer ? " signed = true;" : " signed = false;";
    text += string{" byte_order = "} + byte_order_name(type.byte_order) + ";";
    if (type.display_base != 10) text += " base = " + to_string(type.display_base) + ";";
    if (type.roles.has(Role::timestamp) || type.roles.has(Role::packet_end_timestamp)) {
        text += " map = clock." + root.clock + ".value;";
    }
    return text + " }";
}

string enumeration(const FieldClass& type, const std::vector<Mapping>& mappings, const Root& root) {
    string labels;
    for (const Mapping& mapping : mappings) {
        for (const Range& range : mapping.ranges) {
            labels += (labels.empty() ? "" : ", ") + tsdl_string(mapping.label) + " = " + decimal(range.low);
            if (range.high != range.low) labels += " ... " + decimal(range.high);
        }
    }
    return labels.empty() ? integer(type, root) : "enum : " + integer(type, root) + " { " + labels + " }";
}

string floating_point(const FieldClass& type) {
    if (type.length != 32 && type.length != 64) throw std::invalid_argument{"a float must have 32 or 64 bits"};
    return string{"floating_point { "} +
           (type.length == 32 ? "exp_dig = 8; mant_dig = 24;" : "exp_dig = 11; mant_dig = 53;") +
           " align = " + to_string(type.alignment_bits) + "; byte_order = " + byte_order_name(type.byte_order) + "; }";
}

string reference(const FieldLocation& location, Root& root) {
    string text{location.origin == root.scope ? "" : scope_paths[static_cast<std::size_t>(location.origin)]};
    for (const auto& [structure, index] : root.way_to(location)) {
        std::vector<string>& names = root.names[structure];
        if (names.empty()) names = declared_names(structure->members, location.origin);
        text += names[index] + ".";
    }
    text.pop_back();
    return text;
}

string structure(const FieldClass& type, Root& root, const string& indent);
string variant(const FieldClass& type, Root& root, const string& indent);

// What stands before a member's name. As in C, that of an array is that of its elements.
string specifier(const FieldClass& type, Root& root, const string& indent) {
    if (type.numbered) return specifier(type.numbered->number, root, indent);
    switch (type.kind) {
        case FieldKind::unsigned_integer:
        case FieldKind::signed_integer:
            if (type.extent != Extent::fixed) break;
            return type.mappings ? enumeration(type, *type.mappings, root) : integer(type, root);
        case FieldKind::boolean: return enumeration(type, {{"false", {{0, 0}}}, {"true", {{1, 1}}}}, root);
        case FieldKind::floating_point: return floating_point(type);
        case FieldKind::string:
            if (type.encoding != Encoding::utf8) break;
            if (type.extent == Extent::self_delimiting) return "string";
            return "integer { size = 8; align = 8; signed = false; encoding = UTF8; }";
        case FieldKind::blob: return "integer { size = 8; align = 8; signed = false; base = 16; }";
        case FieldKind::structure: return structure(type, root, indent);
        case FieldKind::variant: return variant(type, root, indent);
        case FieldKind::array: return specifier(type.members.at(0).type, root, indent);
        default: break;
    }
    throw std::invalid_argument{"this field class cannot be printed as CTF 1.8"};
}

// What stands after a member's name.
string subscripts(const FieldClass& type, Root& root) {
    const bool is_list =
        type.kind == FieldKind::array || type.kind == FieldKind::blob || type.kind == FieldKind::string;
    if (!is_list || type.extent == Extent::self_delimiting) return "";
    const string length = type.extent == Extent::dynamic ? reference(*type.location, root) : to_string(type.length);
    return "[" + length + "]" + (type.members.empty() ? "" : subscripts(type.members[0].type, root));
}

string declaration(const FieldClass& type, const string& name, Root& root, const string& indent) {
    return indent + specifier(type, root, indent) + " " + name + subscripts(type, root) + ";\n";
}

string structure(const FieldClass& type, Root& root, const string& indent) {
    const std::vector<string> names = declared_names(type.members, root.scope);
    string text = "struct {\n";
    for (std::size_t i = 0; i < names.size(); ++i) {
        root.open.push_back({&type, i});
        text += declaration(type.members[i].type, names[i], root, indent + "    ");
        root.open.pop_back();
    }
    return text + indent + (type.alignment_bits > 8 ? "} align(" + to_string(type.alignment_bits) + ")" : "}");
}

string variant(const FieldClass& type, Root& root, const string& indent) {
    const FieldClass& selector = root.way_to(*type.location).back().member().type;
    string text = "variant <" + reference(*type.location, root) + "> {\n";
    for (const Member& option : type.members) {
        const string* label = option_label(selector, option);
        if (label == nullptr) throw std::invalid_argument{"an option of a variant has no label"};
        text += declaration(option.type, *label, root, indent + "    ");
    }
    return text + indent + "}";
}

string attribute(const string& name, const string& value) { return "    " + name + " = " + value + ";\n"; }

string scope(const string& name, Scope entered, const std::optional<FieldClass>& type, Root& root) {
    root.enter(entered, type);
    return type ? "    " + name + " := " + structure(*type, root, "    ") + ";\n" : "";
}

string print_environment_entry(const EnvironmentEntry& entry) {
    const auto* text = std::get_if<string>(&entry.value);
    return attribute(tsdl_identifier(entry.name), text ? tsdl_string(*text) : decimal(std::get<Int128>(entry.value)));
}

// Trace Compass needs the frequency before the offsets, and all of them in decimal.
string print_clock(const ClockClass& clock) {
    string text = "\nclock {\n" + attribute("name", tsdl_identifier(clock.id));
    if (parse_uuid(clock.identity.uid)) text += attribute("uuid", tsdl_string(clock.identity.uid));
    if (!clock.description.empty()) text += attribute("description", tsdl_string(clock.description));
    text += attribute("freq", to_string(clock.frequency_hz));
    text += attribute("offset_s", to_string(clock.offset_seconds));
    text += attribute("offset", to_string(clock.offset_cycles));
    return text + attribute("absolute", clock.origin_is_unix_epoch ? "true" : "false") + "};\n";
}

string print_event(const EventClass& event, std::uint64_t stream_class_id, Root& root) {
    string text = string{event_opening} + to_string(event.id) + ";\n" + attribute("name", tsdl_string(event.name));
    text += attribute("stream_id", to_string(stream_class_id));
    if (event.log_level) text += attribute("loglevel", to_string(*event.log_level));
    if (!event.emf_uri.empty()) text += attribute("model.emf.uri", tsdl_string(event.emf_uri));
    text += scope("context", Scope::specific_context, event.specific_context, root);
    return text + scope("fields", Scope::payload, event.payload, root) + "};\n";
}

string print_lone_event(const EventClass& event, std::uint64_t stream_class_id) {
    Root root;
    return print_event(event, stream_class_id, root);
}

string print_schema(const Schema& schema) {
    string text = "/* CTF 1.8 */\n\ntrace {\n" + attribute("major", "1") + attribute("minor", "8");
    if (schema.uuid) text += attribute("uuid", tsdl_string(format_uuid(*schema.uuid)));
    // Each field states its own order, but Trace Compass reads the magic number in this one.
    const bool has_header = schema.packet_header && !schema.packet_header->members.empty();
    const ByteOrder order = has_header ? schema.packet_header->members[0].type.byte_order : ByteOrder::little;
    text += attribute("byte_order", byte_order_name(order));
    Root root;
    text += scope("packet.header", Scope::packet_header, schema.packet_header, root) + "};\n";

    if (!schema.environment.empty()) {
        text += environment_opening;
        for (const EnvironmentEntry& entry : schema.environment) text += print_environment_entry(entry);
        text += environment_closing;
    }
    for (const ClockClass& clock : schema.clocks) text += print_clock(clock);
    for (const StreamClass& stream : schema.streams) {
        root.clock = stream.clock ? tsdl_identifier(schema.clocks.at(*stream.clock).id) : "";
        text += "\nstream {\n" + attribute("id", to_string(stream.id));
        text += scope("packet.context", Scope::packet_context, stream.packet_context, root);
        text += scope("event.header", Scope::event_header, stream.event_header, root);
        text += scope("event.context", Scope::common_context, stream.common_context, root) + "};\n";
        for (const EventClass& event : stream.events) text += print_event(event, stream.id, root);
    }
    return text;
}

}  // namespace

constinit const MetadataPrinter tsdl_printer{
    print_schema, print_lone_event, event_opening, print_environment_entry, environment_opening, environment_closing};

}  // namespace weft
