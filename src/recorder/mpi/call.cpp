#include "call.hpp"

#include <weft/rank.h>
#include <weft/writer.h>

#include <algorithm>
#include <utility>

#include "message_counts.hpp"

namespace weft::mpi {
namespace {

constexpr weft_label patterns[] = {{"all_to_all", 0, 0}, {"one_to_all", 1, 1}, {"all_to_one", 2, 2},
                                   {"prefix", 3, 3},     {"other", 4, 4},      {"neighbours", 5, 5}};
constexpr weft_label file_operations[] = {{"read", 0, 0}, {"write", 1, 1}};
constexpr weft_label window_operations[] = {{"put", 0, 0},          {"get", 1, 1},
                                            {"accumulate", 2, 2},   {"get_accumulate", 3, 3},
                                            {"fetch_and_op", 4, 4}, {"compare_and_swap", 5, 5}};
constexpr weft_label epoch_steps[] = {{"post", 0, 0},   {"start", 1, 1},          {"complete", 2, 2},
                                      {"wait", 3, 3},   {"lock_exclusive", 4, 4}, {"lock_shared", 5, 5},
                                      {"unlock", 6, 6}, {"flush", 7, 7}};

// Never destroyed: a program may call MPI from a destructor of its own.
MessageCounts& counts = *new MessageCounts;

}  // namespace

#define ENVELOPE WEFT_FIELD(int32, peer), WEFT_FIELD(int32, tag), WEFT_FIELD(hex32, comm)

#define NARROW_ENVELOPE WEFT_FIELD(int16, peer), WEFT_FIELD(int16, tag), WEFT_FIELD(hex32, comm)
#define NARROW_MESSAGE NARROW_ENVELOPE, WEFT_FIELD(uint32, bytes)

// The cost of a call is mostly that of its bytes, so the frequent events have a narrow class for the usual values.
WEFT_EVENT(blocking_send, "mpi:send", NARROW_MESSAGE, WEFT_FIELD(uint32, number))
WEFT_EVENT(narrow_send, "mpi:send", NARROW_MESSAGE, WEFT_FIELD(uint32, request), WEFT_FIELD(uint32, number))
WEFT_EVENT(blocking_send_failed, "mpi:send_failed", ENVELOPE)
WEFT_EVENT(send, "mpi:send", ENVELOPE, WEFT_FIELD(uint64, bytes), WEFT_FIELD(uint32, request),
           WEFT_FIELD(uint32, number))
WEFT_EVENT(send_failed, "mpi:send_failed", ENVELOPE, WEFT_FIELD(uint32, request))
WEFT_EVENT(send_done, "mpi:send_done", WEFT_FIELD(uint32, request))
WEFT_EVENT(post, "mpi:post", ENVELOPE, WEFT_FIELD(uint32, request), WEFT_FIELD(uint16, pending))
WEFT_EVENT(receive, "mpi:receive", ENVELOPE, WEFT_FIELD(uint64, bytes), WEFT_FIELD(uint32, request),
           WEFT_FIELD(uint32, number))
WEFT_EVENT(blocking_post, "mpi:post", NARROW_ENVELOPE, WEFT_FIELD(uint8, pending))
WEFT_EVENT(narrow_post, "mpi:post", NARROW_ENVELOPE, WEFT_FIELD(uint32, request), WEFT_FIELD(uint8, pending))
WEFT_EVENT(blocking_receive, "mpi:receive", NARROW_MESSAGE, WEFT_FIELD(uint32, number))
WEFT_EVENT(narrow_receive, "mpi:receive", NARROW_MESSAGE, WEFT_FIELD(uint32, request), WEFT_FIELD(uint32, number))
WEFT_EVENT(probe, "mpi:probe", ENVELOPE)
WEFT_EVENT(cancel, "mpi:cancel", WEFT_FIELD(uint32, request))
WEFT_EVENT(abandon, "mpi:abandon", WEFT_FIELD(uint32, request), WEFT_FIELD(uint32, number))
WEFT_EVENT(collective, "mpi:collective", WEFT_FIELD(hex32, comm), WEFT_FIELD(uint64, sequence),
           WEFT_ENUM(uint8, pattern, patterns), WEFT_FIELD(int32, root), WEFT_FIELD(int32, member),
           WEFT_FIELD(uint64, bytes), WEFT_FIELD(uint32, request), WEFT_FIELD(int32, size))
WEFT_EVENT(blocking_collective, "mpi:collective", WEFT_FIELD(hex32, comm), WEFT_FIELD(uint32, sequence),
           WEFT_ENUM(uint8, pattern, patterns), WEFT_FIELD(int16, root), WEFT_FIELD(int16, member),
           WEFT_FIELD(uint32, bytes), WEFT_FIELD(int16, size))
WEFT_EVENT(library, "mpi:library", WEFT_STRING(version))
WEFT_EVENT(collective_done, "mpi:collective_done", WEFT_FIELD(uint32, request))
WEFT_EVENT(communicator, "mpi:communicator", WEFT_FIELD(hex32, comm), WEFT_FIELD(hex32, parent),
           WEFT_FIELD(int32, size), WEFT_FIELD(int32, member))
WEFT_EVENT(neighbour, "mpi:neighbour", WEFT_FIELD(hex32, comm), WEFT_FIELD(int32, peer), WEFT_FIELD(uint8, is_source))
WEFT_EVENT(window, "mpi:window", WEFT_FIELD(hex32, comm), WEFT_FIELD(hex32, parent))
WEFT_EVENT(file, "mpi:file", WEFT_FIELD(hex32, comm), WEFT_FIELD(hex32, parent), WEFT_STRING(path))
WEFT_EVENT(name, "mpi:name", WEFT_FIELD(hex32, comm), WEFT_STRING(name))
WEFT_EVENT(io, "mpi:io", WEFT_FIELD(hex32, comm), WEFT_ENUM(uint8, operation, file_operations),
           WEFT_FIELD(uint64, bytes), WEFT_FIELD(uint32, request))
WEFT_EVENT(io_done, "mpi:io_done", WEFT_FIELD(uint32, request))
WEFT_EVENT(access, "mpi:access", WEFT_FIELD(hex32, comm), WEFT_FIELD(int32, peer),
           WEFT_ENUM(uint8, operation, window_operations), WEFT_FIELD(uint64, bytes))
WEFT_EVENT(epoch, "mpi:epoch", WEFT_FIELD(hex32, comm), WEFT_FIELD(int32, peer), WEFT_ENUM(uint8, step, epoch_steps))
WEFT_EVENT(polls, "mpi:polls", WEFT_FIELD(uint64, count), WEFT_FIELD(uint64, length_ns), WEFT_FIELD(uint64, age_ns),
           WEFT_FIELD(uint64, inside_ns), WEFT_FIELD(uint64, asleep_ns))
WEFT_EVENT(pause, "mpi:pause")
WEFT_EVENT(resume, "mpi:resume")

namespace {

constexpr auto name_labels = [] {
    std::array<weft_label, numbered_names.size()> labels{};
    for (std::int64_t number = 0; number < std::ssize(labels); ++number)
        labels[number] = {numbered_names[number].data(), number, number};
    return labels;
}();
constexpr weft_field edge_fields[] = {
    {"name", {WEFT_KIND_NAME, 8, nullptr, nullptr, name_labels.data(), name_labels.size()}},
    {"caller", WEFT_TYPE_uint16}};
constinit weft_event numbered_entry{"region_enter", edge_fields, 2, WEFT_LEVEL_INFO, 0, 0};
constinit weft_event numbered_exit{"region_exit", edge_fields, 1, WEFT_LEVEL_INFO, 0, 0};

[[gnu::constructor]] void register_edges() {
    weft_register(&numbered_entry);
    weft_register(&numbered_exit);
}

[[gnu::always_inline]] inline void mark(weft_event& edge, std::uint64_t time, weft_stream* stream, auto... values) {
    if (!weft_is_enabled(&edge)) return;
    weft_slot slot = weft_begin(stream, &edge, (sizeof values + ...), &time);
    if (slot.at == nullptr) return;
    ((slot.at = weft_put(slot.at, &values, sizeof values)), ...);
    weft_commit(slot);
}

std::int16_t narrow(std::int32_t number) { return static_cast<std::int16_t>(number); }
std::uint32_t narrow(std::uint64_t number) { return static_cast<std::uint32_t>(number); }

// No rank or tag is below -1.
bool is_narrow(const Envelope& envelope, std::uint64_t bytes = 0) {
    return std::max(envelope.peer, envelope.tag) <= INT16_MAX && bytes <= UINT32_MAX;
}

// The compiler would load two members as one word. That stalls if they have just been stored in other pieces.
Envelope loaded_apart(Envelope envelope) {
    __asm__("" : "+r"(envelope.peer), "+r"(envelope.tag), "+r"(envelope.communicator));
    return envelope;
}

void record_polls(weft_stream* stream, std::uint64_t time, const Polls& polls) {
    if (polls.count == 0) return;
    time = std::max({time, polls.end_ns, stream->cursor.time});
    WEFT_RECORD_AT(polls, time, stream, polls.count, polls.length_ns(), time - polls.end_ns, polls.inside_ns,
                   polls.asleep_ns);
}

[[gnu::noinline]] void close_polls(weft_stream* stream, std::uint64_t time) {
    for (const Polls& polls : poll_run.close(time)) record_polls(stream, time, polls);
}

// Null while nothing is to be recorded. If another thread has paused the rank, this one's polls end where they were
// last timed.
weft_stream* stream_unless_paused() {
    if (!recorder::session.is_paused.load(std::memory_order_relaxed)) [[likely]]
        return weft_thread_stream(trace);
    if (weft_stream* stream = poll_run.is_open() ? weft_thread_stream(trace) : nullptr)
        close_polls(stream, poll_run.forget_skipped());
    return nullptr;
}

}  // namespace

void set_paused(bool pauses) {
    weft_stream* stream = weft_thread_stream(trace);
    if (recorder::session.is_paused.exchange(pauses) == pauses || stream == nullptr) return;
    if (poll_run.is_open()) close_polls(stream, pauses ? weft_clock_now(&stream->clock) : poll_run.forget_skipped());
    if (pauses) {
        WEFT_RECORD(pause, stream);
    } else {
        WEFT_RECORD(resume, stream);
    }
}

// A signal handler or a callback may have recorded since the clock was read, and a stream's time must not go back.
std::uint64_t Call::time() const { return stream_ != nullptr ? std::max(time_, stream_->cursor.time) : 0; }

Call::Call(Name name, std::uint64_t age_ns) : name_{name}, stream_{weft_thread_stream(trace)} {
    if (stream_ == nullptr) return;
    time_ = weft_clock_now(&stream_->clock) - age_ns;
    if (poll_run.is_open()) close_polls(stream_, time_);
    // Only a first event can lie before the start of its stream.
    if (weft_is_blank(stream_)) {
        mark(numbered_entry, time_, stream_, name_.number, std::uint16_t{0});
    } else {
        mark_entry(recorder::thread.entry != nullptr ? recorder::caller_of(*recorder::thread.entry, stream_) : 0);
    }
}

void Call::mark_entry(std::uint32_t caller) {
    if (name_.number == Name::no_number || caller > UINT16_MAX) [[unlikely]]
        return recorder::enter_region(stream_, time_, name_.text, caller);
    mark(numbered_entry, time(), stream_, name_.number, static_cast<std::uint16_t>(caller));
}

void Call::enter() {
    if (weft_stream* stream = stream_unless_paused()) enter_at(stream, weft_clock_now(&stream->clock));
}

void Call::enter_at(weft_stream* stream, std::uint64_t entry_ns) {
    stream_ = stream;
    time_ = entry_ns;
    recorder::look_around_if_due(stream, entry_ns);
    if (poll_run.is_open()) [[unlikely]]
        close_polls(stream, entry_ns);
    mark_entry(recorder::caller_of(*recorder::thread.entry, stream));
}

void Call::exit() {
    recorder::look_around_if_due(stream_, time_);
    if (name_.number == Name::no_number) return recorder::exit_region(stream_, time_, name_.text);
    mark(numbered_exit, time(), stream_, name_.number);
}

[[gnu::noinline]] void Poll::begin() {
    if (!poll_run.is_open()) return enter();
    timing_stream_ = stream_unless_paused();
    if (timing_stream_ != nullptr) begin_ns_ = poll_run.read(timing_stream_->clock);
}

[[gnu::noinline]] void Poll::enter_late() {
    if (timing_stream_ != nullptr) return enter_at(timing_stream_, begin_ns_);
    if (!is_skipped_) return;
    poll_run.take_back_skip();
    enter();
}

[[gnu::noinline]] void Poll::end_in_vain() {
    if (timing_stream_ != nullptr) {
        const std::uint64_t end_ns = poll_run.read(timing_stream_->clock);
        // A call in a callback may have closed the run.
        if (!poll_run.is_open()) poll_run.open(begin_ns_);
        record_polls(timing_stream_, end_ns, poll_run.add(begin_ns_, end_ns));
    } else if (is_entered()) {
        returned(0);
        if (!records_all && !poll_run.is_open()) poll_run.open(time());
    }
}

// Everything is counted whether or not its event is recorded.
void Call::send(const Envelope& envelope, std::uint64_t bytes, RequestId request) {
    const Envelope to = loaded_apart(envelope);
    const std::uint32_t number = counts.count_send(to);
    if (!is_narrow(to, bytes)) [[unlikely]] {
        WEFT_RECORD_AT(send, time(), stream_, to.peer, to.tag, to.communicator, bytes, request, number);
    } else if (request == no_request) {
        WEFT_RECORD_AT(blocking_send, time(), stream_, narrow(to.peer), narrow(to.tag), to.communicator, narrow(bytes),
                       number);
    } else {
        WEFT_RECORD_AT(narrow_send, time(), stream_, narrow(to.peer), narrow(to.tag), to.communicator, narrow(bytes),
                       request, number);
    }
}

[[gnu::noinline]] void Call::send_failed(Envelope to, RequestId request) {
    counts.take_back_send(to);
    if (request == no_request) {
        WEFT_RECORD_AT(blocking_send_failed, time(), stream_, to.peer, to.tag, to.communicator);
    } else {
        WEFT_RECORD_AT(send_failed, time(), stream_, to.peer, to.tag, to.communicator, request);
    }
}

void Call::send_done(RequestId request) { WEFT_RECORD_AT(send_done, time(), stream_, request); }

void Call::abandon_send(RequestId request) { WEFT_RECORD_AT(abandon, time(), stream_, request, 0); }

void Call::post(const Envelope& envelope, RequestId request) {
    const Envelope from = loaded_apart(envelope);
    const std::uint16_t pending = counts.post();
    const auto few = static_cast<std::uint8_t>(pending);
    if (!is_narrow(from) || few != pending) [[unlikely]] {
        WEFT_RECORD_AT(post, time(), stream_, from.peer, from.tag, from.communicator, request, pending);
    } else if (request == no_request) {
        WEFT_RECORD_AT(blocking_post, time(), stream_, narrow(from.peer), narrow(from.tag), from.communicator, few);
    } else {
        WEFT_RECORD_AT(narrow_post, time(), stream_, narrow(from.peer), narrow(from.tag), from.communicator, request,
                       few);
    }
}

void Call::receive(const Envelope& from, std::uint64_t bytes, RequestId request) {
    counts.end_post();
    const std::uint32_t number = counts.count_receive(from);
    if (!is_narrow(from, bytes)) [[unlikely]] {
        WEFT_RECORD_AT(receive, time(), stream_, from.peer, from.tag, from.communicator, bytes, request, number);
    } else if (request == no_request) {
        WEFT_RECORD_AT(blocking_receive, time(), stream_, narrow(from.peer), narrow(from.tag), from.communicator,
                       narrow(bytes), number);
    } else {
        WEFT_RECORD_AT(narrow_receive, time(), stream_, narrow(from.peer), narrow(from.tag), from.communicator,
                       narrow(bytes), request, number);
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
    const auto& [communicator, sequence, pattern, root, member, size, bytes] = operation;
    if (request == no_request && std::max(root, size) <= INT16_MAX && std::max(sequence, bytes) <= UINT32_MAX) {
        WEFT_RECORD_AT(blocking_collective, time(), stream_, communicator, narrow(sequence),
                       static_cast<std::uint8_t>(pattern), narrow(root), narrow(member), narrow(bytes), narrow(size));
    } else {
        WEFT_RECORD_AT(collective, time(), stream_, communicator, sequence, static_cast<std::uint8_t>(pattern), root,
                       member, bytes, request, size);
    }
}

void Call::collective_done(RequestId request) { WEFT_RECORD_AT(collective_done, time(), stream_, request); }

void Call::io(CommunicatorId file, FileOperation operation, std::uint64_t bytes, RequestId request) {
    WEFT_RECORD_AT(io, time(), stream_, file, static_cast<std::uint8_t>(operation), bytes, request);
}

void Call::io_done(RequestId request) { WEFT_RECORD_AT(io_done, time(), stream_, request); }

void Call::access(CommunicatorId window, std::int32_t peer, WindowOperation operation, std::uint64_t bytes) {
    WEFT_RECORD_AT(access, time(), stream_, window, peer, static_cast<std::uint8_t>(operation), bytes);
}

void Call::epoch(CommunicatorId window, std::int32_t peer, EpochStep step) {
    WEFT_RECORD_AT(epoch, time(), stream_, window, peer, static_cast<std::uint8_t>(step));
}

void lasting::communicator(CommunicatorId id, CommunicatorId parent, std::int32_t size, std::int32_t member) {
    WEFT_RECORD(communicator, weft_lasting_stream(trace), id, parent, size, member);
}

void lasting::neighbour(CommunicatorId id, std::int32_t peer, bool is_source) {
    WEFT_RECORD(neighbour, weft_lasting_stream(trace), id, peer, is_source ? 1 : 0);
}

void lasting::window(CommunicatorId id, CommunicatorId parent) {
    WEFT_RECORD(window, weft_lasting_stream(trace), id, parent);
}

void lasting::file(CommunicatorId id, CommunicatorId parent, const char* path) {
    WEFT_RECORD(file, weft_lasting_stream(trace), id, parent, path);
}

void lasting::library(const char* version) { WEFT_RECORD(library, weft_lasting_stream(trace), version); }

void lasting::name(CommunicatorId id, const char* text) { WEFT_RECORD(name, weft_lasting_stream(trace), id, text); }

}  // namespace weft::mpi
