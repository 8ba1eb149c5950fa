#include "output/lines/text_time.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace weft::output {

TimeColumn::TimeColumn(const TextOptions& options, Frame frame)
    : short_delta_(frame.between + "+0."), after_(frame.after), options_(options), frame_(std::move(frame)) {}

std::string TimeColumn::whole_seconds(Int128 seconds) const {
    const std::optional<std::string> date =
        options_.clock_seconds ? std::nullopt : format_date_and_time(seconds, options_.clock_gmt);
    if (!date) return fmt::format("{}", seconds);
    return options_.clock_date ? *date : date->substr(date->find(' ') + 1);
}

// Deltas are unsigned in Babeltrace, so one that goes back wraps around.
char* TimeColumn::put_slowly(char* out, Int128 ns, std::uint64_t cycles) {
    const std::optional<std::uint64_t> previous_cycles = std::exchange(previous_cycles_, cycles);
    const Int128 previous = std::exchange(previous_, ns);
    second_end_ = ns;
    std::string time, delta;
    if (options_.clock_cycles) {
        time = fmt::format("{:020}", cycles);
        delta = previous_cycles ? fmt::format("{:012}", cycles - *previous_cycles) : std::string(12, '?');
    } else {
        time = format_seconds(ns);
        const Int128 elapsed = ns >= previous ? ns - previous : static_cast<std::uint64_t>(ns - previous);
        delta = previous_cycles ? format_seconds(elapsed) : "?.?????????";
        if (ns >= 0) {
            time.replace(0, time.find('.'), whole_seconds(ns / ns_per_second));
            second_ = Snippet<64>{frame_.before + time.substr(0, time.find('.') + 1)};
            second_end_ = (ns / ns_per_second + 1) * ns_per_second;
        }
    }
    const auto add = [&out](std::string_view text) { out += text.copy(out, text.size()); };
    add(frame_.before);
    add(time);
    if (!options_.no_delta) {
        add(frame_.between);
        add("+");
        add(delta);
    }
    return after_.put(out);
}

}  // namespace weft::output
