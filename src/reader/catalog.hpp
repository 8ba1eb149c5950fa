// All that opening a set of traces finds out: their schemas and plans, their streams, and where the packets are.
#pragma once

#include <weft/reader.hpp>

#include <memory>
#include <vector>

#include "metadata/metadata.hpp"
#include "reader/cursor.hpp"
#include "reader/discover.hpp"

namespace weft::reader {

class Catalog {
public:
    // What goes with each TraceInfo.
    struct Trace {
        std::string metadata_path;
        metadata::Form form;
        std::unique_ptr<TracePlan> plan;
        std::vector<const TraceFolder*> folders;
    };

    // With bookmarks, the traces are taken to be growing: each file is a lane in its own order, from its bookmark on.
    Catalog(std::span<const std::filesystem::path> roots, const ReaderOptions& options, Bookmarks* bookmarks,
            FilePool::OnRead on_read = {});
    // Shares all but the problems and the pool, so that another thread can use it.
    Catalog(const Catalog& other);
    Catalog& operator=(const Catalog&) = delete;
    ~Catalog() = default;

    // For cursors whose problems go to `log`.
    CursorContext cursor_context(ProblemLog& log) { return {pool, log, earliest_zero_ns_, waits_for_more}; }
    std::optional<Range> time_range(std::size_t stream_index);
    // None if no class has the field; the second throws std::out_of_range then.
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

private:
    // It does not change once the traces are open. Each member points into those above it.
    struct Shared {
        std::vector<TraceFolder> folders;
        std::vector<TraceInfo> trace_infos;
        std::vector<Trace> traces;
        std::vector<StreamInfo> streams;
        std::vector<Lane> lanes;
    };
    std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();

public:
    std::vector<TraceFolder>& folders = shared_->folders;
    std::vector<TraceInfo>& trace_infos = shared_->trace_infos;
    std::vector<Trace>& traces = shared_->traces;
    std::vector<StreamInfo>& streams = shared_->streams;  // in Babeltrace's order for equal times
    std::vector<Lane>& lanes = shared_->lanes;            // in the same order
    std::size_t event_class_count = 0;
    bool opened_with_errors = false;  // which a clone does not list
    ProblemLog problems;
    FilePool pool;
    std::function<void(const EventView&)> on_unselected;  // shown each event that is decoded and then left out
    bool waits_for_more = false;                          // see CursorContext

private:
    struct Scanned {
        const File* file = nullptr;
        std::vector<PacketRun> runs;
        ProblemLog problems;
    };
    struct IndexedStream {
        StreamInfo info;
        std::vector<Lane> lanes;
    };

    void read_metadata();
    void index(std::size_t trace_index, const ReaderOptions& options, std::vector<IndexedStream>& found);
    std::vector<Scanned> scan(const Trace& trace, PacketSearch& search, unsigned jobs);
    bool accept(const Scanned& scanned, const Trace& trace);
    std::int64_t rank_of(const TracePlan& trace, const PacketRun& run);
    std::uint64_t resume(const File& file, PacketSearch& search);
    void start_at_bookmark(Lane& lane) const;
    bool decodes_cleanly(const Trace& trace, const std::vector<PacketRun>& runs);
    void check_clocks();
    std::optional<Range> time_range(const Lane& lane);

    Bookmarks* bookmarks_ = nullptr;  // only while it is being constructed
    Int128 earliest_zero_ns_ = 0;
    std::vector<std::optional<Range>> time_ranges_;  // by stream, once asked for
};

}  // namespace weft::reader
