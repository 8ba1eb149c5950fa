#include "output/ctf/ctf.hpp"

#include <atomic>
#include <deque>
#include <map>

#include "output/ctf/clock.hpp"
#include "output/ctf/flame_chart.hpp"
#include "output/ctf/report.hpp"
#include "output/ctf/trace_copy.hpp"
#include "reader/catalog/losses.hpp"
#include "reader/earlier_events.hpp"
#include "reader/parallel/executor.hpp"
#include "reader/select/parts.hpp"
#include "schema/query.hpp"

namespace weft::output {
namespace {

using namespace ctf;
using analysis::Span;
using Purpose = CtfOptions::Purpose;

class CtfFormat final : public Format, analysis::Sink {
public:
    CtfFormat(Folder& folder, CtfOptions options) : folder_(folder), options_(std::move(options)) {}

    void start(const Reader& reader) override {
        reader_ = &reader;
        gaps_.emplace(catalog_of(reader).lanes, reader.streams().size(), pass_of(reader).selection());
        const bool is_for_compass = options_.purpose == Purpose::trace_compass;
        const bool mixes_clockless = options_.purpose == Purpose::repair && reader.time_range() &&
                                     std::ranges::count(reader.streams(), nullptr, &StreamInfo::clock) != 0;
        gives_all_a_time_ = is_for_compass || mixes_clockless;
        clock_.emplace(reader, !gives_all_a_time_);
        goes_by_stream_ = can_go_by_stream();

        const Dialect dialect{options_.version, options_.purpose != Purpose::fidelity, is_for_compass};
        const std::map<std::string, std::vector<std::size_t>> groups = group_streams();
        parts_by_stream_.resize(reader.streams().size());
        for (const auto& [name, streams] : groups) {
            Part& part =
                parts_.emplace_back(reader, folder_,
                                    TraceCopy::Plan{dialect, &*clock_, gives_all_a_time_, goes_by_stream_,
                                                    groups.size() > 1 ? name + "/" : "", streams, marks_of(streams)});
            for (const std::size_t index : streams) parts_by_stream_[index] = &part;
        }
        if (is_for_compass)
            timeline_.emplace(pass_of(reader), options_.pairs, static_cast<Sink&>(*this),
                              analysis::Needs{.messages = false});
    }

    // The edges of spans follow their event, but for the begins of those that were open before the selected range.
    std::uint64_t write_events(Reader& reader) override {
        if (goes_by_stream_) return write_by_stream(reader);
        if (!timeline_) return Format::write_events(reader);
        std::uint64_t count = 0;
        for (reader::Merge& events = timeline_->merge(); const EventView* event = events.next();) {
            const bool is_selected = timeline_->take(*event).is_selected;
            restate_edges([](const Edge& edge) { return edge.is_entry && !edge.span.begins_in_range; });
            if (is_selected) write(*event);
            restate_edges([](const Edge& /*edge*/) { return true; });
            count += is_selected ? 1 : 0;
        }
        timeline_->finish();
        restate_edges([](const Edge& /*edge*/) { return true; });
        return count;
    }

    void write(const EventView& event) override {
        const std::optional<std::uint64_t> cycles = cycles_of(event, pass_of(*reader_));
        if (!cycles) return;
        ++outcome_.events;
        outcome_.given_a_time += gives_all_a_time_ && !event.wide_ns() ? 1 : 0;
        parts_by_stream_[event.stream_index()]->trace.write(event, timeline_ ? untied(*cycles) : *cycles,
                                                            gaps_->before(event));
    }

    void finish() override {
        if (options_.purpose == Purpose::fidelity && reader::takes_whole_streams(pass_of(*reader_).selection()))
            write_empty_streams();
        write_earlier_definitions();
        const std::string symbols = analysis::read_kept_symbols(catalog_of(*reader_));
        for (Part& part : parts_) {
            if (!symbols.empty())
                folder_.append(part.trace.subfolder() + std::string{analysis::kept_symbols_file}, symbols);
            copy_rule_files(part);
            if (part.chart.finish(folder_))
                outcome_.symbol_files.push_back(folder_.name() / part.trace.subfolder() / FlameChart::symbol_file);
            part.trace.finish(*gaps_);
            outcome_.streams += part.trace.stream_count();
            outcome_.splits += part.trace.split_count();
        }
    }

    std::string report() const override {
        if (options_.purpose == Purpose::fidelity) return {};
        return options_.purpose == Purpose::repair ? repair_report(*reader_, folder_.name(), outcome_)
                                                   : trace_compass_report(folder_.name(), outcome_);
    }

private:
    struct Part {
        Part(const Reader& reader, Folder& folder, TraceCopy::Plan plan) : trace(reader, folder, std::move(plan)) {}

        TraceCopy trace;
        FlameChart chart{trace};
    };

    struct Edge {
        bool is_entry = false;
        Span span;
    };

