#include "viewer/insights/insight_finder.hpp"

#include "viewer/insights/waits.hpp"

namespace weft::viewer {

InsightFinder::InsightFinder(reader::Pass& pass, const std::vector<analysis::Pair>& pairs, const Index& index,
                             unsigned jobs)
    : index_(index),
      jobs_(jobs),
      ranks_(index.lanes_of_ranks()),
      timeline_(pass, pairs, *this,
                {.waits = true,
                 .names_of_turns = false,
                 .counters = true,
                 .flows = true,
                 .wakers = true,
                 .graph_budget_bytes = graph_budget_bytes,
                 .jobs = jobs}) {
    for (LaneId id = 0; id < index.lanes.size(); ++id) {
        const analysis::Track& track = index.track(id);
        const auto [entry, is_new] = lanes_by_key_.try_emplace({track.origin, track.kind, track.name}, id);
        if (!is_new) entry->second.reset();
    }
    insights_.lanes.resize(index.lanes.size());
    const auto state_label = [&](std::string_view text, Color color) {
        const LabelId id = label(text, "state");
        labels_.back().color = color;
        return id;
    };
    insights_.waiting_label = state_label("waiting", waiting_color);
    ready_label_ = state_label("ready", ready_color);
    blocked_label_ = state_label("blocked", blocked_color);
    wakeup_label_ = label("wake-up", "wake-up");
}

void InsightFinder::run() {
    if (!index_.has_clock || !index_.when || timeline_.plans().step_count() == 0) return;
    timeline_.run([](const EventView& /*event*/, bool /*is_edge*/) {}, jobs_);
    move_to_lanes();
    std::erase_if(insights_.counters, [](const CounterPlot& counter) { return counter.plot.extent().empty(); });
    std::ranges::stable_sort(insights_.counters, {}, [](const CounterPlot& counter) {
        return std::pair{natural_key(counter.name), natural_key(counter.owner)};
    });
}

void InsightFinder::add_to(Index& index) {
    index.labels.insert(index.labels.end(), labels_.begin(), labels_.end());
    index.insights = std::move(insights_);
}

void InsightFinder::move_to_lanes() {
    const auto lane_of = [&](analysis::TrackId id) -> std::optional<LaneId> {
        const analysis::Track& track = timeline_.threads().track(id);
        const auto found = lanes_by_key_.find({track.origin, track.kind, track.name});
        return found != lanes_by_key_.end() ? found->second : std::nullopt;
    };
    std::vector<std::optional<LaneId>> lanes;  // by track
    for (TrackFindings& track : tracks_) {
        const std::optional<LaneId> lane = lanes.emplace_back(lane_of(static_cast<analysis::TrackId>(lanes.size())));
        if (!lane) continue;
        end_frames(track, 0);
        insights_.lanes[*lane].states = std::move(track.states);
        insights_.lanes[*lane].stacks = std::move(track.stacks);
    }
    const auto move_arrows = [&](std::deque<Arrow>& arrows, MessageLog& log) {
        for (; !arrows.empty(); arrows.pop_front()) {
            Arrow arrow = arrows.front();
            const std::optional<LaneId> from = lanes[arrow.from], to = lanes[arrow.to];
            if (!from || !to) continue;
            arrow.from = *from;
            arrow.to = *to;
            log.add(arrow);
        }
    };
    move_arrows(flows_, insights_.flows);
    move_arrows(wakeups_, insights_.wakeups);
    for (const auto& [rank, host] : hosts_) {
        if (!ranks_.contains(rank)) continue;
        for (const LaneId lane : ranks_.at(rank)) insights_.lanes[lane].host = host;
    }
}

InsightFinder::TrackFindings& InsightFinder::findings_of(analysis::TrackId track) {
    if (track >= tracks_.size()) tracks_.resize(track + 1);
    return tracks_[track];
}

LabelId InsightFinder::label(std::string_view text, std::string_view kind) {
    const auto next = static_cast<LabelId>(index_.labels.size() + labels_.size());
    const auto [entry, is_new] = label_ids_.try_emplace({kind, std::string{text}}, next);
    if (is_new) labels_.push_back({std::string{text}, kind, color_of(text)});
    return entry->second;
}

void InsightFinder::closed(const analysis::Span& span, const EventView* /*event*/) {
    if (!timeline_.names()[span.name].is_mpi_call) return;
    Position& free_from = findings_of(span.track).free_from;
    free_from = std::max(free_from, index_.position_of(span.end_ns));
}

void InsightFinder::state_ended(const analysis::ThreadState& state) {
    const bool is_ready = state.kind == analysis::ThreadState::Kind::ready;
    findings_of(timeline_.threads().track_of(state.thread))
        .states.add({interval_of(state.times), item_value(is_ready ? ready_label_ : blocked_label_)});
}

void InsightFinder::counted(const analysis::Counter& counter, long double value, Range times) {
    if (counter.number >= insights_.counters.size()) insights_.counters.resize(counter.number + 1);
    CounterPlot& own = insights_.counters[counter.number];
    own.name = counter.name;
    own.owner = counter.owner;
    own.plot.add({interval_of(times), value});
}

void InsightFinder::flowed(const analysis::Flow& flow) {
    findings_of(std::max(flow.departure.track, flow.arrival.track));
    flows_.push_back({index_.position_of(flow.departure.ns), index_.position_of(flow.arrival.ns), flow.departure.track,
                      flow.arrival.track, flow.bytes, label(flow.name, "flow")});
}

void InsightFinder::woke(const analysis::Wakeup& wakeup) {
    const Int128 offset = wakeup.sleep.high - index_.origin_ns;
    if (!wakeup.waker || !index_.when || offset < index_.when->begin || offset > index_.when->end) return;
    analysis::Threads& threads = timeline_.threads();
    const analysis::TrackId from = threads.track_of(*wakeup.waker), to = threads.track_of(wakeup.thread);
    findings_of(std::max(from, to));
    const auto position = static_cast<Position>(offset);
    wakeups_.push_back({position, position, from, to, 0, wakeup_label_});
}

void InsightFinder::end_frames(TrackFindings& track, std::size_t kept) {
    for (; track.stack.size() > kept; track.stack.pop_back())
        track.stacks[track.stack.size() - 1].add(track.stack.back());
}

// A sample is drawn over the CPU time that it stands for, but never back into an MPI call.
void InsightFinder::sampled(const analysis::Sample& sample) {
    TrackFindings& track = findings_of(sample.track);
    Interval when = interval_of({sample.ns - sample.cpu_ns, sample.ns});
    when.begin = std::max(when.begin, track.free_from);
    if (when.begin > when.end) return;
    // A timer fires a little late, which leaves a gap that means nothing.
    const bool goes_on = !track.stack.empty() && track.stack[0].when.end == track.free_from &&
                         when.begin - track.free_from <= when.length() / 4;
    if (goes_on) when.begin = track.free_from;
    track.free_from = when.end;

    const analysis::CallPaths& paths = timeline_.call_paths();
    std::vector<analysis::FrameId> frames = paths.stack_of(sample.frame);
    if (frames.size() > LaneInsights::most_stack_rows)
        frames.erase(frames.begin(), frames.end() - LaneInsights::most_stack_rows);
    if (frames.size() > track.stacks.size()) track.stacks.resize(frames.size());
    end_frames(track, goes_on ? frames.size() : 0);
    for (std::size_t depth = 0; depth < frames.size(); ++depth) {
        const analysis::NameId name = paths[frames[depth]].function;
        const auto [known, is_new] = frame_labels_.try_emplace(name);
        if (is_new) known->second = label(paths.names()[name].text, "sampled");
        const std::uint32_t value = item_value(known->second);
        if (depth < track.stack.size() && track.stack[depth].value == value) {
            track.stack[depth].when.end = when.end;
        } else {
            end_frames(track, depth);
            track.stack.push_back({when, value});
        }
    }
}

void InsightFinder::described(const analysis::ProcessFacts& facts) {
    if (facts.rank && !facts.host.empty()) hosts_[{facts.origin, static_cast<std::int32_t>(*facts.rank)}] = facts.host;
}

void InsightFinder::waited(const analysis::Wait& wait) {
    const Interval when = interval_of({wait.begin_ns, wait.end_ns});
    const std::optional<LaneId> lane = lane_in_call(index_, ranks_, wait.rank, when);
    if (!lane) return;
    const auto [reason, is_new] = reason_ids_.try_emplace({wait.kind, wait.late, wait.cause}, reason_ids_.size());
    if (is_new) insights_.reasons.push_back(reason->first);
    insights_.lanes[*lane].waits.add({when, reason->second});
}

void InsightFinder::diagnosed(std::uint32_t origin, const analysis::Diagnosis& diagnosis) {
    add_critical_path(index_, ranks_, origin, diagnosis, insights_);
}

void add_insights_for_picture(Reader& reader, const std::vector<analysis::Pair>& pairs, unsigned jobs, Index& index) {
    constexpr std::size_t most_lanes = 32;
    if (!index.plans->has_mpi() || index.lanes.size() > most_lanes) return;
    reader::Pass& first = pass_of(reader);
    reader::Pass second{first, reader::Pass::Another{}};
    // It stops with the first pass, but does not add to the progress.
    if (const auto& hook = first.files().on_read) second.on_read([&hook](std::size_t /*bytes*/) { hook(0); });
    second.select(first.selection());
    InsightFinder finder{second, pairs, index, jobs};
    finder.run();
    finder.add_to(index);
}

}  // namespace weft::viewer
