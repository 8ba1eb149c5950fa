#include "reader/unmerged.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "reader/workers.hpp"

namespace weft::reader {

bool takes_whole_streams(const Selection& selection) {
    return !selects_by_time(selection) && selection.events.empty() && selection.where.empty() &&
           selection.part.count == 1;
}

bool run_on_clones(const Reader& reader, unsigned jobs, std::size_t tasks, unsigned passes,
                   const std::function<void(Reader& clone, std::size_t task)>& work) {
    struct Dropped {};
    const FilePool::OnRead& hook = reader.impl().catalog.pool.on_read;
    std::mutex hook_mutex;
    std::atomic<std::size_t> next = 0;
    std::atomic<bool> has_failed = false;
    run_workers(static_cast<unsigned>(std::min<std::size_t>(jobs, tasks)), [&] {
        Reader clone = reader.clone();
        clone.impl().catalog.pool.on_read = [&](std::size_t bytes) {
            if (has_failed || !clone.problems().empty()) throw Dropped{};
            const std::lock_guard lock{hook_mutex};
            if (hook) hook(bytes / passes);
        };
        try {
            for (std::size_t task = 0; (task = next++) < tasks;) work(clone, task);
            if (!clone.problems().empty()) has_failed = true;
        } catch (const Dropped&) {
            has_failed = true;
        }
    });
    return !has_failed;
}

}  // namespace weft::reader
