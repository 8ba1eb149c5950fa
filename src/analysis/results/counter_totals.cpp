#include "analysis/results/counter_totals.hpp"

#include "analysis/model/timeline.hpp"

namespace weft::analysis {

void CounterAdder::add(const Counter& counter, long double value, Range times) {
    if (counter.number >= by_number_.size()) by_number_.resize(counter.number + 1);
    auto& [totals, step_bits, last, steps] = by_number_[counter.number];
    if (steps.empty()) {
        totals = {counter.name, counter.owner, value, value, 0, times.low, times.low};
        steps.resize(most_steps);
    }
    last = value;
    totals.least = std::min(totals.least, value);
    if (value > totals.most) totals.most_at_ns = times.low;
    totals.most = std::max(totals.most, value);

    const Int128 low = std::max<Int128>(times.low - totals.begin_ns, 0), high = times.high - totals.begin_ns;
    for (; high > Int128{most_steps} << step_bits; ++step_bits) {
        for (std::size_t i = 0; i < most_steps; ++i) {
            steps[i] = 2 * i < most_steps
                           ? Step{steps[2 * i].area + steps[2 * i + 1].area, steps[2 * i].ns + steps[2 * i + 1].ns}
                           : Step{};
        }
    }
    for (Int128 at = low; at < high;) {
        const Int128 index = at >> step_bits, until = std::min(high, (index + 1) << step_bits);
        const auto ns = static_cast<double>(static_cast<std::uint64_t>(until - at));
        at = until;
        Step& step = steps[static_cast<std::size_t>(index)];
        step = {step.area + ns * static_cast<double>(value), step.ns + ns};
    }
}

void CounterAdder::append_to(std::vector<CounterTotals>& all) const {
    for (const Sums& sums : by_number_) {
        if (sums.steps.empty()) continue;
        CounterTotals& totals = all.emplace_back(sums.totals);
        const auto mean_of = [&](const Step& step) {
            return std::clamp(step.area / step.ns, static_cast<double>(totals.least), static_cast<double>(totals.most));
        };
        Step whole;
        for (const Step& step : sums.steps) {
            whole = {whole.area + step.area, whole.ns + step.ns};
            totals.course.push_back(step.ns > 0 ? std::optional{mean_of(step)} : std::nullopt);
        }
        while (!totals.course.empty() && !totals.course.back()) totals.course.pop_back();
        totals.step_ns = Int128{1} << sums.step_bits;
        totals.mean = whole.ns > 0 ? mean_of(whole) : static_cast<double>(sums.last);
    }
}

std::vector<CounterTotals> add_up_counters(reader::Pass& pass) {
    struct : Sink {
        void counted(const Counter& counter, long double value, Range times) override {
            adder.add(counter, value, times);
        }
        CounterAdder adder;
    } sink;
    reader::Pass own{pass, reader::Pass::Another{}};
    if (const auto& hook = pass.files().on_read) own.on_read([&hook](std::size_t /*bytes*/) { hook(0); });
    Timeline timeline{own, pass.selection(), {}, sink, {.spans = false, .messages = false, .counters = true}};
    const auto counts = [&](Action action) { return timeline.plans().has(action); };
    if (std::ranges::any_of(std::array{Action::count, Action::count_each, Action::add, Action::allocate}, counts))
        timeline.run([](const EventView& /*event*/, bool /*is_edge*/) {});
    std::vector<CounterTotals> all;
    sink.adder.append_to(all);
    sort_counters(all);
    return all;
}

void sort_counters(std::vector<CounterTotals>& all) {
    std::ranges::stable_sort(all, {}, [](const CounterTotals& counter) {
        return std::tuple{std::string_view{counter.name}, counter.owner.size(), std::string_view{counter.owner}};
    });
}

}  // namespace weft::analysis
