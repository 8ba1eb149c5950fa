// Times as people type and read them.
#pragma once

#include <weft/schema.hpp>

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weft {

inline constexpr std::int64_t ns_per_second = 1'000'000'000;

// A time as it was typed. Some forms mean something only beside a trace.
class TypedTime {
public:
    // Takes `[YYYY-MM-DD] [hh:mm[:ss[.fraction]]] [Z|+hh:mm]`, a count from the origin such as `12.5` or `300ms`, or a
    // count from the trace's start such as `+2s`. Without a zone it is local time, unless `utc`.
    // Throws std::invalid_argument.
    TypedTime(std::string_view text, bool utc);

    bool needs_trace() const { return form_ != Form::absolute; }
    // A time of day is its first occurrence within `trace`. If there is none, it is on the trace's date, or as near to
    // the trace as can be if that crosses midnight or is growing.
    Int128 resolve(Range trace, bool is_growing = false) const;
    // Resolves the end of a range. A time of day is its first occurrence from `begin_ns` on.
    Int128 resolve_after(Int128 begin_ns, Range trace, bool is_growing = false) const;

private:
    enum class Form : std::uint8_t { absolute, time_of_day, after_start };

    // In order. There are two where clocks are put back.
    std::vector<Int128> on_date(std::chrono::year_month_day date) const;
    std::chrono::sys_days date_of(Int128 ns) const;
    // The last occurrence of a time of day before `ns`, and the first from there on.
    std::pair<Int128, Int128> around(Int128 ns) const;

    Form form_ = Form::absolute;
    Int128 ns_ = 0;                             // for a time of day, after midnight by the wall clock
    std::optional<std::int64_t> zone_seconds_;  // east of UTC; none for local time
};

// Such as `1.250 ms`.
std::string duration_text(Int128 ns);
// `[-]seconds.nanoseconds`
std::string format_seconds(Int128 ns);
// `YYYY-MM-DD hh:mm:ss`, or none if the calendar does not reach that far.
std::optional<std::string> format_date_and_time(Int128 seconds, bool utc);

}  // namespace weft
