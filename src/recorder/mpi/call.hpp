// One MPI call as a region, and the events that say what it did. docs/mpi.md lists their fields.
#pragma once

#include <weft/trace.h>

#include <atomic>
#include <cstdint>
#include <string_view>

#include "../session.hpp"
#include "names.hpp"
#include "polls.hpp"

namespace weft::mpi {

// Null while calls are not recorded: outside MPI_Init and MPI_Finalize, or if the trace could not be opened.
inline weft_trace* trace = nullptr;

// Whether MPI_THREAD_MULTIPLE is in force. It is set before any call is recorded.
inline bool has_concurrent_calls = false;

// For MPI_Pcontrol. Records the change, if it is one. Calls are still followed in a pause, so that all counts stay
// right.
void set_paused(bool pauses);

// Lives as long as a wrapper's call. From it the recorder finds the callers, and it keeps samples out of the stream.
class InWrapper {
public:
    // Must be inlined into the function that the program's call enters.
    [[gnu::always_inline]] InWrapper() = default;

private:
    recorder::Entry entry_;
    recorder::Scoped<const recorder::Entry*> scope_{recorder::thread.entry, &entry_};
};

// Windows and files have one too. The cost of a call is mostly that of its bytes, so it is no wider than it has to be.
using CommunicatorId = std::uint32_t;

// Stands for MPI_ANY_SOURCE and MPI_ANY_TAG, whose values differ between MPIs, and for no root.
inline constexpr std::int32_t any = -1;

struct Envelope {
    std::int32_t peer = any;  // a world rank
    std::int32_t tag = any;
    CommunicatorId communicator = 0;

    bool operator==(const Envelope&) const = default;
};

// Whom a member of a collective operation may have to wait for.
enum class Pattern : std::uint8_t { all_to_all, one_to_all, all_to_one, prefix, other, neighbours };

struct Operation {
    CommunicatorId communicator = 0;
    std::uint64_t sequence = 0;  // with the communicator, the same in all members
    Pattern pattern = Pattern::other;
    std::int32_t root = any;
    std::int32_t member = 0;  // this rank within the communicator
    std::int32_t size = 0;    // how many ranks record it
    std::uint64_t bytes = 0;
};

enum class FileOperation : std::uint8_t { read, write };
enum class WindowOperation : std::uint8_t { put, get, accumulate, get_accumulate, fetch_and_op, compare_and_swap };
enum class EpochStep : std::uint8_t { post, start, complete, wait, lock_exclusive, lock_shared, unlock, flush };

// Ties the end of a non-blocking operation to its start, within one rank. A blocking one has none.
using RequestId = std::uint32_t;
inline constexpr RequestId no_request = 0;

// The clock is read twice: events before returned() have the time of the entry, and later ones that of the exit.
class Call {
public:
    explicit Call(Name name) : name_{name} { enter(); }
    // For a call that began a while ago: before there was a stream, or in another tool. No pause keeps it out.
    Call(Name name, std::uint64_t age_ns);
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call() {
        if (stream_ != nullptr) exit();
    }

    // Passes the result on.
    int returned(int result) {
        if (stream_ != nullptr) time_ = weft_clock_now(&stream_->clock);
        return result;
    }
    // As in Poll.
    bool ended(bool /*has_found*/) { return returned(1) != 0; }

    void send(const Envelope& envelope, std::uint64_t bytes, RequestId request);
    void send_failed(Envelope to, RequestId request);
    void send_done(RequestId request);
    void abandon_send(RequestId request);
    void post(const Envelope& envelope, RequestId request);
    void receive(const Envelope& from, std::uint64_t bytes, RequestId request);
    void probe(const Envelope& from);
    // A posted receive has taken no message, or will take one unseen.
    void cancel(RequestId request);
    void abandon(const Envelope& from, RequestId request);
    void collective(const Operation& operation, RequestId request);
    void collective_done(RequestId request);
    void io(CommunicatorId file, FileOperation operation, std::uint64_t bytes, RequestId request);
    void io_done(RequestId request);
    void access(CommunicatorId window, std::int32_t peer, WindowOperation operation, std::uint64_t bytes);
    void epoch(CommunicatorId window, std::int32_t peer, EpochStep step);

protected:
    struct Unentered {};
    Call(Name name, Unentered /*tag*/) : name_{name} {}
    void enter();
    void enter_at(weft_stream* stream, std::uint64_t entry_ns);
    bool is_entered() const { return stream_ != nullptr; }
    std::uint64_t time() const;

private:
    void exit();
    void mark_entry(std::uint32_t caller);

    Name name_;
    weft_stream* stream_ = nullptr;
    std::uint64_t time_ = 0;
};

// A call that only looks whether something has happened. It is recorded unless it belongs to a PollRun.
class Poll : public Call {
public:
    explicit Poll(Name name) : Call{name, Unentered{}}, is_skipped_{poll_run.skips_next()} {
        if (!is_skipped_) [[unlikely]]
            begin();
    }

    // Takes the place of returned(), and passes on whether the call has found something. If it has, `at_entry` may
    // record events that have the time of the entry.
    bool ended(bool has_found, auto at_entry) {
        if (has_found) {
            enter_late();
            at_entry();
            if (!is_skipped_) returned(0);
        } else if (!is_skipped_) [[unlikely]] {
            end_in_vain();
        }
        return has_found;
    }
    bool ended(bool has_found) {
        return ended(has_found, [] {});
    }

    static inline bool records_all = false;

private:
    void begin();
    void enter_late();
    void end_in_vain();

    bool is_skipped_;
    // Set if the call is timed, but not entered.
    weft_stream* timing_stream_ = nullptr;
    std::uint64_t begin_ns_ = 0;
};

// What later events refer to. A flight recorder keeps these, and a pause does not leave them out.
namespace lasting {
void communicator(CommunicatorId id, CommunicatorId parent, std::int32_t size, std::int32_t member);
void neighbour(CommunicatorId id, std::int32_t peer, bool is_source);
void window(CommunicatorId id, CommunicatorId parent);
void file(CommunicatorId id, CommunicatorId parent, const char* path);
void name(CommunicatorId id, const char* text);
void library(const char* version);
}  // namespace lasting

}  // namespace weft::mpi
