#include "support/workers.hpp"

#include <sched.h>

#include <algorithm>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace weft {

unsigned usable_cores() {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return std::max(std::thread::hardware_concurrency(), 1U);
    return CPU_COUNT(&allowed);
}

void run_workers(unsigned count, const std::function<void()>& work) {
    std::mutex mutex;
    std::exception_ptr first_error;
    const auto attempt = [&] {
        try {
            work();
        } catch (...) {
            const std::lock_guard lock{mutex};
            if (!first_error) first_error = std::current_exception();
        }
    };
    {
        std::vector<std::jthread> threads;
        try {
            while (threads.size() + 1 < count) threads.emplace_back(attempt);
        } catch (const std::system_error&) {
            // A login node may limit a user's threads.
        }
        attempt();
    }
    if (first_error) std::rethrow_exception(first_error);
}

}  // namespace weft
