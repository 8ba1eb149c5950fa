#include "analysis/causes/pools/sharing.hpp"

#include <map>

namespace weft::analysis {
namespace {

// So many calls may lie between a question and its answer, or belong to one answer.
constexpr std::uint32_t most_calls_between = 8;

// A poll that has found nothing was followed by work, and then by this one.
Ns work_between_polls(const CallGraph& graph, const Call& poll) {
    const CallId before = graph.previous(poll);
    if (before == no_call) return 0;
    bool has_polled = graph.calls[before].is_poll && graph.calls[before].first_dependency == Dependency::none;
    for (auto [index, end] = graph.work_before(graph.by_strand[poll.position]); index < end; ++index)
        has_polled |= graph.place_of(graph.activities[index]).kind == Place::Kind::polls;
    return has_polled ? graph.work_interval(poll).length() : 0;
}

// The work that follows `take`, if its strand has asked for it while idle, and the other has broken off its own to
// answer. Or else 0.
Ns work_given(const CallGraph& graph, const Call& answer, const Call& take) {
    const std::uint32_t last = std::min(take.position + most_calls_between, graph.strands[take.strand].end - 1);
    Ns task_ns = 0;
    for (std::uint32_t position = take.position + 1; position <= last; ++position)
        task_ns = std::max(task_ns, graph.work_interval(graph.at(position)).length());
    const std::uint32_t begin = graph.strands[answer.strand].begin;
    for (std::uint32_t position = answer.position;
         position-- > begin && answer.position - position <= most_calls_between;) {
        const Call& poll = graph.at(position);
        if (!poll.is_poll) continue;
        // A loop that sleeps on for a good part of a task is more likely blocked in one, as in I/O.
        const Ns own_ns = poll.is_loop ? poll.rest().length() : work_between_polls(graph, poll);
        const Ns least_ns = task_ns / (poll.is_loop ? 4 : 100), word_ns = std::min(own_ns, task_ns) / 4;
        bool is_asked = false;
        const auto check = [&](const Dependency& dependency) {
            if (!is_message(dependency)) return;
            const Call& ask = graph.calls[dependency.target];
            is_asked |= ask.strand == take.strand && ask.position < take.position && busy_between(ask, take) < word_ns;
        };
        // What a probe has found shows only in the receive after it.
        graph.visit_dependencies(poll, check);
        graph.visit_dependencies(graph.at(position + 1), check);
        if (is_asked && own_ns > least_ns && busy_between(graph.at(position + 1), answer) < word_ns) return task_ns;
    }
    return 0;
}

// Calls `visit` with each call that has sent a message, and the one that has waited for it.
template <class Visit>
void visit_awaited_messages(CallGraph& graph, const Visit& visit) {
    Sweep sweep{graph.store};
    for (CallId id = 0; id < graph.calls.size(); ++id) {
        sweep.reach(id);
        const Call& take = graph.calls[id];
        if (take.ready_ns == take.entry_ns) continue;
        graph.visit_dependencies(take, [&](const Dependency& dependency) {
            if (is_message(dependency)) visit(graph.calls[dependency.target], take);
        });
    }
}

// The call before `answer` has received what the call before `take` has sent.
bool is_answer(const CallGraph& graph, const Call& answer, const Call& take) {
    const CallId receipt = graph.previous(answer), ask = graph.previous(take);
    bool is_asked = false;
    if (receipt == no_call) return false;
    graph.visit_dependencies(graph.calls[receipt], [&](const Dependency& dependency) {
        is_asked |= is_message(dependency) && dependency.target == ask;
    });
    return is_asked;
}

}  // namespace

std::vector<Sharing> find_sharing(CallGraph& graph) {
    std::vector<Sharing> sharing(graph.strands.size());
    if (!graph.has_polls) return sharing;
    std::vector<double> given_ns(graph.strands.size());
    visit_awaited_messages(graph, [&](const Call& answer, const Call& take) {
        given_ns[answer.strand] += static_cast<double>(work_given(graph, answer, take));
    });
    for (std::size_t index = 0; index < sharing.size(); ++index) {
        const Strand& strand = graph.strands[index];
        const Ns run_ns = graph.at(strand.end - 1).entry_ns - graph.at(strand.begin).entry_ns;
        sharing[index].gives = given_ns[index] > static_cast<double>(run_ns) / 50;
    }
    if (std::ranges::none_of(sharing, &Sharing::gives)) return sharing;
    visit_awaited_messages(graph, [&](const Call& answer, const Call& take) {
        sharing[take.strand].takes |= sharing[answer.strand].gives;
    });
    return sharing;
}

bool has_other_demand(CallGraph& graph, std::span<const PoolPhase> phases) {
    std::vector<bool> may_be_master;
    for (const Strand& strand : graph.strands) {
        const Call &first = graph.at(strand.begin), &last = graph.at(strand.end - 1);
        may_be_master.push_back(busy_between(first, last) < (last.entry_ns - first.entry_ns) / 10);
    }
    for (const PoolPhase& phase : phases) {
        if (phase.has_master()) may_be_master[graph.at(phase.tasks[0].hand_out).strand] = false;
    }
    if (std::ranges::count(may_be_master, true) == 0) return false;
    std::map<std::uint32_t, std::map<std::uint32_t, std::uint64_t>> answers;  // by who gives and who gets them
    Sweep sweep{graph.store};
    for (CallId id = 0; id < graph.calls.size(); ++id) {
        sweep.reach(id);
        const Call& take = graph.calls[id];
        graph.visit_dependencies(take, [&](const Dependency& dependency) {
            if (!is_message(dependency)) return;
            const Call& answer = graph.calls[dependency.target];
            if (may_be_master[answer.strand] && is_answer(graph, answer, take)) ++answers[answer.strand][take.strand];
        });
    }
    return std::ranges::any_of(answers, [](const auto& master) {
        std::uint64_t least = UINT64_MAX, most = 0;
        for (const auto& [asker, count] : master.second) {
            least = std::min(least, count);
            most = std::max(most, count);
        }
        return most >= least + std::max<std::uint64_t>(least / 8, 2);
    });
}

}  // namespace weft::analysis
