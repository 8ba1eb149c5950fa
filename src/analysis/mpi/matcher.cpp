#include "analysis/mpi/matcher.hpp"

#include <algorithm>
#include <utility>

#include "support/count_text.hpp"

namespace weft::analysis {
namespace {

// The trace does not tie the wait for a non-blocking send to its message.
bool may_await_receive(std::string_view call) {
    return call == "MPI_Send" || call == "MPI_Ssend" || call == "MPI_Send_c" || call == "MPI_Ssend_c";
}

}  // namespace

MessageMatcher::Thread& MessageMatcher::thread_of(TrackId track, Rank rank) {
    if (track >= threads_.size()) [[unlikely]]
        threads_.resize(track + 1);
    Thread& thread = threads_[track];
    if (thread.rank == nullptr) [[unlikely]] {
        thread.rank = &ranks_[rank];
        thread.rank->tracks.push_back(track);
    }
    return thread;
}

MpiCall MessageMatcher::cut(MpiCall call) const {
    const Range& range = ranges_[call.rank.origin];
    for (Int128* ns : {&call.begin_ns, &call.end_ns}) *ns = std::max(std::min(*ns, range.high), range.low);
    return call;
}

void MessageMatcher::enter(const MpiCall& call) {
    thread_of(call.track, call.rank).call = call;
    if (call.is_in_chosen_stream) observer_.entered(cut(call));
}

void MessageMatcher::leave(TrackId track, Int128 ns) {
    Thread& thread = threads_[track];
    thread.call->end_ns = ns;
    if (thread.call->is_in_chosen_stream) observer_.left(cut(*thread.call));
    if (thread.blocking_collective) leave_collective(*thread.blocking_collective, thread.waiting.get(), ns);
    thread.blocking_collective.reset();
    if (thread.waiting) thread.waiting->exit_ns = ns;
    waits_.release(thread.waiting);
    thread.call.reset();
}

const SharedCall& MessageMatcher::waiting(Thread& thread) {
    if (!thread.waiting && thread.call) thread.waiting = follow(*thread.call);
    return thread.waiting;
}

void MessageMatcher::take(const Transfer& transfer) {
    const auto& [origin, rank] = transfer.rank;
    Thread& thread = thread_of(transfer.moment.track, transfer.rank);
    const Route out{origin, rank, transfer.peer, transfer.tag, transfer.communicator};
    const Route in{origin, transfer.peer, rank, transfer.tag, transfer.communicator};
    const bool has_lost = thread.rank->has_lost;
    switch (transfer.action) {
        case Action::send:
            if (transfer.peer < 0) break;
            channels_.send(out, transfer.moment, transfer.amount, {transfer.number, has_lost},
                           thread.call && may_await_receive(thread.call->name) ? waiting(thread) : nullptr);
            break;
        case Action::send_failed: channels_.unsend(out); break;
        case Action::post: post(thread, transfer, in); break;
        case Action::receive:
        case Action::probe: {
            const std::optional<Posts::Ticket> ticket = take_post(thread, transfer.request);
            // If its post is lost, so is its place among the receives.
            Receipt receipt{.route = in,
                            .moment = transfer.moment,
                            .call = waiting(thread),
                            .place = {ticket || !has_lost ? transfer.number : 0, has_lost},
                            .is_probe = transfer.action == Action::probe};
            ticket ? posts_.complete(*ticket, std::move(receipt)) : channels_.receive(std::move(receipt));
            break;
        }
        case Action::cancel:
        case Action::abandon:
            if (const std::optional<Posts::Ticket> ticket = take_post(thread, transfer.request)) {
                const Route wanted = posts_.wanted(*ticket);
                const bool takes_one = transfer.action == Action::abandon && wanted.from >= 0 && wanted.tag >= 0;
                const Receipt receipt{
                    .route = wanted, .moment = transfer.moment, .place = {transfer.number, has_lost}, .is_seen = false};
                takes_one ? posts_.complete(*ticket, receipt) : posts_.cancel(*ticket);
            }
            break;
        case Action::collective: start_collective(thread, transfer); break;
        case Action::collective_done:
            if (const auto part = thread.rank->operations.extract(transfer.request)) {
                --requests_;
                leave_collective(part.mapped(), waiting(thread).get(), transfer.moment.ns);
            }
            break;
        default:
            if (transfer.moment.is_selected) observer_.polled(transfer.rank, transfer.amount);
    }
}

// After a loss, a receive whose post is lost may still be pending, and take a message before this one does. The trace's
// count of pending receives tells when none is left.
void MessageMatcher::post(Thread& thread, const Transfer& transfer, const Route& wanted) {
    if (const std::optional<Posts::Ticket> stale = take_post(thread, transfer.request)) posts_.cancel(*stale);
    if (transfer.request != Transfer::no_request && requests_ > limit_) return;
    RankState& rank = *thread.rank;
    const bool knows_all_earlier = !rank.has_lost || transfer.pending == (rank.pending & UINT16_MAX);
    const Posts::Ticket ticket = posts_.post(wanted, transfer.moment, knows_all_earlier);
    ++rank.pending;
    if (transfer.request == Transfer::no_request) {
        thread.blocking_receive = ticket;
    } else {
        rank.receives.emplace(transfer.request, ticket);
        ++requests_;
    }
}

std::optional<Posts::Ticket> MessageMatcher::take_post(Thread& thread, std::uint64_t request) {
    std::optional<Posts::Ticket> ticket;
    if (request == Transfer::no_request) {
        ticket = std::exchange(thread.blocking_receive, std::nullopt);
    } else if (const auto known = thread.rank->receives.extract(request)) {
        ticket = known.mapped();
        --requests_;
    }
    if (ticket) --thread.rank->pending;
    return ticket;
}

void MessageMatcher::start_collective(Thread& thread, const Transfer& transfer) {
    const Participation part{transfer.rank,    transfer.communicator, transfer.sequence,
                             transfer.pattern, transfer.peer,         transfer.member};
    const Int128 ns = transfer.moment.ns;
    if (transfer.request != Transfer::no_request) {
        if (requests_ >= limit_ || !thread.rank->operations.emplace(transfer.request, part).second) return;
        ++requests_;
        collectives_.arrive(part, ns);
    } else if (waiting(thread)) {
        if (thread.blocking_collective) leave_collective(*thread.blocking_collective, thread.waiting.get(), ns);
        thread.blocking_collective = part;
        collectives_.arrive(part, ns);
    }
}

// While any rank's events are lost, the last to arrive may be missing.
void MessageMatcher::leave_collective(const Participation& part, WaitingCall* call, Int128 ns) {
    collectives_.leave(part, call);
    if (call != nullptr && loss_times_.within(part.rank.origin, call->wait.begin_ns, ns)) call->is_unknown = true;
}

// Its pending receives may have been completed among the lost events.
void MessageMatcher::lose(Rank rank) {
    RankState& state = ranks_[rank];
    state.has_lost = true;
    for (const TrackId track : state.tracks) {
        threads_[track].blocking_receive.reset();
        posts_.forget(track);
    }
    requests_ -= state.receives.size();
    state.receives.clear();
    state.pending = 0;
}

void MessageMatcher::finish(reader::ProblemLog& problems) {
    posts_.finish();
    channels_.finish();
    if (!posts_.has_overflowed() && !channels_.has_overflowed()) return;
    problems.add(Severity::warning, Cause::message_order,
                 "over " + grouped(limit_) + " messages are in flight at once, so some are not followed",
                 "their waits are left out");
}

}  // namespace weft::analysis
