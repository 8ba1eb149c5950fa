// The timeline as a picture that stands by itself.
#pragma once

#include <string>
#include <string_view>

#include "analysis/results/counter_totals.hpp"
#include "viewer/index/index.hpp"

namespace weft::viewer {

std::string draw_svg(const Index& index, std::string_view title,
                     std::span<const analysis::CounterTotals> counters = {});

}  // namespace weft::viewer
