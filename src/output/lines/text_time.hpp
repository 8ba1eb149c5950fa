// The time and the delta that start a line of text.
#pragma once

#include <weft/event_view.hpp>

#include <optional>

#include "output/lines/numbers.hpp"
#include "output/lines/text.hpp"
#include "support/time_text.hpp"

namespace weft::output {

class TimeColumn {
public:
    // What stands around the two values.
    struct Frame {
        std::string before, between, after;
    };

    TimeColumn(const TextOptions& options, Frame frame);

    // Nearly every event is in the same second as the one before it, and then only two fractions need making.
    [[gnu::always_inline]] char* put(char* out, const detail::EventState& event) {
        const Int128 ns = event.packet->timeline.ns(event.cycles);
        if (ns < previous_ || ns >= second_end_) [[unlikely]]
            return put_slowly(out, ns, event.cycles);
        const auto delta = static_cast<std::uint64_t>(ns - previous_);
        previous_ = ns;
        out = put_nine_digits(second_.put(out), ns_per_second - static_cast<std::uint64_t>(second_end_ - ns));
        if (!options_.no_delta) out = put_nine_digits(short_delta_.put(out), delta);
        return after_.put(out);
    }

    void go_on_after(Int128 ns, std::uint64_t cycles) {
        second_end_ = previous_ = ns;
        previous_cycles_ = cycles;
    }

private:
    char* put_slowly(char* out, Int128 ns, std::uint64_t cycles);
    std::string whole_seconds(Int128 seconds) const;

    Int128 previous_ = 0;
    Int128 second_end_ = 0;  // of the second that `second_` spells; at most previous_ if there is none
    Snippet<64> second_;     // the line up to the fraction
    Snippet<32> short_delta_;
    Snippet<8> after_;
    std::optional<std::uint64_t> previous_cycles_;
    TextOptions options_;
    Frame frame_;
};

}  // namespace weft::output
