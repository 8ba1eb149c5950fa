#include "tool.hpp"

#include "../session.hpp"

#ifdef WEFT_OMP_TOOLS_HEADER
#include <weft/writer.h>

#include <memory>
#include <utility>
#include <vector>

#include WEFT_OMP_TOOLS_HEADER

namespace weft::recorder {

WEFT_EVENT(enter_team, "region_enter", WEFT_STRING(name), WEFT_FIELD(uint32, caller), WEFT_FIELD(uint32, team_size))

namespace {

constexpr std::string_view parallel_name = "omp parallel", nested_name = "omp nested parallel", task_name = "omp task";

struct Team {
    std::uint32_t caller = 0;
    bool is_nested = false;
    std::uint64_t begin_ns = 0;  // other threads may be at work before the first has entered the region
    // A runtime tells a thread that its region has ended only when it needs that thread again.
    std::atomic<std::uint64_t> end_ns = UINT64_MAX;
};

struct OpenRegion {
    std::string_view name;
    weft_stream* stream = nullptr;  // null if its entry was not recorded
    bool is_wait = false;
    std::shared_ptr<Team> team;  // of a parallel region
    bool leads_team = false;
    const ompt_data_t* task = nullptr;  // with the one that it has taken the thread from
    const ompt_data_t* outer_task = nullptr;
};

// The runtime's last calls come after the destructors of thread-local objects.
constinit thread_local std::vector<OpenRegion>* open_regions = nullptr;

void open(OpenRegion region, unsigned team_size = 0) {
    const Scoped busy{thread.is_busy, true};
    if (open_regions == nullptr) open_regions = new std::vector<OpenRegion>;
    if ((region.stream = recording_stream()) != nullptr) {
        const bool has_begun = region.leads_team && region.team->begin_ns != 0;
        const std::uint64_t ns = has_begun ? region.team->begin_ns : weft_clock_now(&region.stream->clock);
        look_around_if_due(region.stream, ns);
        if (region.team == nullptr) {
            enter_region(region.stream, ns, region.name, 0);
        } else {
            WEFT_RECORD_AT(enter_team, time_in(region.stream, ns), region.stream, region.name.data(),
                           region.team->caller, team_size);
        }
    }
    thread.is_waiting = region.is_wait;
    ++thread.openmp_depth;
    open_regions->push_back(std::move(region));
}

void close_innermost() {
    const Scoped busy{thread.is_busy, true};
    const OpenRegion& region = open_regions->back();
    if (weft_stream* stream = region.stream) {
        std::uint64_t ns = weft_clock_now(&stream->clock);
        if (region.leads_team) region.team->end_ns = ns;
        const std::size_t depth = open_regions->size();
        const Team* team = region.is_wait && depth > 1 ? (*open_regions)[depth - 2].team.get() : region.team.get();
        if (team != nullptr) ns = std::min(ns, team->end_ns.load());
        look_around_if_due(stream, ns);
        exit_region(stream, ns, region.name);
    }
    open_regions->pop_back();
    --thread.openmp_depth;
    thread.is_waiting = !open_regions->empty() && open_regions->back().is_wait;
}

// A construct that is cancelled has no end of its own.
void close(std::string_view name) {
    if (open_regions == nullptr) return;
    const auto is_bound = [&](const OpenRegion& region) { return region.name == name || region.team != nullptr; };
    const auto found = std::find_if(open_regions->rbegin(), open_regions->rend(), is_bound);
    if (found == open_regions->rend() || (found->name != name && name != parallel_name)) return;
    for (auto count = found - open_regions->rbegin() + 1; count > 0; --count) close_innermost();
}

[[gnu::noinline]] void on_parallel_begin(ompt_data_t* /*task*/, const ompt_frame_t* /*frame*/, ompt_data_t* parallel,
                                         unsigned /*threads*/, int flags, const void* /*code*/) {
    const Entry entry;
    const Scoped busy{thread.is_busy, true};
    auto team = std::make_shared<Team>();
    team->is_nested = open_regions != nullptr && std::ranges::any_of(*open_regions, [](const OpenRegion& region) {
                          return region.team != nullptr;
                      });
    if (weft_stream* stream = recording_stream()) {
        team->caller = caller_of(entry, stream);
        team->begin_ns = weft_clock_now(&stream->clock);
        // No sample may come before the region's entry. A league of teams has none.
        if ((flags & ompt_parallel_league) == 0) thread.is_waiting = true;
    }
    parallel->ptr = new std::shared_ptr<Team>{std::move(team)};
}

void on_parallel_end(ompt_data_t* parallel, ompt_data_t* /*task*/, int /*flags*/, const void* /*code*/) {
    delete static_cast<std::shared_ptr<Team>*>(std::exchange(parallel->ptr, nullptr));
}

void on_implicit_task(ompt_scope_endpoint_t edge, ompt_data_t* parallel, ompt_data_t* /*task*/, unsigned threads,
                      unsigned index, int flags) {
    if ((flags & ompt_task_initial) != 0) return;
    if (edge != ompt_scope_begin) return close(parallel_name);
    const auto* known = parallel != nullptr ? static_cast<std::shared_ptr<Team>*>(parallel->ptr) : nullptr;
    const std::shared_ptr<Team> team = known != nullptr ? *known : std::make_shared<Team>();
    open({.name = team->is_nested ? nested_name : parallel_name, .team = team, .leads_team = index == 0}, threads);
}

void on_work(ompt_work_t kind, ompt_scope_endpoint_t edge, ompt_data_t* /*parallel*/, ompt_data_t* /*task*/,
             std::uint64_t /*count*/, const void* /*code*/) {
    // OpenMP 5.2 has a number for each schedule.
    const int number = kind;
    if (kind != ompt_work_loop && (number < 10 || number > 13)) return;
    edge == ompt_scope_begin ? open({"omp loop"}) : close("omp loop");
}

void on_wait(ompt_sync_region_t kind, ompt_scope_endpoint_t edge, ompt_data_t* /*parallel*/, ompt_data_t* /*task*/,
             const void* /*code*/) {
    if (kind == ompt_sync_region_reduction) return;
    const std::string_view name = kind == ompt_sync_region_taskwait    ? "omp taskwait"
                                  : kind == ompt_sync_region_taskgroup ? "omp taskgroup"
                                                                       : "omp barrier";
    edge == ompt_scope_begin ? open({.name = name, .is_wait = true}) : close(name);
}

// An untied task may give its thread back before it is complete.
void on_task_switch(ompt_data_t* before, ompt_task_status_t status, ompt_data_t* next) {
    const OpenRegion* top = open_regions != nullptr && !open_regions->empty() ? &open_regions->back() : nullptr;
    const bool suspends = status == ompt_task_switch || status == ompt_task_yield;
    const bool ends = status == ompt_task_complete || status == ompt_task_cancel || status == ompt_task_detach;
    if (top != nullptr && top->task == before && (ends || (suspends && top->outer_task == next))) {
        close_innermost();
    } else if (suspends) {
        open({.name = task_name, .task = next, .outer_task = before});
    }
}

void on_thread_end(ompt_data_t* /*thread*/) {
    while (open_regions != nullptr && !open_regions->empty()) close_innermost();
    delete std::exchange(open_regions, nullptr);
}

int initialize(ompt_function_lookup_t look_up, int /*device*/, ompt_data_t* /*tool*/) {
    const auto set = [&](ompt_callbacks_t event, auto* callback) {
        reinterpret_cast<ompt_set_callback_t>(look_up("ompt_set_callback"))(
            event, reinterpret_cast<ompt_callback_t>(callback));
    };
    set(ompt_callback_parallel_begin, ompt_callback_parallel_begin_t{on_parallel_begin});
    set(ompt_callback_parallel_end, ompt_callback_parallel_end_t{on_parallel_end});
    set(ompt_callback_implicit_task, ompt_callback_implicit_task_t{on_implicit_task});
    set(ompt_callback_work, ompt_callback_work_t{on_work});
    set(ompt_callback_sync_region_wait, ompt_callback_sync_region_t{on_wait});
    set(ompt_callback_task_schedule, ompt_callback_task_schedule_t{on_task_switch});
    set(ompt_callback_thread_end, ompt_callback_thread_end_t{on_thread_end});
    return 1;
}

}  // namespace

void* start_openmp_tool() {
    static ompt_start_tool_result_t tool{initialize, [](ompt_data_t* /*tool*/) {}, {}};
    return &tool;
}

}  // namespace weft::recorder
#else
void* weft::recorder::start_openmp_tool() {
    session.front.report("OpenMP's regions are not recorded, since Weft was built without omp-tools.h");
    return nullptr;
}
#endif
