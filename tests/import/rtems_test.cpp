#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>
#include <zlib.h>

#include <algorithm>
#include <map>
#include <random>

#include "import/imported.hpp"

namespace weft::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// An item's id in versions 9 and 10.
struct Id {
    std::uint32_t in_9, in_10;
};
constexpr Id version{1, 1}, bsp{20, 3}, frequency{44, 4}, per_cpu_count{110, 6}, overflow{112, 8}, head{111}, tail{113},
    processor{118, 9}, processor_maximum{119, 10}, thread_id{277, 11}, thread_name{278, 12}, line{89, 101},
    interrupt_entry{59, 71}, interrupt_exit{60, 72}, thread_create{271, 276}, switch_in{302, 305}, switch_out{303, 306},
    uptime_high{320, 322}, uptime_low{321, 323}, user_0{512, 512};

constexpr std::uint64_t hz = 25'000'000, ns_per_cycle = 40, period = 1 << 22, ring_items = 64;
constexpr std::uint64_t idle = 0x09010001, worker = 0x0A010001;

// Writes a dump as a target would.
struct Recorder {
    explicit Recorder(int record_version = 10, int format = 1, std::uint64_t cpus = 1)
        : is_9{record_version == 9}, is_big{format > 2}, data_bytes{format % 2 == 0 ? 8U : 4U} {
        bytes.assign(4, static_cast<char>(0x11 * format));
        put(0x82E14EC1, 4);
        add(version, record_version).add(processor_maximum, cpus - 1).add(per_cpu_count, ring_items).add(frequency, hz);
        text(bsp, "gr740 \"x\";\n");
    }

    void put(std::uint64_t value, unsigned size) {
        for (unsigned i = 0; i < size; ++i) bytes += static_cast<char>(value >> 8 * (is_big ? size - 1 - i : i));
    }

    Recorder& add(Id id, std::uint64_t data, std::uint64_t cycles = 0) {
        put(cycles % period << 10 | (is_9 ? id.in_9 : id.in_10), 4);
        put(data, data_bytes);
        return *this;
    }

    Recorder& text(Id id, const std::string& text) {
        for (std::size_t at = 0; at < text.size(); at += data_bytes) {
            std::uint64_t data = 0;
            for (const char c : std::string{text.rend() - std::min(at + data_bytes, text.size()), text.rend() - at})
                data = data << 8 | static_cast<unsigned char>(c);
            add(id, data);
        }
        return *this;
    }

    Recorder& anchor(std::uint64_t cycles, std::uint64_t counter) {
        return add(uptime_low, (cycles % hz << 32) / hz, counter).add(uptime_high, cycles / hz, counter);
    }

    bool is_9, is_big;
    unsigned data_bytes;
    std::string bytes;
};

std::string printed(std::uint64_t ns, std::uint64_t cpu, const std::string& name, const std::string& fields) {
    const std::string time = std::to_string(ns);
    return "[" + std::string(20 - time.size(), '0') + time + "] RTEMS " + name + ": { cpu_id = " + std::to_string(cpu) +
           " }, { " + fields + " }";
}

std::string data_field(std::uint64_t data) {
    return (std::ostringstream{} << "data = 0x" << std::hex << std::uppercase << data).str();
}

std::string switch_fields(const std::string& from, std::uint64_t from_tid, const std::string& to,
                          std::uint64_t to_tid) {
    return "prev_comm = \"" + from + "\", prev_tid = " + std::to_string(from_tid) +
           ", prev_prio = 0, prev_state = " + (from_tid == 0 ? "1026" : "0") + ", next_comm = \"" + to +
           "\", next_tid = " + std::to_string(to_tid) + ", next_prio = 0";
}

