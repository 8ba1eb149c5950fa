// All that opening a set of traces finds out: their schemas and plans, their streams, and where the packets are. It
// never changes afterwards, so any number of passes and threads share one.
#pragma once

#include <weft/reader.hpp>

#include <memory>
#include <span>
#include <vector>

#include "metadata/metadata.hpp"
#include "reader/catalog/lanes.hpp"
#include "reader/catalog/origins.hpp"
#include "reader/source/discover.hpp"

namespace weft::reader {

// Each member points into those above it.
struct Catalog {
    // What goes with each TraceInfo.
    struct Trace {
        std::string metadata_path;
        metadata::Form form;
        std::shared_ptr<const TracePlan> plan;
        std::vector<const TraceFolder*> folders;
    };

    std::size_t trace_index_of(const StreamInfo& stream) const { return stream.trace - trace_infos.data(); }
    std::span<const Lane> lanes_of(std::size_t stream_index) const;
    // None if no class has the field; field() throws std::out_of_range then.
    std::optional<FieldHandle> find_field(std::string_view name) const;
    FieldHandle field(std::string_view name) const;

    template <typename Visit>
    void visit_event_classes(const Visit& visit) const {
        for (const Trace& trace : traces) {
            for (const StreamPlan& stream : trace.plan->streams()) {
                for (const EventPlan& event : stream.events) visit(stream, event.layout);
            }
        }
    }

    std::vector<TraceFolder> folders;
    std::vector<TraceInfo> trace_infos;
    std::vector<Trace> traces;
    std::vector<StreamInfo> streams;  // in Babeltrace's order for equal times, unless they grow
    std::vector<Lane> lanes;          // in the same order
    Origins origins;
    std::size_t event_class_count = 0;
    Int128 earliest_zero_ns = 0;  // of all clocks
    bool has_errors = false;
    ErrorPlaces error_places;
};

}  // namespace weft::reader
