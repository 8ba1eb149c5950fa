#include "analysis/mpi/matcher.hpp"

#include <algorithm>
#include <utility>

#include "analysis/causes/diagnosis.hpp"
#include "support/count_text.hpp"

namespace weft::analysis {
namespace {

MessageLinks::Mode mode_of(std::string_view call) {
    if (call.starts_with("MPI_Ssend") || call.starts_with("MPI_Issend")) return MessageLinks::Mode::synchronous;
    if (call.starts_with("MPI_Bsend") || call.starts_with("MPI_Ibsend")) return MessageLinks::Mode::buffered;
    return MessageLinks::Mode::standard;
}

template <class Map>
std::optional<typename Map::mapped_type> extract(Map& map, std::uint64_t key) {
    const auto found = map.find(key);
    if (found == map.end()) return std::nullopt;
    const typename Map::mapped_type value = found->second;
    map.erase(found);
    return value;
}

}  // namespace

MessageMatcher::Thread& MessageMatcher::thread_of(TrackId track, Rank rank) {
    if (track >= threads_.size()) [[unlikely]]
        threads_.resize(track + 1);
    Thread& thread = threads_[track];
    if (thread.rank == nullptr) [[unlikely]] {
        thread.rank = &ranks_[rank];
        thread.origin = rank.origin;
        thread.rank->tracks.push_back(track);
    }
    return thread;
}

void MessageMatcher::enter(const MpiCall& call) {
    const Thread& thread = thread_of(call.track, call.rank);
    MpiCall own = call;
    own.rank.origin = thread.origin;
    calls_.enter(own);
    thread.rank->latest_call = calls_.use(call.track, Call::Role::other);
}

void MessageMatcher::leave(TrackId track, Int128 ns, bool is_known) {
    Thread& thread = threads_[track];
    calls_.leave(track, ns, is_known);
    if (thread.sending != no_call) leave_send(thread);
    for (const auto& [part, call] : thread.operations) leave_collective(part, call);
    thread.operations.clear();
    for (const auto& [transfer, call] : thread.epochs) {
        const auto target = ranks_.find({transfer.rank.origin, transfer.peer});
        epochs_.end(transfer, call, target != ranks_.end() ? target->second.latest_call : no_call);
    }
    thread.epochs.clear();
}

void MessageMatcher::take(const Transfer& transfer) {
    if (transfer.action == Action::name_handle) return;
    const auto& [origin, rank] = transfer.rank;
    const TrackId track = transfer.moment.track;
    Thread& thread = thread_of(track, transfer.rank);
    // Its calls are in the graph of another job.
    if (thread.origin != origin) return;
    const Route out{origin, rank, transfer.peer, transfer.tag, transfer.communicator};
    const Route in{origin, transfer.peer, rank, transfer.tag, transfer.communicator};
    switch (transfer.action) {
        case Action::send: send(thread, transfer, out); break;
        case Action::send_done: end_send(thread, transfer); break;
        case Action::send_failed: channels_.unsend(out); break;
        case Action::post: post(thread, transfer, in); break;
        case Action::receive:
        case Action::probe: receive(thread, transfer, in); break;
        case Action::cancel:
        case Action::abandon:
            if (!end_send(thread, transfer)) drop_receive(thread, transfer);
            break;
        case Action::collective: start_collective(thread, transfer); break;
        case Action::collective_done: end_collective(thread, transfer); break;
        case Action::neighbour: collectives_.add_neighbour(transfer); break;
        case Action::epoch:
        case Action::access:
            if (const CallId call = calls_.use(track); call != no_call) {
                calls_.note_sending(track);
                epochs_.begin(transfer, call);
                thread.epochs.emplace_back(transfer, call);
            }
            break;
        case Action::input_output: calls_.use(track, Call::Role::input_output); break;
        case Action::pause:
        case Action::resume: set_paused(transfer); break;
        default:
            calls_.add_polls(transfer);
            if (transfer.moment.is_selected) observer_.polled(transfer.rank, transfer.amount);
    }
}

// A non-blocking send has no request if it was complete at once, or in an older trace.
void MessageMatcher::send(Thread& thread, const Transfer& transfer, const Route& route) {
    const TrackId track = transfer.moment.track;
    const CallId call = calls_.use(track);
    if (transfer.peer < 0) return;
    calls_.note_sending(track);
    thread.sending = call;
    thread.receiver = transfer.peer;
    thread.bytes = transfer.amount;
    const bool is_pending = transfer.request != Transfer::no_request && call != no_call && requests_ <= limit_;
    const std::uint64_t message =
        channels_.send(route, transfer.moment, transfer.amount, {transfer.number, thread.rank->has_lost},
                       {{call, is_pending ? no_call : call}, mode_of(calls_.name_of_call(track)), is_pending});
    if (!is_pending) return;
    const auto [entry, is_new] = thread.rank->sends.try_emplace(transfer.request, message);
    if (is_new) {
        ++requests_;
    } else {
        links_.forget(std::exchange(entry.value(), message));
    }
}

// Even a small send blocks once the receiver's queue is full, until that rank is in MPI again.
void MessageMatcher::leave_send(Thread& thread) {
    constexpr Ns least_blocked_ns = 1'000'000;
    CallGraph& graph = *calls_.graph(thread.origin);
    const CallId id = std::exchange(thread.sending, no_call);
    const Call& call = graph.calls[id];
    // One that also receives may have been held by that.
    if (call.exit_ns - call.entry_ns < least_blocked_ns || call.first_dependency != Dependency::none) return;
    if (const auto receiver = ranks_.find({thread.origin, thread.receiver}); receiver != ranks_.end())
        graph.depend(id, receiver->second.latest_call, Wait::Kind::late_receiver, Dependency::Strength::possible,
                     thread.bytes);
}

// False if the request is not that of a send.
bool MessageMatcher::end_send(Thread& thread, const Transfer& transfer) {
    const CallId call = calls_.use(transfer.moment.track);
    const std::optional<std::uint64_t> message = extract(thread.rank->sends, transfer.request);
    if (!message) return false;
    --requests_;
    links_.complete(transfer.rank.origin, *message, transfer.action == Action::send_done ? call : no_call);
    return true;
}

// After a loss, a receive whose post is lost may still be pending, and take a message before this one does. The trace's
// count of pending receives tells when none is left.
void MessageMatcher::post(Thread& thread, const Transfer& transfer, const Route& wanted) {
    const CallId call = calls_.use(transfer.moment.track);
    if (const std::optional<Posts::Ticket> stale = take_post(thread, transfer.request)) posts_.cancel(*stale);
    if (transfer.request != Transfer::no_request && requests_ > limit_) return;
    RankState& rank = *thread.rank;
    const bool knows_all_earlier = !rank.has_lost || transfer.pending == (rank.pending & UINT16_MAX);
    const Posts::Ticket ticket = posts_.post(wanted, transfer.moment, call, knows_all_earlier);
    ++rank.pending;
    if (transfer.request == Transfer::no_request) {
        thread.blocking_receive = ticket;
    } else {
        rank.receives.emplace(transfer.request, ticket);
        ++requests_;
    }
}

void MessageMatcher::receive(Thread& thread, const Transfer& transfer, const Route& route) {
    const bool has_lost = thread.rank->has_lost;
    const std::optional<Posts::Ticket> ticket = take_post(thread, transfer.request);
    // If its post is lost, so is its place among the receives.
    const Receipt receipt{.route = route,
                          .moment = transfer.moment,
                          .calls = {.completion = calls_.use(transfer.moment.track)},
                          .place = {ticket || !has_lost ? transfer.number : 0, has_lost},
                          .is_probe = transfer.action == Action::probe};
    ticket ? posts_.complete(*ticket, receipt) : channels_.receive(receipt);
}

void MessageMatcher::drop_receive(Thread& thread, const Transfer& transfer) {
    const std::optional<Posts::Ticket> ticket = take_post(thread, transfer.request);
    if (!ticket) return;
    const Route wanted = posts_.wanted(*ticket);
    const bool takes_one = transfer.action == Action::abandon && wanted.from >= 0 && wanted.tag >= 0;
    const Receipt receipt{.route = wanted,
                          .moment = transfer.moment,
                          .place = {transfer.number, thread.rank->has_lost},
                          .is_seen = false};
    takes_one ? posts_.complete(*ticket, receipt) : posts_.cancel(*ticket);
}

std::optional<Posts::Ticket> MessageMatcher::take_post(Thread& thread, std::uint64_t request) {
    std::optional<Posts::Ticket> ticket;
    if (request == Transfer::no_request) {
        ticket = std::exchange(thread.blocking_receive, std::nullopt);
    } else if ((ticket = extract(thread.rank->receives, request))) {
        --requests_;
    }
    if (ticket) --thread.rank->pending;
    return ticket;
}

void MessageMatcher::start_collective(Thread& thread, const Transfer& transfer) {
    const CallId call = calls_.use(transfer.moment.track);
    const bool is_blocking = transfer.request == Transfer::no_request;
    if (call == no_call) return;
    if (!is_blocking && (requests_ >= limit_ || thread.rank->operations.contains(transfer.request))) return;
    calls_.note_sending(transfer.moment.track);
    const Participation part{collectives_.arrive(transfer, call), transfer.size > 0};
    if (is_blocking) {
        thread.operations.emplace_back(part, call);
    } else {
        thread.rank->operations.emplace(transfer.request, part);
        ++requests_;
    }
}

void MessageMatcher::end_collective(Thread& thread, const Transfer& transfer) {
    const CallId call = calls_.use(transfer.moment.track);
    const std::optional<Participation> part = extract(thread.rank->operations, transfer.request);
    if (!part) return links_.lose(transfer.rank.origin, call);
    --requests_;
    if (call == no_call) return leave_collective(*part, call);
    thread.operations.emplace_back(*part, call);
}

// Unless the trace says how many members there are, the last to arrive may be among any lost events.
void MessageMatcher::leave_collective(const Participation& part, CallId call) {
    const std::uint32_t origin = part.ticket.key.origin;
    if (call != no_call && !part.has_size) {
        const CallGraph& graph = *calls_.graph(origin);
        const Call& waiter = graph.calls[call];
        if (loss_times_.within(origin, graph.base_ns + waiter.entry_ns, graph.base_ns + waiter.exit_ns))
            links_.lose(origin, call);
    }
    collectives_.leave(part.ticket, call);
}

void MessageMatcher::set_paused(const Transfer& transfer) {
    RankState& rank = ranks_[transfer.rank];
    for (const TrackId track : rank.tracks)
        calls_.set_paused(track, transfer.moment.ns, transfer.action == Action::pause);
    forget_requests(rank);
}

void MessageMatcher::lose(Rank rank) {
    RankState& state = ranks_[rank];
    for (const TrackId track : state.tracks) calls_.lose(track);
    if (state.tracks.empty()) lacks_starts_[rank.origin] = true;
    forget_requests(state);
}

// They may have been completed among the events that are missing.
void MessageMatcher::forget_requests(RankState& rank) {
    rank.has_lost = true;
    for (const TrackId track : rank.tracks) {
        threads_[track].blocking_receive.reset();
        posts_.forget(track);
    }
    for (const auto& [request, message] : rank.sends) links_.forget(message);
    for (const auto& [request, part] : rank.operations) collectives_.leave(part.ticket, no_call);
    requests_ -= rank.receives.size() + rank.sends.size() + rank.operations.size();
    rank.receives.clear();
    rank.sends.clear();
    rank.operations.clear();
    rank.pending = 0;
}

void MessageMatcher::finish(reader::ProblemLog& problems, unsigned jobs) {
    posts_.finish();
    channels_.finish();
    collectives_.finish(ranges_.size());
    for (std::uint32_t origin = 0; origin < ranges_.size(); ++origin) {
        CallGraph* graph = calls_.graph(origin);
        if (graph == nullptr) continue;
        graph->lacks_starts = lacks_starts_[origin];
        observer_.diagnosed(origin, diagnose(*graph, paths_, observer_, jobs));
    }
    if (!posts_.has_overflowed() && !channels_.has_overflowed()) return;
    problems.add(Severity::warning, Cause::message_order,
                 "over " + grouped(limit_) + " messages are in flight at once, so some are not followed",
                 "their waits are left out");
}

}  // namespace weft::analysis
