#include "support/time_text.hpp"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <cctype>
#include <ctime>
#include <stdexcept>

namespace weft {
namespace {

class TimeScanner {
public:
    explicit TimeScanner(std::string_view text) : whole_(text), rest_(text) {
        // A time copied from `weft print` has brackets.
        rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t["), rest_.size()));
        rest_ = rest_.substr(0, rest_.find_last_not_of(" \t\r\n]") + 1);
    }

    [[noreturn]] void fail(std::string_view why =
                               "write `YYYY-MM-DD hh:mm:ss.fraction`, `hh:mm:ss.fraction`, seconds from the "
                               "clock's origin, or `+SECONDS` from the trace's start") const {
        throw std::invalid_argument{fmt::format("`{}` is not a time: {}", whole_, why)};
    }

    bool done() const { return rest_.empty(); }
    bool accept(std::string_view characters) {
        if (done() || characters.find(rest_.front()) == std::string_view::npos) return false;
        rest_.remove_prefix(1);
        return true;
    }
    void skip_spaces() {
        while (accept(" ")) continue;
    }
    // Whether all that is left is this word, in any letter case. If so, it is taken.
    bool ends_with_word(std::string_view word) {
        if (rest_.size() != word.size() || strncasecmp(rest_.data(), word.data(), word.size()) != 0) return false;
        rest_ = {};
        return true;
    }
    std::size_t digits_ahead() const { return std::min(rest_.find_first_not_of("0123456789"), rest_.size()); }
    char after_digits() const { return digits_ahead() < rest_.size() ? rest_[digits_ahead()] : '\0'; }

    Int128 digits(std::size_t most) {
        const std::size_t count = std::min(digits_ahead(), most);
        if (count == 0) fail();
        Int128 value = 0;
        for (const char digit : rest_.substr(0, count)) value = value * 10 + (digit - '0');
        rest_.remove_prefix(count);
        return value;
    }
    int two_digits(int below, std::string_view what) {
        const auto value = static_cast<int>(digits(2));
        if (value >= below) fail(fmt::format("there is no {} {}", what, value));
        return value;
    }
    // In billionths. Further digits are dropped, as they are from the times of events.
    Int128 fraction(std::string_view separators) {
        if (!accept(separators)) return 0;
        std::size_t count = digits_ahead();
        Int128 value = count == 0 ? 0 : digits(9);
        for (; count < 9; ++count) value *= 10;
        rest_.remove_prefix(digits_ahead());
        return value;
    }

private:
    std::string_view whole_, rest_;
};

Int128 take_count(TimeScanner& scanner) {
    const Int128 whole = scanner.after_digits() == '.' && scanner.digits_ahead() == 0 ? 0 : scanner.digits(28);
    if (scanner.after_digits() == ',' && scanner.digits_ahead() == 0)
        scanner.fail("a comma may part thousands or a fraction; write a fraction with a point");
    const Int128 billionths = whole * ns_per_second + scanner.fraction(".");
    scanner.skip_spaces();
    constexpr std::pair<std::string_view, std::int64_t> units[] = {
        {"", 1}, {"s", 1}, {"ms", 1000}, {"us", 1'000'000}, {"µs", 1'000'000}, {"ns", ns_per_second}};
    for (const auto& [unit, per_second] : units) {
        if (scanner.ends_with_word(unit)) return billionths / per_second;
    }
    scanner.fail();
}

Int128 take_time_of_day(TimeScanner& scanner) {
    Int128 seconds = scanner.two_digits(24, "hour") * 3600;
    if (!scanner.accept(":")) scanner.fail();
    seconds += scanner.two_digits(60, "minute") * 60;
    if (!scanner.accept(":")) return seconds * ns_per_second;
    seconds += scanner.two_digits(61, "second");
    return seconds * ns_per_second + scanner.fraction(".,");
}

std::optional<std::int64_t> take_zone(TimeScanner& scanner) {
    scanner.skip_spaces();
    if (scanner.done()) return std::nullopt;
    if (scanner.ends_with_word("Z") || scanner.ends_with_word("UTC") || scanner.ends_with_word("GMT")) return 0;
    const bool west = scanner.accept("-");
    if (!west && !scanner.accept("+")) scanner.fail();
    std::int64_t seconds = scanner.two_digits(24, "hour") * 3600;
    if (scanner.accept(":") || !scanner.done()) seconds += scanner.two_digits(60, "minute") * 60;
    if (!scanner.done()) scanner.fail();
    return west ? -seconds : seconds;
}

bool break_down(Int128 seconds, bool utc, std::tm& parts) {
    const auto time = static_cast<std::time_t>(seconds);
    return time == seconds && (utc ? gmtime_r(&time, &parts) : localtime_r(&time, &parts)) != nullptr;
}

}  // namespace

TypedTime::TypedTime(std::string_view text, bool utc) {
    TimeScanner scanner{text};
    const char separator = scanner.digits_ahead() == 0 ? '\0' : scanner.after_digits();
    const bool has_date = separator == '-' || separator == '/';
    if (!has_date && separator != ':') {
        if (scanner.accept("+")) form_ = Form::after_start;
        ns_ = form_ == Form::absolute && scanner.accept("-") ? -take_count(scanner) : take_count(scanner);
        return;
    }

    int year = 0, month = 0, day = 0;
    if (has_date) {
        if (scanner.digits_ahead() != 4)
            scanner.fail("the year comes first, as in 2026-01-31, since days and months are written in both orders");
        year = static_cast<int>(scanner.digits(4));
        scanner.accept("-/");
        month = scanner.two_digits(13, "month");
        if (!scanner.accept("-/")) scanner.fail();
        day = scanner.two_digits(32, "day");
        if (!(std::chrono::year{year} / month / day).ok()) scanner.fail("there is no such date");
        scanner.accept("Tt_");
        scanner.skip_spaces();
    }
    if (scanner.digits_ahead() != 0) ns_ = take_time_of_day(scanner);
    zone_seconds_ = take_zone(scanner);
    if (!zone_seconds_ && utc) zone_seconds_ = 0;
    if (has_date) {
        ns_ = on_date(std::chrono::year{year} / month / day).front();
    } else {
        form_ = Form::time_of_day;
    }
}

std::vector<Int128> TypedTime::on_date(std::chrono::year_month_day date) const {
    const auto seconds = static_cast<int>(ns_ / ns_per_second);
    const std::tm typed{.tm_sec = seconds % 60,
                        .tm_min = seconds / 60 % 60,
                        .tm_hour = seconds / 3600,
                        .tm_mday = static_cast<int>(unsigned{date.day()}),
                        .tm_mon = static_cast<int>(unsigned{date.month()}) - 1,
                        .tm_year = int{date.year()} - 1900};
    std::vector<Int128> moments;
    // The last guess leaves it to the library, which moves a time that the clocks skip.
    for (const int is_summer_time : {1, 0, -1}) {
        std::tm parts = typed;
        parts.tm_isdst = is_summer_time;
        const Int128 moment = zone_seconds_ ? timegm(&parts) - *zone_seconds_ : mktime(&parts);
        const bool is_as_typed = parts.tm_hour == typed.tm_hour && parts.tm_min == typed.tm_min;
        if (is_summer_time < 0 ? moments.empty() : is_as_typed)
            moments.push_back(moment * ns_per_second + ns_ % ns_per_second);
    }
    std::ranges::sort(moments);
    return moments;
}

std::chrono::sys_days TypedTime::date_of(Int128 ns) const {
    constexpr int most_years = 30'000;  // nearly all that std::chrono has
    const Int128 seconds = ns / ns_per_second - (ns % ns_per_second < 0 ? 1 : 0);
    std::tm parts{};
    if (!break_down(seconds + zone_seconds_.value_or(0), zone_seconds_.has_value(), parts) ||
        std::abs(parts.tm_year) > most_years) {
        throw std::invalid_argument{"the trace's times are beyond the calendar; give the time in seconds"};
    }
    return std::chrono::year{parts.tm_year + 1900} / (parts.tm_mon + 1) / parts.tm_mday;
}

std::pair<Int128, Int128> TypedTime::around(Int128 ns) const {
    Int128 before = 0;
    for (std::chrono::sys_days date = date_of(ns) - std::chrono::days{2};; date += std::chrono::days{1}) {
        for (const Int128 moment : on_date(date)) {
            if (moment >= ns) return {before, moment};
            before = moment;
        }
    }
}

Int128 TypedTime::resolve(Range trace, bool is_growing) const {
    if (form_ != Form::time_of_day) return form_ == Form::absolute ? ns_ : trace.low + ns_;
    const auto [before, first] = around(trace.low);
    const std::chrono::sys_days date = date_of(trace.low);
    if (first <= trace.high || date_of(first) == date) return first;
    const bool has_one_date = !is_growing && date_of(trace.high) == date;
    return has_one_date || trace.low - before <= first - trace.high ? before : first;
}

Int128 TypedTime::resolve_after(Int128 begin_ns, Range trace, bool is_growing) const {
    const Int128 end = resolve(trace, is_growing);
    if (form_ != Form::time_of_day || end >= begin_ns) return end;
    // An end just before the begin is a slip, rather than nearly a day later and long after the trace.
    const auto [before, first] = around(begin_ns);
    return first - std::max(trace.high, begin_ns) < begin_ns - before ? first : before;
}

std::string duration_text(Int128 ns) {
    const auto count = static_cast<double>(ns);
    if (ns < 1000) return fmt::format("{} ns", ns);
    if (ns < ns_per_second)
        return ns < 1'000'000 ? fmt::format("{:.3f} us", count / 1e3) : fmt::format("{:.3f} ms", count / 1e6);
    return fmt::format("{:.3f} s", count / 1e9);
}

std::string format_seconds(Int128 ns) {
    const Int128 magnitude = ns < 0 ? -ns : ns;
    return fmt::format("{}{}.{:09}", ns < 0 ? "-" : "", magnitude / ns_per_second,
                       static_cast<std::int64_t>(magnitude % ns_per_second));
}

std::optional<std::string> format_date_and_time(Int128 seconds, bool utc) {
    std::tm parts{};
    if (!break_down(seconds, utc, parts)) return std::nullopt;
    return fmt::format("{}-{:02}-{:02} {:02}:{:02}:{:02}", std::int64_t{parts.tm_year} + 1900, parts.tm_mon + 1,
                       parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec);
}

}  // namespace weft
