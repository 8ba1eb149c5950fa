#include "analysis/results/durations.hpp"

#include <weft/schema.hpp>

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

namespace weft::analysis {
namespace {

constexpr std::size_t most_exact = 1024;
constexpr unsigned bin_bits = 7;
constexpr std::uint64_t bins = 1 << bin_bits;

unsigned width_bits(std::size_t octave) { return octave == 0 ? 0 : static_cast<unsigned>(octave - 1); }

}  // namespace

void Durations::add(std::uint64_t ns) {
    least_ = std::min(least_, ns);
    most_ = std::max(most_, ns);
    if (++count_ <= most_exact) return exact_.push_back(ns);
    if (!exact_.empty()) {
        for (const std::uint64_t earlier : std::exchange(exact_, {})) add_to_bin(earlier);
    }
    add_to_bin(ns);
}

void Durations::add(const Durations& other) {
    for (const std::uint64_t ns : other.exact_) add(ns);
    if (other.octaves_.empty()) return;
    for (const std::uint64_t earlier : std::exchange(exact_, {})) add_to_bin(earlier);
    for (std::size_t octave = 0; octave < other.octaves_.size(); ++octave) {
        for (std::size_t bin = 0; bin < other.octaves_[octave].size(); ++bin)
            bins_of(octave)[bin] += other.octaves_[octave][bin];
    }
    count_ += other.count_;
    least_ = std::min(least_, other.least_);
    most_ = std::max(most_, other.most_);
}

void Durations::add_to_bin(std::uint64_t ns) {
    const auto octave = static_cast<std::size_t>(std::bit_width(ns >> bin_bits));
    ++bins_of(octave)[ns >> width_bits(octave) & (bins - 1)];
}

inline std::vector<std::uint64_t>& Durations::bins_of(std::size_t octave) {
    if (octave >= octaves_.size()) octaves_.resize(octave + 1);
    if (octaves_[octave].empty()) octaves_[octave].resize(bins);
    return octaves_[octave];
}

std::vector<std::pair<std::uint64_t, std::uint64_t>> Durations::histogram() const {
    std::map<std::uint64_t, std::uint64_t> counts;
    for (const std::uint64_t ns : exact_) ++counts[std::bit_floor(ns)];
    for (std::size_t octave = 0; octave < octaves_.size(); ++octave) {
        for (std::uint64_t bin = 0; bin < octaves_[octave].size(); ++bin) {
            if (octaves_[octave][bin] != 0)
                counts[octave == 0 ? std::bit_floor(bin) : bins << width_bits(octave)] += octaves_[octave][bin];
        }
    }
    return {counts.begin(), counts.end()};
}

std::uint64_t Durations::percentile(unsigned percent) const {
    auto rank = std::max<std::uint64_t>(static_cast<std::uint64_t>((UInt128{count_} * percent + 99) / 100), 1);
    if (!exact_.empty()) {
        std::vector<std::uint64_t> values = exact_;
        const auto nth = values.begin() + static_cast<std::ptrdiff_t>(rank - 1);
        std::nth_element(values.begin(), nth, values.end());
        return *nth;
    }
    for (std::size_t octave = 0; octave < octaves_.size(); ++octave) {
        for (std::uint64_t bin = 0; bin < octaves_[octave].size(); ++bin) {
            if (octaves_[octave][bin] < rank) {
                rank -= octaves_[octave][bin];
                continue;
            }
            const std::uint64_t width = std::uint64_t{1} << width_bits(octave);
            return std::clamp((octave == 0 ? bin : bins + bin) * width + width / 2, least_, most_);
        }
    }
    return most_;
}

}  // namespace weft::analysis
