// Times as people type and read them.
#pragma once

#include <weft/schema.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace weft::reader {

inline constexpr std::int64_t ns_per_second = 1'000'000'000;

// A time as it was typed. Some forms mean something only beside a trace.
class TypedTime {
public:
    // Takes `[YYYY-MM-DD] [hh:mm[:ss[.fraction]]] [Z|+hh:mm]`, a count from the origin such as `12.5` or `300ms`, or a
    // count from the trace's start such as `+2s`. Without a zone it is local time, unless `utc`.
    // Throws std::invalid_argument.
    TypedTime(std::string_view text, bool utc);

    bool needs_trace_start() const { return form_ != Form::absolute; }
    // A time of day is on the date of the trace's start.
    Int128 resolve(Int128 trace_start_ns) const;

private:
    enum class Form : std::uint8_t { absolute, time_of_day, after_start };

    Int128 on_date(int year, int month, int day) const;

    Form form_ = Form::absolute;
    Int128 ns_ = 0;                             // for a time of day, after midnight by the wall clock
    std::optional<std::int64_t> zone_seconds_;  // east of UTC; none for local time
};

// `[-]seconds.nanoseconds`
std::string format_seconds(Int128 ns);
// `YYYY-MM-DD hh:mm:ss`, or none if the calendar does not reach that far.
std::optional<std::string> format_date_and_time(Int128 seconds, bool utc);

}  // namespace weft::reader
