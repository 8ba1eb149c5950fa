#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft::inspect {

using Row = std::vector<std::string>;

// The rows that a table shows when it is cut.
inline constexpr std::size_t short_list = 32;

// An empty line, and the rows in aligned columns. The first row is the heading, and `alignments` has `<` or `>` for
// each column. Without `all`, a long table is cut; a last line then counts those rows and the `unlisted` ones.
std::string table_text(std::string_view alignments, std::vector<Row> rows, bool all, std::size_t unlisted = 0);

}  // namespace weft::inspect
