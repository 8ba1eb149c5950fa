// A number for each id of a thread. Linux's ids are small and come in runs, so an array serves for those.
#pragma once

#include <vector>

#include "analysis/flat_map.hpp"

namespace weft::analysis {

class IdTable {
public:
    // 0 at first.
    std::uint32_t find(std::int64_t id) const {
        const std::uint64_t page = static_cast<std::uint64_t>(id) / page_ids;
        if (page < page_starts_.size()) [[likely]]
            return numbers_[page_starts_[page] + static_cast<std::uint64_t>(id) % page_ids];
        const auto found = unusual_.find(id);
        return found != unusual_.end() ? found->second : 0;
    }

    // Valid until the next call.
    std::uint32_t& operator[](std::int64_t id) {
        const std::uint64_t page = static_cast<std::uint64_t>(id) / page_ids;
        if (page >= linux_ids / page_ids) return unusual_[id];
        if (page >= page_starts_.size()) page_starts_.resize(page + 1);
        if (page_starts_[page] == 0) {
            page_starts_[page] = static_cast<std::uint32_t>(std::max(numbers_.size(), page_ids));
            numbers_.resize(page_starts_[page] + page_ids);
        }
        return numbers_[page_starts_[page] + static_cast<std::uint64_t>(id) % page_ids];
    }

private:
    static constexpr std::size_t linux_ids = 1 << 22, page_ids = 256;

    std::vector<std::uint32_t> page_starts_;
    std::vector<std::uint32_t> numbers_;  // the first page stays zero, and stands for all that are not there
    FlatMap<std::int64_t, std::uint32_t> unusual_;
};

}  // namespace weft::analysis
