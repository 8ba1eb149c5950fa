// What is known of each request from its start to its completion, when MPI no longer says what it was for.
#pragma once

#include <array>
#include <cstring>
#include <utility>
#include <vector>

#include "registry.hpp"
#include "transfers.hpp"

namespace weft::mpi {

// A partitioned send. Threads may make partitions ready while another waits for the request, so this is kept apart.
struct Partitions {
    Outgoing outgoing;
    int count = 0;
    std::atomic<int> unready = 0;
    RequestId id = no_request;
};
// Never destroyed: a program may call MPI from a destructor of its own.
inline Registry<MPI_Request, Partitions>& partitioned_sends = *new Registry<MPI_Request, Partitions>;

struct Request {
    enum class Kind : std::uint8_t { send, partitioned_send, receive, collective, io, collective_io };

    // Records the start of the operation, and makes it active. mpi:io is left to the caller.
    void start(Call& call);
    // For one that the program has stopped caring about, or that MPI cannot be asked about.
    void abandon(Call& call) const;
    // Records what has become of a request that is about to be freed.
    void settle(Call& call, MPI_Request handle) const;

    Kind kind = Kind::receive;
    bool is_persistent = false;
    bool is_active = false;
    bool has_status = true;
    RequestId id = no_request;
    RequestId send_id = no_request;                  // of the send that goes with a receive, in MPI_Isendrecv
    std::optional<std::uint64_t> partitioned_bytes;  // of a partitioned receive, which cannot be cancelled
    Partitions* partitions = nullptr;
    Outgoing outgoing;
    Incoming incoming;
    Operation operation;
};
using RequestPointer = std::unique_ptr<Request>;

// Until the program has called MPI_Cancel, no status needs to be asked about that.
inline std::atomic<bool> has_cancelled = false;

// MPI gives one and the same handle to sends that are complete at once. Nobody waits for those, so they are not kept.
inline MPI_Request shared_request{};
void find_shared_request();

RequestId next_request_id();
RequestPointer new_request(Request::Kind kind);
void keep_request(Call& call, MPI_Request handle, RequestPointer request);
// Null if none is kept.
RequestPointer take_request(MPI_Request handle);

// Like keep_request() and take_request(), for a message that a probe has matched.
void keep_message(MPI_Message handle, RequestPointer request);
RequestPointer take_message(MPI_Message handle);

// Room for `count` values, which is on the stack if they are few.
template <class T>
class Scratch {
public:
    explicit Scratch(int count) {
        if (count > static_cast<int>(few_.size())) [[unlikely]]
            many_ = std::make_unique<T[]>(count);
    }
    T* data() { return many_ ? many_.get() : few_.data(); }

private:
    std::array<T, 16> few_;
    std::unique_ptr<T[]> many_;
};

// The requests of one call that may complete them. It must be made before the call, which overwrites their handles.
class Completion {
public:
    [[gnu::always_inline]] Completion(const MPI_Request* handles, int count)
        : count_{handles != nullptr && count > 0 ? count : 0}, live_{handles}, handles_{count_} {
        // A call to memcpy() would be a good part of the cost of a poll.
        constexpr int step = 4;
        MPI_Request* const copy = handles_.data();
        int i = 0;
        for (; i + step <= count_; i += step) std::memcpy(copy + i, handles + i, step * sizeof(MPI_Request));
        for (; i < count_; ++i) copy[i] = static_cast<const volatile MPI_Request*>(handles)[i];
        if (has_concurrent_calls) take_all();
    }
    Completion(const Completion&) = delete;
    Completion& operator=(const Completion&) = delete;
    [[gnu::always_inline]] ~Completion() {
        if (!taken_.empty()) return_rest();
    }

    // An index that is out of range, as MPI_UNDEFINED is, completes nothing.
    void complete(Call& call, int index, const MPI_Status& status, int error);
    // Each status has its own error if `result` says so. Without indexes, they go with the requests in order.
    void complete_many(Call& call, int count, const int* indexes, const MPI_Status* statuses, int result);

private:
    void take_all();
    void return_rest();

    int count_;
    const MPI_Request* live_;       // the program's
    Scratch<MPI_Request> handles_;  // as they were before the call
    // As soon as MPI has completed a request, it may give the handle to another thread. So with threads, requests are
    // out of the table during the call.
    std::vector<RequestPointer> taken_;
};

}  // namespace weft::mpi
