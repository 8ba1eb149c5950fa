// The trace of an MPI job, as `weft stats` sees it.
#pragma once

#include <gtest/gtest.h>

#include "analysis/totals.hpp"

namespace weft::test {

struct Traced : analysis::MessageObserver {
    explicit Traced(const std::filesystem::path& folder) : reader(folder), totals(analysis::add_up(reader, {})) {
        reader.select({});
        analysis::MessageMatcher matcher{reader, *this};
        for (const EventView& event : reader) matcher.take(event);
        matcher.finish();
    }
    void matched(const analysis::Message& message) override { messages.push_back(message); }

    const analysis::JobTotals& job() const { return totals.jobs.at(0); }
    std::uint64_t calls(const std::string& name) const {
        for (const analysis::SpanTotals& span : totals.spans) {
            if (span.name.text == name) return span.times.calls;
        }
        return 0;
    }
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
