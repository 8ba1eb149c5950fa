#include "writer/folder/shared_folder.hpp"

#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cerrno>
#include <chrono>
#include <sstream>
#include <thread>

#include "schema/printer.hpp"
#include "schema/spelling.hpp"
#include "schema/uuid.hpp"
#include "writer/classes.hpp"
#include "writer/messages.hpp"

namespace weft::writer {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr const char* first_entry = "trace";

// Of the files that the writer makes. Writers of different formats cannot share a trace.
constexpr int format_version = 2;

// How long a file may be out of reach while another host replaces it.
constexpr auto replacement_time = 5s;

bool is_present(const fs::path& path) { return access(path.c_str(), F_OK) == 0; }

// Readers take every visible file for a stream.
std::optional<std::string> any_visible_name(const fs::path& folder) {
    std::error_code error;
    for (fs::directory_iterator entry{folder, error}; !error && entry != fs::directory_iterator{};
         entry.increment(error)) {
        std::string name = entry->path().filename();
        if (!name.starts_with('.')) return name;
    }
    if (error) fail_at(folder, "cannot list", error.value());
    return std::nullopt;
}

// One line for each thing to agree on, worded to stand in a message.
std::string describe(const Layout& layout) {
    constexpr std::array clocks = {"monotonic", "cycle_counter", "caller"};
    std::ostringstream text;
    text << "Weft's format " << format_version << '\n'
         << (layout.run.empty() ? "a run without a name" : "the run " + tsdl_string(layout.run)) << '\n'
         << (std::endian::native == std::endian::little ? "little" : "big") << "-endian numbers\n"
         << (layout.version == CtfVersion::ctf2 ? "CTF 2" : "CTF 1.8") << '\n'
         << "the clock `" << clocks.at(layout.clock) << "`\n"
         << (layout.has_thread_id ? "" : "no ") << "thread ids\n"
         << (layout.has_order ? "a" : "no") << " recorded order\n"
         << (layout.has_compact_headers ? "the compact event headers of `weft record`" : "plain event headers") << '\n'
         << "the packet context {";
    for (const Member& member : layout.packet_context) {
        text << (member.type.kind == FieldKind::string ? " string " : " integer ") << tsdl_string(member.name);
    }
    text << " }\n";
    return text.str();
}

SharedFolder::Files first_files(const Settings& settings) {
    const Uuid uuid = random_uuid();
    const Schema schema = trace_schema(uuid, settings.layout, settings.environment);
    return {{"layout",
             format_uuid(uuid) + "\n" + describe(settings.layout) + std::to_string(clock_ns(CLOCK_REALTIME)) + "\n"},
            {format_uuid(uuid), ""},
            {SharedFolder::proposed_text, printer_for(schema.version).schema(schema)}};
}

}  // namespace

SharedFolder::SharedFolder(const Settings& settings) {
    std::error_code error;
    fs::create_directories(settings.folder, error);
    if (!error) path_ = fs::canonical(settings.folder, error);
    if (error) fail_at(settings.folder, "cannot use this as a trace's folder", error.value());
    kind_ = file_system_of(path_);
    create_or_find(settings);
    check_layout(settings.layout);
}

void SharedFolder::create_or_find(const Settings& settings) const {
    const fs::path first = path_ / ".weft" / first_entry;
    if (!is_present(first)) {
        // Whatever another process has put there meanwhile came after the first entry, so look for that again.
        const std::optional<std::string> stranger = any_visible_name(path_);
        if (stranger && !(is_there_now(path_ / ".weft") && is_there_now(first)))
            refuse("holds " + tsdl_string(*stranger) + ", and is no trace that Weft is writing");
        make_folder(path_ / ".weft");
        agree(first_entry, [&] { return first_files(settings); });
    }
    if (!is_present(first / proposed_text)) return;
    const File lock = lock_metadata(LOCK_EX);
    if (!is_present(path_ / "metadata")) rename_proposal(first);
}

void SharedFolder::refuse(const std::string& cause) const {
    throw Failure{EEXIST, path_.string() + ": " + cause + "; choose another folder, or remove this one"};
}

void SharedFolder::check_layout(const Layout& layout) {
    std::istringstream theirs{read_file(path_ / ".weft" / first_entry / "layout").value_or("")};
    std::istringstream ours{describe(layout)};
    std::string their_line;
    std::getline(theirs, their_line);
    const std::optional<Uuid> uuid = parse_uuid(their_line);
    if (!uuid) refuse("the folder .weft is damaged");
    uuid_ = *uuid;
    for (std::string our_line; std::getline(ours, our_line);) {
        if (std::getline(theirs, their_line) && their_line == our_line) continue;
        refuse("holds a trace with " + their_line.append(", but this process has ").append(our_line));
    }
    theirs >> created_ns_;
}

std::string SharedFolder::marker() const { return fs::path{".weft"} / first_entry / format_uuid(uuid_); }

void SharedFolder::check_presence() const {
    if (!is_present(path_ / marker())) fail_at(path_, "the trace is gone", ENOENT);
}

// An NFS client remembers for up to a minute that a name was missing, even after a rename() has found it taken. But
// mkdir() always goes to the server, and its failure makes the client forget. This is for a name that should exist by
// now, since a folder of that name is there for a moment if it does not.
bool SharedFolder::is_there_now(const fs::path& path) const {
    if (is_present(path)) return true;
    if (!is_remote()) return false;
    if (mkdir(path.c_str(), 0777) != 0) return errno == EEXIST;
    rmdir(path.c_str());
    return false;
}

