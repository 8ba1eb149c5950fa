#include "session.hpp"

#include <weft/rank.h>

#include <strings.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "clocks.hpp"
#include "communicators.hpp"
#include "roll_call.hpp"

namespace weft::mpi {
namespace {

std::string_view variable(const char* name) {
    const char* value = secure_getenv(name);
    return value != nullptr ? value : "";
}

void tell(const std::string& message) { std::fprintf(stderr, "weft: %s\n", message.c_str()); }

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

std::unique_ptr<Clocks> start_clocks(const weft_rank& rank) {
    if (world.size == 1) return nullptr;
    const RollCall roll = call_roll(weft_folder(rank.trace), rank, world.member, world.size);
    if (!roll.complaint.empty()) tell(roll.complaint + ", so clocks of different hosts are not compared");
    return roll.measures_clocks ? std::make_unique<Clocks>(rank) : nullptr;
}

}  // namespace

void start_session(Name name, std::chrono::steady_clock::time_point entry) {
    // A library of stubs may have taken the call.
    int is_up = 0;
    if (trace != nullptr || PMPI_Initialized(&is_up) != MPI_SUCCESS || is_up == 0) return;
    const int saved_errno = errno;
    start_communicators();

    weft_error error{};
    const bool has_folder = !variable("WEFT_FOLDER").empty();
    const weft_rank rank = has_folder ? weft_open_rank(world.member, world.size, &error) : weft_rank{};
    if (rank.trace == nullptr) {
        // What keeps one job out of another's trace keeps all its ranks out.
        if (world.member == 0 || (has_folder && error.code != EEXIST)) {
            tell(has_folder ? std::string{error.message} + "; this process goes on without a trace"
                            : "nothing is traced, since WEFT_FOLDER is not set");
        }
        stop_communicators();
        errno = saved_errno;
        return;
    }

    int threads = MPI_THREAD_SINGLE;
    PMPI_Query_thread(&threads);
    has_concurrent_calls = threads == MPI_THREAD_MULTIPLE;
    read_poll_setting();

    int key = MPI_KEYVAL_INVALID;
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, end_session, &key, nullptr);
    PMPI_Comm_set_attr(MPI_COMM_SELF, key, start_clocks(rank).release());
    PMPI_Comm_free_keyval(&key);

    trace = rank.trace;
    Call call{name,
              static_cast<std::uint64_t>(std::chrono::nanoseconds{std::chrono::steady_clock::now() - entry}.count())};
    call.returned(MPI_SUCCESS);
    call.communicator(world.id, 0, world.size, world.member);
    errno = saved_errno;
}

}  // namespace weft::mpi
