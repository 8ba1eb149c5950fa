// The sizes and the colours of the timeline. The picture reads them here, and the page as the style sheet `look.css`.
#pragma once

#include <string>
#include <string_view>

namespace weft::viewer::look {

// In pixels. From the top, a lane has its states, its spans, its sampled functions and its marks.
inline constexpr int lane_padding = 3, state_height = 6, row_height = 18, stack_height = 13, marks_height = 8;
inline constexpr int plot_height = 36, least_loss_width = 4;
// Spans too narrow to be told apart are faint, but for a bar as high as their share of the time.
inline constexpr double crowd_opacity = 0.22;

struct ThemeColor {
    std::string_view name, light, dark;
};

inline constexpr ThemeColor page{"page", "#fff", "#14171c"}, panel{"panel", "#f4f6f8", "#1c2027"},
    line{"line", "#d8dde3", "#343b45"}, grid{"grid", "#e6e9ed", "#272d35"}, text{"text", "#1c2128", "#e4e8ed"},
    faint{"faint", "#59636e", "#9aa4b1"}, accent{"accent", "#0b62d6", "#6cb0ff"},
    chosen{"chosen", "#dbe9fd", "#1d3557"}, density{"density", "#8fb4de", "#456a96"},
    loss{"loss", "#c4161c", "#ff7b72"}, warning{"warning", "#8a5a00", "#e3b341"},
    critical{"critical", "#6f2dbd", "#c9a2ff"}, ink{"ink", "#14171c", "#14171c"};  // on the palette's colours

std::string style_sheet();

}  // namespace weft::viewer::look
