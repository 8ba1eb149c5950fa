#include "reader/follow/rounds.hpp"

#include <ctime>
#include <set>

#include "reader/live/session.hpp"
#include "reader/order/merge.hpp"
#include "reader/source/disk.hpp"
#include "schema/query.hpp"

namespace weft::reader {
namespace {

using namespace std::chrono_literals;

// While nothing changes, watching takes 1% of a core and rounds 0.3%. Those find what the watch cannot: on NFS, an open
// file's size may be a minute old.
constexpr int time_per_watch_cost = 100, time_per_round_cost = 300;

Rounds::Clock::duration cpu_time() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec};
}

// The time that all open streams of a live session have reached, or none if one has not said yet.
std::optional<Int128> reached_by(const std::vector<Source::Progress>& all, const Catalog& catalog) {
    std::map<std::filesystem::path, const Lane*> lanes;
    for (const Lane& lane : catalog.lanes) lanes.try_emplace(lane.stream->trace->folders.front(), &lane);
    Int128 ns = all_time.high;
    for (const auto& [folder, cycles] : all) {
        if (!cycles || catalog.lanes.empty()) return std::nullopt;
        // A trace has no lane before its first packet. All of a session are of one host, and so of one clock.
        const auto lane = lanes.find(folder);
        ns = std::min(ns, (lane != lanes.end() ? *lane->second : catalog.lanes.front()).timeline.ns(*cycles) - 1);
    }
    return ns;
}

}  // namespace

Rounds::Rounds(const std::vector<std::filesystem::path>& given, Options options) : options_(std::move(options)) {
    for (const std::filesystem::path& path : given) {
        std::error_code ignored;
        const bool is_to_come = path != "-" && !is_live_address(path.native()) && !exists(path, ignored);
        sources_.push_back(is_to_come ? open_disk_folder(path) : open_source(path));
    }
}

bool Rounds::is_over() const {
    return (selection_ && selection_->end_ns && released_ns_ >= selection_->end_ns) ||
           std::ranges::all_of(sources_, &Source::has_ended);
}

std::chrono::milliseconds Rounds::pause() const {
    const auto for_watching = std::chrono::ceil<std::chrono::milliseconds>(time_per_watch_cost * watch_cost_);
    return has_backlog_ ? 0ms : is_settled_ ? std::clamp(for_watching, 100ms, 5000ms) : 100ms;
}

// The fingerprint is taken before a round reads, so that what is written meanwhile shows in the next one.
bool Rounds::has_changed(Clock::time_point now) {
    has_backlog_ = false;
    bool is_live = false;
    for (const std::shared_ptr<Source>& source : sources_) {
        has_backlog_ |= source->grow();
        is_live |= source->progress().has_value();
    }
    if (!watch_ || is_live) return true;
    const Clock::duration start = cpu_time();
    const std::uint64_t fingerprint = watch_->fingerprint();
    if (std::exchange(has_watched_, true)) watch_cost_ = cpu_time() - start;
    const bool is_same = std::exchange(fingerprint_, fingerprint) == fingerprint;
    const bool was_settled = std::exchange(is_settled_, is_same);
    return !is_same || !was_settled || now - round_began_ >= time_per_round_cost * round_cost_;
}

Reader* Rounds::begin_round(Clock::time_point now) {
    if (!has_changed(now)) return nullptr;
    round_began_ = now;
    const Clock::duration start = cpu_time();
    Reader* reader = nullptr;
    try {
        reader = open(false);
    } catch (const ReadError&) {
        is_settled_ = false;
        return nullptr;
    }
    report_lasting_metadata_errors(*reader_, now);
    release(*reader_, now);
    round_cost_ = cpu_time() - start;
    if (reader == nullptr) {
        end_round();
    } else {
        pass_of(*reader).merge().stop_after(released_ns_);
    }
    return reader;
}

Reader* Rounds::begin_last_round() {
    // A session that ends before its first event has only failed if it says so.
    const auto is_empty_session = [](const std::shared_ptr<Source>& source) {
        return source->progress() && !source->problems().has_errors();
    };
    if (!has_trace() && std::ranges::all_of(sources_, is_empty_session)) return nullptr;
    Reader* reader = open(true);
    if (reader == nullptr) end_round();
    return reader;
}

// Null if there is no stream yet.
Reader* Rounds::open(bool is_last) {
    watch_.reset();
    reader_ = Reader{std::make_unique<Reader::Impl>(sources_, options_.reader, &growth_)};
    is_last_ = is_last;
    Pass& pass = pass_of(*reader_);
    if (options_.prepare) options_.prepare(pass);
    if (pass.catalog().lanes.empty()) return nullptr;
    if (!selection_) selection_ = options_.select(*reader_);
    pass.set_growing(!is_last);
    TypedSelection::apply(*selection_, *reader_);
    return &*reader_;
}

