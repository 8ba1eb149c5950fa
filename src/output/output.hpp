// A format together with the file or folder that it writes.
#pragma once

#include <weft/reader.hpp>

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "output/ctf/ctf.hpp"
#include "output/destination.hpp"
#include "output/folder.hpp"
#include "output/format.hpp"
#include "output/text.hpp"

namespace weft::output {

inline constexpr std::string_view format_names[] = {"jsonl", "csv", "parquet", "perfetto", "ctf", "ctf2", "text"};

struct OutputOptions {
    using MakeTables = std::unique_ptr<Format> (*)(Folder& folder, bool labels, unsigned jobs);

    std::string format = "text";  // one of format_names, or a plugin's path
    std::filesystem::path path;   // empty or `-` for standard output
    Destination::Mode mode = Destination::Mode::create;
    std::optional<TracePart> shard;  // of tables that several processes write
    std::string shard_source;
    unsigned jobs = 1;
    bool labels = false;
    TextOptions text;
    std::optional<bool> color;  // none for where a terminal takes it
    CtfOptions::Purpose purpose = CtfOptions::Purpose::fidelity;
    std::vector<analysis::Pair> pairs;
    std::vector<std::string> plugin_options;
    MakeTables make_parquet = nullptr;  // only a program that links Arrow has it
};

class Output {
public:
    // Throws std::invalid_argument for options that do not go together, and std::runtime_error if the path cannot be
    // had.
    Output(const OutputOptions& options, const Sources& sources);

    // Takes the format through its steps with the events that the reader has left, and returns how many those were.
    // Throws std::invalid_argument rather than replace earlier output by nothing, if the selection can match nothing.
    std::uint64_t write_all(Reader& reader);
    // For text, which can also be written by hand, in rounds.
    Format& format() { return *format_; }
    std::string report() const { return format_ ? format_->report() : ""; }
    // Null if the output is a folder.
    Destination* file() { return file_ ? &*file_ : nullptr; }
    // Due after the format's own finish(). Until then, the output is not under its name.
    void publish();

private:
    std::uint64_t write_lines(Reader& reader);

    std::optional<Destination> file_;
    std::optional<Folder> folder_;
    std::unique_ptr<Format> format_;                              // null for CSV, which takes the events in batches
    std::function<std::unique_ptr<Format>(Buffer&)> make_lines_;  // empty for other formats
    std::filesystem::path replaced_;  // empty unless this is an export that replaces another
    bool labels_;
    unsigned jobs_;
};

}  // namespace weft::output
