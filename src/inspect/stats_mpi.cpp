#include "inspect/stats_mpi.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "inspect/describe.hpp"
#include "inspect/findings.hpp"
#include "inspect/table.hpp"
#include "reader/problem_log.hpp"
#include "support/time_text.hpp"

namespace weft::inspect {
namespace {

using analysis::JobTotals;
using analysis::RankTotals;
using analysis::Traffic;

// A wider one would not fit a terminal.
constexpr std::int32_t most_ranks_in_matrix = 12;

std::string percent(Int128 part, Int128 whole) {
    const std::optional<double> share = analysis::share(part, whole);
    return share ? fmt::format("{:.1f}%", 100 * *share) : "-";
}

std::string time_text(Int128 ns) { return ns != 0 ? duration_text(ns) : "-"; }

std::string summary(const JobTotals& job) {
    Int128 run_ns = 0, mpi_ns = 0, waited_ns = 0;
    for (const RankTotals& rank : job.ranks) {
        run_ns += rank.run_ns;
        mpi_ns += rank.mpi_ns;
        waited_ns += rank.wait_ns();
    }
    std::string text = count_of(job.ranks.size(), "rank");
    if (run_ns > 0) text += fmt::format(", {} of the time in MPI", percent(mpi_ns, run_ns));
    if (waited_ns > 0) text += ". They wait for " + duration_text(waited_ns);
    // Where little is lost, the rank with most of the blame has it by chance.
    if (waited_ns > 0 && !job.diagnosis.delays.empty()) {
        const RankTotals& worst = *std::ranges::max_element(job.ranks, {}, &RankTotals::caused_ns);
        text += fmt::format(", {} of it because of rank {}", percent(worst.caused_ns, waited_ns), worst.number);
    }
    return text + ".\n";
}

std::string ranks_table(const JobTotals& job, bool all) {
    std::vector<RankTotals> ranks = job.ranks;
    if (!all && ranks.size() > short_list) std::ranges::stable_sort(ranks, std::greater{}, &RankTotals::caused_ns);
    const bool has_epochs =
        std::ranges::any_of(ranks, [](const RankTotals& rank) { return rank.waited_ns.back() != 0; });
    const std::size_t kinds = analysis::Wait::kind_count - (has_epochs ? 0 : 1);
    std::vector<Row> rows{{"Rank", "Time", "In MPI", "Share", "Late senders", "Late receivers", "At collectives"}};
    if (has_epochs) rows[0].emplace_back("One-sided");
    rows[0].emplace_back("Makes others wait");
    for (const RankTotals& rank : ranks) {
        rows.push_back({std::to_string(rank.number), time_text(rank.run_ns), time_text(rank.mpi_ns),
                        percent(rank.mpi_ns, rank.run_ns)});
        for (std::size_t kind = 0; kind < kinds; ++kind) rows.back().push_back(time_text(rank.waited_ns[kind]));
        rows.back().push_back(time_text(rank.caused_ns));
    }
    return rows.size() > 1 ? table_text(std::string(rows[0].size(), '>'), rows, all) : "";
}

std::string causes_table(const JobTotals& job) {
    std::vector<Row> rows{{"Saving", "Causes waits of", "Excess", "On", "Cause"}};
    for (const analysis::Delay& delay : job.diagnosis.delays) {
        for (const analysis::Delay::Part& part : delay.parts) {
            const bool is_first = &part == delay.parts.data();
            rows.push_back({is_first ? (delay.is_lower_bound ? "at least " : "") + duration_text(delay.saving_ns) : "",
                            is_first ? duration_text(delay.caused_ns) : "with", duration_text(part.excess_ns),
                            ranks_text(part.ranks),
                            short_place(part.place) + (part.lacks_cores ? ", for lack of a core" : "")});
        }
    }
    return rows.size() > 1 ? table_text(">>><<", std::move(rows), true) : "";
}

// By place, with the rank that has most of each.
std::string critical_path_table(const JobTotals& job, bool all) {
    constexpr std::size_t most_rows = 8;
    struct Sum {
        const analysis::CriticalShare* largest = nullptr;
        Int128 ns = 0;
    };
    std::vector<Sum> sums;
    std::map<std::string_view, std::size_t> indexes;
    Int128 all_ns = 0;
    for (const analysis::CriticalShare& share : job.diagnosis.critical_path) {
        const auto [index, is_new] = indexes.try_emplace(share.place, sums.size());
        if (is_new) sums.push_back({&share});
        sums[index->second].ns += share.ns;
        all_ns += share.ns;
    }
    std::ranges::stable_sort(sums, std::greater{}, &Sum::ns);
    const std::size_t shown = all ? sums.size() : std::min(sums.size(), most_rows);
    std::vector<Row> rows{{"Critical path", "Share", "Most on", "", "Place"}};
    for (const auto& [largest, ns] : std::span{sums}.first(shown)) {
        rows.push_back(
            {duration_text(ns), percent(ns, all_ns), fmt::format("rank {}", largest->rank), percent(largest->ns, ns),
             (largest->function.empty() ? "" : "mostly " + largest->function + ": ") + short_place(largest->place)});
    }
    return rows.size() > 1 ? table_text(">><><", std::move(rows), all, sums.size() - shown) : "";
}

std::string waits_table(const JobTotals& job, bool all) {
    constexpr const char* kinds[] = {"late sender", "late receiver", "collective", "window"};
    std::vector<Row> rows{{"Most to blame", "Wait for a", "Waits", "Time", "Longest", "On", "In"}};
    for (const analysis::WaitTotals& wait : job.waits) {
        // Each call site has its row, and most of those are noise.
        if (!all && (wait.ns < job.waits[0].ns / 200 || rows.size() > short_list)) break;
        rows.push_back({fmt::format("rank {}", wait.cause), kinds[static_cast<std::size_t>(wait.kind)],
                        grouped(wait.count), duration_text(wait.ns),
                        duration_text(wait.longest.high - wait.longest.low), fmt::format("rank {}", wait.longest_rank),
                        short_place(wait.place)});
    }
    const std::size_t unlisted = job.waits.size() + 1 - rows.size();
    return rows.size() > 1 ? table_text("<<>>><<", std::move(rows), all, unlisted) : "";
}

std::string messages_summary(const JobTotals& job) {
    std::string text = fmt::format("\n{} of {} in all", count_of(job.messages, "message"), size_text(job.bytes));
    if (job.unmatched.empty()) {
        text += job.messages != 0 ? ", none unmatched.\n" : ".\n";
    } else {
        text +=
            fmt::format(". Unmatched: {}, {}, {}.\n", count_of(job.unmatched_sends, "send"),
                        count_of(job.unmatched_receives, "receive"), count_of(job.pending_receives, "pending receive"));
    }
    if (job.received_before_sent != 0) {
        text +=
            fmt::format("Clocks disagree, so waits are inexact: `weft check` finds {} received before being sent.\n",
                        count_of(job.received_before_sent, "message"));
    }
    if (job.diagnosis.has_pauses && !job.unmatched.empty())
        text += "Messages are unmatched where one end was not recorded, after MPI_Pcontrol(0).\n";
    if (job.lacks_events)
        text +=
            "Events are lost. Messages whose other end may be among them are unmatched, and their waits are left "
            "out.\n";
    return text;
}

std::string traffic_matrix(const JobTotals& job, std::size_t size) {
    std::vector<Row> rows(1 + size, Row(1 + size, "-"));
    rows[0][0] = "From \\ to";
    for (std::size_t rank = 0; rank < size; ++rank) rows[0][1 + rank] = rows[1 + rank][0] = std::to_string(rank);
    for (const Traffic& pair : job.traffic) rows[1 + pair.from][1 + pair.to] = size_text(pair.bytes);
    return table_text(std::string(1 + size, '>'), std::move(rows), true);
}

std::string traffic_table(const JobTotals& job, bool all) {
    if (job.traffic.empty()) return "";
    const std::int32_t last_rank = job.last_rank();
    if (last_rank < most_ranks_in_matrix) return traffic_matrix(job, last_rank + 1);

    std::vector<Traffic> pairs = job.traffic;
    std::ranges::stable_sort(pairs, std::greater{}, &Traffic::bytes);
    if (!all) pairs.resize(std::min(pairs.size(), short_list));
    std::vector<Row> rows{{"From", "To", "Messages", "Bytes"}};
    for (const Traffic& pair : pairs)
        rows.push_back(
            {std::to_string(pair.from), std::to_string(pair.to), grouped(pair.messages), size_text(pair.bytes)});
    return table_text(">>>>", std::move(rows), all, job.traffic.size() - pairs.size());
}

std::string unmatched_table(const JobTotals& job, bool all) {
    constexpr const char* kinds[] = {"sent, never received", "received, never sent", "awaited, never received"};
    const auto or_any = [](std::int32_t value) { return value >= 0 ? std::to_string(value) : "any"; };
    std::vector<Row> rows{{"Unmatched", "From", "To", "Tag", "Communicator", "Count"}};
    for (const analysis::Unmatched& rest : job.unmatched) {
        rows.push_back({kinds[static_cast<std::size_t>(rest.kind)], or_any(rest.route.from), or_any(rest.route.to),
                        or_any(rest.route.tag), fmt::format("0x{:X}", rest.route.communicator), grouped(rest.count)});
    }
    return rows.size() > 1 ? table_text("<>>>>>", std::move(rows), all) : "";
}

}  // namespace

std::string job_text(const JobTotals& job, bool names_trace, bool all) {
    const std::string subject = names_trace ? "MPI in " + reader::printable(job.origin_name) : "MPI";
    return fmt::format("\n{}: {}", subject, summary(job)) + causes_table(job) + ranks_table(job, all) +
           waits_table(job, all) + critical_path_table(job, all) + messages_summary(job) + traffic_table(job, all) +
           unmatched_table(job, all);
}

}  // namespace weft::inspect
