// A format together with the file or folder that it writes.
#pragma once

#include <optional>

#include "output/formats.hpp"

namespace weft::output {

class Output {
public:
    // Throws std::invalid_argument for options that do not go together, and std::runtime_error if the path cannot be
    // had.
    Output(const OutputOptions& options, const Sources& sources);

    // Takes the format through its steps with the events that the reader has left, and returns how many those were.
    // Throws std::invalid_argument rather than replace earlier output by nothing, if the selection can match nothing.
    std::uint64_t write_all(Reader& reader);
    // For lines and plugins, in place of that: any number of rounds, and then the end.
    void write_round(Reader& reader);
    void end_rounds() { format_->finish(); }
    std::string report() const { return format_->report(); }
    // Null if the output is a folder.
    Destination* file() { return file_ ? &*file_ : nullptr; }
    // Due after the format's own finish(). Until then, the output is not under its name.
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