// What all streams have reached counts one round late: a stream that was created after this round had listed the
// folder can hold events that are older than this round's, but not than the last one's.
void Rounds::release(const Reader& reader, Clock::time_point now) {
    const Catalog& catalog = catalog_of(reader);
    std::optional<Range> ends;
    for (std::size_t i = 0; i < reader.streams().size(); ++i) {
        if (const std::optional<Range> times = reader.time_range(i)) ends = hull(ends, Range{times->high, times->high});
    }
    std::optional<Int128> live_ns = ends ? std::optional{ends->high} : std::nullopt;
    bool has_others = false;
    for (const std::shared_ptr<Source>& source : sources_) {
        const std::optional<std::vector<Source::Progress>> progress = source->progress();
        if (progress) live_ns = std::min(live_ns, reached_by(*progress, catalog));
        has_others |= !progress;
    }
    std::optional<Int128> due_ns = has_others ? all_reached_ns_ : live_ns;
    for (; !latest_.empty() && now - latest_.front().first >= options_.delay; latest_.pop_front())
        due_ns = std::max<std::optional<Int128>>(due_ns, latest_.front().second);
    released_ns_ = std::max(released_ns_, std::min(due_ns, live_ns));
    if (!ends) return;
    // Another stream may yet have an event at the very same time, which a tie-break would put first.
    all_reached_ns_ = ends->low - (reader.streams().size() > 1 ? 1 : 0);
    latest_.emplace_back(now, ends->high);
    if (released_ns_ < ends->high) is_settled_ = false;
}

void Rounds::end_round() {
    Pass& pass = pass_of(*reader_);
    if (!pass.catalog().lanes.empty()) keep_bookmarks(pass);
    for (const Problem& problem : reader_->problems()) {
        const Cause cause = problem.cause;
        if (cause == Cause::unknown_event || cause == Cause::undecodable_event || cause == Cause::time_goes_back ||
            cause == Cause::awaited_field || (cause == Cause::blank_bytes && is_error(problem)) ||
            (cause == Cause::unreadable_file && !is_error(problem)) || (is_last_ && cause == Cause::selection))
            problems_.add(problem);
    }
    pass.files().close_all();
    if (is_last_) {
        Pass whole{sources_, options_.reader};
        for (const Problem& problem : whole.problems().problems()) problems_.add(problem);
    } else {
        watch_.emplace(pass.catalog(), growth_);
        has_watched_ = false;
    }
}

void Rounds::keep_bookmarks(Pass& pass) {
    const auto bookmark_of = [&](const Lane& lane) -> Bookmark& {
        const PacketRun& run = lane.runs.front();
        return growth_.bookmarks[run.file->identity].by_stream[{run.stream->stream_class->id, run.stream_id}];
    };
    // Streams that are not selected have no cursor, and need not be scanned again.
    std::set<FileIdentity> present;
    for (const Lane& lane : pass.catalog().lanes) {
        bookmark_of(lane) = {lane.runs.back().last.offset_bytes};
        present.insert(lane.runs.front().file->identity);
    }
    for (const Cursor& cursor : pass.merge().cursors()) {
        const Lane& lane = cursor.lane();
        Bookmark& bookmark = bookmark_of(lane);
        bookmark = cursor.bookmark();
        bookmark.expects_more |= lane.runs.front().file->relative == lane.stream->files.back();
    }
    for (const Lane& lane : pass.catalog().lanes) {
        for (const std::shared_ptr<Source>& source : sources_) {
            if (options_.forgets) source->forget(*lane.runs.front().file, bookmark_of(lane).packet_offset_bytes);
        }
    }
    // The bookmarks of a file that has gone are kept, in case it is only on its way to another folder.
    for (auto& [identity, file] : growth_.bookmarks) {
        for (auto& [stream, bookmark] : file.by_stream) {
            if (std::error_code ignored;
                !bookmark.expects_more || present.contains(identity) || std::filesystem::exists(file.path, ignored))
                continue;
            bookmark.expects_more = false;
            problems_.add(file_has_gone(file.path));
        }
    }
}

// Metadata can be caught half written, so it gets as long as an event does.
void Rounds::report_lasting_metadata_errors(const Reader& reader, Clock::time_point now) {
    const auto is_fault = [](const Problem& problem) { return problem.cause == Cause::metadata && is_error(problem); };
    if (std::ranges::none_of(reader.problems(), is_fault)) return bad_metadata_since_.reset();
    if (!bad_metadata_since_) bad_metadata_since_ = now;
    const bool has_lasted = now - *bad_metadata_since_ > options_.delay;
    is_settled_ &= has_lasted;
    for (const Problem& problem : reader.problems()) {
        if (is_fault(problem) && has_lasted) problems_.add(problem);
    }
}

}  // namespace weft::reader
