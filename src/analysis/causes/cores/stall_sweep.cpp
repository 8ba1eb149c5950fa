#include "analysis/causes/cores/stall_sweep.hpp"

#include <cmath>
#include <queue>

namespace weft::analysis {
namespace {

// Shares of a strand's present time, or their sums over a host. A stall is spread evenly over its work or its call.
struct Rates {
    void add(const Rates& more, int sign) {
        working += sign * more.working;
        running += sign * more.running;
        cut += sign * more.cut;
        stalled_in_work += sign * more.stalled_in_work;
        stalled_in_call += sign * more.stalled_in_call;
    }

    int working = 0;
    double running = 0;  // at work
    double cut = 0;      // running, at work that is cut
    double stalled_in_work = 0, stalled_in_call = 0;
};

// Integrals over a host's time so far. What a strand gets is their growth during its work or its call.
struct Integrals {
    double freed_ns = 0;  // of a stall that lasts throughout
    // A transfer takes two ranks or more, and may stand still while any call on the host stalls.
    double standstill_ns = 0, freed_standstill_ns = 0;
};

struct HostState {
    void advance(Ns to_ns) {
        const auto length_ns = static_cast<double>(to_ns - std::exchange(ns, to_ns));
        const double stalled = rates.stalled_in_work + rates.stalled_in_call;
        stalled_ns += stalled * length_ns;
        if (rates.working != 0)
            stalled_beside_work_ns += (rates.working > 1 ? stalled : rates.stalled_in_call) * length_ns;

        // The sums keep the rounding errors of rates that have ended.
        constexpr double least_rate = 1e-6;
        const double freed = yields_cores && rates.cut > least_rate ? rates.cut / rates.running : 0;
        const double standstill_ns = std::min(rates.stalled_in_call, 1.0) * length_ns;
        integrals.freed_ns += freed * length_ns;
        integrals.standstill_ns += standstill_ns;
        integrals.freed_standstill_ns += freed * standstill_ns;
    }

    bool yields_cores = false;
    Ns ns = 0;
    Rates rates;
    Integrals integrals;
    double stalled_ns = 0, stalled_beside_work_ns = 0;
};

double share_of(double ns, Interval times) {
    return times.length() != 0 ? std::clamp(ns / static_cast<double>(times.length()), 0.0, 1.0) : 0;
}

class StallSweep {
public:
    StallSweep(const CallGraph& graph, const Crowd& crowd, const std::vector<Cut>& cuts, LargeArray<Stalls>& freed)
        : graph_(graph), crowd_(crowd), cuts_(cuts), freed_(freed), cursors_(graph.strands.size()) {
        sums_.standstill_ns.resize(graph.sites.size());
        for (const bool yields_cores : crowd.yields_cores) hosts_.push_back({yields_cores});
    }

    StallSums run() && {
        for (std::uint32_t strand = 0; strand < cursors_.size(); ++strand) {
            if (crowd_.host_of_strand[strand] == Crowd::no_host) continue;
            cursors_[strand].position = graph_.strands[strand].begin;
            stage_ends_.emplace(graph_.at(cursors_[strand].position).entry_ns, strand);
        }
        Sweep sweep{graph_.store};
        for (std::uint32_t count = 0; !stage_ends_.empty(); ++count) {
            sweep.reach(count / stages_of_call);
            const auto [ns, strand] = stage_ends_.top();
            stage_ends_.pop();
            begin_next_stage(strand, ns);
        }
        for (const HostState& host : hosts_)
            sums_.shares_beside_work.push_back(host.stalled_beside_work_ns / std::max(host.stalled_ns, 1.0));
        return std::move(sums_);
    }

private:
    enum class Stage : std::uint8_t { kept_work, cut_work, wait, rest };
    static constexpr std::uint32_t stages_of_call = 4;
    struct Cursor {
        std::uint32_t position = 0;
        Stage stage = Stage::cut_work;
        Rates rates;
        Integrals before;  // the host's, as the stage began
    };
    using StageEnd = std::pair<Ns, std::uint32_t>;  // with its strand

