#include "reader/follower.hpp"

#include <set>

#include "reader/order/merge.hpp"
#include "schema/query.hpp"

namespace weft::reader {

Follower::Follower(std::vector<std::filesystem::path> folders, const ReaderOptions& options, TypedSelection selection,
                   Clock::duration delay)
    : folders_(std::move(folders)), options_(options), typed_selection_(std::move(selection)), delay_(delay) {}

bool Follower::poll(Clock::time_point now, const Consumer& consume) {
    std::optional<Reader> reader;
    try {
        reader.emplace(std::make_unique<Reader::Impl>(folders_, options_, &bookmarks_));
    } catch (const ReadError&) {
        return false;
    }
    report_lasting_metadata_errors(*reader, now);
    release(*reader, now);
    deliver(*reader, consume, false);
    return true;
}

void Follower::finish(const Consumer& consume) {
    Reader rest{std::make_unique<Reader::Impl>(folders_, options_, &bookmarks_)};
    deliver(rest, consume, true);
    const Reader whole{folders_, options_};
    for (const Problem& problem : whole.problems()) problems_.add(problem);
}

// What all streams have reached counts one round late: a stream that was created after this round had listed the
// folder can hold events that are older than this round's, but not than the last one's.
void Follower::release(const Reader& reader, Clock::time_point now) {
    released_ns_ = std::max(released_ns_, all_reached_ns_);
    for (; !latest_.empty() && now - latest_.front().first >= delay_; latest_.pop_front()) {
        released_ns_ = std::max<std::optional<Int128>>(released_ns_, latest_.front().second);
    }
    std::optional<Range> ends;
    for (std::size_t i = 0; i < reader.streams().size(); ++i) {
        if (const std::optional<Range> times = reader.time_range(i)) ends = hull(ends, Range{times->high, times->high});
    }
    if (!ends) return;
    // Another stream may yet have an event at the very same time, which a tie-break would put first.
    all_reached_ns_ = ends->low - (reader.streams().size() > 1 ? 1 : 0);
    latest_.emplace_back(now, ends->high);
}

void Follower::deliver(Reader& reader, const Consumer& consume, bool is_last) {
    Pass& pass = pass_of(reader);
    if (reader.streams().empty()) return;
    if (!selection_) selection_ = typed_selection_.resolve(reader);
    pass.set_growing(!is_last);
    TypedSelection::apply(*selection_, reader);
    if (!is_last) pass.merge().stop_after(released_ns_);
    consume(reader);
    keep_bookmarks(pass);
    for (const Problem& problem : reader.problems()) {
        const Cause cause = problem.cause;
        if (cause == Cause::unknown_event || cause == Cause::undecodable_event || cause == Cause::time_goes_back ||
            cause == Cause::awaited_field || (cause == Cause::blank_bytes && is_error(problem)) ||
            (cause == Cause::unreadable_file && !is_error(problem)) || (is_last && cause == Cause::selection))
            problems_.add(problem);
    }
}

void Follower::keep_bookmarks(Pass& pass) {
    const auto bookmark_of = [&](const Lane& lane) -> Bookmark& {
        const PacketRun& run = lane.runs.front();
        return bookmarks_[run.file->identity].by_stream[{run.stream->stream_class->id, run.stream_id}];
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
    // The bookmarks of a file that has gone are kept, in case it is only on its way to another folder.
    for (auto& [identity, file] : bookmarks_) {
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
void Follower::report_lasting_metadata_errors(const Reader& reader, Clock::time_point now) {
    const auto is_fault = [](const Problem& problem) { return problem.cause == Cause::metadata && is_error(problem); };
    if (std::ranges::none_of(reader.problems(), is_fault)) return bad_metadata_since_.reset();
    if (!bad_metadata_since_) bad_metadata_since_ = now;
    for (const Problem& problem : reader.problems()) {
        if (is_fault(problem) && now - *bad_metadata_since_ > delay_) problems_.add(problem);
    }
}

}  // namespace weft::reader
