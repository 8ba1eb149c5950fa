#include <fmt/core.h>

#include "analysis/code/object_names.hpp"
#include "import/otf2/translation.hpp"
#include "schema/entries.hpp"
#include "schema/uuid.hpp"
#include "support/count_text.hpp"
#include "support/time_text.hpp"

namespace weft::import {
namespace otf2 {
namespace {

namespace fs = std::filesystem;

using ArchiveReader = std::unique_ptr<OTF2_Reader, OTF2_ErrorCode (*)(OTF2_Reader*)>;

// The folder that Score-P or EZTrace has made will do.
fs::path anchor_of(const fs::path& given) {
    if (std::error_code error; !is_directory(fs::status(given, error))) {
        if (error) throw std::system_error{error, given};
        return given;
    }
    std::vector<fs::path> anchors;
    for (const fs::directory_entry& entry : fs::directory_iterator{given}) {
        if (entry.path().extension() == ".otf2" && !entry.path().filename().string().starts_with('.'))
            anchors.push_back(entry);
    }
    if (anchors.size() == 1) return anchors[0];
    throw std::runtime_error{
        fmt::format("{}: this folder has {} files named *.otf2; give one", given.string(), anchors.size())};
}

ArchiveReader open_reader(const fs::path& anchor) {
    capture_errors();
    ArchiveReader reader{OTF2_Reader_Open(anchor.c_str()), OTF2_Reader_Close};
    if (!reader || OTF2_Reader_SetSerialCollectiveCallbacks(reader.get()) != OTF2_SUCCESS)
        throw std::runtime_error{"this is no anchor file of an OTF2 archive, such as traces.otf2: " + take_error()};
    return reader;
}

// The library then maps each location's own numbers and corrects its clock. An archive need not have these files.
void read_local_definitions(OTF2_Reader* reader, const Definitions& definitions, const fs::path& anchor,
                            reader::ProblemLog& problems) {
    for (const auto& entry : definitions.locations) OTF2_Reader_SelectLocation(reader, entry.first);
    const bool has_files = OTF2_Reader_OpenDefFiles(reader) == OTF2_SUCCESS;
    if (OTF2_Reader_OpenEvtFiles(reader) != OTF2_SUCCESS) throw std::runtime_error{take_error()};
    for (const auto& [id, location] : definitions.locations) {
        OTF2_DefReader* own = has_files ? OTF2_Reader_GetDefReader(reader, id) : nullptr;
        std::uint64_t count = 0;
        if (own != nullptr && OTF2_Reader_ReadAllLocalDefinitions(reader, own, &count) != OTF2_SUCCESS) {
            problems.add(Severity::error, Cause::unreadable_file, anchor, std::nullopt,
                         fmt::format("location {}: its definitions are damaged, so its names may be wrong: {}", id,
                                     take_error()));
        }
        if (own != nullptr) OTF2_Reader_CloseDefReader(reader, own);
        take_error();
    }
    if (has_files) OTF2_Reader_CloseDefFiles(reader);
}

// They go into the metadata, as those of `weft record` do, so the events keep the archive's times.
void correct_clocks(const Definitions& definitions, const Survey& survey, std::vector<EnvironmentEntry>& environment,
                    reader::ProblemLog& problems) {
    constexpr std::int64_t least_ns = 50'000;
    const ClockOffsets offsets = survey.clock_offsets();
    const bool is_from_eztrace = std::ranges::any_of(
        definitions.region_names, [](const auto& region) { return region.second == "EZTrace finalize"; });
    if (definitions.is_from_weft || (!is_from_eztrace && !offsets.has_contradiction())) return;
    const std::vector<std::int64_t> offsets_ns = offsets.find(definitions.rank_count);
    if (offsets_ns.empty() || std::ranges::max(offsets_ns) < least_ns) return;
    for (std::size_t rank = 0; rank < offsets_ns.size(); ++rank) {
        environment.push_back({fmt::format("{}{}_start", clock_entry_prefix, rank),
                               fmt::format("ranks={} at=0 add={}", rank, offsets_ns[rank])});
    }
    problems.add(Severity::warning, Cause::unrelated_clocks,
                 fmt::format("the ranks' clocks are up to {} apart, so Weft moves them into step as it reads",
                             duration_text(std::ranges::max(offsets_ns))),
                 "with --keep-clocks it shows the archive's times");
}

std::optional<std::uint64_t> start_unix_ns(const Definitions& definitions) {
    const std::uint64_t first_ns = definitions.ns_of(definitions.first_time), date_ns = definitions.first_unix_ns;
    return date_ns <= INT64_MAX && date_ns >= first_ns ? std::optional{date_ns - first_ns} : std::nullopt;
}

std::string import_archive(const Job& job, const fs::path& anchor, Output& output, reader::ProblemLog& problems) {
    const ArchiveReader reader = open_reader(anchor);
    const Definitions definitions{reader.get()};
    read_local_definitions(reader.get(), definitions, anchor, problems);
    Survey survey{definitions};
    for (const auto& [id, location] : definitions.locations)
        survey.add({reader.get(), definitions, id}, definitions.rank_of(id));

    TraceWriter trace{output};
    const std::string build_id = format_uuid(random_uuid());
    Translation translation{definitions, survey, build_id};
    // The stream of a rank's main thread has the rank as its id.
    std::vector<std::uint64_t> order = definitions.main_locations;
    const std::set<std::uint64_t> main_locations{order.begin(), order.end()};
    for (const auto& [id, location] : definitions.locations) {
        if (!main_locations.contains(id)) order.push_back(id);
    }
    for (std::uint32_t index = 0; index < order.size(); ++index) {
        const Records records{reader.get(), definitions, order[index]};
        if (!records.error().empty())
            problems.add(Severity::error, Cause::unreadable_file, anchor, std::nullopt,
                         fmt::format("location {}: {}", order[index], records.error()));
        StreamWriter& stream = trace.stream(index, definitions.rank_of(order[index]));
        translation.write(records, order[index], stream);
        stream.finish();
    }

    std::vector<EnvironmentEntry> environment{{"tracer_name", "weft"}, {"imported_from", "OTF2"}};
    if (!definitions.main_locations.empty()) environment.push_back({rank_count_entry, Int128{definitions.rank_count}});
    if (!job.keeps_clocks) correct_clocks(definitions, survey, environment, problems);
    if (survey.silent_calls() != 0)
        problems.add(
            Severity::warning, Cause::message_order,
            fmt::format("the archive does not say which message {} took or sent, so their waits are unexplained",
                        count_of(survey.silent_calls(), "call")));
    if (!definitions.contexts.empty())
        output.append(std::string{analysis::kept_symbols_file}, symbols_of(definitions, build_id));
    trace.finish(ns_per_second, std::move(environment), event_classes(), start_unix_ns(definitions));
    return output.publish();
}

}  // namespace
}  // namespace otf2

std::string import_otf2(const Job& job, reader::ProblemLog& problems) {
    const std::filesystem::path anchor = otf2::anchor_of(job.input);
    Output output{{anchor, job.output}};
    try {
        return otf2::import_archive(job, anchor, output, problems);
    } catch (const std::system_error&) {
        throw;
    } catch (const std::runtime_error& error) {
        throw std::runtime_error{anchor.string() + ": " + error.what()};
    }
}

}  // namespace weft::import
