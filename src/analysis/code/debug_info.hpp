// Where in the code each event was recorded, in the words of Babeltrace's --debug-info.
#pragma once

#include "analysis/code/loaded_objects.hpp"
#include "analysis/flat_map.hpp"
#include "analysis/rules/plans.hpp"
#include "reader/order/merge.hpp"

namespace weft::analysis {

// It reads the events that load code through a merge of its own, so the selection hides none of them.
class DebugInfo {
public:
    // What is unknown is empty.
    struct Texts {
        std::string binary, function, source;
    };

    explicit DebugInfo(bool has_full_paths) : has_full_paths_(has_full_paths) {}

    // With the selection set. Traces that grow take both for each round.
    void start(reader::Pass& pass);
    void finish() { catch_up(reader::all_time.high); }

    // Whether the class says which code of which process records it.
    bool describes(std::size_t class_index) const {
        const ClassPlan& plan = (*plans_)[class_index];
        return plan[Context::instruction] && plan[Context::process];
    }
    // For such an event, in the order of time. Valid until the next call.
    const Texts& of(const EventView& event);

private:
    struct Process {
        LoadedObjects objects;
        FlatMap<std::uint64_t, std::pair<std::string, Texts>> texts;  // by address, each with its object's path
    };

    Process& process_of(const EventView& event);
    void change_objects(const EventView& event);
    void catch_up(Int128 ns);
    Texts describe(const LoadedObjects::Object& object, std::uint64_t address);

    bool has_full_paths_;
    const reader::Catalog* catalog_ = nullptr;
    std::optional<Plans> plans_;
    std::optional<ObjectNames> names_;
    reader::ProblemLog unheard_;
    std::optional<reader::Merge> changes_;
    const EventView* next_change_ = nullptr;
    std::map<std::tuple<std::uint32_t, std::int64_t, std::int64_t>, Process> processes_;  // by origin, namespace and id
};

}  // namespace weft::analysis
