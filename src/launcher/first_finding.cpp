#include "launcher/first_finding.hpp"

#include <chrono>

#include "analysis/results/totals.hpp"
#include "inspect/findings.hpp"
#include "support/workers.hpp"

namespace weft::launcher {

std::optional<FirstFinding> find_first_finding(const std::filesystem::path& folder, std::uint64_t bytes,
                                               const analysis::CodeFiles& files) {
    constexpr std::uint64_t most_bytes = 64 << 20;
    if (bytes > most_bytes) return {};
    // The rest of the second is for the analysis that follows the reading.
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds{600};
    struct TooSlow : std::exception {};
    try {
        Reader reader{folder};
        pass_of(reader).set_code_files(std::make_shared<const analysis::CodeFiles>(files));
        pass_of(reader).on_read([deadline](std::size_t /*bytes*/) {
            if (std::chrono::steady_clock::now() > deadline) throw TooSlow{};
        });
        analysis::Totals totals = analysis::add_up(
            reader, {}, {.part = analysis::TotalsOptions::Part::jobs, .jobs = usable_cores(), .lists_symbols = true});
        const bool can_tell =
            totals.jobs.size() == 1 && totals.jobs[0].diagnosis.run_ns >= analysis::Diagnosis::shortest_run_ns;
        return FirstFinding{can_tell ? inspect::first_finding(totals.jobs[0]) : "", std::move(totals.symbols)};
    } catch (const TooSlow&) {
        return {};
    }
}

}  // namespace weft::launcher
