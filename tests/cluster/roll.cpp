// roll COUNT MOUNT...: holds so many roll calls, with one rank on each mount of a shared folder.
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>

#include "roll_call.hpp"

namespace {

bool is_complete(const std::string& folder, int rank, int rank_count) {
    mkdir(folder.c_str(), 0777);
    mkdir((folder + "/.weft").c_str(), 0777);
    const weft_rank self{.clock_name = static_cast<std::uint64_t>(rank), .job_is_named = true};
    const weft::mpi::RollCall roll = weft::mpi::call_roll(folder, self, rank, rank_count);
    return roll.measures_clocks && roll.complaint.empty();
}

}  // namespace

int main(int argc, char** argv) {
    const int count = std::atoi(argv[1]), rank_count = argc - 2;
    int complete = 0;
    for (int round = 0; round < count; ++round) {
        for (int rank = 0; rank < rank_count; ++rank) {
            if (fork() != 0) continue;
            // Each rank in turn comes late, after the others have looked for it and for the verdict.
            if (rank == round % (rank_count + 1)) usleep(20'000);
            _exit(is_complete(argv[2 + rank] + ("/" + std::to_string(round)), rank, rank_count) ? 0 : 1);
        }
        bool have_all = true;
        for (int status = 0; wait(&status) > 0;) have_all = have_all && status == 0;
        complete += have_all ? 1 : 0;
    }
    std::printf("%d of %d rolls were complete for all\n", complete, count);
}
