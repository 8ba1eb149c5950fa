// What the calls, messages and waits of an MPI job add up to. Memory follows the ranks, and the pairs that talk.
#pragma once

#include <array>
#include <map>
#include <numeric>
#include <optional>
#include <string>
#include <vector>

#include "analysis/causes/diagnosis.hpp"
#include "analysis/flat_map.hpp"
#include "analysis/model/timeline.hpp"
#include "analysis/results/durations.hpp"

namespace weft::analysis {

struct RankTotals : RankTimes {
    std::array<Int128, Wait::kind_count> waited_ns{};
    std::uint64_t unrecorded_polls = 0;
    std::string host;  // empty if the trace does not say

    Int128 wait_ns() const { return std::accumulate(waited_ns.begin(), waited_ns.end(), Int128{0}); }
};

struct Traffic {
    std::int32_t from = 0, to = 0;
    std::uint64_t messages = 0, bytes = 0;
};

// The waits in one place for which one rank is most to blame.
struct WaitTotals {
    std::int32_t cause = 0;
    Wait::Kind kind = Wait::Kind::late_sender;
    std::string call, place;
    std::uint64_t count = 0;
    Int128 ns = 0;
    Range longest;
    std::int32_t longest_rank = 0;
};

struct JobTotals {
    static constexpr std::size_t most_unmatched_routes = 10'000;

    std::string origin_name;
    bool lacks_events = false;
    std::uint64_t messages = 0, bytes = 0, matched = 0, received_before_sent = 0;
    std::uint64_t unmatched_sends = 0, unmatched_receives = 0, pending_receives = 0;
    std::vector<RankTotals> ranks;     // in order
    std::vector<Traffic> traffic;      // by sender, then by receiver
    std::vector<WaitTotals> waits;     // the most time first
    std::vector<Unmatched> unmatched;  // the earliest first
    Diagnosis diagnosis;               // its ranks are in `ranks`

    // The highest that has events, or that a message names.
    std::int32_t last_rank() const;
};

// None if the whole is nothing.
std::optional<double> share(Int128 part, Int128 whole);

class JobAdder : public Sink {
public:
    explicit JobAdder(const reader::Catalog& catalog);

    // Once the timeline has finished.
    std::vector<JobTotals> totals(const Timeline& timeline) const;
    // From the send to the end of the receive.
    const Durations& latencies() const { return latencies_; }

    void described(const ProcessFacts& facts) override;
    void polled(Rank rank, std::uint64_t unrecorded_calls) override;
    void sent(const Message& message) override;
    void unsent(const Route& route, std::uint64_t bytes) override;
    void matched(const Message& message) override;
    void matched_unseen(const Route& route) override;
    void waited(const Wait& wait) override;
    void diagnosed(std::uint32_t origin, const Diagnosis& diagnosis) override;
    void unmatched(const Unmatched& rest) override;

private:
    struct Job {
        JobTotals totals;
        FlatMap<std::int32_t, RankTotals> ranks;
        std::map<std::int64_t, std::string> hosts;  // by rank
        FlatMap<std::uint64_t, Traffic> traffic;
        FlatMap<std::uint64_t, std::uint32_t> places;  // by the address of their text
        FlatMap<std::uint64_t, WaitTotals> waits;      // by cause, then by place and kind
        std::map<std::pair<Unmatched::Kind, Route>, Unmatched> unmatched;
    };

    RankTotals& totals_of(Rank rank);
    Traffic& traffic_on(const Route& route);

    std::vector<Job> jobs_;  // by origin
    Durations latencies_;
};

}  // namespace weft::analysis
