// The processes and threads of a Perfetto trace. Perfetto knows one host, and merges whatever has one id. So an id that
// is taken, or that it cannot hold, is replaced by one that Linux never gives.
#pragma once

#include <map>

#include "analysis/model/threads.hpp"

namespace weft::output::perfetto {

class Owners {
public:
    struct Process {
        std::int32_t id = 0;
        std::string name;
    };

    // Null for a thread that has neither a process nor an id. Those with only an id share one for their host.
    const Process* process_of(const analysis::Threads& threads, analysis::ThreadId id, const analysis::Track& track) {
        const analysis::Thread& thread = threads[id];
        if (thread.process_id.value_or(0) == 0 && thread.id.value_or(0) == 0) return nullptr;
        const auto [entry, is_new] = processes_.try_emplace({thread.host, track.rank, thread.process_id});
        Process& process = entry->second;
        if (is_new) process.id = take_id(thread.process_id.value_or(0), &process);
        if (!is_new && thread.id != thread.process_id) return &process;
        const std::string name = thread.process_id ? thread.name : "threads of unknown processes";
        process.name = track.rank ? track.owner : threads.prefix_of(thread.origin) + name;
        return &process;
    }
    // Once for each thread. A process's first thread has its id.
    std::int32_t id_of(const analysis::Thread& thread, const Process& process) {
        const auto user = users_.find(process.id);
        if (thread.id != thread.process_id || user->second == nullptr) return take_id(*thread.id, nullptr);
        user->second = nullptr;
        return process.id;
    }

    const auto& processes() const { return processes_; }

private:
    std::int32_t take_id(std::int64_t wanted, const Process* process) {
        if (wanted <= 0 || wanted > INT32_MAX) wanted = next_spare_id_;
        while (!users_.try_emplace(static_cast<std::int32_t>(wanted), process).second) wanted = ++next_spare_id_;
        return static_cast<std::int32_t>(wanted);
    }

    std::map<std::tuple<std::uint32_t, std::optional<std::int64_t>, std::optional<std::int64_t>>, Process> processes_;
    std::map<std::int32_t, const Process*> users_;  // null once a thread has the id
    std::int32_t next_spare_id_ = 1 << 22;
};

}  // namespace weft::output::perfetto
