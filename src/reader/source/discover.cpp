#include "reader/source/discover.hpp"

#include <weft/reader.hpp>

#include <fmt/core.h>
#include <strings.h>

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
        return read_start(file, metadata::signature_bytes);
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

class Search {
public:
    Search(ProblemLog& problems, std::vector<fs::path>* searched) : problems_(problems), searched_(searched) {}

    std::vector<TraceFolder> found;

    // Whether there is a trace in or below the folder.
    bool visit(const std::shared_ptr<Source>& source, const fs::path& folder, const fs::path& subfolder,
               std::size_t depth = 0) {
        Source::Listing listing = source->list(folder, problems_);
        const auto [seen, is_new] = visited_.emplace(listing.identity, false);
        if (!is_new) return seen->second;
        if (depth > deepest_folder) {
            problems_.add(
                Severity::error, Cause::unreadable_file, folder, std::nullopt,
                fmt::format("this folder is not searched: it lies deeper than the limit of {} levels", deepest_folder));
            return false;
        }
        if (searched_ != nullptr && source->is_on_disk()) searched_->push_back(folder);

        TraceFolder trace{source, folder, subfolder};
        for (File& file : listing.files) {
            const std::string name = file.path.substr(file.path.rfind('/') + 1);
            file.relative = subfolder / name;
            if (name == "metadata" || (trace.metadata.path.empty() && is_renamed_metadata(file, name))) {
                trace.metadata = std::move(file);
            } else if (file.size != 0) {
                trace.files.push_back(std::move(file));
            } else {
                trace.empty_files.push_back(std::move(file.path));
            }
        }
        if (trace.metadata.path.empty()) {
            if (!trace.files.empty() && starts_with_packet(trace.files.front())) {
                problems_.add(Severity::error, Cause::unreadable_file, folder, std::nullopt,
                              "this folder has stream files but no `metadata`, so they cannot be read");
            }
            for (const std::string& name : listing.folders)
                seen->second |= visit(source, folder / name, subfolder / name, depth + 1);
            return seen->second;
        }
        if (!trace.metadata.path.ends_with("/metadata")) {
            problems_.add(Severity::violation, Cause::metadata, trace.metadata.path, std::nullopt,
                          "this file must be named `metadata`");
        }
        ProblemLog absent;
        trace.earlier_files = source->list(folder / earlier_events_folder, absent).files;
        found.push_back(std::move(trace));
        return seen->second = true;
    }

private:
    ProblemLog& problems_;
    std::vector<fs::path>* searched_;
    std::map<FileIdentity, bool> visited_;  // and whether it held a trace; links can form loops
};

}  // namespace

std::vector<TraceFolder> discover(const Sources& sources, ProblemLog& problems, std::vector<fs::path>* searched) {
    Search search{problems, searched};
    for (const std::shared_ptr<Source>& source : sources) {
        const std::size_t known_problems = problems.problems().size();
        const bool has_trace = search.visit(source, source->root(), {});
        for (const Problem& problem : source->problems().problems()) problems.add(problem);
        if (has_trace) continue;
        if (problems.problems().size() > known_problems) {
            throw ReadError{fmt::format("{}: {}", problems.problems().back().file, problems.problems().back().message)};
        }
        throw ReadError{
            fmt::format("{}: no trace here: neither this folder nor any below it has a file named `metadata`",
                        source->root().string())};
    }
    return std::move(search.found);
}

std::optional<std::string> read_metadata(const TraceFolder& folder, ProblemLog& problems) {
    try {
        // It may have been replaced since it was listed, by one that has the classes of the newest events.
        return read_start(folder.source->find(folder.metadata.path).value_or(folder.metadata),
                          limits::metadata_bytes + 1);
    } catch (const std::system_error& error) {
        problems.add(Severity::error, Cause::unreadable_file, folder.metadata.path, std::nullopt,
                     "cannot read the file: " + error.code().message());
        return std::nullopt;
    }
}

std::string metadata_texts(std::span<const TraceFolder> folders, ProblemLog& problems) {
    std::string texts;
    for (const TraceFolder& folder : folders) {
        std::optional<std::string> bytes = read_metadata(folder, problems);
        if (!bytes) continue;
        const metadata::Metadata parsed = metadata::parse(std::move(*bytes), folder.metadata.path);
        for (const Problem& problem : parsed.problems) problems.add(problem);
        // Text needs the opening comment that packets make unnecessary.
        if (parsed.form.packetized && !metadata::has_signature(parsed.text)) texts += "/* CTF 1.8 */\n\n";
        texts += parsed.text + '\n';
    }
    return texts;
}

}  // namespace weft::reader
