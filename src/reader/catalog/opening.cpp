#include "reader/catalog/opening.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <tuple>
#include <utility>

#include "reader/catalog/clock_correction.hpp"
#include "reader/catalog/losses.hpp"
#include "reader/catalog/scan.hpp"
#include "reader/catalog/traces.hpp"
#include "reader/decode/cursor.hpp"
#include "reader/source/strays.hpp"
#include "schema/query.hpp"
#include "schema/uuid.hpp"
#include "spool/rescue.hpp"
#include "support/workers.hpp"

namespace weft::reader {
namespace {

detail::Timeline timeline_of(const ClockClass& clock, Int128 shift_ns) {
    detail::Timeline timeline{Int128{clock.offset_seconds} * detail::Timeline::gigahertz + shift_ns,
                              clock.offset_cycles, clock.frequency_hz,
                              clock.frequency_hz == detail::Timeline::gigahertz};
    if (timeline.is_plain) timeline.offset_ns += std::exchange(timeline.offset_cycles, 0);
    return timeline;
}

// Babeltrace 2.1's order for equal times. A trace that has a namespace or a UID goes before one that has none.
auto tie_order(const StreamInfo& stream, const Lane& first_lane) {
    const Identity& identity = stream.trace->schema->identity;
    using Text = std::string_view;
    return std::tuple{identity.name_space.empty(),
                      Text{identity.name_space},
                      Text{stream.trace->name},
                      identity.uid.empty(),
                      Text{identity.uid},
                      stream.stream_class->id,
                      stream.id,
                      Text{first_lane.runs.front().file->path}};
}

bool share_origin(const ClockClass& a, const ClockClass& b) {
    return &a == &b || (a.origin_is_unix_epoch && b.origin_is_unix_epoch) || (a.origin && a.origin == b.origin) ||
           (!a.identity.uid.empty() && a.identity.uid == b.identity.uid);
}

struct Scanned {
    const File* file = nullptr;
    std::vector<PacketRun> runs;
    ProblemLog problems;
};

struct IndexedStream {
    StreamInfo info;
    std::vector<Lane> lanes;
};

class Opening {
public:
    Opening(Catalog& catalog, Growth& growth, FilePool& pool, ProblemLog& problems)
        : catalog_(catalog), growth_(growth), pool_(pool), problems_(problems) {}

    void fill(const Sources& sources, const ReaderOptions& options);

private:
    void keep_numbers(std::vector<IndexedStream>& found);
    const ClockClass* clock_of(std::size_t trace_index, const StreamClass& type) const;
    void index(std::size_t trace_index, const ReaderOptions& options, std::vector<IndexedStream>& found);
    std::vector<Scanned> scan(const Catalog::Trace& trace, PacketSearch& search, unsigned jobs);
    bool accept(const Scanned& scanned, const Catalog::Trace& trace);
    std::int64_t rank_of(const TracePlan& trace, const PacketRun& run);
    std::uint64_t resume(const File& file, PacketSearch& search);
    void start_at_bookmark(Lane& lane) const;
    bool decodes_cleanly(const Catalog::Trace& trace, const std::vector<PacketRun>& runs);
    void check_clocks();

