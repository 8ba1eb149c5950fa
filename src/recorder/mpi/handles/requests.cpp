#include "requests.hpp"

#include <algorithm>
#include <mutex>

#include "handle_table.hpp"

namespace weft::mpi {
namespace {

struct Kept {
    std::mutex mutex;
    HandleTable<MPI_Request, Request> requests;
    HandleTable<MPI_Message, Request> messages;
    std::vector<RequestPointer> spare;
};
// Never destroyed: a program may call MPI from a destructor of its own.
Kept& kept = *new Kept;
std::atomic<RequestId> last_id = no_request;

std::unique_lock<std::mutex> lock_if_needed() {
    return has_concurrent_calls ? std::unique_lock{kept.mutex} : std::unique_lock<std::mutex>{};
}

bool was_cancelled(const MPI_Status& status) {
    int flag = 0;
    if (has_cancelled) pmpi.Test_cancelled(&status, &flag);
    return flag != 0;
}

// For a request whose status says nothing of interest.
void finish_plainly(Call& call, const Request& request) {
    using Kind = Request::Kind;
    if (request.kind == Kind::send || request.kind == Kind::partitioned_send) call.send_done(request.id);
    if (request.kind == Kind::collective || request.kind == Kind::collective_io) call.collective_done(request.id);
    if (request.kind == Kind::io || request.kind == Kind::collective_io) call.io_done(request.id);
}

void finish_receive(Call& call, const Request& request, const MPI_Status& status, int error) {
    if (request.send_id != no_request) call.send_done(request.send_id);
    const Envelope& from = request.incoming.from;
    if (request.partitioned_bytes) return call.receive(from, *request.partitioned_bytes, request.id);
    if (was_cancelled(status)) {
        call.cancel(request.id);
    } else if (request.has_status) {
        request.incoming.complete(call, status, error, request.id);
    } else if (from.peer != any && from.tag != any) {
        call.receive(from, 0, request.id);
    } else {
        call.abandon(from, request.id);
    }
}

void finish(Call& call, const Request& request, const MPI_Status& status, int error) {
    if (request.kind == Request::Kind::receive) return finish_receive(call, request, status, error);
    if (request.kind == Request::Kind::send && was_cancelled(status))
        return call.send_failed(request.outgoing.to, request.id);
    finish_plainly(call, request);
}

}  // namespace

void Request::start(Call& call) {
    is_active = true;
    id = next_request_id();
    if (kind == Kind::receive) {
        call.post(incoming.from, id);
    } else if (kind == Kind::send) {
        call.send(outgoing.to, outgoing.bytes, id);
    } else if (kind == Kind::partitioned_send) {
        partitions->id = id;
        partitions->unready = partitions->count;
        if (partitions->count == 0) call.send(partitions->outgoing.to, 0, id);
    } else if (kind != Kind::io) {
        // Members may start persistent operations in different orders, so each counts its own starts in the high bits.
        if (is_persistent) operation.sequence += std::uint64_t{1} << 40;
        call.collective(operation, id);
    }
}

[[gnu::noinline]] void Request::abandon(Call& call) const {
    if (!is_active) return;
    if (kind == Kind::receive) {
        if (send_id != no_request) call.abandon_send(send_id);
        call.abandon(incoming.from, id);
    } else if (kind == Kind::send || kind == Kind::partitioned_send) {
        call.abandon_send(id);
    } else {
        finish_plainly(call, *this);
    }
}

void Request::settle(Call& call, MPI_Request handle) const {
    if (kind == Kind::partitioned_send) partitioned_sends.take(handle);
    if (!is_active || kind != Kind::receive) return abandon(call);
    MPI_Status status{};
    int is_complete = 0;
    // The message may have been sent since the call was entered.
    const int error = call.returned(pmpi.Request_get_status(handle, &is_complete, &status));
    if (is_complete != 0) return finish(call, *this, status, error);
    abandon(call);
}

void find_shared_request() {
    std::array<MPI_Request, 2> handles{};
    for (MPI_Request& handle : handles) pmpi.Isend(nullptr, 0, MPI_BYTE, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &handle);
    shared_request = handles[0] == handles[1] ? handles[0] : MPI_REQUEST_NULL;
    for (MPI_Request& handle : handles) pmpi.Wait(&handle, MPI_STATUS_IGNORE);
}

RequestId next_request_id() {
    RequestId id = no_request;
    while (id == no_request) {
        id = has_concurrent_calls ? ++last_id : last_id.load(std::memory_order_relaxed) + 1;
        if (!has_concurrent_calls) last_id.store(id, std::memory_order_relaxed);
    }
    return id;
}

RequestPointer new_request(Request::Kind kind) {
    RequestPointer request;
    if (const auto lock = lock_if_needed(); !kept.spare.empty()) {
        request = std::move(kept.spare.back());
        kept.spare.pop_back();
    }
    if (!request) request = std::make_unique<Request>();
    request->kind = kind;
    request->is_persistent = request->is_active = false;
    request->has_status = true;
    request->send_id = no_request;
    request->partitioned_bytes.reset();
    return request;
}

void keep_request(Call& call, MPI_Request handle, RequestPointer request) {
    {
        const auto lock = lock_if_needed();
        request = kept.requests.put(handle, std::move(request));
    }
    // Operations that are complete from the start may share one handle.
    if (request) request->abandon(call);
}

RequestPointer take_request(MPI_Request handle) {
    const auto lock = lock_if_needed();
    return kept.requests.take(handle);
}

void keep_message(MPI_Message handle, RequestPointer request) {
    const auto lock = lock_if_needed();
    kept.messages.put(handle, std::move(request));
}

RequestPointer take_message(MPI_Message handle) {
    const auto lock = lock_if_needed();
    return kept.messages.take(handle);
}

[[gnu::noinline]] void Completion::take_all() {
    taken_.resize(count_);
    const auto lock = lock_if_needed();
    for (int i = 0; i < count_; ++i) taken_[i] = kept.requests.take(handles_.data()[i]);
}

[[gnu::noinline]] void Completion::return_rest() {
    const auto lock = lock_if_needed();
    for (int i = 0; i < count_; ++i) {
        if (taken_[i]) kept.requests.put(handles_.data()[i], std::move(taken_[i]));
    }
}

void Completion::complete(Call& call, int index, const MPI_Status& status, int error) {
    if (index < 0 || index >= count_) return;
    const MPI_Request handle = handles_.data()[index];
    RequestPointer request = taken_.empty() ? kept.requests.take(handle) : std::move(taken_[index]);
    if (!request) return;
    if (std::exchange(request->is_active, false)) finish(call, *request, status, error);
    // Open MPI frees a persistent request that has failed, and gives its handle to another.
    if (request->is_persistent && (error == MPI_SUCCESS || live_[index] == handle))
        return keep_request(call, handle, std::move(request));
    request->incoming.peers.reset();
    const auto lock = lock_if_needed();
    kept.spare.push_back(std::move(request));
}

void Completion::complete_many(Call& call, int count, const int* indexes, const MPI_Status* statuses, int result) {
    int kind = result;
    if (result != MPI_SUCCESS) pmpi.Error_class(result, &kind);
    if (kind != MPI_SUCCESS && kind != MPI_ERR_IN_STATUS) return;
    for (int i = 0; i < std::min(count, count_); ++i) {
        const int error = kind == MPI_SUCCESS ? MPI_SUCCESS : statuses[i].MPI_ERROR;
        if (error != MPI_ERR_PENDING) complete(call, indexes != nullptr ? indexes[i] : i, statuses[i], error);
    }
}

}  // namespace weft::mpi
