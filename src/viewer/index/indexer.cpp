#include "viewer/index/indexer.hpp"

#include "reader/pass.hpp"
#include "schema/query.hpp"
#include "viewer/index/arrow_finder.hpp"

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

std::vector<ClassRole> first_roles(reader::Pass& pass) {
    using analysis::Action;
    const analysis::Plans plans{
        pass, {}, {.spans = false, .scheduler = false, .mpi = false, .code = true, .counters = true}};
    std::vector<ClassRole> roles(pass.catalog().event_class_count);
    for (std::size_t index = 0; index < roles.size(); ++index) {
        const std::vector<analysis::Step>& steps = plans[index].steps;
        roles[index].is_bookkeeping = std::ranges::any_of(steps, [&](const analysis::Step& step) {
            return step.action == Action::sample || step.action == Action::define_frame ||
                   step.action == Action::lack_core ||
                   (step.action == Action::count && step.has_fixed_name && plans.has(Action::sample));
        });
    }
    return roles;
}

}  // namespace

Indexer::Indexer(Reader& reader, const std::vector<analysis::Pair>& pairs, Index& index)
    : reader_(reader),
      index_(index),
      timeline_(pass_of(reader), pairs, *this, {}),
      has_one_place_for_stream_(timeline_.keeps_streams_apart() && timeline_.selects_all() &&
                                !timeline_.plans().has(analysis::SpanKind::pair) &&
                                std::ranges::all_of(reader.streams(), &StreamInfo::clock)),
      streams_(reader.streams().size()),
      class_labels_(reader.event_class_count()) {
    index.reading = timeline_.reading();
    index.threads = &timeline_.threads();
    index.plans = &timeline_.plans();
    index.common_folder = common_folder(reader.traces());
    index.histories.resize(reader.streams().size());
    index.roles = first_roles(pass_of(reader));
    index.has_clock = std::ranges::any_of(pass_of(reader).selected_streams(),
                                          [&](std::size_t i) { return timeline_.has_times(reader.streams()[i]); });
}

// Its zero is that of `--begin +TIME`, whatever is selected.
void Indexer::set_axis() {
    if (!index_.has_clock) return;
    index_.origin_ns = reader_.time_range().value_or(Range{}).low;
    std::optional<Range> times;
    for (const std::size_t stream : pass_of(reader_).selected_streams())
        times = hull(times, reader_.time_range(stream));
    if (!times) return;
    const Selection& selection = pass_of(reader_).selection();
    const Position begin = index_.position_of(std::max(times->low, selection.begin_ns.value_or(times->low)));
    const Position end = index_.position_of(std::min(times->high, selection.end_ns.value_or(times->high)));
    expected_ = {begin, std::max(begin, end)};
}

void Indexer::run(unsigned jobs, const std::function<void()>& pause) {
    set_axis();
    const std::size_t lanes = catalog_of(reader_).lanes.size();
    // A checkpoint then takes a quarter of a byte for each event, and replaying a stretch about as long as resuming.
    stretch_events_ = std::max<std::uint64_t>(8192, 128 * lanes);
    if (lanes > 1 && expected_ && has_one_place_for_stream_) {
        take_by_stream(jobs, pause);
    } else {
        take_in_order(jobs, pause);
    }
    position_ = index_.now;
    timeline_.finish();
    keep_quiet_ranks();
}

// A rank that computes through the whole range has no event in it, and may be the one that matters.
void Indexer::keep_quiet_ranks() {
    const Selection& selection = pass_of(reader_).selection();
    if (!index_.when || !reader::selects_by_time(selection) || !selection.where.empty()) return;
    for (const std::size_t stream : pass_of(reader_).selected_streams()) {
        for (const LaneId id : timeline_.threads().tracks_of_stream(stream)) {
            if (const analysis::Track& track = index_.track(id); track.rank && !track.is_for_pairs)
                lane(id).is_kept = true;
        }
    }
}

void Indexer::take_in_order(unsigned jobs, const std::function<void()>& pause) {
    marks_.emplace();
    const auto take_event = [&](const EventView& event) {
        const std::optional<Position> position = index_.position_of(event, index_.events);
        if (take(event, position)) [[likely]]
            include(index_.stretches.back().when, *position);
        if (++index_.events % events_between_pauses == 0) pause();
    };
    const auto start_stretch = [&](reader::Checkpoint start) {
        index_.stretches.push_back({index_.events, std::nullopt, std::move(start)});
    };
    reader::Executor{pass_of(reader_), jobs}.in_sequence(timeline_.merge(), take_event,
                                                         {stretch_events_, start_stretch});
    marks_->flush();
}

