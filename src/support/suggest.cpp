#include "support/suggest.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdint>
#include <numeric>
#include <utility>

namespace weft {
namespace {

constexpr std::size_t longest_name = 63;

// Levenshtein's, without regard to letter case, and with a swap of neighbours as one edit.
std::size_t edit_distance(std::string_view a, std::string_view b) {
    const auto same = [&](std::size_t i, std::size_t j) {
        return std::tolower(static_cast<unsigned char>(a[i])) == std::tolower(static_cast<unsigned char>(b[j]));
    };
    std::array<std::uint8_t, longest_name + 1> row{}, above{}, two_above{};
    std::iota(row.begin(), row.end(), 0);
    for (std::size_t i = 0; i < a.size(); ++i) {
        two_above = std::exchange(above, row);
        ++row[0];
        for (std::size_t j = 0; j < b.size(); ++j) {
            int best = std::min({above[j] + (same(i, j) ? 0 : 1), row[j] + 1, above[j + 1] + 1});
            if (i > 0 && j > 0 && same(i, j - 1) && same(i - 1, j)) best = std::min(best, two_above[j - 1] + 1);
            row[j + 1] = static_cast<std::uint8_t>(best);
        }
    }
    return row[b.size()];
}

}  // namespace

void Suggestion::offer(std::string_view name) {
    if (offers_left_ == 0 || name == typed_ || std::max(name.size(), typed_.size()) > longest_name) return;
    --offers_left_;
    if (std::max(name.size(), typed_.size()) - std::min(name.size(), typed_.size()) >= distance_) return;
    const std::size_t distance = edit_distance(typed_, name);
    if (distance < distance_ && distance < name.size()) {
        distance_ = distance;
        best_ = name;
    }
}

std::string Suggestion::hint() const { return best_.empty() ? "" : did_you_mean(best_); }

std::string did_you_mean(std::string_view name) { return "did you mean `" + std::string{name} + "`?"; }

}  // namespace weft
