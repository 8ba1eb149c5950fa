// The inside of weft::Reader, for the layers of this project that look at packets and plans.
#pragma once

#include <weft/reader.hpp>

#include <optional>

#include "reader/catalog.hpp"
#include "reader/gaps.hpp"
#include "reader/merge.hpp"

namespace weft {

class [[gnu::visibility("hidden")]] Reader::Impl {
public:
    Impl(std::span<const std::filesystem::path> folders, const ReaderOptions& options,
         reader::Bookmarks* bookmarks = nullptr, reader::FilePool::OnRead while_opening = {})
        : catalog(folders, options, bookmarks, std::move(while_opening)) {}
    explicit Impl(const reader::Catalog& shared) : catalog(shared) {}

    reader::GapWatch watch_gaps() const { return {catalog.lanes, catalog.streams.size(), selection}; }

    reader::Merge& current_merge() {
        if (!merge) [[unlikely]]
            merge = std::make_unique<reader::Merge>(catalog, selection);
        return *merge;
    }

    // Their indexes, in order.
    std::vector<std::size_t> selected_streams() const;
    // An estimate, as if each stream's bytes were spread evenly over its time.
    double selected_bytes();

    reader::Catalog catalog;
    Selection selection;
    std::unique_ptr<reader::Merge> merge;  // from the first event asked for
};

}  // namespace weft
