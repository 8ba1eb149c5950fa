// What /proc says of a process.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>

namespace weft::writer {

struct ProcessStatus {
    bool main_thread_has_ended = false;
    std::uint64_t start_ticks = 0;  // tells it from others that have had its id
};

// Nothing if there is no such process, or its parent has waited for it. Runs under Uninterrupted.
std::optional<ProcessStatus> status_of(pid_t process);

}  // namespace weft::writer
