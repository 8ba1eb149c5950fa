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
#include "reader/decode/cursor.hpp"
#include "reader/source/same_trace.hpp"
#include "reader/source/strays.hpp"
#include "schema/limits.hpp"
#include "schema/query.hpp"
#include "schema/uuid.hpp"
#include "spool/rescue.hpp"
#include "support/workers.hpp"

namespace weft::reader {
namespace {

std::string name_of(const Schema& schema, const std::vector<const TraceFolder*>& folders) {
    const auto* host = find_environment<std::string>(schema, "hostname");
    const std::string subfolder = folders.size() == 1 ? folders[0]->subfolder : "";
    return host == nullptr ? subfolder : subfolder.empty() ? *host : *host + "/" + subfolder;
}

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
    Opening(Catalog& catalog, Bookmarks* bookmarks, FilePool& pool, ProblemLog& problems)
        : catalog_(catalog), bookmarks_(bookmarks), pool_(pool), problems_(problems) {}

    void fill(std::span<const std::filesystem::path> roots, const ReaderOptions& options);

private:
    void read_metadata();
    void index(std::size_t trace_index, const ReaderOptions& options, std::vector<IndexedStream>& found);
    std::vector<Scanned> scan(const Catalog::Trace& trace, PacketSearch& search, unsigned jobs);
    bool accept(const Scanned& scanned, const Catalog::Trace& trace);
    std::int64_t rank_of(const TracePlan& trace, const PacketRun& run);
    std::uint64_t resume(const File& file, PacketSearch& search);
    void start_at_bookmark(Lane& lane) const;
    bool decodes_cleanly(const Catalog::Trace& trace, const std::vector<PacketRun>& runs);
    void check_clocks();

    Catalog& catalog_;
    Bookmarks* bookmarks_;
    FilePool& pool_;
    ProblemLog& problems_;
};

void Opening::fill(std::span<const std::filesystem::path> roots, const ReaderOptions& options) {
    catalog_.folders = discover(roots, problems_);
    std::size_t file_count = 0;
    for (const TraceFolder& folder : catalog_.folders) file_count += folder.files.size();
    pool_.expect(file_count);
    for (const ClockShift& shift : options.clock_shifts) {
        const auto is_within = [&](const TraceFolder& folder) { return applies_to(shift, folder.path); };
        if (bookmarks_ == nullptr && std::ranges::none_of(catalog_.folders, is_within))
            throw ReadError{shift.folder.string() +
                            ": this folder has a clock offset, but none of the traces is in it"};
    }
    read_metadata();
    std::vector<IndexedStream> found;
    for (std::size_t i = 0; i < catalog_.traces.size(); ++i) index(i, options, found);
    std::ranges::stable_sort(found, {},
                             [](const IndexedStream& stream) { return tie_order(stream.info, stream.lanes.front()); });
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

// Folders that hold parts of one trace, such as rotation chunks and snapshots, are read with the fullest metadata.
void Opening::read_metadata() {
    struct Group {
        std::shared_ptr<const Schema> schema;
        Catalog::Trace trace;
    };
    std::vector<Group> groups;
    std::multimap<std::string, std::size_t> by_identity;
    std::string last_bytes;
    metadata::Metadata parsed;
    for (const TraceFolder& folder : catalog_.folders) {
        try {
            std::string bytes = read_start(folder.metadata_path, limits::metadata_bytes + 1);
            // Thousands of per-process traces often have the very same text.
            if (!parsed.schema || !parsed.problems.empty() || bytes != last_bytes) {
                last_bytes = catalog_.folders.size() > 1 ? bytes : "";
                parsed = metadata::parse(std::move(bytes), folder.metadata_path);
            }
        } catch (const std::system_error& error) {
            problems_.add(Severity::error, Cause::unreadable_file, folder.metadata_path, std::nullopt,
                          "cannot read the file: " + error.code().message());
            continue;
        }
        for (const Problem& problem : parsed.problems) problems_.add(problem);
        if (!parsed.schema) continue;

        const std::string identity = identity_of(*parsed.schema);
        const auto [first, last] = by_identity.equal_range(identity);
        const auto home = std::find_if(first, last, [&](const auto& entry) {
            const Schema& known = *groups[entry.second].schema;
            return extends(known, *parsed.schema) || extends(*parsed.schema, known);
        });
        Group& group = home != last ? groups[home->second] : groups.emplace_back();
        if (home == last && !identity.empty()) by_identity.emplace(identity, groups.size() - 1);
        if (!group.schema || !extends(*group.schema, *parsed.schema)) {
            group.schema = parsed.schema;
            group.trace.metadata_path = folder.metadata_path;
            group.trace.form = parsed.form;
        }
        group.trace.folders.push_back(&folder);
    }

    for (Group& group : groups) {
        TraceInfo& info = catalog_.trace_infos.emplace_back(
            TraceInfo{.name = name_of(*group.schema, group.trace.folders), .schema = group.schema});
        for (const TraceFolder* folder : group.trace.folders) info.folders.push_back(folder->path);
        group.trace.plan = std::make_unique<TracePlan>(group.schema, catalog_.event_class_count);
        catalog_.event_class_count += group.trace.plan->event_class_count();
        catalog_.traces.push_back(std::move(group.trace));
    }
}

void Opening::index(std::size_t trace_index, const ReaderOptions& options, std::vector<IndexedStream>& found) {
    Catalog::Trace& trace = catalog_.traces[trace_index];
    // This only fills packets that the files have room for already, so their sizes stay as they were found.
    if (const std::optional<Uuid>& uuid = trace.plan->schema().uuid; uuid && trace.plan->flags_byte())
        spool::rescue(format_uuid(*uuid));
    PacketSearch search{*trace.plan, pool_};
    std::map<std::pair<std::uint64_t, std::uint64_t>, std::vector<PacketRun>> by_stream;  // by class id and stream id
    // Where packets have no stream id, files of one name in several chunks or snapshots are one stream.
    std::map<std::string, std::uint64_t> positions_by_name;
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
        const ClockClass* clock = stream_class.clock ? &trace.plan->schema().clocks[*stream_class.clock] : nullptr;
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
        for (std::vector<PacketRun>& lane_runs :
             bookmarks_ != nullptr ? by_file(runs) : arrange(runs, search, problems_)) {
            Lane& lane = stream_lanes.emplace_back(
                Lane{.trace = trace.plan.get(), .timeline = timeline, .runs = std::move(lane_runs)});
            if (bookmarks_ != nullptr) start_at_bookmark(lane);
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
    FileBookmarks& known = (*bookmarks_)[file.identity];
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
    lane.start = (*bookmarks_)[first.file->identity].by_stream[{first.stream->stream_class->id, first.stream_id}];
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
            runs = scan_file(*file, bookmarks_ != nullptr ? resume(*file, own) : 0, own, found);
        }
    };
    const auto threads = std::min<std::uint64_t>({jobs, files.size(), bytes / bytes_worth_a_thread});
    if (threads <= 1 || bookmarks_ != nullptr) {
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

std::shared_ptr<const Catalog> open_catalog(std::span<const std::filesystem::path> roots, const ReaderOptions& options,
                                            Bookmarks* bookmarks, FilePool& pool, ProblemLog& problems) {
    const auto catalog = std::make_shared<Catalog>();
    Opening{*catalog, bookmarks, pool, problems}.fill(roots, options);
    return catalog;
}

}  // namespace weft::reader
