// Matches the messages of MPI jobs, and finds where their ranks wait and for whom, in one pass. Memory follows the
// messages and calls in flight.
#pragma once

#include "analysis/mpi/posts.hpp"
#include "reader/loss_times.hpp"

namespace weft::analysis {

class MessageMatcher {
public:
    // Of the sends and receives that wait for their other end, these are kept, and more for each stream. Later ones are
    // only counted.
    static constexpr std::size_t usual_most_in_flight = 500'000, most_for_stream = 64;

    // `ranges` are by origin.
    MessageMatcher(MessageObserver& observer, const std::vector<Range>& ranges, const reader::LossTimes& loss_times,
                   std::size_t limit)
        : observer_(observer), ranges_(ranges), loss_times_(loss_times), limit_(limit) {}

    // Without these two, no waits are found.
    void enter(const MpiCall& call);
    void leave(TrackId track, Int128 ns);

    void take(const Transfer& transfer);
    // Events of the rank are missing before its next one.
    void lose(Rank rank);
    // Reports what is left, with a warning if too much was in flight.
    void finish(reader::ProblemLog& problems);

private:
    struct RankState {
        bool has_lost = false;
        std::int64_t pending = 0;                         // how many of the receives below there are, and blocking ones
        std::map<std::uint64_t, Posts::Ticket> receives;  // by request
        std::map<std::uint64_t, Participation> operations;
        std::vector<TrackId> tracks;
    };
    struct Thread {
        RankState* rank = nullptr;
        std::optional<MpiCall> call;
        SharedCall waiting;  // the same call, once anything may keep it waiting
        std::optional<Posts::Ticket> blocking_receive;
        std::optional<Participation> blocking_collective;
    };

    Thread& thread_of(TrackId track, Rank rank);
    MpiCall cut(MpiCall call) const;
    const SharedCall& waiting(Thread& thread);
    void post(Thread& thread, const Transfer& transfer, const Route& wanted);
    std::optional<Posts::Ticket> take_post(Thread& thread, std::uint64_t request);
    void start_collective(Thread& thread, const Transfer& transfer);
    void leave_collective(const Participation& part, WaitingCall* call, Int128 ns);

    MessageObserver& observer_;
    const std::vector<Range>& ranges_;
    const reader::LossTimes& loss_times_;
    const std::size_t limit_;
    std::vector<Thread> threads_;  // by track
    std::map<Rank, RankState> ranks_;
    std::size_t requests_ = 0;  // of all ranks

    WaitFinder waits_{observer_, ranges_};
    Collectives collectives_;
    Channels channels_{observer_, waits_, ranges_, limit_};
    Posts posts_{observer_, channels_, limit_};
};

}  // namespace weft::analysis
