#include "analysis/causes/pools/phases.hpp"

#include <map>
#include <optional>
#include <set>

#include "analysis/causes/pools/hand_out.hpp"

namespace weft::analysis {
namespace {

// What takes less than this share of a task is only a word between the master and a worker.
constexpr double least_task_share = 0.02;

// Tells a pool from a fixed distribution, which may have the very same calls.
class PhaseJudge {
public:
    explicit PhaseJudge(const CallGraph& graph) : graph_(graph) {}

    // `tasks` are of one master or counter, and no worker has had to do with anyone else between its own.
    void add_phases(std::vector<PoolTask> tasks, std::vector<PoolPhase>& phases) const {
        drop_dismissals(tasks);
        std::ranges::stable_sort(tasks, {}, &PoolTask::hand_out);
        std::size_t first = 0;
        std::uint32_t last_receipt = 0;
        for (std::size_t next = 1; next <= tasks.size(); ++next) {
            last_receipt = std::max(last_receipt, tasks[next - 1].receipt);
            // A worker that is left alone with its share has started no new phase.
            const bool starts_anew = next + 1 < tasks.size() && last_receipt < tasks[next].hand_out &&
                                     tasks[next].worker != tasks[next + 1].worker;
            if (next != tasks.size() && !starts_anew) continue;
            PoolPhase phase = phase_of(std::span{tasks}.subspan(first, next - first));
            if (classify(phase)) phases.push_back(std::move(phase));
            first = next;
        }
    }

private:
    Ns busy_ns(const PoolTask& task) const { return busy_between(graph_.at(task.take), graph_.at(task.end)); }

    double mean_busy_ns(std::span<const PoolTask> tasks) const {
        double ns = 0;
        for (const PoolTask& task : tasks) ns += static_cast<double>(busy_ns(task));
        return ns / static_cast<double>(tasks.size());
    }

    // The word that nothing is left looks like a task if the worker then asks for the next phase's work.
    void drop_dismissals(std::vector<PoolTask>& tasks) const {
        const double least_ns = least_task_share * mean_busy_ns(tasks);
        std::erase_if(tasks, [&](const PoolTask& task) { return static_cast<double>(busy_ns(task)) < least_ns; });
    }

    static PoolPhase phase_of(std::span<const PoolTask> tasks) {
        PoolPhase phase{{tasks.begin(), tasks.end()}};
        FlatMap<std::uint64_t, std::uint32_t> indexes;
        for (std::uint32_t index = 0; index < tasks.size(); ++index) {
            const auto [known, is_new] = indexes.try_emplace(tasks[index].worker, phase.workers.size());
            if (is_new) phase.workers.push_back({.first_task = index});
            PoolPhase::Worker& worker = phase.workers[phase.tasks[index].worker = known->second];
            worker.last_task = index;
            ++worker.task_count;
        }
        return phase;
    }

    // False if it is no pool.
    bool classify(PoolPhase& phase) const {
        if (phase.workers.size() < 2 || phase.tasks.size() == phase.workers.size()) return false;
        if (dismisses_early(phase)) phase.shares = PoolPhase::Shares::fixed;
        if (phase.has_master() ? keeps_workers_waiting(phase) : phase.shares == PoolPhase::Shares::fixed) return false;
        return is_reproduced(graph_, phase);
    }

    Ns asked_ns(const PoolTask& task) const {
        const Ns ns = graph_.at(task.ask != PoolTask::none ? task.ask : task.take).entry_ns;
        return task.hand_out != PoolTask::none ? std::min(ns, graph_.at(task.hand_out).entry_ns) : ns;
    }

