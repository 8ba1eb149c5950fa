#include "analysis/model/timeline.hpp"

#include "reader/catalog/losses.hpp"
#include "reader/earlier_events.hpp"
#include "support/time_text.hpp"

namespace weft::analysis {
namespace {

constexpr Needs threads_only{.spans = false, .messages = false};

// A condition may ask whose an event is.
Actions actions_for(Needs needs, const Selection& selection) {
    return {.spans = needs.spans,
            .scheduler = needs.spans || needs.threads || !selection.where.empty(),
            .mpi = needs.messages || needs.waits || needs.transfers,
            .code = needs.code || needs.waits,
            .counters = needs.counters,
            .flows = needs.flows,
            .files = needs.files,
            .wakers = needs.wakers};
}

// Anything that is no rank or tag reads as the wildcard.
[[gnu::always_inline]] inline std::int32_t small_number(const FieldReader& field, const EventView& event) {
    const std::int64_t value = field.integer(event).value_or(-1);
    return value >= 0 && value <= INT32_MAX ? static_cast<std::int32_t>(value) : -1;
}

[[gnu::always_inline]] inline std::uint64_t bits_of(const FieldReader& field, const EventView& event) {
    return static_cast<std::uint64_t>(field.integer(event).value_or(0));
}

class TimelineOwners final : public reader::OwnerFinder {
public:
    TimelineOwners(reader::Pass& pass, bool needs_process) : timeline_(pass, {}, {}, nobody_, threads_only) {
        if (needs_process) timeline_.learn_processes();
    }

