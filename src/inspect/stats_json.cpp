#include <set>

#include "inspect/json_writer.hpp"
#include "inspect/stats.hpp"
#include "inspect/stats_program.hpp"
#include "inspect/stats_system.hpp"

namespace weft::inspect {
namespace {

using analysis::Totals;

template <typename Value>
Json or_null(const std::optional<Value>& value) {
    if constexpr (std::is_same_v<Value, Int128>) {
        return value ? integer(*value) : Json{};
    } else {
        return value ? Json(*value) : Json{};
    }
}

void add_extent(Json& json, const std::optional<analysis::Extent>& extent) {
    json["least_ns"] = extent ? integer(extent->least_ns) : Json{};
    json["mean_ns"] = extent ? integer(extent->mean_ns) : Json{};
    json["most_ns"] = extent ? integer(extent->most_ns) : Json{};
}

Json describe(const analysis::SpanTotals& span, const Totals& totals) {
    const bool has_times = totals.has_clock;
    const bool has_errors =
        totals.has_errors_of_calls && (span.name.kind == analysis::SpanKind::system_call || !span.errors.empty());
    const auto time = [&](Int128 ns) { return has_times ? integer(ns) : Json{}; };
    const auto percentile = [&](unsigned percent) {
        return span.times.calls != 0 ? time(span.durations.percentile(percent)) : Json{};
    };
    Json owners = Json::array();
    for (const auto& [owner, times] : span.balance.by_owner) {
        owners.push_back({{"owner", owner},
                          {"calls", times.calls},
                          {"inclusive_ns", time(times.inclusive_ns)},
                          {"exclusive_ns", time(times.exclusive_ns)}});
        if (has_errors) owners.back()["errors"] = times.errors;
    }
    Json json{{"name", span.name.text},
              {"kind", to_string(span.name.kind)},
              {"calls", span.times.calls},
              {"incomplete", span.incomplete},
              {"inclusive_ns", time(span.times.inclusive_ns)},
              {"exclusive_ns", time(span.times.exclusive_ns)},
              {"min_ns", span.times.calls != 0 ? time(span.durations.least()) : Json{}},
              {"p50_ns", percentile(50)},
              {"p90_ns", percentile(90)},
              {"p99_ns", percentile(99)},
              {"max_ns", span.times.calls != 0 ? time(span.durations.most()) : Json{}},
              {"imbalance", or_null(span.balance.imbalance)},
              {"most_on", span.balance.imbalance > 0 ? Json(span.balance.most_on) : Json{}},
              {"thread_imbalance", or_null(span.balance.thread_imbalance)},
              {"owners", span.balance.owners},
              {"by_owner", std::move(owners)}};
    if (has_times && has_worst_cases(span.name.kind)) add_distribution(json, span.durations, span.worst);
    if (!has_errors) return json;
    std::map<std::string, std::uint64_t> errors;
    for (const auto& [number, count] : span.errors) errors[error_name(number)] += count;
    json["errors"] = errors;
    return json;
}

Json describe(const analysis::StreamTotals& stream) {
    Json json{{"id", stream.stream->id},
              {"file", stream.stream->files.front()},
              {"events", stream.events},
              {"events_per_second", or_null(stream.per_second)},
              {"discarded_events", stream.discarded_events},
              {"lost_packets", stream.lost_packets},
              {"may_lack_end", stream.may_lack_end}};
    add_times(json, stream.times);
    return json;
}

Json describe(const analysis::TreeNode& node, const std::vector<std::string_view>& path, bool has_times) {
    Json json{{"path", path},
              {"calls", node.is_frame ? Json{} : Json(node.times.calls)},
              {"inclusive_ns", has_times ? integer(node.times.inclusive_ns) : Json{}},
              {"exclusive_ns", has_times ? integer(node.times.exclusive_ns) : Json{}},
              {"owners", node.owners},
              {"imbalance", or_null(node.imbalance)}};
    add_extent(json, has_times ? node.extent : std::nullopt);
    return json;
}

Json describe(const analysis::ComponentTotals& component, bool has_times) {
    const analysis::Balance& balance = component.balance;
    Json owners = Json::array();
    for (const auto& [owner, times] : balance.by_owner)
        owners.push_back({{"owner", owner}, {"ns", has_times ? integer(times.inclusive_ns) : Json{}}});
    Json json{{"name", component.name},
              {"ns", has_times ? integer(component.ns) : Json{}},
              {"owners", balance.owners},
              {"imbalance", or_null(balance.imbalance)},
              {"most_on", balance.imbalance > 0 ? Json(balance.most_on) : Json{}},
              {"by_owner", std::move(owners)}};
    add_extent(json, has_times ? balance.extent : std::nullopt);
    return json;
}

Json describe(const analysis::Delay& delay) {
    Json parts = Json::array();
    std::string places;
    std::set<std::int32_t> ranks;
    for (const analysis::Delay::Part& part : delay.parts) {
        parts.push_back({{"place", part.place},
                         {"ranks", part.ranks},
                         {"ns", integer(part.ns)},
                         {"excess_ns", integer(part.excess_ns)},
                         {"is_among_threads", part.is_among_threads},
                         {"lacks_cores", part.lacks_cores}});
        if (part.lacks_cores) continue;
        places += (places.empty() ? "" : "; ") + part.place;
        ranks.insert(part.ranks.begin(), part.ranks.end());
    }
    return {{"place", places},
            {"ranks", ranks},
            {"caused_ns", integer(delay.caused_ns)},
            {"saving_ns", integer(delay.saving_ns)},
            {"saving_is_lower_bound", delay.is_lower_bound},
            {"parts", std::move(parts)}};
}

Json describe(const std::optional<analysis::Efficiency>& efficiency) {
    if (!efficiency) return {};
    return {{"parallel", efficiency->parallel},
            {"load_balance", efficiency->load_balance},
            {"serialisation", or_null(efficiency->serialisation)},
            {"transfer", or_null(efficiency->transfer)}};
}

Json describe(const analysis::JobTotals& job) {
    Json causes = Json::array(), critical_path = Json::array();
    for (const analysis::Delay& delay : job.diagnosis.delays) causes.push_back(describe(delay));
    for (const auto& [place, rank, ns, function] : job.diagnosis.critical_path)
        critical_path.push_back({{"place", place},
                                 {"rank", rank},
                                 {"ns", integer(ns)},
                                 {"function", function.empty() ? Json{} : Json(function)}});
    Json ranks = Json::array(), traffic = Json::array(), waits = Json::array(), unmatched = Json::array();
    for (const analysis::RankTotals& rank : job.ranks) {
        ranks.push_back({{"rank", rank.number},
                         {"run_ns", integer(rank.run_ns)},
                         {"mpi_ns", integer(rank.mpi_ns)},
                         {"mpi_share", or_null(analysis::share(rank.mpi_ns, rank.run_ns))},
                         {"late_sender_ns", integer(rank.waited_ns[0])},
                         {"late_receiver_ns", integer(rank.waited_ns[1])},
                         {"collective_ns", integer(rank.waited_ns[2])},
                         {"one_sided_ns", integer(rank.waited_ns[3])},
                         {"wait_ns", integer(rank.wait_ns())},
                         {"transfer_ns", integer(rank.transfer_ns)},
                         {"io_ns", integer(rank.input_output_ns)},
                         {"polling_ns", integer(rank.polling_ns)},
                         {"unexplained_ns", integer(rank.unexplained_ns)},
                         {"ready_ns", integer(rank.ready_ns)},
                         {"caused_ns", integer(rank.caused_ns)},
                         {"unrecorded_polls", rank.unrecorded_polls}});
    }
    for (const analysis::Traffic& pair : job.traffic)
        traffic.push_back({{"from", pair.from}, {"to", pair.to}, {"messages", pair.messages}, {"bytes", pair.bytes}});
    for (const analysis::WaitTotals& wait : job.waits) {
        constexpr const char* kinds[] = {"late_sender", "late_receiver", "collective", "one_sided"};
        waits.push_back({{"cause", wait.cause},
                         {"kind", kinds[static_cast<std::size_t>(wait.kind)]},
                         {"call", wait.call},
                         {"place", wait.place},
                         {"waits", wait.count},
                         {"ns", integer(wait.ns)},
                         {"longest",
                          {{"rank", wait.longest_rank},
                           {"begin_ns", integer(wait.longest.low)},
                           {"end_ns", integer(wait.longest.high)}}}});
    }
    for (const analysis::Unmatched& rest : job.unmatched) {
        constexpr const char* kinds[] = {"send", "receive", "pending"};
        const auto unless_wildcard = [](std::int32_t value) { return value >= 0 ? Json(value) : Json{}; };
        unmatched.push_back({{"kind", kinds[static_cast<std::size_t>(rest.kind)]},
                             {"from", unless_wildcard(rest.route.from)},
                             {"to", rest.route.to},
                             {"tag", unless_wildcard(rest.route.tag)},
                             {"comm", rest.route.communicator},
                             {"count", rest.count},
                             {"first_ns", integer(rest.first_ns)}});
    }
    return {{"trace", job.origin_name},
            {"lacks_events", job.lacks_events},
            {"run_ns", integer(job.diagnosis.run_ns)},
            {"efficiency", describe(job.diagnosis.efficiency)},
            {"causes", std::move(causes)},
            {"messages", job.messages},
            {"bytes", job.bytes},
            {"matched", job.matched},
            {"received_before_sent", job.received_before_sent},
            {"unmatched_sends", job.unmatched_sends},
            {"unmatched_receives", job.unmatched_receives},
            {"pending_receives", job.pending_receives},
            {"ranks", std::move(ranks)},
            {"traffic", std::move(traffic)},
            {"waits", std::move(waits)},
            {"critical_path", std::move(critical_path)},
            {"unmatched", std::move(unmatched)}};
}

}  // namespace

void write_stats_json(const Totals& totals, std::function<void(std::string_view)> put) {
    JsonWriter writer{std::move(put)};
    Json json{{"events", totals.events},
              {"events_per_second", or_null(totals.per_second)},
              {"discarded_events", totals.discarded_events},
              {"lost_packets", totals.lost_packets},
              {"mixes_runs", totals.mixes_runs}};
    add_times(json, totals.times);
    writer.add_members(std::exchange(json, {}));

    writer.add_list("names", totals.by_name, [](const auto& row) {
        const auto& [name, events, per_second] = row;
        return Json{{"name", name}, {"events", events}, {"events_per_second", or_null(per_second)}};
    });
    writer.add_list("streams", totals.by_stream, [](const analysis::StreamTotals& stream) { return describe(stream); });
    writer.add_list("spans", totals.spans, [&](const analysis::SpanTotals& span) { return describe(span, totals); });
    std::vector<std::string_view> path;
    writer.add_list("tree", totals.tree, [&](const analysis::TreeNode& node) {
        path.resize(node.depth);
        path.emplace_back(node.name);
        return describe(node, path, totals.has_clock);
    });

    for (const char* key : {"components", "assumed"}) json[key] = Json::array();
    for (const analysis::ComponentTotals& component : totals.components)
        json["components"].push_back(describe(component, totals.has_clock));
    for (const analysis::Guess& guess : totals.guesses) {
        json["assumed"].push_back({{"begin", guess.begin},
                                   {"end", guess.end},
                                   {"thread", guess.thread_field.empty() ? Json{} : Json(guess.thread_field)}});
    }
    add_system(json, totals);
    for (std::size_t i = 0; i < analysis::fault_names.size(); ++i)
        json["span_faults"][std::string{analysis::fault_names[i]}] = totals.faults[static_cast<analysis::Fault>(i)];
    add_program(json, totals);
    json["mpi"] = Json::array();
    for (const analysis::JobTotals& job : totals.jobs) json["mpi"].push_back(describe(job));
    writer.add_members(json);
    writer.finish();
}

std::string stats_json(const Totals& totals) {
    std::string text;
    write_stats_json(totals, [&](std::string_view piece) { text += piece; });
    return text;
}

}  // namespace weft::inspect