    // Whether a worker got nothing, and another that asked later still did. A counter has answered by the end of the
    // call that follows.
    bool dismisses_early(const PoolPhase& phase) const {
        Ns last_asked_ns = INT64_MIN;
        for (const PoolTask& task : phase.tasks) last_asked_ns = std::max(last_asked_ns, asked_ns(task));
        return std::ranges::any_of(phase.workers, [&](const PoolPhase::Worker& worker) {
            const PoolTask& last = phase.tasks[worker.last_task];
            return graph_.at(phase.has_master() ? last.receipt : last.report + 1).exit_ns < last_asked_ns;
        });
    }

    // How long the strand has waited until a time between those two calls.
    Ns waited_until(std::uint32_t first, std::uint32_t last, Ns ns) const {
        while (first < last) {
            const std::uint32_t middle = last - (last - first) / 2;
            graph_.at(middle).entry_ns <= ns ? first = middle : last = middle - 1;
        }
        const Call& call = graph_.at(first);
        return call.waited_before_ns + (call.wait() & Interval{call.entry_ns, ns}).length();
    }

    // A master that takes its workers in a fixed order waits for one while another has asked.
    bool keeps_workers_waiting(const PoolPhase& phase) const {
        const double most_ns = mean_busy_ns(phase.tasks) / 10;
        const auto is_ignored = [&](const PoolTask& task) {
            const Ns ns = graph_.at(task.hand_out).waited_before_ns -
                          waited_until(phase.tasks.front().hand_out, task.hand_out, asked_ns(task));
            return static_cast<double>(ns) > most_ns;
        };
        return 10 * std::ranges::count_if(phase.tasks, is_ignored) > std::ssize(phase.tasks);
    }

    const CallGraph& graph_;
};

class PhaseFinder {
public:
    PhaseFinder(CallGraph& graph, const CallPaths& paths, LargeArray<double>& scratch)
        : graph_(graph), receivers_(scratch), sources_(graph.strands.size() + 1) {
        for (const Place& place : graph.places) {
            const std::string_view name = place.kind == Place::Kind::call
                                              ? paths.names()[paths.callee_of(place.before)].text
                                              : std::string_view{};
            fetches_.push_back(name == "MPI_Fetch_and_op" || name.starts_with("MPI_Get_accumulate") ||
                               name.starts_with("MPI_Rget_accumulate"));
        }
    }

    std::vector<PoolPhase> find() && {
        find_receivers();
        const bool has_counters = std::ranges::count(fetches_, true) != 0;
        Sweep sweep{graph_.store};
        for (CallId id = 0; id < graph_.calls.size(); ++id) {
            sweep.reach(id);
            const Call& call = graph_.calls[id];
            if (const Call* sender = last_sender_to(call)) {
                if (const auto task = task_sent(*sender, call)) add(sources_[sender->strand], *task);
            }
            if (has_counters && is_fetch(call.position)) {
                if (const auto task = task_fetched(call)) add(sources_.back(), *task);
            }
        }
        std::vector<PoolPhase> phases;
        for (Source& source : sources_) {
            close(source);
            for (std::size_t next = 1; next <= source.phases.size(); ++next)
                add_latecomers(source.phases[next - 1],
                               next < source.phases.size() ? source.phases[next].tasks[0].hand_out : PoolTask::none);
            const bool is_on_demand = std::ranges::any_of(source.phases, shows_demand);
            for (PoolPhase& phase : source.phases) {
                if (!is_on_demand && phase.shares != PoolPhase::Shares::fixed) phase.shares = PoolPhase::Shares::even;
                // With so few tasks, the blame tells more than a comparison of the workers would.
                if (phase.shares != PoolPhase::Shares::even || phase.tasks.size() >= 4 * phase.workers.size())
                    phases.push_back(std::move(phase));
            }
        }
        return phases;
    }

private:
    // A master, or all counters.
    struct Source {
        std::vector<PoolTask> open_tasks;
        std::map<std::uint32_t, std::uint32_t> ends;  // of each worker's last one among them
        std::vector<PoolPhase> phases;
    };

    // A call's messages to and from one strand.
    struct Contact {
        bool takes = false, is_with_others = false;
        std::uint32_t receipt = PoolTask::none;
    };

