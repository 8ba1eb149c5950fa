// The built-in output formats.
#pragma once

#include <functional>
#include <span>

#include "output/ctf/ctf.hpp"
#include "output/files/destination.hpp"
#include "output/files/folder.hpp"
#include "output/format.hpp"
#include "output/lines/text.hpp"

namespace weft::output {

struct OutputOptions {
    using MakeTables = std::unique_ptr<Format> (*)(Folder& folder, bool labels, unsigned jobs);
    using MakeArchive = std::unique_ptr<Format> (*)(Folder& folder, std::vector<analysis::Pair> pairs);

    std::string format = "text";  // one of formats(), or a plugin's path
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
    MakeArchive make_otf2 = nullptr;    // only a program that links OTF2 has it
    bool follows = false;               // traces that grow
};

struct FormatKind {
    enum class Takes : std::uint8_t { events, tables, timeline };
    using MakeLines = std::function<std::unique_ptr<Format>(Buffer&)>;

    bool writes_folder() const { return into_folder != nullptr; }

    std::string_view name;
    Takes takes = Takes::events;
    bool has_labels = false;  // it shows an enumeration's number unless it is asked for them
    // Each has one of these. A format of lines is made once for each thread.
    std::unique_ptr<Format> (*into_folder)(const OutputOptions&, Folder&) = nullptr;
    std::unique_ptr<Format> (*into_file)(const OutputOptions&, Destination&) = nullptr;
    MakeLines (*into_lines)(const OutputOptions&, const Destination&) = nullptr;
};

std::span<const FormatKind> formats();
// Null for any other name, such as a plugin's path.
const FormatKind* find_format(std::string_view name);

}  // namespace weft::output
