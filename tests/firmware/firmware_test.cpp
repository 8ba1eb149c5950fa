// The firmware writer from its source to `weft print`: as a process with a pretended board, and in QEMU.

#include <fcntl.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "import/imported.hpp"

namespace weft::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const std::string target_folder = WEFT_SOURCE_DIR "/tests/firmware/target";
const std::string host = WEFT_C_COMPILER " " WEFT_SANITIZER_FLAG " -pthread";
const std::string big_endian = "arm-none-eabi-gcc -mbig-endian -march=armv7-a -marm -ffreestanding -nostdlib";
const std::string magic = "\xC1\x1F\xFC\xC1";

// A scenario of target/scenarios.c, built and run.
struct Target {
    explicit Target(const std::string& scenario, const std::string& flags = "", const std::string& compiler = host,
                    const std::string& memory = "") {
        const Outcome built = shell(
            target_folder, compiler + " -std=c99 -O1 -Wall -Wextra -pedantic -Werror -DSCENARIO=" + scenario + " " +
                               flags + R"( -I "$WEFT/include" -I . *.c "$WEFT"/src/core/*.c -o ')" + elf + "'");
        EXPECT_EQ(built.status, 0) << built.err;
        write_file(folder / "memory", memory);
        const std::string emulator = compiler == big_endian ? "qemu-armeb " : "";
        const Outcome ran = shell(folder.path(), emulator + "./firmware.elf <memory");
        EXPECT_EQ(ran.status, 0) << ran.err;
        capture = ran.out;
    }

    Imported import(const std::string& bytes) const { return {"firmware", bytes, {"--elf", elf}}; }
    Imported import() const { return import(capture); }

    TemporaryFolder folder;
    std::string elf = folder / "firmware.elf", capture;
};

std::vector<std::uint64_t> numbers_of(const Lines& events, std::uint64_t cpu = 0) {
    std::vector<std::uint64_t> numbers;
    for (const std::string& event : events) {
        EXPECT_EQ(number_after(event, "["), number_after(event, " at = ")) << event;
        if (number_after(event, "cpu_id = ") == cpu) numbers.push_back(number_after(event, "number = "));
    }
    return numbers;
}

std::vector<std::uint64_t> count(std::uint64_t first, std::uint64_t end) {
    std::vector<std::uint64_t> numbers;
    while (first < end) numbers.push_back(first++);
    return numbers;
}

// 19 `count` events of 22 bytes fill a packet of 512. Of 1,000 in a ring of 4, the last 3 packets and 12 events remain.
constexpr std::uint64_t oldest_in_ring = 1000 - 3 * 19 - 12;

