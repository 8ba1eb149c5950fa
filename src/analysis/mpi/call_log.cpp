#include "analysis/mpi/call_log.hpp"

#include <span>
#include <utility>

namespace weft::analysis {

CallLog::Thread& CallLog::thread_of(const MpiCall& call) {
    if (call.track >= threads_.size()) [[unlikely]]
        threads_.resize(call.track + 1);
    Thread& thread = threads_[call.track];
    if (thread.graph != nullptr) [[likely]]
        return thread;
    const std::uint32_t origin = call.rank.origin;
    std::unique_ptr<CallGraph>& graph = jobs_[origin].graph;
    if (!graph) graph = std::make_unique<CallGraph>(origin, store_, call.ns, ranges_[origin], jobs_[origin].hosts);
    thread.graph = graph.get();
    thread.index = static_cast<std::uint32_t>(thread.graph->threads.size());
    thread.graph->threads.push_back({call.rank.number});
    thread.since_ns = thread.graph->time_of(call.ns);
    return thread;
}

CallLog::Function CallLog::function_of(NameId name) {
    if (name >= functions_.size()) [[unlikely]]
        functions_.resize(name + 1);
    if (functions_[name] != Function::unclassified) [[likely]]
        return functions_[name];
    const std::string_view text = names_[name].text;
    const bool is_poll = text.starts_with("MPI_Test") || text.starts_with("MPI_Request_get_status") ||
                         text == "MPI_Iprobe" || text == "MPI_Improbe" || text == "MPI_Win_test" ||
                         text == "MPI_Parrived";
    Function& function = functions_[name] = is_poll ? Function::poll : Function::other;
    if (text == "MPI_Init" || text == "MPI_Init_thread") function = Function::start;
    if (text == "MPI_Finalize") function = Function::finalize;
    if (text.starts_with("MPI_Buffer_detach")) function = Function::detach;
    return function;
}

// Whether the first thread works or waits for the others, its rank spends that time in the parallel region.
PathId CallLog::place_of(PathId path) const {
    while (names_.has_openmp() && path != Path::none &&
           names_[names_.paths()[path].name].openmp_role >= OpenMpRole::work)
        path = names_.paths()[path].parent;
    return path;
}

void CallLog::work_until(Thread& thread, Ns ns) {
    if (ns <= thread.since_ns) return;
    const Ns length = ns - std::exchange(thread.since_ns, ns);
    if (thread.has_lost || thread.is_paused) {
        thread.unknown_ns += length;
        return;
    }
    auto& work = thread.work;
    constexpr std::size_t most_searched = 8;
    for (auto known = work.rbegin(); known != work.rend() && known - work.rbegin() < Ns{most_searched}; ++known) {
        if (known->first != thread.path) continue;
        known->second += length;
        return;
    }
    work.emplace_back(thread.path, length);
    if (work.size() < 2 * thread.merged_size + 8 * most_searched) return;
    std::ranges::sort(work);
    auto kept = work.begin();
    for (const auto& part : std::span{work}.subspan(1)) {
        if (part.first == kept->first) {
            kept->second += part.second;
        } else {
            *++kept = part;
        }
    }
    work.erase(kept + 1, work.end());
    thread.merged_size = work.size();
}

SiteId CallLog::add_activity(Thread& thread, Place place, Ns ns) {
    CallGraph& graph = *thread.graph;
    auto& places = jobs_[graph.origin].places;
    auto known = places.find(place);
    if (known == places.end()) [[unlikely]] {
        known = places.emplace(place, graph.places.size()).first;
        const auto callee = [&](CallSiteId id) { return id != Place::no_site ? paths_.callee_of(id) : id; };
        graph.places.emplace_back(place).callees = pair_key(callee(place.after), callee(place.before));
    }
    auto site = thread.sites.find(known->second);
    if (site == thread.sites.end()) [[unlikely]] {
        site = thread.sites.emplace(known->second, graph.sites.size()).first;
        graph.sites.push_back({known->second, thread.index});
    }
    graph.activities.append({site->second, static_cast<float>(ns)});
    return site->second;
}

Stalls& CallLog::stalls_of_last_call(const Thread& thread) {
    CallGraph& graph = *thread.graph;
    graph.stalls.grow_to(graph.calls.size());
    return graph.stalls[thread.last];
}

void CallLog::stall_in_call(const Thread& thread, Ns ns) {
    CallGraph& graph = *thread.graph;
    graph.sites[graph.activities[graph.own_activity(thread.last)].site].ready_ns += static_cast<double>(ns);
    stalls_of_last_call(thread).in_call_ns += static_cast<float>(ns);
}

// Each goes to the activity in its region, or else to the longest. So does the time without a core.
void CallLog::add_samples(Thread& thread, std::uint32_t first_activity) {
    constexpr std::size_t most_sums = 4'000'000;
    CallGraph& graph = *thread.graph;
    FlatMap<std::uint64_t, SiteId> by_path;
    const Activity* longest = nullptr;
    for (std::uint32_t index = first_activity; index < graph.activities.size(); ++index) {
        const Activity& activity = graph.activities[index];
        if (graph.place_of(activity).kind != Place::Kind::work) continue;
        if (longest == nullptr || activity.ns > longest->ns) longest = &activity;
        if (index != first_activity) by_path[graph.place_of(activity).path] = activity.site;
    }
    if (longest != nullptr) {
        graph.sites[longest->site].ready_ns += static_cast<double>(thread.ready_ns);
        if (thread.ready_ns != 0) stalls_of_last_call(thread).in_work_ns = static_cast<float>(thread.ready_ns);
        const Activity& first = graph.activities[first_activity];
        for (const Sample& sample : thread.samples) {
            const auto own = by_path.find(sample.outer_path);
            const bool is_of_first = graph.place_of(first).path == sample.outer_path;
            const SiteId site = is_of_first ? first.site : own != by_path.end() ? own->second : longest->site;
            FrameId frame = sample.frame;
            while (graph.samples.size() >= most_sums && frame != no_frame &&
                   !graph.samples.contains(pair_key(site, frame)))
                frame = paths_[frame].caller;
            graph.samples[pair_key(site, frame)].add(static_cast<double>(sample.cpu_ns));
        }
    }
    thread.samples.clear();
    thread.ready_ns = 0;
}

// The moments between the edges of regions would double the graph, and tell nothing.
void CallLog::add_work(Thread& thread, CallSiteId next_site) {
    const std::uint32_t first_activity = thread.graph->activities.size();
    if (thread.work.empty() && thread.unknown_ns == 0) thread.work.emplace_back(thread.path, 0);
    if (!thread.work.empty()) {
        Ns& longest_ns = std::ranges::max_element(thread.work, {}, &std::pair<PathId, Ns>::second)->second;
        const Ns polls_ns = std::min(thread.polls_ns, longest_ns), least_ns = std::min<Ns>(longest_ns / 2, 1000);
        for (auto& [path, ns] : thread.work) {
            if (ns < least_ns) longest_ns += std::exchange(ns, 0);
        }
        longest_ns -= polls_ns;
        for (const auto& [path, ns] : thread.work) {
            if (ns != 0 || &ns == &longest_ns)
                add_activity(thread, {Place::Kind::work, path, thread.previous_site, next_site}, ns);
        }
        if (polls_ns != 0)
            add_activity(thread, {Place::Kind::polls, thread.path, Place::no_site, thread.poll_site}, polls_ns);
    }
    if (thread.unknown_ns != 0) add_activity(thread, {}, thread.unknown_ns);
    if (!thread.samples.empty() || thread.ready_ns != 0) add_samples(thread, first_activity);
    thread.work.clear();
    thread.merged_size = 0;
    thread.polls_ns = thread.unknown_ns = 0;
    thread.has_lost = false;
}

void CallLog::begin(Thread& thread, const MpiCall& call, Ns ns) {
    CallGraph& graph = *thread.graph;
    work_until(thread, ns);
    const bool is_poll = function_of(call.name) == Function::poll;
    thread.last = graph.calls.append({.entry_ns = thread.since_ns,
                                      .exit_ns = thread.since_ns,
                                      .strand = thread.index,
                                      .first_activity = graph.activities.size(),
                                      .is_chosen = call.is_chosen,
                                      .is_in_chosen_stream = call.is_in_chosen_stream,
                                      .is_poll = is_poll});
    graph.chooses_all &= call.is_chosen;
    graph.has_polls |= is_poll;
    ++graph.threads[thread.index].call_count;
    if (function_of(call.name) == Function::detach) [[unlikely]] {
        graph.threads[thread.index].detach = thread.last;
        graph.calls[thread.last].role = Call::Role::transfer;
    }
    add_work(thread, call.site);
    add_activity(thread, {Place::Kind::call, call.outer_path, Place::no_site, call.site}, 0);
    (is_poll ? thread.poll_site : thread.previous_site) = call.site;
    thread.is_in_last = true;
    sweep_.reach(++call_count_);
}

void CallLog::end(Thread& thread, Ns ns) {
    Call& call = thread.graph->calls[thread.last];
    thread.since_ns = call.exit_ns = std::max(ns, call.exit_ns);
    call.is_open = thread.is_in_last = false;
}

// A loop may be held up for a moment, as when its thread is preempted.
bool CallLog::continue_loop(Thread& thread, Ns ns) {
    if (thread.last == no_call || thread.has_lost || thread.unknown_ns != 0) return false;
    Call& last = thread.graph->calls[thread.last];
    constexpr Ns least_gap_ns = 2000;
    const Ns length_ns = last.exit_ns - last.entry_ns;
    const Ns most_gap_ns = last.is_loop ? std::max(length_ns / 4, least_gap_ns) : least_gap_ns;
    if (!last.is_poll || last.role != Call::Role::other || last.is_unknown || ns - last.exit_ns > most_gap_ns)
        return false;
    thread.work.clear();
    thread.samples.clear();
    thread.polls_ns = thread.ready_ns = 0;
    last.exit_ns = std::max(last.exit_ns, ns);
    last.is_loop = last.is_open = thread.is_in_last = true;
    return true;
}

// Whether the thread has mostly slept between polls, from its last call to this time.
bool CallLog::is_dozing(const Thread& thread, Ns ns) {
    if (thread.asleep_ns == 0) return false;
    const Call& last = thread.graph->calls[thread.last];
    return last.is_poll && thread.asleep_ns > static_cast<std::uint64_t>(Interval{last.exit_ns, ns}.length()) / 3 * 2;
}

void CallLog::enter(const MpiCall& call) {
    Thread& thread = thread_of(call);
    const Ns ns = thread.graph->time_of(call.ns);
    if (thread.is_in_last) [[unlikely]] {
        // A call that has nothing to wait for has spent its time in the callback.
        const Call& outer = thread.graph->calls[thread.last];
        end(thread, outer.role != Call::Role::other ? ns : outer.entry_ns);
    }
    thread.path = place_of(call.outer_path);
    thread.entered.push_back(call);
    const bool polls_again = call.site == thread.poll_site;
    if (thread.doze && polls_again) take_back_doze(thread);
    thread.doze.reset();
    const Ns last_exit_ns = thread.last != no_call ? thread.graph->calls[thread.last].exit_ns : ns;
    const bool has_dozed = is_dozing(thread, ns);
    thread.asleep_ns = 0;
    if (function_of(call.name) == Function::poll && continue_loop(thread, ns)) return;
    begin(thread, call, ns);
    // Polls that find nothing are only counted, so this one has found what they were looking for.
    if (has_dozed && polls_again) begin_doze(thread, last_exit_ns);
}

// Makes the last call begin that much sooner, at the cost of the work before it.
void CallLog::begin_doze(Thread& thread, Ns since_ns) {
    CallGraph& graph = *thread.graph;
    Call& call = graph.calls[thread.last];
    auto [longest, end] = graph.work_before(thread.last);
    for (std::uint32_t index = longest; index < end; ++index) {
        if (graph.activities[index].ns > graph.activities[longest].ns) longest = index;
    }
    Activity& activity = graph.activities[longest];
    if (graph.place_of(activity).kind != Place::Kind::work) return;
    const Ns ns = std::clamp<Ns>(call.entry_ns - since_ns, 0, static_cast<Ns>(activity.ns));
    activity.ns -= static_cast<float>(ns);
    call.entry_ns -= ns;
    call.is_loop = true;
    thread.doze = {longest, ns};
}

// The loop goes on although its poll has found something, so it has not been waiting for that.
void CallLog::take_back_doze(Thread& thread) {
    Call& call = thread.graph->calls[thread.last];
    thread.graph->activities[thread.doze->activity].ns += static_cast<float>(thread.doze->ns);
    call.entry_ns += thread.doze->ns;
    call.is_loop = false;
}

void CallLog::leave(TrackId track, Int128 ns, bool is_known) {
    Thread& thread = threads_[track];
    const MpiCall entered = thread.entered.back();
    if (!thread.is_in_last) begin(thread, entered, thread.since_ns);
    thread.entered.pop_back();
    thread.path = place_of(entered.outer_path);
    Call& call = thread.graph->calls[thread.last];
    end(thread, is_known ? thread.graph->time_of(ns) : call.exit_ns);
    call.is_unknown |= !is_known;
    thread.has_lost |= !is_known;
    if (const Function function = function_of(entered.name); function == Function::start) {
        call.role = Call::Role::start;
        call.entry_ns = call.exit_ns;
    } else if (function == Function::finalize) {
        call.role = Call::Role::finalize;
        call.exit_ns = call.entry_ns;
        call.is_unknown = false;
        thread.finalizing = thread.last;
    }
}

void CallLog::move(TrackId track, Int128 ns, PathId path) {
    Thread* thread = find(track);
    if (thread == nullptr) return;
    if (!thread->is_in_last) work_until(*thread, thread->graph->time_of(ns));
    thread->path = place_of(path);
}

void CallLog::add_polls(const Transfer& polls) {
    Thread* thread = find(polls.moment.track);
    if (thread == nullptr || thread->is_in_last || thread->poll_site == Place::no_site) return;
    CallGraph& graph = *thread->graph;
    const Int128 end_ns = polls.moment.ns - polls.polls.age_ns;
    const Interval run{graph.time_of(end_ns - polls.polls.length_ns), graph.time_of(end_ns)};
    const auto inside_ns = static_cast<Ns>(std::min<std::uint64_t>(polls.polls.inside_ns, run.length()));
    thread->asleep_ns += polls.polls.asleep_ns;
    // One slow poll, as when data comes in, does not make a tight loop of one that sleeps.
    if (inside_ns == 0 || inside_ns < run.length() / 3 || is_dozing(*thread, run.end)) {
        thread->polls_ns = std::min(thread->polls_ns + inside_ns, Ns{1} << 60);
        return;
    }
    thread->asleep_ns = 0;
    thread->doze.reset();
    // The time without a core is read only after the loop.
    const Ns stall_ns = std::min(thread->ready_ns, run.length());
    thread->ready_ns -= stall_ns;
    if (!continue_loop(*thread, run.begin)) {
        const Call& last = graph.calls[thread->last];
        const MpiCall poll{polls.rank,
                           polls.moment.track,
                           paths_.callee_of(thread->poll_site),
                           thread->poll_site,
                           thread->path,
                           0,
                           last.is_chosen,
                           last.is_in_chosen_stream};
        // Regions that it has entered since are no reason to move the loop.
        thread->since_ns = std::max(std::min(thread->since_ns, run.begin), last.exit_ns);
        begin(*thread, poll, run.begin);
        graph.calls[thread->last].is_loop = true;
    }
    if (stall_ns > 0) stall_in_call(*thread, stall_ns);
    end(*thread, run.end);
}

// A thread that never calls MPI again must not gather them for good.
void CallLog::add_sample(const Sample& sample) {
    constexpr std::size_t most_kept = 1 << 16;
    Thread* thread = find(sample.track);
    if (thread == nullptr) return;
    thread->graph->all_samples.add(static_cast<double>(sample.cpu_ns));
    if (thread->is_in_last || sample.frame == no_frame) return;
    std::vector<Sample>& samples = thread->samples;
    samples.emplace_back(sample).outer_path = place_of(sample.outer_path);
    if (samples.size() < most_kept) return;
    for (std::size_t index = 0; index < most_kept / 2; ++index) {
        const std::int64_t cpu_ns = samples[2 * index].cpu_ns + samples[2 * index + 1].cpu_ns;
        (samples[index] = samples[2 * index + MixingHash{}(index) % 2]).cpu_ns = cpu_ns;
    }
    samples.resize(most_kept / 2);
}

void CallLog::lack_core(TrackId track, Int128 ns, Ns ready_ns) {
    Thread* thread = find(track);
    if (thread == nullptr) return;
    CallGraph& graph = *thread->graph;
    const Ns end_ns = graph.time_of(ns);
    graph.threads[thread->index].ready_ns += static_cast<double>(
        (Interval{std::max<Ns>(end_ns - ready_ns, graph.calls[0].exit_ns), end_ns} & graph.range).length());
    const Call& last = graph.calls[thread->last];
    if (thread->is_in_last) return stall_in_call(*thread, std::min(ready_ns, end_ns - last.entry_ns));
    // Readings are at least this far apart. So one after work may cover the calls before it, in which a rank that
    // shares its core gives it up.
    constexpr Ns reading_period_ns = 100'000;
    if (graph.stalls_of(thread->last).in_call_ns == 0 && thread->ready_ns == 0) {
        const Ns in_calls_ns = std::min(ready_ns, reading_period_ns);
        stall_in_call(*thread, std::min(in_calls_ns, last.exit_ns - last.entry_ns));
        ready_ns -= in_calls_ns;
    }
    thread->ready_ns = std::min(thread->ready_ns + ready_ns, end_ns - last.exit_ns);
}

void CallLog::lose(TrackId track) {
    Thread* thread = find(track);
    if (thread == nullptr) return;
    thread->has_lost = true;
    if (thread->is_in_last) thread->graph->calls[thread->last].is_unknown = true;
}

void CallLog::set_paused(TrackId track, Int128 ns, bool is_paused) {
    Thread* thread = find(track);
    if (thread == nullptr) return;
    if (!thread->is_in_last) work_until(*thread, thread->graph->time_of(ns));
    thread->is_paused = is_paused;
    thread->graph->has_pauses = true;
}

CallId CallLog::use(TrackId track, Call::Role role) {
    Thread* thread = find(track);
    if (thread == nullptr || thread->entered.empty()) return no_call;
    if (!thread->is_in_last) [[unlikely]]
        begin(*thread, thread->entered.back(), thread->since_ns);
    Call& call = thread->graph->calls[thread->last];
    call.role = std::max(call.role, role);
    return thread->last;
}

std::string_view CallLog::name_of_call(TrackId track) const {
    if (track >= threads_.size() || threads_[track].entered.empty()) return {};
    return names_[threads_[track].entered.back().name].text;
}

void CallLog::note_sending(TrackId track) {
    if (const Thread* thread = find(track)) thread->graph->threads[thread->index].only_receives = false;
}

std::vector<CallId> CallLog::finalizing_calls(std::uint32_t origin) const {
    std::vector<CallId> calls;
    for (const Thread& thread : threads_) {
        if (thread.finalizing != no_call && thread.graph->origin == origin) calls.push_back(thread.finalizing);
    }
    return calls;
}

}  // namespace weft::analysis
