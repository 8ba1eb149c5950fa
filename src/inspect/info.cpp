#include "inspect/info.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "inspect/describe.hpp"
#include "inspect/table.hpp"
#include "reader/pass.hpp"
#include "support/time_text.hpp"

namespace weft::inspect {
namespace {

constexpr std::size_t longest_fields = 100;

class Report {
public:
    Report(const Reader& reader, const Census& census, bool all, bool utc)
        : reader_(reader), census_(census), all_(all), utc_(utc), plans_(pass_of(reader), {}, {}) {}

    std::string write() {
        for (std::size_t index = 0; index < reader_.traces().size(); ++index) {
            if (index != 0) text_ += '\n';
            const TraceInfo& trace = reader_.traces()[index];
            add_summary(trace);
            add_rules(index);
            add_streams(trace);
            add_event_classes(*catalog_of(reader_).traces[index].plan);
        }
        return std::move(text_);
    }

private:
    void add_line(std::string_view line) { (text_ += reader::printable(line)) += '\n'; }
    void add_fact(std::string_view name, std::string_view value) { add_line(fmt::format("  {:<12} {}", name, value)); }

    std::string time_text(Int128 ns) const {
        const std::string seconds = format_seconds(ns);
        // A small value is an uptime rather than a day in 1970.
        const auto date =
            ns > Int128{100'000'000} * ns_per_second ? format_date_and_time(ns / ns_per_second, utc_) : std::nullopt;
        return date ? fmt::format("{}{} ({} s)", *date, seconds.substr(seconds.find('.')), seconds) : seconds + " s";
    }

    void add_summary(const TraceInfo& trace) {
        const Schema& schema = *trace.schema;
        add_line(trace.folders.front().string() +
                 (trace.folders.size() > 1 ? " and " + count_of(trace.folders.size() - 1, "more folder") : ""));
        add_fact("Format", schema.version == CtfVersion::ctf2 ? "CTF 2" : "CTF 1.8");
        if (!schema.identity.uid.empty()) add_fact("UID", schema.identity.uid);
        std::uint64_t streams = 0, events = 0, bytes = 0;
        for (std::size_t i = 0; i < census_.streams.size(); ++i) {
            if (reader_.streams()[i].trace != &trace) continue;
            ++streams;
            events += census_.streams[i].events;
            bytes += reader_.streams()[i].bytes;
        }
        add_fact("Holds",
                 fmt::format("{} in {}, {}", count_of(events, "event"), count_of(streams, "stream"), size_text(bytes)));
        if (const std::optional<Range> times = census_.times(reader_, &trace)) {
            add_fact("First event", time_text(times->low));
            add_fact("Last event", time_text(times->high));
            add_fact("Duration", duration_text(times->high - times->low));
        }
        for (const ClockClass& clock : schema.clocks) {
            add_fact("Clock", fmt::format("{}, {} Hz, {}", clock.id, grouped(clock.frequency_hz),
                                          clock.origin_is_unix_epoch ? "from the Unix epoch" : "of unstated origin"));
        }
        for (const EnvironmentEntry& entry : schema.environment) {
            add_fact(
                &entry == schema.environment.data() ? "Environment" : "",
                std::visit([&](const auto& value) { return fmt::format("{} = {}", entry.name, value); }, entry.value));
        }
    }

    void add_rules(std::size_t index) {
        std::vector<std::string> names = rule_names(plans_, index);
        const auto pairs = std::ranges::count(plans_.guesses(), index, &analysis::Guess::trace_index);
        if (pairs != 0) names.push_back(count_of(pairs, "pair") + " of events guessed from their names");
        add_fact("Rules",
                 names.empty() ? "none; --rules gives events a meaning" : fmt::format("{}", fmt::join(names, "; ")));
    }

    void add_streams(const TraceInfo& trace) {
        std::vector<Row> rows{{"Stream", "Class", "Events", "Packets", "Size", "Discarded", "Lost packets", "File"}};
        for (std::size_t i = 0; i < census_.streams.size(); ++i) {
            const StreamInfo& stream = reader_.streams()[i];
            if (stream.trace != &trace) continue;
            rows.push_back({fmt::to_string(stream.id), fmt::to_string(stream.stream_class->id),
                            grouped(census_.streams[i].events), grouped(stream.packets), size_text(stream.bytes),
                            grouped(stream.discarded_events), grouped(stream.lost_packets),
                            stream.files[0] +
                                (stream.files.size() > 1 ? fmt::format(" and {} more", stream.files.size() - 1) : "")});
        }
        if (rows.size() > 1) text_ += table_text(">>>>>>><", std::move(rows), all_);
    }

    // The most frequent first.
    void add_event_classes(const reader::TracePlan& plan) {
        std::vector<const detail::EventLayout*> classes;
        for (const reader::StreamPlan& stream : plan.streams()) {
            for (const reader::EventPlan& event : stream.events) classes.push_back(&event.layout);
        }
        const auto count = [&](const detail::EventLayout* layout) { return census_.by_class[layout->index]; };
        std::ranges::stable_sort(classes, std::greater{}, count);
        std::vector<Row> rows{{"Event", "Id", "Count", "Fields"}};
        for (const detail::EventLayout* layout : classes) {
            if (!all_ && count(layout) == 0 && count(classes.front()) != 0) break;
            const EventClass& event = *layout->event_class;
            std::string fields = event.payload ? type_text(*event.payload) : "";
            if (!all_ && fields.size() > longest_fields)
                fields.replace(fields.rfind(' ', longest_fields), std::string::npos, " ...");
            rows.push_back({event.name, fmt::to_string(event.id), grouped(count(layout)), std::move(fields)});
        }
        const std::size_t unlisted = classes.size() + 1 - rows.size();
        if (!classes.empty()) text_ += table_text("<>><", std::move(rows), all_, unlisted);
    }

    const Reader& reader_;
    const Census& census_;
    bool all_, utc_;
    analysis::Plans plans_;
    std::string text_;
};

}  // namespace

std::vector<std::string> rule_names(const analysis::Plans& plans, std::size_t trace_index) {
    std::vector<std::string> names;
    for (const analysis::RuleFile* file : plans.files_of(trace_index))
        names.push_back(file->path.empty() ? file->tracer.name : file->path);
    return names;
}

std::string info_text(const Reader& reader, const Census& census, bool all, bool utc) {
    return Report{reader, census, all, utc}.write();
}

}  // namespace weft::inspect
