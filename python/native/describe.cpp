// What open traces hold, as the classes of weft._schema and weft._problems.
#include <map>

#include "output/lines/json_value.hpp"
#include "pass.hpp"
#include "reader/pass.hpp"
#include "schema/query.hpp"

namespace weft::python {
namespace {

constexpr const char* kind_names[] = {"unsigned", "signed",    "boolean", "bits",     "real",   "string",
                                      "blob",     "structure", "array",   "optional", "variant"};
constexpr const char* severity_names[] = {"warning", "violation", "error"};
constexpr const char* cause_names[] = {"metadata",          "unreadable_file",  "stray_file",
                                       "foreign_bytes",     "blank_bytes",      "cut_packet",
                                       "packet_lengths",    "wrong_magic",      "wrong_uuid",
                                       "unclosed_packet",   "misplaced_packet", "overlapping_packets",
                                       "mixed_streams",     "shared_stream_id", "unknown_event",
                                       "undecodable_event", "time_goes_back",   "event_outside_packet",
                                       "unrelated_clocks",  "implausible_time", "discarded_events",
                                       "lost_packets",      "selection",        "awaited_field",
                                       "unbalanced_spans",  "conversion",       "message_order",
                                       "missing_end",       "several_runs",     "rules"};
static_assert(std::size(cause_names) == static_cast<std::size_t>(Cause::rules) + 1);

py::object schema_class(const char* name) { return py::module_::import("weft._schema").attr(name); }

template <typename T>
py::object or_none(const std::optional<T>& number) {
    return number ? integer_of(*number) : py::none{};
}

class Types {
public:
    py::object describe(const FieldClass& type, bool in_packet) {
        const bool has_length =
            type.extent == Extent::fixed && type.kind != FieldKind::structure && type.kind <= FieldKind::array;
        py::dict parts;
        for (const Member& member : type.members) {
            if (in_packet && is_bookkeeping(member.type)) continue;
            const bool is_nameless_option = type.kind == FieldKind::variant && member.name.empty();
            parts[text_of(is_nameless_option ? std::to_string(parts.size()) : member.name)] =
                describe(member.type, in_packet);
        }
        return make_(kind_names[static_cast<std::size_t>(type.kind)], has_length ? integer_of(type.length) : py::none{},
                     labels_of(type), parts);
    }

private:
    // Once for each named type, however often it is used.
    py::dict labels_of(const FieldClass& type) {
        if (!type.mappings) return {};
        const auto [entry, is_new] = labels_.try_emplace(type.mappings.get());
        if (!is_new) return entry->second;
        for (const Mapping& mapping : *type.mappings) {
            py::list ranges;
            for (const Range& range : mapping.ranges)
                ranges.append(py::make_tuple(integer_of(range.low), integer_of(range.high)));
            entry->second[text_of(mapping.label)] = ranges;
        }
        return entry->second;
    }

    py::object make_ = schema_class("FieldType");
    std::map<const void*, py::dict> labels_;
};

py::list event_classes(py::handle traces) {
    const py::object make = schema_class("EventClass");
    Types types;
    py::list classes;
    catalog_of(from_handle<OpenTraces>(traces)->reader())
        .visit_event_classes([&](const reader::StreamPlan& stream, const detail::EventLayout& layout) {
            py::dict context;
            for (const auto& member :
                 output::context_members(layout, stream.packet_context.root(Scope::packet_context)))
                context[text_of(member.name)] = types.describe(*member.field.node->type, member.field.in_packet);
            const EventClass& type = *layout.event_class;
            classes.append(make(text_of(type.name), type.id, stream.stream_class->id, or_none(type.log_level), context,
                                types.describe(type.payload.value_or(FieldClass{}), false).attr("parts")));
        });
    return classes;
}

py::dict environment_of(const TraceInfo& trace) {
    py::dict entries;
    for (const EnvironmentEntry& entry : trace.schema->environment) {
        const auto* text = std::get_if<std::string>(&entry.value);
        entries[text_of(entry.name)] = text != nullptr ? text_of(*text) : integer_of(std::get<Int128>(entry.value));
    }
    return entries;
}

// Each trace's environment, and all streams.
py::tuple streams(py::handle traces) {
    const Reader& reader = from_handle<OpenTraces>(traces)->reader();
    const py::object make = schema_class("StreamInfo"), make_clock = schema_class("Clock");
    py::list environments, described;
    for (const TraceInfo& trace : reader.traces()) environments.append(environment_of(trace));
    for (const StreamInfo& stream : reader.streams()) {
        py::list files;
        for (const std::string& file : stream.files) files.append(text_of(file));
        const ClockClass* clock = stream.clock;
        described.append(make(stream.id, stream.stream_class->id, files,
                              clock != nullptr
                                  ? make_clock(text_of(clock->id), clock->frequency_hz, clock->origin_is_unix_epoch)
                                  : py::none{},
                              stream.packets, stream.bytes, stream.discarded_events, stream.lost_packets,
                              environments[stream.trace - reader.traces().data()]));
    }
    return py::make_tuple(environments, described);
}

py::list problems(py::handle traces) {
    const py::object make = py::module_::import("weft._problems").attr("Problem");
    py::list described;
    for (const Problem& problem : from_handle<OpenTraces>(traces)->problems()) {
        described.append(make(severity_names[static_cast<std::size_t>(problem.severity)],
                              cause_names[static_cast<std::size_t>(problem.cause)], text_of(problem.file),
                              or_none(problem.byte), problem.line != 0 ? integer_of(problem.line) : py::none{},
                              problem.column != 0 ? integer_of(problem.column) : py::none{}, text_of(problem.message),
                              text_of(problem.hint), problem.repeats, text_of(to_string(problem))));
    }
    return described;
}

py::object time_range(py::handle traces, py::handle selection) {
    const std::optional<Range> range =
        Pass{from_handle<OpenTraces>(traces), selection}.run([](Reader& reader) { return reader.time_range(); });
    if (!range) return py::none{};
    return py::make_tuple(integer_of(range->low), integer_of(range->high));
}

}  // namespace

void define_descriptions(py::module_& module) {
    module.def("event_classes", event_classes);
    module.def("streams", streams);
    module.def("problems", problems);
    module.def("time_range", time_range);
}

}  // namespace weft::python
