#include "analysis/causes/place_names.hpp"

#include <fmt/format.h>

namespace weft::analysis {
namespace {

bool is_own_region(const SpanName& name) {
    return name.kind == SpanKind::region && !name.is_mpi_call && name.openmp_role == OpenMpRole::none;
}

}  // namespace

const std::string& PlaceNames::operator[](PlaceId id) {
    if (texts_[id] == nullptr) texts_[id] = &*distinct_texts_.insert(of_variants({&id, 1})).first;
    return *texts_[id];
}

// A program's own regions are recorded without their callers, so they have no position among the frames.
std::string PlaceNames::path_text(PathId path, FrameId frame, std::string_view callee) const {
    const SpanNames& names = paths_.names();
    std::vector<const SpanName*> all;
    for (; path != Path::none; path = names.paths()[path].parent) all.push_back(&names[names.paths()[path].name]);
    std::ranges::reverse(all);
    for (const FrameId id : paths_.stack_of(frame)) all.push_back(&names[paths_[id].function]);

    const bool has_frames = std::ranges::count(all, SpanKind::frame, &SpanName::kind) != 0;
    std::vector<std::string_view> calls, regions;
    for (const SpanName* name : all) (has_frames && is_own_region(*name) ? regions : calls).emplace_back(name->text);
    if (!callee.empty()) calls.push_back(callee);
    const std::string text = at_line(fmt::format("{}", fmt::join(calls, " > ")), frame);
    return regions.empty() ? text : fmt::format("{} (region {})", text, fmt::join(regions, "/"));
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
    if (usual.kind != Place::Kind::work)
        return path_text(usual.path, paths_.caller_of(usual.before),
                         paths_.names()[paths_.callee_of(usual.before)].text);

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
    for (std::size_t depth = 0; depth < shared.size(); ++depth)
        calls += (depth == 0 ? " in " : " > ") + paths_.names()[paths_[shared[depth]].function].text;
    const std::string path = path_text(usual.path, function);
    return path.empty() ? "the code " + calls : path + ", " + calls;
}

}  // namespace weft::analysis
