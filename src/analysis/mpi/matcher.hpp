// Matches the messages of MPI jobs in one pass, and builds the graph of their calls, from which their waits follow.
#pragma once

#include "analysis/mpi/collectives.hpp"
#include "analysis/mpi/epochs.hpp"
#include "analysis/mpi/posts.hpp"
#include "reader/loss_times.hpp"

namespace weft::analysis {

class MessageMatcher {
public:
    // Of the sends and receives that wait for their other end, these are kept, and more for each stream: enough for an
    // all-to-all of single messages on 1,024 ranks. Later ones are only counted.
    static constexpr std::size_t usual_most_in_flight = 2'100'000, most_for_stream = 64;

    // `ranges` are by origin.
    MessageMatcher(MessageObserver& observer, const CallPaths& paths, const std::vector<Range>& ranges,
                   const reader::LossTimes& loss_times, std::size_t limit, std::size_t graph_budget_bytes)
        : observer_(observer),
          paths_(paths),
          ranges_(ranges),
          loss_times_(loss_times),
          limit_(limit),
          calls_(paths, ranges, graph_budget_bytes) {}

    // Without these three, no waits are found. See CallLog.
    void enter(const MpiCall& call);
    void leave(TrackId track, Int128 ns, bool is_known);
    void move(TrackId track, Int128 ns, PathId path) { calls_.move(track, ns, path); }
    void add_sample(const Sample& sample) { calls_.add_sample(sample); }
    void lack_core(TrackId track, Int128 ns, Ns ready_ns) { calls_.lack_core(track, ns, ready_ns); }
    void set_host(Rank rank, const std::string& host) { calls_.set_host(rank, host); }

    void take(const Transfer& transfer);
    // Events of the rank are missing before its next one.
    void lose(Rank rank);
    // Reports what is left, with a warning if too much was in flight; and then the waits and their causes.
    void finish(reader::ProblemLog& problems, unsigned jobs);

private:
    struct Participation {
        Collectives::Ticket ticket;
        bool has_size = false;
    };
    struct RankState {
        bool has_lost = false;
        std::int64_t pending = 0;  // how many of the receives below there are, and blocking ones
        // By request.
        FlatMap<std::uint64_t, Posts::Ticket> receives;
        FlatMap<std::uint64_t, std::uint64_t> sends;  // the ids of their messages
        FlatMap<std::uint64_t, Participation> operations;
        std::vector<TrackId> tracks;
        CallId latest_call = no_call;
    };
    struct Thread {
        RankState* rank = nullptr;
        std::uint32_t origin = 0;
        std::optional<Posts::Ticket> blocking_receive;
        // What is settled as its call ends.
        CallId sending = no_call;
        std::int32_t receiver = 0;
        std::uint64_t bytes = 0;
        std::vector<std::pair<Participation, CallId>> operations;
        std::vector<std::pair<Transfer, CallId>> epochs;
    };

    Thread& thread_of(TrackId track, Rank rank);
    void send(Thread& thread, const Transfer& transfer, const Route& route);
    void leave_send(Thread& thread);
    bool end_send(Thread& thread, const Transfer& transfer);
    void post(Thread& thread, const Transfer& transfer, const Route& wanted);
    void receive(Thread& thread, const Transfer& transfer, const Route& route);
    void drop_receive(Thread& thread, const Transfer& transfer);
    std::optional<Posts::Ticket> take_post(Thread& thread, std::uint64_t request);
    void start_collective(Thread& thread, const Transfer& transfer);
    void end_collective(Thread& thread, const Transfer& transfer);
    void leave_collective(const Participation& part, CallId call);
    void set_paused(const Transfer& transfer);
    void forget_requests(RankState& rank);

    MessageObserver& observer_;
    const CallPaths& paths_;
    const std::vector<Range>& ranges_;
    const reader::LossTimes& loss_times_;
    const std::size_t limit_;
    std::vector<Thread> threads_;  // by track
    std::map<Rank, RankState> ranks_;
    std::size_t requests_ = 0;                                            // of all ranks
    std::vector<bool> lacks_starts_ = std::vector<bool>(ranges_.size());  // by origin

    CallLog calls_;
    MessageLinks links_{calls_};
    Collectives collectives_{calls_, limit_};
    Epochs epochs_{calls_};
    Channels channels_{observer_, links_, ranges_, limit_};
    Posts posts_{observer_, channels_, limit_};
};

}  // namespace weft::analysis
