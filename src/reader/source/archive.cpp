#include "reader/source/archive.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <clocale>
#include <utility>

#include "reader/source/libarchive.hpp"
#include "reader/source/store.hpp"
#include "support/count_text.hpp"

namespace weft::reader {
namespace {

namespace fs = std::filesystem;

// Real traces shrink to between a third and a hundredth. Zeros shrink to a thousandth or less.
constexpr std::uint64_t free_unpacked_bytes = std::uint64_t{1} << 30, most_unpacked_per_byte = 500;
constexpr std::size_t most_members = 1'000'000, longest_member_name = 4096, most_links_in_a_row = 8;

// One reading of an archive, from its first member to its last.
class Members {
public:
    explicit Members(const fs::path& path)
        : descriptor_(path == "-" ? dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
        if (descriptor_ < 0) throw ReadError{path.string() + ": " + std::generic_category().message(errno)};
        // libarchive converts names to the thread's encoding, and the C locale has only ASCII.
        locale_ = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
        earlier_locale_ = uselocale(locale_);
        archive_ = library.read_new();
    }
    Members(const Members&) = delete;
    Members& operator=(const Members&) = delete;
    ~Members() {
        library.read_free(archive_);
        uselocale(earlier_locale_);
        if (locale_ != nullptr) freelocale(locale_);
        close(descriptor_);
    }

    // Other filters would run a program.
    bool open() {
        for (const int filter :
             {ARCHIVE_FILTER_GZIP, ARCHIVE_FILTER_BZIP2, ARCHIVE_FILTER_COMPRESS, ARCHIVE_FILTER_LZMA,
              ARCHIVE_FILTER_XZ, ARCHIVE_FILTER_LZIP, ARCHIVE_FILTER_LZ4, ARCHIVE_FILTER_ZSTD})
            library.read_support_filter_by_code(archive_, filter);
        for (const int format : {ARCHIVE_FORMAT_TAR, ARCHIVE_FORMAT_ZIP})
            library.read_support_format_by_code(archive_, format);
        constexpr std::size_t block_bytes = 256 << 10;
        return isatty(descriptor_) == 0 && library.read_open_fd(archive_, descriptor_, block_bytes) == ARCHIVE_OK;
    }

    archive* get() const { return archive_; }
    std::string error() const {
        const char* text = library.error_string(archive_);
        return text != nullptr ? text : "it ends early";
    }
    // None for a pipe.
    std::optional<std::uint64_t> size() const {
        struct stat status {};
        if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
        return status.st_size;
    }

    const Libarchive library;

private:
    int descriptor_;
    locale_t locale_ = nullptr, earlier_locale_ = nullptr;
    archive* archive_ = nullptr;
};

class Archive final : public StoredSource {
public:
    Archive(const fs::path& path, Members& members, const FilePool::OnRead& on_read)
        : StoredSource{path, "what an archive holds"}, packed_bytes_(members.size()) {
        unpack(members, on_read);
        follow_links();
        leave_out_top_folder();
    }

    bool is_empty() const { return member_count_ == 0; }

private:
    void unpack(Members& members, const FilePool::OnRead& on_read) {
        for (std::string last_name;;) {
            archive_entry* entry = nullptr;
            const int status = members.library.read_next_header(members.get(), &entry);
            if (status == ARCHIVE_EOF) return;
            // Once a header is damaged, libarchive would take each block of the member's data for one.
            if (status == ARCHIVE_FATAL || status == ARCHIVE_RETRY) {
                return report(root(), fmt::format("the archive is cut short or damaged{}: {}",
                                                  last_name.empty() ? "" : " after " + last_name, members.error()));
            }
            if (++member_count_ > most_members) refuse(fmt::format("has over {} members", grouped(most_members)));
            const char* path = members.library.entry_pathname(entry);
            if (path == nullptr || std::string_view{path}.size() > longest_member_name) {
                report(root(), "a member is left out, since its name is no text of up to 4,096 bytes");
                continue;
            }
            last_name = confined_name(path);
            if (!last_name.empty() && !take(last_name, entry, members, on_read)) return;
        }
    }

