#include "output/files/folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <fstream>
#include <system_error>
#include <vector>

#include "output/files/shards.hpp"
#include "output/files/staging.hpp"
#include "reader/problem_log.hpp"

namespace weft::output {
namespace {

namespace fs = std::filesystem;

constexpr const char* mark = ".weft-output";
constexpr const char* mark_heading = "Weft wrote these, and --force may replace them:";

// Leaves out what an interrupted run may have left.
std::vector<fs::path> entries_of(const fs::path& folder) {
    std::vector<fs::path> entries;
    for (const fs::directory_entry& entry : fs::directory_iterator{folder}) {
        if (!is_staging_name(entry.path().filename())) entries.push_back(entry.path());
    }
    return entries;
}

// All that is in and below the folder, each as a line of the mark.
std::vector<std::string> inventory_of(const fs::path& folder) {
    std::vector<std::string> lines;
    for (fs::recursive_directory_iterator entry{folder}; entry != fs::recursive_directory_iterator{}; ++entry) {
        if (is_staging_name(entry->path().filename())) {
            entry.disable_recursion_pending();
        } else if (entry->path() != folder / mark) {
            lines.push_back(reader::printable(entry->path().lexically_relative(folder).native()));
        }
    }
    return lines;
}

// Something in the folder that its mark does not list, or else empty.
std::string foreign_entry(const fs::path& folder, const std::vector<fs::path>& entries) {
    std::ifstream file{folder / mark};
    if (!file) return entries.empty() ? "" : entries.front().filename();
    std::set<std::string> listed;
    for (std::string line; std::getline(file, line);) listed.insert(line);
    for (const std::string& line : inventory_of(folder)) {
        if (!listed.contains(line)) return line;
    }
    return {};
}

bool is_within(const fs::path& path, const fs::path& folder) {
    return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first == folder.end();
}

}  // namespace

Folder::Folder(const fs::path& path, Rules rules, const Sources& sources)
    : name_(path), target_(resolved(path)), rules_(std::move(rules)), widest_(widest_permissions(sources, target_)) {
    refuse_inside_trace(path);
    if (std::ranges::any_of(sources.folders,
                            [&](const fs::path& input) { return is_within(resolved(input), target_); }))
        throw std::runtime_error{path.string() + ": this holds the trace that is being read; choose another folder"};
    refuse_unless_replaceable();
    // A folder that exists is kept, since it may be a mount point, or someone's working folder.
    const fs::path staged = staging_name(fs::exists(target_) ? target_ : target_.parent_path());
    try {
        make_folder(staged, widest_);
    } catch (const std::system_error& error) {
        throw std::system_error{error.code(), path};
    }
    staged_ = staged;
}

Folder::~Folder() {
    if (std::error_code ignored; !staged_.empty()) fs::remove_all(staged_, ignored);
}

void Folder::refuse_unless_replaceable() const {
    const auto refusal = [&](std::string_view cause) {
        return std::runtime_error{fmt::format("{}: {}", name_.string(), cause)};
    };
    if (!fs::exists(target_)) return;
    if (!fs::is_directory(target_)) throw refusal("this is a file, but the output is a folder");
    const std::vector<fs::path> entries = entries_of(target_);
    if (rules_.shard) {
        if (const std::string cause = obstacle_to_shard(entries, *rules_.shard, rules_.replaces); !cause.empty())
            throw refusal(cause);
        return;
    }
    const std::string foreign = foreign_entry(target_, entries);
    if (!foreign.empty() && fs::exists(target_ / "metadata") && !fs::exists(target_ / mark))
        throw refusal("this is a trace, which is never replaced; choose another folder");
    if (!foreign.empty()) {
        throw refusal(fmt::format(
            "this folder holds `{}`, which is no earlier output and is never replaced; choose another folder",
            foreign));
    }
    if (!entries.empty() && (!rules_.replaces || !rules_.is_replaceable))
        throw refusal(rules_.is_replaceable ? "this exists already; --force replaces it" : "this exists already");
}

void Folder::append(const std::string& file, std::string_view bytes) {
    std::unique_lock lock{mutex_};
    const bool is_new = created_.insert(file).second;
    if (is_new) make_folder((staged_ / file).parent_path(), widest_);
    lock.unlock();
    // Exclusively, so that two names that differ only by case are not mixed where the file system takes them for one.
    const int descriptor =
        open((staged_ / file).c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | (is_new ? O_CREAT | O_EXCL : 0),
             static_cast<mode_t>(plain_file_permissions & widest_));
    std::FILE* stream = descriptor >= 0 ? fdopen(descriptor, "a") : nullptr;
    const bool is_written =
        stream != nullptr && (bytes.empty() || std::fwrite(bytes.data(), bytes.size(), 1, stream) == 1);
    if (stream == nullptr || std::fclose(stream) != 0 || !is_written)
        throw std::system_error{errno, std::generic_category(), name_ / file};
}

// The names in it tell of the trace too. A folder with the sticky bit, such as /tmp, is not the user's to close.
void Folder::narrow_target() const {
    const bool is_everyones = (fs::status(target_).permissions() & fs::perms::sticky_bit) != fs::perms::none;
    if (!is_public(widest_) && !is_everyones) narrow(target_, widest_);
}

void Folder::finish() {
    if (rules_.is_replaceable && !rules_.shard)
        append(mark, fmt::format("{}\n{}\n", mark_heading, fmt::join(inventory_of(staged_), "\n")));
    refuse_unless_replaceable();
    // A plugin makes its files itself.
    for (const fs::path& entry : fs::recursive_directory_iterator{staged_}) narrow(entry, widest_);
    if (!rules_.shard && staged_.parent_path() != target_) return fs::rename(staged_, target_);
    make_folder(target_, widest_);
    narrow_target();
    if (rules_.shard) return publish_shard(staged_, target_, *rules_.shard, widest_);

    // Readers find a trace by its metadata, so that goes first and comes last.
    const auto is_metadata = [](const fs::path& entry) { return entry.filename() == "metadata"; };
    std::vector<fs::path> old_entries = entries_of(target_), new_entries = entries_of(staged_);
    std::ranges::sort(old_entries, std::greater{}, is_metadata);
    std::ranges::sort(new_entries, std::less{}, is_metadata);
    // What replaces a private file is private too.
    for (const fs::path& entry : new_entries) {
        if (const fs::file_status old = fs::status(target_ / entry.filename()); old.type() == fs::status(entry).type())
            fs::permissions(entry, old.permissions() & (widest_ | ~fs::perms::all));
    }
    const fs::path aside = staging_name(staged_);
    fs::create_directory(aside);
    for (const fs::path& entry : old_entries) fs::rename(entry, aside / entry.filename());
    for (const fs::path& entry : new_entries) fs::rename(entry, target_ / entry.filename());
}

}  // namespace weft::output
