// Pairs the events that begin and end spans.
#pragma once

#include <set>

#include "analysis/code/address_spaces.hpp"
#include "analysis/model/definitions.hpp"
#include "analysis/model/scheduler.hpp"

namespace weft::analysis {

class SpanMatcher {
public:
    SpanMatcher(const Plans& plans, std::size_t origins, Threads& threads, SpanNames& names, SpanStacks& stacks,
                Scheduler& scheduler, AddressSpaces& code, Definitions& definitions,
                const reader::LossTimes& loss_times);

    // Each says whether the sink was given the event, on track().
    bool begin(const Step& step, const TakenEvent& event);
    bool end(const Step& step, const TakenEvent& event);
    TrackId track() const { return track_; }

    // The event's stream has lost others since `last_ns`.
    void lose(const TakenEvent& event, Int128 last_ns);

private:
    struct KeyedFamily {
        KeyMap<TrackId> open;
        std::set<TrackId> free;
        std::size_t tracks = 0;
    };

    bool find_track(const Step& step, const TakenEvent& event);
    NameId name_of(const Step& step, const TakenEvent& event);
    NameId name_of_numbered_call(const Step& step, const TakenEvent& event);
    bool open(const Step& step, const TakenEvent& event, NameId name);
    bool close(const Step& step, const TakenEvent& event);
    bool close_inner_spans(const Step& step, const TakenEvent& event);
    bool begin_keyed(const Step& step, const TakenEvent& event);
    bool end_keyed(const Step& step, const TakenEvent& event);
    Key key_of(const Step& step, const TakenEvent& event);

    const Plans& plans_;
    Threads& threads_;
    SpanNames& names_;
    SpanStacks& stacks_;
    Scheduler& scheduler_;
    AddressSpaces& code_;
    Definitions& definitions_;
    const reader::LossTimes& loss_times_;

    std::vector<std::optional<NameId>> fixed_names_;  // by step
    FlatMap<std::uint64_t, NameId> numbered_names_;   // by step and number
    KeyMap<bool> is_64_bit_;                          // by process
    std::vector<KeyedFamily> keyed_;
    std::vector<std::uint32_t> losses_;  // by origin
    TrackId track_ = 0;
};

}  // namespace weft::analysis