// Only messages need the order between streams, and a second timeline matches those.
void Indexer::take_by_stream(unsigned jobs, const std::function<void()>& pause) {
    reader::Merge& merge = timeline_.merge();
    timeline_.ignore_messages();
    reader::Pass second{pass_of(reader_), reader::Pass::Another{}};
    ArrowFinder arrows{second, index_};

    const auto take_run = [&](const EventView& event) {
        const std::size_t stream_index = event.stream_index();
        take(event, index_.position_of(*event.wide_ns()));
        const std::uint64_t marks = add_run_of_marks(merge, stream_index);
        return reader::Executor::Run{1 + marks, index_.origin_ns + streams_[stream_index].position};
    };
    reader::SlicePlan plan{.events = stretch_events_, .expected_ns = expected_->length(), .pause = pause};
    if (timeline_.has_messages()) plan.take_in_order = [&](const EventView& event) { arrows.timeline().take(event); };
    plan.join = [&](reader::SliceBounds slice) {
        add_stretch(std::move(slice));
        index_.take_arrows(arrows.found());
    };
    reader::Executor{pass_of(reader_), jobs}.by_slice_and_stream(merge, take_run, second, plan);

    arrows.timeline().finish();
    index_.take_arrows(arrows.found());
    // The first timeline has met the other problems itself.
    for (const Problem& problem : second.problems().problems()) {
        if (problem.cause == Cause::message_order) pass_of(reader_).problems().add(problem);
    }
}

// Short slices share a stretch.
void Indexer::add_stretch(reader::SliceBounds slice) {
    const Interval when{index_.position_of(slice.times.low), index_.position_of(slice.times.high)};
    const std::uint64_t first = std::exchange(index_.events, index_.events + slice.events);
    index_.now = std::max(index_.now, when.end);
    if (index_.stretches.empty() || index_.events - index_.stretches.back().first > stretch_events_)
        return index_.stretches.push_back({first, when, std::move(slice.start)});
    index_.stretches.back().when->include(when);
}

// What take() would do for the plain events that follow one in its packet.
[[gnu::flatten]] std::uint64_t Indexer::add_run_of_marks(reader::Merge& merge, std::size_t stream_index) {
    Series& marks = index_.lanes[*streams_[stream_index].lane].marks;
    Position position = streams_[stream_index].position;
    std::uint64_t count = 0;
    const auto is_mark = [&](std::size_t type) { return class_labels_[type] && !timeline_.has_steps(type); };
    merge.take_run(is_mark, [&](const EventView& event) {
        position = index_.position_of(event.state().packet->timeline.ns(event.cycles()));
        index_.density.add(position);
        marks.add({{position, position}, item_value(*class_labels_[event.class_index()])});
        ++count;
    });
    include(index_.when, streams_[stream_index].position = position);
    if (count != 0) timeline_.skip(stream_index, index_.origin_ns + position);
    return count;
}

// Says whether the event is shown. Events that come stream by stream are numbered only after their slice, so this
// one's number may be stale. That is safe because each stream's events then all have one place.
bool Indexer::take(const EventView& event, std::optional<Position> position) {
    position_ = position;
    const analysis::Timeline::Taken taken = timeline_.take(event);
    PlaceHistory& history = index_.histories[event.stream_index()];
    if (!taken.is_selected || !position) [[unlikely]] {
        ++(taken.is_selected ? index_.untimed_events : index_.unselected_events);
        history.add_unselected(index_.events);
        return false;
    }
    index_.now = *position;
    index_.density.add(*position);
    include(index_.when, *position);
    const LaneId home = timeline_.track_of(event, taken.is_edge);
    if (index_.roles[event.class_index()].is_bookkeeping) {
        lane(home).is_kept = true;
    } else if (!taken.is_edge && !annotates(event, lane(home))) {
        Series& marks = lane(home).marks;
        const std::uint32_t value = item_value(event_label(event));
        marks_ ? marks_->add(marks, *position, value) : marks.add({{*position, *position}, value});
    }
    streams_[event.stream_index()] = {*position, home};
    if (!has_one_place_for_stream_ || !history.last()) history.add(index_.events, home, timeline_.owner_of(event));
    return true;
}

// Outside a span, such an event would be nowhere to be seen, so there it stays a mark.
bool Indexer::annotates(const EventView& event, const Lane& home) {
    const std::vector<analysis::Step>& steps = timeline_.plans()[event.class_index()].steps;
    if (steps.empty() || !is_of_mpi(steps[0].action) || home.rows.empty() || !home.rows[0].open) return false;
    return index_.roles[event.class_index()].annotates = true;
}

