#include "writer/launcher.hpp"

#include <sys/socket.h>

#include <fstream>

#include "writer/environment.hpp"

namespace weft::writer {
namespace {

// MPICH's launcher names the job in no variable. But its proxy, which made the socket PMI_FD, has been told where to
// find mpiexec, and which of its groups of processes to start.
std::optional<std::string> job_from_hydra() {
    const std::optional<std::int32_t> socket = natural_number(variable("PMI_FD").value_or(""));
    ucred proxy{};
    socklen_t size = sizeof proxy;
    if (!socket || getsockopt(*socket, SOL_SOCKET, SO_PEERCRED, &proxy, &size) != 0) return std::nullopt;
    std::ifstream words{"/proc/" + std::to_string(proxy.pid) + "/cmdline"};
    std::string port, group;
    for (std::string option, word; std::getline(words, word, '\0'); option = word) {
        if (option == "--control-port") port = word;
        if (option == "--pgid") group = word;
    }
    return port.empty() ? std::nullopt : std::optional{"hydra." + port + "." + group};
}

}  // namespace

std::optional<std::string> run_from_launcher() {
    // Open MPI, and Slurm with PMIx.
    if (auto name_space = variable("PMIX_NAMESPACE")) return name_space;
    // These two may run inside a step of Slurm, which is then the same for all their jobs.
    if (const auto application = variable("PALS_APID")) return "pals." + *application;
    if (const auto flux_job = variable("FLUX_JOB_ID")) return "flux." + *flux_job;
    const auto job = variable("SLURM_JOB_ID");
    const auto step = variable("SLURM_STEP_ID");
    return job && step ? std::optional{"slurm." + *job + "." + *step} : std::nullopt;
}

std::optional<std::string> job_from_launcher() {
    const std::optional<std::string> job = job_from_hydra();
    return job ? job : run_from_launcher();
}

std::optional<std::int32_t> rank_from_launcher() {
    for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PALS_RANKID", "FLUX_TASK_RANK"}) {
        if (const auto rank = variable(name)) return natural_number(*rank);
    }
    // Outside a step, every process of a batch script has the SLURM_PROCID 0.
    return variable("SLURM_STEP_ID") ? natural_number(variable("SLURM_PROCID").value_or("")) : std::nullopt;
}

}  // namespace weft::writer
