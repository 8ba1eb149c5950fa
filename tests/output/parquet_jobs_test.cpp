// The part of jobs_test.cpp that needs Apache Arrow.
#include <gtest/gtest.h>

#include "output/output.hpp"
#include "output/parquet/parquet.hpp"
#include "reader/scripted_trace.hpp"

namespace weft::test {
namespace {

// Each table has several row groups.
TEST(Jobs, ParquetIsTheSameBytes) {
    std::vector<ScriptedEvent> events;
    for (std::uint64_t n = 0; n < 300; ++n)
        events.push_back({n % 2, n, std::to_string(n % 3), {{"text", std::string(100'000 + n, 'x')}}});
    const SampleTrace trace{scripted_trace(events)};
    const TemporaryFolder folder;
    for (const unsigned jobs : {1, 2, 7}) {
        const std::filesystem::path path = folder / std::to_string(jobs);
        Reader reader{trace.path()};
        output::Output output{
            {.format = "parquet", .path = path, .jobs = jobs, .make_parquet = output::make_parquet_format}, {}};
        EXPECT_EQ(output.write_all(reader), events.size());
        output.publish();
        for (const char* file : {"0.parquet", "1.parquet", "2.parquet"}) {
            EXPECT_TRUE(read_file(path / file).ends_with("PAR1"));
            EXPECT_TRUE(read_file(path / file) == read_file(folder / "1" / file)) << jobs;
        }
    }
}

}  // namespace
}  // namespace weft::test
