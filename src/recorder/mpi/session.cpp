#include "session.hpp"

#include <weft/rank.h>

#include <strings.h>

#include <cerrno>
#include <cstdlib>
#include <optional>
#include <string_view>
#include <utility>

#include "clocks.hpp"
#include "handles/communicators.hpp"
#include "handles/requests.hpp"
#include "roll_call.hpp"

namespace weft::mpi {
namespace {

std::string_view variable(const char* name) {
    const char* value = secure_getenv(name);
    return value != nullptr ? value : "";
}

void tell(const std::string& message) { front.tell(message.c_str()); }

using Moment = std::chrono::steady_clock::time_point;

std::uint64_t ns_since(Moment start) {
    return static_cast<std::uint64_t>(std::chrono::nanoseconds{std::chrono::steady_clock::now() - start}.count());
}

// What waits for a tool to be done: the start of the session, or the trace that is kept from the tool's calls.
std::optional<std::pair<Name, Moment>> delayed_start;
weft_trace* suspended_trace = nullptr;
Moment tool_entry;

void read_poll_setting() {
    const std::string_view setting = variable("WEFT_MPI_POLLS");
    Poll::records_all = strcasecmp(setting.data(), "all") == 0;
    if (!setting.empty() && !Poll::records_all && strcasecmp(setting.data(), "first") != 0 && world.member == 0)
        tell("WEFT_MPI_POLLS is ignored; expected first or all");
}

// MPI_Finalize starts by deleting the attributes of MPI_COMM_SELF, the oldest last. So this runs when the program's own
// callbacks have sent their last message, and MPI still works.
int end_session(MPI_Comm /*self*/, int /*key*/, void* clocks, void* /*extra*/) {
    if (const std::unique_ptr<Clocks> owned{static_cast<Clocks*>(clocks)}; owned) owned->measure_end();
    stop_communicators();
    weft_flush(trace);
    return MPI_SUCCESS;
}

// MPICH's goes on with all options of its build.
void record_library() {
    std::string version(std::max(MPI_MAX_LIBRARY_VERSION_STRING, 1 << 16), '\0');
    int size = 0;
    pmpi.Get_library_version(version.data(), &size);
    version.resize(version.find_first_of(std::string_view{"\n\0", 2}));
    std::ranges::replace(version, '\t', ' ');
    lasting::library(version.c_str());
}

std::unique_ptr<Clocks> start_clocks(const weft_rank& rank) {
    if (world.size == 1) return nullptr;
    const RollCall roll = call_roll(weft_folder(rank.trace), rank, world.member, world.size);
    if (!roll.complaint.empty()) tell(roll.complaint + ", so clocks of different hosts are not compared");
    return roll.measures_clocks ? std::make_unique<Clocks>(rank) : nullptr;
}

}  // namespace

void start_session(Name name, Moment entry) {
    if (front.is_in_tool()) {
        delayed_start = {name, entry};
        return;
    }
    // A tool may have ended MPI again, in a process that it keeps for itself.
    int has_ended = 0;
    if (trace != nullptr || pmpi.Finalized(&has_ended) != MPI_SUCCESS || has_ended != 0) return;
    const int saved_errno = errno;
    start_communicators();

    weft_error error{};
    const bool has_folder = !variable("WEFT_FOLDER").empty();
    const weft_rank rank = has_folder ? weft_open_rank(world.member, world.size, &error) : weft_rank{};
    if (rank.trace == nullptr) {
        // What keeps one job out of another's trace keeps all its ranks out.
        if (has_folder && (world.member == 0 || error.code != EEXIST)) {
            const char* who = error.code == EEXIST ? "a job" : "a rank";
            front.report((std::string{who} + " goes on without a trace: " + error.message).c_str());
        }
        if (!has_folder && world.member == 0) tell("nothing is traced, since WEFT_FOLDER is not set");
        stop_communicators();
        errno = saved_errno;
        return;
    }

    int threads = MPI_THREAD_SINGLE;
    pmpi.Query_thread(&threads);
    has_concurrent_calls = threads == MPI_THREAD_MULTIPLE;
    read_poll_setting();
    find_shared_request();
    learn_usual_types();
    if (const char* tool = world.member == 0 ? front.wrapping_library() : nullptr)
        front.report(
            (tool + std::string{" wraps MPI calls too, so the trace also has any that it adds to the program's"})
                .c_str());

    int key = MPI_KEYVAL_INVALID;
    pmpi.Comm_create_keyval(copy_nothing, end_session, &key, nullptr);
    pmpi.Comm_set_attr(MPI_COMM_SELF, key, start_clocks(rank).release());
    pmpi.Comm_free_keyval(&key);

    trace = rank.trace;
    if (const weft_stream* stream = weft_thread_stream(trace)) PollRun::calibrate(stream->clock);
    const recorder::Scoped busy{recorder::thread.is_busy, true};
    recorder::start(trace);
    recorder::thread.watches_cores = true;
    recorder::thread.last_look_ns = 0;
    Call call{name, ns_since(entry)};
    call.returned(MPI_SUCCESS);
    recorder::look_around_now();
    if (world.member == 0) record_library();
    lasting::communicator(world.id, 0, world.size, world.member);
    errno = saved_errno;
}

void enter_tool() {
    tool_entry = std::chrono::steady_clock::now();
    suspended_trace = std::exchange(trace, nullptr);
}

void leave_tool() {
    if (suspended_trace != nullptr) trace = std::exchange(suspended_trace, nullptr);
    if (const auto start = std::exchange(delayed_start, std::nullopt)) start_session(start->first, start->second);
}

std::uint64_t resume_for_finalize() {
    if (suspended_trace == nullptr) return 0;
    trace = std::exchange(suspended_trace, nullptr);
    return ns_since(tool_entry);
}

}  // namespace weft::mpi