    Catalog& catalog_;
    Growth& growth_;
    FilePool& pool_;
    ProblemLog& problems_;
};

void Opening::fill(const Sources& sources, const ReaderOptions& options) {
    growth_.searched_folders.clear();
    catalog_.folders = discover(sources, problems_, &growth_.searched_folders);
    std::size_t file_count = 0;
    for (const TraceFolder& folder : catalog_.folders) file_count += folder.files.size();
    pool_.expect(file_count);
    for (const ClockShift& shift : options.clock_shifts) {
        const auto is_within = [&](const TraceFolder& folder) { return applies_to(shift, folder.path); };
        if (!growth_.goes_on && std::ranges::none_of(catalog_.folders, is_within))
            throw ReadError{shift.folder.string() +
                            ": this folder has a clock offset, but none of the traces is in it"};
    }
    compile_traces(catalog_, growth_, problems_);
    std::vector<IndexedStream> found;
    for (std::size_t i = 0; i < catalog_.traces.size(); ++i) index(i, options, found);
    std::ranges::stable_sort(found, {},
                             [](const IndexedStream& stream) { return tie_order(stream.info, stream.lanes.front()); });
    for (std::size_t place = 0; place < found.size(); ++place) {
        for (Lane& lane : found[place].lanes) lane.tie_place = place;
    }
    if (growth_.goes_on) keep_numbers(found);
    catalog_.streams.reserve(found.size());
    for (IndexedStream& stream : found) {
        StreamInfo& info = catalog_.streams.emplace_back(std::move(stream.info));
        for (Lane& lane : stream.lanes) {
            lane.stream = &info;
            lane.stream_index = catalog_.streams.size() - 1;
            account(catalog_.lanes.emplace_back(std::move(lane)), info, problems_);
        }
    }
    catalog_.origins = find_origins(catalog_.trace_infos, catalog_.streams);

    std::optional<Int128> earliest;
    for (const Lane& lane : catalog_.lanes) {
        if (lane.stream->clock != nullptr)
            earliest = std::min(earliest.value_or(lane.timeline.offset_ns), lane.timeline.offset_ns);
    }
    catalog_.earliest_zero_ns = earliest.value_or(0);
    if (!options.clocks_share_origin) check_clocks();
    catalog_.has_errors = problems_.has_errors();
    catalog_.error_places = problems_.error_places();
}

// Streams that were there before keep their indexes, and new ones follow.
void Opening::keep_numbers(std::vector<IndexedStream>& found) {
    std::vector<IndexedStream> numbered;
    std::map<std::tuple<std::size_t, std::uint64_t, std::uint64_t>, std::size_t> indexes;
    for (const auto& [trace_index, class_id, id, file] : growth_.streams) {
        // Metadata that is being written anew may lack the class for a moment.
        static const StreamClass no_class;
        const StreamPlan* plan = catalog_.traces[trace_index].plan->find_stream(class_id);
        const StreamClass* type = plan != nullptr ? plan->stream_class : &no_class;
        indexes[{trace_index, class_id, id}] = numbered.size();
        numbered.push_back({{&catalog_.trace_infos[trace_index], type, clock_of(trace_index, *type), id, {file}}});
    }
    for (IndexedStream& stream : found) {
        const Growth::Stream own{catalog_.trace_index_of(stream.info), stream.info.stream_class->id, stream.info.id,
                                 stream.info.files.front()};
        if (const auto known = indexes.find({own.trace_index, own.class_id, own.id}); known != indexes.end()) {
            numbered[known->second] = std::move(stream);
        } else {
            growth_.streams.push_back(own);
            numbered.push_back(std::move(stream));
        }
    }
    found = std::move(numbered);
}

const ClockClass* Opening::clock_of(std::size_t trace_index, const StreamClass& type) const {
    return type.clock ? &catalog_.trace_infos[trace_index].schema->clocks[*type.clock] : nullptr;
}

void Opening::index(std::size_t trace_index, const ReaderOptions& options, std::vector<IndexedStream>& found) {
    Catalog::Trace& trace = catalog_.traces[trace_index];
    // This only fills packets that the files have room for already, so their sizes stay as they were found.
    if (const std::optional<Uuid>& uuid = trace.plan->schema().uuid; uuid && trace.plan->flags_byte())
        spool::rescue(format_uuid(*uuid));
    PacketSearch search{*trace.plan, pool_};
    std::map<std::pair<std::uint64_t, std::uint64_t>, std::vector<PacketRun>> by_stream;  // by class id and stream id
    // Where packets have no stream id, files of one name in several chunks or snapshots are one stream.
    std::map<std::string, std::uint64_t>& positions_by_name = growth_.traces[trace_index].positions_by_name;
    for (Scanned& scanned : scan(trace, search, options.jobs)) {
        if (!accept(scanned, trace)) continue;
        const File& file = *scanned.file;
        const std::vector<PacketRun> runs = std::move(scanned.runs);
        const std::uint64_t file_position =
            positions_by_name.emplace(file.path.substr(file.path.rfind('/') + 1), positions_by_name.size())
                .first->second;
        const auto is_foreign = [&](const PacketRun& run) {
            return run.stream != runs[0].stream || run.stream_id != runs[0].stream_id;
        };
        if (const auto foreign = std::ranges::find_if(runs, is_foreign); foreign != runs.end()) {
            problems_.add(Severity::violation, Cause::mixed_streams, file.path, foreign->first.offset_bytes,
                          "this packet is of another stream than the file's first",
                          "each stream is read by itself, but needs a file of its own");
        }
        for (const PacketRun& run : runs)
            by_stream[{run.stream->stream_class->id, run.stream_id.value_or(file_position)}].push_back(run);
    }

    const ClockCorrections corrections{trace.plan->schema(), trace.metadata_path, problems_};
    std::vector<ClockShift> shifts;
    std::ranges::copy_if(options.clock_shifts, std::back_inserter(shifts), [&](const ClockShift& shift) {
        return std::ranges::any_of(trace.folders,
                                   [&](const TraceFolder* folder) { return applies_to(shift, folder->path); });
    });
    for (auto& [ids, runs] : by_stream) {
        const StreamClass& stream_class = *runs.front().stream->stream_class;
        const ClockClass* clock = clock_of(trace_index, stream_class);
        auto& [stream, stream_lanes] =
            found.emplace_back(IndexedStream{{&catalog_.trace_infos[trace_index], &stream_class, clock, ids.second}});
        for (std::size_t i = 0; i < runs.size(); ++i) {
            if (i == 0 || runs[i].file != runs[i - 1].file) stream.files.push_back(runs[i].file->relative);
        }
        detail::Timeline timeline =
            clock != nullptr ? timeline_of(*clock, options.clock_offset_ns) : detail::Timeline{};
        if (!corrections.empty() && clock != nullptr && timeline.is_plain)
            corrections.apply(rank_of(*trace.plan, runs.front()), timeline);
        for (const ClockShift& shift : shifts) {
            if (clock != nullptr) apply(shift, timeline);
        }
        for (std::vector<PacketRun>& lane_runs : growth_.goes_on ? by_file(runs) : arrange(runs, search, problems_)) {
            Lane& lane = stream_lanes.emplace_back(
                Lane{.trace = trace.plan.get(), .timeline = timeline, .runs = std::move(lane_runs)});
            if (growth_.goes_on) start_at_bookmark(lane);
            lane.is_seekable = has_start_times_in_order(lane.runs);
        }
    }
}

// What the packet's context says, or else -1.
std::int64_t Opening::rank_of(const TracePlan& trace, const PacketRun& run) {
    const Node* context = run.stream->packet_context.root(Scope::packet_context);
    const Node* field = detail::find_field({}, context, "rank").node;
    if (field == nullptr || !is_integer(*field->type) || field->type->length > 64) return -1;
    std::int64_t rank = -1;
    Window window{pool_, usual_head_bytes};
    HeadReader heads{trace};
    const std::uint64_t offset = run.first.offset_bytes;
    heads.visit(window, *run.file, offset, offset, [&](const PacketHead& head, std::uint64_t /*offset*/) {
        const std::string_view bytes = window.fetch(*run.file, offset, head.head_bytes());
        const detail::Place place{field, heads.context_tape().data(), {bytes.data(), 0}};
        if (head.stream == run.stream && bytes.size() >= head.head_bytes())
            rank = static_cast<std::int64_t>(place.number());
        return false;
    });
    return rank;
}

// Where the scan of a growing file goes on. Its bookmarks are dropped if it is no longer what they were made in.
std::uint64_t Opening::resume(const File& file, PacketSearch& search) {
    FileBookmarks& known = growth_.bookmarks[file.identity];
    const std::string old_path = std::exchange(known.path, file.path);
    try {
        const auto is_past_end = [&](const auto& entry) {
            return entry.second.packet_offset_bytes + entry.second.position_bits / 8 > file.size;
        };
        const std::string before = std::exchange(known.opening, search.opening(file));
        if (!known.opening.starts_with(before) || std::ranges::any_of(known.by_stream, is_past_end)) {
            // A new file has been given the inode of one that was removed.
            const auto expects_more = [](const auto& entry) { return entry.second.expects_more; };
            if (old_path != file.path && std::ranges::any_of(known.by_stream, expects_more))
                problems_.add(file_has_gone(old_path));
            known.by_stream.clear();
        }
    } catch (const std::system_error&) {
        // The scan will meet this too.
    }
    std::uint64_t from = known.by_stream.empty() ? 0 : file.size;
    for (const auto& [stream, bookmark] : known.by_stream) from = std::min(from, bookmark.packet_offset_bytes);
    return from;
}

void Opening::start_at_bookmark(Lane& lane) const {
    const PacketRun& first = lane.runs.front();
    lane.start = growth_.bookmarks[first.file->identity].by_stream[{first.stream->stream_class->id, first.stream_id}];
    // Another stream of the same file may have needed an earlier start.
    const auto is_read = [&](const PacketRun& run) { return run.end_bytes <= lane.start.packet_offset_bytes; };
    lane.runs.erase(lane.runs.begin(), std::find_if_not(lane.runs.begin(), lane.runs.end() - 1, is_read));
}

std::vector<Scanned> Opening::scan(const Catalog::Trace& trace, PacketSearch& search, unsigned jobs) {
    constexpr std::uint64_t bytes_worth_a_thread = 8 << 20;
    std::vector<Scanned> files;
    std::uint64_t bytes = 0;
    for (const TraceFolder* folder : trace.folders) {
        for (const File& file : folder->files) bytes += files.emplace_back(Scanned{&file}).file->size;
    }
    std::atomic<std::size_t> next = 0;
    const auto scan_with = [&](PacketSearch& own) {
        for (std::size_t index = 0; (index = next++) < files.size();) {
            auto& [file, runs, found] = files[index];
            runs = scan_file(*file, growth_.goes_on ? resume(*file, own) : 0, own, found);
        }
    };
    const auto threads = std::min<std::uint64_t>({jobs, files.size(), bytes / bytes_worth_a_thread});
    if (threads <= 1 || growth_.goes_on) {
        scan_with(search);
        return files;
    }
    run_workers(static_cast<unsigned>(threads), [&] {
        FilePool own_pool;
        PacketSearch own{*trace.plan, own_pool};
        scan_with(own);
    });
    return files;
}

// Reports what the scan has found, and says whether the file is a stream's.
bool Opening::accept(const Scanned& scanned, const Catalog::Trace& trace) {
    const auto& [file, runs, found] = scanned;
    // Without a magic number, any file looks like a packet until its events are tried.
    if (runs.empty() || find_role(trace.plan->schema().packet_header, Role::packet_magic) == nullptr) {
        std::optional<std::string_view> type;
        try {
            type = well_known_type(Window{pool_, stray_sample_bytes}.fetch(*file, 0, 1));
        } catch (const std::system_error&) {
            // The scan has reported this.
        }
        if (type &&
            (runs.empty() || found.has_errors() || is_named_as_text(file->path) || !decodes_cleanly(trace, runs))) {
            problems_.add(Severity::violation, Cause::stray_file, file->path, std::nullopt,
                          fmt::format("this is {}, not a stream, so it is ignored", *type),
                          "other readers refuse the trace unless it is moved out or hidden");
            return false;
        }
    }
    for (const Problem& problem : found.problems()) problems_.add(problem);
    return !runs.empty();
}

bool Opening::decodes_cleanly(const Catalog::Trace& trace, const std::vector<PacketRun>& runs) {
    ProblemLog found;
    CursorContext context{pool_, found};
    Tape tape(1);
    detail::EventState event;
    for (const PacketRun& run : runs) {
        const Lane lane{.trace = trace.plan.get(), .runs = {run}};
        for (Cursor cursor{lane, context}; found.problems().empty() && cursor.advance() != end_key;)
            cursor.load(tape, event);
    }
    return found.problems().empty();
}

void Opening::check_clocks() {
    const std::vector<StreamInfo>& streams = catalog_.streams;
    const auto timed = std::ranges::find_if(streams, [](const StreamInfo& stream) { return stream.clock != nullptr; });
    if (timed == streams.end()) return;
    for (const StreamInfo& stream : streams) {
        if (stream.clock != nullptr && share_origin(*timed->clock, *stream.clock)) continue;
        const std::string& folder = stream.trace->folders.front();
        if (stream.clock == nullptr) {
            return problems_.add(
                Severity::warning, Cause::unrelated_clocks, folder, std::nullopt,
                fmt::format("{} has no clock, so its events come before those that have a time", stream.files.front()));
        }
        return problems_.add(
            Severity::warning, Cause::unrelated_clocks, folder, std::nullopt,
            fmt::format("nothing relates the clock of {} to that of {}, so they are merged as if they had one origin",
                        stream.files.front(), timed->files.front()),
            "--clock-force-correlate, or the option `clocks_share_origin`, says that they do");
    }
}

}  // namespace

std::shared_ptr<const Catalog> open_catalog(const Sources& sources, const ReaderOptions& options, Growth* growth,
                                            FilePool& pool, ProblemLog& problems) {
    const auto catalog = std::make_shared<Catalog>();
    Growth once{.goes_on = false};
    Opening{*catalog, growth != nullptr ? *growth : once, pool, problems}.fill(sources, options);
    return catalog;
}

}  // namespace weft::reader
