// The example for a Cortex-M in QEMU, and the manual's pages on firmware.
#include <gmock/gmock.h>

#include <map>

#include "import/imported.hpp"
#include "support/manual.hpp"

namespace weft::test {
namespace {

using testing::HasSubstr;

// A copy of the example, which a test may change before it runs.
struct Example : testing::Test {
    void SetUp() override {
        WEFT_NEEDS_PROGRAM("arm-none-eabi-gcc");
        WEFT_NEEDS_PROGRAM("qemu-system-arm");
        std::filesystem::copy(WEFT_SOURCE_DIR "/examples/firmware", folder / "source");
    }

    // Replaces the text from `from` up to `to`.
    void change(const char* file, const std::string& from, const std::string& to, const std::string& with) const {
        std::string text = read_file(folder / "source" / file);
        const std::size_t start = text.find(from);
        write_file(folder / "source" / file, text.replace(start, text.find(to, start) - start, with));
    }

    // As an RTOS does when its scheduler starts.
    void reload_systick(const std::string& ticks_per_second) const {
        change("main.c", "task_create(", "task_create(",
               "SYSTICK->reload = BOARD_HZ / " + ticks_per_second + " - 1; SYSTICK->value = 0;");
    }

    Imported run_it() const {
        const Outcome ran = shell(folder.path(), R"(make -sf source/Makefile WEFT="$WEFT" serial.bin)");
        EXPECT_EQ(ran.status, 0);
        EXPECT_EQ(ran.err, "");
        return {"firmware", read_file(folder / "serial.bin"), {"--elf", folder / "stream.elf"}};
    }

    // A timer wakes the sensor each 250,000 cycles, and that takes about as long each time.
    static void expect_samples_on_time(const Imported& imported) {
        EXPECT_EQ(imported.err, "");
        std::vector<std::uint64_t> cycles;
        for (const std::string& event : imported.events()) {
            if (event.find(" sample: ") != std::string::npos) cycles.push_back(number_after(event, "["));
        }
        ASSERT_EQ(cycles.size(), 100);
        for (std::size_t i = 0; i < cycles.size(); ++i) EXPECT_EQ((cycles[i] - cycles[0] + 500) / 1000, 250 * i) << i;
    }

