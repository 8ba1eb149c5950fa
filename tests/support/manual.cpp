#include "support/manual.hpp"

#include <stdexcept>
#include <utility>

#include "support/files.hpp"
#include "support/programs.hpp"
#include "support/text.hpp"

namespace weft::test {

std::vector<FencedBlock> blocks_of(const std::filesystem::path& page) {
    const std::string marker = "<!-- file: ";
    std::vector<FencedBlock> blocks;
    std::string file;
    bool is_inside = false;
    for (const std::string& line : lines_of(read_file(WEFT_SOURCE_DIR "/docs" / page))) {
        if (line.starts_with("```")) {
            is_inside = !is_inside;
            if (is_inside) blocks.push_back({line.substr(3), "", std::exchange(file, "")});
        } else if (is_inside) {
            blocks.back().text += line + '\n';
        } else if (line.starts_with(marker)) {
            file = line.substr(marker.size(), line.rfind(' ') - marker.size());
        }
    }
    return blocks;
}

std::string block_with(const std::filesystem::path& page, const std::string& words) {
    for (const FencedBlock& block : blocks_of(page)) {
        if (block.text.find(words) != std::string::npos) return block.text;
    }
    throw std::runtime_error{page.string() + " has no block with `" + words + "`"};
}

std::string replay(const std::string& block, const std::filesystem::path& folder) {
    std::string transcript;
    for (const std::string& line : lines_of(block)) {
        if (line.starts_with("$ ")) transcript += line + '\n' + shell(folder, "exec 2>&1; " + line.substr(2)).out;
    }
    return transcript;
}

}  // namespace weft::test
