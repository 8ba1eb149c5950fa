// Whose an event is. Only the analysis can tell, since that may take the events of a scheduler.
#pragma once

#include <weft/event_view.hpp>

#include <memory>
#include <optional>
#include <string>

namespace weft::reader {

class Pass;

struct EventOwner {
    std::optional<std::int64_t> thread_id, process_id;
    std::optional<std::string> thread_name, host;
};

class OwnerFinder {
public:
    OwnerFinder() = default;
    OwnerFinder(const OwnerFinder&) = delete;
    OwnerFinder& operator=(const OwnerFinder&) = delete;
    virtual ~OwnerFinder() = default;

    // Takes every event of the traces, in order.
    virtual const EventOwner& take(const EventView& event) = 0;
};

// A trace may tell a thread's process only after its events, so `needs_process` can cost another reading.
using MakeOwnerFinder = std::unique_ptr<OwnerFinder> (*)(Pass& pass, bool needs_process);

}  // namespace weft::reader
