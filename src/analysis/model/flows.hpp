// Pairs the event with which something departs with the one with which it arrives, by their keys.
#pragma once

#include <deque>

#include "analysis/model/definitions.hpp"
#include "reader/loss_times.hpp"

namespace weft::analysis {

class Flows {
public:
    Flows(Threads& threads, Definitions& definitions, Sink& sink, const reader::LossTimes& loss_times,
          std::size_t origins)
        : threads_(threads),
          definitions_(definitions),
          sink_(sink),
          loss_times_(loss_times),
          has_several_origins_(origins > 1) {}

    void take(const Step& step, const TakenEvent& event);
    // For each begin and end of a span, since a flow may go on until one.
    void reach(const Step& step, const TakenEvent& event) {
        if (!held_.empty()) [[unlikely]]
            reach_with_held(step, event);
    }
    void finish();

private:
    static constexpr std::uint32_t no_name = ~std::uint32_t{0};

    struct End {
        Flow::End place;
        std::uint64_t bytes = 0;
        std::uint32_t name = no_name;
        ThreadId thread = 0;
        bool is_broadcast = false;
        bool is_ambiguous = false;  // two have departed with its key, so an arrival may be that of either
    };
    // Most segments of a host go to hosts without a trace, so the oldest ends are forgotten.
    class Waiting {
    public:
        End* find(const Key& key);
        void put(const Key& key, const End& end);
        void erase(const Key& key) {
            if (newer_.erase(key) == 0) older_.erase(key);
        }

    private:
        KeyMap<End> newer_, older_;
    };
    struct Held {
        Flow flow;
        SpanKind until = SpanKind::callback;
    };

    End end_at(const Step& step, const TakenEvent& event);
    std::uint32_t intern(std::string_view name);
    Flow flow_of(FlowKind kind, const End& departure, const End& arrival);
    void depart(const Step& step, const Key& key, const TakenEvent& event);
    void arrive(const Step& step, const Key& key, const TakenEvent& event);
    void reach_with_held(const Step& step, const TakenEvent& event);
    void give_up(Flow flow);
    void report(const Flow& flow);

    Threads& threads_;
    Definitions& definitions_;
    Sink& sink_;
    const reader::LossTimes& loss_times_;
    bool has_several_origins_;
    Waiting departures_, early_arrivals_;
    FlatMap<ThreadId, Held> held_;
    std::deque<std::string> names_;
    FlatMap<std::string_view, std::uint32_t> name_numbers_;
};

}  // namespace weft::analysis
