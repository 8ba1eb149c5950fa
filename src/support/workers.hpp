// Running one job on several cores.
#pragma once

#include <functional>

namespace weft {

// Those that this process may run on, which under a batch system are fewer than the machine has.
unsigned usable_cores();

// Calls `work` on this thread and on up to `count - 1` others, and rethrows the first exception when all have returned.
// It goes on with fewer if no more can be started, so each call must take its work from what is left.
void run_workers(unsigned count, const std::function<void()>& work);

}  // namespace weft
