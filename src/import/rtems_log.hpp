// Finds the Base64 of RTEMS's dumps in a console's log.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft::import {

struct Base64Block {
    std::string digits;
    std::size_t first_line = 0;
    bool lacks_end = false;
    std::size_t damaged_line = 0;  // if it is not 0, the digits stop before it
};

// Takes the result of plain_text(). Where it has no markers, `starts_dump` judges the first bytes of each long line.
std::vector<Base64Block> find_base64_blocks(std::string_view text, bool (*starts_dump)(std::string_view bytes));

}  // namespace weft::import
