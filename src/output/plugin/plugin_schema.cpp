#include "output/plugin/plugin_schema.hpp"

#include "output/lines/quote.hpp"
#include "output/tables/tables.hpp"
#include "reader/pass.hpp"

namespace weft::output {
namespace {

weft_plugin_kind kind_of(const FieldClass& type) {
    // In the order of FieldKind.
    constexpr weft_plugin_kind kinds[] = {WEFT_PLUGIN_UNSIGNED, WEFT_PLUGIN_SIGNED,    WEFT_PLUGIN_BOOLEAN,
                                          WEFT_PLUGIN_UNSIGNED, WEFT_PLUGIN_REAL,      WEFT_PLUGIN_TEXT,
                                          WEFT_PLUGIN_BYTES,    WEFT_PLUGIN_STRUCTURE, WEFT_PLUGIN_ARRAY,
                                          WEFT_PLUGIN_OPTIONAL, WEFT_PLUGIN_VARIANT};
    const weft_plugin_kind kind = kinds[static_cast<std::size_t>(type.kind)];
    return kind <= WEFT_PLUGIN_SIGNED && type.length > 64 ? WEFT_PLUGIN_TEXT : kind;
}

}  // namespace

bool PluginSchema::extend(const Reader& reader, weft_plugin_run& run) {
    const reader::Catalog& catalog = catalog_of(reader);
    const bool has_grown = trace_list_.size() < catalog.traces.size() || stream_list_.size() < catalog.streams.size() ||
                           class_list_.size() < catalog.event_class_count;
    class_list_.resize(catalog.event_class_count);
    contexts_.resize(catalog.event_class_count);
    for (std::size_t i = 0; i < catalog.traces.size(); ++i) {
        schemas_.insert(catalog.trace_infos[i].schema);
        if (i == trace_list_.size()) add_trace(catalog.trace_infos[i]);
        for (const reader::StreamPlan& stream : catalog.traces[i].plan->streams()) {
            for (const reader::EventPlan& event : stream.events) {
                const std::size_t index = event.layout.index;
                contexts_[index] = context_members(event.layout, stream.packet_context.root(Scope::packet_context));
                if (class_list_[index] == nullptr) add_class(*trace_list_[i], *stream.stream_class, event.layout);
            }
        }
    }
    for (const StreamInfo& stream : reader.streams().subspan(stream_list_.size()))
        add_stream(stream, *trace_list_[catalog.trace_index_of(stream)]);
    std::tie(run.traces, run.trace_count) = std::pair{trace_list_.data(), trace_list_.size()};
    std::tie(run.streams, run.stream_count) = std::pair{stream_list_.data(), stream_list_.size()};
    std::tie(run.classes, run.class_count) = std::pair{class_list_.data(), class_list_.size()};
    return has_grown;
}

void PluginSchema::add_stream(const StreamInfo& stream, const weft_plugin_trace& trace) {
    const ClockClass* clock = stream.clock;
    stream_list_.push_back(&streams_.emplace_back(
        weft_plugin_stream{.index = streams_.size(),
                           .trace = &trace,
                           .id = stream.id,
                           .class_id = stream.stream_class->id,
                           .file = kept_texts_.emplace_back(stream.files.front()).c_str(),
                           .clock_name = clock != nullptr ? clock->id.c_str() : nullptr,
                           .clock_frequency_hz = clock != nullptr ? clock->frequency_hz : 0,
                           .clock_counts_from_unix_epoch = clock != nullptr && clock->origin_is_unix_epoch,
                           .discarded_events = stream.discarded_events,
                           .lost_packets = stream.lost_packets}));
}

void PluginSchema::add_trace(const TraceInfo& trace) {
    std::vector<weft_plugin_type> types;
    std::vector<weft_plugin_value>& values = environments_.emplace_back();
    for (const EnvironmentEntry& entry : trace.schema->environment) {
        weft_plugin_type& type = types.emplace_back(weft_plugin_type{WEFT_PLUGIN_TEXT, entry.name.c_str()});
        if (const auto* text = std::get_if<std::string>(&entry.value)) {
            const std::string& valid = kept_texts_.emplace_back(valid_text(*text, scratch_));
            values.push_back({.size = valid.size(), .as = {.text = valid.c_str()}});
        } else {
            const Int128 number = std::get<Int128>(entry.value);
            type = {number < 0 ? WEFT_PLUGIN_SIGNED : WEFT_PLUGIN_UNSIGNED, type.name, 64, 10};
            values.push_back({.as = {.unsigned_integer = static_cast<std::uint64_t>(number)}});
        }
    }
    const weft_plugin_type& root = roots_.emplace_back(structure_of(std::move(types)));
    for (std::size_t i = 0; i < values.size(); ++i) values[i].type = &root.parts[i];
    trace_list_.push_back(
        &traces_.emplace_back(weft_plugin_trace{kept_texts_.emplace_back(trace.folders.front()).c_str(),
                                                trace.schema->identity.uid.c_str(),
                                                {&root, values.size(), {.parts = values.data()}}}));
}

void PluginSchema::add_class(const weft_plugin_trace& trace, const StreamClass& stream,
                             const detail::EventLayout& layout) {
    static const FieldClass no_fields;
    static const std::string no_name;
    const EventClass& event = *layout.event_class;
    std::vector<weft_plugin_type> members;
    for (const NamedField& member : contexts_[layout.index])
        members.push_back(type_of(*member.field.node->type, kept_texts_.emplace_back(member.name)));
    const weft_plugin_type* context = &roots_.emplace_back(structure_of(std::move(members)));
    const weft_plugin_type* fields = &roots_.emplace_back(type_of(event.payload ? *event.payload : no_fields, no_name));
    class_list_[layout.index] = &classes_.emplace_back(weft_plugin_class{
        layout.index, &trace, event.id, stream.id, event.name.c_str(), event.log_level.value_or(-1), context, fields});
}

weft_plugin_type PluginSchema::structure_of(std::vector<weft_plugin_type> members) {
    const std::vector<weft_plugin_type>& kept = parts_.emplace_back(std::move(members));
    return {.kind = WEFT_PLUGIN_STRUCTURE, .name = "", .parts = kept.data(), .part_count = kept.size()};
}

weft_plugin_type PluginSchema::type_of(const FieldClass& type, const std::string& name) {
    std::vector<weft_plugin_type> parts;
    parts.reserve(type.members.size());
    for (const Member& member : type.members) parts.push_back(type_of(member.type, member.name));
    weft_plugin_type described = parts.empty() ? weft_plugin_type{} : structure_of(std::move(parts));
    described.kind = kind_of(type);
    described.name = name.c_str();
    if (type.kind <= FieldKind::floating_point)
        described.bits = type.extent == Extent::fixed ? static_cast<unsigned>(type.length) : 64;
    described.display_base = type.display_base;
    if (!type.mappings) return described;

    const auto [entry, is_new] = labels_.try_emplace(type.mappings.get());
    for (std::size_t i = 0; is_new && i < type.mappings->size(); ++i) {
        const Mapping& mapping = (*type.mappings)[i];
        for (const Range& range : mapping.ranges)
            entry->second.push_back(
                {mapping.label.c_str(), static_cast<std::uint64_t>(range.low), static_cast<std::uint64_t>(range.high)});
    }
    described.is_bit_map = type.kind == FieldKind::bit_array;
    described.labels = entry->second.data();
    described.label_count = entry->second.size();
    return described;
}

weft_plugin_event PluginSchema::describe(const EventView& event) {
    values_.used = texts_.used = 0;
    const weft_plugin_class& type = *class_list_[event.class_index()];
    const detail::EventState& state = event.state();
    std::vector<weft_plugin_value>& context = values_.next();
    context.clear();
    for (const auto& [name, field] : contexts_[event.class_index()]) {
        const FieldView view{state.at(field)};
        context.push_back(value_of(view, type.context->parts[context.size()]));
    }
    const std::optional<Int128> ns = event.wide_ns();
    const bool has_time = ns && *ns == static_cast<std::int64_t>(*ns);
    return {.event_class = &type,
            .stream = &streams_[event.stream_index()],
            .has_time = has_time,
            .ns = has_time ? static_cast<std::int64_t>(*ns) : 0,
            .context = {type.context, context.size(), {.parts = context.data()}},
            .fields = value_of(event.payload(), *type.fields)};
}

weft_plugin_value PluginSchema::value_of(const FieldView& field, const weft_plugin_type& type) {
    switch (type.kind) {
        case WEFT_PLUGIN_UNSIGNED: return {&type, 0, {.unsigned_integer = field.bits()}};
        case WEFT_PLUGIN_SIGNED: return {&type, 0, {.signed_integer = static_cast<std::int64_t>(field.bits())}};
        case WEFT_PLUGIN_BOOLEAN: return {&type, 0, {.unsigned_integer = field.as<bool>() ? 1U : 0U}};
        case WEFT_PLUGIN_REAL: return {&type, 0, {.real = field.as<double>()}};
        case WEFT_PLUGIN_BYTES:
            return {
                &type, field.bytes().size(), {.bytes = reinterpret_cast<const unsigned char*>(field.bytes().data())}};
        case WEFT_PLUGIN_TEXT: {
            std::string& text = texts_.next();
            text = field.kind() == FieldKind::string ? cell_text(field, scratch_) : (scratch_ = field.digits());
            return {&type, text.size(), {.text = text.c_str()}};
        }
        default: {
            std::vector<weft_plugin_value>& parts = values_.next();
            parts.clear();
            for (const FieldView part : field)
                parts.push_back(value_of(part, type.parts[part.place().node - field.place().node->children]));
            return {&type, parts.size(), {.parts = parts.data()}};
        }
    }
}

}  // namespace weft::output
