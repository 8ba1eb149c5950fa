// One MPI call as a region, and the events that say what it did. docs/mpi.md lists their fields.
#pragma once

#include <weft/trace.h>

#include <cstdint>
#include <string_view>

namespace weft::mpi {

// Null while calls are not recorded: outside MPI_Init and MPI_Finalize, or if the trace could not be opened.
inline weft_trace* trace = nullptr;

// Whether MPI_THREAD_MULTIPLE is in force. It is set before any call is recorded.
inline bool has_concurrent_calls = false;

// A function's, from a literal.
using Name = std::string_view;

// The cost of a call is mostly that of its bytes, so this is no wider than it has to be.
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
enum class Pattern : std::uint8_t { all_to_all, one_to_all, all_to_one, prefix, other };

struct Operation {
    CommunicatorId communicator = 0;
    std::uint64_t sequence = 0;  // with the communicator, the same in all members
    Pattern pattern = Pattern::other;
    std::int32_t root = any;
    std::int32_t member = 0;  // this rank within the communicator
    std::uint64_t bytes = 0;
};

// Ties the end of a non-blocking operation to its start, within one rank. A blocking one has none.
using RequestId = std::uint32_t;
inline constexpr RequestId no_request = 0;

// The clock is read twice: events before returned() have the time of the entry, and later ones that of the exit.
class Call {
public:
    explicit Call(Name name) : name_{name} { enter(); }
    // For a call that began a while ago: before there was a stream, or in another tool.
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

    void send(const Envelope& to, std::uint64_t bytes);
    void send_failed(const Envelope& to);
    void post(const Envelope& from, RequestId request);
    void receive(const Envelope& from, std::uint64_t bytes, RequestId request);
    void probe(const Envelope& from);
    // A posted receive has taken no message, or will take one unseen.
    void cancel(RequestId request);
    void abandon(const Envelope& from, RequestId request);
    void collective(const Operation& operation, RequestId request);
    void collective_done(RequestId request);
    static void communicator(CommunicatorId id, CommunicatorId parent, std::int32_t size, std::int32_t member);

protected:
    struct Unentered {};
    Call(Name name, Unentered /*tag*/) : name_{name} {}
    void enter();
    bool is_entered() const { return stream_ != nullptr; }

private:
    void record_polls();
    void exit();
    std::uint64_t time() const;

    Name name_;
    weft_stream* stream_ = nullptr;
    std::uint64_t time_ = 0;
};

// A call that only looks whether something has happened. Programs make millions of these in a row, each of which takes
// less time than recording it would. So after one that has found nothing, further such are only counted.
class Poll : public Call {
public:
    explicit Poll(Name name) : Call{name, Unentered{}} {
        if (fruitless_in_a_row == 0) enter();
    }

    // Takes the place of returned(). Says whether the call has found something, and so is recorded.
    bool ended(bool has_found) {
        if (is_entered()) {
            returned(0);
        } else if (has_found) {
            enter();
        }
        if (!has_found && !records_all) ++fruitless_in_a_row;
        return has_found;
    }

    static inline bool records_all = false;
    // Entering any call records the count, and resets it.
    [[gnu::tls_model("initial-exec")]] static constinit inline thread_local std::uint64_t fruitless_in_a_row = 0;
};

}  // namespace weft::mpi
