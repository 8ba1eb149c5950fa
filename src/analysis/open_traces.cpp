#include "analysis/open_traces.hpp"

#include "analysis/clocks/clock_sync.hpp"
#include "analysis/model/timeline.hpp"

namespace weft::analysis {

void equip(reader::Pass& pass, const OpenOptions& options) {
    pass.find_owners_with(make_owner_finder);
    if (options.takes_rules || !options.rule_files.empty()) use_rules(pass, options.rule_files);
    try {
        if (!options.code_files.firmware.empty()) symbols::ObjectFile{options.code_files.firmware};
    } catch (const std::runtime_error& error) {
        throw std::invalid_argument{error.what()};
    }
    pass.set_code_files(std::make_shared<const CodeFiles>(options.code_files));
}

// A catalog never changes, so corrected clocks take a second one.
OpenedTraces open_traces(const reader::Sources& sources, const OpenOptions& options) {
    const auto open_with = [&](const ReaderOptions& own) {
        Reader reader{std::make_unique<Reader::Impl>(sources, own, nullptr, options.on_read)};
        equip(pass_of(reader), options);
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
