// Files that have no place on a disk, such as the members of an archive. Their bytes lie in one file without a name, so
// nothing is left behind, and what they are called can do no harm.
#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "reader/source/source.hpp"

namespace weft::reader {

// All functions of these two classes throw std::system_error.
class Store {
public:
    // `contents` is for messages, and must outlive it.
    explicit Store(std::string_view contents);
    Store(const Store&) = delete;
    Store& operator=(const Store&) = delete;
    ~Store();

    // Returns their offset.
    std::uint64_t append(std::string_view bytes);
    void read(std::uint64_t offset, char* into, std::size_t size) const;
    // They read as zeros afterwards, if the file system can take them back.
    void discard(std::uint64_t offset, std::uint64_t size) const;

private:
    std::string_view contents_;
    int descriptor_;
    std::uint64_t size_ = 0;
};

// One thread may write it while others read.
class StoredFile {
public:
    explicit StoredFile(std::shared_ptr<Store> store) : store_(std::move(store)) {}

    std::uint64_t size() const { return size_; }
    void append(std::string_view bytes);
    // Appends zeros, which take no room.
    void extend_to(std::uint64_t size) { size_ = std::max(size_.load(), size); }
    void discard(std::uint64_t begin, std::uint64_t end) const;
    // They must be within its size, so it returns `size`.
    std::size_t read(std::uint64_t offset, char* into, std::size_t size) const;

private:
    struct Extent {
        std::uint64_t begin = 0, end = 0, offset_in_store = 0;
    };

    std::vector<Extent> extents_within(std::uint64_t begin, std::uint64_t end) const;

    std::shared_ptr<Store> store_;
    mutable std::mutex mutex_;  // for the extents
    std::vector<Extent> extents_;
    std::atomic<std::uint64_t> size_ = 0;
};

// Without empty parts, `.`, and a `..` that would lead above the root.
std::string confined_name(std::string_view name);

class StoredSource : public Source {
public:
    StoredSource(std::filesystem::path root, std::string_view contents)
        : Source{std::move(root)}, store_(std::make_shared<Store>(contents)) {}

    Listing list(const std::filesystem::path& folder, ProblemLog& problems) const override;
    std::optional<File> find(const std::filesystem::path& file) const override;

protected:
    std::shared_ptr<StoredFile> make_file() const { return std::make_shared<StoredFile>(store_); }

    void publish(const std::string& name, std::shared_ptr<StoredFile> file) {
        const std::lock_guard lock{mutex_};
        files_[name] = std::move(file);
    }

    // By confined name. Once others have the source, only publish() may change it.
    std::map<std::string, std::shared_ptr<StoredFile>> files_;

private:
    std::string name_of(const std::filesystem::path& path) const;
    File file_of(const std::string& name, const std::shared_ptr<StoredFile>& stored) const;

    mutable std::mutex mutex_;
    std::shared_ptr<Store> store_;
};

}  // namespace weft::reader
