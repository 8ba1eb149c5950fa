// Writing traces in other processes, and judging them as their readers would.
#pragma once

#include <gmock/gmock.h>
#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "support/files.hpp"
#include "support/programs.hpp"

namespace weft::test {

// A forked copy of the test that runs `body` and ends without destructors. Its status is 1 if `body` throws or fails.
class Child {
public:
    explicit Child(const std::function<void()>& body);
    pid_t pid() const { return pid_; }
    // With what it has printed, as `err`.
    Outcome wait() const;

private:
    TemporaryFolder folder_;
    pid_t pid_;
};

// Expects the child to succeed, and returns its stderr.
std::string in_child(const std::function<void()>& body);

// Starts them all at one moment, and expects them to succeed in silence.
void in_children(int count, const std::function<void(int)>& body);

// One of tests/writer/programs.
inline std::string program(const std::string& name) { return WEFT_BINARY_DIR "/tests/writer/writer_" + name; }

// Zeroed memory that children share with the test. It is never freed.
void* shared_bytes(std::size_t count);
template <class T>
T& shared() {
    return *new (shared_bytes(sizeof(T))) T{};
}

// One line of Babeltrace 2.1.
struct Printed {
    std::uint64_t ns = 0;
    std::string name;
    std::string context;  // of the packet and the event, with their braces
    std::string fields;   // with their braces

    // An integer of the contexts or, failing that, of the fields.
    std::int64_t operator[](const std::string& member) const;
    std::string text() const { return name + " " + fields; }
};

struct ReadOptions {
    bool has_drops = false;  // readers may then warn
};

// Waits for their keepers, and checks the traces against docs/layout.md. Then expects every reader of their CTF version
// to take them in silence and to give as many events, and `weft print` to give the same bytes as Babeltrace 2.1.
std::vector<Printed> read_traces(const std::vector<std::filesystem::path>& folders, ReadOptions options = {});
inline std::vector<Printed> read_trace(const std::filesystem::path& folder, ReadOptions options = {}) {
    return read_traces({folder}, options);
}

// Runs one reader, and checks only its status.
std::vector<Printed> read_with(const std::vector<std::string>& command);

std::vector<std::string> texts(const std::vector<Printed>& events);
std::vector<std::int64_t> values(const std::vector<Printed>& events, const std::string& member);
std::vector<std::int64_t> count_from(std::int64_t first, std::size_t count);
std::size_t count_lines(const std::string& text);

struct Audit {
    std::map<std::string, std::uintmax_t> file_bytes;  // of the stream files
    std::uint64_t events_discarded = 0, unfinished_streams = 0;
    std::uintmax_t total_bytes() const;
};

// Reads the packets with no help from the library, and expects them to follow the rules.
Audit audit(const std::filesystem::path& folder);

// Expects them to end, and to leave a trace that follows the rules and lacks no stream's end.
void wait_for_keepers(const std::filesystem::path& folder);
std::vector<pid_t> keepers_of(const std::filesystem::path& folder);

// Whether it comes true, within a time that only a hang takes.
bool eventually(const std::function<bool()>& condition);

// A test with a folder for one trace, which needs all three Babeltraces.
struct WriterTest : testing::Test {
    void SetUp() override;

    TemporaryFolder scratch;
    std::filesystem::path folder = scratch / "trace";
};

}  // namespace weft::test
