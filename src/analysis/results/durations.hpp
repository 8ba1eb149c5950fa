// Percentiles of any number of durations, in bounded memory.
#pragma once

#include <cstdint>
#include <vector>

namespace weft::analysis {

class Durations {
public:
    void add(std::uint64_t ns);
    // The result is as if the values had come one by one.
    void add(const Durations& other);

    std::uint64_t count() const { return count_; }
    std::uint64_t least() const { return least_; }
    std::uint64_t most() const { return most_; }
    // The lowest value that at least this share of the values do not exceed. It is exact for up to 1,024 values, and
    // within 0.4% beyond. There must be a value.
    std::uint64_t percentile(unsigned percent) const;
    // Exact counts from 0 and from each power of two up to the next, without those that are 0.
    std::vector<std::pair<std::uint64_t, std::uint64_t>> histogram() const;

private:
    void add_to_bin(std::uint64_t ns);
    std::vector<std::uint64_t>& bins_of(std::size_t octave);

    std::uint64_t count_ = 0, least_ = ~std::uint64_t{0}, most_ = 0;
    std::vector<std::uint64_t> exact_;
    // For each power of two that has occurred, the counts of 128 bins of equal width. The first is for 0 to 127.
    std::vector<std::vector<std::uint64_t>> octaves_;
};

}  // namespace weft::analysis
