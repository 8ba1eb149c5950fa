// Finds how far the clocks of ranks are apart, from their messages and collective operations. EZTrace starts each
// rank's clock at zero, at different moments, so its times alone would give wrong waits.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

namespace weft::import::otf2 {

class ClockOffsets {
public:
    struct Moment {
        std::int32_t rank = 0;
        std::uint64_t ns = 0;
    };

    void note_order(Moment cause, Moment effect);
    // Such as two ends of one barrier.
    void note_coincidence(Moment one, Moment other);

    // Whether some effect comes before its cause.
    bool has_contradiction() const;
    // What to add to the times of each rank. The least is 0.
    std::vector<std::int64_t> find(std::int32_t rank_count) const;

private:
    // About what the higher rank needs more than the lower.
    struct Pair {
        std::int64_t least_ns = INT64_MIN, most_ns = INT64_MAX;
        std::vector<std::int64_t> samples_ns;

        std::int64_t estimate() const;
    };

    std::map<std::pair<std::int32_t, std::int32_t>, Pair> pairs_;
};

}  // namespace weft::import::otf2
