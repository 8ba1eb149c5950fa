#include "call.hpp"

#include <weft/rank.h>
#include <weft/regions.h>

#include <algorithm>
#include <utility>

#include "message_counts.hpp"

namespace weft::mpi {
namespace {

constexpr weft_label patterns[] = {
    {"all_to_all", 0, 0}, {"one_to_all", 1, 1}, {"all_to_one", 2, 2}, {"prefix", 3, 3}, {"other", 4, 4}};

// Never destroyed: a program may call MPI from a destructor of its own.
MessageCounts& counts = *new MessageCounts;

}  // namespace

#define ENVELOPE WEFT_FIELD(int32, peer), WEFT_FIELD(int32, tag), WEFT_FIELD(hex32, comm)

WEFT_EVENT(send, "mpi:send", ENVELOPE, WEFT_FIELD(uint64, bytes), WEFT_FIELD(uint32, number))
WEFT_EVENT(send_failed, "mpi:send_failed", ENVELOPE)
WEFT_EVENT(post, "mpi:post", ENVELOPE, WEFT_FIELD(uint32, request), WEFT_FIELD(uint16, pending))
WEFT_EVENT(receive, "mpi:receive", ENVELOPE, WEFT_FIELD(uint64, bytes), WEFT_FIELD(uint32, request),
           WEFT_FIELD(uint32, number))
WEFT_EVENT(blocking_post, "mpi:post", ENVELOPE, WEFT_FIELD(uint16, pending))
WEFT_EVENT(blocking_receive, "mpi:receive", ENVELOPE, WEFT_FIELD(uint64, bytes), WEFT_FIELD(uint32, number))
WEFT_EVENT(probe, "mpi:probe", ENVELOPE)
WEFT_EVENT(cancel, "mpi:cancel", WEFT_FIELD(uint32, request))
WEFT_EVENT(abandon, "mpi:abandon", WEFT_FIELD(uint32, request), WEFT_FIELD(uint32, number))
WEFT_EVENT(collective, "mpi:collective", WEFT_FIELD(hex32, comm), WEFT_FIELD(uint64, sequence),
           WEFT_ENUM(uint8, pattern, patterns), WEFT_FIELD(int32, root), WEFT_FIELD(int32, member),
           WEFT_FIELD(uint64, bytes), WEFT_FIELD(uint32, request))
WEFT_EVENT(collective_done, "mpi:collective_done", WEFT_FIELD(uint32, request))
WEFT_EVENT(communicator, "mpi:communicator", WEFT_FIELD(hex32, comm), WEFT_FIELD(hex32, parent),
           WEFT_FIELD(int32, size), WEFT_FIELD(int32, member))
WEFT_EVENT(polls, "mpi:polls", WEFT_FIELD(uint64, count))

namespace {

// As weft_enter() and weft_exit(), for a name whose length is known.
[[gnu::always_inline]] inline void mark(weft_event& edge, std::uint64_t time, weft_stream* stream, Name name) {
    if (!weft_is_enabled(&edge)) return;
    weft_slot slot = weft_begin(stream, &edge, name.size() + 1, &time);
    if (slot.at == nullptr) return;
    slot.at = weft_put_string(slot.at, name.data(), name.size());
    weft_commit(slot);
}

}  // namespace

// A signal handler or a callback may have recorded since the clock was read, and a stream's time must not go back.
std::uint64_t Call::time() const { return stream_ != nullptr ? std::max(time_, stream_->cursor.time) : 0; }

inline void Call::record_polls() {
    if (Poll::fruitless_in_a_row == 0) return;
    const std::uint64_t unrecorded = std::exchange(Poll::fruitless_in_a_row, 0) - 1;
    if (unrecorded != 0) WEFT_RECORD_AT(polls, time(), stream_, unrecorded);
}

Call::Call(Name name, std::uint64_t age_ns) : name_{name}, stream_{weft_thread_stream(trace)} {
    if (stream_ == nullptr) return;
    time_ = weft_clock_now(&stream_->clock) - age_ns;
    record_polls();
    mark(weft_event_weft_region_enter, weft_is_blank(stream_) ? time_ : time(), stream_, name_);
}

void Call::enter() {
    stream_ = weft_thread_stream(trace);
    returned(0);
    record_polls();
    mark(weft_event_weft_region_enter, time(), stream_, name_);
}

void Call::exit() { mark(weft_event_weft_region_exit, time(), stream_, name_); }

// Everything is counted whether or not its event is recorded.
void Call::send(const Envelope& to, std::uint64_t bytes) {
    const std::uint32_t number = counts.count_send(to);
    WEFT_RECORD_AT(send, time(), stream_, to.peer, to.tag, to.communicator, bytes, number);
}

void Call::send_failed(const Envelope& to) {
    counts.take_back_send(to);
    WEFT_RECORD_AT(send_failed, time(), stream_, to.peer, to.tag, to.communicator);
}

void Call::post(const Envelope& from, RequestId request) {
    const std::uint16_t pending = counts.post();
    if (request == no_request) {
        WEFT_RECORD_AT(blocking_post, time(), stream_, from.peer, from.tag, from.communicator, pending);
    } else {
        WEFT_RECORD_AT(post, time(), stream_, from.peer, from.tag, from.communicator, request, pending);
    }
}

void Call::receive(const Envelope& from, std::uint64_t bytes, RequestId request) {
    counts.end_post();
    const std::uint32_t number = counts.count_receive(from);
    if (request == no_request) {
        WEFT_RECORD_AT(blocking_receive, time(), stream_, from.peer, from.tag, from.communicator, bytes, number);
    } else {
        WEFT_RECORD_AT(receive, time(), stream_, from.peer, from.tag, from.communicator, bytes, request, number);
    }
}

void Call::probe(const Envelope& from) {
    counts.end_post();
    WEFT_RECORD_AT(probe, time(), stream_, from.peer, from.tag, from.communicator);
}

void Call::cancel(RequestId request) {
    counts.end_post();
    WEFT_RECORD_AT(cancel, time(), stream_, request);
}

void Call::abandon(const Envelope& from, RequestId request) {
    counts.end_post();
    if (from.peer == any || from.tag == any) counts.lose_count_of_receives();
    const std::uint32_t number = counts.count_receive(from);
    WEFT_RECORD_AT(abandon, time(), stream_, request, number);
}

void Call::collective(const Operation& operation, RequestId request) {
    WEFT_RECORD_AT(collective, time(), stream_, operation.communicator, operation.sequence,
                   static_cast<std::uint8_t>(operation.pattern), operation.root, operation.member, operation.bytes,
                   request);
}

void Call::collective_done(RequestId request) { WEFT_RECORD_AT(collective_done, time(), stream_, request); }

// Later events name it, so a flight recorder must not overwrite it.
void Call::communicator(CommunicatorId id, CommunicatorId parent, std::int32_t size, std::int32_t member) {
    WEFT_RECORD(communicator, weft_lasting_stream(trace), id, parent, size, member);
}

}  // namespace weft::mpi
