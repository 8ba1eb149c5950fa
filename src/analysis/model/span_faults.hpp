// The ways in which events fail to make whole spans.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "reader/problem_log.hpp"

namespace weft::analysis {

enum class Fault : std::uint8_t { ends_without_begin, lost_ends, unfinished, across_gaps, over_limit, without_thread };
inline constexpr std::array<std::string_view, 6> fault_names{"ends_without_begin", "lost_ends",  "unfinished",
                                                             "across_gaps",        "over_limit", "without_thread"};

class SpanFaults {
public:
    std::uint64_t operator[](Fault fault) const { return kinds_[static_cast<std::size_t>(fault)].count; }

    // The first of each kind is the example. `track` and `advice` may be empty.
    void add(Fault fault, std::string_view name, std::string_view track, std::string_view advice = {});
    // Counts one more if there is an example already, which spares the caller looking for one.
    bool add_another(Fault fault) {
        std::uint64_t& count = kinds_[static_cast<std::size_t>(fault)].count;
        return count != 0 && ++count != 0;
    }
    void add(const SpanFaults& later);
    // One warning for each kind.
    void report(reader::ProblemLog& problems) const;

private:
    struct Kind {
        std::uint64_t count = 0;
        std::string example, advice;
    };

    std::array<Kind, fault_names.size()> kinds_;
};

}  // namespace weft::analysis
