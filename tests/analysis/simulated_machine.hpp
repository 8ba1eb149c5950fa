// A kernel and its threads, run at random. It writes what LTTng would, and knows the truth by counting each nanosecond.
#pragma once

#include <algorithm>
#include <array>
#include <random>

#include "reader/scripted_trace.hpp"

namespace weft::test {

class SimulatedMachine {
public:
    enum State : std::uint8_t { unborn, running, ready, blocked };
    struct Call {
        std::int64_t thread = 0;
        std::vector<std::string> path;
        std::uint64_t begin_ns = 0, end_ns = 0;
    };

    static constexpr std::int64_t threads = 5;
    static constexpr std::uint64_t cpus = 3;

    // Every nanosecond has an event at most, and in the end every call has returned.
    SimulatedMachine(std::uint64_t seed, std::size_t steps) : random_(seed) {
        for (std::int64_t id = 1; id <= threads; ++id) {
            emit(kernel, 0, "sched_wakeup_new", {{"comm", name_of(id)}, {"tid", id}});
            states_[id] = ready;
        }
        for (std::size_t step = 0; step < steps || has_open_calls(); ++step) act(step < steps);
        emit(kernel, 0, "last", {});
    }

    // The two traces, in the folders kernel/ and ust/.
    Files files() const {
        Files all = scripted_trace(kernel, false, R"(hostname = "box"; tracer_name = "lttng-modules";)", "kernel/");
        all.merge(scripted_trace(user, false, R"(hostname = "box"; tracer_name = "lttng-ust";)", "ust/"));
        return all;
    }
    std::uint64_t last_ns() const { return kernel.back().ns; }
    std::uint64_t time_in(std::int64_t thread, State state, std::uint64_t begin_ns, std::uint64_t end_ns) const {
        std::uint64_t count = 0;
        for (std::uint64_t ns = begin_ns; ns < end_ns; ++ns) count += history_[ns][thread] == state ? 1 : 0;
        return count;
    }

    std::vector<ScriptedEvent> kernel, user;
    std::vector<Call> calls;

private:
    static std::string name_of(std::int64_t id) { return id == 0 ? "swapper" : "t" + std::to_string(id); }
    bool has_open_calls() const {
        return std::any_of(open_.begin(), open_.end(), [](const std::vector<Call>& stack) { return !stack.empty(); });
    }

    std::uint64_t emit(std::vector<ScriptedEvent>& trace, std::uint64_t cpu, const std::string& name,
                       std::vector<ScriptedEvent::Field> fields) {
        history_.resize(history_.size() + 1 + random_() % 9, states_);
        trace.push_back({cpu, history_.size(), name, std::move(fields)});
        return history_.size();
    }

    void act(bool may_call) {
        const std::uint64_t cpu = random_() % cpus;
        const std::int64_t current = current_[cpu], other = 1 + static_cast<std::int64_t>(random_() % threads);
        if (current != 0 && random_() % 3 != 0) return call_or_return(cpu, may_call);
        if (states_[other] == blocked) {
            emit(kernel, cpu, "sched_waking", {{"comm", name_of(other)}, {"tid", other}});
            states_[other] = ready;
            return;
        }
        const std::int64_t next = states_[other] == ready ? other : 0;
        if (next == current) return;
        const bool sleeps = random_() % 2 == 0;
        emit(kernel, cpu, "sched_switch",
             {{"prev_comm", name_of(current)},
              {"prev_tid", current},
              {"prev_state", sleeps ? 1 : 256},
              {"next_comm", name_of(next)},
              {"next_tid", next}});
        states_[current] = sleeps ? blocked : ready;
        states_[current_[cpu] = next] = running;
    }

    // Functions are named by their addresses. Nothing is called from within a system call.
    void call_or_return(std::uint64_t cpu, bool may_call) {
        const std::int64_t thread = current_[cpu];
        std::vector<Call>& stack = open_[thread];
        const bool is_in_kernel = !stack.empty() && !stack.back().path.back().starts_with("0x");
        const bool enters = may_call && !is_in_kernel && (stack.empty() || (stack.size() < 4 && random_() % 2 == 0));
        if (!enters && stack.empty()) return;
        constexpr const char* names[] = {"0x1", "0x2", "0x3", "read", "write"};
        const std::string name = enters ? names[random_() % std::size(names)] : stack.back().path.back();
        const std::uint64_t ns =
            name.starts_with("0x")
                ? emit(user, cpu, enters ? "lttng_ust_cyg_profile:func_entry" : "lttng_ust_cyg_profile:func_exit",
                       {{"context.vtid", thread}, {"addr", name.back() - '0'}})
                : emit(kernel, cpu, (enters ? "syscall_entry_" : "syscall_exit_") + name, {});
        if (enters) {
            stack.push_back({thread, stack.empty() ? std::vector<std::string>{} : stack.back().path, ns});
            stack.back().path.push_back(name);
        } else {
            calls.emplace_back(stack.back()).end_ns = ns;
            stack.pop_back();
        }
    }

    std::mt19937_64 random_;
    std::array<std::int64_t, cpus> current_{};
    std::array<State, threads + 1> states_{};
    std::array<std::vector<Call>, threads + 1> open_;
    std::vector<std::array<State, threads + 1>> history_;  // during each nanosecond
};

}  // namespace weft::test
