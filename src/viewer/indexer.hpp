// Fills an Index with the spans and messages that the analysis finds.
#pragma once

#include <unordered_map>

#include "analysis/spans.hpp"
#include "viewer/damage_watch.hpp"
#include "viewer/index.hpp"

namespace weft::viewer {

class Indexer final : analysis::SpanObserver {
public:
    // The reader's selection must be set, and no event read. Throws std::invalid_argument for a pair that does not fit
    // the traces. The index refers to this object.
    Indexer(Reader& reader, const std::vector<analysis::Pair>& pairs, Index& index);

    // The index is fit to be drawn during each call of `pause`, and whenever the reader reads from a file.
    void run(
        unsigned jobs, const std::function<void()>& pause = [] {});

    // What the axis will cover, as far as the packets' heads tell. None without a clock, and at first.
    std::optional<Interval> expected() const { return expected_; }

private:
    struct Stream {
        Position position = 0;  // of its last event
        std::optional<LaneId> cpu;
    };

    void set_axis();
    void take_in_order(const std::function<void()>& pause);
    void take_in_slabs(unsigned jobs, const std::function<void()>& pause);
    void place(const EventView& event, Position position);
    std::uint64_t add_run_of_marks(reader::Merge& merge, std::size_t stream_index);
    void finish();

    void opened(const analysis::Span& span, const EventView& event) override;
    void closed(const analysis::Span& span, const EventView* event) override;
    void passed_gap(const reader::Gap& gap, const EventView& event) override;

    void close(Row& row, bool is_complete) const;
    void start_running(LaneId cpu, LabelId label, const EventView& event);
    void stop_running(LaneId cpu, bool is_complete);
    void add_loss(std::size_t stream_index, const Loss& loss, std::optional<LaneId> next_lane);
    Lane& lane(LaneId id);
    LabelId span_label(analysis::NameId name);
    LabelId event_label(const EventView& event);
    LabelId add_label(std::string_view text, std::string_view kind);

    Reader& reader_;
    Index& index_;
    analysis::SpanFinder finder_;
    DamageWatch damage_;
    std::optional<FieldHandle> next_thread_;
    std::optional<Interval> expected_;
    std::uint64_t stretch_events_ = 0;

    std::vector<Stream> streams_;
    std::vector<LabelId> span_labels_;                  // by name
    std::vector<std::optional<LabelId>> class_labels_;  // by class
    std::unordered_map<std::string_view, LabelId> event_labels_;
    std::unordered_map<LaneId, LaneId> running_threads_;  // by CPU

    // Of the event that is being taken.
    LaneId event_lane_ = 0;
    reader::Gap gap_;
};

}  // namespace weft::viewer
