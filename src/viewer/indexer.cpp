#include "viewer/indexer.hpp"

#include "reader/reader_impl.hpp"
#include "schema/query.hpp"
#include "viewer/slab_order.hpp"

namespace weft::viewer {

using analysis::Span;

namespace {

// With its last slash.
std::string common_folder(std::span<const TraceInfo> traces) {
    std::string common = traces.size() > 1 ? traces[0].folders.front().string() : "";
    for (const TraceInfo& trace : traces) {
        const std::string& folder = trace.folders.front().native();
        common.erase(std::ranges::mismatch(common, folder).in1, common.end());
    }
    return common.substr(0, common.rfind('/') + 1);
}

}  // namespace

Indexer::Indexer(Reader& reader, const std::vector<analysis::Pair>& pairs, Index& index)
    : reader_(reader),
      index_(index),
      finder_(reader, pairs, *this),
      damage_(reader.impl().catalog),
      next_thread_(reader.impl().catalog.find_field("next_tid")),
      streams_(reader.streams().size()),
      class_labels_(reader.event_class_count()) {
    index.tracks = &finder_.tracks();
    index.common_folder = common_folder(reader.traces());
    index.histories.resize(reader.streams().size());
    index.roles.resize(reader.event_class_count());
    index.has_clock = std::ranges::any_of(reader.impl().selected_streams(),
                                          [&](std::size_t i) { return reader.streams()[i].clock != nullptr; });
}

// Its zero is that of `--begin +TIME`, whatever is selected.
void Indexer::set_axis() {
    if (!index_.has_clock) return;
    index_.origin_ns = reader_.time_range().value_or(Range{}).low;
    std::optional<Range> times;
    for (const std::size_t stream : reader_.impl().selected_streams()) times = hull(times, reader_.time_range(stream));
    if (!times) return;
    const Selection& selection = reader_.impl().selection;
    const Position begin = index_.position_of(std::max(times->low, selection.begin_ns.value_or(times->low)));
    const Position end = index_.position_of(std::min(times->high, selection.end_ns.value_or(times->high)));
    expected_ = {begin, std::max(begin, end)};
}

void Indexer::run(unsigned jobs, const std::function<void()>& pause) {
    set_axis();
    const std::size_t lanes = reader_.impl().catalog.lanes.size();
    // A checkpoint then takes a quarter of a byte for each event, and replaying a stretch about as long as resuming.
    stretch_events_ = std::max<std::uint64_t>(8192, 128 * lanes);
    const bool all_have_times = std::ranges::all_of(reader_.streams(), &StreamInfo::clock);
    if (lanes > 1 && expected_ && all_have_times && finder_.keeps_streams_apart()) {
        take_in_slabs(jobs, pause);
    } else {
        take_in_order(pause);
    }
    finish();
}

void Indexer::take_in_order(const std::function<void()>& pause) {
    ArrowFinder arrows{reader_, index_};
    for (const EventView& event : reader_) {
        const std::optional<Position> position = index_.position_of(event, index_.events);
        if (index_.stretches.empty() || index_.events - index_.stretches.back().first >= stretch_events_) [[unlikely]]
            index_.stretches.push_back({index_.events, std::nullopt, reader_.impl().merge->checkpoint()});
        if (position) [[likely]] {
            place(event, *position);
            include(index_.stretches.back().when, *position);
            arrows.matcher().take(event);
            if (!arrows.found().empty()) index_.take_arrows(arrows.found());
        } else {
            ++index_.untimed_events;
        }
        if (++index_.events % events_between_pauses == 0) pause();
    }
    arrows.matcher().finish();
    index_.take_arrows(arrows.found());
}

// The events of a short time are placed stream by stream. That spares them the merge, and keeps a lane in the cache for
// more than one event.
void Indexer::take_in_slabs(unsigned jobs, const std::function<void()>& pause) {
    reader::Merge& merge = reader_.impl().current_merge();
    SlabOrder order{reader_, index_, stretch_events_, jobs};
    Position width = 1000;
    for (const EventView* event = reader_.next(); event != nullptr;) {
        const Int128 start_ns = *event->wide_ns();
        const Position start = index_.position_of(start_ns);
        Stretch slab{.when = Interval{start, start}, .checkpoint = merge.checkpoint()};
        merge.loosen_before(start_ns + width);
        std::uint64_t count = 0, next_pause = events_between_pauses;
        for (Int128 ns = 0; event != nullptr && (ns = *event->wide_ns()) < start_ns + width; event = merge.next()) {
            const Position position = index_.position_of(ns);
            place(*event, position);
            const std::size_t stream_index = event->stream_index();
            count += 1 + add_run_of_marks(merge, stream_index);
            slab.when->include({position, streams_[stream_index].position});
            if (count >= next_pause) {
                next_pause = count + events_between_pauses;
                pause();
            }
        }
        index_.now = slab.when->end;
        // By the time in which its events lie, so that a pause at its end is not taken for a lower rate.
        const UInt128 fitting = (UInt128{slab.when->length()} + 1) * stretch_events_ / count;
        const Position widest = std::max(expected_->length(), index_.when->length()) / 64;  // so that the picture grows
        width = std::max<Position>(static_cast<Position>(std::min<UInt128>(fitting, std::min(2 * width, widest))), 1);
        order.add(std::move(slab), count, pause);
    }
    order.finish();
}

// What place() would do for the plain events that follow one in its packet.
[[gnu::flatten]] std::uint64_t Indexer::add_run_of_marks(reader::Merge& merge, std::size_t stream_index) {
    Series& marks = index_.lanes[event_lane_].marks;
    Position position = streams_[stream_index].position;
    std::uint64_t count = 0;
    const auto is_mark = [&](std::size_t type) { return class_labels_[type] && !finder_.has_rules(type); };
    merge.take_run(is_mark, [&](const EventView& event) {
        position = index_.position_of(event.state().packet->timeline.ns(event.cycles()));
        index_.density.add(position);
        marks.add({{position, position}, item_value(*class_labels_[event.class_index()])});
        ++count;
    });
    include(index_.when, streams_[stream_index].position = position);
    return count;
}

// In a slab, an event counts as having an earlier one's number. Its stream has only one lane then.
void Indexer::place(const EventView& event, Position position) {
    const Interval now{position, position};
    index_.now = position;
    index_.density.add(position);
    include(index_.when, position);

    if (!finder_.take(event)) {
        event_lane_ = finder_.track_of(event);
        lane(event_lane_).marks.add({now, item_value(event_label(event))});
    }
    const std::size_t stream_index = event.stream_index();
    LaneHistory& history = index_.histories[stream_index];
    if (const bool is_damaged = damage_.before(event); is_damaged || gap_) [[unlikely]] {
        const reader::Gap gap = std::exchange(gap_, {});
        const bool is_first = !history.last();
        const Position since = is_first ? index_.when->begin : std::min(streams_[stream_index].position, position);
        // Damage before the first event of a selected time may be anywhere before that time.
        const bool is_damage = gap.is_damage || (is_damaged && !(is_first && reader_.impl().selection.begin_ns));
        if (gap || is_damage)
            add_loss(stream_index, {{since, position}, gap.discarded_events, gap.lost_packets, is_damage}, event_lane_);
    }
    streams_[stream_index].position = position;
    history.add(index_.events, event_lane_);
}

void Indexer::finish() {
    finder_.finish();
    for (const std::size_t stream_index : reader_.impl().selected_streams()) {
        if (!index_.histories[stream_index].last()) continue;
        const reader::Gap gap = finder_.gap_at_end(stream_index);
        const bool is_damage = gap.is_damage || (!reader_.impl().selection.end_ns && damage_.at_end(stream_index));
        if (!gap && !is_damage) continue;
        const Interval rest{streams_[stream_index].position, index_.when->end};
        add_loss(stream_index, {rest, gap.discarded_events, gap.lost_packets, is_damage}, std::nullopt);
    }
}

void Indexer::opened(const Span& span, const EventView& event) {
    event_lane_ = span.track;
    index_.roles[event.class_index()].begins = true;
    Lane& home = lane(span.track);
    if (span.depth >= Lane::most_rows) [[unlikely]] {
        ++home.spans_too_deep;
        return;
    }
    if (span.depth >= home.rows.size()) home.rows.resize(span.depth + 1);
    const LabelId label = span_label(span.name);
    home.rows[span.depth].open = Item{{index_.now, index_.now}, item_value(label, true)};
    if (next_thread_ && finder_.names()[span.name].kind == analysis::SpanKind::running)
        start_running(span.track, label, event);
}

void Indexer::closed(const Span& span, const EventView* event) {
    if (event != nullptr) {
        event_lane_ = span.track;
        index_.roles[event->class_index()].ends = true;
    }
    if (span.depth >= Lane::most_rows) return;
    const bool is_complete = span.ending == Span::Ending::complete;
    close(index_.lanes[span.track].rows[span.depth], is_complete);
    if (next_thread_ && finder_.names()[span.name].kind == analysis::SpanKind::running)
        stop_running(span.track, is_complete);
}

void Indexer::close(Row& row, bool is_complete) const {
    if (!row.open) return;
    const Position begin = row.open->when.begin;
    row.closed.add({{begin, std::max(begin, index_.now)}, item_value(label_of(row.open->value), !is_complete)});
    row.open.reset();
}

// The thread's own lane says when it ran, too.
void Indexer::start_running(LaneId cpu, LabelId label, const EventView& event) {
    streams_[event.stream_index()].cpu = cpu;
    const std::optional<FieldView> id = event.find(*next_thread_);
    const std::optional<LaneId> thread =
        id ? finder_.tracks().find_thread(event, static_cast<std::int64_t>(id->bits())) : std::nullopt;
    if (!thread) return;
    Row& running = lane(*thread).running;
    close(running, false);
    running.open = Item{{index_.now, index_.now}, item_value(label, true)};
    running_threads_[cpu] = *thread;
}

void Indexer::stop_running(LaneId cpu, bool is_complete) {
    if (const auto thread = running_threads_.find(cpu); thread != running_threads_.end())
        close(index_.lanes[thread->second].running, is_complete);
}

void Indexer::passed_gap(const reader::Gap& gap, const EventView& /*event*/) { gap_ = gap; }

// A stream may feed many lanes. The loss is shown on its CPU, and where the events on either side are.
void Indexer::add_loss(std::size_t stream_index, const Loss& loss, std::optional<LaneId> next_lane) {
    std::set<LaneId> homes;
    for (const auto& home : {streams_[stream_index].cpu, index_.histories[stream_index].last(), next_lane}) {
        if (home) homes.insert(*home);
    }
    for (const LaneId home : homes) lane(home).losses.push_back(loss);
}

Lane& Indexer::lane(LaneId id) {
    if (id >= index_.lanes.size()) [[unlikely]]
        index_.lanes.resize(id + 1);
    return index_.lanes[id];
}

LabelId Indexer::span_label(analysis::NameId name) {
    while (name >= span_labels_.size()) [[unlikely]] {
            const analysis::SpanName& added = finder_.names()[span_labels_.size()];
            span_labels_.push_back(add_label(added.text, to_string(added.kind)));
        }
    return span_labels_[name];
}

LabelId Indexer::event_label(const EventView& event) {
    std::optional<LabelId>& label = class_labels_[event.class_index()];
    if (label) [[likely]]
        return *label;
    const auto [entry, is_new] = event_labels_.try_emplace(event.name());
    if (is_new) entry->second = add_label(event.name(), "event");
    return label.emplace(entry->second);
}

LabelId Indexer::add_label(std::string_view text, std::string_view kind) {
    index_.labels.push_back({std::string{text}, kind, color_of(text)});
    return static_cast<LabelId>(index_.labels.size() - 1);
}

}  // namespace weft::viewer
