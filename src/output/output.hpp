// A format together with the file or folder that it writes.
#pragma once

#include <optional>

#include "output/formats.hpp"

namespace weft::output {

class Output {
public:
    // Throws std::invalid_argument for options that do not go together, and std::runtime_error if the output cannot be
    // created.
    Output(const OutputOptions& options, const Sources& sources);

    // Writes all events that the reader has left, finishes the format, and returns their number. If the selection
    // cannot match any event, it throws std::invalid_argument rather than replace earlier output with an empty one.
    std::uint64_t write_all(Reader& reader);
    // For a growing trace, in place of write_all(): any number of rounds, then end_rounds(). Only for lines and
    // plugins.
    void write_round(Reader& reader);
    void end_rounds() { format_->finish(); }
    std::string report() const { return format_->report(); }
    // Null if the output is a folder.
    Destination* file() { return file_ ? &*file_ : nullptr; }
    // Gives the output its final name. Call it after write_all() or end_rounds().
    void publish();

private:
    std::uint64_t write_lines(Reader& reader);

    std::optional<Destination> file_;
    std::optional<Folder> folder_;
    std::unique_ptr<Format> format_;
    FormatKind::MakeLines make_lines_;  // empty for other formats
    std::filesystem::path replaced_;    // empty unless this is an export that replaces another
    unsigned jobs_;
};

}  // namespace weft::output