    // None if the event has to be left out, which `pass` is told.
    std::optional<std::uint64_t> cycles_of(const EventView& event, reader::Pass& pass) const {
        const std::optional<Int128> own_ns = event.wide_ns();
        if (!own_ns && !gives_all_a_time_) return 0;
        const std::optional<std::uint64_t> cycles = clock_->cycles(event, own_ns.value_or(clock_->start_ns()));
        if (!cycles) [[unlikely]] {
            pass.problems().add(Severity::error, Cause::conversion, std::string{event.file()}, event.offset_bytes(),
                                "this event is left out: its time is too far from the others' for one clock");
        }
        return cycles;
    }

    // Only the lanes of one stream would have to be merged.
    bool can_go_by_stream() const {
        const reader::Pass& pass = pass_of(*reader_);
        return options_.purpose == Purpose::fidelity && reader::takes_whole_streams(pass.selection()) &&
               std::ranges::all_of(pass.selected_streams(),
                                   [&](std::size_t index) { return pass.catalog().lanes_of(index).size() <= 1; });
    }

    std::uint64_t write_by_stream(const Reader& reader) {
        TraceCopy& trace = parts_.front().trace;
        std::atomic<std::uint64_t> all_events = 0;
        reader::Executor executor{pass_of(reader), options_.jobs};
        executor.by_stream([&](reader::Pass& own, std::size_t task, std::span<reader::Piece> pieces) {
            for (reader::Piece& piece : pieces) {
                std::uint64_t events = 0;
                reader::read_piece(own, piece, own.problems(), [&](const EventView& event, reader::Cursor& /*cursor*/) {
                    ++events;
                    const std::optional<std::uint64_t> cycles = cycles_of(event, own);
                    if (!cycles) return;
                    if (trace.splits(event, *cycles)) [[unlikely]]
                        executor.await_earlier_tasks(task);
                    trace.write(event, *cycles, gaps_->before(event));
                });
                all_events += events;
                if (const std::size_t index = piece.lane->stream_index; trace.has_written(index))
                    trace.finish_stream(index, gaps_->at_end(index));
            }
        });
        return all_events;
    }

    // Trace Compass chooses its views by a trace's one domain, so the kernel and user space stay apart.
    std::map<std::string, std::vector<std::size_t>> group_streams() const {
        std::map<std::string, std::vector<std::size_t>> groups;
        for (const std::size_t index : pass_of(*reader_).selected_streams()) {
            const Schema& schema = *reader_->streams()[index].trace->schema;
            const auto* domain = find_environment<std::string>(schema, "domain");
            const bool is_kernel = domain != nullptr && *domain == "kernel";
            const char* group = is_kernel ? "kernel" : tracer_name(schema) == "lttng-ust" ? "ust" : "other";
            groups[options_.purpose == Purpose::fidelity ? "" : group].push_back(index);
        }
        if (groups.empty()) groups[""];
        return groups;
    }

    std::map<std::size_t, TraceCopy::Marks> marks_of(const std::vector<std::size_t>& streams) const {
        std::map<std::size_t, TraceCopy::Marks> found;
        for (const std::size_t index : streams) found[index] = marks_of(index);
        return found;
    }

    TraceCopy::Marks marks_of(std::size_t stream_index) const {
        const Selection& selection = pass_of(*reader_).selection();
        const std::span<const reader::Lane> lanes = catalog_of(*reader_).lanes_of(stream_index);
        const std::optional<Range> times = selection.begin_ns ? reader_->time_range(stream_index) : std::nullopt;
        TraceCopy::Marks marks{.lacks_start = std::ranges::any_of(lanes, reader::lacks_start) ||
                                              (times && times->low < *selection.begin_ns),
                               .starts_run = std::ranges::any_of(lanes, reader::starts_run),
                               .may_lack_end = std::ranges::any_of(lanes, reader::may_lack_end)};
        if (lanes.empty() || selection.part.count > 1) return marks;

        const reader::PacketRun &first = lanes.front().runs.front(), &last = lanes.back().runs.back();
        constexpr auto damaged = reader::PacketRun::Condition::damaged;
        if (first.condition != damaged)
            marks.begin_cycles = clock_->packet_cycles(lanes.front(), first.first.start_time);
        if (last.condition != damaged) marks.end_cycles = clock_->packet_cycles(lanes.back(), last.last.end_time);
        // A faster clock has no value for the ends of a range. The stream then goes from event to event.
        if (marks.begin_cycles && selection.begin_ns &&
            lanes.front().timeline.ns(*first.first.start_time) < *selection.begin_ns)
            marks.begin_cycles = clock_->cycles(*selection.begin_ns);
        if (marks.end_cycles && selection.end_ns && reader::end_ns(lanes.back()) > *selection.end_ns)
            marks.end_cycles = clock_->cycles(*selection.end_ns);
        return marks;
    }

    // A stream without events still says for how long nothing happened there.
    void write_empty_streams() {
        reader::Pass& pass = pass_of(*reader_);
        reader::ProblemLog known_problems;
        reader::CursorContext context = pass.cursor_context(known_problems);
        for (const reader::Lane* lane : reader::chosen_lanes(pass.catalog().lanes, pass.selection())) {
            TraceCopy& trace = parts_by_stream_[lane->stream_index]->trace;
            if (trace.has_written(lane->stream_index)) continue;
            reader::Cursor cursor{*lane, context};
            if (cursor.advance() == reader::end_key && cursor.packet().serial != 0) trace.write_empty(cursor.packet());
        }
    }

