#include "launcher/first_finding.hpp"

#include <chrono>

#include "analysis/results/totals.hpp"
#include "inspect/findings.hpp"
#include "support/workers.hpp"

namespace weft::launcher {

std::optional<std::string> find_first_finding(const std::filesystem::path& folder, std::uint64_t bytes) {
    constexpr std::uint64_t most_bytes = 64 << 20;
    if (bytes > most_bytes) return {};
    // The rest of the second is for the analysis that follows the reading.
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds{600};
    struct TooSlow : std::exception {};
    try {
        Reader reader{folder};
        pass_of(reader).on_read([deadline](std::size_t /*bytes*/) {
            if (std::chrono::steady_clock::now() > deadline) throw TooSlow{};
        });
        const analysis::Totals totals = analysis::add_up(reader, {}, usable_cores(), false, false);
        if (totals.jobs.size() != 1 || totals.jobs[0].diagnosis.run_ns < analysis::Diagnosis::shortest_run_ns)
            return {};
        return inspect::first_finding(totals.jobs[0]);
    } catch (const TooSlow&) {
        return {};
    }
}

}  // namespace weft::launcher
