// A part of the timeline at the resolution of a screen. Its size follows the pixels, never the trace. The page and the
// SVG picture both draw this.
#pragma once

#include <string>
#include <vector>

#include "viewer/index/index.hpp"

namespace weft::viewer {

struct Viewport {
    static constexpr std::uint32_t most_columns = 8192, most_lanes = 4096;

    Interval range;  // from the left edge to the right, which is further on
    std::uint32_t columns = 1;
    std::vector<LaneId> lanes;
    bool is_compact = false;
};

// Edges are in parts of a column, and at most a column outside the viewport.
struct Box {
    static constexpr std::int32_t parts = 8;
    // Spans too narrow to be told apart are a crowd, which is named after the span that has most of their time. Its
    // style is in how many quarters of the time there is a span.
    enum Style : std::uint8_t { span = 0, full_crowd = 4, incomplete_span };

    std::int32_t left = 0, right = 0;
    LabelId label = 0;
    std::uint8_t style = span;
};

// Columns that have events, most of which have one name.
struct Marks {
    std::int32_t first = 0, last = 0;
    LabelId label = 0;
};

struct LossBox {
    std::int32_t left = 0, right = 0;  // as in a Box
    Loss loss;                         // the sum of those that touch
};

struct LaneScene {
    // A compact lane has only its strip: a letter for each column, which is `idle` or stands for the colour of the
    // innermost span that has most of the time. Where there is no span, the events give the colour.
    static constexpr char idle = ' ', first_color = '0';

    LaneId id = 0;
    std::vector<std::vector<Box>> rows;
    std::vector<Box> running;
    std::vector<Marks> marks, matches;
    std::string strip;
    std::vector<LossBox> losses;
};

struct ArrowLine {
    Arrow arrow;
    double from_column = 0, to_column = 0;
    int from_row = -1, to_row = -1;  // of the innermost span at each end, if there is one
};

struct Scene {
    std::vector<LaneScene> lanes;
    std::vector<ArrowLine> arrows;
    bool hides_arrows = false;    // some or all, since they would hide everything else
    std::vector<LabelId> legend;  // what takes the most room, first
};

// `matches` has a series for each lane with events that a filter selects, or is null.
Scene compose(const Index& index, const Viewport& viewport, const std::vector<Series>* matches = nullptr,
              unsigned jobs = 1);

// The span that holds a position or is nearest to it, be it still open.
std::optional<Item> span_near(const Index& index, const Row& row, Position position, Position reach);
// The depth of the innermost span at a position, or -1.
int depth_at(const Index& index, const Lane& lane, Position position);

}  // namespace weft::viewer