// A dump of several CPUs, and the truth that it was made from. Each counter has its own phase and wraps every few
// items. Each batch has one anchor, anywhere; before a third of them, items were lost and any time has passed.
class Simulation {
public:
    Simulation(int record_version, int format, std::uint64_t cpus, int rounds)
        : dump{record_version, format, cpus}, random_(record_version * 10 + format), cpus_(cpus) {
        for (std::uint64_t cpu = 0; cpu < cpus; ++cpu) {
            dump.add(thread_id, worker + cpu).text(thread_name, "worker number " + std::to_string(cpu));
            cpus_[cpu] = {.cycles = 1000 * hz + random_() % hz, .phase = random_() % period, .tail = UINT32_MAX - 100};
        }
        for (int round = 0; round < rounds; ++round) {
            for (std::uint64_t cpu = 0; cpu < cpus; ++cpu) add_batch(cpu);
        }
        std::stable_sort(events.begin(), events.end(), [](const std::string& a, const std::string& b) {
            return std::pair{number_after(a, "["), number_after(a, "cpu_id = ")} <
                   std::pair{number_after(b, "["), number_after(b, "cpu_id = ")};
        });
        std::sort(losses.begin(), losses.end());
    }

    Recorder dump;
    Lines events;
    std::vector<Loss> losses;

private:
    struct Cpu {
        std::uint64_t cycles = 0, phase = 0;
        std::uint32_t tail = 0;
        std::optional<std::uint64_t> last_ns;
    };

    void add_batch(std::uint64_t index) {
        Cpu& cpu = cpus_[index];
        const std::uint64_t lost = random_() % 3 == 0 ? 1 + random_() % 5000 : 0;
        dump.add(processor, index);
        if (dump.is_9) dump.add(tail, cpu.tail);
        cpu.tail += static_cast<std::uint32_t>(ring_items - 1 + lost);
        if (dump.is_9) dump.add(head, cpu.tail);
        if (!dump.is_9 && lost != 0) dump.add(overflow, lost);
        if (lost != 0) cpu.cycles += random_() % (100 * period);

        const std::uint64_t anchor_at = random_() % 30;
        for (std::uint64_t step = 0, items = 0; items < ring_items - 1; ++step) {
            cpu.cycles += 1 + random_() % (period - 2);
            if (dump.is_9 && (cpu.cycles + cpu.phase) % period == 0) ++cpu.cycles;  // that would mean no time
            const std::uint64_t ns = cpu.cycles * ns_per_cycle;
            if (step == 0 && lost != 0) losses.push_back({index, lost, cpu.last_ns.value_or(ns), ns});
            items += add_step(index, step == anchor_at ? 0 : items == ring_items - 2 ? 3 : 1 + random_() % 3);
            cpu.last_ns = ns;
        }
    }

    // Returns the number of items.
    std::uint64_t add_step(std::uint64_t cpu, std::uint64_t kind) {
        const std::uint64_t cycles = cpus_[cpu].cycles, counter = cycles + cpus_[cpu].phase;
        const auto expect = [&](const std::string& name, const std::string& fields) {
            events.push_back(printed(cycles * ns_per_cycle, cpu, name, fields));
        };
        const std::uint64_t value = dump.data_bytes == 8 ? random_() : random_() >> 32;
        if (kind == 0) {
            dump.anchor(cycles, counter);
            expect("UPTIME_LOW", data_field((cycles % hz << 32) / hz));
            expect("UPTIME_HIGH", data_field(cycles / hz));
        } else if (kind == 1) {
            const std::uint64_t number = value % cpus_.size();
            dump.add(switch_out, idle + cpu, counter).add(switch_in, worker + number, counter);
            expect("sched_switch", switch_fields("IDLE/" + std::to_string(cpu), 0,
                                                 "worker number " + std::to_string(number), worker + number));
        } else if (kind == 2) {
            dump.add(interrupt_entry, value % 100, counter).add(interrupt_exit, value % 100, counter);
            expect("irq_handler_entry", "irq = " + std::to_string(value % 100) + ", name = \"\"");
            expect("irq_handler_exit", "irq = " + std::to_string(value % 100) + ", ret = 1");
        } else {
            dump.add(user_0, value, counter);
            expect("USER_0", data_field(value));
        }
        return kind == 3 ? 1 : 2;
    }