    // Shares that differ by one task are as likely to be fixed.
    static bool shows_demand(const PoolPhase& phase) {
        const auto [least, most] = std::ranges::minmax(phase.workers, {}, &PoolPhase::Worker::task_count);
        const std::uint32_t least_count = phase.latecomers.empty() ? least.task_count : 0;
        return phase.shares != PoolPhase::Shares::fixed && most.task_count >= least_count + 2;
    }

    // The master receives their questions where it receives the reports, and answers before its call at `end`.
    void add_latecomers(PoolPhase& phase, std::uint32_t end) const {
        if (!phase.has_master() || phase.shares == PoolPhase::Shares::fixed) return;
        const PoolTask& last = phase.tasks.back();
        const Call& last_hand_out = graph_.at(last.hand_out);
        const std::uint32_t master = last_hand_out.strand;
        const Ns last_asked_ns = graph_.at(last.ask != PoolTask::none ? last.ask : last.take).entry_ns;
        std::set<std::uint32_t> known;
        for (const PoolPhase::Worker& worker : phase.workers)
            known.insert(graph_.at(phase.tasks[worker.first_task].take).strand);
        end = std::min(end, graph_.strands[master].end - 1);
        for (std::uint32_t position = last.hand_out + 1; position < end; ++position) {
            const Call& receipt = graph_.at(position);
            if (receipt.first_dependency != Dependency::none &&
                graph_.dependencies[receipt.first_dependency].kind == Wait::Kind::collective)
                return;
            const Call* ask = last_sender_to(receipt);
            if (ask == nullptr || site_of(position) != site_of(last.receipt) || !known.insert(ask->strand).second)
                continue;
            const Call* answer = last_sender_to(graph_.at(ask->position + 1));
            if (answer != nullptr && answer->strand == master && answer->position > position &&
                answer->position < end && ask->entry_ns >= last_asked_ns)
                phase.latecomers.push_back(ask->position);
        }
    }

    // Of a probe and the receive after it, the probe.
    void find_receivers() {
        Sweep sweep{graph_.store};
        for (CallId id = 0; id < graph_.calls.size(); ++id) {
            sweep.reach(id);
            receivers_[id] = no_call;
        }
        for (CallId id = graph_.calls.size(); id-- > 0;) {
            sweep.reach(id);
            graph_.visit_dependencies(graph_.calls[id], [&](const Dependency& dependency) {
                if (is_message(dependency)) receivers_[dependency.target] = id;
            });
        }
    }
    CallId receiver_of(CallId sender) const { return static_cast<CallId>(receivers_[sender]); }

    // Null unless it has messages from exactly one strand.
    const Call* last_sender_to(const Call& call) const {
        const Call* last = nullptr;
        bool has_several = false;
        graph_.visit_dependencies(call, [&](const Dependency& dependency) {
            if (has_several || !is_message(dependency)) return;
            const Call& sender = graph_.calls[dependency.target];
            has_several = last != nullptr && last->strand != sender.strand;
            if (last == nullptr || sender.position > last->position) last = &sender;
        });
        return has_several ? nullptr : last;
    }

    SiteId site_of(std::uint32_t position) const {
        return graph_.activities[graph_.own_activity(graph_.by_strand[position])].site;
    }

    bool is_fetch(std::uint32_t position) const { return fetches_[graph_.sites[site_of(position)].place]; }

    Contact contact_of(std::uint32_t position, std::uint32_t master) const {
        const Call& call = graph_.at(position);
        Contact contact{.is_with_others = call.is_unknown || call.role >= Call::Role::start};
        graph_.visit_dependencies(call, [&](const Dependency& dependency) {
            if (dependency.kind == Wait::Kind::collective) contact.is_with_others = true;
            if (!is_message(dependency)) return;
            (graph_.calls[dependency.target].strand == master ? contact.takes : contact.is_with_others) = true;
        });
        if (const CallId receiver = receiver_of(graph_.by_strand[position]); receiver != no_call) {
            contact.receipt = graph_.calls[receiver].position;
            contact.is_with_others |= graph_.calls[receiver].strand != master;
        }
        return contact;
    }

