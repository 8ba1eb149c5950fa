#include "output/otf2/otf2.hpp"

#include "output/otf2/calls.hpp"
#include "support/count_text.hpp"

namespace weft::otf2 {
namespace {

class Otf2Format final : public output::Format, analysis::Sink {
public:
    Otf2Format(output::Folder& folder, std::vector<analysis::Pair> pairs) : folder_(folder), pairs_(std::move(pairs)) {}

    void start(const Reader& reader) override {
        reader_ = &reader;
        survey_.emplace(pass_of(reader), pairs_);
        timeline_.emplace(pass_of(reader), pairs_, static_cast<Sink&>(*this), Survey::needs);
        definitions_.emplace(*survey_, *timeline_);
        archive_.emplace(folder_.staged(), definitions_->rank_count(),
                         std::min<Int128>(reader.time_range().value_or(Range{}).low, 0));
        calls_.emplace(*survey_, *definitions_, *archive_);
    }

    std::uint64_t write_events(Reader& reader) override {
        std::uint64_t count = 0, meaningless = 0;
        timeline_->run([&](const EventView& event, bool /*is_edge*/) {
            ++count;
            const bool is_of_mpi = event.name().starts_with("mpi:");
            meaningless += timeline_->has_steps(event.class_index()) || is_of_mpi ? 0 : 1;
        });
        if (definitions_->location_count() == 0)
            throw std::runtime_error{
                "OTF2 holds spans, messages and counters, and there are none; name a pair of events with --span"};
        if (meaningless != 0)
            output::note_conversion(
                reader, Severity::warning,
                "the archive lacks " + count_of(meaningless, "event") + " that OTF2 has no record for",
                "--span makes regions of two events");
        return count;
    }

    void finish() override {
        const bool counts_from_epoch = std::ranges::all_of(reader_->streams(), [](const StreamInfo& stream) {
            return stream.clock != nullptr && stream.clock->origin_is_unix_epoch;
        });
        archive_->finish(definitions_->location_count(), [&](OTF2_GlobalDefWriter* writer) {
            definitions_->write(writer, *archive_, counts_from_epoch);
        });
    }

private:
    std::vector<analysis::NameId>& open_on(analysis::TrackId track) {
        if (track >= open_names_.size()) open_names_.resize(track + 1);
        return open_names_[track];
    }

    void opened(const analysis::Span& span, const EventView* /*event*/) override {
        open_on(span.track).push_back(span.name);
        if (survey_->spans_without_time.contains(span.id)) return;
        if (span.caller != analysis::no_frame) archive_->attach(Attribute::caller, span.caller - 1);
        if (span.key != 0 && span.kind == analysis::SpanKind::region) archive_->attach(Attribute::team_size, span.key);
        archive_->write(definitions_->location_of(span.track), span.begin_ns, OTF2_EvtWriter_Enter, span.name);
    }

    void closed(const analysis::Span& span, const EventView* /*event*/) override {
        open_on(span.track).pop_back();
        const OTF2_LocationRef location = definitions_->location_of(span.track);
        if (timeline_->names()[span.name].is_mpi_call) calls_->leave(location, span.end_ns);
        if (survey_->spans_without_time.contains(span.id)) return;
        if (!span.has_time()) archive_->attach(Attribute::is_unfinished, 1);
        archive_->write(location, span.end_ns, OTF2_EvtWriter_Leave, span.name);
    }

    void transferred(const analysis::Transfer& transfer) override {
        const std::vector<analysis::NameId>& names = open_on(transfer.moment.track);
        calls_->take(transfer, names.empty() ? std::string_view{} : timeline_->names()[names.back()].text);
    }

    void sampled(const analysis::Sample& sample) override {
        if (sample.frame == analysis::no_frame) return;
        std::uint64_t& period_ns = definitions_->sample_period_ns;
        if (period_ns == 0) period_ns = sample.cpu_ns;
        archive_->attach(Attribute::cpu_ns, sample.cpu_ns);
        // No frame is known to have lasted since the sample before.
        const auto new_frames = static_cast<std::uint32_t>(timeline_->call_paths().stack_of(sample.frame).size());
        archive_->write(definitions_->location_of(sample.track), sample.ns, OTF2_EvtWriter_CallingContextSample,
                        sample.frame - 1, new_frames + 1, 0);
    }

    void lacked_core(analysis::TrackId track, Int128 ns, std::int64_t length_ns) override {
        archive_->write_extra(definitions_->location_of(track), ns, Extra::ready, {{Attribute::ready_ns, length_ns}});
    }

    void counted(const analysis::Counter& counter, long double value, Range times) override {
        const auto [location, metric] = definitions_->metric_of(counter);
        constexpr OTF2_Type type = OTF2_TYPE_DOUBLE;
        const OTF2_MetricValue held{.floating_point = static_cast<double>(value)};
        archive_->write(location, times.low, OTF2_EvtWriter_Metric, metric, 1, &type, &held);
    }

    void described(const analysis::ProcessFacts& facts) override { definitions_->describe(facts); }

    output::Folder& folder_;
    const std::vector<analysis::Pair> pairs_;
    const Reader* reader_ = nullptr;
    std::optional<Survey> survey_;
    std::optional<analysis::Timeline> timeline_;
    std::optional<Definitions> definitions_;
    std::optional<Archive> archive_;
    std::optional<Calls> calls_;
    std::vector<std::vector<analysis::NameId>> open_names_;  // by track
};

}  // namespace
}  // namespace weft::otf2

std::unique_ptr<weft::output::Format> weft::output::make_otf2_format(Folder& folder,
                                                                     std::vector<analysis::Pair> pairs) {
    return std::make_unique<otf2::Otf2Format>(folder, std::move(pairs));
}