    std::mt19937_64 random_;
    std::vector<Cpu> cpus_;
};

const Simulation& small() {
    static const Simulation simulation{10, 3, 2, 2};
    return simulation;
}

std::string zlib(const std::string& bytes) {
    uLongf size = compressBound(bytes.size());
    std::string packed(size, '\0');
    compress(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(bytes.data()),
             bytes.size());
    return packed.substr(0, size);
}

std::string filter(const std::string& command, const std::string& input) {
    const TemporaryFolder folder;
    write_file(folder / "input", input);
    return run({"sh", "-c", "<\"$0\" " + command, folder / "input"}).out;
}

std::string console(const std::string& bytes, const std::string& kind = "BASE64") {
    return "*** BEGIN OF TEST ***\n*** BEGIN OF RECORDS " + kind + " ***\n" + filter("base64", bytes) +
           "*** END OF RECORDS " + kind + " ***\n[ RTEMS shutdown ]\n";
}

void expect_refused(const std::string& input, const std::string& message, const Lines& options = {}) {
    const Imported imported{"rtems", input, options};
    EXPECT_EQ(imported.status, 1);
    EXPECT_THAT(imported.err, HasSubstr(message));
    EXPECT_EQ(run({"ls", "-A", imported.folder.path()}).out, "input\n") << message;
}

TEST(Rtems, GivesTheTimesAndLossesThatDumpsOf32CpusWereMadeWith) {
    WEFT_NEEDS_PROGRAM("babeltrace2");
    for (const int record_version : {9, 10}) {
        for (const int format : {1, 2, 3, 4}) {
            SCOPED_TRACE(testing::Message{} << "version " << record_version << ", format " << format);
            const Simulation truth{record_version, format, 32, 3};
            const Imported imported{"rtems", truth.dump.bytes};
            EXPECT_EQ(imported.status, 0);
            EXPECT_EQ(imported.err, "");
            const Lines events = imported.events();
            ASSERT_EQ(events.size(), truth.events.size());
            for (std::size_t i = 0; i < events.size(); ++i) ASSERT_EQ(events[i], truth.events[i]);
            ASSERT_GT(truth.losses.size(), 16);
            EXPECT_EQ(imported.losses(), truth.losses);
            imported.expect_read_alike();
        }
    }
}

