// Values that hold until the next one: those that events give, and sums of what they add and take away.
#pragma once

#include <deque>

#include "analysis/model/definitions.hpp"
#include "reader/loss_times.hpp"

namespace weft::analysis {

class Counters {
public:
    // `ranges` are by origin.
    Counters(Threads& threads, Definitions& definitions, Sink& sink, const std::vector<Range>& ranges,
             const reader::LossTimes& loss_times)
        : threads_(threads),
          definitions_(definitions),
          sink_(sink),
          ranges_(ranges),
          loss_times_(loss_times),
          origin_losses_(ranges.size()) {}

    void take(const Step& step, const TakenEvent& event);
    // The stream has lost events since `last_ns`.
    void lose(std::size_t stream_index, std::uint32_t origin, Int128 last_ns);
    // `last_ns` are by origin.
    void finish(const std::vector<Int128>& last_ns, const std::function<Int128(std::size_t)>& last_ns_of_stream,
                reader::ProblemLog& problems);

private:
    struct State {
        Counter counter;
        long double value = 0;  // not a number while it is unknown
        Int128 ns = 0;
        std::size_t stream_index = 0;
        std::size_t losses = 0;  // of that stream, or for a sum of its origin, before `ns`
        bool is_chosen = false, is_of_stream = false, is_sum = false;
        FlatMap<std::uint64_t, std::uint64_t> blocks;  // the sizes of what is allocated, by address
    };

    State& state_of(const Step& step, std::string_view name, const TakenEvent& event);
    State& state_of(const Step& step, const TakenEvent& event);
    void name_owner(const Step& step, const TakenEvent& event, Counter& counter);
    const std::vector<Int128>& losses_of(const State& state);
    long double change_by(const Step& step, const TakenEvent& event, State& state);
    void report(State& state, Int128 until_ns);
    void set(State& state, long double value, const TakenEvent& event);

    Threads& threads_;
    Definitions& definitions_;
    Sink& sink_;
    const std::vector<Range>& ranges_;
    const reader::LossTimes& loss_times_;
    std::deque<State> states_;
    KeyMap<std::uint32_t> numbers_;
    std::vector<State*> of_steps_;  // the last of each step that has one counter in each origin
    std::vector<std::vector<Int128>> stream_losses_, origin_losses_;  // when each began
    std::string broken_sum_;                                          // the name of one that a loss has ended
};

}  // namespace weft::analysis