    TemporaryFolder folder;
};

TEST_F(Example, RunsOnACortexM) {
    const Imported imported = run_it();
    std::map<std::string, std::uint64_t> counts;
    for (const std::string& event : imported.events()) ++counts[event.substr(23, event.find(": ") - 23)];
    const std::map<std::string, std::uint64_t> expected = {{"boot", 1},
                                                           {"rtos:interrupt_enter", 100},
                                                           {"rtos:interrupt_exit", 100},
                                                           {"sample", 100},
                                                           {"filtered", 25},
                                                           {"rtos:task_create", 2},
                                                           {"rtos:task_ready", 125},
                                                           {"rtos:task_switch", 225},
                                                           {"region_enter", 25},
                                                           {"region_exit", 25},
                                                           {"counter", 25}};
    EXPECT_EQ(counts, expected);
    expect_samples_on_time(imported);
    imported.expect_read_alike();

    // The timer wakes the sensor 100 times in a second, and that wakes the filter each fourth time.
    const std::string stats =
        shell(folder.path(), "weft import firmware --elf stream.elf --output run serial.bin && weft stats run").out;
    EXPECT_THAT(stats,
                testing::ContainsRegex("\n  sensor +2 +[0-9.]+ [um]s +0\\.[0-9]% +[0-9.]+ [um]s +9[0-9.]+ ms +100 "));
    EXPECT_THAT(stats, testing::ContainsRegex("\n  filter +1 [^\n]* ms +25 "));
    EXPECT_THAT(stats, testing::ContainsRegex("\n  0 +[0-9.]+ ms +9[0-9.]+ ms +0\\.[0-9]%\n"));
}

TEST_F(Example, KeepsTimeWhenAnRtosReloadsSysTickAndItsOwnCounterWraps) {
    reload_systick("1000");
    change("board.c", "TRACE_TIMER_VALUE = ", ";", "TRACE_TIMER_VALUE = BOARD_HZ / 2");
    expect_samples_on_time(run_it());
}

TEST_F(Example, KeepsTimeWithTheManualsClockOnSysTick) {
    reload_systick("SAMPLE_HZ");  // so that the timer's events stand in for weft_tick()
    change("weft_port.h", "#define WEFT_CLOCK_BITS", "static inline uintptr_t",
           block_with("firmware.md", "period_start"));
    expect_samples_on_time(run_it());
}

TEST(Manual, Firmware) {
    WEFT_NEEDS_PROGRAM("arm-none-eabi-gcc");
    WEFT_NEEDS_PROGRAM("qemu-system-arm");
    const TemporaryFolder folder;
    expect_page_holds("firmware.md", folder);

    const Outcome from_cxx =
        shell(folder.path(), R"(gcc -Wall -Wextra -Werror -I . -I "$WEFT/include" "$WEFT"/src/core/*.c )"
                             "-x c++ main.c -o from_cxx && ./from_cxx");
    EXPECT_EQ(Imported("firmware", from_cxx.out, {"--elf", folder / "from_cxx"}).events().size(), 2) << from_cxx.err;

    // The page has dumped the example's memory after its fault.
    const Imported imported{"firmware", read_file(folder / "ram.bin"), {"--elf", folder / "ring.elf"}};
    imported.expect_read_alike();
    const std::string last = imported.events().back();
    const std::string pc = last.substr(last.find("pc = ") + 5);
    EXPECT_THAT(run({"arm-none-eabi-addr2line", "-fe", folder / "ring.elf", pc.substr(0, pc.find(','))}).out,
                testing::StartsWith("main\n"));
}

TEST(Manual, ADumpFromGdb) {
    for (const char* program : {"arm-none-eabi-gcc", "qemu-system-arm", "gdb-multiarch"}) WEFT_NEEDS_PROGRAM(program);
    const TemporaryFolder folder;
    write_file(folder / "commands", R"(
        target remote | exec qemu-system-arm -M mps2-an385 -display none -serial null -icount shift=5,sleep=off \
            -gdb stdio -S -kernel ring.elf
        break board_print if $_streq(text, "hard fault\r\n")
        continue
        )" + span_with("firmware.md", "dump binary") +
                                        "\nkill\n");
    const Outcome ran = shell(folder.path(), R"(make -sf "$WEFT/examples/firmware/Makefile" ring.elf
        timeout 120 gdb-multiarch -nx -batch -x commands ring.elf)");
    const Imported imported{"firmware", read_file(folder / "ram.bin"), {"--elf", folder / "ring.elf"}};
    ASSERT_EQ(imported.status, 0) << ran.err << imported.err;
    const Lines events = imported.events();
    ASSERT_GT(events.size(), 150);
    EXPECT_THAT(events.back(), HasSubstr(" fault: "));
}

TEST_F(Example, TheTutorialFindsTheLateTask) { expect_page_holds("tutorial-rtos.md", folder); }

TEST(Manual, TheExampleHasTheLineForALinkerScript) {
    EXPECT_THAT(read_file(WEFT_SOURCE_DIR "/examples/firmware/mps2.ld"),
                HasSubstr(block_with("firmware.md", "(INFO)")));
}

TEST(Manual, OwnTracer) {
    const TemporaryFolder folder;
    expect_page_holds("own-tracer.md", folder);
    for (const std::string example : {"smallest", "clock", "packets", "cpu", "names"}) {
        const auto read_with = [&](const std::string& program) {
            // Babeltrace 1.5 adds a process id of 0, and braces for scopes that it shows nothing of.
            const std::string tidy = R"(sed -E 's/(^|\) )0 /\1/; s/\{ \}, //')";
            return shell(folder.path(), "sh pack " + example + " && '" + program + "' trace | " + tidy).out;
        };
        const std::string ours = read_with(weft_command);
        EXPECT_NE(ours, "");
        for (const std::string& program : babeltraces) {
            WEFT_NEEDS_PROGRAM(program);
            EXPECT_EQ(read_with(program), ours) << program;
        }
    }
}

}  // namespace
}  // namespace weft::test
