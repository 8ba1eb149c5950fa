#include "analysis/kernel/wakeup_chain.hpp"

#include <fmt/format.h>

#include <numeric>

#include "analysis/model/timeline.hpp"
#include "support/suggest.hpp"

namespace weft::analysis {
namespace {

struct Period {
    enum class Kind : std::uint8_t { running, ready, blocked, unknown };

    Range times;
    Kind kind = Kind::unknown;
    bool is_before_birth = false;
    std::optional<ThreadId> waker;
    std::string_view interrupt;
};

class Histories final : public Sink {
public:
    explicit Histories(Range range) : range_(range) {}

    // By thread, each in order.
    std::vector<std::vector<Period>> all;

private:
    void add(ThreadId thread, Period period) {
        if (thread >= all.size()) all.resize(thread + 1);
        Range& times = period.times;
        times = {std::max(times.low, all[thread].empty() ? range_.low : all[thread].back().times.high),
                 std::min(times.high, range_.high)};
        if (times.low < times.high) all[thread].push_back(period);
    }

    void closed(const Span& span, const EventView* /*event*/) override {
        if (span.kind == SpanKind::running && span.has_time())
            add(static_cast<ThreadId>(span.key), {{span.begin_ns, span.end_ns}, Period::Kind::running});
    }
    // A blocked time that a wake-up ends is there already, and so is cut to nothing.
    void state_ended(const ThreadState& state) override {
        add(state.thread,
            {state.times, state.kind == ThreadState::Kind::ready ? Period::Kind::ready : Period::Kind::blocked});
    }
    void woke(const Wakeup& wakeup) override {
        add(wakeup.thread, {wakeup.sleep, Period::Kind::blocked, wakeup.is_birth, wakeup.waker, wakeup.interrupt});
    }

    Range range_;
};

std::string label_of(Threads& threads, ThreadId id) { return threads.track(threads.track_of(id)).owner; }

ThreadId choose_thread(Threads& threads, const Histories& histories, const std::string& typed) {
    constexpr std::size_t most_listed = 8;
    std::vector<std::string> labels;
    ThreadId chosen = 0;
    Suggestion suggestion{typed};
    for (ThreadId id = 0; id < histories.all.size(); ++id) {
        const std::vector<Period>& history = histories.all[id];
        if (history.empty() || history.back().is_before_birth) continue;
        const Thread& thread = threads[id];
        suggestion.offer(thread.name);
        if (label_of(threads, id) == typed) return id;
        if (thread.name == typed || std::to_string(thread.id.value_or(0)) == typed)
            labels.push_back(label_of(threads, chosen = id));
    }
    if (labels.size() == 1) return chosen;
    if (labels.empty())
        throw std::invalid_argument{with_hint(
            fmt::format("no thread `{}` runs or waits within the range, as far as a scheduler's events tell", typed),
            suggestion.hint())};
    const std::size_t count = labels.size();
    labels.resize(std::min(count, most_listed));
    throw std::invalid_argument{fmt::format("`{}` fits {} threads; give one of `{}`{}", typed, count,
                                            fmt::join(labels, "`, `"), count > most_listed ? " and so on" : "")};
}

class Walk {
public:
    Walk(Threads& threads, const Histories& histories, WakeupChain& chain)
        : threads_(threads), histories_(histories.all), chain_(chain) {}

    // A waker runs when it wakes, so its own sleeps end earlier, and the walk cannot go in a circle unless the events
    // contradict each other.
    void follow(ThreadId first, Range whole) {
        std::vector<std::pair<ThreadId, Range>> due{{first, whole}};
        std::vector<bool> is_on_the_way(histories_.size());
        while (!due.empty()) {
            auto& [thread, rest] = due.back();
            is_on_the_way[thread] = rest.low < rest.high;
            if (!is_on_the_way[thread]) {
                due.pop_back();
                continue;
            }
            const Period period = next_of(thread, rest);
            rest.low = period.times.high;
            if (period.waker && *period.waker < histories_.size() && !is_on_the_way[*period.waker]) {
                due.emplace_back(*period.waker, period.times);
            } else {
                add(thread, period);
            }
        }
    }

private:
    Period next_of(ThreadId thread, Range rest) const {
        const std::vector<Period>& history = histories_[thread];
        const auto next =
            std::ranges::partition_point(history, [&](const Period& own) { return own.times.high <= rest.low; });
        if (next == history.end()) return {rest};
        if (next->times.low > rest.low) return {{rest.low, std::min(rest.high, next->times.low)}};
        Period period = *next;
        period.times = {rest.low, std::min(rest.high, period.times.high)};
        return period;
    }

