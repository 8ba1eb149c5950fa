// The samples of the manual. A page is named by its path from docs/.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace weft::test {

struct FencedBlock {
    std::string language, text;
    std::string file;  // from a line `<!-- file: NAME -->` before it
};

std::vector<FencedBlock> blocks_of(const std::filesystem::path& page);

// The text of the first block that has these words. Throws if none has.
std::string block_with(const std::filesystem::path& page, const std::string& words);

// The code within the page's sentences and tables.
std::vector<std::string> spans_of(const std::filesystem::path& page);

// The first of those that has these words. Throws if none has.
std::string span_with(const std::filesystem::path& page, const std::string& words);

// Runs the lines that start with `$ `, and gives each with what it prints.
std::string replay(const std::string& block, const std::filesystem::path& folder);

}  // namespace weft::test
