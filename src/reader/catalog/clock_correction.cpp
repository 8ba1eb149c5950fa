#include "reader/catalog/clock_correction.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cmath>
#include <optional>
#include <sstream>

#include "schema/entries.hpp"

namespace weft::reader {
namespace {

// Quartz is good to a ten-thousandth. Far beyond that lies damage, and at a drift of -1 time would stand still.
constexpr int least_time_per_drift = 100;

std::optional<std::int64_t> integer(std::string_view text) {
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    return error == std::errc{} && end == text.end() ? std::optional{number} : std::nullopt;
}

// From "key=value key=value".
std::map<std::string, std::string> values_of(const std::string& text) {
    std::map<std::string, std::string> values;
    std::istringstream words{text};
    for (std::string word; words >> word;) {
        const std::size_t equals = word.find('=');
        if (equals != std::string::npos) values[word.substr(0, equals)] = word.substr(equals + 1);
    }
    return values;
}

}  // namespace

ClockCorrections::ClockCorrections(const Schema& schema, const std::string& metadata_path, ProblemLog& problems) {
    const auto refuse = [&](const std::string& name, std::string_view cause) {
        problems.add(Severity::warning, Cause::unrelated_clocks, metadata_path, std::nullopt,
                     fmt::format("the clock measurement `{}` {}, so it is ignored", name, cause));
    };
    struct Series {
        std::string last_name;
        Line line;
    };
    std::map<std::string, Series> by_ranks;
    for (const EnvironmentEntry& entry : schema.environment) {
        if (!entry.name.starts_with(clock_entry_prefix)) continue;
        const auto* text = std::get_if<std::string>(&entry.value);
        std::map<std::string, std::string> values = values_of(text != nullptr ? *text : "");
        const std::optional<std::int64_t> at = integer(values["at"]), added = integer(values["add"]);
        if (!at || !added || *at < 0 || values["ranks"].empty()) {
            refuse(entry.name, "does not read `ranks=LIST at=NS add=NS`");
            continue;
        }
        if (const Int128 corrected = Int128{*at} + *added; corrected < 0 || corrected > INT64_MAX) {
            refuse(entry.name, "moves events out of the clock's range");
            continue;
        }
        Series& series =
            by_ranks.emplace(values["ranks"], Series{entry.name, {*at, *added, *at, *added}}).first->second;
        const Line known = series.line;
        if (*at < known.first_at) series.line = {*at, *added, known.last_at, known.last_add};
        if (*at > known.last_at) series = {entry.name, {known.first_at, known.first_add, *at, *added}};
    }

    for (auto& [ranks, series] : by_ranks) {
        Line& line = series.line;
        const Int128 drift = Int128{line.last_add} - line.first_add;
        if (std::max(drift, -drift) * least_time_per_drift > line.last_at - line.first_at) {
            refuse(series.last_name, "implies a drift of over 1%");
            line = {line.first_at, line.first_add, line.first_at, line.first_add};
        }
        if (!add(ranks, line)) refuse(series.last_name, "needs a list of ranks, such as 0-3,8, that no other has");
    }
}

bool ClockCorrections::add(const std::string& ranks, const Line& line) {
    std::map<std::int64_t, Span> added;
    const auto overlaps = [](const std::map<std::int64_t, Span>& spans, std::int64_t first, std::int64_t last) {
        const auto after = spans.upper_bound(last);
        return after != spans.begin() && std::prev(after)->second.last_rank >= first;
    };
    std::istringstream list{ranks};
    for (std::string item; std::getline(list, item, ',');) {
        const std::size_t dash = item.find('-');
        const std::optional<std::int64_t> first = integer(item.substr(0, dash));
        const std::optional<std::int64_t> last = dash == std::string::npos ? first : integer(item.substr(dash + 1));
        if (!first || !last || *first > *last || overlaps(spans_, *first, *last) || overlaps(added, *first, *last))
            return false;
        added.emplace(*first, Span{*last, line});
    }
    spans_.merge(added);
    return true;
}

void ClockCorrections::apply(std::int64_t rank, detail::Timeline& timeline) const {
    const auto after = spans_.upper_bound(rank);
    if (after == spans_.begin() || std::prev(after)->second.last_rank < rank) return;
    const Line& line = std::prev(after)->second.line;
    timeline.offset_ns += line.first_add;
    if (line.last_add == line.first_add) return;
    const Int128 rate = (Int128{line.last_add} - line.first_add) * (Int128{1} << 64) / (line.last_at - line.first_at);
    timeline.drift = {static_cast<std::uint64_t>(line.first_at), static_cast<std::uint64_t>(line.last_at),
                      static_cast<std::int64_t>(rate)};
    timeline.is_plain = false;
}

bool applies_to(const ClockShift& shift, const std::filesystem::path& folder) {
    std::error_code ignored;
    // Only the start of a path in an archive is on the disk.
    const auto real = [&](const std::filesystem::path& path) {
        return std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
    };
    std::filesystem::path outer = real(shift.folder);
    if (!outer.has_filename()) outer = outer.parent_path();
    return !outer.empty() && std::ranges::mismatch(outer, real(folder)).in1 == outer.end();
}

void apply(const ClockShift& shift, detail::Timeline& timeline) {
    const auto cycles_at = [&](Int128 ns) {
        return static_cast<std::uint64_t>(std::clamp<Int128>(ns - timeline.offset_ns, 0, UINT64_MAX));
    };
    const auto [low, high] = shift.drift_times;
    if (shift.drift != 0 && std::abs(shift.drift) * least_time_per_drift <= 1 && timeline.is_plain && low < high) {
        const auto rate = static_cast<std::int64_t>(std::ldexp(shift.drift, 64));
        timeline.drift = {cycles_at(low), cycles_at(high), rate};
        timeline.is_plain = false;
        // A trace of the same host may have a clock that starts only after the drift has.
        timeline.offset_ns += (std::clamp(timeline.offset_ns, low, high) - low) * rate >> 64;
    }
    timeline.offset_ns += shift.offset_ns;
}

}  // namespace weft::reader
