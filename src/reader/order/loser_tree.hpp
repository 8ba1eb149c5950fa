#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

namespace weft::reader {

// Finds the lowest of n keys again, after the lowest has changed, in log2(n) comparisons. Each node keeps the loser of
// the match played there, so that the way up needs no look at siblings.
//
// Which side wins is as good as random, and a mispredicted branch at each level would cost more than all the rest of an
// event. So a node is one word, with the key above the player, and a match is a minimum. The word has room for a key's
// distance from the first one; keys beyond that, such as after 200 days among 1,024 players, are compared like ties.
class LoserTree {
public:
    // The key of one who does not play.
    static constexpr std::uint64_t absent = ~std::uint64_t{0};

    // `goes_first(a, b, key)` decides between two players with equal keys.
    template <typename GoesFirst>
    void start(std::vector<std::uint64_t> keys, const GoesFirst& goes_first) {
        keys_ = std::move(keys);
        const std::size_t count = std::bit_ceil(keys_.size());  // so that every way up is equally long
        keys_.resize(count, absent);
        player_mask_ = count - 1;
        player_bits_ = static_cast<unsigned>(std::countr_zero(count));
        origin_ = std::ranges::min(keys_);

        losers_.resize(count);
        std::vector<Word> winners(2 * count);
        for (std::size_t player = 0; player < count; ++player) winners[count + player] = word_of(player);
        for (std::size_t node = count - 1; node > 0; --node) {
            const Word a = winners[2 * node], b = winners[2 * node + 1];
            winners[node] = better_of(a, b, goes_first);
            losers_[node] = a ^ b ^ winners[node];
        }
        winner_ = winners[1] & player_mask_;
        lowest_key_ = keys_[winner_];
    }

    std::size_t winner() const { return winner_; }
    std::uint64_t lowest_key() const { return lowest_key_; }
    // Those who lost in the last rounds are likely to win soon. `node` counts from 1, and is below the players' number.
    std::size_t loser_at(std::size_t node) const { return losers_[node] & player_mask_; }

    // Lets it stay the winner, whatever the other keys are.
    void keep_winner(std::uint64_t key) { lowest_key_ = key; }

    template <typename GoesFirst>
    [[gnu::always_inline]] void replace_winner(std::uint64_t key, const GoesFirst& goes_first) {
        const Word mask = player_mask_;
        Word* const losers = losers_.data();
        keys_[winner_] = key;
        Word climber = word_of(winner_);
        for (std::size_t node = (mask + 1 + winner_) / 2; node > 0; node /= 2) {
            const Word other = losers[node], both = other ^ climber;
            if (both <= mask) [[unlikely]] {
                climber = better_of(other, climber, goes_first);
            } else {
                climber = std::min(other, climber);
            }
            losers[node] = both ^ climber;
        }
        winner_ = climber & mask;
        lowest_key_ = keys_[winner_];
    }

private:
    using Word = std::uint64_t;

    [[gnu::always_inline]] Word word_of(std::size_t player) const {
        const std::uint64_t distance = std::max(keys_[player], origin_) - origin_;
        return std::min(distance, absent >> player_bits_) << player_bits_ | player;
    }

    template <typename GoesFirst>
    [[gnu::noinline]] Word better_of(Word a, Word b, const GoesFirst& goes_first) const {
        const std::size_t first = a & player_mask_, second = b & player_mask_;
        const std::uint64_t key = keys_[first];
        return (key == keys_[second] ? goes_first(first, second, key) : key < keys_[second]) ? a : b;
    }

    std::vector<Word> losers_;         // the root is at 1
    std::vector<std::uint64_t> keys_;  // by player
    std::size_t winner_ = 0;
    std::uint64_t lowest_key_ = absent, origin_ = 0;
    Word player_mask_ = 0;
    unsigned player_bits_ = 0;
};

}  // namespace weft::reader
