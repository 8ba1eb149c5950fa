#include "process.hpp"

#include <fcntl.h>
#include <weft/export.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "../installation.hpp"
#include "object.hpp"
#include "system/posix.hpp"
#include "system/standard_error.h"

// The writer looks for this: to learn that this library is loaded, and which standard error the process started with.
extern "C" WEFT_API const weft_file_identity* const weft_mpi_standard_error = &weft_first_standard_error;

namespace weft::mpi {
namespace {

constinit Text notes, own_folder, own_item;

std::string_view variable_or_empty(const char* name) {
    const char* value = secure_getenv(name);
    return value != nullptr ? value : "";
}

void note_own_place(const char* path) {
    // The item is the path, or else the name that the loader has searched for.
    for (const std::string_view item : {std::string_view{path}, last_part(path)}) {
        if (own_item.empty() && !notes.empty() && lists(variable_or_empty("LD_PRELOAD"), item)) own_item.append({item});
    }
    std::array<char, PATH_MAX> buffer;
    std::string_view folder = realpath(path, buffer.data()) != nullptr ? buffer.data() : path;
    folder.remove_suffix(last_part(folder).size());
    own_folder.append({folder});
}

bool leave_note(std::string_view kind, const Text& line) {
    if (notes.empty()) return false;
    // FNV-1a. Equal notes get equal names, so that only the first is written.
    std::uint64_t hash = 0xCBF29CE484222325;
    for (const unsigned char c : std::string_view{line}) hash = (hash ^ c) * 0x100000001B3;
    const File file{Text{notes, "/", kind}.append_hex(hash).c_str(), O_WRONLY | O_CREAT | O_EXCL};
    if (file.error() != 0) return file.error() == EEXIST;
    return file.write(line.c_str(), std::string_view{line}.size(), 0) == 0;
}

bool write_to_standard_error(Words words) {
    if (!weft_may_tell()) return false;
    Text line{"weft: "};
    const std::string_view bytes = line.append(words).append({"\n"});
    if (write(STDERR_FILENO, bytes.data(), bytes.size()) >= 0) return true;
    if (errno == EPIPE || errno == EFBIG) discard_signal(errno == EPIPE ? SIGPIPE : SIGXFSZ);
    return false;
}

}  // namespace

void note_surroundings() {
    weft_note_standard_error();
    if (const std::string_view folder = variable_or_empty("WEFT_FOLDER"); !folder.empty())
        notes.append({folder, "/", notes_folder});
    for_each_object([](const Object& object) {
        if (object.contains(reinterpret_cast<Address>(&notes))) note_own_place(object.path());
    });
}

std::string_view preloaded_name() { return own_item; }

Text module_path(Words name) { return Text{own_folder, modules_folder, "/"}.append(name); }

const Text& notes_path() { return notes; }

void tell(Words line) {
    const Uninterrupted uninterrupted;
    if (!write_to_standard_error(line)) leave_note(note::warning, line);
}

void report(std::string_view kind, Words line) {
    const Uninterrupted uninterrupted;
    if (leave_note(kind, line) || kind == note::hint) return;
    if (!variable_or_empty("WEFT_FOLDER").empty()) write_to_standard_error(line);
}

}  // namespace weft::mpi