TEST(Rtems, WritesOneStreamClassAndTheEnvironmentOfAKernelTrace) {
    const Imported imported{"rtems", small().dump.bytes};
    EXPECT_EQ(run({"ls", "-A", imported.trace}).out, "metadata\nstream-0000000000\nstream-0000000001\n");
    const Lines metadata = lines_of(read_file(imported.trace + "/metadata"));
    EXPECT_EQ(std::count(metadata.begin(), metadata.end(), "stream {"), 1);
    EXPECT_THAT(metadata, testing::IsSupersetOf({R"(    domain = "kernel";)", R"(    tracer_name = "lttng-modules";)",
                                                 "    tracer_major = 2;", "    rtems_frequency = 25000000;",
                                                 R"(    rtems_bsp = "gr740 \"x\";\012";)"}));
    EXPECT_THAT(run({weft_command, "check", imported.trace}).out, HasSubstr("Portability: no findings"));
}

TEST(Rtems, ImportsTheRealSample) {
    const std::string path = WEFT_SAMPLES "/rtems-v9-console.txt";
    if (!std::filesystem::exists(path)) GTEST_SKIP() << path << " is missing";
    const Imported imported{"rtems", read_file(path)};
    EXPECT_EQ(imported.status, 0);
    EXPECT_THAT(imported.err, HasSubstr("no uptime"));
    Lines switches = imported.events();
    std::erase_if(switches, [](const std::string& event) { return event.find("sched_switch") == std::string::npos; });
    ASSERT_EQ(switches.size(), 20);
    EXPECT_EQ(switches[0], printed(249'840'000, 0, "sched_switch", switch_fields("UI1 ", worker, "IDLE/0", 0)));
    EXPECT_THAT(read_file(imported.trace + "/metadata"), HasSubstr(R"(rtems_bsp = "leon3")"));
    imported.expect_read_alike();
}

TEST(Rtems, NamesEventsAsTheTableOfIdsDoes) {
    const std::string path = WEFT_SAMPLES "/rtems-record-ids.tsv";
    if (!std::filesystem::exists(path)) GTEST_SKIP() << path << " is missing";
    for (const int record_version : {9, 10}) {
        const Lines names =
            lines_of(filter("tail -n +2 | cut -f " + std::to_string(record_version - 7), read_file(path)));
        const Lines timed = lines_of(
            filter("tail -n +19 | cut -f 3 | grep -vxE 'INTERRUPT_(ENTRY|EXIT)|.*_SWITCH_.*'", read_file(path)));
        Recorder dump{record_version};
        Lines expected;
        for (const std::string& name : timed) {
            const auto id = static_cast<std::uint32_t>(std::find(names.begin(), names.end(), name) - names.begin());
            dump.add({id, id}, 0, 1);
            expected.push_back(name);
        }
        Lines events = Imported{"rtems", dump.bytes}.events();
        for (std::string& event : events) event = event.substr(29, event.find(':') - 29);
        std::erase(events, "UNRELIABLE_TIME");
        EXPECT_EQ(events, expected);
    }
}

TEST(Rtems, RecognisesEveryWrapper) {
    const std::string& raw = small().dump.bytes;
    const std::string log = console(raw), packed_log = console(zlib(raw), "BASE64 ZLIB");
    std::map<std::string, std::string> inputs = {
        {"zlib", zlib(raw)},
        {"gzip", filter("gzip", raw)},
        {"after a banner", "Connected to target.\n" + raw},
        {"Base64", filter("base64", raw)},
        {"Base64 on one line", filter("base64 -w 0", zlib(raw))},
        {"Base64 in groups", filter("base64 -w 4 | tr '\\n' ' '", raw)},
        {"Base64 of an odd width", filter("base64 -w 70", raw)},
        {"Base64 in a mail", "Here it is:\n\n" + filter("base64", raw) + "\nRegards\n"},
        {"gzip of a log", filter("gzip", log)}};
    for (const auto& [name, command] : std::map<std::string, std::string>{
             {"as it is", "cat"},
             {"CRLF and a BOM", R"(sed '1s/^/\xEF\xBB\xBF/; s/$/\r/')"},
             {"CR", R"(tr '\n' '\r')"},
             {"UTF-16", "iconv -t UTF-16"},
             {"colours", R"(sed 's/.*/\x1b[1;32m&\x1b[0m/')"},
             {"times", R"(awk '{ printf "[%8.3f] %s\n", NR * 300.5, $0 }')"},
             {"syslog", "sed 's/^/Jan  5 10:00:01 board uart0: /'"},
             {"plain numbers", R"(awk '{ print 1700000000 + NR, $0 }')"},
             {"quoted", "sed 's/^/> /'"},
             {"blank lines", "sed G"},
             {"wrapped", "fold -w 64"},
             {"other output", "sed '5a watchdog: kicked\\nall is well'"},
             {"times and other output", "sed '5a all is well' | sed 's/^/10:00:01.123 /'"},
             {"a word after the marker", "sed '2s/$/ ok/'"},
             {"no line feed before", "sed '2s/^/shell> /'"}}) {
        inputs["log, " + name] = filter(command, log);
        inputs["packed log, " + name] = filter(command, packed_log);
    }
    for (const auto& [name, input] : inputs) {
        const Imported imported{"rtems", input};
        EXPECT_EQ(imported.err, "") << name;
        EXPECT_TRUE(imported.events() == small().events) << name;
    }
}

TEST(Rtems, ReadsStandardInputUntilASignal) {
    for (const char* signal : {"INT", "TERM", "HUP"}) {
        SCOPED_TRACE(signal);
        const TemporaryFolder folder;
        write_file(folder / "dump", small().dump.bytes);
        // The pipe stays open. The padding is more than it holds, so the dump has been read when the signal is sent.
        const std::string script = R"(cd "$1"; mkfifo pipe; "$0" import rtems -o trace - <pipe & exec 3>pipe
        cat dump >&3; head -c 1048576 /dev/zero >&3; kill -$2 $!; wait $!)";
        const Outcome imported =
            run({"env", "--default-signal=HUP", "sh", "-c", script, weft_command, folder.path(), signal});
        EXPECT_EQ(imported.status, 0) << imported.err;
        EXPECT_EQ(lines_of(run({weft_command, "--clock-cycles", "--no-delta", folder / "trace"}).out), small().events);
    }
}

TEST(Rtems, GivesEachDumpOfAnInputItsOwnTrace) {
    const std::string& raw = small().dump.bytes;
    for (const std::string& input : {raw + raw, zlib(raw) + zlib(raw), console(raw) + console(zlib(raw))}) {
        const Imported imported{"rtems", input};
        EXPECT_EQ(imported.status, 0);
        for (const char* name : {"/run-1", "/run-2"})
            EXPECT_EQ(lines_of(run({weft_command, "--clock-cycles", "--no-delta", imported.trace + name}).out),
                      small().events);
    }
}

// An anchor, then events that count up.
Recorder counting(std::uint64_t events) {
    Recorder dump;
    dump.anchor(hz, 0);
    for (std::uint64_t i = 0; i < events; ++i) dump.add(user_0, i, i * 1000);
    return dump;
}

RC_GTEST_PROP(Rtems, GivesAllThatIsWholeOfACutDump, (bool is_log)) {
    static const std::string raw = counting(200).bytes, log = console(raw);
    static const Lines all = Imported{"rtems", raw}.events();
    const std::size_t start = counting(0).bytes.size();
    const std::size_t cut = *rc::gen::resize(100, rc::gen::inRange(start, raw.size()));
    const std::size_t digits = (cut * 4 + 2) / 3;
    const Imported imported{"rtems",
                            is_log ? log.substr(0, log.find("ERER") + digits + digits / 76) : raw.substr(0, cut)};
    RC_ASSERT(imported.events() == Lines(all.begin(), all.begin() + 2 + (cut - start) / 8));
    RC_ASSERT(imported.status == (is_log || cut % 8 != 0 ? 1 : 0));
}

TEST(Rtems, KeepsWhatComesBeforeDamage) {
    const std::string raw = counting(2000).bytes, packed = zlib(raw);
    const Lines all = Imported{"rtems", raw}.events();
    for (const auto& [input, message] : std::map<std::string, std::string>{
             {packed.substr(0, packed.size() / 2), "input: error: the compressed dump is cut short"},
             {filter("sed '100s/.//'", console(raw)), "input:100:1: error: this line of the dump has lost"},
             {filter("sed '100s/./?/30'", console(raw)), "input:100:1: error: this line of the dump has lost"},
             {counting(700).add(processor_maximum, 0).add(user_0, 9).bytes, "PROCESSOR_MAXIMUM comes a second time"},
             {counting(700).add(processor, 1).add(user_0, 9).add(processor, 0).add(user_0, 700, 700'000).bytes,
              "byte 5680: error: PROCESSOR 1 is above PROCESSOR_MAXIMUM"}}) {
        const Imported imported{"rtems", input};
        EXPECT_EQ(imported.status, 1);
        EXPECT_THAT(imported.err, HasSubstr(message));
        const Lines events = imported.events();
        ASSERT_GT(events.size(), 600) << message;
        EXPECT_TRUE(events == Lines(all.begin(), all.begin() + events.size())) << message;
    }
}

RC_GTEST_PROP(Rtems, WritesAFlawlessTraceOrNoneWhateverTheDamage, ()) {
    std::string bytes = small().dump.bytes;
    for (int count = *rc::gen::inRange(1, 60); count > 0; --count)
        bytes[*rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, bytes.size()))] =
            *rc::gen::resize(100, rc::gen::arbitrary<char>());
    const Imported imported{"rtems", bytes};
    RC_ASSERT(imported.status == (imported.err.find("error: ") == std::string::npos ? 0 : 1));
    if (std::filesystem::exists(imported.trace))
        RC_ASSERT(run({weft_command, "check", "--strict", imported.trace}).status == 0);
}