    // A task and a report may each take several messages. The task begins with the first, and the last report asks for
    // more.
    std::optional<PoolTask> task_sent(const Call& hand_out, const Call& take) const {
        const std::uint32_t master = hand_out.strand;
        PoolTask task{.worker = take.strand, .take = take.position, .hand_out = hand_out.position};
        for (std::uint32_t position = take.position + 1; position-- > graph_.strands[take.strand].begin;) {
            const Contact contact = contact_of(position, master);
            if (contact.is_with_others && position == take.position) return std::nullopt;
            if (contact.is_with_others) break;
            if (contact.takes && position != take.position && contact.receipt == PoolTask::none) return std::nullopt;
            if (contact.receipt == PoolTask::none) continue;
            task.ask = position;
            task.ask_receipt = contact.receipt;
            break;
        }
        // The end of the strand stops this.
        for (std::uint32_t position = take.position + 1;; ++position) {
            const Contact contact = contact_of(position, master);
            if (contact.is_with_others) break;
            if (contact.receipt != PoolTask::none) {
                task.report = task.end = position;
                task.receipt = contact.receipt;
            }
            if (!contact.takes || task.receipt == PoolTask::none) continue;
            task.end = position;
            break;
        }
        return task.receipt != PoolTask::none ? std::optional{task} : std::nullopt;
    }

    std::optional<PoolTask> task_fetched(const Call& take) const {
        for (std::uint32_t next = take.position + 1; !contact_of(next, PoolTask::none).is_with_others; ++next) {
            if (is_fetch(next))
                return PoolTask{.worker = take.strand, .take = take.position, .report = next, .end = next};
        }
        return std::nullopt;
    }

    // The word that nothing is left may also be followed by the next phase's first task, with no question between.
    void skip_dismissal(PoolTask& task) const {
        const Call& first = graph_.at(task.take);
        for (std::uint32_t position = task.take + 1; position < task.report; ++position) {
            const Call& call = graph_.at(position);
            const auto after_ns = static_cast<double>(busy_between(call, graph_.at(task.end)));
            const Ns before_ns = busy_between(first, call);
            if (before_ns > call.wait().length() && static_cast<double>(before_ns) > least_task_share * after_ns)
                continue;
            if (const Call* sender = last_sender_to(call)) {
                task.take = position;
                task.hand_out = sender->position;
            }
        }
    }

    void add(Source& source, const PoolTask& task) {
        // Two ranks that only answer each other would fill the memory.
        constexpr std::size_t most_of_lone_worker = 4096;
        const auto known = source.ends.find(task.worker);
        const bool is_lone = source.ends.size() == 1 && source.open_tasks.size() > most_of_lone_worker;
        if (is_lone || (known != source.ends.end() && task.take != known->second)) close(source);
        source.open_tasks.push_back(task);
        if (task.hand_out != PoolTask::none) skip_dismissal(source.open_tasks.back());
        source.ends[task.worker] = task.end;
    }

    void close(Source& source) const {
        if (source.ends.size() >= 2 && source.open_tasks.size() > source.ends.size())
            PhaseJudge{graph_}.add_phases(std::move(source.open_tasks), source.phases);
        source.open_tasks.clear();
        source.ends.clear();
    }

    CallGraph& graph_;
    LargeArray<double>& receivers_;  // by the call that sends
    std::vector<bool> fetches_;      // by place
    std::vector<Source> sources_;    // by strand, and last the counters
};

}  // namespace

std::vector<PoolPhase> find_pool_phases(CallGraph& graph, const CallPaths& paths, LargeArray<double>& scratch) {
    return PhaseFinder{graph, paths, scratch}.find();
}

}  // namespace weft::analysis
