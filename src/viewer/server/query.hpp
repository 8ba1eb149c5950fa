// The parameters of a request. Each getter throws std::invalid_argument for one that is missing or out of bounds.
#pragma once

#include <fmt/core.h>

#include <charconv>
#include <map>
#include <stdexcept>
#include <string>

#include "viewer/index/index.hpp"

namespace weft::viewer {

class Query {
public:
    using Parameters = std::multimap<std::string, std::string>;

    explicit Query(const Parameters& parameters) : parameters_(parameters) {}

    bool has(const std::string& name) const { return parameters_.contains(name); }
    // Empty if it is missing.
    std::string text(const std::string& name) const { return has(name) ? parameters_.find(name)->second : ""; }
    std::uint64_t number(const std::string& name, std::uint64_t limit = last_position) const {
        return parse(name, text(name), limit);
    }
    Interval range() const {
        const Interval range{number("begin"), number("end")};
        if (range.begin > range.end) throw std::invalid_argument{"the range ends before it begins"};
        return range;
    }

    static std::uint64_t parse(std::string_view name, std::string_view digits, std::uint64_t limit) {
        std::uint64_t value = 0;
        const std::from_chars_result result = std::from_chars(digits.begin(), digits.end(), value);
        if (result.ec != std::errc{} || result.ptr != digits.end() || value >= limit)
            throw std::invalid_argument{fmt::format("`{}` must be a whole number below {}", name, limit)};
        return value;
    }

private:
    const Parameters& parameters_;
};

}  // namespace weft::viewer
