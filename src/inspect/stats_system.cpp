#include "inspect/stats_system.hpp"

#include <fmt/core.h>

#include <cmath>
#include <cstring>

#include "inspect/describe.hpp"
#include "inspect/table.hpp"
#include "reader/problem_log.hpp"
#include "support/time_text.hpp"

namespace weft::inspect {
namespace {

using analysis::CounterTotals;
using analysis::FlowTotals;
using analysis::ThreadTotals;
using analysis::Totals;

std::string number_text(std::optional<std::int64_t> value) { return value ? std::to_string(*value) : "-"; }
std::string count_text(std::optional<std::uint64_t> value) { return value ? grouped(*value) : "-"; }
std::string time_text(std::optional<Int128> ns) { return ns ? duration_text(*ns) : "-"; }
std::string share_text(std::optional<double> share) { return share ? fmt::format("{:.1f}%", 100 * *share) : "-"; }

// Without the columns that have only dashes.
std::string sparse_table(std::string alignments, std::vector<Row> rows, bool all, std::size_t unlisted = 0) {
    if (rows.size() < 2) return "";
    for (auto column = std::ssize(alignments); column-- > 1;) {
        if (std::any_of(rows.begin() + 1, rows.end(), [&](const Row& row) { return row[column] != "-"; })) continue;
        alignments.erase(column, 1);
        for (Row& row : rows) row.erase(row.begin() + column);
    }
    return table_text(alignments, std::move(rows), all, unlisted);
}

// Rows are made only for what is shown, since there may be millions of threads.
template <typename Items, typename MakeRow>
std::string table_of(const std::string& alignments, Row heading, const Items& items, bool all,
                     const MakeRow& make_row) {
    std::vector<Row> rows{std::move(heading)};
    for (std::size_t i = 0; i < items.size() && (all || i < short_list); ++i) rows.push_back(make_row(items[i]));
    const std::size_t unlisted = items.size() + 1 - rows.size();
    return sparse_table(alignments, std::move(rows), all, unlisted);
}

// Without this, the table of processes would seem to hold all the CPU time.
std::string unknown_processes_text(std::span<const ThreadTotals> running) {
    std::size_t count = 0;
    Int128 ns = 0;
    for (const ThreadTotals& thread : running) {
        if (thread.process_id) continue;
        ++count;
        ns += *thread.running_ns;
    }
    if (ns == 0 || count == running.size()) return "";
    return fmt::format("  ... and {} of {} whose process the trace does not tell\n", duration_text(ns),
                       count_of(count, "thread"));
}

std::string use_tables(const Totals& totals, bool all) {
    const std::span threads{totals.threads.begin(),
                            std::ranges::partition_point(totals.threads, [](const ThreadTotals& thread) {
                                return thread.running_ns.has_value();
                            })};
    const bool has_hosts =
        std::ranges::any_of(threads, [&](const ThreadTotals& thread) { return thread.host != threads[0].host; });
    const auto host_text = [&](const std::optional<std::string>& host) { return has_hosts ? host.value_or("-") : "-"; };
    const auto cpu_row = [&](const analysis::CpuTotals& cpu) -> Row {
        return {std::to_string(cpu.id), host_text(cpu.host), duration_text(cpu.busy_ns),
                duration_text(cpu.watched_ns - cpu.busy_ns), share_text(cpu.share())};
    };
    const auto process_row = [&](const analysis::ProcessTotals& process) -> Row {
        return {process.name,
                std::to_string(process.id),
                host_text(process.host),
                grouped(process.threads),
                duration_text(process.running_ns),
                share_text(process.cpu_share)};
    };
    const auto thread_row = [&](const ThreadTotals& thread) -> Row {
        return {thread.name,
                number_text(thread.id),
                number_text(thread.process_id),
                host_text(thread.host),
                time_text(thread.running_ns),
                share_text(thread.cpu_share),
                time_text(thread.ready_ns),
                time_text(thread.blocked_ns),
                count_text(thread.wakeups),
                time_text(thread.longest_wakeup_ns)};
    };
    return table_of("<<>>>", {"CPU", "Host", "Busy", "Idle", "Use"}, totals.cpus, all, cpu_row) +
           table_of("<><>>>", {"Process", "Id", "Host", "Threads", "Running", "Of a CPU"}, totals.processes, all,
                    process_row) +
           unknown_processes_text(threads) +
           table_of("<>><>>>>>>",
                    {"Thread", "Id", "Process", "Host", "Running", "Of a CPU", "Ready", "Blocked", "Wake-ups",
                     "Slowest wake-up"},
                    threads, all, thread_row);
}

std::string callers_table(const Totals& totals, bool all) {
    std::vector<const ThreadTotals*> callers;
    for (const ThreadTotals& thread : totals.threads) {
        if (thread.system_calls.value_or(0) != 0) callers.push_back(&thread);
    }
    std::ranges::stable_sort(callers, std::greater{}, &ThreadTotals::system_calls);
    return table_of("<>>>>", {"Thread", "Id", "System calls", "Errors", "Time in them"}, callers, all,
                    [](const ThreadTotals* thread) -> Row {
                        return {thread->name, number_text(thread->id), count_text(thread->system_calls),
                                count_text(thread->errors), time_text(thread->system_call_ns)};
                    });
}

std::string flows_table(const Totals& totals, bool all) {
    const std::span flows = std::span{totals.flows}.subspan(totals.has_mpi_flow ? 1 : 0);
    return table_of("<>>>>>>", {"Latency of", "Count", "Bytes", "Median", "90%", "99%", "Longest"}, flows, all,
                    [](const FlowTotals& flow) {
                        Row row{flow.name, grouped(flow.count()), flow.bytes != 0 ? size_text(flow.bytes) : "-"};
                        for (const unsigned percent : {50, 90, 99, 100})
                            row.push_back(flow.early != 0
                                              ? "?"
                                              : duration_text(percent < 100 ? flow.durations.percentile(percent)
                                                                            : flow.durations.most()));
                        return row;
                    });
}

// The times are as --begin takes them.
std::string worst_table(const Totals& totals, bool all) {
    constexpr std::size_t listed_of_kind = 3;
    using Case = std::pair<const std::string*, const analysis::WorstCase*>;
    std::map<std::string_view, std::vector<Case>> by_kind;
    for (const analysis::SpanTotals& span : totals.spans) {
        for (const analysis::WorstCase& one : span.worst)
            by_kind[to_string(span.name.kind)].emplace_back(&span.name.text, &one);
    }
    for (const FlowTotals& flow : totals.flows) {
        for (const analysis::WorstCase& one : flow.worst) by_kind[flow.kind].emplace_back(&flow.name, &one);
    }
    std::vector<Row> rows{{"Slowest", "", "Took", "Began at", "On"}};
    for (auto& [kind, cases] : by_kind) {
        std::ranges::stable_sort(cases, std::greater{}, [](const Case& one) { return one.second->ns; });
        cases.resize(std::min(cases.size(), listed_of_kind));
        for (const auto& [name, one] : cases)
            rows.push_back({std::string{kind}, *name != kind ? *name : "", duration_text(one->ns),
                            format_seconds(one->begin_ns), one->on});
    }
    return rows.size() > 1 ? table_text("<<>><", std::move(rows), all) : "";
}

bool is_whole(long double value) { return value == std::floor(value) && std::abs(value) <= UINT64_MAX; }

std::string value_text(long double value) {
    if (!is_whole(value)) return fmt::format("{:.6g}", static_cast<double>(value));
    return (value < 0 ? "-" : "") + grouped(static_cast<std::uint64_t>(std::abs(value)));
}

std::string course_text(const CounterTotals& counter) {
    constexpr std::array<const char*, 8> bars{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    if (counter.least == counter.most || counter.course.empty()) return "-";
    std::string text;
    for (const std::optional<double> mean : counter.course) {
        const long double height = (mean.value_or(0) - counter.least) / (counter.most - counter.least) * bars.size();
        text += !mean || std::isnan(height)
                    ? " "
                    : bars[static_cast<std::size_t>(std::clamp<long double>(height, 0, bars.size() - 1))];
    }
    return text;
}

std::string counters_table(const Totals& totals, bool all) {
    return table_of("<<>>><", {"Counter", "Of", "Least", "Mean", "Most", "Over time"}, totals.counters, all,
                    [](const CounterTotals& counter) -> Row {
                        const double mean = std::abs(counter.mean) >= 1000 ? std::round(counter.mean) : counter.mean;
                        return {counter.name,
                                counter.owner,
                                value_text(counter.least),
                                value_text(mean),
                                value_text(counter.most),
                                course_text(counter)};
                    });
}

template <typename Value>
Json known(const std::optional<Value>& value) {
    return value ? Json(*value) : Json{};
}

Json value_json(long double value) {
    return is_whole(value) && value >= INT64_MIN ? integer(static_cast<Int128>(value))
                                                 : Json(static_cast<double>(value));
}

Json describe(const ThreadTotals& thread, bool has_times) {
    const auto time = [&](std::optional<Int128> ns) { return has_times && ns ? integer(*ns) : Json{}; };
    return {{"host", known(thread.host)},
            {"pid", known(thread.process_id)},
            {"tid", known(thread.id)},
            {"name", thread.name.empty() ? Json{} : Json(thread.name)},
            {"running_ns", time(thread.running_ns)},
            {"cpu_share", known(thread.cpu_share)},
            {"ready_ns", time(thread.ready_ns)},
            {"blocked_ns", time(thread.blocked_ns)},
            {"wakeups", known(thread.wakeups)},
            {"max_wakeup_ns", time(thread.longest_wakeup_ns)},
            {"system_calls", known(thread.system_calls)},
            {"errors", known(thread.errors)},
            {"system_call_ns", time(thread.system_call_ns)}};
}

Json describe(const CounterTotals& counter, bool has_times) {
    Json means = Json::array();
    for (const std::optional<double> mean : counter.course) means.push_back(known(mean));
    const Json course{
        {"begin_ns", integer(counter.begin_ns)}, {"step_ns", integer(counter.step_ns)}, {"means", std::move(means)}};
    return {{"name", counter.name},
            {"owner", counter.owner},
            {"min", value_json(counter.least)},
            {"mean", has_times ? Json(counter.mean) : Json{}},
            {"max", value_json(counter.most)},
            {"max_at_ns", has_times ? integer(counter.most_at_ns) : Json{}},
            {"over_time", has_times ? course : Json{}}};
}

Json describe(const FlowTotals& flow, bool has_times) {
    has_times &= flow.early == 0;
    Json json{{"name", flow.name},
              {"kind", flow.kind},
              {"count", flow.count()},
              {"early", flow.early},
              {"bytes", flow.bytes != 0 ? Json(flow.bytes) : Json{}}};
    json["min_ns"] = has_times ? Json(flow.durations.least()) : Json{};
    for (const unsigned percent : {50, 90, 99})
        json[fmt::format("p{}_ns", percent)] = has_times ? Json(flow.durations.percentile(percent)) : Json{};
    json["max_ns"] = has_times ? Json(flow.durations.most()) : Json{};
    if (has_times) add_distribution(json, flow.durations, flow.worst);
    return json;
}

Json describe(const analysis::WakeupChain& chain) {
    const auto link_json = [](const analysis::WakeupChain::Link& link) {
        return Json{
            {"thread", link.thread}, {"state", link.state}, {"until", link.until.empty() ? Json{} : Json(link.until)}};
    };
    Json links = Json::array(), steps = Json::array();
    for (const analysis::WakeupChain::Link& link : chain.links)
        links.emplace_back(link_json(link))["ns"] = integer(link.ns);
    for (const auto& [link, times] : chain.steps)
        steps.emplace_back(link_json(chain.links[link]))
            .update({{"begin_ns", integer(times.low)}, {"end_ns", integer(times.high)}});
    return {{"thread", chain.thread}, {"totals", std::move(links)}, {"steps", std::move(steps)}};
}

}  // namespace

std::string system_tables(const Totals& totals, bool all) {
    if (!totals.has_clock) return counters_table(totals, all);
    return use_tables(totals, all) + callers_table(totals, all) + flows_table(totals, all) + worst_table(totals, all) +
           counters_table(totals, all);
}

std::string chain_text(const Totals& totals, bool all) {
    using Chain = analysis::WakeupChain;
    if (!totals.chain || totals.chain->steps.empty()) return "";
    const Chain& chain = *totals.chain;
    const Int128 whole_ns = chain.steps.back().times.high - chain.steps.front().times.low;
    const auto state_of = [](const Chain::Link& link) {
        return link.state + (link.until.empty() ? "" : " until " + link.until);
    };
    const auto link_row = [&](const Chain::Link& link) -> Row {
        return {link.thread, state_of(link), duration_text(link.ns),
                share_text(static_cast<double>(link.ns) / static_cast<double>(whole_ns))};
    };
    const auto step_row = [&](const Chain::Step& step) -> Row {
        const Chain::Link& link = chain.links[step.link];
        return {format_seconds(step.times.low), duration_text(step.times.high - step.times.low), link.thread,
                state_of(link)};
    };
    return reader::printable(fmt::format("The critical path of {} takes {}.", chain.thread, duration_text(whole_ns))) +
           '\n' + table_of("<<>>", {"Thread", "State", "Time", "Share"}, chain.links, all, link_row) +
           table_of(">><<", {"From", "For", "Thread", "State"}, chain.steps, all, step_row) + '\n';
}

void add_system(Json& json, const Totals& totals) {
    for (const char* key : {"threads", "cpus", "cpu_by_process", "counters", "flows"}) json[key] = Json::array();
    for (const ThreadTotals& thread : totals.threads) json["threads"].push_back(describe(thread, totals.has_clock));
    for (const analysis::CpuTotals& cpu : totals.cpus) {
        json["cpus"].push_back({{"host", known(cpu.host)},
                                {"cpu", cpu.id},
                                {"busy_ns", integer(cpu.busy_ns)},
                                {"idle_ns", integer(cpu.watched_ns - cpu.busy_ns)},
                                {"share", cpu.share()}});
    }
    for (const analysis::ProcessTotals& process : totals.processes) {
        json["cpu_by_process"].push_back({{"host", known(process.host)},
                                          {"pid", process.id},
                                          {"name", process.name},
                                          {"threads", process.threads},
                                          {"running_ns", totals.has_clock ? integer(process.running_ns) : Json{}},
                                          {"cpu_share", known(process.cpu_share)}});
    }
    for (const CounterTotals& counter : totals.counters)
        json["counters"].push_back(describe(counter, totals.has_clock));
    for (const FlowTotals& flow : totals.flows) json["flows"].push_back(describe(flow, totals.has_clock));
    if (totals.chain) json["critical_path"] = describe(*totals.chain);
}

void add_distribution(Json& json, const analysis::Durations& durations, const std::vector<analysis::WorstCase>& worst) {
    Json bins = Json::array(), cases = Json::array();
    for (const auto& [from_ns, count] : durations.histogram()) bins.push_back({{"from_ns", from_ns}, {"count", count}});
    for (const auto& [ns, begin_ns, on] : worst)
        cases.push_back({{"ns", ns}, {"begin_ns", integer(begin_ns)}, {"on", on}});
    json["histogram"] = std::move(bins);
    json["worst"] = std::move(cases);
}

std::string error_name(std::uint16_t number) {
    constexpr std::uint16_t first_restart = 512, last_restart = 516;  // the kernel's own, after a signal
    if (number >= first_restart && number <= last_restart) return "ERESTART";
    const char* name = strerrorname_np(number);
    return name != nullptr ? name : std::to_string(number);
}

}  // namespace weft::inspect
