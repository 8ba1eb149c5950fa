// Matches the messages of an MPI trace, and finds where its ranks wait and for whom, in one pass. Memory follows the
// messages and calls in flight.
#pragma once

#include <weft/reader.hpp>

#include <memory>
#include <string_view>

namespace weft::analysis {

// A world rank, in one of the reader's traces.
struct Rank {
    std::uint32_t trace_index = 0;
    std::int32_t number = 0;

    auto operator<=>(const Rank&) const = default;
};

// Where and when one end of a message was recorded.
struct Moment {
    Int128 ns = 0;
    std::size_t stream_index = 0;
    std::string_view file;  // lasts as long as the reader
    std::uint64_t offset_bytes = 0;
};

// What a send and a receive must have in common.
struct Route {
    std::uint32_t trace_index = 0;
    std::int32_t from = 0, to = 0, tag = 0;  // -1 for a wildcard, which only a pending receive has
    std::uint64_t communicator = 0;

    Rank sender() const { return {trace_index, from}; }
    Rank receiver() const { return {trace_index, to}; }
    auto operator<=>(const Route&) const = default;
};

struct Message {
    std::uint64_t id = 0;  // the sends are numbered from 1
    Route route;
    std::uint64_t bytes = 0;
    Moment sent, received;  // as the sending call begins, and as the call that completes the receive ends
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

// An outermost MPI call of one thread. Names last as long as the matcher.
struct MpiCall {
    Rank rank;
    std::size_t stream_index = 0;
    std::string_view name;
    Int128 begin_ns = 0, end_ns = 0;  // if the events run out, it ends with the last one in its trace
};

// A part of a call in which it could not have gone on, since another rank had not made its own call yet.
struct Wait {
    enum class Kind : std::uint8_t { late_sender, late_receiver, collective };
    static constexpr std::size_t kind_count = 3;

    Kind kind = Kind::late_sender;
    Rank rank;
    std::size_t stream_index = 0;
    std::string_view call;
    Int128 begin_ns = 0, end_ns = 0;
    Rank late;   // whom the call was waiting for
    Rank cause;  // the same, unless that rank was waiting too: then the one at the end of the chain
};

// Waits and messages may come some time after their events, and so out of order.
class MessageObserver {
public:
    MessageObserver() = default;
    MessageObserver(const MessageObserver&) = delete;
    MessageObserver& operator=(const MessageObserver&) = delete;
    virtual ~MessageObserver() = default;

    // Each call that is entered is also left.
    virtual void entered(const MpiCall& /*call*/) {}
    virtual void left(const MpiCall& /*call*/) {}
    virtual void polled(Rank /*rank*/, std::uint64_t /*unrecorded_calls*/) {}
    // While its event is taken. `received` is not known yet.
    virtual void sent(const Message& /*message*/) {}
    // Takes that back, since the call has failed or was cancelled.
    virtual void unsent(const Route& /*route*/, std::uint64_t /*bytes*/) {}
    virtual void matched(const Message& /*message*/) {}
    // A send has met its receive, but there is no Message: the program did not see it arrive, or too many were in
    // flight.
    virtual void matched_unseen(const Route& /*route*/) {}
    virtual void waited(const Wait& /*wait*/) {}
    // Otherwise it is told of neither, which is faster.
    virtual bool wants_calls_and_waits() const { return true; }
    // One route may be reported several times.
    virtual void unmatched(const Unmatched& /*rest*/) {}
};

class MessageMatcher {
public:
    // The reader's selection must be set. Of the sends and receives that wait for their other end, `most_in_flight` are
    // kept, and `most_for_stream` more for each stream. Later ones are only counted.
    static constexpr std::size_t most_for_stream = 64;
    MessageMatcher(const Reader& reader, MessageObserver& observer, std::size_t most_in_flight = 500'000);
    MessageMatcher(const MessageMatcher&) = delete;
    MessageMatcher& operator=(const MessageMatcher&) = delete;
    ~MessageMatcher();

    // Whether any trace has the events of Weft's MPI library. If not, there is no need to go on.
    bool has_work() const { return state_ != nullptr; }

    // Whether events are lost or not selected. Then a send may have been paired with another's receive.
    bool lacks_events() const;

    // Takes every event, in order.
    void take(const EventView& event) {
        if (has_work()) consider(event);
    }
    // Reports what is left, and adds a warning to the reader's problems if too much was in flight.
    void finish();

private:
    class State;

    void consider(const EventView& event);

    std::unique_ptr<State> state_;
};

}  // namespace weft::analysis
