// Follows the file descriptors of a kernel's processes, and adds up what their system calls read and write.
#pragma once

#include <deque>
#include <memory>

#include "analysis/model/definitions.hpp"
#include "analysis/model/scheduler.hpp"

namespace weft::analysis {

class FileTables {
public:
    FileTables(Threads& threads, Definitions& definitions, const Scheduler& scheduler,
               const reader::LossTimes& loss_times)
        : threads_(threads), definitions_(definitions), scheduler_(scheduler), loss_times_(loss_times) {}

    // Also for the steps that start and end threads.
    void take(const Step& step, const TakenEvent& event);
    // A lost event may have closed any descriptor.
    void lose(std::uint32_t origin);
    void finish(Sink& sink);

private:
    using FileId = std::uint32_t;
    static constexpr FileId no_file = ~FileId{0};

    struct Descriptor {
        FileId file = no_file;
        Int128 known_ns = 0;  // when it last was sure to be that
    };
    // A child shares its parent's until either changes it.
    using Table = std::shared_ptr<FlatMap<std::int64_t, Descriptor>>;
    struct Call {
        Int128 ns = 0;
        std::int64_t source = -1, target = -1;
        FileId file = no_file;  // that it opens
        std::uint32_t losses = 0;
        const Step* step = nullptr;
        bool is_selected = false;
    };

    std::uint64_t process_of(const TakenEvent& event) const;
    FlatMap<std::int64_t, Descriptor>& own_table(std::uint64_t process);
    FileId intern(std::string_view path);
    FileId file_at(std::int64_t descriptor, const TakenEvent& event);
    void close(std::int64_t descriptor, const TakenEvent& event);
    void describe_file(const Step& step, const TakenEvent& event);
    void follow_thread(const Step& step, const TakenEvent& event);
    void finish_call(const Step& step, const TakenEvent& event);
    FileUse& use_of(std::int64_t descriptor, const TakenEvent& event);

    Threads& threads_;
    Definitions& definitions_;
    const Scheduler& scheduler_;
    const reader::LossTimes& loss_times_;
    std::vector<FlatMap<std::uint64_t, Table>> tables_;  // by origin, then by process
    KeyMap<std::vector<std::int64_t>> sharers_;          // the processes with each of the kernel's tables
    std::uint32_t origin_ = 0;                           // of the event at hand
    FlatMap<ThreadId, Call> calls_;                      // that have not returned
    std::deque<FileUse> files_;
    FlatMap<std::string_view, FileId> ids_;
    KeyMap<FileId> unnamed_;  // by process and descriptor
    std::string scratch_;
};

}  // namespace weft::analysis
