// What the calls at the two ends of a message depend on.
#pragma once

#include "analysis/mpi/call_log.hpp"

namespace weft::analysis {

// The calls of one end. They are the same in a blocking operation, and no_call where they are not known.
struct EndCalls {
    CallId start = no_call, completion = no_call;
};

// A receive needs its send. A send needs its receive if MPI does not buffer it, which a trace does not tell: that is
// certain for a synchronous one, likely for a large one, and otherwise shown only by the sender's staying. Without a
// progress thread, each end may also need the other to enter the call that completes it.
class MessageLinks {
public:
    enum class Mode : std::uint8_t { standard, synchronous, buffered };
    struct Send {
        EndCalls calls;
        Mode mode = Mode::standard;
        bool is_pending = false;  // it is non-blocking, and complete() or forget() will follow
    };

    explicit MessageLinks(CallLog& calls) : calls_(calls) {}

    // Messages go by their ids.
    void expect(std::uint64_t message) { pending_.emplace(message, Pending{}); }
    void complete(std::uint32_t origin, std::uint64_t message, CallId call);
    void forget(std::uint64_t message) { pending_.erase(message); }

    void match(std::uint32_t origin, std::uint64_t message, std::uint64_t bytes, Send send, EndCalls receive);
    void probe(std::uint32_t origin, CallId call, CallId send);
    // The call has waited for something that is not in the trace.
    void lose(std::uint32_t origin, CallId call);

private:
    // Either the completion of a non-blocking send or its match, until the other is known too.
    struct Pending {
        CallId completion = no_call;
        EndCalls receive;
        Mode mode = Mode::standard;
        bool is_matched = false, is_complete = false;
        std::uint64_t bytes = 0;
    };

    void link_sender(std::uint32_t origin, const Pending& message);

    CallLog& calls_;
    FlatMap<std::uint64_t, Pending> pending_;
};

}  // namespace weft::analysis
