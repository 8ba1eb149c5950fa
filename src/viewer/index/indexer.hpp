// Fills an Index with a timeline.
#pragma once

#include <unordered_map>

#include "analysis/model/timeline.hpp"
#include "viewer/index/index.hpp"
#include "viewer/index/mark_queue.hpp"

namespace weft::viewer {

class Indexer final : analysis::Sink {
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
        Position position = 0;  // of its last selected event
        std::optional<LaneId> lane;
    };

    void set_axis();
    void take_in_order(unsigned jobs, const std::function<void()>& pause);
    void take_by_stream(unsigned jobs, const std::function<void()>& pause);
    void keep_quiet_ranks();
    void add_stretch(reader::SliceBounds slice);
    bool take(const EventView& event, std::optional<Position> position);
    bool annotates(const EventView& event, const Lane& home);
    std::uint64_t add_run_of_marks(reader::Merge& merge, std::size_t stream_index);

    void opened(const analysis::Span& span, const EventView* event) override;
    void closed(const analysis::Span& span, const EventView* event) override;
    void lost(const analysis::Loss& loss, const EventView* next) override;
    void matched(const analysis::Message& message) override;

    Position position_of(Int128 ns);
    void close(Row& row, Position end, bool has_time) const;
    Row* running_row(const analysis::Span& span);
    Lane& lane(LaneId id);
    LabelId span_label(analysis::NameId name);
    LabelId event_label(const EventView& event);
    LabelId add_label(std::string_view text, std::string_view kind);

    Reader& reader_;
    Index& index_;
    analysis::Timeline timeline_;
    bool has_one_place_for_stream_;  // pairs may lie on a second lane
    std::optional<Interval> expected_;
    std::uint64_t stretch_events_ = 0;

    std::optional<MarkQueue> marks_;  // only while events come in order
    std::vector<Stream> streams_;
    std::vector<LabelId> span_labels_;                  // by name
    std::vector<std::optional<LabelId>> class_labels_;  // by class
    std::unordered_map<std::string_view, LabelId> event_labels_;

    std::optional<Position> position_;  // of the event that is being taken; none if it is not on the axis
};

}  // namespace weft::viewer
