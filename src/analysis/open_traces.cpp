#include "analysis/open_traces.hpp"

#include "analysis/clocks/clock_sync.hpp"
#include "analysis/model/timeline.hpp"

namespace weft::analysis {

// A catalog never changes, so corrected clocks take a second one.
OpenedTraces open_traces(std::span<const std::filesystem::path> folders, const OpenOptions& options) {
    const auto open_with = [&](const ReaderOptions& own) {
        Reader reader{std::make_unique<Reader::Impl>(folders, own, nullptr, options.on_read)};
        pass_of(reader).find_owners_with(make_owner_finder);
        if (options.takes_rules || !options.rule_files.empty()) use_rules(pass_of(reader), options.rule_files);
        return reader;
    };
    Reader first = open_with(options.reader);
    if (!options.syncs) return {std::move(first)};

    pass_of(first).on_read(options.on_read);
    ClockSync sync = find_clock_sync(pass_of(first));
    ReaderOptions corrected = options.reader;
    corrected.clocks_share_origin |= sync.relates_all;
    std::ranges::move(sync.shifts, std::back_inserter(corrected.clock_shifts));
    OpenedTraces opened{open_with(corrected), std::move(sync.report)};
    for (Problem& warning : sync.warnings) pass_of(opened.reader).problems().add(std::move(warning));
    return opened;
}

}  // namespace weft::analysis
