#include "analysis/code/call_paths.hpp"

#include <fmt/core.h>

#include "symbols/demangle.hpp"

namespace weft::analysis {

std::string CallPaths::line_text(const Frame& frame) const {
    const std::string_view file = file_of(frame);
    return frame.has_line() ? fmt::format("{}:{}", file.substr(file.rfind('/') + 1), frame.line) : "";
}

std::vector<FrameId> CallPaths::stack_of(FrameId id) const {
    std::vector<FrameId> stack(frames_[id].depth);
    for (auto slot = stack.rbegin(); id != no_frame; id = frames_[id].frame.caller) *slot++ = id;
    return stack;
}

std::uint32_t CallPaths::intern_file(std::string_view path) {
    if (const auto known = file_ids_.find(path); known != file_ids_.end()) return known->second;
    const auto id = static_cast<std::uint32_t>(files_.size());
    return file_ids_[files_.emplace_back(path)] = id;
}

FrameId CallPaths::intern(const Frame& frame) {
    if (const auto known = frame_ids_.find(frame); known != frame_ids_.end()) return known->second;
    const std::uint32_t depth = frames_[frame.caller].depth + 1;
    if (frames_.size() == most_frames || depth > deepest_frame) return frame.caller;
    frames_.push_back({frame, depth});
    return frame_ids_[frame] = static_cast<FrameId>(frames_.size() - 1);
}

CallSiteId CallPaths::find_site(NameId callee, FrameId caller) {
    const auto [entry, is_new] = site_ids_.try_emplace(pair_key(callee, caller), first_site + sites_.size());
    if (is_new) sites_.emplace_back(callee, caller);
    return entry->second;
}

// With function tracing, the outer frames of a stack are spans already.
std::size_t CallPaths::count_traced(PathId outer, const std::vector<FrameId>& stack) const {
    while (outer != Path::none && names_[names_.paths()[outer].name].kind != SpanKind::function)
        outer = names_.paths()[outer].parent;
    if (outer == Path::none) return 0;
    const std::string traced = symbols::brief(names_[names_.paths()[outer].name].text);
    std::size_t count = stack.size();
    while (count > 0 && names_[(*this)[stack[count - 1]].function].text != traced) --count;
    return count;
}

PathId CallPaths::path_of(PathId outer, FrameId frame) {
    if (const auto known = paths_.find(pair_key(outer, frame)); known != paths_.end()) return known->second;
    const std::vector<FrameId> stack = stack_of(frame);
    PathId path = outer;
    for (std::size_t index = count_traced(outer, stack); index < stack.size(); ++index) {
        const std::optional<PathId> longer = names_.intern_if_room({path, (*this)[stack[index]].function});
        if (!longer) break;
        path = *longer;
    }
    return paths_[pair_key(outer, frame)] = path;
}

}  // namespace weft::analysis
