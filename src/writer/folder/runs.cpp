#include "writer/folder/runs.hpp"

#include <unistd.h>

#include "system/posix.hpp"
#include "writer/procfs.hpp"

namespace weft::writer {
namespace {

// The processes of one launch come within this time of each other.
constexpr std::uint64_t launch_ns = 1'000'000'000;
// The first processes of a launch's hosts come within this time, which allows for their clocks to differ.
constexpr std::uint64_t remote_launch_ns = 10 * launch_ns;

struct Visitor {
    std::int64_t pid = 0;
    std::uint64_t start_ticks = 0, arrival_ns = 0;
    std::uint64_t ended_before = 0;  // so many of those right before it in the list had ended when it came

    // One that has called exec() still runs. So does one that nobody has waited for: the next was started beside it.
    bool still_runs() const {
        const std::optional<ProcessStatus> status = status_of(static_cast<pid_t>(pid));
        return status && status->start_ticks == start_ticks;
    }
};

}  // namespace

Arrival arrive(const SharedFolder& folder, const std::filesystem::path& host_entry) {
    const std::optional<ProcessStatus> status = status_of(getpid());
    const File list{(host_entry / "processes").c_str(), O_RDWR | O_CREAT | O_APPEND};
    Visitor self{getpid(), status ? status->start_ticks : 0, clock_ns(CLOCK_REALTIME)};
    if (!status || list.error() != 0 || write(list.descriptor(), &self, sizeof self) != sizeof self)
        return Arrival::in_company;
    const auto position = static_cast<std::uint64_t>(lseek(list.descriptor(), 0, SEEK_CUR)) / sizeof self - 1;
    if (position == 0)
        return self.arrival_ns > folder.created_ns() + remote_launch_ns ? Arrival::long_after : Arrival::in_company;

    const auto visitor_before = [&](std::uint64_t distance) {
        Visitor found;
        const auto offset = static_cast<off_t>((position - distance) * sizeof found);
        return pread(list.descriptor(), &found, sizeof found, offset) == sizeof found ? found : Visitor{};
    };
    while (self.ended_before < position) {
        const Visitor earlier = visitor_before(self.ended_before + 1);
        if (earlier.still_runs()) break;
        self.ended_before += 1 + std::min(earlier.ended_before, position);
    }
    fcntl(list.descriptor(), F_SETFL, 0);  // or pwrite() would append too
    list.write(&self, sizeof self, position * sizeof self);
    if (self.ended_before < position) return Arrival::in_company;
    return self.arrival_ns > visitor_before(1).arrival_ns + launch_ns ? Arrival::long_after : Arrival::just_after;
}

}  // namespace weft::writer
