// Places as text.
#pragma once

#include <set>
#include <span>

#include "analysis/causes/call_graph.hpp"
#include "analysis/code/call_paths.hpp"

namespace weft::analysis {

class PlaceNames {
public:
    // Without lines, a place keeps its text when its file is edited.
    PlaceNames(const CallGraph& graph, const CallPaths& paths, bool has_lines)
        : graph_(graph), paths_(paths), has_lines_(has_lines), texts_(graph.places.size()) {}

    // Equal texts have one address.
    const std::string& operator[](PlaceId id);
    // Of work whose calls on one side vary. The first place is the usual one. With a `function`, the text starts with
    // the path of that frame.
    std::string of_variants(std::span<const PlaceId> ids, FrameId function = no_frame) const;
    // The spans of a path, the functions of a frame, and what the last of those calls.
    std::string path_text(PathId path, FrameId frame, std::string_view callee = "") const;

private:
    std::string at_line(std::string text, FrameId frame) const;
    std::string either(std::span<const CallSiteId> sites, std::size_t shared_frames) const;
    std::vector<FrameId> shared_callers(std::span<const CallSiteId> sites) const;

    const CallGraph& graph_;
    const CallPaths& paths_;
    const bool has_lines_;
    std::vector<const std::string*> texts_;  // by place
    std::set<std::string> distinct_texts_;
};

}  // namespace weft::analysis
