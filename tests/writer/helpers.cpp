#include "writer/helpers.hpp"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <list>
#include <numeric>
#include <sstream>
#include <thread>

namespace weft::test {
namespace {

namespace fs = std::filesystem;

template <class T>
T load(const std::string& data, std::size_t offset) {
    T value{};
    std::memcpy(&value, &data.at(offset + sizeof value - 1) - (sizeof value - 1), sizeof value);
    return value;
}

// What carries over from one packet of a stream to the next, also across the files of a flight recorder.
struct StreamSoFar {
    std::uint64_t packets = 0, sequence_number = 0, time_end = 0, discarded = 0;
    bool had_empty_packet = false, is_unfinished = false;
};

void audit_packets(const std::string& data, std::uint64_t id, StreamSoFar& stream) {
    ASSERT_EQ(data.size() % 4096, 0);
    for (std::size_t at = 0; at < data.size();) {
        SCOPED_TRACE("byte " + std::to_string(at));
        const auto field = [&](std::size_t offset) { return load<std::uint64_t>(data, at + offset); };
        const std::uint64_t content_bytes = field(48) / 8;
        const std::uint64_t total_bytes = field(56) / 8;
        ASSERT_EQ(load<std::uint32_t>(data, at), 0xC1FC1FC1);
        ASSERT_EQ(field(24), id);
        ASSERT_TRUE(92 <= content_bytes && content_bytes <= total_bytes && at + total_bytes <= data.size());
        ASSERT_TRUE(stream.time_end <= field(32) && field(32) <= field(40) && field(40) < INT64_MAX);
        ASSERT_TRUE(stream.packets == 0 || field(64) == stream.sequence_number + 1);
        ASSERT_LE(stream.discarded, field(72));
        ASSERT_FALSE(field(64) == 0 && field(72) != 0 && at + total_bytes < data.size()) << "drops in the first packet";
        const bool is_empty = content_bytes == 92;
        ASSERT_TRUE(is_empty || !stream.had_empty_packet) << "a full packet after an empty one";
        ASSERT_FALSE(stream.is_unfinished) << "a packet after an unfinished one";
        const bool is_unfinished = (load<std::uint8_t>(data, at + 22) & 1) != 0;
        stream = {stream.packets + 1, field(64), field(40), field(72), is_empty, is_unfinished};
        at += total_bytes;
    }
}

std::vector<std::string> with_folders(std::vector<std::string> command, const std::vector<fs::path>& folders) {
    command.insert(command.end(), folders.begin(), folders.end());
    return command;
}

// Babeltrace 1.5 prints a line break in a string as it is.
std::size_t count_events(const std::string& output) {
    std::size_t count = 0;
    std::istringstream lines{output};
    for (std::string line; std::getline(lines, line);) count += line.starts_with('[') ? 1 : 0;
    return count;
}

std::vector<Printed> parse(const std::string& output) {
    std::vector<Printed> events;
    std::istringstream lines{output};
    for (std::string line; std::getline(lines, line);) {
        Printed& event = events.emplace_back();
        event.ns = std::stoull(line.substr(1)) * 1'000'000'000 + std::stoull(line.substr(line.find('.') + 1));
        const std::size_t name = line.find(") ") + 2;
        const std::size_t context = line.find(": { cpu_id", name);
        std::size_t fields = line.find("}, {", context) + 3;
        for (const char* event_context : {"{ vtid = ", "{ order = "}) {
            if (line.compare(fields, std::strlen(event_context), event_context) == 0)
                fields = line.find("}, {", fields) + 3;
        }
        event.name = line.substr(name, context - name);
        event.context = line.substr(context + 2, fields - context - 4);
        event.fields = line.substr(fields);
    }
    return events;
}

}  // namespace

Child::Child(const std::function<void()>& body) : pid_{(std::fflush(nullptr), fork())} {
    if (pid_ != 0) return;
    // The writer tells nothing to a new stderr, unless that is the standard output too.
    if (std::freopen((folder_ / "err").c_str(), "a", stderr) == nullptr || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        _exit(2);
    try {
        body();
    } catch (const std::exception& error) {
        ADD_FAILURE() << error.what();
    }
    std::fflush(nullptr);
    _exit(testing::Test::HasFailure() ? 1 : 0);
}

Outcome Child::wait() const {
    int status = 0;
    while (waitpid(pid_, &status, 0) < 0 && errno == EINTR) continue;
    return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), "",
            fs::exists(folder_ / "err") ? read_file(folder_ / "err") : ""};
}

std::string in_child(const std::function<void()>& body) {
    const Outcome outcome = Child{body}.wait();
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.err;
}

void in_children(int count, const std::function<void(int)>& body) {
    std::array<int, 2> gate{};
    ASSERT_EQ(pipe(gate.data()), 0);
    std::list<Child> children;
    for (int i = 0; i < count; ++i) {
        children.emplace_back([&] {
            char nothing = 0;
            close(gate[1]);
            if (read(gate[0], &nothing, 1) == 0) body(i);
        });
    }
    close(gate[0]);
    close(gate[1]);
    for (const Child& child : children) {
        const Outcome outcome = child.wait();
        EXPECT_EQ(outcome.status, 0);
        EXPECT_EQ(outcome.err, "");
    }
}

