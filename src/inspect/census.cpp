#include "inspect/census.hpp"

#include <algorithm>
#include <mutex>

#include "reader/unmerged.hpp"
#include "schema/query.hpp"

namespace weft::inspect {
namespace {

bool is_terminated_utf8(const FieldClass& type) {
    return type.kind == FieldKind::string && type.extent == Extent::self_delimiting && type.encoding == Encoding::utf8;
}

// A word at a time, which the slack after a trace's bytes allows.
bool has_high_bit(std::span<const char> text) {
    const std::size_t rest = text.size() % 8;
    std::uint64_t bits =
        detail::load_word(text.data() + text.size() - rest) & reader::low_bits(8 * static_cast<unsigned>(rest));
    for (std::size_t at = 0; at + 8 <= text.size(); at += 8) bits |= detail::load_word(&text[at]);
    return (bits & 0x8080808080808080) != 0;
}

bool holds_non_ascii(const FieldView& field) {
    if (is_terminated_utf8(field.type())) return has_high_bit(field.bytes());
    for (const FieldView part : field) {
        if (part.kind() >= FieldKind::string && holds_non_ascii(part)) return true;
    }
    return false;
}

void add_to(Census::Stream& sum, const Census::Stream& more) {
    sum.events += more.events;
    sum.lowest_cycles = std::min(sum.lowest_cycles, more.lowest_cycles);
    sum.highest_cycles = std::max(sum.highest_cycles, more.highest_cycles);
}

class ClassCounter {
public:
    explicit ClassCounter(const Reader& reader) : classes_(reader.event_class_count()) {
        reader.impl().catalog.visit_event_classes(
            [&](const reader::StreamPlan& /*stream*/, const detail::EventLayout& layout) {
                for (std::size_t i = 0; layout.payload != nullptr && i < layout.payload->count; ++i) {
                    const detail::Node& member = layout.payload->children[i];
                    if (find_field(*member.type, is_terminated_utf8) != nullptr)
                        classes_[layout.index].strings.push_back(&member);
                }
            });
    }

    // Enough for an event of a fixed size, which has no such string.
    [[gnu::always_inline]] void count(std::size_t class_index, std::uint64_t cycles, Census::Stream& stream) {
        add_to(stream, {1, cycles, cycles});
        ++classes_[class_index].events;
    }

    [[gnu::always_inline]] void count(const EventView& event, Census::Stream& stream) {
        count(event.class_index(), event.cycles(), stream);
        Class& type = classes_[event.class_index()];
        for (const detail::Node* member : type.strings)
            type.has_non_ascii_string |= holds_non_ascii(FieldView{event.state().at(member)});
    }

    void report_to(Census& census) const {
        for (std::size_t i = 0; i < classes_.size(); ++i) {
            census.by_class[i] += classes_[i].events;
            if (classes_[i].has_non_ascii_string) census.has_non_ascii_string[i] = true;
        }
    }

private:
    struct Class {
        std::uint64_t events = 0;
        std::vector<const detail::Node*> strings;  // the members of the payload that are or have some
        bool has_non_ascii_string = false;
    };

    std::vector<Class> classes_;
};

Census empty_census(const Reader& reader) {
    return {.streams = std::vector<Census::Stream>(reader.streams().size()),
            .by_class = std::vector<std::uint64_t>(reader.event_class_count()),
            .has_non_ascii_string = std::vector<bool>(reader.event_class_count())};
}

Census count_in_order(Reader& reader, analysis::MessageMatcher* matcher) {
    Census census = empty_census(reader);
    ClassCounter counter{reader};
    for (const EventView& event : reader) {
        counter.count(event, census.streams[event.stream_index()]);
        if (matcher != nullptr) matcher->take(event);
    }
    counter.report_to(census);
    return census;
}

// None if there is a problem, which the merge then has to find again.
std::optional<Census> count_in_parts(const Reader& reader, unsigned jobs) {
    constexpr unsigned parts_for_a_job = 4;  // so that none is left to finish alone for long
    using LaneCount = std::pair<const reader::Lane*, Census::Stream>;
    const auto lanes = reader::chosen_lanes(reader.impl().catalog.lanes, reader.impl().selection);
    const std::uint32_t parts = jobs == 1 ? 1 : parts_for_a_job * jobs;
    std::vector<std::vector<LaneCount>> by_part(parts);
    Census census = empty_census(reader);
    std::mutex mutex;
    const auto count_part = [&](const Reader& clone, std::size_t part) {
        ClassCounter counter{clone};
        for (const auto& [lane, share] : reader::shares_of({static_cast<std::uint32_t>(part), parts}, lanes)) {
            Census::Stream stream;
            reader::read_lane(clone, *lane, share, [&](const EventView& event, reader::Cursor& cursor) {
                counter.count(event, stream);
                cursor.skim([&](std::size_t type, std::uint64_t cycles) { counter.count(type, cycles, stream); });
            });
            if (stream.events != 0) by_part[part].emplace_back(lane, stream);
        }
        const std::lock_guard lock{mutex};
        counter.report_to(census);
    };
    if (!reader::run_on_clones(reader, jobs, parts, 1, count_part)) return std::nullopt;

    LaneCount before{};
    for (const std::vector<LaneCount>& part : by_part) {
        for (const auto& [lane, stream] : part) {
            const bool goes_back = before.first == lane && stream.lowest_cycles < before.second.highest_cycles;
            if (goes_back) return std::nullopt;
            add_to(census.streams[lane->stream_index], stream);
            before = {lane, stream};
        }
    }
    return census;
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

Census take_census(Reader& reader, unsigned jobs, analysis::MessageMatcher* matcher) {
    std::optional<Census> unordered;
    if (reader::takes_whole_streams(reader.impl().selection) && (matcher == nullptr || !matcher->has_work()))
        unordered = count_in_parts(reader, jobs);
    Census census = unordered ? std::move(*unordered) : count_in_order(reader, matcher);

    for (const reader::Lane& lane : reader.impl().catalog.lanes) {
        Census::Stream& stream = census.streams[lane.stream_index];
        if (stream.events != 0 && lane.stream->clock != nullptr) stream.timeline = &lane.timeline;
    }
    for (const Census::Stream& stream : census.streams) census.events += stream.events;
    return census;
}

}  // namespace weft::inspect
