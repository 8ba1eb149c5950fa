// A selection as it is typed on a command line.
#pragma once

#include <weft/reader.hpp>

#include <optional>
#include <string>
#include <vector>

#include "support/time_text.hpp"

namespace weft::reader {

struct SelectionText {
    std::string begin, end;
    std::string time_range;  // `BEGIN,END` or `[BEGIN,END]`
    bool utc = false;
    bool stream_intersection = false;
    std::vector<std::string> events;      // globs, with commas between
    std::vector<std::string> streams;     // ids, ranges such as `0-7`, or globs on file names, with commas between
    std::vector<std::string> tie_breaks;  // `stream`, `file`, `field:NAME` or `event:GLOB,GLOB`
    std::vector<std::string> conditions;  // expressions that must all hold
    TracePart part;
    bool is_growing = false;  // the traces are, so that later times and other classes may yet come
};

// Without the spaces around each item. Throws std::invalid_argument for an empty one.
std::vector<std::string> split_at_commas(std::string_view list);

// This process's place in an MPI job or a Slurm step, if it is in one.
std::optional<TracePart> part_from_launcher();

// `K/N`, or `auto` for that place. Throws std::invalid_argument.
TracePart parse_part(const std::string& text);

// Parsing comes before any trace is opened, so that a slip is refused at once. All steps throw std::invalid_argument.
class TypedSelection {
public:
    explicit TypedSelection(const SelectionText& text);
    // Refuses a glob on the events' names that matches no class.
    Selection resolve(const Reader& reader) const;
    static void apply(const Selection& selection, Reader& reader);

    // Warns if the range of time lies wholly outside the traces, which is worth knowing when nothing was selected.
    void explain_emptiness(Reader& reader) const;

private:
    Selection selection_;
    std::optional<TypedTime> begin_, end_;
    bool utc_, is_growing_;
};

}  // namespace weft::reader
