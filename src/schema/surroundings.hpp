// Where a printer is in a schema, so that it can find the field that a length or a selector comes from.
#pragma once

#include <weft/schema.hpp>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <vector>

namespace weft {

struct Surroundings {
    struct Level {
        const FieldClass* structure = nullptr;
        std::size_t index = 0;

        const Member& member() const { return structure->members[index]; }
    };

    std::array<const FieldClass*, scope_count> roots{};
    Scope scope = Scope::payload;
    std::vector<Level> open;  // the members that hold the field being printed, outermost first

    // The members from the nearest structure that holds both fields, or from the root of another scope. After that
    // start it goes only through structures, and throws std::invalid_argument if those do not lead to a field.
    std::vector<Level> way_to(const FieldLocation& location) const {
        const std::vector<std::string>& path = location.path;
        const FieldClass* structure = roots[static_cast<std::size_t>(location.origin)];
        std::size_t step = 0;
        while (location.origin == scope && step + 1 < std::min(open.size(), path.size()) &&
               open[step].member().name == path[step])
            structure = open[++step].structure;
        std::vector<Level> way;
        for (; step < path.size() && structure != nullptr && structure->kind == FieldKind::structure; ++step) {
            const auto member = std::ranges::find(structure->members, path[step], &Member::name);
            if (member == structure->members.end()) break;
            way.push_back({structure, static_cast<std::size_t>(member - structure->members.begin())});
            structure = &member->type;
        }
        if (way.empty() || step < path.size()) throw std::invalid_argument{"a length or a selector names no field"};
        return way;
    }

    // Starts on a scope's structure, which may be absent.
    void enter(Scope entered, const std::optional<FieldClass>& root) {
        scope = entered;
        roots[static_cast<std::size_t>(entered)] = root ? &*root : nullptr;
    }
};

}  // namespace weft
