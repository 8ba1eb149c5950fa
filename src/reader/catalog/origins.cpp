#include "reader/catalog/origins.hpp"

#include <fmt/core.h>

#include <charconv>
#include <map>
#include <sstream>

namespace weft::reader {
namespace {

// The N of a name that starts with PREFIX, N and an underscore; and what follows.
std::optional<std::pair<std::size_t, std::string_view>> split_numbered(std::string_view name, std::string_view prefix) {
    if (!name.starts_with(prefix)) return std::nullopt;
    std::size_t number = 0;
    const auto [end, error] = std::from_chars(name.begin() + prefix.size(), name.end(), number);
    if (error != std::errc{} || end == name.end() || *end != '_') return std::nullopt;
    return std::pair{number, std::string_view{end + 1, name.end()}};
}

// The origins of one trace.
class TraceOrigins {
public:
    TraceOrigins(const TraceInfo& trace, std::size_t trace_index, std::vector<Origin>& all)
        : first_(static_cast<std::uint32_t>(all.size())) {
        const std::vector<EnvironmentEntry>& environment = trace.schema->environment;
        const auto common = std::make_shared<std::vector<EnvironmentEntry>>();
        const std::string folder = trace.folders.front();
        std::map<std::size_t, std::uint32_t> by_number;
        const auto lists_streams = [](const EnvironmentEntry& entry) {
            const auto parts = split_numbered(entry.name, "weft_trace");
            const bool is_list =
                parts && parts->second == "streams" && std::holds_alternative<std::string>(entry.value);
            return is_list ? std::optional{parts->first} : std::nullopt;
        };
        for (const EnvironmentEntry& entry : environment) {
            const std::optional<std::size_t> number = lists_streams(entry);
            if (!number) continue;
            const std::uint32_t origin = by_number[*number] = static_cast<std::uint32_t>(all.size());
            all.push_back({trace_index, fmt::format("{}, trace {}", folder, *number), {}, common});
            add_streams(std::get<std::string>(entry.value), origin);
        }
        if (by_number.empty()) all.push_back({trace_index, folder, {}, common});
        for (const EnvironmentEntry& entry : environment) {
            const auto parts = split_numbered(entry.name, "trace");
            if (parts && by_number.contains(parts->first)) {
                all[by_number[parts->first]].own_environment.push_back({std::string{parts->second}, entry.value});
            } else if (!lists_streams(entry)) {
                common->push_back(entry);
            }
        }
    }

    // A stream that no origin lists, such as one that the copy has added, counts as the first one's.
    std::uint32_t of(const StreamInfo& stream) const {
        const auto run = runs_.lower_bound({stream.stream_class->id, stream.id});
        const bool is_listed =
            run != runs_.end() && run->first.first == stream.stream_class->id && run->second.first_id <= stream.id;
        return is_listed ? run->second.origin : first_;
    }

private:
    struct Run {
        std::uint64_t first_id = 0;
        std::uint32_t origin = 0;
    };

    void add_streams(const std::string& list, std::uint32_t origin) {
        std::istringstream text{list};
        char sign = 0;
        for (std::uint64_t class_id = 0, first = 0, last = 0; text >> class_id >> sign >> first >> sign >> last;)
            runs_[{class_id, last}] = {first, origin};
    }

    std::uint32_t first_;
    std::map<std::pair<std::uint64_t, std::uint64_t>, Run> runs_;  // by stream class and last id
};

}  // namespace

Origins find_origins(std::span<const TraceInfo> traces, std::span<const StreamInfo> streams) {
    Origins origins;
    std::vector<TraceOrigins> by_trace;
    by_trace.reserve(traces.size());
    for (const TraceInfo& trace : traces) by_trace.emplace_back(trace, by_trace.size(), origins.all);
    origins.by_stream.reserve(streams.size());
    for (const StreamInfo& stream : streams)
        origins.by_stream.push_back(by_trace[stream.trace - traces.data()].of(stream));
    return origins;
}

std::string origin_streams_entry(std::size_t number) { return fmt::format("weft_trace{}_streams", number); }

std::string origin_value_entry(std::size_t number, std::string_view name) {
    return fmt::format("trace{}_{}", number, name);
}

}  // namespace weft::reader
