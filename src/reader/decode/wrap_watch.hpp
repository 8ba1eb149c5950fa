// A narrow timestamp that falls has wrapped, says the format. But it also falls where two events were stored in the
// wrong order, which then reads as a step of just under a whole period. This tells such steps from a stream's usual
// pauses.
#pragma once

#include <cstdint>

namespace weft::reader {

class WrapWatch {
public:
    // Steps up to this need not be shown to is_suspect(). `mask` has the timestamp's bits.
    static constexpr std::uint64_t longest_unseen_step(std::uint64_t mask, bool has_end_times) {
        if (!is_watched(mask)) return ~std::uint64_t{0};
        return has_end_times ? mask - margin(mask) : mask / 2;
    }

    // Whether the step is nearer to a whole period than chance explains. The margin shrinks with each pause of over
    // half a period, so that in a stream with any number of those, the odds of a false alarm stay near 1 in 100.
    bool is_suspect(std::uint64_t step, std::uint64_t mask) {
        if (step <= longest_unseen_step(mask, false) || step > mask) return false;
        if (mask - step < margin(mask) / (pauses_ + 1) / (pauses_ + 1)) return true;
        ++pauses_;
        return false;
    }

private:
    static constexpr std::uint64_t margin(std::uint64_t mask) { return mask / 256; }
    static constexpr bool is_watched(std::uint64_t mask) { return margin(mask) != 0 && mask != ~std::uint64_t{0}; }

    std::uint64_t pauses_ = 0;
};

}  // namespace weft::reader
