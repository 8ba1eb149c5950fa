#include "launcher/keepers.hpp"

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "launcher/child.hpp"
#include "reader/tail.hpp"

namespace weft::launcher {
namespace {

using namespace std::chrono_literals;

// False outside an allocation. The step overlaps whatever else runs, and takes no option from the job that could
// make it larger or keep it waiting.
bool run_on_slurm_nodes(const std::filesystem::path& program) {
    const Environment environment = Environment::current();
    const std::string nodes = environment.get("SLURM_JOB_NUM_NODES");
    if (nodes.empty() || environment.get("SLURM_JOB_ID").empty()) return false;
    run_child({{"srun", "--quiet", "--overlap", "--nodes=" + nodes, "--ntasks=" + nodes, "--ntasks-per-node=1",
                "--cpus-per-task=1", "--mpi=none", "--immediate=10", "--time=1", "--input=none", "--chdir=/",
                "--job-name=weft-keeper", program},
               environment});
    return true;
}

}  // namespace

Reader open_when_written(const std::filesystem::path& folder, const std::filesystem::path& keeper) {
    constexpr auto first_pause = 50ms, patience = 2000ms;
    std::size_t fewest = ~std::size_t{0};
    bool may_ask_slurm = true;
    for (auto waited = 0ms;;) {
        Reader reader{folder};
        const std::size_t unfinished = reader::unfinished_streams(reader).size();
        if (unfinished < fewest) waited = 0ms;
        fewest = std::min(fewest, unfinished);
        if (unfinished == 0 || waited >= patience) return reader;
        if (waited > first_pause && std::exchange(may_ask_slurm, false) && run_on_slurm_nodes(keeper)) continue;
        const auto pause = std::clamp(waited, first_pause, patience / 4);
        std::this_thread::sleep_for(pause);
        waited += pause;
    }
}

}  // namespace weft::launcher