TEST(Rtems, RefusesWhatItCannotRead) {
    const std::string header = Recorder{}.bytes.substr(0, 8);
    const auto starting = [&](std::size_t items) {
        Recorder dump;
        dump.bytes.resize(8 + 8 * items);
        return dump;
    };
    expect_refused("", "the dump is empty");
    expect_refused("hello\n", "this is no RTEMS record dump");
    expect_refused(header.substr(0, 6), "cut within its header");
    expect_refused(header, "ends before its first item");
    expect_refused("\x11\x11\x11\x11\x82\xE1\x4E\xC1", "magic number");
    expect_refused(Recorder{11}.bytes, "byte 8: error: record version 11 is unknown; Weft reads versions 9");
    expect_refused(starting(0).add(frequency, 1).bytes, "does not start with its VERSION");
    expect_refused(starting(1).add(per_cpu_count, 8).bytes, "PER_CPU_COUNT comes before PROCESSOR_MAXIMUM");
    expect_refused(starting(3).add(user_0, 1, 1).bytes, "an event comes before FREQUENCY");
    expect_refused(starting(3).add(frequency, 0).bytes, "FREQUENCY is 0");
    expect_refused(Recorder{10, 2, std::uint64_t{1} << 40}.bytes, "limit of 1,024 CPUs");
    expect_refused(zlib(header + std::string(20 << 20, '\0')), "unpacks to more than the limit");
    expect_refused(small().dump.bytes, "/bin/: ", {"--elf", "/bin/"});
}

