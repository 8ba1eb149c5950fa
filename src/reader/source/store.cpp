#include "reader/source/store.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "support/unnamed_file.hpp"

namespace weft::reader {

Store::Store(std::string_view contents) : contents_(contents), descriptor_(open_unnamed_file(contents)) {}

Store::~Store() { close(descriptor_); }

std::uint64_t Store::append(std::string_view bytes) {
    const std::uint64_t offset = size_;
    while (!bytes.empty()) {
        const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
        if (written < 0 && errno == EINTR) continue;
        if (written < 0) fail_for_unnamed_file(errno, contents_);
        bytes.remove_prefix(written);
        size_ += written;
    }
    return offset;
}

void Store::read(std::uint64_t offset, char* into, std::size_t size) const {
    if (read_fully(descriptor_, offset, into, size) != size) throw std::system_error{EIO, std::generic_category()};
}

void Store::discard(std::uint64_t offset, std::uint64_t size) const {
    fallocate(descriptor_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
              static_cast<off_t>(size));
}

void StoredFile::append(std::string_view bytes) {
    const Extent added{size_, size_ + bytes.size(), store_->append(bytes)};
    const std::lock_guard lock{mutex_};
    size_ = added.end;
    if (extents_.empty()) return extents_.push_back(added);
    Extent& last = extents_.back();
    if (last.end != added.begin || last.offset_in_store + (last.end - last.begin) != added.offset_in_store)
        return extents_.push_back(added);
    last.end = added.end;
}

std::vector<StoredFile::Extent> StoredFile::extents_within(std::uint64_t begin, std::uint64_t end) const {
    std::vector<Extent> parts;
    const std::lock_guard lock{mutex_};
    for (auto extent = std::ranges::upper_bound(extents_, begin, {}, &Extent::end);
         extent != extents_.end() && extent->begin < end; ++extent) {
        const std::uint64_t first = std::max(extent->begin, begin);
        parts.push_back({first, std::min(extent->end, end), extent->offset_in_store + (first - extent->begin)});
    }
    return parts;
}

void StoredFile::discard(std::uint64_t begin, std::uint64_t end) const {
    for (const Extent& part : extents_within(begin, end)) store_->discard(part.offset_in_store, part.end - part.begin);
}

std::size_t StoredFile::read(std::uint64_t offset, char* into, std::size_t size) const {
    char* filled = into;
    for (const Extent& part : extents_within(offset, offset + size)) {
        std::fill(filled, into + (part.begin - offset), '\0');
        store_->read(part.offset_in_store, into + (part.begin - offset), part.end - part.begin);
        filled = into + (part.end - offset);
    }
    std::fill(filled, into + size, '\0');
    return size;
}

std::string confined_name(std::string_view name) {
    std::string confined = (std::filesystem::path{"/"} += name).lexically_normal().relative_path();
    if (confined.ends_with('/')) confined.pop_back();
    return confined;
}

std::string StoredSource::name_of(const std::filesystem::path& path) const {
    return confined_name(
        std::string_view{path.native()}.substr(std::min(root().native().size(), path.native().size())));
}

File StoredSource::file_of(const std::string& name, const std::shared_ptr<StoredFile>& stored) const {
    return {.path = root() / name,
            .size = stored->size(),
            .identity = {reinterpret_cast<std::uintptr_t>(this), reinterpret_cast<std::uintptr_t>(stored.get())},
            .stored = stored};
}

Source::Listing StoredSource::list(const std::filesystem::path& folder, ProblemLog& /*problems*/) const {
    std::string prefix = name_of(folder);
    if (!prefix.empty()) prefix += '/';
    Listing listing{{reinterpret_cast<std::uintptr_t>(this), std::hash<std::string>{}(prefix)}};
    const std::lock_guard lock{mutex_};
    for (auto entry = files_.lower_bound(prefix); entry != files_.end() && entry->first.starts_with(prefix);) {
        const auto& [name, stored] = *entry;
        const bool is_visible = name[prefix.size()] != '.';
        const std::size_t slash = name.find('/', prefix.size());
        if (slash == std::string::npos) {
            if (is_visible) listing.files.push_back(file_of(name, stored));
            ++entry;
        } else {
            if (is_visible) listing.folders.push_back(name.substr(prefix.size(), slash - prefix.size()));
            entry = files_.lower_bound(name.substr(0, slash) + static_cast<char>('/' + 1));
        }
    }
    std::ranges::sort(listing.folders);
    return listing;
}

std::optional<File> StoredSource::find(const std::filesystem::path& file) const {
    const std::lock_guard lock{mutex_};
    const auto entry = files_.find(name_of(file));
    return entry != files_.end() ? std::optional{file_of(entry->first, entry->second)} : std::nullopt;
}

}  // namespace weft::reader
