#include "analysis/messages.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <unordered_map>

#include "analysis/channels.hpp"
#include "analysis/field_reader.hpp"
#include "reader/count_text.hpp"
#include "reader/reader_impl.hpp"

namespace weft::analysis {
namespace {

// The events of src/mpi/call.cpp.
enum class MpiAction : std::uint8_t {
    none,
    enter,
    exit,
    send,
    send_failed,
    post,
    receive,
    probe,
    cancel,
    abandon,
    collective,
    collective_done,
    polls,
};
constexpr std::array<std::string_view, 13> event_names{
    "",          "region_enter", "region_exit", "mpi:send",       "mpi:send_failed",     "mpi:post", "mpi:receive",
    "mpi:probe", "mpi:cancel",   "mpi:abandon", "mpi:collective", "mpi:collective_done", "mpi:polls"};

constexpr std::int64_t no_request = 0;

struct ClassPlan {
    ClassPlan() = default;
    ClassPlan(const detail::EventLayout& layout, const detail::Node* context) {
        const auto field = [&](std::string_view field_name) { return FieldReader{layout, context, field_name}; };
        const auto known = std::find(event_names.begin(), event_names.end(), layout.event_class->name);
        if (known == event_names.end() || !(rank = field("rank")).is_integer()) return;
        action = static_cast<MpiAction>(known - event_names.begin());
        name = field("name");
        peer = field("peer");
        tag = field("tag");
        communicator = field("comm");
        bytes = field("bytes");
        request = field("request");
        sequence = field("sequence");
        pattern = field("pattern");
        root = field("root");
        member = field("member");
        count = field("count");
        // A program's own events may have such a name and other fields.
        if (action <= MpiAction::exit ? !name.is_text()
                                      : action <= MpiAction::probe && !(peer.is_integer() && communicator.is_integer()))
            action = MpiAction::none;
    }

    MpiAction action = MpiAction::none;
    FieldReader rank, name, peer, tag, communicator, bytes, request, sequence, pattern, root, member, count;
};

// Anything that is no rank or tag reads as the wildcard.
[[gnu::always_inline]] inline std::int32_t small_number(const FieldReader& field, const EventView& event) {
    const std::int64_t value = field.integer(event).value_or(-1);
    return value >= 0 && value <= INT32_MAX ? static_cast<std::int32_t>(value) : -1;
}

// The trace does not tie the wait for a non-blocking send to its message.
bool may_await_receive(std::string_view call) {
    return call == "MPI_Send" || call == "MPI_Ssend" || call == "MPI_Send_c" || call == "MPI_Ssend_c";
}

std::uint64_t large_number(const FieldReader& field, const EventView& event) {
    return static_cast<std::uint64_t>(field.integer(event).value_or(0));
}

}  // namespace

class MessageMatcher::State {
public:
    State(const Reader& reader, MessageObserver& observer, std::vector<ClassPlan> plans, std::size_t limit)
        : reader_(reader),
          observer_(observer),
          plans_(std::move(plans)),
          limit_(limit),
          threads_(reader.streams().size()),
          last_ns_(reader.traces().size()) {
        const Selection& selection = reader.impl().selection;
        // A flight recorder has removed the first packets.
        const auto has_losses = [](const reader::Lane& lane) {
            return lane.stream->discarded_events != 0 || lane.stream->lost_packets != 0 ||
                   lane.runs.front().first.sequence_number.value_or(0) != 0;
        };
        may_lack_events_ = reader.impl().catalog.opened_with_errors || !selection.events.empty() ||
                           !selection.where.empty() || selection.begin_ns || selection.stream_intersection ||
                           selection.part.count > 1 || std::ranges::any_of(reader.impl().catalog.lanes, has_losses);
    }

    void take(const EventView& event);
    void finish();

    bool lacks_events() const { return may_lack_events_ || reader_.has_errors(); }

private:
    struct Thread {
        MpiCall call;
        std::size_t depth = 0;
        SharedCall waiting;  // the same call, once anything may keep it waiting
        std::optional<Posts::Ticket> blocking_receive;
        std::optional<Participation> blocking_collective;
    };
    using RequestKey = std::pair<Rank, std::int64_t>;

