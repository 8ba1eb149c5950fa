#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace weft::reader {

// Finds the lowest of n keys again, after the lowest has changed, in log2(n) comparisons. Each node keeps the loser of
// the match played there, so that the way up needs no look at siblings. Which side wins is as good as random, so it is
// decided with masks: a mispredicted branch at each level would cost more than all the rest of an event.
class LoserTree {
public:
    struct Entry {
        std::uint64_t key = 0;
        std::uint64_t player = 0;
    };

    // `goes_first(a, b)` decides between two entries with equal keys. There must be at least one key.
    template <typename GoesFirst>
    void start(const std::vector<std::uint64_t>& keys, const GoesFirst& goes_first) {
        const std::size_t count = keys.size();
        losers_.resize(count);
        std::vector<Entry> winners(2 * count);
        for (std::size_t i = 0; i < count; ++i) winners[count + i] = {keys[i], i};
        for (std::size_t node = count - 1; node > 0; --node) {
            Entry a = winners[2 * node], b = winners[2 * node + 1];
            if (a.key == b.key ? !goes_first(a, b) : b.key < a.key) std::swap(a, b);
            winners[node] = a;
            losers_[node] = b;
        }
        winner_ = winners[1];
    }

    Entry winner() const { return winner_; }
    // Who lost in the last two rounds, and so are likely to win soon. There must be at least four players.
    std::span<const Entry, 3> runners_up() const { return std::span<const Entry, 3>{&losers_[1], 3}; }

    template <typename GoesFirst>
    void replace_winner(std::uint64_t key, const GoesFirst& goes_first) {
        Entry climber{key, winner_.player};
        Entry* const losers = losers_.data();
        for (std::size_t node = (losers_.size() + climber.player) / 2; node > 0; node /= 2) {
            const Entry other = losers[node];
            bool other_wins = other.key < climber.key;
            if (other.key == climber.key) [[unlikely]]
                other_wins = goes_first(other, climber);
            const std::uint64_t lower = std::min(other.key, climber.key);
            const std::uint64_t players = (other.player ^ climber.player) & -std::uint64_t{other_wins};
            losers[node] = {other.key ^ climber.key ^ lower, other.player ^ players};
            climber = {lower, climber.player ^ players};
        }
        winner_ = climber;
    }

private:
    std::vector<Entry> losers_;  // the root is at 1
    Entry winner_;
};

}  // namespace weft::reader
