#include "analysis/model/counters.hpp"

#include <cmath>

namespace weft::analysis {

void Counters::name_owner(const Step& step, const TakenEvent& event, Counter& counter) {
    const std::string& prefix = threads_.prefix_of(event.origin);
    if (step[Input::cpu] || step.within == Within::cpu) {
        const std::int64_t cpu =
            step[Input::cpu].integer(event.view).value_or(threads_.cpu_of(event.view, event.plan).id);
        counter.owner = fmt::format("{}CPU {}", prefix, cpu);
        return;
    }
    counter.owner = prefix + "all";
    if (step.within >= Within::trace) return;
    counter.thread = event.thread;
    const Track& track = threads_.track(threads_.track_of(event.thread));
    const std::optional<std::int64_t> process_id = threads_[event.thread].process_id;
    const std::int64_t id = process_id.value_or(std::get<2>(threads_.process_of(event.view, event.plan)));
    if (step.within == Within::stream && !track.stream_index) {
        counter.owner = fmt::format("{}stream {}", prefix, event.view.stream().id);
        counter.thread.reset();
    } else if (step.within != Within::process) {
        counter.owner = track.name;
    } else if (track.rank) {
        counter.owner = track.owner;
    } else if (id != 0) {
        counter.owner = fmt::format("{}process {}", prefix, id);
    }
}

Counters::State& Counters::state_of(const Step& step, std::string_view name, const TakenEvent& event) {
    const std::optional<std::int64_t> cpu = step[Input::cpu].integer(event.view);
    Key key = scope_of(cpu ? Within::trace : step.within, event, threads_);
    if (cpu) key.add(*cpu);
    const bool is_sum = step.action > Action::count_each;
    const auto [entry, is_new] = numbers_.try_emplace(key.add(is_sum ? 1 : 0).add_text(name), states_.size());
    if (!is_new) [[likely]]
        return states_[entry->second];
    State& state = states_.emplace_back();
    state.counter = {entry->second, std::string{name}, {}, event.origin};
    state.is_sum = is_sum;
    state.is_of_stream = step.within == Within::stream && !cpu;
    state.ns = event.ns;
    state.stream_index = event.view.stream_index();
    state.losses = losses_of(state).size();
    name_owner(step, event, state.counter);
    return state;
}

Counters::State& Counters::state_of(const Step& step, const TakenEvent& event) {
    if (!step.has_fixed_name || step.within != Within::trace || step[Input::cpu])
        return state_of(step, definitions_.name_in(step, event), event);
    if (step.index >= of_steps_.size()) of_steps_.resize(step.index + 1);
    State*& last = of_steps_[step.index];
    if (last == nullptr || last->counter.origin != event.origin)
        last = &state_of(step, definitions_.name_in(step, event), event);
    return *last;
}

const std::vector<Int128>& Counters::losses_of(const State& state) {
    if (state.is_sum && !state.is_of_stream) return origin_losses_[state.counter.origin];
    if (state.stream_index >= stream_losses_.size()) stream_losses_.resize(state.stream_index + 1);
    return stream_losses_[state.stream_index];
}

// Only what was allocated within the trace has a known size, so only that counts when it is released.
long double Counters::change_by(const Step& step, const TakenEvent& event, State& state) {
    if (step.action <= Action::subtract) {
        const long double amount = step[Input::value] ? step[Input::value].number(event.view) : 1;
        const auto factor = std::uint64_t{1} << std::min<std::uint64_t>(step.bits(Input::exponent, event.view), 63);
        return (step.action == Action::add ? amount : -amount) * static_cast<long double>(factor);
    }
    const std::uint64_t address = step.bits(Input::id, event.view);
    long double change = 0;
    if (const auto block = state.blocks.find(address); block != state.blocks.end()) {
        change -= static_cast<long double>(block->second);
        state.blocks.erase(block);
    }
    if (step.action == Action::release || address == 0) return change;
    const std::uint64_t count = step[Input::number] ? step.bits(Input::number, event.view) : 1;
    return change + static_cast<long double>(state.blocks[address] = count * step.bits(Input::bytes, event.view));
}

void Counters::take(const Step& step, const TakenEvent& event) {
    if (step.action == Action::count_each) {
        for (std::size_t i = 0; i < step.values.size(); ++i) {
            const auto& [field_name, field] = step.values[i];
            const std::string_view name = definitions_.spell(step, step.other_names[i], event).value_or(field_name);
            set(state_of(step, name, event), field.number(event.view), event);
        }
        return;
    }
    State& state = state_of(step, event);
    if (!state.is_sum) return set(state, step[Input::value].number(event.view), event);
    if (std::isnan(state.value)) return;
    const bool is_broken = state.losses != losses_of(state).size() ||
                           (!state.is_of_stream && loss_times_.within(event.origin, state.ns, event.ns));
    if (is_broken) broken_sum_ = state.counter.name;
    set(state, is_broken ? NAN : state.value + change_by(step, event, state), event);
}

void Counters::set(State& state, long double value, const TakenEvent& event) {
    report(state, event.ns);
    state.value = value;
    state.ns = event.ns;
    state.stream_index = event.view.stream_index();
    state.losses = losses_of(state).size();
    state.is_chosen = event.is_chosen;
}

// A lost event may have changed the value.
void Counters::report(State& state, Int128 until_ns) {
    if (const std::vector<Int128>& losses = losses_of(state); state.losses < losses.size())
        until_ns = std::min(until_ns, losses[state.losses]);
    const Range& range = ranges_[state.counter.origin];
    const Range times{std::max(state.ns, range.low), std::min(std::max(until_ns, state.ns), range.high)};
    if (state.is_chosen && std::isfinite(state.value) && times.low <= times.high)
        sink_.counted(state.counter, state.value, times);
}

void Counters::lose(std::size_t stream_index, std::uint32_t origin, Int128 last_ns) {
    if (states_.empty()) return;
    if (stream_index >= stream_losses_.size()) stream_losses_.resize(stream_index + 1);
    stream_losses_[stream_index].push_back(last_ns);
    origin_losses_[origin].push_back(last_ns);
}

void Counters::finish(const std::vector<Int128>& last_ns, const std::function<Int128(std::size_t)>& last_ns_of_stream,
                      reader::ProblemLog& problems) {
    for (State& state : states_)
        report(state, state.is_of_stream ? last_ns_of_stream(state.stream_index) : last_ns[state.counter.origin]);
    if (!broken_sum_.empty())
        problems.add(Severity::warning, Cause::unbalanced_spans,
                     "the counter `" + broken_sum_ + "` ends where events are lost", "it is a sum of all its events");
}

}  // namespace weft::analysis
