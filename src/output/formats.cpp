#include "output/formats.hpp"

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

#include "output/lines/jsonl.hpp"
#include "output/tables/csv.hpp"
#include "output/timeline/folded.hpp"
#include "output/timeline/perfetto.hpp"

namespace weft::output {
namespace {

FormatKind::MakeLines text_lines(const OutputOptions& options, const Destination& destination) {
    const char* terminal = std::getenv("TERM");
    TextOptions text = options.text;
    text.for_terminal = destination.is_terminal();
    text.color = options.color.value_or(text.for_terminal && std::getenv("NO_COLOR") == nullptr &&
                                        terminal != nullptr && std::string_view{terminal} != "dumb");
    return [text](Buffer& buffer) { return make_text_format(buffer, text); };
}

FormatKind::MakeLines json_lines(const OutputOptions& options, const Destination& /*destination*/) {
    return [own = JsonlOptions{options.labels, options.text.debug_info}](Buffer& buffer) {
        return make_jsonl_format(buffer, own);
    };
}

std::unique_ptr<Format> csv_tables(const OutputOptions& options, Folder& folder) {
    return make_csv_format(folder, options.labels, options.jobs);
}

std::unique_ptr<Format> parquet_tables(const OutputOptions& options, Folder& folder) {
    return options.make_parquet(folder, options.labels, options.jobs);
}

std::unique_ptr<Format> perfetto_timeline(const OutputOptions& options, Destination& file) {
    if (file.is_terminal()) throw std::invalid_argument{"perfetto output is not text; name a file with --output"};
    return make_perfetto_format(file.buffer(), options.pairs, options.labels, options.jobs);
}

std::unique_ptr<Format> folded_stacks(const OutputOptions& options, Destination& file) {
    return make_folded_format(file, options.pairs);
}

std::unique_ptr<Format> otf2_archive(const OutputOptions& options, Folder& folder) {
    return options.make_otf2(folder, options.pairs);
}

template <CtfVersion Version>
std::unique_ptr<Format> ctf_copy(const OutputOptions& options, Folder& folder) {
    return make_ctf_format(folder, {Version, options.purpose, options.pairs, options.jobs});
}

constexpr FormatKind built_in_formats[] = {
    {.name = "jsonl", .has_labels = true, .into_lines = json_lines},
    {.name = "csv", .takes = FormatKind::Takes::tables, .has_labels = true, .into_folder = csv_tables},
    {.name = "parquet", .takes = FormatKind::Takes::tables, .has_labels = true, .into_folder = parquet_tables},
    {.name = "perfetto", .takes = FormatKind::Takes::timeline, .has_labels = true, .into_file = perfetto_timeline},
    {.name = "folded", .takes = FormatKind::Takes::timeline, .into_file = folded_stacks},
    {.name = "otf2", .takes = FormatKind::Takes::timeline, .into_folder = otf2_archive},
    {.name = "ctf", .into_folder = ctf_copy<CtfVersion::ctf1_8>},
    {.name = "ctf2", .into_folder = ctf_copy<CtfVersion::ctf2>},
    {.name = "text", .into_lines = text_lines},
};

}  // namespace

std::span<const FormatKind> formats() { return built_in_formats; }

const FormatKind* find_format(std::string_view name) {
    const auto found = std::ranges::find(formats(), name, &FormatKind::name);
    return found != formats().end() ? &*found : nullptr;
}

}  // namespace weft::output
