// The behaviours of calls that start, complete and free requests. See point_to_point.hpp.
#pragma once

#include "../handles/requests.hpp"

namespace weft::mpi {

// As Status, for an array.
class Statuses {
public:
    Statuses(MPI_Status* theirs, int count)
        : own_{theirs == MPI_STATUSES_IGNORE ? count : 0},
          used_{theirs == MPI_STATUSES_IGNORE ? own_.data() : theirs} {}
    Statuses(const Statuses&) = delete;
    Statuses& operator=(const Statuses&) = delete;
    MPI_Status* get() const { return used_; }

private:
    Scratch<MPI_Status> own_;
    MPI_Status* used_;
};

struct Start {
    static int run(Name name, auto next, MPI_Request* handle) {
        return run(
            name, [next](int /*count*/, MPI_Request* one) { return next(one); }, 1, handle);
    }

    // Open MPI may give a request another handle as it starts.
    static int run(Name name, auto next, int count, MPI_Request* handles) {
        Call call{name};
        const int known = handles != nullptr ? count : 0;
        Scratch<RequestPointer> requests{known};
        for (int i = 0; i < known; ++i) {
            RequestPointer& request = requests.data()[i] = take_request(handles[i]);
            if (request && !request->is_active) request->start(call);
        }
        const int result = call.returned(next(count, handles));
        for (int i = 0; i < known; ++i) {
            if (requests.data()[i]) keep_request(call, handles[i], std::move(requests.data()[i]));
        }
        return result;
    }
};

struct Wait {
    static int run(Name name, auto next, MPI_Request* handle, MPI_Status* their_status) {
        Call call{name};
        Completion completion{handle, 1};
        const Status status{their_status};
        const int result = call.returned(next(handle, status.get()));
        completion.complete(call, 0, *status.get(), result);
        return result;
    }
};

struct Test {
    static int run(Name name, auto next, MPI_Request* handle, int* flag, MPI_Status* their_status) {
        Poll call{name};
        Completion completion{handle, 1};
        const Status status{their_status};
        const int result = next(handle, flag, status.get());
        if (call.ended(flag != nullptr && *flag != 0)) completion.complete(call, 0, *status.get(), result);
        return result;
    }
};

struct WaitAny {
    static int run(Name name, auto next, int count, MPI_Request* handles, int* index, MPI_Status* their_status) {
        Call call{name};
        Completion completion{handles, count};
        const Status status{their_status};
        const int result = call.returned(next(count, handles, index, status.get()));
        if (index != nullptr) completion.complete(call, *index, *status.get(), result);
        return result;
    }
};

struct TestAny {
    static int run(Name name, auto next, int count, MPI_Request* handles, int* index, int* flag,
                   MPI_Status* their_status) {
        Poll call{name};
        Completion completion{handles, count};
        const Status status{their_status};
        const int result = next(count, handles, index, flag, status.get());
        // Without an active request, the flag is set and the index is not.
        const int done = flag != nullptr && index != nullptr && *flag != 0 ? *index : MPI_UNDEFINED;
        if (call.ended(done != MPI_UNDEFINED)) completion.complete(call, done, *status.get(), result);
        return result;
    }
};

struct WaitAll {
    static int run(Name name, auto next, int count, MPI_Request* handles, MPI_Status* their_statuses) {
        Call call{name};
        Completion completion{handles, count};
        const Statuses statuses{their_statuses, count};
        const int result = call.returned(next(count, handles, statuses.get()));
        completion.complete_many(call, count, nullptr, statuses.get(), result);
        return result;
    }
};

struct TestAll {
    static int run(Name name, auto next, int count, MPI_Request* handles, int* flag, MPI_Status* their_statuses) {
        Poll call{name};
        Completion completion{handles, count};
        const Statuses statuses{their_statuses, count};
        const int result = next(count, handles, flag, statuses.get());
        if (call.ended(result != MPI_SUCCESS || *flag != 0))
            completion.complete_many(call, count, nullptr, statuses.get(), result);
        return result;
    }
};

template <class CallOrPoll>
struct Some {
    static int run(Name name, auto next, int count, MPI_Request* handles, int* done, int* indexes,
                   MPI_Status* their_statuses) {
        CallOrPoll call{name};
        Completion completion{handles, count};
        const Statuses statuses{their_statuses, count};
        const int result = next(count, handles, done, indexes, statuses.get());
        const int done_count = done != nullptr ? *done : 0;
        if (call.ended(done_count > 0)) completion.complete_many(call, done_count, indexes, statuses.get(), result);
        return result;
    }
};

struct Cancel {
    static int run(Name name, auto next, MPI_Request* handle) {
        Call call{name};
        has_cancelled = true;
        return call.returned(next(handle));
    }
};

struct FreeRequest {
    static int run(Name name, auto next, MPI_Request* handle) {
        Call call{name};
        if (const RequestPointer request = handle != nullptr ? take_request(*handle) : nullptr)
            request->settle(call, *handle);
        return call.returned(next(handle));
    }
};

}  // namespace weft::mpi