TEST(Rtems, NeverOverwrites) {
    const Imported first{"rtems", small().dump.bytes};
    const std::string metadata = read_file(first.trace + "/metadata");
    for (const std::string& output : {first.trace, first.trace + "/", first.trace + "/metadata"}) {
        const Outcome again = run({weft_command, "import", "rtems", "--output", output, first.folder / "input"});
        EXPECT_EQ(again.status, 1);
        EXPECT_THAT(again.err, HasSubstr(output.ends_with("metadata") ? "inside a trace" : "is never replaced"));
    }
    const Imported other{"rtems", counting(1).bytes};
    EXPECT_EQ(run({weft_command, "repair", "--force", "--output", first.trace, other.trace}).status, 1);
    EXPECT_EQ(read_file(first.trace + "/metadata"), metadata);
    EXPECT_EQ(run({weft_command, "import", "rtems", first.folder / "input"}).status, 2);
    EXPECT_EQ(run({weft_command, "import", first.folder / "input"}).status, 2);
}

TEST(Rtems, SaysWhereItCannotBeSureOfTheTime) {
    Recorder dump;
    dump.anchor(hz, 0).add(user_0, 1, 1000).anchor(hz + 900, 1100).add(user_0, 2, 1400);
    dump.add(overflow, 5).add(user_0, 3, 2000);
    const Imported imported{"rtems", dump.bytes};
    EXPECT_EQ(imported.status, 0);
    EXPECT_THAT(imported.err, HasSubstr("may be off by multiples of 167.8 ms"));
    const auto at = [](std::uint64_t cycles, const std::string& name, std::uint64_t data) {
        return printed((hz + cycles) * ns_per_cycle, 0, name, data_field(data));
    };
    EXPECT_THAT(imported.events(),
                ElementsAre(at(0, "UPTIME_LOW", 0), at(0, "UPTIME_HIGH", 1), at(1000, "USER_0", 1),
                            at(1100, "UPTIME_LOW", (900ULL << 32) / hz),
                            at(1100, "TIME_ADJUSTMENT", (200ULL << 32) / hz), at(1100, "UPTIME_HIGH", 1),
                            at(1200, "USER_0", 2), at(1800, "UNRELIABLE_TIME", 0), at(1800, "USER_0", 3)));
}

