// A number for each name of a span, and for each path of names.
#pragma once

#include "analysis/chunked_vector.hpp"
#include "analysis/flat_map.hpp"
#include "analysis/model/model.hpp"

namespace weft::analysis {

// References last as long as this object.
class SpanNames {
public:
    // A recursion could otherwise make a tree whose text grows with the square of its depth.
    static constexpr std::size_t deepest_path = 100, most_paths = 100'000;

    const SpanName& operator[](NameId id) const { return names_[id]; }
    std::size_t size() const { return names_.size(); }
    const std::vector<Path>& paths() const { return paths_; }
    bool has_all_paths() const { return has_all_paths_; }

    bool has_openmp() const { return has_openmp_; }

    NameId intern(SpanKind kind, std::string_view text) {
        auto& ids = ids_[static_cast<std::size_t>(kind)];
        if (const auto known = ids.find(text); known != ids.end()) [[likely]]
            return known->second;
        const auto id = static_cast<NameId>(names_.size());
        SpanName& name =
            names_.push_back({kind, std::string{text}, kind == SpanKind::region && text.starts_with("MPI_")});
        if (kind == SpanKind::region) name.openmp_role = openmp_role_of(text);
        has_openmp_ |= name.openmp_role != OpenMpRole::none;
        ids.emplace(name.text, id);
        return id;
    }

    void set_component(NameId id, std::string_view component) { names_[id].component = component; }

    // Path::none once there are too many.
    PathId intern(Path path) {
        const std::uint64_t key = pair_key(path.parent, path.name);
        if (const auto known = path_ids_.find(key); known != path_ids_.end()) return known->second;
        has_all_paths_ &= paths_.size() < most_paths;
        if (!has_all_paths_) return Path::none;
        path.depth = depth_of(path.parent) + 1;
        paths_.push_back(path);
        return path_ids_[key] = static_cast<PathId>(paths_.size() - 1);
    }

    // For frames, which leave room for the spans below and beside them.
    std::optional<PathId> intern_if_room(Path path) {
        const bool has_room = paths_.size() < most_paths / 4 * 3 && depth_of(path.parent) < deepest_path / 4 * 3;
        if (!has_room && !path_ids_.contains(pair_key(path.parent, path.name))) return std::nullopt;
        return intern(path);
    }

private:
    static OpenMpRole openmp_role_of(std::string_view name) {
        if (name == "omp parallel") return OpenMpRole::parallel;
        if (name == "omp nested parallel") return OpenMpRole::nested_parallel;
        if (name == "omp loop" || name == "omp task") return OpenMpRole::work;
        const bool waits = name == "omp barrier" || name == "omp taskwait" || name == "omp taskgroup";
        return waits ? OpenMpRole::wait : OpenMpRole::none;
    }
    std::uint32_t depth_of(PathId path) const { return path != Path::none ? paths_[path].depth : 0; }

    ChunkedVector<SpanName> names_;
    std::array<FlatMap<std::string_view, NameId>, span_kind_count> ids_;  // into names_
    std::vector<Path> paths_;                                             // each after its parent
    FlatMap<std::uint64_t, PathId> path_ids_;
    bool has_all_paths_ = true, has_openmp_ = false;
};

}  // namespace weft::analysis