    void write_earlier_definitions() {
        reader::Pass pass{pass_of(*reader_), reader::Pass::Another{}};
        const auto write_hidden = [&](const EventView& event) {
            Part* part = parts_by_stream_[event.stream_index()];
            const std::optional<std::uint64_t> cycles = clock_->cycles(event, event.wide_ns().value_or(0));
            if (part != nullptr && cycles) part->trace.write_earlier(event, *cycles);
        };
        reader::visit_earlier_events(pass, write_hidden);
        const Selection& selection = pass_of(*reader_).selection();
        if (!selection.begin_ns) return;
        const analysis::Plans plans{pass, {}, {.code = true, .counters = true, .flows = true}};
        const Selection earlier{
            .end_ns = *selection.begin_ns - 1,
            .events = plans.events_with(pass.catalog(),
                                        [](const analysis::Step& step) { return is_definition(step.action); }),
            .stream_ids = selection.stream_ids,
            .stream_files = selection.stream_files};
        if (earlier.events.empty()) return;
        pass.on_read(pass_of(*reader_).files().on_read);
        pass.select(earlier);
        while (const EventView* event = pass.merge().next()) write_hidden(*event);
    }

    // Those that were given for this command too, so that the copy means the same without options.
    void copy_rule_files(const Part& part) {
        reader::Pass pass{pass_of(*reader_), reader::Pass::Another{}};  // so that a faulty file is not reported
        std::set<std::uint32_t> origins;
        for (std::size_t index = 0; index < parts_by_stream_.size(); ++index) {
            if (parts_by_stream_[index] == &part) origins.insert(pass.catalog().origins.by_stream[index]);
        }
        std::set<std::string_view> texts;
        for (const std::uint32_t origin : origins) {
            for (const analysis::RuleBook::Use& use : analysis::rules_of(pass).of_origin(origin)) {
                if (!use.file->text.empty() && texts.insert(use.file->text).second)
                    folder_.append(part.trace.subfolder() + analysis::hidden_rule_file(texts.size()), use.file->text);
            }
        }
    }

    // After all that was written before, unless its own time has gone back.
    std::uint64_t untied(std::uint64_t cycles) {
        if (cycles < latest_original_) return cycles;
        latest_original_ = cycles;
        if (cycles < next_free_) {
            ++outcome_.moved;
            outcome_.furthest_move_ns = std::max(outcome_.furthest_move_ns, next_free_ - cycles);
        }
        next_free_ = std::max(next_free_, cycles);
        return next_free_++;
    }

    void opened(const Span& span, const EventView* /*event*/) override { edges_.push_back({true, span}); }
    void closed(const Span& span, const EventView* /*event*/) override { edges_.push_back({false, span}); }

    // From the first, for as long as `is_due` holds.
    template <typename IsDue>
    void restate_edges(const IsDue& is_due) {
        for (; !edges_.empty() && is_due(edges_.front()); edges_.pop_front()) {
            const auto& [is_entry, span] = edges_.front();
            FlameChart& chart = part_of(span).chart;
            if (!chart.restates(timeline_->names()[span.name].kind)) {
                if (is_entry) chart.name(span, *timeline_);
                continue;
            }
            next_free_ = std::max(next_free_, clock_->cycles(is_entry ? span.begin_ns : span.end_ns).value_or(0));
            chart.write(is_entry, next_free_++, span, *timeline_);
            outcome_.spans += is_entry ? 1 : 0;
        }
    }

    // A thread may have spans of the kernel and of user space.
    Part& part_of(const Span& span) {
        if (parts_by_origin_.empty()) {
            const reader::Origins& origins = catalog_of(*reader_).origins;
            parts_by_origin_.resize(origins.all.size(), &parts_.front());
            for (const std::size_t index : pass_of(*reader_).selected_streams())
                parts_by_origin_[origins.by_stream[index]] = parts_by_stream_[index];
        }
        return *parts_by_origin_[span.origin];
    }

    Folder& folder_;
    CtfOptions options_;
    const Reader* reader_ = nullptr;
    bool gives_all_a_time_ = false, goes_by_stream_ = false;
    std::optional<Clock> clock_;
    std::optional<reader::GapWatch> gaps_;
    std::optional<analysis::Timeline> timeline_;
    std::deque<Edge> edges_;  // that are yet to be restated
    std::deque<Part> parts_;
    std::vector<Part*> parts_by_stream_, parts_by_origin_;
    std::uint64_t latest_original_ = 0, next_free_ = 0;
    Outcome outcome_;
};

}  // namespace

std::unique_ptr<Format> make_ctf_format(Folder& folder, CtfOptions options) {
    return std::make_unique<CtfFormat>(folder, std::move(options));
}

}  // namespace weft::output
