// The files of page/, which embed_page.cmake builds into the program.
#pragma once

#include <span>
#include <string_view>

namespace weft::viewer {

struct PageFile {
    std::string_view name, content;
};

std::span<const PageFile> page_files();

}  // namespace weft::viewer
