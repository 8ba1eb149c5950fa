#include "reader/pass.hpp"

#include "reader/catalog/opening.hpp"
#include "reader/order/merge.hpp"
#include "schema/query.hpp"

namespace weft::reader {

Pass::Pass(const Sources& sources, const ReaderOptions& options, Growth* growth, FilePool::OnRead while_opening) {
    on_read(std::move(while_opening));
    catalog_ = open_catalog(sources, options, growth, files_, problems_);
    on_read(nullptr);
}

Pass::Pass(const Pass& other, Another /*tag*/)
    : catalog_(other.catalog_),
      time_ranges_(other.time_ranges_),
      make_owner_finder_(other.make_owner_finder_),
      rules_(other.rules_),
      code_files_(other.code_files_) {}

Pass::~Pass() = default;

void Pass::select(Selection selection) {
    merge_ = std::make_unique<Merge>(*this, selection);
    selection_ = std::move(selection);
    bytes_to_read_.reset();
}

void Pass::seek(Int128 ns) {
    Selection from_there = selection_;
    from_there.begin_ns = std::max(from_there.begin_ns.value_or(ns), ns);
    merge_ = std::make_unique<Merge>(*this, from_there);
}

std::vector<std::size_t> Pass::selected_streams() const {
    std::vector<std::size_t> indexes;
    for (std::size_t i = 0; i < catalog_->streams.size(); ++i) {
        if (is_chosen(catalog_->streams[i], selection_)) indexes.push_back(i);
    }
    return indexes;
}

double Pass::bytes_to_read() {
    if (!bytes_to_read_) expect_to_read(merge().reads_everything() ? Selection{} : selection_);
    return *bytes_to_read_;
}

double Pass::bytes_of(const Selection& selection) {
    double bytes = 0;
    for (std::size_t index = 0; index < catalog_->streams.size(); ++index) {
        if (!is_chosen(catalog_->streams[index], selection)) continue;
        const std::optional<Range> all = selection.begin_ns || selection.end_ns ? time_range(index) : std::nullopt;
        double share = 1;
        if (all) {
            const Int128 begin = std::max(all->low, selection.begin_ns.value_or(all->low));
            const Int128 end = std::min(all->high, selection.end_ns.value_or(all->high));
            share = std::max(static_cast<double>(end - begin + 1), 0.0) / static_cast<double>(all->high - all->low + 1);
        }
        bytes += share * static_cast<double>(catalog_->streams[index].bytes);
    }
    return bytes / selection.part.count;
}

std::optional<Range> Pass::time_range(std::size_t stream_index) {
    if (catalog_->streams.at(stream_index).clock == nullptr) return std::nullopt;
    time_ranges_.resize(catalog_->streams.size());
    if (time_ranges_[stream_index]) return time_ranges_[stream_index];
    std::optional<Range> all;
    for (const Lane& lane : catalog_->lanes_of(stream_index)) all = hull(all, time_range(lane));
    return time_ranges_[stream_index] = all;
}

// Tracers have left events on either side of a packet's times, so the events at both ends are looked at too.
std::optional<Range> Pass::time_range(const Lane& lane) {
    std::optional<std::uint64_t> low, high;
    const auto include = [&](std::optional<std::uint64_t> cycles) {
        if (cycles) low = std::min(low.value_or(*cycles), *cycles);
        high = std::max(high, cycles);
    };
    for (const PacketRun& run : lane.runs) {
        for (const auto& cycles : {run.first.start_time, run.last.start_time, run.last.end_time}) include(cycles);
    }
    ProblemLog unheard;
    CursorContext context = cursor_context(unheard);
    Cursor cursor{lane, context};
    if (lane.is_seekable) {
        if (Cursor first{lane, context, {files_, 4096}}; first.advance() != end_key) include(first.cycles());
        cursor.start_at(lane.runs.size() - 1, lane.runs.back().last.offset_bytes);
    }
    Tape tape(1);
    for (detail::EventState event; cursor.advance() != end_key;) {
        if (cursor.load(tape, event)) include(event.cycles);
    }
    if (!low || !high) return std::nullopt;
    return Range{lane.timeline.ns(*low), lane.timeline.ns(*high)};
}

}  // namespace weft::reader