void expect_all_fields(const Target& target) {
    const Imported imported = target.import();
    EXPECT_EQ(imported.status, 0);
    EXPECT_EQ(imported.err, "");
    Lines events = imported.events();
    for (std::string& event : events) event.erase(0, 23).erase(event.find("{ cpu_id"), 16);
    EXPECT_THAT(
        events,
        ElementsAre(R"(no fields: "none": { })",
                    "integers: { a = -128, b = -32768, c = -2147483648, d = -9223372036854775808, e = 255, f = 258, "
                    "g = 16909060, h = 18446744073709551615, i = 0xAB, j = 0xABCD, k = 0xABCDEF01, "
                    R"(l = 0x123456789ABCDEF, m = 0x0, n = ( "true" : container = 1 ), )"
                    R"(o = ( "reverse" : container = -1 ), p = ( "beyond_8_bits" : container = 1000 ) })",
                    "reals: { stream = 1.5, event = -0.25 }", R"(note: { text = "" })", R"(note: { text = "hé" })",
                    "lists: { pair = [ [0] = -2, [1] = 258 ], items_length_ = 2, items = [ [0] = 1, [1] = 16909060 ], "
                    "items_length = 7, raw_length = 2, raw = [ [0] = 0x1, [1] = 0xFF ] }",
                    "lists: { pair = [ [0] = -2, [1] = 258 ], items_length_ = 0, items = [ ], items_length = 7, "
                    "raw_length = 0, raw = [ ] }",
                    "detail: { evaluations = 1 }", "count: { number = 1, at = 1 }"));
    EXPECT_THAT(run({weft_command, "info", "--json", imported.trace}).out, HasSubstr(R"("a \"test\" \\ }; board\n")"));
    imported.expect_read_alike();
}

void expect_true_times(const Imported& imported, std::uint64_t cpus) {
    EXPECT_EQ(imported.status, 0);
    EXPECT_EQ(imported.err, "");
    const Lines events = imported.events();
    std::vector<std::uint64_t> all;
    for (std::uint64_t cpu = 0; cpu < cpus; ++cpu) {
        const std::vector<std::uint64_t> numbers = numbers_of(events, cpu);
        EXPECT_THAT(numbers, testing::Not(IsEmpty()));
        all.insert(all.end(), numbers.begin(), numbers.end());
    }
    std::sort(all.begin(), all.end());
    EXPECT_EQ(all, count(0, 600));
    imported.expect_read_alike();
}

TEST(Firmware, RecordsEveryKindOfField) { expect_all_fields(Target{"fields"}); }

TEST(Firmware, IsReadAlikeFromABigEndianTarget) {
    WEFT_NEEDS_PROGRAM("arm-none-eabi-gcc");
    WEFT_NEEDS_PROGRAM("qemu-armeb");
    const Target target{"fields", "", big_endian};
    EXPECT_EQ(target.capture.substr(0, 4), "\xC1\xFC\x1F\xC1");
    expect_all_fields(target);
    expect_true_times({"firmware", Target{"wraps", "-DWEFT_CPUS=3 -DWEFT_CLOCK_BITS=24", big_endian}.capture}, 3);
    EXPECT_EQ(numbers_of(Target{"ring", "-DWEFT_RING=1", big_endian}.import().events()), count(oldest_in_ring, 1000));
}

TEST(Firmware, WidensCountersOfAnyWidthOnAllCpus) {
    for (const auto& [bits, hz, cpus] : {std::tuple{8, 1000, 1},
                                         {16, 32768, 3},
                                         {32, 168'000'000, 1},
                                         {40, 1'000'000'000, 2},
                                         {64, 2'000'000'000, 4}}) {
        const std::string flags = "-DWEFT_CLOCK_BITS=" + std::to_string(bits) +
                                  " -DWEFT_CLOCK_HZ=" + std::to_string(hz) + " -DWEFT_CPUS=" + std::to_string(cpus);
        SCOPED_TRACE(flags);
        const Imported imported{"firmware", Target{"wraps", flags}.capture};
        expect_true_times(imported, cpus);
        EXPECT_THAT(read_file(imported.trace + "/metadata"), HasSubstr("freq = " + std::to_string(hz) + ";"));
    }
}

TEST(Firmware, LeavesOutLevelsThatAreNotCompiled) {
    const Lines events = Target{"fields", "-DWEFT_COMPILED_LEVEL=WEFT_LEVEL_INFO"}.import().events();
    ASSERT_EQ(events.size(), 8);
    EXPECT_THAT(events.back(), HasSubstr("number = 0"));
    EXPECT_EQ(Target("fields", "-DWEFT_DISABLE").capture, "");
}

TEST(Firmware, CountsEveryDrop) {
    WEFT_NEEDS_PROGRAM("babeltrace2");
    const Imported imported = Target{"drops"}.import();
    EXPECT_EQ(imported.status, 0);
    std::vector<std::uint64_t> expected = count(0, 4 * 19);
    for (const std::uint64_t number : count(100, 100 + 3 * 19)) expected.push_back(number);
    EXPECT_EQ(numbers_of(imported.events()), expected);
    std::uint64_t dropped = 0;
    for (const Loss& loss : imported.losses()) dropped += loss.events;
    EXPECT_EQ(dropped, 206 - expected.size());
    EXPECT_THAT(imported.out, HasSubstr("discarded " + std::to_string(dropped)));
    imported.expect_read_alike();
}

TEST(Firmware, LosesNothingUnnoticedWhileAnotherCpuDrains) {
    const Imported imported = Target{"threads", "-DWEFT_CPUS=3 -DWEFT_CLOCK_BITS=64"}.import();
    EXPECT_EQ(imported.status, 0) << imported.err;
    const Lines events = imported.events();
    for (const std::uint64_t cpu : {0, 1, 2}) EXPECT_GE(numbers_of(events, cpu).size(), 4 * 19);
    std::string summary = imported.out;
    std::erase(summary, ',');  // between thousands
    const bool has_drops = summary.find("discarded") != std::string::npos;
    EXPECT_EQ(events.size() + (has_drops ? number_after(summary, "discarded ") : 0), 3 * 2000) << imported.out;
}

TEST(Firmware, JoinsWhatWasSentAndWhatIsStillInMemory) {
    const Imported imported = Target{"transfers"}.import();
    EXPECT_EQ(imported.err, "");
    EXPECT_EQ(numbers_of(imported.events()), count(0, 60));
}

TEST(Firmware, NeedsNoLibraryOnAnyProcessor) {
    WEFT_NEEDS_PROGRAM("arm-none-eabi-gcc");
    Lines compilers = {"arm-none-eabi-gcc -mcpu=cortex-m0 -mthumb -Os -DWEFT_SEND_TEXT=1 -DWEFT_CPUS=3",
                       "arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -O3 -DWEFT_CLOCK_BITS=48 -DWEFT_CPUS=2",
                       "arm-none-eabi-gcc -mcpu=cortex-m0 -mthumb -O0 -DWEFT_RING=1"};
    if (is_installed("clang")) compilers.push_back("clang --target=riscv32 -march=rv32imc -Os");
    for (const std::string& compiler : compilers) {
        const TemporaryFolder folder;
        const Outcome needs = shell(
            folder.path(),
            compiler + R"( -std=c99 -pedantic -Wall -Wextra -Wconversion -Werror -ffreestanding -I "$WEFT/include" )"
                       R"(-I "$WEFT/tests/firmware/target" -c "$WEFT"/src/core/*.c && )"
                       R"(nm -u *.o | awk '$1 == "U" && $2 !~ /^weft_/')");
        EXPECT_EQ(needs.err, "") << compiler;
        EXPECT_EQ(needs.out, "") << compiler;
    }
}

TEST(Ring, KeepsTheLastPacketsOfEachCpu) {
    for (const char* scenario : {"ring", "ring_over_link"}) {
        const Target target{scenario, "-DWEFT_RING=1 -DWEFT_CPUS=2"};
        const Imported imported = target.import(std::string(1001, '\xFF') + target.capture + std::string(77, '\0'));
        EXPECT_EQ(imported.status, 0);
        EXPECT_THAT(imported.err, HasSubstr("packets 0 to 48 of CPU 1 are no longer in memory"));
        for (const std::uint64_t cpu : {0, 1})
            EXPECT_EQ(numbers_of(imported.events(), cpu), count(oldest_in_ring, 1000));
        imported.expect_read_alike();
    }
}

TEST(Ring, IsWholeAfterAFaultWithinAnEvent) {
    const Imported imported = Target{"fault_within_event", "-DWEFT_RING=1"}.import();
    EXPECT_EQ(imported.status, 0);
    EXPECT_EQ(numbers_of(imported.events()), count(oldest_in_ring, 1000));
}

TEST(Ring, IsWholeWhereverTheProgramStops) {
    const Target target{"fault_anywhere", "-DWEFT_RING=1"};
    constexpr std::size_t dump_bytes = 4 * 512;
    ASSERT_EQ(target.capture.size(), 100 * dump_bytes);
    for (std::size_t at = 0; at < target.capture.size(); at += dump_bytes) {
        const Imported imported = target.import(target.capture.substr(at, dump_bytes));
        ASSERT_EQ(imported.status, 0) << imported.err;
        const std::vector<std::uint64_t> numbers = numbers_of(imported.events());
        ASSERT_GE(numbers.size(), 3 * 19);
        EXPECT_EQ(numbers, count(numbers.front(), numbers.back() + 1));
    }
}

TEST(Ring, OutlivesAResetWithoutMixingIntoTheNextRun) {
    const std::string flags = R"(-DWEFT_RING=1 -DWEFT_MEMORY_SECTION='".bss.kept"')";
    const Target target{"after_reset", flags, host, Target{"ring", flags}.capture};
    const Imported imported = target.import();
    EXPECT_EQ(imported.status, 0);
    const auto events_of = [&](const std::string& name) {
        return numbers_of(lines_of(run({weft_command, "--clock-cycles", imported.trace + name}).out));
    };
    EXPECT_EQ(events_of("/run-1"), count(oldest_in_ring, 1000));
    EXPECT_EQ(events_of("/run-2"), count(0, 5));
}

TEST(Capture, OfTextSurvivesATerminalLogger) {
    const std::string log = Target{"wraps", "-DWEFT_SEND_TEXT=1 -DWEFT_CPUS=2"}.capture;
    const Imported clean{"firmware", log};
    expect_true_times(clean, 2);

    std::string logged = "\xEF\xBB\xBF", wide = "\xFF\xFE";
    for (const std::string& line : lines_of(log)) logged += "\x1b[2m[12:00:01.5]\x1b[0m " + line + "\r\nother task\n";
    for (const char c : log) wide += {c, '\0'};
    for (const std::string& variant : {logged, wide}) EXPECT_EQ(Imported("firmware", variant).events(), clean.events());

    Lines lines = lines_of(log);
    std::string spoilt;
    const auto is_head = [](const std::string& line) { return line.starts_with("[weft:wR/8w"); };
    const auto head = std::find_if(lines.begin(), lines.end(), is_head) - lines.begin();
    lines.erase(lines.begin() + head + 4);
    for (const std::string& line : lines) spoilt += line + '\n';
    const Imported damaged{"firmware", spoilt};
    EXPECT_EQ(damaged.status, 1);
    EXPECT_THAT(damaged.err,
                HasSubstr("input:" + std::to_string(head + 1) + ":1: error: packet 0 of CPU 0 has a wrong"));
}

// One capture, for the tests that damage it.
struct Chatter {
    static const Chatter& get() {
        static const Chatter chatter;
        return chatter;
    }
    std::size_t any_offset() const { return *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, capture.size())); }

    Target target{"chatter"};
    std::string capture = target.capture;
    Lines events = target.import().events();
};

RC_GTEST_PROP(Capture, GivesEveryWholeEventBeforeACut, ()) {
    const Chatter& chatter = Chatter::get();
    const std::size_t cut = chatter.any_offset();
    // Events have 10 bytes of header and lie back to back after a packet's head.
    std::size_t whole = 0, at = 0;
    for (; whole < chatter.events.size(); ++whole) {
        if (const std::size_t head = chatter.capture.find(magic, at); head < at + 4) at = head + 84;
        at += 10 + (whole % 2 == 0 ? 12 : 24 - whole / 2 % 16);
        if (at > cut) break;
    }
    const Imported imported = chatter.target.import(chatter.capture.substr(0, cut));
    RC_ASSERT(imported.events() == Lines(chatter.events.begin(), chatter.events.begin() + whole));
    const bool is_between_packets = cut != 0 && cut - chatter.capture.rfind(magic, cut) < 8;
    RC_ASSERT(imported.status == (is_between_packets && whole != 0 ? 0 : 1));
}

RC_GTEST_PROP(Capture, LosesNothingToLinesThatArePrintedWithinPackets, ()) {
    const Chatter& chatter = Chatter::get();
    const std::size_t first = chatter.any_offset(), second = first + *rc::gen::inRange<std::size_t>(0, 300);
    std::string capture = chatter.capture;
    for (const std::size_t at : {std::min(second, capture.size()), first}) {
        RC_PRE(at - capture.rfind(magic, at) >= 8);
        capture.insert(at, "\x1b[31mbattery low\x1b[0m\r\n");
    }
    const Imported imported = chatter.target.import(capture);
    RC_ASSERT(imported.err == std::string{});
    RC_ASSERT(imported.events() == chatter.events);
}

TEST(Capture, LosesNothingToAShortLineWithinAHead) {
    const Chatter& chatter = Chatter::get();
    for (std::size_t at = 8; at <= 84; at += 4) {
        const Imported imported = chatter.target.import(std::string{chatter.capture}.insert(at, "OK\r\n"));
        EXPECT_EQ(imported.err, "") << at;
        EXPECT_EQ(imported.events(), chatter.events) << at;
    }
}

TEST(Capture, LosesNothingToATaskThatPrintsAllTheTime) {
    const Target target{"transfers"};
    const std::size_t sent = target.capture.size() - 4 * 512;  // the rest is a dump, which has no checksums
    std::string capture = target.capture.substr(0, sent);
    const Lines expected = target.import(capture).events();
    for (std::size_t at = sent - 1; at > 97; at -= 97) {
        if (at - capture.rfind(magic, at) >= 8) capture.insert(at, "tick " + std::to_string(at) + "\r\n\r\n");
    }
    const Imported imported = target.import(capture);
    EXPECT_EQ(imported.err, "");
    EXPECT_EQ(imported.events(), expected);
}

TEST(Capture, LosesNothingToAConsoleThatMakesCrlfOfLineFeeds) {
    const Chatter& chatter = Chatter::get();
    std::string capture;
    for (const char c : chatter.capture) capture += c == '\n' ? "\r\n" : std::string{c};
    const Imported imported = chatter.target.import(capture);
    EXPECT_EQ(imported.err, "");
    EXPECT_EQ(imported.events(), chatter.events);
}

RC_GTEST_PROP(Capture, ThatIsDamagedCostsOnePacketAndInventsNothing, (bool loses_bytes)) {
    const Chatter& chatter = Chatter::get();
    const std::size_t at = chatter.any_offset();
    // Without more bytes after it, a last packet that has lost some is a cut one, whose checksum cannot be tried.
    std::string capture = chatter.capture + "the end of the run";
    if (loses_bytes) {
        capture.erase(at, *rc::gen::inRange<std::size_t>(1, 9));
    } else {
        capture[at] = static_cast<char>(capture[at] ^ 1 << *rc::gen::resize(100, rc::gen::inRange(0, 8)));
    }
    const Imported imported = chatter.target.import(capture);
    const Lines events = imported.events();
    RC_ASSERT(std::includes(chatter.events.begin(), chatter.events.end(), events.begin(), events.end()));
    const std::size_t packets_hit = chatter.capture.find(magic, at + 1) < at + 8 ? 2 : 1;
    RC_ASSERT(events.size() + packets_hit * 20 >= chatter.events.size());
    // Nothing tells of a first or last packet whose signature is gone.
    const std::size_t last = chatter.capture.rfind(magic);
    if (events != chatter.events && at >= 8 && (at + 8 < last || at >= last + 8)) RC_ASSERT(imported.status == 1);
}

TEST(Capture, InventsNoEventWhereAValueLooksLikeAHeader) {
    const Chatter& chatter = Chatter::get();
    // Read as `integers`, event 81 ends where the field `at` of a later one passes for a time.
    std::string capture = chatter.capture;
    capture[capture.find(std::string{"\x34\x03\0\0\0\0\0\0\x51", 9}) - 2] = 2;
    const Imported imported = chatter.target.import(capture);
    EXPECT_THAT(imported.err, HasSubstr("wrong checksum; its first 8 events are kept"));
    EXPECT_THAT(imported.events(), testing::IsSubsetOf(chatter.events));
}

TEST(Capture, ThatStartsLateIsNoDamage) {
    const Chatter& chatter = Chatter::get();
    const Imported imported = chatter.target.import(chatter.capture.substr(700));
    EXPECT_EQ(imported.status, 0);
    EXPECT_THAT(imported.err, HasSubstr("warning: packets 0 to 1 of CPU 0 are from before the capture"));
    EXPECT_EQ(imported.events().back(), chatter.events.back());
}

TEST(Capture, OfTwoRunsGivesTwoTraces) {
    const Chatter& chatter = Chatter::get();
    const Imported imported = chatter.target.import(chatter.capture + "reset\n" + chatter.capture);
    EXPECT_EQ(imported.status, 0);
    EXPECT_THAT(imported.out, HasSubstr("run-1 to run-2"));
    for (const char* name : {"/run-1", "/run-2"})
        EXPECT_EQ(lines_of(run({weft_command, "--clock-cycles", "--no-delta", imported.trace + name}).out),
                  chatter.events);
}

TEST(Capture, IsNeverDecodedByOtherDeclarations) {
    const Chatter& chatter = Chatter::get();
    const std::string declarations = read_file(target_folder + "/weft_events.def");
    for (const auto& [from, to] : std::map<std::string, std::string>{
             {"uint32, number", "int32, number"},
             {R"("note")", R"("nota")"},
             {"stop, 0", "stop, 1"},
             {"pair, 2", "pair, 3"},
             {"WEFT_FIELD(int8, a), WEFT_FIELD(int16, b)", "WEFT_FIELD(int16, b), WEFT_FIELD(int8, a)"}}) {
        const TemporaryFolder folder;
        write_file(folder / "weft_events.def",
                   std::string{declarations}.replace(declarations.find(from), from.size(), to));
        const Outcome built = shell(folder.path(), WEFT_C_COMPILER R"( -I . -I "$WEFT/tests/firmware/target" \
            -I "$WEFT/include" -c "$WEFT/src/core/firmware_events.c" -o other.o)");
        ASSERT_EQ(built.status, 0) << built.err;
        const Imported imported{"firmware", chatter.capture, {"--elf", folder / "other.o"}};
        EXPECT_EQ(imported.status, 1);
        EXPECT_THAT(imported.err, HasSubstr("written with another weft_events.def")) << to;
        EXPECT_THAT(imported.events(), IsEmpty());
    }
}

// The port is a pseudo-terminal. The padding is more than it holds, so the capture has been read at the signal.
TEST(Capture, OfASerialPortLosesNoByteAndLeavesThePortAsItWas) {
    const Chatter& chatter = Chatter::get();
    const TemporaryFolder folder;
    const int target = posix_openpt(O_RDWR | O_NOCTTY);
    ASSERT_EQ(unlockpt(target), 0);
    write_file(folder / "sent", "\3\4\21\23\r\177" + chatter.capture + std::string(1 << 20, ' '));
    write_file(folder / "script", replaced(span_with("firmware.md", "stty"), "/dev/ttyUSB0", "$1") + R"(
        before=$(stty -F $1 -g)
        weft import firmware --elf "$3" --output trace $1 &
        until stty -F $1 -a | grep -q -- '-icanon .*-echo '; do sleep 0.05; done
        cat sent >&$2; kill -INT $!; wait $!
        test $(stty -F $1 -g) = $before)");
    const Outcome imported = shell(folder.path(), std::string{"timeout 60 bash -e script "} + ptsname(target) + " " +
                                                      std::to_string(target) + " '" + chatter.target.elf + "'");
    close(target);
    EXPECT_EQ(imported.status, 0) << imported.err;
    EXPECT_EQ(lines_of(run({weft_command, "--clock-cycles", "--no-delta", folder / "trace"}).out),
              chatter.target.import().events());
}

TEST(Capture, SaysWhatIsMissing) {
    const Chatter& chatter = Chatter::get();
    EXPECT_THAT(Imported("firmware", chatter.capture).err, HasSubstr("give the firmware's ELF file with --elf"));
    EXPECT_THAT(chatter.target.import("only text\n").err, HasSubstr("holds no packet"));
    EXPECT_THAT(Imported("firmware", chatter.capture, {"--elf", "/bin/sh"}).err, HasSubstr("holds no description"));
    std::string heads;
    for (int i = 0; i < 30'000; ++i) heads += chatter.capture.substr(0, 84);
    EXPECT_THAT(chatter.target.import(heads).err, HasSubstr("limit of 20,000"));

    // A description of 400 events that each use a set of 400 labels.
    using namespace std::string_literals;
    std::string description =
        "\xBE\x81\x5C\xDE"
        "Wft1....\0\0\1\0"s;
    for (int i = 0; i < 400; ++i)
        description +=
            "\1\6e\0"
            "\2\0\0\1\1\0f\0s\0"
            "\3........s\0l\0"s;
    description.resize(1 << 16);
    const TemporaryFolder folder;
    write_file(folder / "labels", description);
    EXPECT_THAT(Imported("firmware", "", {"--elf", folder / "labels"}).err, HasSubstr("limit of 100,000"));
}

TEST(Firmware, TheImportOfAPrivateCaptureIsPrivate) {
    const Target target{"fields"};
    const Outcome modes = shell(target.folder.path(), R"(umask 22; chmod 755 . firmware.elf; ./firmware.elf >open
        cp open own; chmod 600 own
        for input in open own; do
            weft import firmware --elf firmware.elf -o by-name-$input $input
            weft import firmware --elf firmware.elf -o by-input-$input - <$input
        done >/dev/null
        stat -c %a by-*-open/metadata by-*-own by-*-own/metadata | xargs)");
    EXPECT_EQ(modes.out, "644 644 700 700 600 600\n") << modes.err;
}

}  // namespace
}  // namespace weft::test
