// The messages, calls and waits of an MPI job, and the interface through which a sink gets them.
#pragma once

#include <weft/schema.hpp>

#include <optional>
#include <string_view>

#include "analysis/rules/rule.hpp"

namespace weft::analysis {

using TrackId = std::uint32_t;
using NameId = std::uint32_t;
using PathId = std::uint32_t;
// See CallPaths for these two.
using FrameId = std::uint32_t;
using CallSiteId = std::uint32_t;
inline constexpr FrameId no_frame = 0;

// A world rank. Each origin is a job of its own.
struct Rank {
    std::uint32_t origin = 0;
    std::int32_t number = 0;

    auto operator<=>(const Rank&) const = default;
};

// Where and when one end of a message was recorded.
struct Moment {
    Int128 ns = 0;
    std::size_t stream_index = 0;
    std::string_view file;  // lasts as long as the reader
    std::uint64_t offset_bytes = 0;
    TrackId track = 0;
    bool is_chosen = true;    // by all of the selection but its range
    bool is_selected = true;  // by that too
};

// What a send and a receive must have in common.
struct Route {
    std::uint32_t origin = 0;
    std::int32_t from = 0, to = 0, tag = 0;  // -1 for a wildcard, which only a pending receive has
    std::uint64_t communicator = 0;

    Rank sender() const { return {origin, from}; }
    Rank receiver() const { return {origin, to}; }
    auto operator<=>(const Route&) const = default;
};

struct Message {
    std::uint64_t id = 0;  // the sends are numbered from 1
    Route route;
    std::uint64_t bytes = 0;
    Moment sent, received;  // as the sending call begins, and as the call that completes the receive ends
    bool is_shown = true;   // both ends are chosen, and it is in flight within the selected range
};

// Whom a member of a collective operation may have to wait for. The values are those of the trace.
enum class Pattern : std::uint8_t { all_to_all, one_to_all, all_to_one, prefix, other, neighbours };

// What a call does to an epoch of one-sided communication. The values are those of the trace.
enum class EpochStep : std::uint8_t { post, start, complete, wait, lock_exclusive, lock_shared, unlock, flush };

// Polls in a row that were only counted. They have ended `age_ns` before their event.
struct PollRun {
    std::uint64_t length_ns = 0, age_ns = 0, inside_ns = 0, asleep_ns = 0;
};

// One event that says what an MPI call does.
struct Transfer {
    static constexpr std::uint64_t no_request = 0;

    Action action = Action::send;
    Rank rank;
    Moment moment;
    std::uint64_t communicator = 0, request = no_request;
    std::int32_t peer = -1, tag = -1;  // -1 for a wildcard; the peer of a collective operation is its root
    std::uint64_t amount = 0;          // of bytes or of polls; for a neighbour, 1 if it is a source
    // How many messages of its route the rank has sent or received, with this one. 0 if the trace does not say.
    std::uint32_t number = 0;
    std::optional<std::int64_t> pending;  // how many receives the rank had posted and not completed, before this post
    std::uint64_t sequence = 0;
    Pattern pattern = Pattern::other;
    EpochStep step = EpochStep::post;
    std::int32_t member = 0, size = -1;
    PollRun polls;
    std::uint8_t operation = 0;  // of an access or of I/O, as the trace numbers it
    std::string_view name;       // of a communicator, a window or a file; valid while it is being given
};

struct Unmatched {
    enum class Kind : std::uint8_t {
        send,     // that nobody received
        receive,  // of a message that nobody is known to have sent
        pending,  // a receive that was posted and never completed
    };

    Kind kind = Kind::send;
    Route route;
    std::uint64_t count = 0;
    Int128 first_ns = 0;
};

// A thread's entry into an MPI function.
struct MpiCall {
    Rank rank;
    TrackId track = 0;
    NameId name = 0;
    CallSiteId site = 0;
    PathId outer_path = 0;
    Int128 ns = 0;
    bool is_chosen = true, is_in_chosen_stream = true;
};

// The part of a call in which it could not have gone on, since another rank had not made its own call yet.
struct Wait {
    enum class Kind : std::uint8_t { late_sender, late_receiver, collective, one_sided };
    static constexpr std::size_t kind_count = 4;

    Kind kind = Kind::late_sender;
    Rank rank;
    std::string_view call, place;  // valid during the callback. Within a job, one place has one address
    Int128 begin_ns = 0, end_ns = 0;
    Rank late;   // whose arrival has ended it
    Rank cause;  // the same, unless that rank is late mostly for its own waits: then the one at the end of the chain
    bool begins_in_range = true;
};

// How unevenly the threads of a rank share one parallel region.
struct IdleThreads {
    std::int32_t rank = 0;
    PathId region = 0;
    std::string place;
    double share = 0;  // of their time in it
};

struct Diagnosis;

// Gets what the selection takes: a message if it is shown or either end is selected, and waits cut to the range.
// Messages may come some time after their events, and so out of order. Waits come at the end, job by job, and then
// that job's diagnosis.
class MessageObserver {
public:
    MessageObserver() = default;
    MessageObserver(const MessageObserver&) = delete;
    MessageObserver& operator=(const MessageObserver&) = delete;
    virtual ~MessageObserver() = default;

    virtual void polled(Rank /*rank*/, std::uint64_t /*unrecorded_calls*/) {}
    // While its event is taken. `received` is not known yet.
    virtual void sent(const Message& /*message*/) {}
    // Takes that back, since the call has failed or was cancelled.
    virtual void unsent(const Route& /*route*/, std::uint64_t /*bytes*/) {}
    virtual void matched(const Message& /*message*/) {}
    // A send has met its receive, but there is no Message: the program did not see it arrive, or too many were in
    // flight.
    virtual void matched_unseen(const Route& /*route*/) {}
    // Asked once all spans have closed.
    virtual std::vector<IdleThreads> idle_threads(std::uint32_t /*origin*/) const { return {}; }
    virtual void waited(const Wait& /*wait*/) {}
    virtual void diagnosed(std::uint32_t /*origin*/, const Diagnosis& /*diagnosis*/) {}
    // One route may be reported several times.
    virtual void unmatched(const Unmatched& /*rest*/) {}
};

}  // namespace weft::analysis