TEST(Rtems, NamesAThreadAsItWasNamedAtTheTimeOnAnyCpu) {
    Recorder dump{10, 1, 2};
    dump.add(processor, 0).anchor(0, 0);
    dump.add(switch_out, idle, 20)
        .add(switch_in, worker, 21)
        .add(switch_out, worker, 40)
        .add(switch_in, worker + 1, 40);
    dump.add(switch_out, worker + 1, 50);
    dump.add(processor, 1).anchor(0, 0).add(switch_in, idle, 5);
    dump.add(thread_create, worker, 10)
        .text(thread_name, "first")
        .add(thread_create, worker, 30)
        .text(thread_name, "again");
    Lines events = Imported{"rtems", dump.bytes}.events();
    events.erase(events.begin(), events.begin() + 4);
    EXPECT_THAT(events,
                ElementsAre(printed(200, 1, "THREAD_SWITCH_IN", R"(data = 0x9010001, name = "IDLE/1")"),
                            printed(400, 1, "THREAD_CREATE", R"(data = 0xA010001, name = "first")"),
                            printed(840, 0, "sched_switch", switch_fields("IDLE/0", 0, "first", worker)),
                            printed(1200, 1, "THREAD_CREATE", R"(data = 0xA010001, name = "again")"),
                            printed(1600, 0, "sched_switch", switch_fields("again", worker, "0x0a010002", worker + 1)),
                            printed(2000, 0, "THREAD_SWITCH_OUT", R"(data = 0xA010002, name = "0x0a010002")")));
}

TEST(Rtems, TurnsAddressesIntoFunctionFileAndLine) {
    WEFT_NEEDS_PROGRAM("arm-none-eabi-gcc");
    const TemporaryFolder folder;
    write_file(folder / "app.cpp", "int first(int x) { return x + 1; }\n\nextern \"C\" void _start() { first(1); }\n");
    for (const std::string flags : {"-g -mthumb", "-g -mbig-endian", "-mthumb"}) {
        const Lines addresses =
            lines_of(run({"sh", "-c",
                          "cd \"$0\" && arm-none-eabi-gcc -nostdlib -fno-exceptions app.cpp -o app.exe " + flags +
                              " && arm-none-eabi-nm -n app.exe | grep -E ' (_Z5firsti|_start)$'",
                          folder.path()})
                         .out);
        ASSERT_EQ(addresses.size(), 2);
        Recorder dump = counting(0);
        const std::uint64_t thumb_bit = flags.ends_with("thumb") ? 1 : 0;
        for (const std::string& address : addresses) dump.add(line, std::stoull(address, nullptr, 16) + thumb_bit, 1);
        const Imported imported{"rtems", dump.add(line, 0x70000000, 1).bytes, {"--elf", folder / "app.exe"}};
        const bool has_lines = flags.starts_with("-g");
        EXPECT_EQ(imported.err.empty(), has_lines) << imported.err;
        const auto place = [&](const std::string& function, const std::string& number) {
            return testing::AllOf(HasSubstr("function = \"" + function + '"'),
                                  HasSubstr(has_lines ? "app.cpp\", line = " + number + " }" : "line = 0 }"));
        };
        EXPECT_THAT(imported.events(),
                    ElementsAre(testing::_, testing::_, place("first(int)", "1"), place("_start", "3"),
                                HasSubstr(R"(function = "\?\?", file = "\?\?", line = 0)")));
    }
}

TEST(Manual, Rtems) { expect_page_holds("rtems.md", TemporaryFolder{}); }

}  // namespace
}  // namespace weft::test
