// The functions of libarchive. It is loaded only when an archive is met: with the libraries that it brings, that takes
// longer than most commands take to run.
#pragma once

#include <archive.h>
#include <archive_entry.h>
#include <dlfcn.h>
#include <weft/reader.hpp>

namespace weft::reader {

// Throws ReadError.
class Libarchive {
    static void* load() {
        void* library = dlopen("libarchive.so.13", RTLD_NOW | RTLD_LOCAL);
        if (library == nullptr) throw ReadError{std::string{"reading an archive takes libarchive: "} + dlerror()};
        return library;
    }

    void* library_ = load();

public:
// NOLINTBEGIN(bugprone-macro-parentheses): it declares a member
#define FUNCTION(name) \
    decltype(&archive_##name) name = reinterpret_cast<decltype(name)>(dlsym(library_, "archive_" #name))
    // NOLINTEND(bugprone-macro-parentheses)
    FUNCTION(read_new);
    FUNCTION(read_free);
    FUNCTION(read_support_filter_by_code);
    FUNCTION(read_support_format_by_code);
    FUNCTION(read_open_fd);
    FUNCTION(read_next_header);
    FUNCTION(read_data_block);
    FUNCTION(filter_bytes);
    FUNCTION(filter_count);
    FUNCTION(error_string);
    FUNCTION(entry_pathname);
    FUNCTION(entry_hardlink);
    FUNCTION(entry_symlink);
    FUNCTION(entry_filetype);
    FUNCTION(entry_size);
    FUNCTION(entry_is_encrypted);
#undef FUNCTION
};

}  // namespace weft::reader
