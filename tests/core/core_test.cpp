#include <weft/core.h>

#include <gmock/gmock.h>

#include <array>
#include <cstring>

#include "support/files.hpp"
#include "support/programs.hpp"

namespace weft::test {
namespace {

constexpr std::size_t step_bytes = 128;
constexpr std::array<std::uint8_t, 16> uuid = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};

struct Core : testing::Test {
    void SetUp() override {
        for (std::size_t i = 0; i < 3; ++i)
            weft_packet_init(packet(i), &cursor, uuid.data(), 7, i, sizeof(weft_packet), step_bytes);
        weft_cursor_attach(&cursor, packet(0));
    }
    weft_packet* packet(std::size_t index) { return reinterpret_cast<weft_packet*>(&memory[index * step_bytes]); }

    alignas(weft_packet) std::array<unsigned char, 3 * step_bytes> memory{};
    weft_cursor cursor{.time = 100};
};

TEST_F(Core, AnEventIsNotInThePacketUntilItIsCommitted) {
    const unsigned char* end = weft_put(weft_cursor_begin(&cursor, 513, 150), "abc", 3);
    EXPECT_EQ(packet(0)->content_bits, 80 * 8);
    EXPECT_EQ(packet(0)->time_end, 100);

    weft_cursor_commit(&cursor, end);
    EXPECT_EQ(packet(0)->content_bits, (80 + 10 + 3) * 8);
    EXPECT_EQ(packet(0)->time_begin, 100);
    EXPECT_EQ(packet(0)->time_end, 150);
    std::uint16_t id = 0;
    std::uint64_t time = 0;
    std::memcpy(&id, &memory[80], sizeof id);
    std::memcpy(&time, &memory[82], sizeof time);
    EXPECT_EQ(id, 513);
    EXPECT_EQ(time, 150);
    EXPECT_EQ(std::memcmp(&memory[90], "abc", 3), 0);
}

TEST_F(Core, AnEventMayEndExactlyAtTheEndOfThePacket) {
    EXPECT_TRUE(weft_cursor_fits(&cursor, step_bytes - 80 - 10));
    EXPECT_FALSE(weft_cursor_fits(&cursor, step_bytes - 80 - 10 + 1));
    const weft_cursor without_packet{};
    EXPECT_FALSE(weft_cursor_fits(&without_packet, 0));
}

TEST_F(Core, WideningLeavesOneMagicNumber) {
    weft_packet_widen(packet(0), step_bytes, memory.size());
    EXPECT_EQ(packet(0)->total_bits, memory.size() * 8);
    EXPECT_THAT((std::array{packet(0)->magic, packet(1)->magic, packet(2)->magic}),
                testing::ElementsAre(0xC1FC1FC1, 0, 0));
}

TEST_F(Core, DiscardsAreARunningTotal) {
    cursor.time = 120;
    weft_cursor_discard(&cursor);
    weft_cursor_discard(&cursor);
    EXPECT_EQ(packet(0)->events_discarded, 2);
    EXPECT_EQ(packet(0)->time_end, 120);
    weft_packet_init(packet(1), &cursor, uuid.data(), 7, 1, sizeof(weft_packet), step_bytes);
    EXPECT_EQ(packet(1)->events_discarded, 2);
}

TEST(CoreSource, IsFreestandingC99) {
    WEFT_NEEDS_PROGRAM("gcc");
    const TemporaryFolder folder;
    std::string compilers_headers = run({"gcc", "-print-file-name=include"}).out;
    compilers_headers.pop_back();
    const std::string source = WEFT_SOURCE_DIR;
    const Outcome compiled = run({"gcc", "-std=c99", "-pedantic-errors", "-O2", "-ffreestanding",
                                  "-fno-stack-protector", "-nostdinc", "-isystem", compilers_headers, "-I",
                                  source + "/include", "-c", source + "/src/core/packet.c", "-o", folder / "packet.o"});
    ASSERT_EQ(compiled.status, 0) << compiled.err;
    EXPECT_EQ(run({"nm", "--undefined-only", folder / "packet.o"}).out, "");
}

}  // namespace
}  // namespace weft::test
