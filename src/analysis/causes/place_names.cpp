#include "analysis/causes/place_names.hpp"

#include <fmt/format.h>

namespace weft::analysis {
namespace {

std::string joined(const std::string& outer, const std::string& inner) {
    return outer.empty() || inner.empty() ? outer + inner : outer + " > " + inner;
}

}  // namespace

const std::string& PlaceNames::operator[](PlaceId id) {
    if (texts_[id] == nullptr) texts_[id] = &*distinct_texts_.insert(of_variants({&id, 1})).first;
    return *texts_[id];
}

std::string PlaceNames::path_text(PathId path, FrameId frame) const {
    const SpanNames& names = paths_.names();
    std::vector<std::string_view> parts;
    for (; path != Path::none; path = names.paths()[path].parent)
        parts.emplace_back(names[names.paths()[path].name].text);
    std::ranges::reverse(parts);
    for (const FrameId id : paths_.stack_of(frame)) parts.emplace_back(names[paths_[id].function].text);
    return fmt::format("{}", fmt::join(parts, " > "));
}

std::string PlaceNames::at_line(std::string text, FrameId frame) const {
    if (has_lines_ && paths_[frame].has_line()) text += " at " + paths_.line_text(paths_[frame]);
    return text;
}

// The functions that all these calls are made in, each at the line that leads to the first.
std::vector<FrameId> PlaceNames::shared_callers(std::span<const CallSiteId> sites) const {
    std::vector<FrameId> shared = paths_.stack_of(paths_.caller_of(sites[0]));
    for (const CallSiteId site : sites) {
        const std::vector<FrameId> stack = paths_.stack_of(paths_.caller_of(site));
        auto [own, other] = std::ranges::mismatch(shared, stack);
        if (own != shared.end() && other != stack.end() && paths_[*own].function == paths_[*other].function) ++own;
        shared.erase(own, shared.end());
    }
    return shared;
}

// Each is named by what the last of the shared frames calls on the way to it.
std::string PlaceNames::either(std::span<const CallSiteId> sites, std::size_t shared_frames) const {
    const SpanNames& names = paths_.names();
    std::vector<std::string> texts;
    for (const CallSiteId site : sites) {
        const std::vector<FrameId> stack = paths_.stack_of(paths_.caller_of(site));
        std::string text = names[paths_.callee_of(site)].text;
        if (stack.size() > shared_frames)
            text = fmt::format("{} ({})", names[paths_[stack[shared_frames]].function].text, text);
        if (shared_frames != 0 && !stack.empty()) text = at_line(text, stack[shared_frames - 1]);
        if (std::ranges::count(texts, text) == 0) texts.push_back(text);
    }
    return fmt::format("{}", fmt::join(texts, " or "));
}

std::string PlaceNames::of_variants(std::span<const PlaceId> ids, FrameId function) const {
    const Place& usual = graph_.places[ids[0]];
    if (usual.kind == Place::Kind::unknown) return "not recorded";
    if (usual.kind != Place::Kind::work) {
        const FrameId caller = paths_.caller_of(usual.before);
        return at_line(joined(path_text(usual.path, caller), paths_.names()[paths_.callee_of(usual.before)].text),
                       caller);
    }

    std::vector<CallSiteId> afters, befores, all;
    for (const PlaceId id : ids) {
        const Place& place = graph_.places[id];
        if (place.after != Place::no_site) afters.push_back(place.after);
        befores.push_back(place.before);
    }
    // MPI_Init is recorded without its callers.
    const auto has_caller = [&](CallSiteId site) { return paths_.caller_of(site) != no_frame; };
    std::ranges::copy_if(befores, std::back_inserter(all), has_caller);
    std::ranges::copy_if(afters, std::back_inserter(all), has_caller);
    const std::vector<FrameId> shared = all.empty() ? std::vector<FrameId>{} : shared_callers(all);
    const std::string before = either(befores, shared.size()), after = either(afters, shared.size());
    std::string calls = afters.empty()                    ? "before " + before
                        : after == before && !all.empty() ? "between calls of " + before
                                                          : fmt::format("between {} and {}", after, before);
    if (!shared.empty()) calls += " in " + path_text(Path::none, shared.back());
    const std::string path = at_line(path_text(usual.path, function), function);
    return path.empty() ? "the code " + calls : path + ", " + calls;
}

}  // namespace weft::analysis
