// Where the files of traces come from: a folder, an archive or a live session.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "reader/problem_log.hpp"
#include "reader/source/files.hpp"

namespace weft::reader {

// Its paths start with root(). Any number of threads may list and find, also while one makes it grow.
class Source {
public:
    struct Listing {
        FileIdentity identity;  // of the folder, to which several links may lead
        // Those whose names do not start with a dot, in name order.
        std::vector<File> files;
        std::vector<std::string> folders;
    };
    // No stream of a trace will bring an event before this value of its clock. None if that is not known yet.
    struct Progress {
        std::filesystem::path folder;
        std::optional<std::uint64_t> cycles;
    };

    explicit Source(std::filesystem::path root) : root_(std::move(root)) {}
    Source(const Source&) = delete;
    Source& operator=(const Source&) = delete;
    virtual ~Source() = default;

    const std::filesystem::path& root() const { return root_; }
    virtual Listing list(const std::filesystem::path& folder, ProblemLog& problems) const = 0;
    // Hidden files too.
    virtual std::optional<File> find(const std::filesystem::path& file) const = 0;
    // Whether its paths are those of the file system. Otherwise only the root may be.
    virtual bool is_on_disk() const { return false; }
    // What has gone wrong in getting its files.
    const ProblemLog& problems() const { return problems_; }

    // Takes in what has come since the last call, and says whether more is waiting.
    virtual bool grow() { return false; }
    virtual bool has_ended() const { return true; }
    // Only for the traces that have open streams. None if its writers do not tell.
    virtual std::optional<std::vector<Progress>> progress() const { return std::nullopt; }
    // Nobody will read the events before this byte again.
    virtual void forget(const File& /*file*/, std::uint64_t /*before_bytes*/) {}

protected:
    ProblemLog problems_;

private:
    std::filesystem::path root_;
};

using Sources = std::vector<std::shared_ptr<Source>>;

// Of a folder or its `metadata`, an archive, `-` for an archive on standard input, or the address of a live session. It
// tells `on_read` of each step of long work. Throws ReadError.
std::shared_ptr<Source> open_source(const std::filesystem::path& given, const FilePool::OnRead& on_read = {});
// It waits for the end of a live session.
Sources open_whole_sources(std::span<const std::filesystem::path> given, const FilePool::OnRead& on_read = {});

}  // namespace weft::reader
