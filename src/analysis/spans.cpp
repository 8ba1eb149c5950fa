#include "analysis/spans.hpp"

#include <fmt/core.h>

#include "reader/count_text.hpp"
#include "reader/reader_impl.hpp"

namespace weft::analysis {
namespace {

using Action = SpanRule::Action;
using Ending = Span::Ending;

// Linux's, by number.
constexpr std::string_view softirq_names[] = {"HI",       "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
                                              "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU"};

struct FaultText {
    std::uint64_t SpanFaults::*count;
    std::string_view one, many, consequence;
};

constexpr FaultText fault_texts[] = {
    {&SpanFaults::ends_without_begin, "span ends but has no begin", "spans end but have no begin",
     "the begin is lost, or comes before the first event"},
    {&SpanFaults::lost_ends, "span lacks its end", "spans lack their ends", "the end is lost, or spans overlap"},
    {&SpanFaults::unfinished, "span is still open at the last event", "spans are still open at the last event", ""},
    {&SpanFaults::across_gaps, "span was open while events were lost", "spans were open while events were lost",
     "such a span may take in a later one of the same name"},
    {&SpanFaults::over_limit, "span is not followed", "spans are not followed", "a million are open already"},
};

// A function's name depends on what its process has loaded. That matters only if there are functions.
bool stays_in_stream(const ClassRules& rules) {
    return !rules.thread_id && std::ranges::all_of(rules.rules, [](const SpanRule& rule) {
        const bool is_edge = rule.action == Action::begin || rule.action == Action::end;
        return rule.action == Action::load_object ||
               (is_edge && !rule.key && rule.kind != SpanKind::function && rule.kind != SpanKind::interrupt);
    });
}

}  // namespace

SpanFinder::SpanFinder(const Reader& reader, const std::vector<Pair>& pairs, SpanObserver& observer)
    : reader_(reader),
      observer_(observer),
      by_class_(find_span_rules(reader, pairs)),
      family_count_(span_kind_count + pairs.size()),
      gaps_(reader.impl().watch_gaps()),
      tracks_(reader),
      keyed_(family_count_),
      gaps_by_stream_(reader.streams().size()),
      gaps_by_trace_(reader.traces().size()),
      irq_names_(reader.traces().size()) {
    keeps_streams_apart_ = !tracks_.has_scheduler() && std::ranges::all_of(by_class_, stays_in_stream) &&
                           reader.impl().catalog.lanes.size() == reader.streams().size();
    reader.impl().catalog.on_unselected = [this](const EventView& event) { learn_from(event); };
}

SpanFinder::~SpanFinder() { reader_.impl().catalog.on_unselected = nullptr; }

// The selected events can be understood only if it is known which thread runs, and what is loaded.
void SpanFinder::learn_from(const EventView& unselected) {
    const ClassRules& rules = by_class_[unselected.class_index()];
    for (const SpanRule& rule : rules.rules) {
        if (rule.action == Action::switch_threads) tracks_.switch_threads(unselected, rules, rule);
        if (rule.action == Action::load_object) load_object(rules, rule, unselected);
    }
}

bool SpanFinder::apply(const ClassRules& rules, const EventView& event) {
    bool is_shown = false;
    for (const SpanRule& rule : rules.rules) {
        switch (rule.action) {
            case Action::begin:
                is_shown |= rule.key ? begin_keyed(rule, event) : begin_nested(rules, rule, event);
                break;
            case Action::end: is_shown |= rule.key ? end_keyed(rule, event) : end_nested(rules, rule, event); break;
            case Action::switch_threads: is_shown |= switch_threads(rules, rule, event); break;
            case Action::load_object: load_object(rules, rule, event); break;
            case Action::end_thread:
                if (const auto thread = tracks_.find_thread(event, rule.number.integer(event).value_or(0))) {
                    while (!stack_of(*thread).frames.empty()) close(*thread, Ending::unfinished, nullptr);
                }
        }
    }
    return is_shown;
}

bool SpanFinder::begin_nested(const ClassRules& rules, const SpanRule& rule, const EventView& event) {
    const TrackId track = home_of(rules, rule, event);
    const NameId name = name_of(rules, rule, event).value_or(0);
    Stack& stack = stack_of(track);
    // A thread is in one system call at a time, and no interrupt preempts itself.
    while ((rule.kind == SpanKind::system_call && stack.open_by_family[rule.family] != 0) ||
           (rule.kind == SpanKind::interrupt && open_by_cell_[cell_of(track, name)] != 0)) {
        close(track, Ending::lost, nullptr);
    }
    if (open_count_ >= most_open || stack.unfollowed != 0) [[unlikely]] {
        ++stack.unfollowed;
        count(&SpanFaults::over_limit, names_[name].text, track);
        return false;
    }
    open(track, name, rule, event);
    return true;
}

bool SpanFinder::end_nested(const ClassRules& rules, const SpanRule& rule, const EventView& event) {
    const TrackId track = home_of(rules, rule, event);
    Stack& stack = stack_of(track);
    if (stack.unfollowed != 0) [[unlikely]] {
        --stack.unfollowed;
        return false;
    }
    const std::optional<NameId> name = name_of(rules, rule, event);
    const auto is_innermost = [&] {
        return name ? stack.frames.back().span.name == *name : stack.frames.back().family == rule.family;
    };
    if (stack.frames.empty() || !is_innermost()) [[unlikely]] {
        if ((name ? open_by_cell_[cell_of(track, *name)] : stack.open_by_family[rule.family]) == 0) {
            count(&SpanFaults::ends_without_begin, name ? std::string_view{names_[*name].text} : event.name(), track);
            return false;
        }
        while (!is_innermost()) close(track, Ending::lost, nullptr);
    }
    close(track, Ending::complete, &event);
    return true;
}

std::string SpanFinder::key_of(const SpanRule& rule, const EventView& event) {
    return (rule.stem + '\0').append(rule.key.text(event, scratch_));
}

bool SpanFinder::begin_keyed(const SpanRule& rule, const EventView& event) {
    const NameId name = labelled_name(rule, event);
    if (open_count_ >= most_open) [[unlikely]] {
        count(&SpanFaults::over_limit, names_[name].text, std::nullopt);
        return false;
    }
    KeyedFamily& family = keyed_[rule.family];
    const auto [entry, is_new] = family.open.try_emplace(key_of(rule, event));
    if (!is_new) {
        close(entry->second, Ending::lost, nullptr);
    } else if (family.free.empty()) {
        entry->second = tracks_.add_overlap(event, fmt::format("{} {}", event.name(), ++family.tracks));
    } else {
        entry->second = family.free.extract(family.free.begin()).value();
    }
    open(entry->second, name, rule, event);
    return true;
}

bool SpanFinder::end_keyed(const SpanRule& rule, const EventView& event) {
    KeyedFamily& family = keyed_[rule.family];
    const auto entry = family.open.extract(key_of(rule, event));
    if (entry.empty()) {
        count(&SpanFaults::ends_without_begin, event.name(), std::nullopt);
        return false;
    }
    close(entry.mapped(), Ending::complete, &event);
    family.free.insert(entry.mapped());
    return true;
}

// Thread 0 is the idle one, and has no span.
bool SpanFinder::switch_threads(const ClassRules& rules, const SpanRule& rule, const EventView& event) {
    tracks_.switch_threads(event, rules, rule);
    const TrackId cpu = tracks_.of_cpu(event, rules, Track::Kind::cpu);
    Stack& stack = stack_of(cpu);
    const bool is_expected = !stack.frames.empty() &&
                             rule.previous_thread.integer(event).value_or(stack.running_thread) == stack.running_thread;
    if (!stack.frames.empty())
        close(cpu, is_expected ? Ending::complete : Ending::lost, is_expected ? &event : nullptr);
    stack.running_thread = rule.number.integer(event).value_or(0);
    if (stack.running_thread == 0) return is_expected;
    const std::string_view label = rule.label.text(event, scratch_);
    ((joined_ = label.empty() ? "thread" : label) += " [") += std::to_string(stack.running_thread);
    open(cpu, intern(SpanKind::running, joined_ += ']'), rule, event);
    return true;
}

void SpanFinder::load_object(const ClassRules& rules, const SpanRule& rule, const EventView& event) {
    const ClockClass* clock = event.stream().clock;
    const auto base = static_cast<std::uint64_t>(rule.number.integer(event).value_or(0));
    symbols_.load(process_of(rules, event), std::string{rule.label.text(event, scratch_)},
                  rule.is_relocated.integer(event) == 0 ? 0 : base,
                  clock != nullptr && clock->origin_is_unix_epoch ? event.wide_ns() : std::nullopt);
    function_names_.erase(process_of(rules, event));
}

void SpanFinder::pass_gap(const reader::Gap& gap, const EventView& event) {
    ++gaps_by_stream_[event.stream_index()];
    ++gaps_by_trace_[trace_of(event)];
    observer_.passed_gap(gap, event);
}

void SpanFinder::open(TrackId track, NameId name, const SpanRule& rule, const EventView& event) {
    Stack& stack = stack_of(track);
    const std::uint32_t cell = cell_of(track, name);
    const Span span{.begin_ns = now_ns_,
                    .name = name,
                    .track = track,
                    .cell = cell,
                    .depth = static_cast<std::uint32_t>(stack.frames.size()),
                    .recursion = open_by_cell_[cell],
                    .address = rule.kind == SpanKind::function
                                   ? static_cast<std::uint64_t>(rule.number.integer(event).value_or(0))
                                   : 0};
    stack.frames.push_back({span, rule.family, gap_count(tracks_[track])});
    ++open_by_cell_[cell];
    ++stack.open_by_family[rule.family];
    ++open_count_;
    observer_.opened(span, event);
}

void SpanFinder::close(TrackId track, Ending ending, const EventView* event) {
    Stack& stack = stacks_[track];
    Frame frame = stack.frames.back();
    stack.frames.pop_back();
    Span& span = frame.span;
    --open_by_cell_[span.cell];
    --stack.open_by_family[frame.family];
    --open_count_;

    span.end_ns = std::max(now_ns_, span.begin_ns);
    span.ending = ending == Ending::complete && now_ns_ < span.begin_ns ? Ending::lost : ending;
    span.crosses_gap = gap_count(tracks_[track]) != frame.gaps_before;
    const bool is_complete = span.ending == Ending::complete;
    if (span.ending == Ending::lost) count(&SpanFaults::lost_ends, names_[span.name].text, track);
    if (is_complete && span.crosses_gap) count(&SpanFaults::across_gaps, names_[span.name].text, track);
    if (!stack.frames.empty()) stack.frames.back().span.inner_ns += is_complete ? span.duration_ns() : span.inner_ns;
    observer_.closed(span, event);
}

void SpanFinder::close_all() {
    for (TrackId track = 0; track < stacks_.size(); ++track) {
        while (const Span* span = innermost(track)) {
            // A CPU always runs something.
            if (names_[span->name].kind != SpanKind::running)
                count(&SpanFaults::unfinished, names_[span->name].text, track);
            close(track, Ending::unfinished, nullptr);
        }
    }
}

void SpanFinder::add_faults_of(const SpanFinder& other) {
    for (const FaultText& text : fault_texts) faults_.*text.count += other.faults_.*text.count;
    first_faults_.insert(first_faults_.end(), other.first_faults_.begin(), other.first_faults_.end());
}

void SpanFinder::finish() {
    close_all();
    for (const FaultText& text : fault_texts) {
        const auto example =
            std::ranges::find(first_faults_, text.count, [](const auto& first) { return first.first; });
        if (example == first_faults_.end()) continue;
        const std::uint64_t total = faults_.*text.count;
        reader_.impl().catalog.problems.add(
            Severity::warning, Cause::unbalanced_spans,
            fmt::format("{} {}{} {}", reader::grouped(total), total == 1 ? text.one : text.many,
                        total == 1 ? ":" : ", such as", example->second),
            std::string{text.consequence});
    }
}

void SpanFinder::count(std::uint64_t SpanFaults::*fault, std::string_view name, std::optional<TrackId> track) {
    if ((faults_.*fault)++ != 0) return;
    first_faults_.emplace_back(fault, fmt::format("`{}`{}", name, track ? " on " + tracks_[*track].name : ""));
}

const Span* SpanFinder::innermost(TrackId track) const {
    return track < stacks_.size() && !stacks_[track].frames.empty() ? &stacks_[track].frames.back().span : nullptr;
}

SpanFinder::Stack& SpanFinder::stack_of(TrackId track) {
    if (track >= stacks_.size())
        stacks_.resize(track + 1, {.open_by_family = std::vector<std::uint32_t>(family_count_)});
    return stacks_[track];
}

std::uint32_t SpanFinder::cell_of(TrackId track, NameId name) {
    const auto [entry, is_new] = cells_.try_emplace(pair_key(track, name), cells_.size());
    if (is_new) open_by_cell_.push_back(0);
    return entry->second;
}

std::uint64_t& SpanFinder::gap_count(const Track& track) {
    return track.stream_index ? gaps_by_stream_[*track.stream_index] : gaps_by_trace_[track.trace_index];
}

TrackId SpanFinder::home_of(const ClassRules& rules, const SpanRule& rule, const EventView& event) {
    return rule.kind == SpanKind::interrupt ? tracks_.of_cpu(event, rules, Track::Kind::interrupts) : track_of(event);
}

std::optional<NameId> SpanFinder::name_of(const ClassRules& rules, const SpanRule& rule, const EventView& event) {
    if (rule.kind == SpanKind::interrupt && rule.number) return interrupt_name(rule, event);
    if (rule.kind != SpanKind::function)
        return rule.has_name() ? std::optional{labelled_name(rule, event)} : std::nullopt;
    const std::optional<std::int64_t> address = rule.number.integer(event);
    if (!address) return std::nullopt;
    const Symbols::Process process = process_of(rules, event);
    const auto [entry, is_new] = function_names_[process].try_emplace(*address);
    if (is_new) entry.value() = intern(rule.kind, symbols_.name_of(process, *address));
    return entry->second;
}

// Only a handler's entry says whose it is.
NameId SpanFinder::interrupt_name(const SpanRule& rule, const EventView& event) {
    const std::int64_t number = rule.number.integer(event).value_or(0);
    const bool is_soft = rule.name == "softirq";
    if (is_soft && number >= 0 && number < std::ssize(softirq_names))
        return intern(rule.kind, (joined_ = "softirq ") += softirq_names[number]);
    auto& irq_names = irq_names_[trace_of(event)];
    if (!is_soft && rule.action == Action::end) {
        if (const auto known = irq_names.find(number); known != irq_names.end()) return known->second;
    }
    ((joined_ = rule.name) += ' ') += std::to_string(number);
    if (const std::string_view label = rule.label.text(event, scratch_); !label.empty()) (joined_ += ' ') += label;
    const NameId name = intern(rule.kind, joined_);
    if (!is_soft) irq_names[number] = name;
    return name;
}

NameId SpanFinder::labelled_name(const SpanRule& rule, const EventView& event) {
    if (!rule.label) return rule.name_id ? *rule.name_id : rule.name_id.emplace(intern(rule.kind, rule.name));
    const std::string_view label = rule.label.text(event, scratch_);
    return intern(rule.kind, rule.name.empty() ? label : ((joined_ = rule.name) += ' ') += label);
}

NameId SpanFinder::intern(SpanKind kind, std::string_view text) {
    auto& ids = name_ids_[static_cast<std::size_t>(kind)];
    if (const auto known = ids.find(text); known != ids.end()) [[likely]]
        return known->second;
    const auto id = static_cast<NameId>(names_.size());
    ids.emplace(names_.emplace_back(SpanName{kind, std::string{text}}).text, id);
    return id;
}

Symbols::Process SpanFinder::process_of(const ClassRules& rules, const EventView& event) const {
    return {trace_of(event), rules.process_id.integer(event).value_or(0)};
}

}  // namespace weft::analysis
