// Values that hold until the next one.
#pragma once

#include <map>

#include "analysis/model/taken_event.hpp"
#include "analysis/model/threads.hpp"

namespace weft::analysis {

class Counters {
public:
    // `ranges` are by origin.
    Counters(Threads& threads, Sink& sink, const std::vector<Range>& ranges)
        : threads_(threads), sink_(sink), ranges_(ranges) {}

    // The counter is that of the CPU or the process which the step names, or else of the event's thread.
    void take(const Step& step, const TakenEvent& event) {
        const std::optional<std::int64_t> cpu = step[Input::cpu].integer(event.view);
        TrackId track = cpu ? threads_.track_of(threads_.cpu(event.origin, *cpu), Track::Kind::cpu)
                            : threads_.track_of(event.thread);
        if (step[Input::process])
            track = process_tracks_.try_emplace(threads_.process_of(event.view, event.plan), track).first->second;
        const auto [entry, is_new] = latest_.try_emplace({track, std::string{step.name_in(event.view, scratch_)}});
        if (!is_new) report(*entry, event.ns);
        entry->second = {event.ns, *step[Input::value].integer(event.view), event.origin, event.is_chosen};
    }

    void finish(const std::vector<Int128>& last_ns) {
        for (const auto& entry : latest_) report(entry, last_ns[entry.second.origin]);
    }

private:
    struct Latest {
        Int128 ns = 0;
        std::int64_t value = 0;
        std::uint32_t origin = 0;
        bool is_chosen = false;
    };
    using ByName = std::map<std::pair<TrackId, std::string>, Latest>;

    void report(const ByName::value_type& entry, Int128 until_ns) {
        const auto& [key, latest] = entry;
        const Range times{std::max(latest.ns, ranges_[latest.origin].low),
                          std::min(until_ns, ranges_[latest.origin].high)};
        if (latest.is_chosen && times.low <= times.high)
            sink_.counted({key.second, threads_.track(key.first).owner, latest.value, times});
    }

    Threads& threads_;
    Sink& sink_;
    const std::vector<Range>& ranges_;
    ByName latest_;
    std::map<Threads::Process, TrackId> process_tracks_;  // the first with a counter of the whole process
    std::string scratch_;
};

}  // namespace weft::analysis
