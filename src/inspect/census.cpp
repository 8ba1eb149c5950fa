#include "inspect/census.hpp"

#include <algorithm>
#include <mutex>

#include "reader/parallel/executor.hpp"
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
        catalog_of(reader).visit_event_classes(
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

Census count_in_order(Reader& reader, unsigned jobs, analysis::Timeline* timeline) {
    Census census = empty_census(reader);
    ClassCounter counter{reader};
    const auto count = [&](const EventView& event, bool /*is_edge*/) {
        counter.count(event, census.streams[event.stream_index()]);
    };
    if (timeline != nullptr) {
        timeline->run(count, jobs);
    } else {
        for (const EventView& event : reader) count(event, false);
    }
    counter.report_to(census);
    return census;
}

Census count_in_any_order(const Reader& reader, unsigned jobs) {
    Census census = empty_census(reader);
    std::mutex mutex;
    reader::Executor executor{pass_of(reader), jobs};
    executor.in_any_order([&](reader::Pass& own, std::size_t /*task*/, std::span<reader::Piece> pieces) {
        ClassCounter counter{reader};
        for (reader::Piece& piece : pieces) {
            Census::Stream stream;
            reader::read_piece(own, piece, piece.problems, [&](const EventView& event, reader::Cursor& cursor) {
                counter.count(event, stream);
                cursor.skim([&](std::size_t type, std::uint64_t cycles) { counter.count(type, cycles, stream); });
            });
            const std::lock_guard lock{mutex};
            add_to(census.streams[piece.lane->stream_index], stream);
        }
        const std::lock_guard lock{mutex};
        counter.report_to(census);
    });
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

Census take_census(Reader& reader, unsigned jobs, analysis::Timeline* timeline) {
    const bool needs_order = timeline != nullptr || !reader::takes_whole_streams(pass_of(reader).selection());
    Census census = needs_order ? count_in_order(reader, jobs, timeline) : count_in_any_order(reader, jobs);

    for (const reader::Lane& lane : catalog_of(reader).lanes) {
        Census::Stream& stream = census.streams[lane.stream_index];
        if (stream.events != 0 && lane.stream->clock != nullptr) stream.timeline = &lane.timeline;
    }
    for (const Census::Stream& stream : census.streams) census.events += stream.events;
    return census;
}

}  // namespace weft::inspect
