// Tells whether growing traces have changed, for a small part of what a new catalog costs. inotify would miss both the
// stores of a writer that maps its files and the writers on other hosts.
#pragma once

#include "reader/catalog/catalog.hpp"
#include "reader/catalog/growth.hpp"

namespace weft::reader {

class Watch {
public:
    // The catalog must outlive it. It looks at the packets that the bookmarks are in.
    Watch(const Catalog& catalog, const Growth& growth);

    // The same as before, unless something has changed.
    std::uint64_t fingerprint();

private:
    struct Place {
        const File* file = nullptr;
        std::uint64_t packet_offset_bytes = 0;
    };

    std::vector<std::filesystem::path> paths_;  // of folders and metadata
    std::vector<Place> places_;
    FilePool pool_;
};

}  // namespace weft::reader
