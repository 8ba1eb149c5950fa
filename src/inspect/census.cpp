#include "inspect/census.hpp"

#include <algorithm>

#include "reader/reader_impl.hpp"
#include "schema/query.hpp"

namespace weft::inspect {
namespace {

bool is_terminated_utf8(const FieldClass& type) {
    return type.kind == FieldKind::string && type.extent == Extent::self_delimiting && type.encoding == Encoding::utf8;
}

bool holds_non_ascii(const FieldView& field) {
    if (is_terminated_utf8(field.type()))
        return std::ranges::any_of(field.bytes(), [](char byte) { return (byte & 0x80) != 0; });
    for (const FieldView part : field) {
        if (part.kind() >= FieldKind::string && holds_non_ascii(part)) return true;
    }
    return false;
}

}  // namespace

std::optional<Range> Census::Stream::times() const {
    return timeline != nullptr ? std::optional{Range{timeline->ns(lowest_cycles), timeline->ns(highest_cycles)}}
                               : std::nullopt;
}

std::optional<Range> Census::times(const Reader& reader, const TraceInfo* trace) const {
    std::optional<Range> all;
    for (std::size_t i = 0; i < streams.size(); ++i) {
        if (trace == nullptr || reader.streams()[i].trace == trace) all = hull(all, streams[i].times());
    }
    return all;
}

Census take_census(Reader& reader, analysis::MessageMatcher* matcher) {
    const reader::Catalog& catalog = reader.impl().catalog;
    Census census{.streams = std::vector<Census::Stream>(reader.streams().size()),
                  .by_class = std::vector<std::uint64_t>(reader.event_class_count()),
                  .has_non_ascii_string = std::vector<bool>(reader.event_class_count())};
    std::vector<char> needs_a_look(reader.event_class_count());
    catalog.visit_event_classes([&](const reader::StreamPlan& /*stream*/, const detail::EventLayout& layout) {
        needs_a_look[layout.index] =
            layout.payload != nullptr && find_field(*layout.payload->type, is_terminated_utf8) != nullptr ? 1 : 0;
    });

    for (const EventView& event : reader) {
        Census::Stream& stream = census.streams[event.stream_index()];
        ++stream.events;
        stream.lowest_cycles = std::min(stream.lowest_cycles, event.cycles());
        stream.highest_cycles = std::max(stream.highest_cycles, event.cycles());
        ++census.by_class[event.class_index()];
        if (matcher != nullptr) matcher->take(event);
        if (needs_a_look[event.class_index()] != 0 && holds_non_ascii(event.payload())) {
            needs_a_look[event.class_index()] = 0;
            census.has_non_ascii_string[event.class_index()] = true;
        }
    }
    for (const reader::Lane& lane : catalog.lanes) {
        Census::Stream& stream = census.streams[lane.stream_index];
        if (stream.events != 0 && lane.stream->clock != nullptr) stream.timeline = &lane.timeline;
    }
    for (const Census::Stream& stream : census.streams) census.events += stream.events;
    return census;
}

}  // namespace weft::inspect