// Renaming a folder fails if the target is a folder with a file in it, so one proposal wins, and it appears whole.
SharedFolder::Agreed SharedFolder::agree(const std::string& name, const std::function<Files()>& propose) const {
    const fs::path entry = path_ / ".weft" / name;
    if (is_present(entry)) return {entry, false};

    const Files files = propose();
    const fs::path staged = path_ / ".weft" / ("staged-" + format_uuid(random_uuid()));
    std::error_code ignored;
    try {
        make_folder(staged);
        for (const auto& [file, content] : files) write_new_file(staged / file, content);
        if (rename(staged.c_str(), entry.c_str()) == 0) return {entry, true};
        // An NFS request that is sent again finds its own work done, and the source gone.
        const int error = errno;
        const bool is_taken = error == ENOTEMPTY || error == EEXIST || error == ESTALE;
        const bool is_there = is_taken || error == ENOENT ? is_there_now(entry) : is_present(entry);
        if (!is_taken && !is_there) fail_at(entry, "cannot create", error);
    } catch (const Failure&) {
        fs::remove_all(staged, ignored);
        throw;
    }
    fs::remove_all(staged, ignored);
    return {entry, false};
}

// To rename over a file that is in use on the same host, an NFS client first moves that file away. The trace is then
// without metadata for a moment, or for good if the rename fails. So the processes of a host take turns, by a lock on
// a folder, which the client keeps to itself. A process that has been stopped with the lock is not waited for long.
File SharedFolder::lock_metadata(int operation) const {
    if (kind_ != FileSystem::nfs) return File::failed(0);
    File lock{(path_ / ".weft").c_str(), O_RDONLY | O_DIRECTORY};
    const auto deadline = std::chrono::steady_clock::now() + replacement_time;
    while (flock(lock.descriptor(), operation | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
           std::chrono::steady_clock::now() < deadline)
        std::this_thread::sleep_for(1ms);
    return lock;
}

// `use` takes the open file, and returns 0 or an errno value.
void SharedFolder::with_metadata(int flags, const char* action, const std::function<int(File&)>& use) const {
    const fs::path path = path_ / "metadata";
    const auto attempt = [&] {
        // Opening the folder makes an NFS client ask whether the name still leads to the file that it knows.
        if (kind_ == FileSystem::nfs) File{path_.c_str(), O_RDONLY | O_DIRECTORY}.close();
        const File lock = lock_metadata(LOCK_SH);
        File file{path.c_str(), flags};
        return file.error() != 0 ? file.error() : use(file);
    };
    const auto deadline = std::chrono::steady_clock::now() + replacement_time;
    int error = attempt();
    for (auto pause = 1ms; is_remote() && std::chrono::steady_clock::now() < deadline;
         pause = std::min(2 * pause, 200ms)) {
        if (error != ENOENT && error != ESTALE && error != EISDIR) break;
        std::this_thread::sleep_for(pause);
        if (error == ENOENT) is_there_now(path);
        error = attempt();
    }
    if (error == ENOENT) refuse("holds what is left of a trace, in .weft");
    if (error != 0) fail_at(path, action, error);
}

std::string SharedFolder::read_metadata(std::size_t offset) const {
    std::string text;
    with_metadata(O_RDONLY, "cannot read", [&](File& file) {
        // A client that has appended may take the rest of that page for zeros, though another host has filled it.
        if (is_remote()) forget_cached_pages(file, offset);
        return read_rest(file, offset, text);
    });
    return text;
}

std::size_t SharedFolder::metadata_size() const {
    std::size_t size = 0;
    with_metadata(O_RDONLY, "cannot read", [&](File& file) {
        size = file.size();
        return 0;
    });
    return size;
}

void SharedFolder::publish(const fs::path& entry) const {
    const File lock = lock_metadata(LOCK_EX);
    rename_proposal(entry);
}

// Anyone may do this for the winner. It works only once, so a process that stalls cannot put old text over new.
void SharedFolder::rename_proposal(const fs::path& entry) const {
    const fs::path target = path_ / "metadata";
    const auto deadline = std::chrono::steady_clock::now() + replacement_time;
    while (rename((entry / proposed_text).c_str(), target.c_str()) != 0 && errno != ENOENT) {
        // A folder in the target's place is that of another process in is_there_now().
        const bool may_pass = is_remote() && (errno == EISDIR || errno == ESTALE || errno == EBUSY);
        if (!may_pass || std::chrono::steady_clock::now() > deadline) fail_at(target, "cannot replace", errno);
        std::this_thread::sleep_for(1ms);
    }
}

// Anyone may do this too, and a process that stalls only writes the same bytes again.
void SharedFolder::append_to_metadata(std::size_t size, const std::string& addition) const {
    // The one limit that cuts a write within a page.
    rlimit limit{};
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size + addition.size() > limit.rlim_cur)
        fail_at(path_ / "metadata", "cannot write", EFBIG);
    // Without O_DSYNC, an NFS client would write its whole copy of the page.
    with_metadata(O_WRONLY | (is_remote() ? O_DSYNC : 0), "cannot write", [&](File& file) {
        if (file.size() != size) return 0;
        const int error = file.write(addition.data(), addition.size(), size);
        if (is_remote()) forget_cached_pages(file, size);
        return error != 0 ? error : file.close();
    });
}

}  // namespace weft::writer
