// The behaviours of calls that send, receive and probe. Each `run` takes the function's name, the function that does
// the work, and its arguments.
#pragma once

#include <tuple>

#include "../handles/requests.hpp"

namespace weft::mpi {

template <std::size_t Position>
auto argument(auto... arguments) {
    return std::get<Position>(std::tuple{arguments...});
}

// 0 is the last one.
template <std::size_t Position>
auto argument_from_end(auto... arguments) {
    return argument<sizeof...(arguments) - 1 - Position>(arguments...);
}

// A send is recorded before it is made, so that it is in the trace if it never returns.
inline std::optional<Outgoing> announce_send(Call& call, MPI_Count count, MPI_Datatype type, int destination, int tag,
                                             MPI_Comm handle) {
    const std::optional<Outgoing> outgoing = Outgoing::of(count, type, destination, tag, handle);
    if (outgoing) call.send(outgoing->to, outgoing->bytes, no_request);
    return outgoing;
}

inline std::optional<Incoming> announce_receive(Call& call, int source, int tag, MPI_Comm handle) {
    std::optional<Incoming> incoming = Incoming::of(source, tag, handle);
    if (incoming) call.post(incoming->from, no_request);
    return incoming;
}

// Null where there will be no message.
inline RequestPointer receive_request(int source, int tag, MPI_Comm handle) {
    std::optional<Incoming> incoming = Incoming::of(source, tag, handle);
    if (!incoming) return nullptr;
    RequestPointer request = new_request(Request::Kind::receive);
    request->incoming = std::move(*incoming);
    return request;
}

// For a receive that has been started.
inline void keep_or_cancel(Call& call, RequestPointer request, int result, const MPI_Request* handle) {
    if (!request) return;
    if (result != MPI_SUCCESS) return call.cancel(request->id);
    keep_request(call, *handle, std::move(request));
}

struct Send {
    static int run(Name name, auto next, const void* data, auto count, MPI_Datatype type, int destination, int tag,
                   MPI_Comm comm) {
        Call call{name};
        const std::optional<Outgoing> outgoing = announce_send(call, count, type, destination, tag, comm);
        const int result = call.returned(next(data, count, type, destination, tag, comm));
        if (result != MPI_SUCCESS && outgoing) call.send_failed(outgoing->to, no_request);
        return result;
    }
};

// Only the handle tells whether a send can be waited for. So it is recorded after the call, with the time of the entry.
inline void record_started_send(Call& call, const Outgoing& outgoing, int result, const MPI_Request* handle) {
    if (result != MPI_SUCCESS || *handle == shared_request) {
        call.send(outgoing.to, outgoing.bytes, no_request);
        if (result != MPI_SUCCESS) call.send_failed(outgoing.to, no_request);
        return;
    }
    RequestPointer request = new_request(Request::Kind::send);
    request->outgoing = outgoing;
    request->start(call);
    keep_request(call, *handle, std::move(request));
}

struct ImmediateSend {
    static int run(Name name, auto next, const void* data, auto count, MPI_Datatype type, int destination, int tag,
                   MPI_Comm comm, MPI_Request* handle) {
        Call call{name};
        const std::optional<Outgoing> outgoing = Outgoing::of(count, type, destination, tag, comm);
        const int result = next(data, count, type, destination, tag, comm, handle);
        if (outgoing) record_started_send(call, *outgoing, result, handle);
        return call.returned(result);
    }
};

struct SendInit {
    static int run(Name name, auto next, const void* data, auto count, MPI_Datatype type, int destination, int tag,
                   MPI_Comm comm, MPI_Request* handle) {
        Call call{name};
        const int result = call.returned(next(data, count, type, destination, tag, comm, handle));
        if (result != MPI_SUCCESS) return result;
        if (const std::optional<Outgoing> outgoing = Outgoing::of(count, type, destination, tag, comm)) {
            RequestPointer request = new_request(Request::Kind::send);
            request->outgoing = *outgoing;
            request->is_persistent = true;
            keep_request(call, *handle, std::move(request));
        }
        return result;
    }
};

struct Receive {
    static int run(Name name, auto next, void* data, auto count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
                   MPI_Status* their_status) {
        Call call{name};
        const std::optional<Incoming> incoming = announce_receive(call, source, tag, comm);
        const Status status{their_status};
        const int result = call.returned(next(data, count, type, source, tag, comm, status.get()));
        if (incoming) incoming->complete(call, *status.get(), result, no_request);
        return result;
    }
};

struct ImmediateReceive {
    static int run(Name name, auto next, void* data, auto count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
                   MPI_Request* handle) {
        Call call{name};
        RequestPointer request = receive_request(source, tag, comm);
        if (request) request->start(call);
        const int result = call.returned(next(data, count, type, source, tag, comm, handle));
        keep_or_cancel(call, std::move(request), result, handle);
        return result;
    }
};

struct ReceiveInit {
    static int run(Name name, auto next, void* data, auto count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
                   MPI_Request* handle) {
        Call call{name};
        const int result = call.returned(next(data, count, type, source, tag, comm, handle));
        if (RequestPointer request = result == MPI_SUCCESS ? receive_request(source, tag, comm) : nullptr) {
            request->is_persistent = true;
            keep_request(call, *handle, std::move(request));
        }
        return result;
    }
};

// Calls `next` with another last argument.
template <class... Arguments>
int with_last(auto next, auto last, Arguments... arguments) {
    std::tuple<Arguments...> all{arguments...};
    std::get<sizeof...(Arguments) - 1>(all) = last;
    return std::apply(next, all);
}

// A send and a receive in one call. The source comes before the receive's tag and the communicator.
template <std::size_t Source>
struct Exchange {
    static std::optional<Outgoing> outgoing_of(auto... all) {
        return Outgoing::of(argument<1>(all...), argument<2>(all...), argument<3>(all...), argument<4>(all...),
                            argument<Source + 2>(all...));
    }