    const reader::EventOwner& take(const EventView& event) override {
        timeline_.take(event);
        return timeline_.threads().owner(timeline_.owner_of(event));
    }

private:
    Sink nobody_;
    Timeline timeline_;
};

}  // namespace

Timeline::Timeline(reader::Pass& pass, const Selection& selection, const std::vector<Pair>& pairs, Sink& sink,
                   Needs needs)
    : pass_(pass),
      sink_(sink),
      needs_(needs),
      plans_(pass, pairs, actions_for(needs, selection)),
      selector_(choose_reading(selection)),
      gaps_(pass.catalog().lanes, pass.catalog().streams.size(), reading_),
      damage_(pass.catalog(), pass.problems()),
      loss_times_(pass, !keeps_streams_apart() || plans_.has(Action::add) || plans_.has(Action::allocate) ||
                            (has_messages() && needs.waits)),
      streams_(pass.catalog().streams.size()),
      lacks_events_(pass.catalog().origins.all.size()),
      threads_(pass, plans_),
      stacks_(threads_, names_, paths_, sink, ranges_, plans_.family_count(),
              messages_ && needs.waits ? &*messages_ : nullptr),
      scheduler_(pass, plans_,
                 {threads_, names_, stacks_, sink, loss_times_, ranges_, choice_by_owner(),
                  [this](std::size_t index) { return streams_[index].last_ns; }, needs.wakers, needs.names_of_turns}),
      spans_(plans_, ranges_.size(), threads_, names_, stacks_, scheduler_, code_, definitions_, loss_times_) {
    if (selector_ && selector_->needs_process()) learn_processes();
}

void Timeline::take_earlier(const EventView& event) {
    const ClassPlan& plan = plans_[event.class_index()];
    const TakenEvent taken{.view = event,
                           .plan = plan,
                           .ns = time_of(event).value_or(0),
                           .origin = threads_.origin_of(event),
                           .thread = threads_.of(event, plan),
                           .is_chosen = false,
                           .is_selected = false};
    for (const Step& step : plan.steps) {
        if (is_definition(step.action) && step.applies_to(event)) take_other(step, taken);
    }
}

void Timeline::learn_processes() {
    if (!plans_.has(Action::switch_threads) && !plans_.has(Action::describe_thread) && !plans_.has(Action::exec))
        return;
    reader::Pass own{pass_, reader::Pass::Another{}};
    // It stops with the main pass, but does not add to the progress.
    if (const auto& hook = pass_.files().on_read) own.on_read([&hook](std::size_t /*bytes*/) { hook(0); });
    Sink nobody;
    Timeline ahead{own, {}, nobody, threads_only};
    while (const EventView* event = ahead.merge().next()) {
        ahead.take(*event);
        ahead.thread_of(*event);
    }
    threads_.learn_processes(ahead.threads());
}

// What is selected can be understood only with all that comes before and after it, and with the other streams. Where no
// event has a meaning, the reader may skip as it likes.
std::unique_ptr<reader::Selector> Timeline::choose_reading(const Selection& selection) {
    reads_selection_ = &selection == &pass_.selection();
    reading_ = selection;
    if (pass_.has_range_of_field_times() && (selection.begin_ns || selection.end_ns)) {
        field_range_ = {selection.begin_ns.value_or(reader::all_time.low),
                        selection.end_ns.value_or(reader::all_time.high)};
        Selection timeless = selection;
        timeless.begin_ns = timeless.end_ns = std::nullopt;
        reading_ = {.tie_breaks = selection.tie_breaks};
        reads_selection_ = false;
        return std::make_unique<reader::Selector>(pass_, timeless, pass_.problems());
    }
    const bool takes_whole_streams = reader::takes_whole_streams(selection);
    const bool takes_all_streams = selection.stream_ids.empty() && selection.stream_files.empty();
    const bool needs_all_streams = !keeps_streams_apart() || has_messages() || follows_processes();
    if (takes_whole_streams && (takes_all_streams || !needs_all_streams)) return nullptr;
    auto selector = std::make_unique<reader::Selector>(pass_, selection, pass_.problems());
    if (plans_.step_count() == 0 && !selector->needs_owner()) return nullptr;

    reading_ = {.tie_breaks = selection.tie_breaks};
    if (!needs_all_streams && !reader::selects_by_time(selection)) {
        reading_.stream_ids = selection.stream_ids;
        reading_.stream_files = selection.stream_files;
    }
    reads_selection_ = false;
    return selector;
}

std::vector<Range> Timeline::find_ranges() const {
    std::vector<Range> ranges;
    for (const reader::Origin& origin : pass_.catalog().origins.all)
        ranges.push_back(field_range_.value_or(selector_ ? selector_->times_of(origin.trace_index) : reader::all_time));
    return ranges;
}

std::optional<MessageMatcher> Timeline::make_matcher() {
    if (!has_messages() || !(needs_.messages || needs_.waits)) return std::nullopt;
    const std::size_t limit = needs_.most_in_flight + MessageMatcher::most_for_stream * streams_.size();
    return std::optional<MessageMatcher>{
        std::in_place, sink_, paths_, ranges_, loss_times_, limit, needs_.graph_budget_bytes};
}

Scheduler::Chooses Timeline::choice_by_owner() {
    if (!selector_ || !selector_->needs_owner()) return {};
    return [this](const TakenEvent& event, ThreadId thread) {
        return event.is_in_chosen_stream &&
               selector_->has_content_of(event.view, &threads_.owner(threads_.owner_id(thread)));
    };
}

reader::Merge& Timeline::merge() {
    if (reads_selection_) return pass_.merge();
    if (!merge_) {
        merge_.emplace(pass_, reading_);
        pass_.expect_to_read(reading_);
    }
    return *merge_;
}

Timeline::Taken Timeline::take_fully(const EventView& event, const Stream& stream, const ClassPlan& plan, Int128 ns) {
    has_thread_ = false;
    TakenEvent taken{event, plan, ns, stream.origin, stream.thread, stream.track};
    const bool needs_owner = selector_ && selector_->needs_owner();
    if (!stream.track && (!plan.steps.empty() || needs_owner)) {
        taken.thread = thread_of(event);
        if (needs_.threads || needs_owner) owner_ = threads_.owner_id(thread_);
    }
    if (selector_) {
        stacks_.pass_time(ns);
        taken.is_in_chosen_stream = selector_->has_packet_of(event);
        taken.is_chosen = taken.is_in_chosen_stream &&
                          selector_->has_content_of(event, needs_owner ? &threads_.owner(owner_of(event)) : nullptr);
        taken.is_selected =
            taken.is_chosen && (field_range_ ? field_range_->contains(ns) : selector_->has_time_of(event));
    }

    bool is_edge = false;
    for (const Step& step : plan.steps) {
        if (!step.applies_to(event)) continue;
        if (step.action <= Action::begin) {
            flows_.reach(step, taken);
            if (!(step.action == Action::begin ? spans_.begin(step, taken) : spans_.end(step, taken))) continue;
            is_edge = true;
            edge_track_ = spans_.track();
        } else if (is_of_mpi(step.action)) {
            if (messages_ || needs_.transfers) transfer(step, taken);
        } else if (is_of_scheduler(step.action)) {
            if (needs_.files && (step.action == Action::start_thread || step.action == Action::end_thread))
                files_.take(step, taken);
            if (!scheduler_.apply(step, taken)) continue;
            is_edge = true;
            edge_track_ = threads_.track_of(threads_.cpu_of(event, plan), Track::Kind::cpu);
        } else {
            take_other(step, taken);
        }
    }
    return {taken.is_selected, is_edge};
}

void Timeline::take_other(const Step& step, const TakenEvent& event) {
    if (step.action == Action::define) return definitions_.define(step, event);
    if (is_of_counter(step.action)) return counters_.take(step, event);
    if (is_of_flow(step.action)) return flows_.take(step, event);
    is_of_files(step.action) ? files_.take(step, event) : program_.take(step, event);
}

void Timeline::transfer(const Step& step, const TakenEvent& event) {
    const EventView& view = event.view;
    const Rank rank{event.origin, small_number(event.plan[Context::rank], view)};
    if (rank.number < 0) return;

    Transfer transfer{
        .action = step.action,
        .rank = rank,
        .moment = {event.ns, view.stream_index(), view.file(), view.offset_bytes(),
                   event.track ? *event.track : threads_.track_of(event.thread), event.is_chosen, event.is_selected},
        .communicator = bits_of(step[Input::communicator], view),
        .request = bits_of(step[Input::request], view)};
    const auto enumerator = [&](Input input) { return std::min<std::uint64_t>(bits_of(step[input], view), UINT8_MAX); };
    if (step.action == Action::collective) {
        transfer.sequence = bits_of(step[Input::sequence], view);
        transfer.pattern = static_cast<Pattern>(enumerator(Input::pattern));
        transfer.peer = small_number(step[Input::root], view);
        transfer.member = small_number(step[Input::member], view);
        transfer.size = small_number(step[Input::size], view);
        transfer.amount = bits_of(step[Input::bytes], view);
    } else if (step.action < Action::collective) {
        transfer.peer = small_number(step[Input::peer], view);
        transfer.tag = small_number(step[Input::tag], view);
        transfer.amount = bits_of(step[Input::bytes], view);
        transfer.number = static_cast<std::uint32_t>(bits_of(step[Input::number], view));
        transfer.pending = step[Input::pending].integer(view);
    } else {
        transfer.peer = small_number(step[Input::peer], view);
        transfer.amount = bits_of(step[step[Input::bytes] ? Input::bytes : Input::value], view);
        transfer.operation = static_cast<std::uint8_t>(enumerator(Input::step));
        transfer.step = static_cast<EpochStep>(transfer.operation);
        transfer.name = step[Input::path].text(view, scratch_);
        transfer.polls = {bits_of(step[Input::length], view), bits_of(step[Input::age], view),
                          bits_of(step[Input::inside], view), bits_of(step[Input::asleep], view)};
    }
    if (messages_) messages_->take(transfer);
    if (needs_.transfers && event.is_selected) sink_.transferred(transfer);
}

void Timeline::enter_packet(const EventView& event, Int128 ns) {
    if (!std::exchange(has_started_, true))
        reader::visit_earlier_events(pass_, [this](const EventView& earlier) { take_earlier(earlier); });
    const std::size_t index = event.stream_index();
    Stream& stream = streams_[index];
    const bool is_first = std::exchange(stream.packet_serial, event.state().packet->serial) == 0;
    if (is_first) stream.origin = threads_.origin_of(event);
    if (is_first && keeps_streams_apart()) {
        stream.thread = threads_.of(event, plans_[event.class_index()]);
        stream.track = threads_.track_of(stream.thread);
    }
    const reader::Gap gap = gaps_.before(event);
    // Damage before the first event of a range that was sought may be anywhere before that range.
    const bool is_damaged = damage_.before(event) && !(is_first && reading_.begin_ns);
    const bool has_lost = gap || is_damaged;
    if (!has_lost && !(is_first && reader::lacks_start(pass_.catalog().lanes_of(index).front()))) return;

    const TakenEvent taken{event, plans_[event.class_index()], ns, threads_.origin_of(event)};
    lacks_events_[taken.origin] = true;
    if (messages_) messages_->lose({taken.origin, small_number(taken.plan[Context::rank], event)});
    if (!has_lost) return;
    const Int128 last_ns = is_first ? ns : stream.last_ns;
    stacks_.pass_time(ns);
    spans_.lose(taken, last_ns);
    counters_.lose(index, taken.origin, last_ns);
    files_.lose(taken.origin);
    if (threads_.has_scheduler(taken.origin))
        scheduler_.lose(taken, last_ns, plans_.has(event.stream().stream_class, Action::switch_threads));
    has_thread_ = false;
    report({index, gap.discarded_events, gap.lost_packets, gap.is_damage || is_damaged},
           {is_first ? reader::all_time.low : last_ns, ns}, &event);
}

void Timeline::report(Loss loss, Range times, const EventView* next) {
    const Range& range = ranges_[pass_.catalog().origins.by_stream[loss.stream_index]];
    if (selector_ && (!selector_->has_stream(loss.stream_index) || times.high < range.low || times.low > range.high))
        return;
    loss.cpu_track = threads_.cpu_track_of_stream(loss.stream_index);
    sink_.lost(loss, next);
}

Int128 Timeline::last_ns() const {
    Int128 ns = reader::all_time.low;
    for (const Stream& stream : streams_) {
        if (stream.packet_serial != 0) ns = std::max(ns, stream.last_ns);
    }
    return ns;
}

void Timeline::close_all() {
    const reader::Catalog& catalog = pass_.catalog();
    std::vector<Int128> last_ns(ranges_.size(), reader::all_time.low);
    std::vector<bool> lacks_end(streams_.size());
    for (std::size_t index = 0; index < streams_.size(); ++index) {
        const Stream& stream = streams_[index];
        if (stream.packet_serial == 0) continue;
        const std::uint32_t origin = catalog.origins.by_stream[index];
        last_ns[origin] = std::max(last_ns[origin], stream.last_ns);
        const reader::Gap gap = gaps_.at_end(index);
        const bool is_damage = gap.is_damage || (!reading_.end_ns && damage_.at_end(index));
        if (!gap && !is_damage) continue;
        lacks_end[index] = lacks_events_[origin] = true;
        counters_.lose(index, origin, stream.last_ns);
        report({index, gap.discarded_events, gap.lost_packets, is_damage}, {stream.last_ns, reader::all_time.high},
               nullptr);
        for (const TrackId track : threads_.tracks_of_stream(index))
            stacks_.close_all(track, stream.last_ns, Span::Ending::across_loss);
    }
    // Some tracers end each packet with its last event. Otherwise the last packet says how long its stream was
    // recorded.
    scheduler_.finish(
        last_ns,
        [&](std::size_t index) {
            const Int128 own_ns = streams_[index].last_ns, packet_ns = reader::end_ns(catalog.lanes_of(index).back());
            const Int128 all_ns = last_ns[catalog.origins.by_stream[index]];
            return lacks_end[index] ? own_ns : packet_ns > own_ns ? std::min(packet_ns, all_ns) : all_ns;
        },
        pass_.problems());
    if (needs_.spans) warn_of_early_ends(last_ns);
    stacks_.finish(last_ns);
    counters_.finish(
        last_ns, [&](std::size_t index) { return streams_[index].last_ns; }, pass_.problems());
    flows_.finish();
    files_.finish(sink_);
    if (messages_) messages_->finish(pass_.problems(), needs_.jobs);
}

// The streams of a snapshot end one after the other, within far less than this.
void Timeline::warn_of_early_ends(const std::vector<Int128>& last_ns) {
    constexpr Int128 least_ns = 50'000'000;
    for (std::uint32_t origin = 0; origin < last_ns.size(); ++origin) {
        const Int128 end_ns = std::min(last_ns[origin], ranges_[origin].high);
        const Int128 unknown_ns = end_ns - scheduler_.has_all_cpus_until(origin, end_ns);
        if (unknown_ns < least_ns) continue;
        pass_.problems().add(Severity::warning, Cause::unbalanced_spans,
                             "the stream of a CPU in " + pass_.catalog().origins.all[origin].name + " ends " +
                                 duration_text(unknown_ns) + " before the others",
                             "from then on no thread counts as ready or blocked, since it may have run there");
    }
}

std::unique_ptr<reader::OwnerFinder> make_owner_finder(reader::Pass& pass, bool needs_process) {
    return std::make_unique<TimelineOwners>(pass, needs_process);
}

}  // namespace weft::analysis
