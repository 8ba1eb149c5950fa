#include "analysis/causes/strands.hpp"

#include <map>
#include <set>

namespace weft::analysis {
namespace {

struct ThreadUse {
    std::size_t main = 0;             // the first thread of its rank
    std::vector<std::size_t> others;  // of a first thread
    std::set<std::size_t> recent;     // those of them that a sweep has to look at
    Ns first_ns = INT64_MAX, last_ns = INT64_MIN, inside_ns = 0;
    bool overlaps_main = false, is_listener = false;
    bool overlaps = false;  // a call of another thread that is no listener
};

void find_listeners(CallGraph& graph, std::vector<ThreadUse>& threads) {
    Sweep sweep{graph.store};
    for (CallId id = 0; id < graph.calls.size(); ++id) {
        sweep.reach(id);
        const Call& call = graph.calls[id];
        ThreadUse& thread = threads[call.strand];
        thread.overlaps_main |= call.entry_ns < threads[thread.main].last_ns;
        for (const std::size_t other : thread.recent)
            threads[other].overlaps_main |= call.entry_ns < threads[other].last_ns;
        thread.recent.clear();
        if (call.strand != thread.main) threads[thread.main].recent.insert(call.strand);
        thread.first_ns = std::min(thread.first_ns, call.entry_ns);
        thread.last_ns = std::max(thread.last_ns, call.exit_ns);
        thread.inside_ns += call.exit_ns - call.entry_ns;
    }
    for (std::size_t index = 0; index < threads.size(); ++index) {
        ThreadUse& thread = threads[index];
        const bool only_idles = thread.inside_ns >= (thread.last_ns - thread.first_ns) / 20 * 19;
        thread.is_listener =
            index != thread.main && only_idles && (thread.overlaps_main || graph.threads[index].only_receives);
    }
}

void find_overlaps(CallGraph& graph, std::vector<ThreadUse>& threads) {
    std::vector<const Call*> last_to_end(threads.size());  // by first thread
    Sweep sweep{graph.store};
    for (CallId id = 0; id < graph.calls.size(); ++id) {
        sweep.reach(id);
        const Call& call = graph.calls[id];
        ThreadUse& thread = threads[call.strand];
        if (thread.is_listener) continue;
        const Call*& other = last_to_end[thread.main];
        if (other != nullptr && other->strand != call.strand && call.entry_ns < other->exit_ns)
            thread.overlaps = threads[other->strand].overlaps = true;
        if (other == nullptr || call.exit_ns > other->exit_ns) other = &call;
    }
}

// Short calls seldom overlap, even if threads run side by side. Where some do, the program is of that kind, and so are
// all threads whose calls alternate.
void mark_alternating(CallGraph& graph, std::vector<ThreadUse>& threads) {
    for (ThreadUse& thread : threads) thread.recent.clear();
    Sweep sweep{graph.store};
    for (CallId id = 0; id < graph.calls.size(); ++id) {
        sweep.reach(id);
        const Call& call = graph.calls[id];
        ThreadUse& thread = threads[call.strand];
        if (thread.is_listener) continue;
        // The threads between their first and last calls.
        std::set<std::size_t>& recent = threads[thread.main].recent;
        std::erase_if(recent, [&](std::size_t other) { return threads[other].last_ns <= call.entry_ns; });
        for (const std::size_t other : recent) {
            if (other != call.strand) thread.overlaps = threads[other].overlaps = true;
        }
        if (call.strand != thread.main) recent.insert(call.strand);
    }
}

// Threads that never overlap another join the one that ends last, for which they are the likeliest to have waited.
void assign_threads(CallGraph& graph) {
    std::vector<ThreadUse> threads(graph.threads.size());
    std::map<std::int32_t, std::size_t> mains;
    for (std::size_t index = 0; index < threads.size(); ++index) {
        threads[index].main = mains.try_emplace(graph.threads[index].rank, index).first->second;
        if (threads[index].main != index) threads[threads[index].main].others.push_back(index);
    }
    if (mains.size() != threads.size()) {
        find_listeners(graph, threads);
        find_overlaps(graph, threads);
        if (std::ranges::any_of(threads, &ThreadUse::overlaps)) mark_alternating(graph, threads);
    }
    for (const auto& [rank, main] : mains) {
        std::size_t host = main;
        for (const std::size_t other : threads[main].others) {
            if (!threads[main].overlaps && threads[other].overlaps &&
                (host == main || threads[other].last_ns > threads[host].last_ns))
                host = other;
        }
        const auto first = graph.threads[main].strand = static_cast<std::uint32_t>(graph.strands.size());
        graph.strands.push_back({.rank = rank, .main = first});
        for (const std::size_t other : threads[main].others) {
            const bool is_apart = threads[other].is_listener || (threads[other].overlaps && other != host);
            graph.threads[other].strand = is_apart ? static_cast<std::uint32_t>(graph.strands.size()) : first;
            if (is_apart)
                graph.strands.push_back({.rank = rank, .main = first, .is_listener = threads[other].is_listener});
        }
    }
}

// A thread's own account of its work may be of a longer time, in which another thread of the strand has made calls.
void fit_work(CallGraph& graph, CallId id, Ns length_ns) {
    double sum = 0;
    for (auto [index, end] = graph.work_before(id); index < end; ++index) sum += graph.activities[index].ns;
    for (auto [index, end] = graph.work_before(id); index < end; ++index) {
        float& ns = graph.activities[index].ns;
        ns = static_cast<float>(static_cast<double>(length_ns) * (sum > 0 ? ns / sum : 1));
    }
}

}  // namespace

void make_strands(CallGraph& graph) {
    assign_threads(graph);
    std::vector<std::uint32_t> sizes(graph.strands.size(), 1);
    for (const CallGraph::Thread& thread : graph.threads) sizes[thread.strand] += thread.call_count;
    std::uint32_t total = 0;
    for (std::size_t index = 0; index < sizes.size(); ++index) {
        graph.strands[index].begin = graph.strands[index].end = total;
        total += sizes[index];
    }
    graph.by_strand.grow_to(total);

    struct Last {
        CallId call = no_call;
        Ns exit_ns = 0;
    };
    std::vector<Last> lasts(graph.strands.size());
    const auto place = [&](CallId id) {
        Call& call = graph.calls[id];
        call.position = graph.strands[call.strand].end++;
        graph.by_strand[call.position] = id;
        lasts[call.strand] = {id, call.exit_ns};
    };
    const bool has_shared_strands = graph.strands.size() != graph.threads.size();
    Sweep sweep{graph.store};
    for (CallId id = 0, count = graph.calls.size(); id < count; ++id) {
        sweep.reach(id);
        Call& call = graph.calls[id];
        call.strand = graph.threads[call.strand].strand;
        if (const Last& last = lasts[call.strand]; last.call != no_call && has_shared_strands) {
            call.entry_ns = std::max(call.entry_ns, last.exit_ns);
            call.exit_ns = std::max(call.exit_ns, call.entry_ns);
            fit_work(graph, id, call.entry_ns - last.exit_ns);
        }
        call.ready_ns = call.entry_ns;
        place(id);
    }
    for (std::uint32_t strand = 0; strand < lasts.size(); ++strand) {
        const auto [last, ns] = lasts[strand];
        const SiteId site = graph.activities[graph.own_activity(last)].site;
        place(graph.calls.append({.entry_ns = ns,
                                  .ready_ns = ns,
                                  .exit_ns = ns,
                                  .strand = strand,
                                  .first_activity = graph.activities.append({site}),
                                  .role = Call::Role::end_of_strand}));
    }
}

}  // namespace weft::analysis