void* shared_bytes(std::size_t count) {
    return mmap(nullptr, count, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

std::int64_t Printed::operator[](const std::string& member) const {
    const std::string all = context + fields;
    const std::size_t found = all.find(" " + member + " = ");
    if (found == std::string::npos) throw std::out_of_range{"no member " + member + " in " + all};
    return std::stoll(all.substr(found + member.size() + 4), nullptr, 0);
}

std::vector<Printed> read_with(const std::vector<std::string>& command) {
    std::vector<std::string> with_seconds = command;
    with_seconds.emplace_back("--clock-seconds");
    const Outcome outcome = run(with_seconds);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return parse(outcome.out);
}

// Other readers see the numbered name of an MPI call as an enumeration.
static std::string with_names_as_text(std::string_view printed) {
    constexpr std::string_view opening = "name = ( \"MPI_";
    std::string text;
    for (std::size_t at = 0; (at = printed.find(opening)) != printed.npos;) {
        const std::size_t label = printed.find('"', at), end = printed.find('"', label + 1) + 1;
        text.append(printed.substr(0, at)).append("name = ").append(printed.substr(label, end - label));
        printed.remove_prefix(printed.find(')', end) + 1);
    }
    return text.append(printed);
}

std::vector<Printed> read_traces(const std::vector<fs::path>& folders, ReadOptions options) {
    for (const fs::path& folder : folders) wait_for_keepers(folder);
    const auto read = [&](const std::vector<std::string>& command) {
        const Outcome outcome = run(with_folders(command, folders));
        EXPECT_EQ(outcome.status, 0) << command[0] << ": " << outcome.err.substr(0, 2000);
        EXPECT_TRUE(options.has_drops || outcome.err.empty()) << command[0] << ": " << outcome.err.substr(0, 2000);
        return outcome.out;
    };
    const std::string reference = with_names_as_text(read({"babeltrace21", "--clock-seconds"}));
    if (read_file(folders.at(0) / "metadata").starts_with("/* CTF 1.8 */")) {
        EXPECT_EQ(count_events(read({"babeltrace"})), count_events(reference));
        EXPECT_EQ(count_events(read({"babeltrace2"})), count_events(reference));
    }
#ifdef WEFT_HAS_COMMAND
    EXPECT_TRUE(read({weft_command, "print", "--clock-seconds"}) == reference) << "weft print differs from Babeltrace";
    read({weft_command, "check", "--strict"});
#endif
    return parse(reference);
}

std::vector<std::string> texts(const std::vector<Printed>& events) {
    std::vector<std::string> result(events.size());
    std::transform(events.begin(), events.end(), result.begin(), std::mem_fn(&Printed::text));
    return result;
}

std::vector<std::int64_t> values(const std::vector<Printed>& events, const std::string& member) {
    std::vector<std::int64_t> result(events.size());
    std::transform(events.begin(), events.end(), result.begin(), [&](const Printed& event) { return event[member]; });
    return result;
}

std::vector<std::int64_t> count_from(std::int64_t first, std::size_t count) {
    std::vector<std::int64_t> result(count);
    std::iota(result.begin(), result.end(), first);
    return result;
}

std::size_t count_lines(const std::string& text) { return std::count(text.begin(), text.end(), '\n'); }

std::uintmax_t Audit::total_bytes() const {
    std::uintmax_t total = 0;
    for (const auto& [name, bytes] : file_bytes) total += bytes;
    return total;
}

Audit audit(const fs::path& folder) {
    Audit result;
    for (const fs::directory_entry& entry : fs::directory_iterator{folder}) {
        const std::string name = entry.path().filename();
        if (name != "metadata" && !name.starts_with(".weft")) result.file_bytes[name] = entry.file_size();
    }
    std::map<std::uint64_t, StreamSoFar> streams;
    for (const auto& [name, bytes] : result.file_bytes) {
        SCOPED_TRACE(folder / name);
        EXPECT_THAT(name, testing::MatchesRegex("stream(-[0-9]{10}){1,2}"));
        const std::uint64_t id = std::stoull(name.substr(std::strlen("stream-")));
        audit_packets(read_file(folder / name), id, streams[id]);
    }
    for (const auto& [id, stream] : streams) {
        result.events_discarded += stream.discarded;
        result.unfinished_streams += stream.is_unfinished ? 1 : 0;
    }
    return result;
}

void wait_for_keepers(const fs::path& folder) {
    EXPECT_TRUE(eventually([&] { return keepers_of(folder).empty(); }));
    EXPECT_EQ(audit(folder).unfinished_streams, 0);
}

std::vector<pid_t> keepers_of(const fs::path& folder) {
    const std::string ending = std::string{"/weft-keeper"} + '\0' + fs::weakly_canonical(folder).string() + '\0';
    std::vector<pid_t> keepers;
    for (const fs::directory_entry& process : fs::directory_iterator{"/proc"}) {
        const pid_t pid = std::atoi(process.path().filename().c_str());
        std::string command;
        if (pid != 0) std::getline(std::ifstream{process.path() / "cmdline"}, command, '\n');
        if (command.ends_with(ending)) keepers.push_back(pid);
    }
    return keepers;
}

bool eventually(const std::function<bool()>& condition) {
    for (int tries = 0; tries < 6000; ++tries) {
        if (condition()) return true;
        std::this_thread::sleep_for(std::chrono::milliseconds{5});
    }
    return false;
}

void WriterTest::SetUp() {
    for (const std::string& reader : babeltraces) WEFT_NEEDS_PROGRAM(reader);
}

}  // namespace weft::test
