// The way from an event of one class to the field that a path names, worked out once.
#pragma once

#include <weft/event_view.hpp>

#include <optional>
#include <vector>

#include "reader/select/expression.hpp"

namespace weft::reader {

// What a variant or an optional holds, and any other field itself. None for an absent optional.
inline std::optional<FieldView> held_value(FieldView field) {
    while (field.kind() > FieldKind::array) {
        if (field.size() == 0) return std::nullopt;
        field = *field.begin();
    }
    return field;
}

class FieldRoute {
public:
    // Looks in the payload, then in the contexts from the innermost out; after `fields.` or `context.`, only there.
    // A variant or an optional stands for what it holds. None if the class has no such field.
    static std::optional<FieldRoute> find(const FieldPath& path, const detail::EventLayout& layout,
                                          const detail::Node* packet_context);

    // None where this event has too few elements, or another option.
    std::optional<FieldView> follow(const detail::EventState& event) const {
        const detail::Place start = event.at(detail::FoundField{first_.node, in_packet_});
        if (first_.next.empty()) [[likely]]
            return FieldView{start};
        return follow(first_, start);
    }

    // The classes that the field can have: several only inside a variant.
    std::vector<const FieldClass*> types() const;

private:
    // Members of structures need no hop, since they are at fixed places in their frame.
    struct Hop {
        const detail::Node* node = nullptr;  // null for an option that lacks the field
        std::uint64_t index = 0;             // of an array's element
        std::vector<Hop> next;               // one for an array, one for each option, and none at the field
    };

    static Hop descend(const detail::Node& node, std::span<const FieldPath::Step> steps);
    static std::optional<FieldView> follow(const Hop& hop, const detail::Place& place);

    Hop first_;
    bool in_packet_ = false;
};

}  // namespace weft::reader
