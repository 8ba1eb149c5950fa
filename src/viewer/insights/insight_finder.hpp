// The second pass over a trace: waits, the critical path, sampled stacks, thread states, counters and flows.
#pragma once

#include <functional>
#include <map>
#include <unordered_map>

#include "analysis/causes/diagnosis.hpp"
#include "analysis/model/timeline.hpp"
#include "viewer/index/index.hpp"

namespace weft::viewer {

// For the graph of MPI calls. It is less than `weft stats` takes, since the index is in memory too.
inline constexpr std::size_t graph_budget_bytes = std::size_t{64} << 20;

// Its timeline numbers the tracks in a way of its own, so they are matched with the lanes by name, at the end.
class InsightFinder final : analysis::Sink {
public:
    // The index must be complete, and the pass must have its selection. Others may read the index during run(), but
    // not during these other two.
    InsightFinder(reader::Pass& pass, const std::vector<analysis::Pair>& pairs, const Index& index, unsigned jobs);
    void run();
    void add_to(Index& index);

private:
    using TrackKey = std::tuple<std::uint32_t, analysis::Track::Kind, std::string>;

    struct TrackFindings {
        Series states;
        std::vector<Series> stacks;
        std::vector<Item> stack;  // of the latest samples; it may yet go on
        Position free_from = 0;   // the end of its latest sample or MPI call
    };

    void closed(const analysis::Span& span, const EventView* event) override;
    void state_ended(const analysis::ThreadState& state) override;
    void counted(const analysis::Counter& counter, long double value, Range times) override;
    void flowed(const analysis::Flow& flow) override;
    void woke(const analysis::Wakeup& wakeup) override;
    void sampled(const analysis::Sample& sample) override;
    void described(const analysis::ProcessFacts& facts) override;
    void waited(const analysis::Wait& wait) override;
    void diagnosed(std::uint32_t origin, const analysis::Diagnosis& diagnosis) override;

    TrackFindings& findings_of(analysis::TrackId track);
    static void end_frames(TrackFindings& track, std::size_t kept);
    LabelId label(std::string_view text, std::string_view kind);
    Interval interval_of(Range times) const { return {index_.position_of(times.low), index_.position_of(times.high)}; }
    void move_to_lanes();

    const Index& index_;
    const unsigned jobs_;
    const RankLanes ranks_;
    std::map<TrackKey, std::optional<LaneId>> lanes_by_key_;  // none where two lanes have one name
    analysis::Timeline timeline_;

    Insights insights_;
    std::vector<Label> labels_;  // they follow those of the index
    std::map<std::pair<std::string_view, std::string>, LabelId> label_ids_;
    std::unordered_map<analysis::NameId, LabelId> frame_labels_;
    LabelId ready_label_ = 0, blocked_label_ = 0, wakeup_label_ = 0;
    std::deque<TrackFindings> tracks_;
    std::deque<Arrow> flows_, wakeups_;  // between tracks
    std::map<WaitReason, std::uint32_t> reason_ids_;
    std::map<analysis::Rank, std::string> hosts_;
};

// They take a second reading, so it adds them only where a picture has waits to show: for a job with few lanes.
void add_insights_for_picture(Reader& reader, const std::vector<analysis::Pair>& pairs, unsigned jobs, Index& index);

}  // namespace weft::viewer