// Of a span's begin or end, which the axis then takes in: a range may have spans and no event.
Position Indexer::position_of(Int128 ns) {
    const Position position = index_.has_clock ? index_.position_of(ns) : *position_;
    include(index_.when, position);
    return position;
}

void Indexer::opened(const Span& span, const EventView* event) {
    if (!position_) return;
    if (event != nullptr) index_.roles[event->class_index()].begins = true;
    Lane& home = lane(span.track);
    if (span.depth >= Lane::most_rows) [[unlikely]] {
        ++home.spans_too_deep;
        return;
    }
    if (span.depth >= home.rows.size()) home.rows.resize(span.depth + 1);
    const Position begin = position_of(span.begin_ns);
    const Item item{{begin, begin}, item_value(span_label(span.name), true)};
    home.rows[span.depth].open = item;
    if (Row* running = running_row(span)) {
        close(*running, begin, false);
        running->open = item;
    }
}

void Indexer::closed(const Span& span, const EventView* event) {
    if (event != nullptr) index_.roles[event->class_index()].ends = true;
    Lane& home = lane(span.track);
    std::vector<Row>& rows = home.rows;
    if (!position_ || span.depth >= rows.size() || !rows[span.depth].open) return;
    const Position end = position_of(span.end_ns);
    const Item item{{rows[span.depth].open->when.begin, end}, rows[span.depth].open->value};
    if (span.has_time() && (!span.is_call() || span.whole_ns != span.duration_ns())) [[unlikely]]
        home.partial_spans.insert({span.depth, item.when.begin, std::max(item.when.begin, end)});
    if (timeline_.names()[span.name].is_mpi_call) {
        if (!home.first_call) home.first_call = item;
        home.last_call = item;
    }
    close(rows[span.depth], end, span.has_time());
    if (Row* running = running_row(span)) close(*running, end, span.has_time());
}

void Indexer::close(Row& row, Position end, bool has_time) const {
    if (!row.open) return;
    const Position begin = row.open->when.begin;
    row.closed.add({{begin, std::max(begin, end)}, item_value(label_of(row.open->value), !has_time)});
    row.open.reset();
}

// A thread's own lane says when it ran, too. Null for other kinds of span.
Row* Indexer::running_row(const Span& span) {
    if (span.kind != analysis::SpanKind::running) return nullptr;
    return &lane(timeline_.threads().track_of(static_cast<analysis::ThreadId>(span.key))).running;
}

// A stream may feed many lanes. The loss is shown on its CPU, and where the events on either side are.
void Indexer::lost(const analysis::Loss& loss, const EventView* next) {
    // A range may lie wholly inside the gap, so that nothing has been shown yet.
    const std::optional<Interval> axis = index_.when ? index_.when : expected_;
    if (!position_ || (next == nullptr && !axis)) return;
    const Stream& stream = streams_[loss.stream_index];
    const Position until = next == nullptr ? axis->end : std::min(*position_, expected_ ? expected_->end : *position_);
    const Position since = stream.lane ? stream.position : axis ? axis->begin : until;
    if (!index_.when && expected_) index_.when = Interval{std::min(since, until), until};
    std::set<LaneId> homes;
    for (const auto& home : {loss.cpu_track, stream.lane}) {
        if (home) homes.insert(*home);
    }
    if (next != nullptr && !loss.cpu_track) homes.insert(timeline_.track_of(*next, false));
    if (homes.empty()) {
        for (const LaneId home : timeline_.threads().tracks_of_stream(loss.stream_index)) homes.insert(home);
    }
    for (const LaneId home : homes)
        lane(home).losses.push_back(
            {{std::min(since, until), until}, loss.discarded_events, loss.lost_packets, loss.is_damage});
}

void Indexer::matched(const analysis::Message& message) {
    if (!index_.has_clock || !message.is_shown) return;
    for (const LaneId end : {message.sent.track, message.received.track}) lane(end).is_kept = true;
    index_.messages.add(index_.arrow_of(message, message.sent.track, message.received.track));
}

Lane& Indexer::lane(LaneId id) {
    if (id >= index_.lanes.size()) [[unlikely]]
        index_.lanes.resize(id + 1);
    return index_.lanes[id];
}

LabelId Indexer::span_label(analysis::NameId name) {
    while (name >= span_labels_.size()) [[unlikely]] {
            const analysis::SpanName& added = timeline_.names()[static_cast<analysis::NameId>(span_labels_.size())];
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
