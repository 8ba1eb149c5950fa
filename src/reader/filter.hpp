// Selection::where, checked against a catalog and compiled for each of its event classes.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "reader/catalog.hpp"
#include "reader/condition.hpp"

namespace weft::reader {

class Filter {
public:
    // Throws std::invalid_argument for a comparison that no event could make sense of, and std::out_of_range for a
    // field or label that no class has. In a growing trace those may yet come, so they are only warned of.
    Filter(Catalog& catalog, std::string_view text, ProblemLog& warnings);
    Filter(const Filter&) = delete;
    Filter& operator=(const Filter&) = delete;
    ~Filter() = default;

    bool selects(const EventView& event) {
        std::optional<Condition>& condition = by_class_[event.class_index()];
        if (!condition) [[unlikely]]
            condition = compile(expression_, *event.state().layout, event.state().packet->context.node);
        return !condition->is_never() && condition->holds(event);
    }

private:
    Condition compile(const Expression& expression, const detail::EventLayout& layout,
                      const detail::Node* packet_context) const;
    Source source_of(const Operand& operand, const detail::EventLayout& layout,
                     const detail::Node* packet_context) const;

    Expression expression_;
    std::set<std::string> event_facts_;  // the paths, as typed, that mean the event's own name, time, stream or file
    std::vector<std::optional<Condition>> by_class_;  // made when the first event of a class comes
};

}  // namespace weft::reader
