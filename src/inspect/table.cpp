#include "inspect/table.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "inspect/describe.hpp"
#include "reader/problem_log.hpp"

namespace weft::inspect {
namespace {

// One cell that is wider than this pushes only its own row aside.
constexpr std::size_t widest_column = 60;

std::size_t characters(std::string_view text) {
    return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

}  // namespace

std::string table_text(std::string_view alignments, std::vector<Row> rows, bool all, std::size_t unlisted) {
    if (!all && rows.size() > 1 + short_list) {
        unlisted += rows.size() - 1 - short_list;
        rows.resize(1 + short_list);
    }
    std::vector<std::size_t> widths(alignments.size());
    for (Row& row : rows) {
        for (std::size_t i = 0; i < row.size(); ++i) {
            row[i] = reader::printable(row[i]);
            widths[i] = std::max(widths[i], std::min(characters(row[i]), widest_column));
        }
    }
    std::string text = "\n";
    for (const Row& row : rows) {
        std::string line;
        for (std::size_t i = 0; i < row.size(); ++i) {
            const std::string padding(widths[i] - std::min(widths[i], characters(row[i])), ' ');
            line += "  " + (alignments[i] == '<' ? row[i] + padding : padding + row[i]);
        }
        (text += line.substr(0, line.find_last_not_of(' ') + 1)) += '\n';
    }
    if (unlisted != 0) text += fmt::format("  ... and {} more, which --all lists\n", grouped(unlisted));
    return text;
}

}  // namespace weft::inspect
