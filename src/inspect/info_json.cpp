#include "inspect/describe.hpp"
#include "inspect/info.hpp"
#include "inspect/json.hpp"
#include "reader/pass.hpp"

namespace weft::inspect {
namespace {

Json fields_of(const std::optional<FieldClass>& root) {
    Json fields = Json::array();
    if (!root) return fields;
    for (const Member& member : root->members)
        fields.push_back({{"name", member.name}, {"type", type_text(member.type)}});
    return fields;
}

Json describe(const Reader& reader, const Census& census, std::size_t index) {
    const TraceInfo& trace = reader.traces()[index];
    const Schema& schema = *trace.schema;
    Json json{{"folders", trace.folders},
              {"version", schema.version == CtfVersion::ctf2 ? "2" : "1.8"},
              {"uid", schema.identity.uid},
              {"events", 0}};
    add_times(json, census.times(reader, &trace));

    Json::object_t environment;
    for (const auto& [name, value] : schema.environment) {
        environment.emplace_back(
            name, value.index() == 0 ? integer(std::get<Int128>(value)) : Json(std::get<std::string>(value)));
    }
    json["environment"] = std::move(environment);
    Json clocks = Json::array(), streams = Json::array(), classes = Json::array();
    for (const ClockClass& clock : schema.clocks) {
        clocks.push_back({{"name", clock.id},
                          {"frequency_hz", clock.frequency_hz},
                          {"offset_seconds", clock.offset_seconds},
                          {"offset_cycles", clock.offset_cycles},
                          {"counts_from_unix_epoch", clock.origin_is_unix_epoch}});
    }
    std::uint64_t events = 0;
    for (std::size_t i = 0; i < census.streams.size(); ++i) {
        const StreamInfo& stream = reader.streams()[i];
        if (stream.trace != &trace) continue;
        events += census.streams[i].events;
        streams.push_back({{"id", stream.id},
                           {"class", stream.stream_class->id},
                           {"files", stream.files},
                           {"events", census.streams[i].events},
                           {"packets", stream.packets},
                           {"bytes", stream.bytes},
                           {"discarded_events", stream.discarded_events},
                           {"lost_packets", stream.lost_packets}});
        add_times(streams.back(), census.streams[i].times());
    }
    for (const reader::StreamPlan& stream : catalog_of(reader).traces[index].plan->streams()) {
        for (const reader::EventPlan& plan : stream.events) {
            const EventClass& event = *plan.layout.event_class;
            classes.push_back({{"name", event.name},
                               {"id", event.id},
                               {"stream_class", stream.stream_class->id},
                               {"events", census.by_class[plan.layout.index]},
                               {"context", fields_of(event.specific_context)},
                               {"fields", fields_of(event.payload)}});
        }
    }
    json["events"] = events;
    json["clocks"] = std::move(clocks);
    json["streams"] = std::move(streams);
    json["event_classes"] = std::move(classes);
    return json;
}

}  // namespace

std::string info_json(const Reader& reader, const Census& census) {
    Json json{{"events", census.events}};
    add_times(json, census.times(reader));
    Json& traces = json["traces"] = Json::array();
    const analysis::Plans plans{pass_of(reader), {}, {}};
    for (std::size_t index = 0; index < reader.traces().size(); ++index)
        traces.emplace_back(describe(reader, census, index))["rules"] = rule_names(plans, index);
    return json_text(json);
}

}  // namespace weft::inspect
