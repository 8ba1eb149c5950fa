// The packed stores are checked against plain lists.
#include "viewer/index/series.hpp"

#include <gtest/gtest.h>

#include <random>

#include "viewer/index/message_log.hpp"
#include "viewer/index/place_history.hpp"

namespace weft::viewer {
namespace {

using Plain = std::tuple<Position, Position, std::uint32_t>;

Plain plain(const Item& item) { return {item.when.begin, item.when.end, item.value}; }

class Packed : public testing::Test {
protected:
    // Of every size up to `bits`, and often 0.
    std::uint64_t number(unsigned bits) { return random_() >> (64 - bits) >> random_() % (bits + 4) % 64; }

    void fill(std::size_t count, unsigned bits) {
        for (Position end = 0; items_.size() < count;) {
            const Position begin = end + number(bits);
            end = begin + number(bits);
            series_.add(items_.emplace_back(Item{{begin, end}, static_cast<std::uint32_t>(number(32))}));
        }
    }
    Position somewhere() { return items_[random_() % items_.size()].when.begin + random_() % 3; }
    std::vector<Plain> visited(Interval range) const {
        std::vector<Plain> found;
        series_.visit(
            range, std::nullopt, [&](const Item& item) { found.push_back(plain(item)); },
            [](const Cluster& /*cluster*/) { ADD_FAILURE(); });
        return found;
    }

    std::mt19937_64 random_{1};
    std::vector<Item> items_;
    Series series_;
};

TEST_F(Packed, SeriesGivesBackEveryItemOfARangeExactly) {
    fill(1100, 52);
    for (int round = 0; round < 50; ++round) {
        const Position a = somewhere(), b = somewhere();
        const Interval range{std::min(a, b), std::max(a, b)};
        std::vector<Plain> expected;
        for (const Item& item : items_) {
            if (item.when.overlaps(range)) expected.push_back(plain(item));
        }
        EXPECT_EQ(visited(range), expected);
    }
}

TEST_F(Packed, SeriesFindsNeighbours) {
    fill(700, 2);
    for (int round = 0; round < 300; ++round) {
        const Position position = somewhere();
        std::optional<Plain> holder, before, after;
        for (const Item& item : items_) {
            if (item.when.overlaps({position, position})) holder = plain(item);
            if (item.when.begin < position) before = plain(item);
            if (item.when.begin > position && !after) after = plain(item);
        }
        const auto plainly = [](std::optional<Item> item) { return item ? std::optional{plain(*item)} : std::nullopt; };
        EXPECT_EQ(plainly(series_.nearest(position, 0)), holder);
        EXPECT_EQ(plainly(series_.before(position)), before);
        EXPECT_EQ(plainly(series_.after(position)), after);
    }
}

TEST_F(Packed, AWideViewCostsItsColumnsAndKeepsTheTimeAndTheMajority) {
    constexpr Position items = 200'000, columns = 20;
    for (Position i = 0; i < items; ++i) series_.add({{10 * i, 10 * i + (i % 3 == 0 ? 9 : 2)}, i % 3 == 0 ? 7U : 8U});
    std::size_t pieces = 0;
    double busy = 0;
    const auto count = [&](const Cluster& cluster) {
        ++pieces;
        busy += cluster.busy;
    };
    series_.visit(
        {0, 10 * items}, 10 * items / columns, [&](const Item& item) { count(Cluster::of(item)); },
        [&](const Cluster& cluster) {
            EXPECT_LE(cluster.when.length(), 10 * items / columns);
            EXPECT_EQ(cluster.vote.value, 7);  // a third of the items, and most of the time
            count(cluster);
        });
    EXPECT_LT(pieces, 8 * columns);
    EXPECT_EQ(busy, 66'667 * 9 + 133'333 * 2);
}

TEST_F(Packed, ItemsKeepTheirTimesWhereTimeGoesBack) {
    std::vector<Plain> expected;
    for (std::uint32_t boot = 0; boot < 3; ++boot) {
        for (Position i = 0; i < 40; ++i) {
            series_.add({{10 * i, 10 * i + 5}, boot});
            expected.emplace_back(10 * i, 10 * i + 5, boot);
        }
    }
    EXPECT_EQ(visited({0, 1000}), expected);
}

TEST_F(Packed, EveryItemKeepsItsTimeWhereTimeOnlyGoesBack) {
    for (Position i = 500; i > 0; --i) series_.add({{i, i}});
    EXPECT_EQ(visited({0, 500}).size(), 500);
    EXPECT_EQ(visited({101, 200}).size(), 100);
    EXPECT_EQ(series_.nearest(77, 0).value().when.begin, 77);
    EXPECT_EQ(series_.after(77).value().when.begin, 78);
    EXPECT_EQ(series_.before(77).value().when.begin, 76);
}

TEST_F(Packed, MessagesComeBackExactlyUnlessTheyAreTooMany) {
    MessageLog log;
    std::vector<Arrow> expected;
    const Interval range{1000, Position{1} << 40};
    for (int i = 0; i < 1000; ++i) {
        const Arrow arrow{number(62), number(62), static_cast<LaneId>(i % 3), static_cast<LaneId>(i % 5),
                          number(60), 7};
        log.add(arrow);
        if ((arrow.from == 1 || arrow.to == 1) && arrow.when().overlaps(range)) expected.push_back(arrow);
    }
    const std::vector<bool> is_shown{false, true, false, false, false};
    ASSERT_GT(expected.size(), 100);
    EXPECT_EQ(log.find(range, is_shown, expected.size()), expected);
    EXPECT_EQ(log.find(range, is_shown, expected.size() - 1), std::nullopt);
}

TEST_F(Packed, AHistoryHasThePlaceOfEveryEvent) {
    using Pair = std::optional<std::pair<LaneId, analysis::OwnerId>>;
    PlaceHistory history;
    std::vector<std::pair<std::uint64_t, Pair>> events;
    for (std::uint64_t event = 5; events.size() < 2000; event += 1 + number(20)) {
        const auto lane = static_cast<LaneId>(number(3)), owner = static_cast<analysis::OwnerId>(number(32));
        const bool is_selected = lane != 1;
        is_selected ? history.add(event, lane, owner) : history.add_unselected(event);
        events.emplace_back(event, is_selected ? Pair{{lane, owner}} : std::nullopt);
    }
    EXPECT_FALSE(history.of(4));
    for (const auto& [event, expected] : events) {
        const std::optional<Place> place = history.of(event);
        ASSERT_EQ(place ? Pair({place->lane, place->owner}) : std::nullopt, expected) << event;
    }
}

}  // namespace
}  // namespace weft::viewer
