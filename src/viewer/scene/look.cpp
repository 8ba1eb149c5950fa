#include "viewer/scene/look.hpp"

#include <fmt/core.h>

namespace weft::viewer::look {

std::string style_sheet() {
    std::string light, dark;
    for (const ThemeColor& color :
         {page, panel, line, grid, text, faint, accent, chosen, density, loss, warning, critical, ink}) {
        light += fmt::format("--{}:{};", color.name, color.light);
        dark += fmt::format("--{}:{};", color.name, color.dark);
    }
    return fmt::format(
        ":root{{{}--lane-padding:{};--state-height:{};--row-height:{};--stack-height:{};--marks-height:{};"
        "--plot-height:{};--least-loss-width:{};--crowd-opacity:{}}}\n:root[data-theme=dark]{{{}}}\n",
        light, lane_padding, state_height, row_height, stack_height, marks_height, plot_height, least_loss_width,
        crowd_opacity, dark);
}

}  // namespace weft::viewer::look