    void add(ThreadId thread, const Period& period) {
        constexpr const char* states[] = {"running", "ready", "blocked", "unknown"};
        const auto [entry, is_new] = links_.try_emplace({thread, period.kind, period.interrupt}, links_.size());
        if (is_new)
            chain_.links.push_back({label_of(threads_, thread), states[static_cast<std::size_t>(period.kind)],
                                    std::string{period.interrupt}});
        chain_.links[entry->second].ns += period.times.high - period.times.low;
        if (chain_.steps.empty() || chain_.steps.back().link != entry->second)
            chain_.steps.push_back({entry->second, period.times});
        chain_.steps.back().times.high = period.times.high;
    }

    Threads& threads_;
    const std::vector<std::vector<Period>>& histories_;
    WakeupChain& chain_;
    std::map<std::tuple<ThreadId, Period::Kind, std::string_view>, std::uint32_t> links_;
};

void sort_links(WakeupChain& chain) {
    std::vector<std::uint32_t> order(chain.links.size()), places(order.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater{}, [&](std::uint32_t link) { return chain.links[link].ns; });
    std::vector<WakeupChain::Link> sorted;
    for (const std::uint32_t link : order) {
        places[link] = static_cast<std::uint32_t>(sorted.size());
        sorted.push_back(std::move(chain.links[link]));
    }
    chain.links = std::move(sorted);
    for (WakeupChain::Step& step : chain.steps) step.link = places[step.link];
}

}  // namespace

WakeupChain find_wakeup_chain(Reader& reader, const std::string& thread, unsigned jobs) {
    reader::Pass& first = pass_of(reader);
    reader::Pass pass{first, reader::Pass::Another{}};
    if (const auto& hook = first.files().on_read) pass.on_read([&hook](std::size_t /*bytes*/) { hook(0); });
    const Selection& selection = first.selection();
    Range range{selection.begin_ns.value_or(reader::all_time.low), selection.end_ns.value_or(reader::all_time.high)};
    Histories histories{range};
    Timeline timeline{pass,
                      {.tie_breaks = selection.tie_breaks},
                      {},
                      histories,
                      {.threads = false, .messages = false, .wakers = true}};
    std::vector<std::optional<Int128>> first_ns(pass.catalog().origins.all.size());  // by origin
    timeline.run(
        [&](const EventView& event, bool /*is_edge*/) {
            if (auto& own = first_ns[timeline.threads().origin_of(event)]; !own) own = timeline.time_of(event);
        },
        jobs);

    Threads& threads = timeline.threads();
    const ThreadId id = choose_thread(threads, histories, thread);
    const Host& host = threads.host(threads[id]);
    if (!host.tells_states || !host.tells_turns)
        throw std::invalid_argument{
            "a critical path needs the switches and the wake-ups of all CPUs, which this trace lacks"};
    if (!timeline.plans().tells_interrupted_wakeups())
        first.problems().add(
            Severity::warning, Cause::unbalanced_spans,
            "the trace does not tell when timers expire, so a thread that one interrupts may pass for a waker",
            "record the kernel's events of interrupts and high-resolution timers");

    const std::vector<Period>& history = histories.all[id];
    const Int128 begin_ns = history.front().is_before_birth ? history.front().times.high : history.front().times.low;
    WakeupChain chain{label_of(threads, id)};
    Walk{threads, histories, chain}.follow(
        id, {std::max(begin_ns, first_ns[threads[id].origin].value_or(0)), history.back().times.high});
    sort_links(chain);
    return chain;
}

}  // namespace weft::analysis