    static int run(Name name, auto next, auto... all) {
        Call call{name};
        const std::optional<Outgoing> outgoing = outgoing_of(all...);
        if (outgoing) call.send(outgoing->to, outgoing->bytes, no_request);
        const std::optional<Incoming> incoming = announce_receive(
            call, argument<Source>(all...), argument<Source + 1>(all...), argument<Source + 2>(all...));
        const Status status{argument_from_end<0>(all...)};
        const int result = call.returned(with_last(next, status.get(), all...));
        if (outgoing && !has_taken_message(result)) call.send_failed(outgoing->to, no_request);
        if (incoming) incoming->complete(call, *status.get(), result, no_request);
        return result;
    }
};

// MPICH completes such a request with an empty status, or that of an earlier message.
#ifdef OPEN_MPI
inline constexpr bool exchange_sets_status = true;
#else
inline constexpr bool exchange_sets_status = false;
#endif

template <std::size_t Source>
struct ImmediateExchange {
    static int run(Name name, auto next, auto... all) {
        Call call{name};
        const std::optional<Outgoing> outgoing = Exchange<Source>::outgoing_of(all...);
        const MPI_Request* handle = argument_from_end<0>(all...);
        RequestPointer request =
            receive_request(argument<Source>(all...), argument<Source + 1>(all...), argument<Source + 2>(all...));
        if (!request) {
            const int result = next(all...);
            if (outgoing) record_started_send(call, *outgoing, result, handle);
            return call.returned(result);
        }
        if (outgoing) {
            request->send_id = next_request_id();
            call.send(outgoing->to, outgoing->bytes, request->send_id);
        }
        request->has_status = exchange_sets_status;
        request->start(call);
        const int result = call.returned(next(all...));
        if (outgoing && result != MPI_SUCCESS) call.send_failed(outgoing->to, request->send_id);
        keep_or_cancel(call, std::move(request), result, handle);
        return result;
    }
};

// A blocking probe is posted like a receive, so that the trace of a deadlock shows what it was waiting for.
inline void end_probe(Call& call, const std::optional<Incoming>& wanted, const MPI_Status& status, int result) {
    if (!wanted) return;
    const Envelope found = wanted->actual(status);
    if (result == MPI_SUCCESS && found.peer >= 0) return call.probe(found);
    call.cancel(no_request);
}

// From here on no other receive can take the message, so this is its place in the order of receives.
inline void post_matched(Call& call, MPI_Message message, const MPI_Status& status, MPI_Comm comm) {
    RequestPointer request = receive_request(status.MPI_SOURCE, status.MPI_TAG, comm);
    if (!request || message == MPI_MESSAGE_NO_PROC) return;
    request->start(call);
    keep_message(message, std::move(request));
}

struct Probe {
    static int run(Name name, auto next, int source, int tag, MPI_Comm comm, MPI_Status* their_status) {
        Call call{name};
        const std::optional<Incoming> wanted = announce_receive(call, source, tag, comm);
        const Status status{their_status};
        const int result = call.returned(next(source, tag, comm, status.get()));
        end_probe(call, wanted, *status.get(), result);
        return result;
    }
};

struct MatchingProbe {
    static int run(Name name, auto next, int source, int tag, MPI_Comm comm, MPI_Message* message,
                   MPI_Status* their_status) {
        Call call{name};
        const std::optional<Incoming> wanted = announce_receive(call, source, tag, comm);
        const Status status{their_status};
        const int result = call.returned(next(source, tag, comm, message, status.get()));
        end_probe(call, wanted, *status.get(), result);
        if (result == MPI_SUCCESS) post_matched(call, *message, *status.get(), comm);
        return result;
    }
};

// A poll that completes nothing, and sets the integer at `Flag` if it has found something.
template <std::size_t Flag>
struct Look {
    static int run(Name name, auto next, auto... all) {
        Poll call{name};
        const int result = next(all...);
        call.ended(result != MPI_SUCCESS || *argument<Flag>(all...) != 0);
        return result;
    }
};

struct ImmediateMatchingProbe {
    static int run(Name name, auto next, int source, int tag, MPI_Comm comm, int* flag, MPI_Message* message,
                   MPI_Status* their_status) {
        Poll call{name};
        const Status status{their_status};
        const int result = next(source, tag, comm, flag, message, status.get());
        if (call.ended(result != MPI_SUCCESS || *flag != 0) && result == MPI_SUCCESS)
            post_matched(call, *message, *status.get(), comm);
        return result;
    }
};

struct MatchedReceive {
    static int run(Name name, auto next, void* data, auto count, MPI_Datatype type, MPI_Message* message,
                   MPI_Status* their_status) {
        Call call{name};
        const RequestPointer request = message != nullptr ? take_message(*message) : nullptr;
        const Status status{their_status};
        const int result = call.returned(next(data, count, type, message, status.get()));
        if (request) request->incoming.complete(call, *status.get(), result, request->id);
        return result;
    }
};

struct ImmediateMatchedReceive {
    static int run(Name name, auto next, void* data, auto count, MPI_Datatype type, MPI_Message* message,
                   MPI_Request* handle) {
        Call call{name};
        RequestPointer request = message != nullptr ? take_message(*message) : nullptr;
        const int result = call.returned(next(data, count, type, message, handle));
        keep_or_cancel(call, std::move(request), result, handle);
        return result;
    }
};

}  // namespace weft::mpi
