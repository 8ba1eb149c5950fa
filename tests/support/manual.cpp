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

std::vector<std::string> spans_of(const std::filesystem::path& page) {
    const std::string text = read_file(WEFT_SOURCE_DIR "/docs" / page);
    std::vector<std::string> spans;
    for (std::size_t open = text.find('`'); open != std::string::npos;) {
        const std::size_t ticks = text.find_first_not_of('`', open) - open;
        const std::size_t close = text.find(std::string(ticks, '`'), open + ticks);
        if (close == std::string::npos) throw std::runtime_error{page.string() + " has a backquote without an end"};
        if (ticks == 1) spans.push_back(text.substr(open + 1, close - open - 1));
        open = text.find('`', close + ticks);
    }
    return spans;
}

std::string span_with(const std::filesystem::path& page, const std::string& words) {
    for (const std::string& span : spans_of(page)) {
        if (span.find(words) != std::string::npos) return span;
    }
    throw std::runtime_error{page.string() + " has no code with `" + words + "`"};
}

std::string replay(const std::string& block, const std::filesystem::path& folder) {
    std::string transcript;
    for (const std::string& line : lines_of(block)) {
        if (line.starts_with("$ ")) transcript += line + '\n' + shell(folder, "exec 2>&1; " + line.substr(2)).out;
    }
    return transcript;
}

}  // namespace weft::test
