#include "inspect/findings.hpp"

#include <fmt/format.h>

#include "reader/problem_log.hpp"
#include "support/count_text.hpp"
#include "support/time_text.hpp"

namespace weft::inspect {
namespace {

using analysis::Delay;
using analysis::Efficiency;
using analysis::JobTotals;
using analysis::RankTotals;

constexpr std::size_t most_delays = 3, page_width = 100;

// So that a little is not shown as nothing, nor nearly all as all.
std::string percent_text(double share) {
    const bool is_extreme = (share > 0 && share < 0.0095) || (share < 1 && share > 0.9945);
    return fmt::format("{:.{}f}%", 100 * share, is_extreme ? 1 : 0);
}

std::string percent_text(Int128 part, Int128 whole) { return percent_text(analysis::share(part, whole).value_or(0)); }

std::vector<std::string> wrap(std::string_view text, std::size_t width) {
    std::vector<std::string> lines;
    while (text.size() > width) {
        std::size_t space = text.rfind(' ', width);
        // A number stays with its unit.
        if (space != std::string_view::npos && space > 0 && text[space - 1] >= '0' && text[space - 1] <= '9')
            space = text.rfind(' ', space - 1);
        if (space == std::string_view::npos) space = text.find(' ', width);
        if (space == std::string_view::npos) break;
        lines.emplace_back(text.substr(0, space));
        text.remove_prefix(space + 1);
    }
    lines.emplace_back(text);
    return lines;
}

std::string paragraph(std::string_view text, const std::string& label = "") {
    const std::string indent(label.size(), ' ');
    return fmt::format("{}{}\n", label, fmt::join(wrap(text, page_width - label.size()), "\n" + indent));
}

template <class Member>
Int128 sum_of(const JobTotals& job, Member member) {
    Int128 ns = 0;
    for (const RankTotals& rank : job.ranks) ns += std::invoke(member, rank);
    return ns;
}

std::string efficiency_sentence(const JobTotals& job) {
    const analysis::Diagnosis& diagnosis = job.diagnosis;
    std::string text =
        fmt::format("{} ran for {}{}", count_of(diagnosis.rank_count, "rank"), duration_text(diagnosis.run_ns),
                    diagnosis.has_pauses ? " while they were recorded" : "");
    if (!diagnosis.efficiency)
        return text +
               ". The trace has less of some than of others, so it gives no efficiency; a range that has them all "
               "would.";
    const Efficiency& efficiency = *diagnosis.efficiency;
    text += fmt::format(" at a parallel efficiency of {}: load balance {}", percent_text(efficiency.parallel),
                        percent_text(efficiency.load_balance));
    if (!efficiency.transfer || !efficiency.serialisation) return text + ".";
    return text + fmt::format(", serialisation {}, transfer {}.", percent_text(*efficiency.serialisation),
                              percent_text(*efficiency.transfer));
}

std::string part_sentence(const Delay::Part& part, std::size_t rank_count) {
    const std::string place = reader::printable(short_place(part.place)), time = duration_text(part.ns),
                      excess = duration_text(part.excess_ns);
    const char* where = part.names_function ? "between those calls" : "there";
    std::string text;
    if (part.is_among_threads) {
        text = fmt::format("The threads of {} share {} unevenly: of {} there, the mean thread idles for {}",
                           ranks_text(part.ranks), place, time, excess);
    } else if (part.lacks_cores) {
        text = fmt::format("R{} {} {} in {}, but only for lack of a core", ranks_text(part.ranks).substr(1),
                           part.ranks.size() == 1 ? "loses" : "each lose", excess, place);
        return text + ". ";
    } else if (part.ranks.size() == rank_count) {
        text =
            fmt::format("The ranks take turns at being slow in {}: each takes {} {}, {} more than the quickest would",
                        place, time, where, excess);
    } else {
        const bool is_one = part.ranks.size() == 1;
        text = fmt::format("R{} {} slow in {}: {} {} {}, {} more than the ranks that wait",
                           ranks_text(part.ranks).substr(1), is_one ? "is" : "are", place,
                           is_one ? "it takes" : "each takes", time, where, excess);
    }
    if (part.worst_excess_ns > part.excess_ns + part.excess_ns / 4)
        text += fmt::format(", and rank {} even {} more", part.worst_rank, duration_text(part.worst_excess_ns));
    return text + ". ";
}

// That a few ranks of one host are slow says little, but that all are and no others does.
std::string host_sentence(const JobTotals& job, const Delay::Part& part) {
    std::set<std::string_view> hosts, slow_hosts;
    for (const RankTotals& rank : job.ranks) {
        hosts.insert(rank.host);
        if (std::ranges::binary_search(part.ranks, rank.number)) slow_hosts.insert(rank.host);
    }
    if (part.ranks.size() < 2 || slow_hosts.size() != 1 || hosts.size() < 2 || hosts.contains("")) return "";
    const std::string host{*slow_hosts.begin()};
    const bool are_all = std::ranges::count(job.ranks, host, &RankTotals::host) == std::ssize(part.ranks);
    return fmt::format("They {} {}. ", are_all ? "are all the ranks of the host" : "share the host",
                       reader::printable(host));
}

// None where it is too little to matter.
std::optional<std::string> share_without_core(const JobTotals& job) {
    const Int128 ready_ns = sum_of(job, &RankTotals::ready_ns), run_ns = sum_of(job, &RankTotals::run_ns);
    if (ready_ns == 0 || ready_ns < run_ns / 10) return std::nullopt;
    return percent_text(std::min(ready_ns, run_ns), run_ns);
}

std::string cores_sentences(const JobTotals& job) {
    return fmt::format(
        "For {} of their time the ranks had no core, as when there are more of them than cores. "
        "All times include that. If other programs or threads took those cores, a saving may be off by half or more.",
        share_without_core(job).value_or(""));
}

std::string sharing_sentences(const JobTotals& job) {
    const std::vector<std::int32_t>& ranks = job.diagnosis.sharing_ranks;
    if (ranks.empty()) return "";
    return paragraph(fmt::format(
        "R{} to give work away between pieces of {} own, so those who ask have to wait. The "
        "trace does not show those pieces one by one, which may hide a slow rank.",
        ranks_text(ranks).substr(1) + (ranks.size() == 1 ? " seems" : " seem"), ranks.size() == 1 ? "its" : "their"));
}

std::string delay_sentences(const JobTotals& job, const Delay& delay) {
    const std::size_t rank_count = job.diagnosis.rank_count;
    std::string text;
    for (const Delay::Part& part : delay.parts) text += part_sentence(part, rank_count) + host_sentence(job, part);
    text += fmt::format("Mending {} would save {}{}, {} of the run.",
                        delay.parts.size() == 1 ? "that" : "these together", delay.is_lower_bound ? "at least " : "",
                        duration_text(delay.saving_ns), percent_text(delay.saving_ns, job.diagnosis.run_ns));
    if (delay.is_lower_bound) return text + " It may be far more, since work would change hands.";
    if (delay.even_saving_ns < job.diagnosis.least_saving_ns) return text;
    return text +
           fmt::format(" Spreading that work evenly instead would save about {}.", duration_text(delay.even_saving_ns));
}

// A job may lose much without any rank being slow.
std::string sentences_without_delay(const JobTotals& job) {
    const Int128 least_ns = job.diagnosis.least_saving_ns;
    const std::string least = least_ns > job.diagnosis.run_ns / 40
                                  ? duration_text(least_ns)
                                  : percent_text(analysis::Diagnosis::least_saving) + " of the run";
    if (!job.diagnosis.has_all_calls)
        return fmt::format("The selected calls wait for no delay whose mending would save {}.", least);
    if (job.lacks_events || job.diagnosis.lacking_ns != 0)
        return fmt::format("No delay in what is left of the trace would save {}.", least);
    if (!job.diagnosis.sharing_ranks.empty()) return fmt::format("No delay that the trace shows would save {}.", least);
    const std::optional<Efficiency>& efficiency = job.diagnosis.efficiency;
    const std::string text = fmt::format("no rank has a delay whose mending would save {}.", least);
    if (efficiency && efficiency->parallel >= 0.9) return "Nothing is worth mending in MPI: " + text;
    std::string advice;
    if (!share_without_core(job) && efficiency && efficiency->transfer && efficiency->serialisation) {
        const double worst = std::min({efficiency->load_balance, *efficiency->serialisation, *efficiency->transfer});
        advice = worst == *efficiency->transfer
                     ? " Most is lost in the calls themselves, so fewer or smaller ones would help."
                 : worst == *efficiency->serialisation ? " Most is lost because ranks work one after the other."
                                                       : " Most is lost because some ranks have little to do.";
    }
    return "N" + text.substr(1) + advice;
}

std::string account_sentences(const JobTotals& job) {
    const std::pair<const char*, Int128> parts[] = {{"waiting", sum_of(job, &RankTotals::wait_ns)},
                                                    {"transfer", sum_of(job, &RankTotals::transfer_ns)},
                                                    {"I/O", sum_of(job, &RankTotals::input_output_ns)},
                                                    {"polls between work", sum_of(job, &RankTotals::polling_ns)}};
    const Int128 unexplained_ns = sum_of(job, &RankTotals::unexplained_ns);
    Int128 all_ns = unexplained_ns;
    for (const auto& [name, ns] : parts) all_ns += ns;
    if (all_ns == 0) return "";
    std::string text = "Of the time in MPI, ";
    for (const auto& [name, ns] : parts) {
        if (ns != 0) text += fmt::format("{} is {}, ", percent_text(ns, all_ns), name);
    }
    text += fmt::format("{}{} is unexplained.", all_ns != unexplained_ns ? "and " : "",
                        percent_text(unexplained_ns, all_ns));
    if (job.diagnosis.lacking_ns != 0)
        text += fmt::format(" The trace lacks the cause of {} of the waiting.",
                            percent_text(job.diagnosis.lacking_ns, parts[0].second));
    return paragraph(text);
}

}  // namespace

std::string ranks_text(std::span<const std::int32_t> ranks) {
    constexpr std::size_t most_ranges = 8;
    std::string text = ranks.size() == 1 ? "rank " : "ranks ";
    for (std::size_t next = 0, ranges = 0; next < ranks.size(); ++ranges) {
        if (ranges == most_ranges) return text + fmt::format(" and {} more", grouped(ranks.size() - next));
        const std::int32_t first = ranks[next];
        while (++next < ranks.size() && ranks[next] - 1 == ranks[next - 1]) {
        }
        text += fmt::format("{}{}", ranges == 0 ? "" : ", ", first);
        if (ranks[next - 1] != first) text += fmt::format("-{}", ranks[next - 1]);
    }
    return text;
}

std::string findings_text(const JobTotals& job, bool names_trace) {
    if (job.diagnosis.run_ns == 0) return "";
    std::string text =
        paragraph((names_trace ? reader::printable(job.origin_name) + ": " : "") + efficiency_sentence(job));
    const std::vector<Delay>& delays = job.diagnosis.delays;
    if (delays.empty()) text += paragraph(sentences_without_delay(job));
    for (std::size_t index = 0; index < std::min(delays.size(), most_delays); ++index)
        text += paragraph(delay_sentences(job, delays[index]), fmt::format("  {}. ", index + 1));
    text += sharing_sentences(job);
    if (share_without_core(job)) text += paragraph(cores_sentences(job));
    return text + account_sentences(job) + "\n";
}

std::string threads_findings_text(const analysis::OpenMpTotals& openmp, bool names_region) {
    std::string text;
    if (openmp.efficiency) {
        text = paragraph(fmt::format("OpenMP's threads ran at an efficiency of {}: serial code {}, load balance {}.",
                                     percent_text(openmp.efficiency->overall), percent_text(openmp.efficiency->serial),
                                     percent_text(openmp.efficiency->balance)));
    }
    Int128 all_ns = 0;
    for (const analysis::ParallelRegionTotals& region : openmp.regions) all_ns += region.is_nested ? 0 : region.ns;
    std::size_t count = 0;
    for (const analysis::ParallelRegionTotals& region : openmp.regions) {
        if (!names_region || count == most_delays || region.idle_ns < std::max<Int128>(all_ns / 20, 1'000'000)) break;
        if (region.is_nested) continue;
        text += paragraph(fmt::format("The threads share {} unevenly. Mending that would save {} of its {}.",
                                      reader::printable(short_place(region.place)), duration_text(region.idle_ns),
                                      duration_text(region.ns)),
                          fmt::format("  {}. ", ++count));
    }
    return text.empty() ? text : text + "\n";
}

std::string short_place(std::string_view place) {
    constexpr std::string_view separator = " > ";
    const auto cut = [&](std::string_view path, int kept) {
        std::size_t start = path.size();
        for (; kept > 0 && start != path.npos && start != 0; --kept) start = path.rfind(separator, start - 1);
        const bool is_worth_it = start != path.npos && start != 0 && path.rfind(separator, start - 1) != path.npos;
        return is_worth_it ? "..." + std::string{path.substr(start)} : std::string{path};
    };
    // The second path is that of the calls around a piece of work.
    constexpr std::string_view before_callers = " in ";
    const std::size_t calls = std::min(place.find("between "), place.find("before "));
    const std::size_t callers = calls != place.npos ? place.find(before_callers, calls) : place.npos;
    if (callers == place.npos) return cut(place, 4);
    const std::size_t split = callers + before_callers.size();
    return cut(place.substr(0, split), 4) + cut(place.substr(split), 2);
}

std::string first_finding(const JobTotals& job) {
    const std::vector<Delay>& delays = job.diagnosis.delays;
    if (delays.empty()) return sentences_without_delay(job);
    return delay_sentences(job, delays[0]) + (share_without_core(job) ? " " + cores_sentences(job) : "");
}

}  // namespace weft::inspect
