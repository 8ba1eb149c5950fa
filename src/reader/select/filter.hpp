// Selection::where, checked against a catalog and compiled for each of its event classes.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "reader/pass.hpp"
#include "reader/select/condition.hpp"

namespace weft::reader {

class Filter {
public:
    // Throws std::invalid_argument for a comparison that no event could make sense of, and std::out_of_range for a
    // field or label that no class has. In a growing trace those may yet come, so they are only warned of.
    Filter(const Pass& pass, std::string_view text, ProblemLog& warnings);
    Filter(const Filter&) = delete;
    Filter& operator=(const Filter&) = delete;
    ~Filter() = default;

    bool needs_owner() const { return needs_owner_; }
    bool needs_process() const { return event_facts_.contains("process.id"); }

    // `owner` may be null unless it is needed.
    bool selects(const EventView& event, const EventOwner* owner) {
        std::optional<Condition>& condition = by_class_[event.class_index()];
        if (!condition) [[unlikely]]
            condition = compile(expression_, *event.state().layout, event.state().packet->context.node);
        return !condition->is_never() && condition->holds(event, owner);
    }

private:
    Condition compile(const Expression& expression, const detail::EventLayout& layout,
                      const detail::Node* packet_context) const;
    ValueSource source_of(const Operand& operand, const detail::EventLayout& layout,
                          const detail::Node* packet_context) const;

    Expression expression_;
    std::set<std::string> event_facts_;  // the paths, as typed, that mean no field but a fact about the event
    bool needs_owner_ = false;
    std::vector<std::optional<Condition>> by_class_;  // made when the first event of a class comes
};

}  // namespace weft::reader
