#include "metadata/suggest.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <numeric>

namespace weft::metadata {
namespace {

constexpr std::size_t longest_name = 63;

// Levenshtein's, without regard to letter case.
std::size_t edit_distance(std::string_view a, std::string_view b) {
    std::array<std::size_t, longest_name + 1> row{};
    std::iota(row.begin(), row.end(), 0);
    for (const unsigned char from : a) {
        std::size_t diagonal = row[0]++;
        for (std::size_t j = 0; j < b.size(); ++j) {
            const bool same = std::tolower(from) == std::tolower(static_cast<unsigned char>(b[j]));
            const std::size_t best = std::min({diagonal + (same ? 0 : 1), row[j] + 1, row[j + 1] + 1});
            diagonal = row[j + 1];
            row[j + 1] = best;
        }
    }
    return row[b.size()];
}

}  // namespace

void Suggestion::offer(std::string_view name) {
    if (offers_left_ == 0 || name == typed_ || std::max(name.size(), typed_.size()) > longest_name) return;
    --offers_left_;
    const std::size_t distance = edit_distance(typed_, name);
    if (distance < distance_ && distance < name.size()) {
        distance_ = distance;
        best_ = name;
    }
}

std::string Suggestion::hint() const { return best_.empty() ? "" : "did you mean `" + best_ + "`?"; }

}  // namespace weft::metadata