    // Returns the end of the work that is kept.
    Ns begin_work(Cursor& cursor) const {
        const CallId id = graph_.by_strand[cursor.position];
        const Interval times = graph_.work_interval(graph_.calls[id]);
        double cut_ns = 0, awake_ns = 0;
        for (auto [index, end] = graph_.work_before(id); index < end; ++index) {
            const Activity& activity = graph_.activities[index];
            cut_ns += cuts_[activity.site].ns_of(activity);
            awake_ns += activity.ns * crowd_.awake_shares[activity.site];
        }
        const double stalled = share_of(graph_.stalls_of(id).in_work_ns, times);
        cursor.rates = {.working = 1, .running = (1 - stalled) * share_of(awake_ns, times), .stalled_in_work = stalled};
        return times.end - std::clamp<Ns>(std::llround(cut_ns * times.share_in(graph_.range)), 0, times.length());
    }

    void end_call(const Cursor& cursor, const Integrals& now) {
        const CallId id = graph_.by_strand[cursor.position];
        double freed_ns = cursor.rates.stalled_in_call * (now.freed_ns - cursor.before.freed_ns);
        if (graph_.calls[id].role == Call::Role::transfer) {
            freed_ns = now.freed_standstill_ns - cursor.before.freed_standstill_ns;
            const SiteId site = graph_.activities[graph_.own_activity(id)].site;
            sums_.standstill_ns[site] += now.standstill_ns - cursor.before.standstill_ns;
        }
        freed_[id].in_call_ns = static_cast<float>(freed_ns);
    }

    void begin_next_stage(std::uint32_t strand, Ns ns) {
        Cursor& cursor = cursors_[strand];
        HostState& host = hosts_[crowd_.host_of_strand[strand]];
        host.advance(ns);
        host.rates.add(cursor.rates, -1);
        const CallId id = graph_.by_strand[cursor.position];
        const Call& call = graph_.calls[id];
        Ns end_ns = 0;
        switch (cursor.stage) {
            case Stage::kept_work:
                freed_[id].in_work_ns = static_cast<float>(cursor.rates.stalled_in_work *
                                                           (host.integrals.freed_ns - cursor.before.freed_ns));
                cursor.stage = Stage::cut_work;
                cursor.rates.cut = cursor.rates.running;
                end_ns = call.entry_ns;
                break;
            case Stage::cut_work:
                cursor.stage = Stage::wait;
                cursor.rates = {};
                end_ns = call.ready_ns;
                break;
            case Stage::wait:
                // A call whose partners have come ends as soon as it runs, so its stall lies at its end.
                cursor.stage = Stage::rest;
                cursor.rates.stalled_in_call = share_of(graph_.stalls_of(id).in_call_ns, call.rest());
                end_ns = call.exit_ns;
                break;
            case Stage::rest:
                end_call(cursor, host.integrals);
                if (++cursor.position == graph_.strands[strand].end) return;
                cursor.stage = Stage::kept_work;
                end_ns = begin_work(cursor);
        }
        cursor.before = host.integrals;
        host.rates.add(cursor.rates, 1);
        stage_ends_.emplace(std::max(end_ns, ns), strand);
    }

    const CallGraph& graph_;
    const Crowd& crowd_;
    const std::vector<Cut>& cuts_;
    LargeArray<Stalls>& freed_;
    std::vector<HostState> hosts_;
    std::vector<Cursor> cursors_;  // by strand
    std::priority_queue<StageEnd, std::vector<StageEnd>, std::greater<>> stage_ends_;
    StallSums sums_;
};

}  // namespace

StallSums sweep_stalls(const CallGraph& graph, const Crowd& crowd, const std::vector<Cut>& cuts,
                       LargeArray<Stalls>& freed) {
    return StallSweep{graph, crowd, cuts, freed}.run();
}

}  // namespace weft::analysis
