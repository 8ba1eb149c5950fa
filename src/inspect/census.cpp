#include "inspect/census.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "reader/parts.hpp"
#include "reader/reader_impl.hpp"
#include "reader/workers.hpp"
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
                classes_[layout.index].needs_a_look =
                    layout.payload != nullptr && find_field(*layout.payload->type, is_terminated_utf8) != nullptr;
            });
    }

    void count(const EventView& event, Census::Stream& stream) {
        add_to(stream, {1, event.cycles(), event.cycles()});
        Class& type = classes_[event.class_index()];
        ++type.events;
        if (type.needs_a_look && holds_non_ascii(event.payload())) type = {type.events, false, true};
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
        bool needs_a_look = false, has_non_ascii_string = false;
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

// Counts whole streams without merging them, part by part. Which problems are listed, and in what order, follows from
// the merge, so it gives up at the first.
class UnorderedCount {
public:
    UnorderedCount(const Reader& reader, unsigned jobs)
        : reader_(reader), census_(empty_census(reader)), by_part_(jobs == 1 ? 1 : parts_for_a_job * jobs) {
        for (const reader::Lane& lane : reader.impl().catalog.lanes) {
            if (reader::is_chosen(*lane.stream, reader.impl().selection)) lanes_.push_back(&lane);
        }
        reader::run_workers(jobs, [this] { work(); });
    }

    std::optional<Census> result() {
        const LaneCount* before = nullptr;
        for (const std::vector<LaneCount>& part : by_part_) {
            for (const LaneCount& counted : part) {
                const bool goes_back = before != nullptr && before->lane == counted.lane &&
                                       counted.stream.lowest_cycles < before->stream.highest_cycles;
                if (goes_back) return std::nullopt;
                add_to(census_.streams[counted.lane->stream_index], counted.stream);
                before = &counted;
            }
        }
        return has_given_up_ ? std::nullopt : std::optional{std::move(census_)};
    }

private:
    static constexpr unsigned parts_for_a_job = 4;  // so that none is left to finish alone for long

    struct LaneCount {
        const reader::Lane* lane = nullptr;
        Census::Stream stream;
    };
    struct GivenUp {};

    void work() {
        const Reader own = reader_.clone();
        reader::Catalog& catalog = own.impl().catalog;
        catalog.pool.on_read = [&](std::size_t bytes) {
            if (has_given_up_ || !own.problems().empty()) throw GivenUp{};
            const std::lock_guard lock{mutex_};
            if (const auto& on_read = reader_.impl().catalog.pool.on_read) on_read(bytes);
        };
        ClassCounter counter{own};
        const auto count = static_cast<std::uint32_t>(by_part_.size());
        try {
            for (std::uint32_t index = 0; (index = next_part_++) < count;) {
                for (const auto& [lane, share] : reader::shares_of({index, count}, lanes_)) {
                    const Census::Stream stream = count_share(catalog, *lane, share, counter);
                    if (stream.events != 0) by_part_[index].push_back({lane, stream});
                }
            }
        } catch (const GivenUp&) {
            has_given_up_ = true;
        }
        if (!own.problems().empty()) has_given_up_ = true;
        const std::lock_guard lock{mutex_};
        counter.report_to(census_);
    }

    static Census::Stream count_share(reader::Catalog& catalog, const reader::Lane& lane, reader::LaneShare share,
                                      ClassCounter& counter) {
        reader::CursorContext context = catalog.cursor_context(catalog.problems);
        context.window_bytes = 64 << 10;
        reader::Cursor cursor{lane, context};
        cursor.keep_bytes(share.begin, share.end);
        Census::Stream stream;
        reader::Tape tape(1);
        for (EventView event; cursor.advance() != reader::end_key;) {
            if (cursor.load(tape, event.state())) counter.count(event, stream);
        }
        return stream;
    }

    const Reader& reader_;
    std::vector<const reader::Lane*> lanes_;
    std::mutex mutex_;
    Census census_;
    std::vector<std::vector<LaneCount>> by_part_;
    std::atomic<std::uint32_t> next_part_ = 0;
    std::atomic<bool> has_given_up_ = false;
};

bool takes_whole_streams(const Selection& selection) {
    return !selection.begin_ns && !selection.end_ns && !selection.stream_intersection && selection.events.empty() &&
           selection.where.empty() && selection.part.count == 1;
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
    if (takes_whole_streams(reader.impl().selection) && (matcher == nullptr || !matcher->has_work()))
        unordered = UnorderedCount{reader, jobs}.result();
    Census census = unordered ? std::move(*unordered) : count_in_order(reader, matcher);

    for (const reader::Lane& lane : reader.impl().catalog.lanes) {
        Census::Stream& stream = census.streams[lane.stream_index];
        if (stream.events != 0 && lane.stream->clock != nullptr) stream.timeline = &lane.timeline;
    }
    for (const Census::Stream& stream : census.streams) census.events += stream.events;
    return census;
}

}  // namespace weft::inspect
