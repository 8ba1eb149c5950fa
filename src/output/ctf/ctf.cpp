#include "output/ctf/ctf.hpp"

#include <deque>
#include <map>

#include "output/ctf/clock.hpp"
#include "output/ctf/flame_chart.hpp"
#include "output/ctf/report.hpp"
#include "output/ctf/trace_copy.hpp"
#include "reader/losses.hpp"
#include "reader/reader_impl.hpp"
#include "schema/query.hpp"

namespace weft::output {
namespace {

using namespace ctf;
using analysis::Span;
using Purpose = CtfOptions::Purpose;

class CtfFormat final : public Format, analysis::SpanObserver {
public:
    CtfFormat(Folder& folder, CtfOptions options) : folder_(folder), options_(std::move(options)) {}

    void start(const Reader& reader) override {
        reader_ = &reader;
        gaps_.emplace(reader.impl().watch_gaps());
        const bool is_for_compass = options_.purpose == Purpose::trace_compass;
        const bool mixes_clockless = options_.purpose == Purpose::repair && reader.time_range() &&
                                     std::ranges::count(reader.streams(), nullptr, &StreamInfo::clock) != 0;
        gives_all_a_time_ = is_for_compass || mixes_clockless;
        clock_.emplace(reader, !gives_all_a_time_);

        const Dialect dialect{options_.version, options_.purpose != Purpose::fidelity, is_for_compass};
        const std::map<std::string, std::vector<std::size_t>> groups = group_streams();
        parts_by_stream_.resize(reader.streams().size());
        for (const auto& [name, streams] : groups) {
            Part& part =
                parts_.emplace_back(reader, folder_,
                                    TraceCopy::Plan{dialect, clock_->type(), gives_all_a_time_,
                                                    groups.size() > 1 ? name + "/" : "", streams, marks_of(streams)});
            for (const std::size_t index : streams) parts_by_stream_[index] = &part;
        }
        if (is_for_compass) finder_.emplace(reader, options_.pairs, static_cast<SpanObserver&>(*this));
    }

    void write(const EventView& event) override {
        const std::optional<Int128> own_ns = event.wide_ns();
        std::optional<std::uint64_t> cycles = 0;
        if (own_ns || gives_all_a_time_) cycles = clock_->cycles(event, own_ns.value_or(clock_->start_ns()));
        if (!cycles) [[unlikely]] {
            return reader_->impl().catalog.problems.add(
                Severity::error, Cause::conversion, std::string{event.file()}, event.offset_bytes(),
                "this event is left out: its time is too far from the others' for one clock");
        }
        ++outcome_.events;
        outcome_.given_a_time += !own_ns && gives_all_a_time_ ? 1 : 0;
        parts_by_stream_[event.stream_index()]->trace.write(event, finder_ ? untied(*cycles) : *cycles,
                                                            gaps_->before(event));
        if (finder_) finder_->take(event);
    }

    void finish() override {
        if (finder_) finder_->finish();
        for (Part& part : parts_) {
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

    // Trace Compass chooses its views by a trace's one domain, so the kernel and user space stay apart.
    std::map<std::string, std::vector<std::size_t>> group_streams() const {
        std::map<std::string, std::vector<std::size_t>> groups;
        for (const std::size_t index : reader_->impl().selected_streams()) {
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
        for (const reader::Lane& lane : reader_->impl().catalog.lanes) {
            if (!std::ranges::binary_search(streams, lane.stream_index)) continue;
            if (reader::starts_run(lane)) found[lane.stream_index].starts_run = true;
            if (reader::may_lack_end(lane))
                found[lane.stream_index].unfinished_after_cycles = clock_->cycles(reader::end_ns(lane)).value_or(0);
        }
        return found;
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

    void opened(const Span& span, const EventView& event) override {
        if (span.track >= parts_by_track_.size()) parts_by_track_.resize(span.track + 1);
        if (parts_by_track_[span.track] == nullptr)
            parts_by_track_[span.track] = parts_by_stream_[event.stream_index()];
        if (!restate(true, span)) parts_by_track_[span.track]->chart.name(span, *finder_);
    }

    void closed(const Span& span, const EventView* /*event*/) override { restate(false, span); }

    bool restate(bool is_entry, const Span& span) {
        FlameChart& chart = parts_by_track_[span.track]->chart;
        if (!chart.restates(finder_->names()[span.name].kind)) return false;
        chart.write(is_entry, next_free_++, span, *finder_);
        outcome_.spans += is_entry ? 1 : 0;
        return true;
    }

    Folder& folder_;
    CtfOptions options_;
    const Reader* reader_ = nullptr;
    bool gives_all_a_time_ = false;
    std::optional<Clock> clock_;
    std::optional<reader::GapWatch> gaps_;
    std::optional<analysis::SpanFinder> finder_;
    std::deque<Part> parts_;
    std::vector<Part*> parts_by_stream_, parts_by_track_;
    std::uint64_t latest_original_ = 0, next_free_ = 0;
    Outcome outcome_;
};

}  // namespace

std::unique_ptr<Format> make_ctf_format(Folder& folder, CtfOptions options) {
    return std::make_unique<CtfFormat>(folder, std::move(options));
}

}  // namespace weft::output
