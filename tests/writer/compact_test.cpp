// The compact event headers of recorded traces, and numbered names.

#include <fstream>
#include <random>
#include <sstream>

#include "writer/events.hpp"

// The writer takes a process that has this symbol of the MPI library, and WEFT_FOLDER, for a recorded one.
extern "C" {
[[gnu::visibility("default")]] const void* weft_mpi_standard_error = &weft_mpi_standard_error;
}

namespace weft::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using Times = std::vector<std::uint64_t>;

constexpr std::uint64_t period = 1 << 24, start = std::uint64_t{1'500'000'000} * 1'000'000'000;

Times times_by(const std::vector<std::string>& command) {
    std::istringstream lines{run(command).out};
    Times times;
    for (std::string line; std::getline(lines, line);)
        times.push_back(std::stoull(line.substr(1)) * 1'000'000'000 + std::stoull(line.substr(line.find('.') + 1)));
    return times;
}

weft_event* declare(const std::string& name, const weft_type& type) {
    const weft_field field{"name", type};
    const weft_event description{name.c_str(), &field, 1, WEFT_LEVEL_INFO, 0, 0};
    weft_error error{};
    weft_event* event = weft_declare(&description, &error);
    if (event == nullptr) throw std::runtime_error{error.message};
    return event;
}

weft_event* declare_byte(const std::string& name) { return declare(name, {.kind = WEFT_KIND_UNSIGNED, .length = 8}); }

void finish(weft_slot slot, std::string_view bytes) {
    ASSERT_NE(slot.at, nullptr);
    slot.at = weft_put(slot.at, bytes.data(), bytes.size());
    weft_commit(slot);
}

void record(weft_stream* stream, weft_event* event, std::uint64_t time, std::string_view bytes = "x") {
    finish(weft_begin(stream, event, bytes.size(), &time), bytes);
}

// What programs that were compiled before there were compact headers have inline.
void record_as_first_release(weft_stream* stream, weft_event* event, std::uint64_t time) {
    stream->busy = true;
    const std::uint16_t id = stream->class_ids[event->index];
    const bool is_usual = id != 0 && time >= stream->cursor.time && weft_cursor_fits(&stream->cursor, 1);
    finish(is_usual ? weft_place(stream, static_cast<std::uint16_t>(id - 1), time)
                    : weft_begin_slowly(stream, event, 1, time, true),
           "x");
}

struct Compact : WriterTest {
    void recorded(const std::function<void(weft_trace*, weft_stream*)>& body, const char* buffering = "mapped") const {
        fs::remove_all(folder);
        in_child([&] {
            setenv("WEFT_FOLDER", folder.c_str(), 1);
            setenv("WEFT_BUFFERING", buffering, 1);
            weft_trace* trace = weft_open(nullptr, nullptr, nullptr);
            body(trace, weft_open_stream(trace, 0, nullptr));
            weft_close(trace);
        });
    }
};

TEST_F(Compact, EveryReaderGivesTheTimesAndClassesThatWereRecorded) {
    enum class Way : std::uint8_t { usual, first_release, dropped, after_closing };
    struct Step {
        std::uint64_t time;
        std::size_t event;
        Way way;
    };
    constexpr std::size_t class_count = 300;
    std::mt19937_64 random{1};
    std::vector<Step> steps;
    Times times;
    std::vector<std::string> names;
    // The first time is before that at which the stream is opened.
    for (std::uint64_t time = start; steps.size() < 12'000;) {
        const std::uint64_t pauses[] = {
            0,          1,      random() % 5000, random() % period,      period - time % period,
            period - 1, period, period + 1,      random() % (9 * period)};
        const std::uint64_t luck = random() % 1000;
        const Way way = luck < 2     ? Way::after_closing
                        : luck < 100 ? Way::dropped
                        : luck < 300 ? Way::first_release
                                     : Way::usual;
        steps.push_back({time += pauses[random() % 9], random() % 2 == 0 ? 0 : random() % class_count, way});
        if (way == Way::dropped) continue;
        times.push_back(time);
        names.push_back("e" + std::to_string(steps.back().event));
    }
    const auto play = [&](weft_trace* trace, weft_stream* stream) {
        std::vector<weft_event*> events(class_count);
        for (std::size_t i = 0; i < class_count; ++i) events[i] = declare_byte("e" + std::to_string(i));
        for (const auto& [time, event, way] : steps) {
            if (way == Way::after_closing) {
                weft_close(trace);
                weft_open(nullptr, nullptr, nullptr);
            }
            if (way == Way::dropped) {
                EXPECT_EQ(weft_begin(stream, events[event], WEFT_MAX_PAYLOAD_BYTES + 1, &time).at, nullptr);
            } else if (way == Way::first_release) {
                record_as_first_release(stream, events[event], time);
            } else {
                record(stream, events[event], time);
            }
        }
    };
    for (const char* buffering : {"mapped", "buffered"}) {
        recorded(play, buffering);
        const std::vector<Printed> events = read_trace(folder, {.has_drops = true});
        EXPECT_TRUE(std::ranges::equal(events, names, {}, &Printed::name)) << buffering;
        for (const char* reader : {"babeltrace", "babeltrace2", "babeltrace21"})
            EXPECT_TRUE(times_by({reader, "--clock-seconds", folder}) == times) << reader << ", " << buffering;
    }
}

TEST_F(Compact, AHeaderTakesFourBytesOrElseEleven) {
    recorded([](weft_trace* /*trace*/, weft_stream* stream) {
        weft_event* event = declare_byte("e");
        const auto header_bytes_at = [&](std::uint64_t time) {
            const std::size_t before = stream->cursor.used_bytes;
            record(stream, event, time);
            return stream->cursor.used_bytes - before - 1;
        };
        EXPECT_EQ(header_bytes_at(start), 11);
        EXPECT_EQ(header_bytes_at(start + period - 1), 4);
        EXPECT_EQ(header_bytes_at(start + 2 * period - 1), 11);
        EXPECT_EQ(header_bytes_at(start + 2 * period), 4);
    });
    EXPECT_EQ(read_trace(folder).size(), 4);
    EXPECT_THAT(read_file(folder / "metadata"), HasSubstr("} v;"));
}

struct Names : WriterTest {
    static constexpr weft_label labels[] = {{"MPI_Send", 0, 0}, {"a \"b\", c", 1, 2}, {"MPI_Waitall", 254, 254}};

    // With `numbered`, every second event has a numbered name.
    static void write(const fs::path& path, weft_version version, bool numbered) {
        in_child([&] {
            const weft_options options{.version = version, .clock = WEFT_CLOCK_CALLER};
            weft_trace* trace = weft_open(path.c_str(), &options, nullptr);
            weft_stream* stream = weft_open_stream(trace, 0, nullptr);
            const std::pair<char, std::string> values[] = {
                {0, "MPI_Send"}, {2, "a \"b\", c"}, {'\xFE', "MPI_Waitall"}, {7, "weft:unnamed"}};
            std::uint64_t time = start;
            for (const auto& [number, text] : values) {
                for (const char* edge : {"region_enter", "region_exit"}) {
                    weft_event* plain = declare(edge, {.kind = WEFT_KIND_STRING});
                    record(stream, plain, time += 10, {text.c_str(), text.size() + 1});
                    if (numbered) {
                        const weft_type type{.kind = WEFT_KIND_NAME, .length = 8, .labels = labels, .label_count = 3};
                        record(stream, declare(edge, type), time += 10, {&number, 1});
                    } else {
                        record(stream, plain, time += 10, {text.c_str(), text.size() + 1});
                    }
                }
            }
            weft_close(trace);
        });
    }
};

TEST_F(Names, AreEnumerationsToOtherReaders) {
    write(folder, WEFT_CTF_1_8, true);
    for (const char* reader : {"babeltrace", "babeltrace2", "babeltrace21"}) {
        const Outcome outcome = run({reader, folder});
        // Only Babeltrace 1.5 remarks on the number without a label.
        EXPECT_THAT(outcome.err, testing::MatchesRegex("(.warning. Unknown value 7 in enum.\n)*")) << reader;
        EXPECT_THAT(outcome.out, HasSubstr(R"(name = ( "MPI_Waitall" : container = 254 ))")) << reader;
    }
}

TEST_F(Names, CannotTakeTheReservedNumber) {
    const weft_label last{"last", 200, 255};
    const auto refusal = [](const weft_type& type) { return [type] { declare("e", type); }; };
    EXPECT_THAT(refusal({.kind = WEFT_KIND_NAME, .length = 8, .labels = &last, .label_count = 1}),
                testing::ThrowsMessage<std::runtime_error>(HasSubstr("reserved")));
    EXPECT_THAT(refusal({.kind = WEFT_KIND_NAME, .length = 16}),
                testing::ThrowsMessage<std::runtime_error>(HasSubstr("must have 8 bits")));
}

#ifdef WEFT_HAS_COMMAND
TEST_F(Names, AreStringsToEveryCommand) {
    const std::string script = R"(set -e; weft check --strict trace >&2
        weft print trace; weft print --where 'name == "MPI_Send"' trace; weft stats --json trace
        weft convert --to jsonl trace; weft convert --to csv --output tables trace; cat tables/*
        weft convert --to ctf --output copy trace; babeltrace21 copy)";
    for (const weft_version version : {WEFT_CTF_1_8, WEFT_CTF_2}) {
        std::vector<std::string> outputs;
        for (const bool numbered : {false, true}) {
            fs::remove_all(folder);
            write(folder / "trace", version, numbered);
            // The traces are of two processes, so each one's first packet gets the same `pid`.
            std::fstream{folder / "trace" / "stream-0000000000"}.seekp(84) << "1234";
            const Outcome outcome = shell(folder, script);
            EXPECT_EQ(outcome.status, 0) << outcome.err;
            outputs.push_back(outcome.out);
        }
        EXPECT_THAT(outputs[0], HasSubstr(R"({ name = "MPI_Waitall" })"));
        EXPECT_EQ(outputs[1], outputs[0]);
    }
}

TEST_F(Compact, ZerosAreNotTakenForEvents) {
    recorded([](weft_trace* /*trace*/, weft_stream* stream) {
        weft_event* event = declare_byte("e");
        for (std::uint64_t i = 0; i < 500; ++i) record(stream, event, start + i * period / 10 + 1);
    });
    const std::size_t after_100_events = 92 + 12 + 99 * 5;
    std::fstream{folder / "stream-0000000000"}.seekp(after_100_events) << std::string(1000, '\0');
    const Outcome outcome = run({weft_command, "print", folder});
    EXPECT_EQ(count_lines(outcome.out), 100);
    EXPECT_THAT(outcome.err, HasSubstr("zeros stand where an event is due"));
}
#endif

}  // namespace
}  // namespace weft::test
