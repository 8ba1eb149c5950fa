// What the catalogs of growing traces hand on, each to the next: where reading stopped, the metadata that is compiled
// already, and the numbers of traces, classes and streams. Those never change, even once their files have gone.
#pragma once

#include <weft/event_view.hpp>

#include <deque>
#include <filesystem>
#include <map>
#include <tuple>

#include "metadata/metadata.hpp"
#include "reader/decode/trace_plan.hpp"
#include "reader/source/bookmark.hpp"

namespace weft::reader {

struct Growth {
    struct Trace {
        std::string identity;
        TraceInfo info;
        std::shared_ptr<const TracePlan> plan;
        std::map<std::tuple<std::uint64_t, std::uint64_t, std::string>, std::size_t> class_indexes;  // by ids and name
        std::map<std::string, std::uint64_t> positions_by_name;  // of its files, which stand in for stream ids
    };
    struct Stream {
        std::size_t trace_index = 0;
        std::uint64_t class_id = 0, id = 0;
        std::string file;
    };
    struct Metadata {
        std::string bytes;
        metadata::Metadata parsed;
    };

    bool goes_on = true;  // otherwise it serves a single opening, of traces that are taken as final
    Bookmarks bookmarks;
    std::map<std::string, std::shared_ptr<const Metadata>> metadata;  // by path
    std::deque<Trace> traces;
    std::vector<Stream> streams;
    std::size_t event_class_count = 0;
    std::vector<std::filesystem::path> searched_folders;  // on a disk, by the last opening
};

}  // namespace weft::reader
