// Reading stream files with pread: a file that shrinks is a short read and never a signal.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>

namespace weft::reader {

using FileIdentity = std::pair<std::uint64_t, std::uint64_t>;  // device and inode

class StoredFile;

struct File {
    std::string path;      // as the user would name it
    std::string relative;  // to the folder that was given
    std::uint64_t size = 0;
    FileIdentity identity;
    std::shared_ptr<const StoredFile> stored;  // null if it lies on a disk under its path
};

// Keeps a bounded number of files open, so that any number of streams can be read. The bound is for all the pools of a
// process together, but each may always have one.
class FilePool {
public:
    using OnRead = std::function<void(std::size_t bytes)>;

    FilePool();
    ~FilePool();
    FilePool(const FilePool&) = delete;
    FilePool& operator=(const FilePool&) = delete;

    // Makes opening that many quicker, also in a second pool. Due before threads are started.
    void expect(std::size_t files) const;

    // Returns fewer bytes only at the end of the file. Throws std::system_error. The file must outlive the pool.
    std::size_t read(const File& file, std::uint64_t offset, char* into, std::size_t size);

    // Changes when a file on a disk is written, but for stores through a mapping. Throws std::system_error.
    std::uint64_t version_of(const File& file);

    // So that other pools may have the descriptors.
    void close_all();

    // Told the size of each read. It can end long work by throwing, after which the reader must be given a new
    // selection or be destroyed.
    OnRead on_read;

private:
    int open(const File& file);
    void close_oldest();

    std::size_t capacity_;
    std::deque<const File*> open_;  // the oldest first
    std::unordered_map<const File*, int> descriptors_;
};

// Returns fewer bytes only at the end of the file. Throws std::system_error.
std::size_t read_fully(int descriptor, std::uint64_t offset, char* into, std::size_t size);
// At most `limit` bytes from the start of a file. Throws std::system_error.
std::string read_start(const File& file, std::size_t limit);

// A stretch of one file in memory, with detail::slack_bytes after it.
class Window {
public:
    // Reads `usual_bytes` at a time, unless more is needed.
    // `home`, unless it is null, has room for that many and the slack, and outlives the window.
    Window(FilePool& pool, std::size_t usual_bytes, char* home = nullptr)
        : pool_(&pool), usual_bytes_(usual_bytes), home_(home) {}

    // The bytes from `offset` on: at least `needed`, unless the file ends first. It does not read ahead past
    // `useful_end`. Valid until the next call.
    std::string_view fetch(const File& file, std::uint64_t offset, std::size_t needed,
                           std::uint64_t useful_end = ~std::uint64_t{0});
    void release();

private:
    FilePool* pool_;
    std::size_t usual_bytes_;
    char* home_;
    char* bytes_ = nullptr;  // the home, or else the buffer
    std::unique_ptr<char[]> buffer_;
    std::size_t capacity_ = 0, size_ = 0;
    const File* file_ = nullptr;
    std::uint64_t offset_ = 0;
};

}  // namespace weft::reader
