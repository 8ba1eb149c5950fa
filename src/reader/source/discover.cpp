#include "reader/source/discover.hpp"

#include <weft/reader.hpp>

#include <fmt/core.h>
#include <strings.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <map>

#include "metadata/metadata.hpp"
#include "schema/limits.hpp"

namespace weft::reader {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t deepest_folder = 200;

// Empty if it cannot be read.
std::string first_bytes(const File& file) {
    try {
        return read_start(file.path, metadata::signature_bytes);
    } catch (const std::system_error&) {
        return {};
    }
}

// A card formatted with FAT or a Windows editor may have renamed the file.
bool is_renamed_metadata(const File& file, const std::string& name) {
    return (strcasecmp(name.c_str(), "metadata") == 0 || strcasecmp(name.c_str(), "metadata.txt") == 0) &&
           metadata::has_signature(first_bytes(file));
}

bool starts_with_packet(const File& file) {
    const std::string bytes = first_bytes(file);
    return bytes.starts_with("\xC1\x1F\xFC\xC1") || bytes.starts_with("\xC1\xFC\x1F\xC1");
}

void report_unreadable(const fs::path& file, std::error_code error, ProblemLog& problems) {
    problems.add(Severity::error, Cause::unreadable_file, file, std::nullopt,
                 "cannot read the file: " + error.message());
}

class Search {
public:
    explicit Search(ProblemLog& problems) : problems_(problems) {}

    std::vector<TraceFolder> found;

    // Whether there is a trace in or below the folder.
    bool visit(const fs::path& folder, const fs::path& subfolder, std::size_t depth = 0) {
        struct stat status {};
        stat(folder.c_str(), &status);
        const auto [seen, is_new] = visited_.emplace(std::pair{status.st_dev, status.st_ino}, false);
        if (!is_new) return seen->second;
        if (depth > deepest_folder) {
            problems_.add(
                Severity::error, Cause::unreadable_file, folder, std::nullopt,
                fmt::format("this folder is not searched: it lies deeper than the limit of {} levels", deepest_folder));
            return false;
        }

        TraceFolder trace{.path = folder, .subfolder = subfolder};
        std::vector<std::string> subfolders;
        for (const std::string& name : visible_names(folder)) {
            File file{folder / name, subfolder / name};
            if (stat(file.path.c_str(), &status) != 0) {
                const std::error_code error{errno, std::generic_category()};
                // A dangling link, or a file that was just deleted, holds nothing.
                if (error.value() != ENOENT && error.value() != ENOTDIR) report_unreadable(file.path, error, problems_);
                continue;
            }
            file.size = status.st_size;
            file.identity = {status.st_dev, status.st_ino};
            if (S_ISDIR(status.st_mode)) subfolders.push_back(name);
            if (!S_ISREG(status.st_mode)) continue;
            if (name == "metadata" || (trace.metadata_path.empty() && is_renamed_metadata(file, name))) {
                trace.metadata_path = file.path;
            } else if (file.size != 0) {
                trace.files.push_back(std::move(file));
            }
        }
        if (trace.metadata_path.empty()) {
            if (!trace.files.empty() && starts_with_packet(trace.files.front())) {
                problems_.add(Severity::error, Cause::unreadable_file, folder, std::nullopt,
                              "this folder has stream files but no `metadata`, so they cannot be read");
            }
            for (const std::string& name : subfolders)
                seen->second |= visit(folder / name, subfolder / name, depth + 1);
            return seen->second;
        }
        if (trace.metadata_path.filename() != "metadata") {
            problems_.add(Severity::violation, Cause::metadata, trace.metadata_path, std::nullopt,
                          "this file must be named `metadata`");
        }
        found.push_back(std::move(trace));
        return seen->second = true;
    }

private:
    std::vector<std::string> visible_names(const fs::path& folder) {
        std::vector<std::string> names;
        std::error_code error;
        for (fs::directory_iterator entry{folder, error}; !error && entry != fs::directory_iterator{};
             entry.increment(error)) {
            if (std::string name = entry->path().filename(); !name.starts_with('.')) names.push_back(std::move(name));
        }
        if (error)
            problems_.add(Severity::error, Cause::unreadable_file, folder, std::nullopt,
                          "cannot list the folder: " + error.message());
        std::ranges::sort(names);
        return names;
    }

    ProblemLog& problems_;
    std::map<FileIdentity, bool> visited_;  // and whether it held a trace; links can form loops
};

fs::path folder_of(const fs::path& given) {
    std::error_code error;
    const fs::file_status status = fs::status(given, error);
    if (error) throw ReadError{fmt::format("{}: {}", given.string(), error.message())};
    if (fs::is_directory(status)) return given;
    fs::path parent = given.has_parent_path() ? given.parent_path() : ".";
    if (given.filename() == "metadata") return parent;
    const bool in_trace = fs::exists(parent / "metadata", error);
    throw ReadError{
        fmt::format("{}: a trace is a folder, not a file{}", given.string(),
                    in_trace ? fmt::format("; give {}, and choose this stream with --stream", parent.string()) : "")};
}

}  // namespace

std::vector<TraceFolder> discover(std::span<const fs::path> roots, ProblemLog& problems) {
    Search search{problems};
    for (const fs::path& root : roots) {
        const std::size_t known_problems = problems.problems().size();
        if (search.visit(folder_of(root), {})) continue;
        if (problems.problems().size() > known_problems) {
            throw ReadError{fmt::format("{}: {}", problems.problems().back().file, problems.problems().back().message)};
        }
        throw ReadError{fmt::format(
            "{}: no trace here: neither this folder nor any below it has a file named `metadata`", root.string())};
    }
    return std::move(search.found);
}

std::string metadata_texts(std::span<const fs::path> roots, ProblemLog& problems) {
    std::string texts;
    for (const TraceFolder& folder : discover(roots, problems)) {
        std::string bytes;
        try {
            bytes = read_start(folder.metadata_path, limits::metadata_bytes + 1);
        } catch (const std::system_error& error) {
            report_unreadable(folder.metadata_path, error.code(), problems);
            continue;
        }
        const metadata::Metadata parsed = metadata::parse(std::move(bytes), folder.metadata_path);
        for (const Problem& problem : parsed.problems) problems.add(problem);
        // Text needs the opening comment that packets make unnecessary.
        if (parsed.form.packetized && !metadata::has_signature(parsed.text)) texts += "/* CTF 1.8 */\n\n";
        texts += parsed.text + '\n';
    }
    return texts;
}

}  // namespace weft::reader
