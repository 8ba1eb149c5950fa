// The timeline as a picture that stands by itself.
#pragma once

#include <string>
#include <string_view>

#include "viewer/index/index.hpp"

namespace weft::viewer {

std::string draw_svg(const Index& index, std::string_view title);

}  // namespace weft::viewer
