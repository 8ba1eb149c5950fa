#include "analysis/model/threads.hpp"

#include <fmt/core.h>
#include <weft/trace.h>

#include <filesystem>
#include <utility>

#include "schema/query.hpp"
#include "support/glob.hpp"

namespace weft::analysis {
namespace {

// Linux gives the first PID namespace this inode. Its ids are the kernel's own.
constexpr std::int64_t first_pid_namespace = 0xEFFFFFFC;

template <typename Value>
std::optional<Value> find_entry(const reader::Origin& origin, const std::vector<RuleBook::Use>& uses,
                                std::vector<std::string> RuleFile::*names) {
    for (const RuleBook::Use& use : uses) {
        for (const std::string& name : use.file->*names) {
            if (const auto* value = origin.find<Value>(name)) return *value;
        }
    }
    return std::nullopt;
}

bool is_stream_of_process(const ClassPlan& plan) { return plan[Context::rank] && plan[Context::rank].is_in_packet(); }

std::int64_t number_for(const FieldReader& field, const EventView& event) {
    Key key;
    field.add_to(key, event);
    return static_cast<std::int64_t>(key.first);
}

}  // namespace

Threads::Threads(reader::Pass& pass, const Plans& plans)
    : origins_(pass.catalog().origins.all.size()), streams_(pass.catalog().streams.size()) {
    const reader::Catalog& catalog = pass.catalog();
    for (std::size_t i = 0; i < streams_.size(); ++i) {
        streams_[i].origin = catalog.origins.by_stream[i];
        origins_[streams_[i].origin].has_scheduler |=
            plans.has(catalog.streams[i].stream_class, Action::switch_threads);
    }
    find_hosts(pass, plans);
    for (std::size_t i = 0; i < origins_.size(); ++i) {
        const reader::Origin& source = catalog.origins.all[i];
        Origin& origin = origins_[i];
        const std::vector<RuleBook::Use>& uses = plans.rules().of_origin(i);
        const Tracer* with_cpus = nullptr;
        for (const auto& [file, is_own_tracer] : uses) {
            if (!is_own_tracer) continue;
            if (file->tracer.streams_are_cpus && with_cpus == nullptr) with_cpus = &file->tracer;
            std::ranges::copy(file->tracer.idle_threads, std::back_inserter(origin.idle_threads));
        }
        has_idle_tasks_ |= !origin.idle_threads.empty();
        const bool streams_are_cpus = with_cpus != nullptr;
        origin.follows_cpus = origin.has_scheduler || (streams_are_cpus && hosts_[origin.host].host.has_scheduler);
        if (streams_are_cpus && !origin.follows_cpus) origin.thread_advice = &with_cpus->thread_advice;
        if (const auto id = find_entry<Int128>(source, uses, &RuleFile::process_entries); id && !origin.has_scheduler)
            origin.process_id = static_cast<std::int64_t>(*id);
        if (origins_.size() > 1) origin.prefix = source.name + ": ";
    }
}

// Each scheduler's trace has a host of its own, since many machines are called localhost. Another trace joins it if it
// has the same host name and overlaps it in time.
void Threads::find_hosts(reader::Pass& pass, const Plans& plans) {
    const reader::Catalog& catalog = pass.catalog();
    std::vector<std::optional<Range>> times(origins_.size());
    std::vector<bool> tells_wakeups(origins_.size()), tells_states(origins_.size());
    for (std::size_t i = 0; i < streams_.size() && plans.has(Action::switch_threads); ++i) {
        const std::uint32_t origin = streams_[i].origin;
        if (origins_.size() > 1) times[origin] = hull(times[origin], pass.time_range(i));
        if (plans.has(catalog.streams[i].stream_class, Action::wake_thread)) tells_wakeups[origin] = true;
        if (plans.tells_states(catalog.streams[i].stream_class)) tells_states[origin] = true;
    }
    std::multimap<std::string, std::uint32_t> with_scheduler;
    for (const bool takes_schedulers : {true, false}) {
        for (std::size_t i = 0; i < origins_.size(); ++i) {
            if (origins_[i].has_scheduler != takes_schedulers) continue;
            const auto name =
                find_entry<std::string>(catalog.origins.all[i], plans.rules().of_origin(i), &RuleFile::host_entries);
            const auto [first, last] = with_scheduler.equal_range(name.value_or(""));
            const auto shared = std::find_if(takes_schedulers ? last : first, last, [&](const auto& entry) {
                const std::optional<Range>& other = hosts_[entry.second].times;
                return times[i] && other && times[i]->low <= other->high && other->low <= times[i]->high;
            });
            origins_[i].host = shared != last ? shared->second : static_cast<std::uint32_t>(hosts_.size());
            if (shared == last) {
                HostState& added = hosts_.emplace_back();
                added.host.name = name;
                added.host.has_scheduler = takes_schedulers;
                added.host.tells_states = takes_schedulers && tells_wakeups[i] && tells_states[i];
                added.times = times[i];
            }
            if (takes_schedulers && name) with_scheduler.emplace(*name, origins_[i].host);
        }
    }
}

Cpu& Threads::cpu(std::uint32_t origin, std::int64_t id) {
    Cpu*& known = hosts_[origins_[origin].host].cpus[id];
    if (known == nullptr)
        known = &cpus_.emplace_back(Cpu{id, origin, origins_[origin].host, static_cast<std::uint32_t>(cpus_.size())});
    if (origins_[origin].has_scheduler) known->origin = origin;
    return *known;
}

Threads::Process Threads::process_of(const EventView& event, const ClassPlan& plan) const {
    const FieldReader& id = plan[Context::process] ? plan[Context::process] : plan[Context::kernel_process];
    // The ranks of different hosts may have one id.
    const FieldReader& space = plan[Context::pid_namespace] ? plan[Context::pid_namespace] : plan[Context::rank];
    const std::int64_t host = !space && plan[Context::host] ? number_for(plan[Context::host], event) : 0;
    return {origin_of(event), space.integer(event).value_or(host), id.integer(event).value_or(0)};
}

ThreadId Threads::named_by(const EventView& event, const ClassPlan& plan) {
    const Origin& origin = origins_[origin_of(event)];
    const FieldReader& own_id = plan[Context::thread] ? plan[Context::thread] : plan[Context::kernel_thread];
    if (is_stream_of_process(plan) && own_id) return in_process_stream(event, plan, *own_id.integer(event));
    // A scheduler's events do not know the ids within a container.
    if (!plan[Context::kernel_thread] && origin.has_scheduler) return running_on(cpu_of(event, plan));
    const bool has_kernel_id =
        plan[Context::kernel_thread] && (origin.has_scheduler || (!plan[Context::rank] && !plan[Context::host]));
    const ThreadId id = has_kernel_id ? with_id(cpu_of(event, plan), *plan[Context::kernel_thread].integer(event))
                                      : in_user_space(event, plan);
    // A tracer in user space may go on using a name that the thread no longer has.
    if (plan[Context::thread_name] &&
        (has_kernel_id || !threads_[id].thread.is_known_to_kernel || threads_[id].thread.name.empty()))
        rename(id, plan[Context::thread_name].text(event, scratch_));
    if (has_kernel_id) set_process(id, plan[Context::kernel_process].integer(event));
    return id;
}

// The first thread has the stream's own track, so that its events that give no thread are on the same one.
ThreadId Threads::in_process_stream(const EventView& event, const ClassPlan& plan, std::int64_t id) {
    Stream& stream = streams_[event.stream_index()];
    const ThreadId first = stream.thread ? *stream.thread : add_stream(event, plan);
    if (!threads_[first].thread.id) set_id(first, id);
    if (threads_[first].thread.id == id) [[likely]]
        return first;
    const auto [entry, is_new] = stream.threads.try_emplace(id, threads_.size());
    if (!is_new) return entry->second;
    Thread thread = threads_[first].thread;
    thread.id = id;
    Track track = tracks_[track_of(first)];
    track.kind = Track::Kind::thread;
    track.name += fmt::format(", thread {}", id);
    track.thread = add(std::move(thread), Naming::stream);
    take_host(*track.thread, event, plan);
    track.order = id;
    summaries_[entry->second].track = add(std::move(track));
    return entry->second;
}

ThreadId Threads::in_user_space(const EventView& event, const ClassPlan& plan) {
    const std::optional<std::int64_t> id =
        plan[plan[Context::thread] ? Context::thread : Context::kernel_thread].integer(event);
    const FieldReader& label = plan[Context::thread_label];
    const std::int64_t any_id = id      ? *id
                                : label ? number_for(label, event)
                                        : plan[Context::pthread].integer(event).value_or(0);
    const UserKey key = std::tuple_cat(process_of(event, plan), std::tuple{any_id});
    Stream& stream = streams_[event.stream_index()];
    auto& last = stream.last_user_thread;
    if (last && last->first == key && !summaries_[last->second].is_retired) return last->second;

    const auto [entry, is_new] = user_threads_.try_emplace(key);
    if (is_new || summaries_[entry->second].is_retired) {
        const Origin& origin = origins_[stream.origin];
        const bool has_process =
            plan[Context::process] || (plan[Context::kernel_process] && plan[Context::kernel_thread]);
        const std::optional<std::int64_t> process_id = has_process ? std::get<2>(key) : origin.process_id;
        const std::optional<ThreadId> shared = known_to_kernel(event, plan);
        Thread thread{.origin = stream.origin, .id = id, .process_id = process_id};
        if (!id && plan[Context::pthread]) thread.pthread_id = any_id;
        const bool has_fixed_name = (label && !id) || plan[Context::rank];
        entry->second = shared           ? *shared
                        : has_fixed_name ? add_with_fixed_name(event, plan, std::move(thread))
                                         : add(std::move(thread));
        if (shared && id && threads_[*shared].thread.id == id) set_process(*shared, process_id);
        if (!shared) take_host(entry->second, event, plan);
    }
    last = {key, entry->second};
    return entry->second;
}

// A thread that a field gives by its name, or a rank that shares its stream with others.
ThreadId Threads::add_with_fixed_name(const EventView& event, const ClassPlan& plan, Thread thread) {
    Track track{.kind = Track::Kind::thread, .rank = plan[Context::rank].integer(event), .origin = thread.origin};
    thread.name = plan[Context::thread_label].text(event, scratch_);
    std::string name = thread.id ? fmt::format("thread {}", *thread.id) : thread.name;
    if (track.rank) name = fmt::format("rank {}{}{}", *track.rank, name.empty() ? "" : ", ", name);
    track.owner = track.name = unique_name(origins_[thread.origin].prefix + (name.empty() ? "thread" : name));
    track.order = track.rank.value_or(static_cast<std::int64_t>(tracks_.size()));
    const ThreadId id = track.thread.emplace(add(std::move(thread), Naming::stream));
    summaries_[id].track = add(std::move(track));
    return id;
}

std::string Threads::unique_name(std::string name) {
    const std::uint32_t uses = ++uses_of_names_[name];
    return uses == 1 ? std::move(name) : fmt::format("{} #{}", name, uses);
}

void Threads::take_host(ThreadId id, const EventView& event, const ClassPlan& plan) {
    const std::string name{plan[Context::host].text(event, scratch_)};
    if (name.empty()) return;
    const auto [entry, is_new] = hosts_in_fields_.try_emplace(name, hosts_.size());
    if (is_new) hosts_.emplace_back().host.name = name;
    threads_[id].thread.host = entry->second;
}

// In a container, or by its pthread id, a thread is recognised only by what its CPU runs. Otherwise its id says more,
// unless the CPU runs a thread with another id: then it may be in a container that the trace does not mention.
std::optional<ThreadId> Threads::known_to_kernel(const EventView& event, const ClassPlan& plan) {
    if (!origins_[origin_of(event)].follows_cpus) return std::nullopt;
    Cpu& cpu = cpu_of(event, plan);
    const std::optional<std::int64_t> id = plan[Context::thread].integer(event);
    const std::optional<std::int64_t> pid_namespace = plan[Context::pid_namespace].integer(event);
    if (!id || pid_namespace.value_or(first_pid_namespace) != first_pid_namespace)
        return cpu.thread != cpu.idle_thread ? cpu.thread : std::nullopt;
    const bool is_contradicted = !pid_namespace && cpu.thread && threads_[*cpu.thread].thread.id != id;
    return is_contradicted ? std::nullopt : std::optional{with_id(cpu, *id)};
}

ThreadId Threads::stand_in_on(Cpu& cpu) {
    if (!cpu.stand_in) cpu.stand_in = add({.origin = cpu.origin}, Naming::stand_in_on_cpu, cpu.id);
    return *cpu.stand_in;
}

ThreadId Threads::add_with_id(Cpu& cpu, std::int64_t id) {
    if (id == 0) {
        if (!cpu.idle_thread)
            cpu.idle_thread = add({.origin = cpu.origin, .id = 0}, Naming::idle_thread_of_cpu, cpu.id);
        return *cpu.idle_thread;
    }
    const ThreadId thread = add({.origin = cpu.origin, .id = id, .is_known_to_kernel = true});
    hosts_[cpu.host].threads[id] = thread + 1;
    return thread;
}

void Threads::retire(ThreadId id) {
    const Thread& thread = threads_[id].thread;
    if (!std::exchange(summaries_[id].is_retired, true)) hosts_[thread.host].threads[*thread.id] = 0;
}

void Threads::change_id(ThreadId thread, std::int64_t id) {
    ThreadRecord& record = threads_[thread];
    IdTable& by_id = hosts_[record.thread.host].threads;
    by_id[*record.thread.id] = 0;
    by_id[id] = thread + 1;
    record.namesakes = origins_[record.thread.origin].uses_of_ids[id]++;
    set_id(thread, id);
}

void Threads::set_id(ThreadId thread, std::int64_t id) {
    threads_[thread].thread.id = id;
    threads_[thread].first_owner_with_id = summaries_[thread].owner = none;
    summaries_[thread].has_stale_names = true;
}

void Threads::set_name(ThreadId id, std::string_view name) {
    Thread& thread = threads_[id].thread;
    thread.name = name;
    if (has_idle_tasks_) {
        const auto is_its_name = [&](const std::string& glob) { return matches(glob, thread.name); };
        thread.is_idle_task = std::ranges::any_of(origins_[thread.origin].idle_threads, is_its_name);
    }
    summaries_[id].owner = none;
    summaries_[id].has_stale_names = true;
}

void Threads::set_first_process(ThreadId id, std::int64_t process_id) {
    summaries_[id].has_process = true;
    threads_[id].thread.process_id = process_id;
    for (OwnerId owner = threads_[id].newest_owner; owner != none; owner = owners_[owner].earlier)
        owners_[owner].owner.process_id = process_id;
}

// Threads that have one id, in turn or in two containers, are told apart by a count.
void Threads::name_tracks(ThreadId id) const {
    summaries_[id].has_stale_names = false;
    const ThreadRecord& record = threads_[id];
    const Thread& thread = record.thread;
    if (record.naming == Naming::stream) return;
    std::string owner = origins_[thread.origin].prefix;
    if (record.naming == Naming::thread) {
        owner += fmt::format("{} [{}]", thread.name.empty() ? "thread" : thread.name,
                             thread.id ? std::to_string(*thread.id) : fmt::format("{:#x}", *thread.pthread_id));
    } else {
        owner += record.naming == Naming::idle_thread_of_cpu ? "idle thread of CPU " : "unknown thread on CPU ";
        owner += std::to_string(record.first_id);
    }
    if (record.namesakes != 0) owner += fmt::format(" #{}", record.namesakes + 1);
    for (const TrackId own : {summaries_[id].track, record.track_for_pairs}) {
        if (own == none) continue;
        Track& track = tracks_[own];
        track.owner = owner;
        track.name = track.is_for_pairs ? owner + ", pairs" : owner;
    }
}

ThreadId Threads::add(Thread thread, Naming naming, std::int64_t cpu_id) {
    thread.host = origins_[thread.origin].host;
    ThreadRecord& record = threads_.push_back({.thread = std::move(thread), .first_id = cpu_id, .naming = naming});
    Thread& added = record.thread;
    if (naming == Naming::thread) {
        record.first_id = added.id ? *added.id : static_cast<std::int64_t>(added.pthread_id.value_or(0));
        record.first_namesakes = record.namesakes = origins_[added.origin].uses_of_ids[record.first_id]++;
    }
    if (const std::optional<std::int64_t> learned = learned_process_of(record)) added.process_id = learned;
    summaries_.push_back({.has_process = added.process_id.has_value()});
    return static_cast<ThreadId>(threads_.size() - 1);
}

std::optional<std::int64_t> Threads::learned_process_of(const ThreadRecord& record) const {
    const auto found = learned_processes_.find({record.thread.origin, record.first_id, record.first_namesakes});
    return record.naming == Naming::thread && found != learned_processes_.end() ? std::optional{found->second}
                                                                                : std::nullopt;
}

void Threads::learn_processes(const Threads& whole) {
    for (ThreadId id = 0; id < whole.threads_.size(); ++id) {
        const ThreadRecord& record = whole.threads_[id];
        if (record.naming == Naming::thread && record.thread.process_id)
            learned_processes_.emplace(Birth{record.thread.origin, record.first_id, record.first_namesakes},
                                       *record.thread.process_id);
    }
    for (ThreadId id = 0; id < threads_.size(); ++id) set_process(id, learned_process_of(threads_[id]));
}

ThreadId Threads::add_stream(const EventView& event, const ClassPlan& plan) {
    Stream& stream = streams_[event.stream_index()];
    const Origin& origin = origins_[stream.origin];
    Track track{.name = std::filesystem::path{event.stream().files.front()}.filename(),
                .origin = stream.origin,
                .stream_index = event.stream_index(),
                .order = static_cast<std::int64_t>(event.stream_index())};
    Thread thread{.origin = stream.origin, .process_id = origin.process_id};
    thread.name = plan[Context::thread_name].is_in_packet() ? plan[Context::thread_name].text(event, scratch_) : "";
    if (!thread.name.empty()) track.name = unique_name(thread.name);
    if (is_stream_of_process(plan)) {
        const std::int64_t rank = *plan[Context::rank].integer(event);
        const std::uint64_t id = event.stream().id;
        if (rank >= 0) track.rank = rank;
        if (track.rank) track.owner = fmt::format("rank {}", rank);
        if (plan[Context::kernel_process]) {
            thread.process_id = plan[Context::kernel_process].integer(event);
            track.name =
                id < WEFT_FIRST_THREAD_STREAM
                    ? fmt::format("{} {}", std::cmp_equal(id, rank) ? "rank" : "stream", id)
                    : fmt::format("{}, stream {}",
                                  track.rank ? track.owner : fmt::format("process {}", *thread.process_id), id);
        } else if (track.rank) {
            track.name = unique_name(origin.prefix + track.owner).substr(origin.prefix.size());
        }
    }
    track.name.insert(0, origin.prefix);
    track.owner = track.rank ? origin.prefix + track.owner : track.name;
    track.thread = stream.thread = add(std::move(thread), Naming::stream);
    summaries_[*stream.thread].track = add(std::move(track));
    take_host(*stream.thread, event, plan);
    return *stream.thread;
}

TrackId Threads::add(Track track) {
    tracks_.push_back(std::move(track));
    return static_cast<TrackId>(tracks_.size() - 1);
}

TrackId Threads::add_thread_track(ThreadId id) {
    const Thread& thread = threads_[id].thread;
    summaries_[id].has_stale_names = true;
    return summaries_[id].track = add(Track{
               .kind = Track::Kind::thread, .origin = thread.origin, .thread = id, .order = thread.id.value_or(0)});
}

TrackId Threads::track_for_pairs(ThreadId id) {
    if (threads_[id].track_for_pairs != none) return threads_[id].track_for_pairs;
    Track track = this->track(track_of(id));
    track.name += ", pairs";
    track.is_for_pairs = true;
    return threads_[id].track_for_pairs = add(std::move(track));
}

std::vector<TrackId> Threads::tracks_of(ThreadId id) const {
    std::vector<TrackId> tracks;
    for (const TrackId track : {summaries_[id].track, threads_[id].track_for_pairs}) {
        if (track != none) tracks.push_back(track);
    }
    return tracks;
}

std::vector<TrackId> Threads::tracks_of_stream(std::size_t stream_index) const {
    const Stream& stream = streams_[stream_index];
    std::vector<TrackId> tracks = stream.thread ? tracks_of(*stream.thread) : std::vector<TrackId>{};
    for (const auto& [id, thread] : stream.threads) std::ranges::copy(tracks_of(thread), std::back_inserter(tracks));
    return tracks;
}

TrackId Threads::track_of(Cpu& cpu, Track::Kind kind) {
    std::optional<TrackId>& track = kind == Track::Kind::cpu ? cpu.running_track : cpu.interrupts_track;
    if (track) [[likely]]
        return *track;
    const std::string name = fmt::format("{}CPU {}", origins_[cpu.origin].prefix, cpu.id);
    return track.emplace(add(Track{.kind = kind,
                                   .name = kind == Track::Kind::cpu ? name : name + " interrupts",
                                   .owner = name,
                                   .origin = cpu.origin,
                                   .order = cpu.id}));
}

TrackId Threads::add_overlap_track(const EventView& event, const std::string& name) {
    return add(Track{.kind = Track::Kind::overlap,
                     .name = name,
                     .owner = name,
                     .origin = origin_of(event),
                     .order = static_cast<std::int64_t>(tracks_.size())});
}

// A thread may go back and forth between names.
OwnerId Threads::find_owner(ThreadId id) {
    ThreadRecord& record = threads_[id];
    const Thread& thread = record.thread;
    const auto next = static_cast<OwnerId>(owners_.size());
    if (record.first_owner_with_id == none) record.first_owner_with_id = next;
    const std::uint32_t name = name_numbers_.try_emplace(thread.name, name_numbers_.size()).first->second;
    const auto [entry, is_new] = owner_ids_.try_emplace(pair_key(record.first_owner_with_id, name), next);
    if (is_new) {
        owners_.push_back({{thread.id, thread.process_id,
                            thread.name.empty() ? std::nullopt : std::optional{thread.name}, host(thread).name},
                           std::exchange(record.newest_owner, next)});
    }
    return summaries_[id].owner = entry->second;
}

}  // namespace weft::analysis