    void enter(Thread& thread, const MpiCall& call);
    void exit(Thread& thread, Int128 ns);
    const SharedCall& waiting(Thread& thread);
    void post(Thread& thread, RequestKey request, std::size_t stream_index, const Route& wanted, Int128 ns);
    std::optional<Posts::Ticket> take_post(Thread& thread, RequestKey request);
    void start_collective(Thread& thread, RequestKey request, const Participation& part, Int128 ns);
    std::string_view intern(std::string_view name);

    const Reader& reader_;
    MessageObserver& observer_;
    const std::vector<ClassPlan> plans_;  // by class
    const std::size_t limit_;
    std::vector<Thread> threads_;  // by stream
    std::vector<Int128> last_ns_;  // by trace
    bool may_lack_events_ = false;
    std::set<std::string, std::less<>> names_;
    std::string scratch_;

    WaitFinder waits_{observer_};
    Collectives collectives_;
    Channels channels_{observer_, waits_, limit_};
    Posts posts_{observer_, channels_, threads_.size(), limit_};
    std::map<RequestKey, Posts::Ticket> receives_;
    std::map<RequestKey, Participation> operations_;
};

void MessageMatcher::State::take(const EventView& event) {
    const ClassPlan& plan = plans_[event.class_index()];
    if (plan.action == MpiAction::none) return;
    const auto trace_index = static_cast<std::uint32_t>(event.stream().trace - reader_.traces().data());
    const Rank rank{trace_index, small_number(plan.rank, event)};
    const Int128 ns = last_ns_[trace_index] = event.wide_ns().value_or(0);
    Thread& thread = threads_[event.stream_index()];
    if (rank.number < 0) return;

    if (plan.action <= MpiAction::exit) {
        const std::string_view name = plan.name.text(event, scratch_);
        if (!name.starts_with("MPI_")) return;
        if (plan.action == MpiAction::enter) return enter(thread, {rank, event.stream_index(), intern(name), ns, ns});
        if (thread.depth > 0 && (name == thread.call.name || thread.depth > 1) && --thread.depth == 0) exit(thread, ns);
        return;
    }

    const std::int32_t peer = small_number(plan.peer, event), tag = small_number(plan.tag, event);
    const std::uint64_t communicator = large_number(plan.communicator, event);
    const Route out{trace_index, rank.number, peer, tag, communicator};
    const Route in{trace_index, peer, rank.number, tag, communicator};
    const Moment moment{ns, event.stream_index(), event.file(), event.offset_bytes()};
    const RequestKey request{rank, plan.request.integer(event).value_or(no_request)};
    switch (plan.action) {
        case MpiAction::send:
            if (peer >= 0)
                channels_.send(out, moment, large_number(plan.bytes, event),
                               may_await_receive(thread.call.name) ? waiting(thread) : nullptr);
            break;
        case MpiAction::send_failed: channels_.unsend(out); break;
        case MpiAction::post: post(thread, request, event.stream_index(), in, ns); break;
        case MpiAction::receive:
        case MpiAction::probe: {
            Receipt receipt{.route = in,
                            .moment = moment,
                            .call = waiting(thread),
                            .is_probe = plan.action == MpiAction::probe,
                            .may_precede_send = !lacks_events()};
            const std::optional<Posts::Ticket> ticket = take_post(thread, request);
            ticket ? posts_.complete(*ticket, std::move(receipt)) : channels_.receive(std::move(receipt));
            break;
        }
        case MpiAction::cancel:
        case MpiAction::abandon:
            if (const std::optional<Posts::Ticket> ticket = take_post(thread, request)) {
                const Route wanted = posts_.wanted(*ticket);
                const bool takes_one = plan.action == MpiAction::abandon && wanted.from >= 0 && wanted.tag >= 0;
                takes_one ? posts_.complete(*ticket, {.route = wanted, .moment = moment, .is_seen = false})
                          : posts_.cancel(*ticket);
            }
            break;
        case MpiAction::collective: {
            const auto pattern = std::min<std::uint64_t>(large_number(plan.pattern, event), UINT8_MAX);
            start_collective(thread, request,
                             {rank, communicator, large_number(plan.sequence, event), static_cast<Pattern>(pattern),
                              small_number(plan.root, event), small_number(plan.member, event)},
                             ns);
            break;
        }
        case MpiAction::collective_done:
            if (const auto part = operations_.extract(request))
                collectives_.leave(part.mapped(), waiting(thread).get());
            break;
        default: observer_.polled(rank, large_number(plan.count, event));
    }
}

// A callback may make calls inside another. Their time is that of the outer one. The same name twice means a lost exit.
void MessageMatcher::State::enter(Thread& thread, const MpiCall& call) {
    if (thread.depth > 0 && call.name == thread.call.name) {
        thread.depth = 0;
        exit(thread, thread.call.begin_ns);
    }
    if (thread.depth++ == 0) observer_.entered(thread.call = call);
}

void MessageMatcher::State::exit(Thread& thread, Int128 ns) {
    thread.call.end_ns = std::max(ns, thread.call.begin_ns);
    observer_.left(thread.call);
    if (thread.blocking_collective) {
        collectives_.leave(*thread.blocking_collective, thread.waiting.get());
        thread.blocking_collective.reset();
    }
    if (thread.waiting) thread.waiting->exit_ns = ns;
    waits_.release(thread.waiting);
}

const SharedCall& MessageMatcher::State::waiting(Thread& thread) {
    if (!thread.waiting && thread.depth > 0) thread.waiting = follow(thread.call);
    return thread.waiting;
}

void MessageMatcher::State::post(Thread& thread, RequestKey request, std::size_t stream_index, const Route& wanted,
                                 Int128 ns) {
    // Its end has been lost.
    if (const std::optional<Posts::Ticket> stale = take_post(thread, request)) posts_.cancel(*stale);
    if (request.second == no_request) {
        thread.blocking_receive = posts_.post(stream_index, wanted, ns);
    } else if (receives_.size() <= limit_) {
        receives_.emplace(request, posts_.post(stream_index, wanted, ns));
    }
}

std::optional<Posts::Ticket> MessageMatcher::State::take_post(Thread& thread, RequestKey request) {
    if (request.second == no_request) return std::exchange(thread.blocking_receive, std::nullopt);
    const auto known = receives_.extract(request);
    return known ? std::optional{known.mapped()} : std::nullopt;
}

void MessageMatcher::State::start_collective(Thread& thread, RequestKey request, const Participation& part, Int128 ns) {
    if (request.second != no_request) {
        if (operations_.size() < limit_ && operations_.emplace(request, part).second) collectives_.arrive(part, ns);
    } else if (waiting(thread)) {
        if (thread.blocking_collective) collectives_.leave(*thread.blocking_collective, thread.waiting.get());
        thread.blocking_collective = part;
        collectives_.arrive(part, ns);
    }
}

std::string_view MessageMatcher::State::intern(std::string_view name) {
    constexpr std::size_t most_names = 10'000;
    const auto known = names_.find(name);
    if (known != names_.end()) return *known;
    return names_.size() < most_names ? *names_.emplace(name).first : std::string_view{"MPI_..."};
}

void MessageMatcher::State::finish() {
    for (Thread& thread : threads_) {
        if (std::exchange(thread.depth, 0) == 0) continue;
        exit(thread, last_ns_[thread.call.rank.trace_index]);
    }
    posts_.finish();
    channels_.finish();
    if (!posts_.has_overflowed() && !channels_.has_overflowed()) return;
    reader_.impl().catalog.problems.add(
        Severity::warning, Cause::message_order,
        "over " + reader::grouped(limit_) + " messages are in flight at once, so some are not followed",
        "their waits are left out; select a shorter time, and all the ranks");
}

MessageMatcher::MessageMatcher(const Reader& reader, MessageObserver& observer, std::size_t most_in_flight) {
    std::vector<ClassPlan> plans(reader.event_class_count());
    bool has_mpi = false;
    reader.impl().catalog.visit_event_classes([&](const reader::StreamPlan& stream, const detail::EventLayout& layout) {
        const ClassPlan plan{layout, stream.packet_context.root(Scope::packet_context)};
        has_mpi = has_mpi || plan.action > MpiAction::exit;
        if (plan.action > MpiAction::exit || observer.wants_calls_and_waits()) plans[layout.index] = plan;
    });
    if (has_mpi)
        state_ = std::make_unique<State>(reader, observer, std::move(plans),
                                         most_in_flight + most_for_stream * reader.streams().size());
}

MessageMatcher::~MessageMatcher() = default;

bool MessageMatcher::lacks_events() const { return has_work() && state_->lacks_events(); }

void MessageMatcher::consider(const EventView& event) { state_->take(event); }

void MessageMatcher::finish() {
    if (has_work()) state_->finish();
}

}  // namespace weft::analysis
