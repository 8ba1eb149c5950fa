#include "output/folder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>
#include <vector>

#include "output/shards.hpp"
#include "output/staging.hpp"

namespace weft::output {
namespace {

namespace fs = std::filesystem;

constexpr const char* mark = ".weft-output";

// Leaves out what an interrupted run may have left.
std::vector<fs::path> entries_of(const fs::path& folder) {
    std::vector<fs::path> entries;
    for (const fs::directory_entry& entry : fs::directory_iterator{folder}) {
        if (!is_staging_name(entry.path().filename())) entries.push_back(entry.path());
    }
    return entries;
}

bool is_within(const fs::path& path, const fs::path& folder) {
    return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first == folder.end();
}

}  // namespace

Folder::Folder(const fs::path& path, std::string extension, bool replace, std::span<const fs::path> inputs,
               std::optional<TracePart> shard)
    : name_(path), target_(resolved(path)), extension_(std::move(extension)), replace_(replace), shard_(shard) {
    refuse_inside_trace(path);
    if (std::ranges::any_of(inputs, [&](const fs::path& input) { return is_within(resolved(input), target_); }))
        throw std::runtime_error{path.string() + ": this holds the trace that is being read; choose another folder"};
    refuse_unless_replaceable();
    // A folder that exists is kept, since it may be a mount point, or someone's working folder.
    const fs::path staged = staging_name(fs::exists(target_) ? target_ : target_.parent_path());
    if (std::error_code error; !fs::create_directories(staged, error)) throw std::system_error{error, path};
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
    if (shard_) {
        if (const std::string cause = obstacle_to_shard(entries, extension_, *shard_, replace_); !cause.empty())
            throw refusal(cause);
        return;
    }
    const auto foreign = std::ranges::find_if(entries, [&](const fs::path& entry) {
        return extension_.empty() ? !fs::exists(target_ / mark)
                                  : entry.extension() != extension_ || !fs::is_regular_file(entry);
    });
    if (foreign != entries.end() && fs::exists(target_ / "metadata"))
        throw refusal("this is a trace, which is never replaced; choose another folder");
    if (foreign != entries.end()) {
        throw refusal(fmt::format(
            "this folder holds `{}`, which is no earlier output and is never replaced; choose another folder",
            foreign->filename().string()));
    }
    if (!entries.empty() && !replace_) throw refusal("this exists already; --force replaces it");
}

void Folder::append(const std::string& file, std::string_view bytes) {
    const bool is_new = created_.insert(file).second;
    if (is_new) fs::create_directories((staged_ / file).parent_path());
    // Exclusively, so that two names that differ only by case are not mixed where the file system takes them for one.
    std::FILE* stream = std::fopen((staged_ / file).c_str(), is_new ? "wxe" : "ae");
    const bool is_written =
        stream != nullptr && (bytes.empty() || std::fwrite(bytes.data(), bytes.size(), 1, stream) == 1);
    if (stream == nullptr || std::fclose(stream) != 0 || !is_written)
        throw std::system_error{errno, std::generic_category(), name_ / file};
}

void Folder::finish() {
    if (extension_.empty()) append(mark, "Written by `weft convert` or `weft repair`, whose --force may replace it.\n");
    refuse_unless_replaceable();
    if (shard_) return publish_shard(staged_, target_, extension_, *shard_);
    if (staged_.parent_path() != target_) return fs::rename(staged_, target_);

    // Readers find a trace by its metadata, so that goes first and comes last.
    const auto is_metadata = [](const fs::path& entry) { return entry.filename() == "metadata"; };
    std::vector<fs::path> old_entries = entries_of(target_), new_entries = entries_of(staged_);
    std::ranges::sort(old_entries, std::greater{}, is_metadata);
    std::ranges::sort(new_entries, std::less{}, is_metadata);
    const fs::path aside = staging_name(staged_);
    fs::create_directory(aside);
    for (const fs::path& entry : old_entries) fs::rename(entry, aside / entry.filename());
    for (const fs::path& entry : new_entries) fs::rename(entry, target_ / entry.filename());
}

}  // namespace weft::output