    // False if nothing after it can be read.
    bool take(const std::string& name, archive_entry* entry, Members& members, const FilePool::OnRead& on_read) {
        const Libarchive& library = members.library;
        const auto declared_bytes = static_cast<std::uint64_t>(std::max<la_int64_t>(library.entry_size(entry), 0));
        if (packed_bytes_) check_size(declared_bytes, *packed_bytes_);
        if (const char* target = library.entry_hardlink(entry)) {
            links_[name] = confined_name(target);
        } else if (const char* relative = library.entry_symlink(entry)) {
            links_[name] = confined_name(name + "/../" + relative);
        } else if (library.entry_is_encrypted(entry) != 0) {
            throw ReadError{root().string() + ": the archive is encrypted; unpack it with its password"};
        } else if (library.entry_filetype(entry) == AE_IFREG) {
            StoredFile& file = *(files_[name] = make_file());
            const int status = fill(file, members, on_read);
            unpacked_bytes_ += file.size();
            if (status == ARCHIVE_EOF) return true;
            report(root() / name,
                   fmt::format("the archive is cut short or damaged in this file, of which {} could be read: {}",
                               count_of(file.size(), "byte"), members.error()));
            return status != ARCHIVE_FATAL;
        } else {
            unpacked_bytes_ += declared_bytes;
        }
        return true;
    }

    int fill(StoredFile& file, Members& members, const FilePool::OnRead& on_read) const {
        for (;;) {
            const void* bytes = nullptr;
            std::size_t size = 0;
            la_int64_t offset = 0;
            const int status = members.library.read_data_block(members.get(), &bytes, &size, &offset);
            if (status != ARCHIVE_OK && status != ARCHIVE_EOF) return status;
            file.extend_to(std::max<la_int64_t>(offset, 0));
            check_size(file.size() + size, packed_bytes_.value_or(members.library.filter_bytes(members.get(), -1)));
            if (status == ARCHIVE_EOF) return status;
            file.append({static_cast<const char*>(bytes), size});
            if (on_read) on_read(0);
        }
    }

    void check_size(std::uint64_t more_bytes, std::uint64_t packed_bytes) const {
        if (Int128{unpacked_bytes_} + more_bytes > free_unpacked_bytes + Int128{most_unpacked_per_byte} * packed_bytes)
            refuse(fmt::format("unpacks to over 1 GiB and {} times its size", most_unpacked_per_byte));
    }

    [[noreturn]] void refuse(const std::string& what) const {
        throw ReadError{
            fmt::format("{}: the archive {}, which is the limit; if you trust it, unpack it", root().string(), what)};
    }

    void report(const fs::path& file, std::string message) {
        problems_.add(Severity::error, Cause::unreadable_file, file, std::nullopt, std::move(message));
    }

    // A link leads to another member or nowhere, never to a file of this machine.
    void follow_links() {
        for (auto [name, target] : links_) {
            for (std::size_t step = 0; step < most_links_in_a_row && links_.contains(target); ++step)
                target = links_.at(target);
            if (const auto file = files_.find(target); file != files_.end()) files_.try_emplace(name, file->second);
        }
    }

    // `run.zip` that holds only `run` stands for that folder, and not for one around it. macOS adds a folder of its
    // own.
    void leave_out_top_folder() {
        Listing top = list(root(), problems_);
        std::erase(top.folders, "__MACOSX");
        if (top.folders.size() != 1 || !top.files.empty()) return;
        if (!root().filename().string().starts_with(top.folders[0] + '.')) return;
        const std::string prefix = top.folders[0] + '/';
        for (auto& [name, file] : std::exchange(files_, {})) {
            if (name.starts_with(prefix)) files_.emplace(name.substr(prefix.size()), std::move(file));
        }
    }

    std::optional<std::uint64_t> packed_bytes_;
    std::uint64_t unpacked_bytes_ = 0, member_count_ = 0;
    std::map<std::string, std::string> links_;  // and their targets
};

}  // namespace

std::shared_ptr<Source> open_archive(const fs::path& path, const FilePool::OnRead& on_read) {
    Members members{path};
    if (!members.open()) {
        if (members.library.filter_count(members.get()) <= 1) return nullptr;
        throw ReadError{fmt::format("{}: this is compressed, but no archive can be read from it: {}", path.string(),
                                    members.error())};
    }
    auto archive = std::make_shared<Archive>(path, members, on_read);
    // A file that starts with zeros passes for an empty tar archive.
    return archive->is_empty() && !archive->problems().has_errors() ? nullptr : archive;
}

}  // namespace weft::reader
