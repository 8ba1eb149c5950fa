#include "output/text_time.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "reader/time_text.hpp"

namespace weft::output {

TimeColumn::TimeColumn(const TextOptions& options, Frame frame)
    : short_delta_(frame.between + "+0."), after_(frame.after), options_(options), frame_(std::move(frame)) {}

std::string TimeColumn::whole_seconds(Int128 seconds) const {
    const std::optional<std::string> date =
        options_.clock_seconds ? std::nullopt : reader::format_date_and_time(seconds, options_.clock_gmt);
    if (!date) return fmt::format("{}", seconds);
    return options_.clock_date ? *date : date->substr(date->find(' ') + 1);
}

// Deltas are unsigned in Babeltrace, so one that goes back wraps around.
char* TimeColumn::put_slowly(char* out, Int128 ns, std::uint64_t cycles) {
    const std::optional<std::uint64_t> previous_cycles = std::exchange(previous_cycles_, cycles);
    const Int128 previous = std::exchange(previous_, ns);
    second_end_ = ns;
    if (options_.clock_cycles) {
        out = fmt::format_to(out, "{}{:020}", frame_.before, cycles);
        if (!options_.no_delta)
            out = previous_cycles ? fmt::format_to(out, "{}+{:012}", frame_.between, cycles - *previous_cycles)
                                  : fmt::format_to(out, "{}+{:?<12}", frame_.between, "");
        return after_.put(out);
    }
    if (ns < 0) {
        out = fmt::format_to(out, "{}{}", frame_.before, reader::format_seconds(ns));
    } else {
        second_ = Snippet<64>{frame_.before + whole_seconds(ns / ns_per_second) + '.'};
        second_end_ = (ns / ns_per_second + 1) * ns_per_second;
        out = put_nine_digits(second_.put(out), static_cast<std::uint64_t>(ns % ns_per_second));
    }
    if (!options_.no_delta) {
        const Int128 delta = ns >= previous ? ns - previous : static_cast<std::uint64_t>(ns - previous);
        out = fmt::format_to(out, "{}+{}", frame_.between,
                             previous_cycles ? reader::format_seconds(delta) : "?.?????????");
    }
    return after_.put(out);
}

}  // namespace weft::output
