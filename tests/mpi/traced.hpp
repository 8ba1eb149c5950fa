// The trace of an MPI job, as `weft stats` sees it.
#pragma once

#include <gtest/gtest.h>

#include <map>

#include "analysis/results/totals.hpp"

namespace weft::test {

using Calls = std::map<std::string, std::uint64_t>;

struct Traced : analysis::Sink {
    explicit Traced(const std::filesystem::path& folder) : reader(folder), totals(analysis::add_up(reader, {})) {
        reader.select({});
        analysis::Timeline{pass_of(reader), {}, *this, {.spans = false}}.run(
            [](const EventView& /*event*/, bool /*is_edge*/) {});
    }
    void matched(const analysis::Message& message) override { messages.push_back(message); }

    const analysis::JobTotals& job() const { return totals.jobs.at(0); }
    Calls all_calls() const {
        Calls counts;
        for (const analysis::SpanTotals& span : totals.spans) counts[span.name.text] += span.times.calls;
        return counts;
    }
    std::uint64_t calls(const std::string& name) const { return all_calls()[name]; }
    void expect_all_matched(std::uint64_t count) const {
        EXPECT_EQ(job().messages, count);
        EXPECT_EQ(job().matched, count);
        EXPECT_EQ(job().unmatched.size(), 0);
        EXPECT_EQ(job().received_before_sent, 0);
        for (const Problem& problem : reader.problems()) ADD_FAILURE() << to_string(problem);
    }

    Reader reader;
    analysis::Totals totals;
    std::vector<analysis::Message> messages;
};

}  // namespace weft::test
