// A part of the timeline at the resolution of a screen. Its size follows the pixels, never the trace. The page and the
// SVG picture both draw this.
#pragma once

#include <string>
#include <vector>

#include "viewer/index/lookup.hpp"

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
    // style is in how many sixteenths of the time there is a span.
    enum Style : std::uint8_t { span = 0, full_crowd = 16, incomplete_span };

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

// A wait that is wide enough to be drawn over its call.
struct WaitBox {
    std::int32_t left = 0, right = 0;  // as in a Box
    int row = 0;
};

struct LaneScene {
    // A compact lane has only its strip: a letter for each column, which is `idle` or stands for the colour of the
    // innermost span that has most of the time. Where there is no span, the events give the colour.
    static constexpr char idle = ' ', first_color = '0';

    LaneId id = 0;
    std::vector<std::vector<Box>> rows;
    std::vector<std::vector<Box>> stacks;
    std::vector<Box> running;  // with the other states of its thread, and its waits
    std::vector<Box> critical;
    std::vector<WaitBox> waits;
    std::vector<Marks> marks, matches;
    std::string strip;
    std::string fill;  // in how many eighths of each column there is a span, as a digit; empty if that is always 8
    // Of a counter: each column's least and most, in 255ths of the way from floor_of() to the most; else -1.
    std::vector<std::int16_t> plot;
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
    std::vector<ArrowLine> flows;  // with the wake-ups; the tag of each is a label
    std::vector<Arrow> critical_steps;
    bool hides_flows = false;
    bool hides_arrows = false;    // some or all, since they would hide everything else
    std::vector<LabelId> legend;  // what takes the most room, first
};

// `matches` has a series for each lane with events that a filter selects, or is null.
Scene compose(const Index& index, const Viewport& viewport, const std::vector<Series>* matches = nullptr,
              unsigned jobs = 1);

// Where the plot of a counter starts.
inline double floor_of(const Plot& plot) { return std::min(plot.extent().least, 0.0); }

}  // namespace weft::viewer
