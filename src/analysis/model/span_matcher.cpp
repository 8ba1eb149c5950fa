#include "analysis/model/span_matcher.hpp"

#include <fmt/core.h>

namespace weft::analysis {

namespace {

// If a name varies only by a small number, as that of a softirq does.
std::optional<std::uint32_t> number_in_name(const Step& step, const EventView& event) {
    if (!step.is_named_by_number) return std::nullopt;
    const std::optional<std::int64_t> number = step.name.front().field.integer(event);
    return number && *number == static_cast<std::int32_t>(*number) ? std::optional{static_cast<std::uint32_t>(*number)}
                                                                   : std::nullopt;
}

}  // namespace

SpanMatcher::SpanMatcher(const Plans& plans, std::size_t origins, Threads& threads, SpanNames& names,
                         SpanStacks& stacks, Scheduler& scheduler, AddressSpaces& code, Definitions& definitions,
                         const reader::LossTimes& loss_times)
    : plans_(plans),
      threads_(threads),
      names_(names),
      stacks_(stacks),
      scheduler_(scheduler),
      code_(code),
      definitions_(definitions),
      loss_times_(loss_times),
      fixed_names_(plans.step_count()),
      keyed_(plans.family_count()),
      losses_(origins) {}

// False if the trace does not say whose the event is. A thread moves between CPUs, so their streams are no substitute.
bool SpanMatcher::find_track(const Step& step, const TakenEvent& event) {
    if (step.kind == SpanKind::interrupt) {
        track_ = threads_.track_of(threads_.cpu_of(event.view, event.plan), Track::Kind::interrupts);
        return true;
    }
    if (const std::string* advice = threads_.advice_for(event.origin, event.plan)) [[unlikely]] {
        if (event.is_selected) stacks_.faults().add(Fault::without_thread, event.view.name(), "", *advice);
        return false;
    }
    const bool lies_apart = step.kind == SpanKind::pair && plans_.has_own_thread_spans();
    track_ = lies_apart    ? threads_.track_for_pairs(event.thread)
             : event.track ? *event.track
                           : threads_.track_of(event.thread);
    return true;
}

NameId SpanMatcher::name_of(const Step& step, const TakenEvent& event) {
    if (step.kind == SpanKind::function) return code_.function_of(step, event);
    std::optional<NameId>& fixed = fixed_names_[step.index];
    if (fixed) return *fixed;
    const auto spelled = [&] { return names_.intern(step.kind, definitions_.name_in(step, event)); };
    if (step.has_fixed_name) return fixed.emplace(spelled());
    const std::optional<std::uint32_t> number = number_in_name(step, event.view);
    if (!number) return spelled();
    const std::uint64_t key = pair_key(step.index, *number);
    const auto known = numbered_names_.find(key);
    return known != numbered_names_.end() ? known->second : numbered_names_[key] = spelled();
}

// A 32-bit program numbers its system calls otherwise, and the trace does not say which programs are such. So the
// labels apply only once a process has passed a value of over 32 bits, which nearly every call of a 64-bit one does.
NameId SpanMatcher::name_of_numbered_call(const Step& step, const TakenEvent& event) {
    bool& is_64_bit = is_64_bit_[scope_of(Within::process, event, threads_)];
    is_64_bit = is_64_bit || step[Input::arguments].union_of_bits(event.view) > UINT32_MAX;
    if (!is_64_bit) {
        std::string scratch;
        return names_.intern(
            step.kind, fmt::format("{} {}", to_string(step.kind), step.name.front().field.text(event.view, scratch)));
    }
    const NameId name = name_of(step, event);
    is_64_bit = !names_[name].text.starts_with("execve");
    return name;
}

bool SpanMatcher::begin(const Step& step, const TakenEvent& event) {
    if (!step.keys.empty()) return begin_keyed(step, event);
    if (!find_track(step, event)) return false;
    const NameId name =
        step[Input::arguments] && !step.name.empty() ? name_of_numbered_call(step, event) : name_of(step, event);
    if (!step.component.empty() && names_[name].component.empty()) [[unlikely]]
        names_.set_component(name, definitions_.spell(step, step.component, event).value_or(""));
    // Nothing of a thread begins inside its system call, and no interrupt preempts itself.
    for (const SpanStacks::Frame* outer = nullptr; (outer = stacks_.innermost(track_)) != nullptr;) {
        const bool has_ended = step.kind == SpanKind::interrupt
                                   ? !step.may_nest && stacks_.has_name_open(track_, step.kind, name)
                                   : outer->begin.kind == SpanKind::system_call;
        if (!has_ended) break;
        stacks_.close(track_, event.ns, Span::Ending::lost, nullptr);
    }
    return open(step, event, name);
}

bool SpanMatcher::open(const Step& step, const TakenEvent& event, NameId name) {
    const std::int64_t rank =
        step.kind == SpanKind::region ? event.plan[Context::rank].integer(event.view).value_or(-1) : -1;
    const bool follows_thread = step.keys.empty() && threads_.has_scheduler(event.origin);
    return stacks_.open({.ns = event.ns,
                         .key = step[Input::id].integer(event.view).value_or(0),
                         .track = track_,
                         .name = name,
                         .caller = step[Input::caller] ? code_.caller_of(step, event) : no_frame,
                         .family = step.family,
                         .origin = event.origin,
                         .losses = follows_thread ? scheduler_.losses_of(event.thread) : losses_[event.origin],
                         .rank = rank <= INT32_MAX ? static_cast<std::int32_t>(std::max<std::int64_t>(rank, -1)) : -1,
                         .kind = step.kind,
                         .is_chosen = event.is_chosen,
                         .is_in_chosen_stream = event.is_in_chosen_stream},
                        &event.view);
}

// An end names its span by an id, or by its name, or not at all: then it is the innermost of its family.
bool SpanMatcher::end(const Step& step, const TakenEvent& event) {
    if (!step.keys.empty()) return end_keyed(step, event);
    if (!find_track(step, event) || stacks_.end_unfollowed(track_)) return false;
    if (!close_inner_spans(step, event)) [[unlikely]] {
        if (!event.is_selected || stacks_.faults().add_another(Fault::ends_without_begin)) return false;
        const bool is_named = !step.name.empty() || (step.kind == SpanKind::function && step[Input::id]);
        stacks_.faults().add(Fault::ends_without_begin,
                             is_named ? std::string_view{names_[name_of(step, event)].text} : event.view.name(),
                             threads_.track(track_).name);
        return false;
    }
    const bool is_shown = close(step, event);
    if (step.kind == SpanKind::system_call && scheduler_.has_left_program(event.thread)) [[unlikely]]
        stacks_.end_all(track_, event.ns);
    return is_shown;
}

// Makes the event's own span the innermost. False if that is not open.
bool SpanMatcher::close_inner_spans(const Step& step, const TakenEvent& event) {
    const SpanStacks::Frame* frame = stacks_.innermost(track_);
    if (frame == nullptr) return false;
    const std::optional<std::int64_t> id = step[Input::id].integer(event.view);
    const auto has_family_and_id = [&] {
        return frame->begin.family == step.family && (!id || frame->begin.key == *id);
    };
    const bool goes_by_name = !id && !step.name.empty();
    // Comparing the text is cheaper than looking it up.
    if (has_family_and_id() &&
        (!goes_by_name || (step.has_fixed_name ? frame->begin.name == name_of(step, event)
                                               : names_[frame->begin.name].text == definitions_.name_in(step, event))))
        [[likely]]
        return true;

    const bool has_name = goes_by_name || (id && step.kind == SpanKind::function);
    const NameId name = has_name ? name_of(step, event) : 0;
    const bool is_open = has_name ? stacks_.has_name_open(track_, step.kind, name)
                         : id     ? stacks_.has_key_open(track_, step.family, *id)
                                  : stacks_.has_family_open(track_, step.family);
    for (; is_open && (has_name ? frame->begin.name != name : !has_family_and_id()); frame = stacks_.innermost(track_))
        stacks_.close(track_, event.ns, Span::Ending::lost, nullptr);
    return is_open;
}

// A loss has already closed the spans of a stream's own tracks and of its CPU's interrupts. A thread's other spans are
// in doubt if it may have run where events were lost: a scheduler's trace tells that, and otherwise any loss counts.
bool SpanMatcher::close(const Step& step, const TakenEvent& event) {
    constexpr std::int64_t highest_error = 4095;
    if (const std::int64_t result = step[Input::result].integer(event.view).value_or(0);
        result < 0 && result >= -highest_error)
        stacks_.set_error(track_, static_cast<std::uint16_t>(-result));
    if (plans_.stay_in_streams()) return stacks_.close(track_, event.ns, Span::Ending::complete, &event.view);
    const SpanStacks::Frame& frame = *stacks_.innermost(track_);
    const SpanStacks::Begin& begin = frame.begin;
    bool is_in_doubt = false;
    if (frame.span.thread != no_thread && threads_.has_scheduler(begin.origin)) {
        is_in_doubt = scheduler_.losses_of(frame.span.thread) != begin.losses;
    } else if (begin.kind != SpanKind::interrupt && !threads_.unnamed_track(track_).stream_index) {
        is_in_doubt = losses_[begin.origin] != begin.losses || loss_times_.within(begin.origin, begin.ns, event.ns) ||
                      loss_times_.within(event.origin, begin.ns, event.ns);
    }
    return stacks_.close(track_, event.ns, is_in_doubt ? Span::Ending::across_loss : Span::Ending::complete,
                         &event.view);
}

Key SpanMatcher::key_of(const Step& step, const TakenEvent& event) {
    Key key = scope_of(step.within, event, threads_);
    step.add_keys(event.view, key.add_text(step.stem));
    return key;
}

bool SpanMatcher::begin_keyed(const Step& step, const TakenEvent& event) {
    const NameId name = name_of(step, event);
    if (stacks_.is_full()) [[unlikely]] {
        if (event.is_selected) stacks_.faults().add(Fault::over_limit, names_[name].text, "");
        return false;
    }
    KeyedFamily& family = keyed_[step.family];
    const auto [entry, is_new] = family.open.try_emplace(key_of(step, event));
    if (!is_new) {
        stacks_.close(entry->second, event.ns, Span::Ending::lost, nullptr);
    } else if (family.free.empty()) {
        entry.value() =
            threads_.add_overlap_track(event.view, fmt::format("{} {}", event.view.name(), ++family.tracks));
    } else {
        entry.value() = family.free.extract(family.free.begin()).value();
    }
    track_ = entry->second;
    return open(step, event, name);
}

bool SpanMatcher::end_keyed(const Step& step, const TakenEvent& event) {
    KeyedFamily& family = keyed_[step.family];
    const auto entry = family.open.find(key_of(step, event));
    if (entry == family.open.end()) {
        if (event.is_selected) stacks_.faults().add(Fault::ends_without_begin, event.view.name(), "");
        return false;
    }
    family.free.insert(track_ = entry->second);
    family.open.erase(entry);
    return close(step, event);
}

void SpanMatcher::lose(const TakenEvent& event, Int128 last_ns) {
    ++losses_[event.origin];
    std::vector<TrackId> tracks = threads_.tracks_of_stream(event.view.stream_index());
    if (const std::optional<TrackId> interrupts = threads_.cpu_of(event.view, event.plan).interrupts_track;
        interrupts && threads_.track(*interrupts).origin == event.origin)
        tracks.push_back(*interrupts);
    for (const TrackId track : tracks) stacks_.close_all(track, last_ns, Span::Ending::across_loss);
}

}  // namespace weft::analysis
