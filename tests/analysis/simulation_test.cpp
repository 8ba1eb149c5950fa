// Causes and savings against a simulator, which knows the truth by running each job again without each delay.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>
#include <cstdlib>

#include "analysis/pool_job.hpp"
#include "analysis/random_job.hpp"
#include "analysis/results/totals.hpp"

namespace weft::test {
namespace {

using analysis::JobTotals;

JobTotals analyse(const Program& program, const Network& network = {}) {
    ScriptedJob job;
    simulate(program, network, &job);
    const SampleTrace trace{job.files()};
    Reader reader{trace.path()};
    return analysis::add_up(reader, {}).jobs.at(0);
}

double saving_ns(const RandomJob& job, unsigned mended) {
    return static_cast<double>(simulate(job.program(), {})) - static_cast<double>(simulate(job.program(mended), {}));
}

// The delays, as bits, whose ranks and regions are exactly those of the cause; or 0.
unsigned delays_named(const RandomJob& job, const analysis::Delay& cause) {
    const auto phase_of = [&](const std::string& place) {
        return job.has_regions && place.starts_with("solve") ? 1 : 0;
    };
    std::set<std::pair<int, int>> named;
    for (const analysis::Delay::Part& part : cause.parts) {
        for (const int rank : part.ranks) named.emplace(rank, phase_of(part.place));
    }
    for (unsigned bits = (1U << job.delays.size()) - 1; bits != 0; --bits) {
        std::set<std::pair<int, int>> planted;
        for (std::size_t index = 0; index < job.delays.size(); ++index) {
            for (const int rank : job.delays[index].ranks) {
                if ((bits >> index & 1) != 0) planted.emplace(rank, job.has_regions ? job.delays[index].phase : 0);
            }
        }
        if (planted == named) return bits;
    }
    return 0;
}

std::uint64_t job_count(std::uint64_t usual) {
    const char* wanted = std::getenv("WEFT_SIMULATED_JOBS");  // NOLINT(concurrency-mt-unsafe): nothing sets it
    return wanted != nullptr ? std::stoull(wanted) : usual;
}

// The first cause is true if it names planted delays and nothing else, and no other delay would save 5% more.
TEST(SimulatedJobs, HaveTheTrueCauseFirstAndItsSaving) {
    const std::uint64_t count = job_count(126);
    std::vector<double> errors;
    std::string misses;
    for (std::uint64_t seed = 0; seed < count; ++seed) {
        const RandomJob job{seed, seed % 126 >= 120 ? 1024 : seed % 126 >= 96 ? 64 : 16};
        const JobTotals totals = analyse(job.program());
        double best_ns = 0;
        for (std::size_t index = 0; index < job.delays.size(); ++index)
            best_ns = std::max(best_ns, saving_ns(job, 1U << index));
        const std::vector<analysis::Delay>& causes = totals.diagnosis.delays;
        const unsigned named = causes.empty() ? 0 : delays_named(job, causes[0]);
        const double true_ns = named != 0 ? saving_ns(job, named) : 0;
        if (named != 0 && true_ns >= best_ns / 1.05) {
            errors.push_back(std::abs(static_cast<double>(causes[0].saving_ns) / true_ns - 1));
            if (errors.back() < 0.15) continue;
        }
        misses += fmt::format("seed {}, shape {}, {} ranks, best {:.0f} ms, true {:.0f} ms:", seed,
                              static_cast<int>(job.shape), job.rank_count, best_ns / 1e6, true_ns / 1e6);
        for (const RandomJob::Delay& delay : job.delays)
            misses += fmt::format(" [{} phase {} step {} {} ms]", fmt::join(delay.ranks, ","), delay.phase,
                                  delay.only_step, delay.ns / 1'000'000);
        for (std::size_t part = 0; !causes.empty() && part < causes[0].parts.size(); ++part)
            misses += fmt::format(" {:.40} {}", fmt::format("{}", fmt::join(causes[0].parts[part].ranks, ",")),
                                  causes[0].parts[part].place);
        misses += causes.empty() ? " no cause\n" : fmt::format(" {} ms\n", causes[0].saving_ns / 1'000'000);
    }
    ASSERT_GE(100 * errors.size(), 95 * count) << misses;
    std::ranges::sort(errors);
    EXPECT_LT(errors[errors.size() / 2], 0.05);
    fmt::print("{}{} of {} true; errors of the saving: median {:.2f}%, ninth decile {:.2f}%\n", misses, errors.size(),
               count, 100 * errors[errors.size() / 2], 100 * errors[errors.size() * 9 / 10]);
}

// Where the master is the bottleneck, mending a worker saves next to nothing, and no saving may be promised.
TEST(SimulatedPools, HaveTheTrueCauseAndItsSaving) {
    std::vector<double> errors;
    std::string misses;
    std::uint64_t right = 0;
    const std::uint64_t count = job_count(100);
    for (std::uint64_t seed = 0; seed < count; ++seed) {
        const PoolJob job{seed, seed % 100 >= 96 ? 64 : 12};
        const auto run_ns = static_cast<double>(simulate(job.program(false), {}));
        const double true_ns = run_ns - static_cast<double>(simulate(job.program(true), {}));
        const std::vector<analysis::Delay> causes = analyse(job.program(false)).diagnosis.delays;
        const auto ranks_of = [](const analysis::Delay& cause) {
            std::set<int> ranks;
            for (const analysis::Delay::Part& part : cause.parts) ranks.insert(part.ranks.begin(), part.ranks.end());
            return ranks;
        };
        const auto named = std::ranges::find(causes, job.slow_ranks, ranks_of);
        const double found_ns = named != causes.end() ? static_cast<double>(named->saving_ns) : 0;
        if (true_ns > 0.03 * run_ns) errors.push_back(std::abs(found_ns / true_ns - 1));
        // A busy master is a true cause too.
        const bool blames_others = std::ranges::any_of(causes, [&](const analysis::Delay& cause) {
            return ranks_of(cause) != job.slow_ranks && ranks_of(cause) != std::set{0};
        });
        const double allowed_ns = std::max(0.15 * true_ns, (found_ns > 0 ? 0.01 : 0.03) * run_ns);
        if (std::abs(found_ns - true_ns) <= allowed_ns && !blames_others) {
            ++right;
            continue;
        }
        misses += fmt::format("seed {}, style {}, fault {} on {} of {} ranks, run {:.0f} ms, true {:.0f} ms:", seed,
                              static_cast<int>(job.style), static_cast<int>(job.fault), fmt::join(job.slow_ranks, ","),
                              job.rank_count, run_ns / 1e6, true_ns / 1e6);
        for (const analysis::Delay& cause : causes)
            misses += fmt::format(" [{} {} ms]", fmt::join(ranks_of(cause), ","), cause.saving_ns / 1'000'000);
        misses += '\n';
    }
    ASSERT_GE(100 * right, 95 * count) << misses;
    std::ranges::sort(errors);
    EXPECT_LT(errors[errors.size() / 2], 0.05);
    fmt::print("{}{} of {} right; errors of the saving: median {:.2f}%, ninth decile {:.2f}%\n", misses, right, count,
               100 * errors[errors.size() / 2], 100 * errors[errors.size() * 9 / 10]);
}

TEST(SimulatedPools, WithoutADelayHaveNoSlowWorker) {
    for (std::uint64_t seed = 0; seed < 40; ++seed) {
        const PoolJob job{seed, 12};
        // Those leave some workers a task more than others.
        if (job.style == PoolJob::fixed_shares) continue;
        const JobTotals totals = analyse(job.program(true));
        for (const analysis::Delay& cause : totals.diagnosis.delays) {
            if (job.style != PoolJob::counter && cause.parts[0].ranks == std::vector{0}) continue;
            EXPECT_LT(cause.saving_ns, totals.diagnosis.run_ns / 20) << seed << ": " << cause.parts[0].place;
        }
    }
}

TEST(SimulatedJobs, HaveTheEfficienciesOfARunWithInstantMessages) {
    for (std::uint64_t seed = 0; seed < 30; ++seed) {
        const Program program = RandomJob{seed, 16}.program();
        constexpr Network slow{.latency_ns = 200'000, .ns_per_byte = 1};
        const JobTotals totals = analyse(program, slow);
        double sum_ns = 0, most_ns = 0;
        for (const auto& instructions : program.ranks) {
            double ns = 0;
            for (const Program::Instruction& instruction : instructions) ns += static_cast<double>(instruction.ns);
            sum_ns += ns;
            most_ns = std::max(most_ns, ns);
        }
        const auto run_ns = static_cast<double>(simulate(program, slow)),
                   ideal_ns = static_cast<double>(simulate(program, instant_network));
        const double mean_ns = sum_ns / static_cast<double>(program.ranks.size());
        const analysis::Efficiency found = totals.diagnosis.efficiency.value_or(analysis::Efficiency{0, 0});
        EXPECT_NEAR(found.parallel, mean_ns / run_ns, 1e-6) << seed;
        EXPECT_NEAR(found.load_balance, mean_ns / most_ns, 1e-6) << seed;
        EXPECT_NEAR(found.serialisation.value_or(0), most_ns / ideal_ns, 0.02) << seed;
        EXPECT_NEAR(found.transfer.value_or(0), ideal_ns / run_ns, 0.02) << seed;

        Int128 waited_ns = 0, caused_ns = 0, critical_ns = 0;
        for (const analysis::RankTotals& rank : totals.ranks) {
            waited_ns += rank.wait_ns();
            caused_ns += rank.caused_ns;
            EXPECT_EQ(rank.wait_ns() + rank.transfer_ns, rank.mpi_ns) << seed;
        }
        for (const analysis::CriticalShare& share : totals.diagnosis.critical_path) critical_ns += share.ns;
        EXPECT_EQ(caused_ns, waited_ns) << seed;
        EXPECT_NEAR(static_cast<double>(critical_ns), run_ns, 1e-6 * run_ns) << seed;
    }
}

// Noise alone may be worth mending, but no rank is to blame for it.
TEST(SimulatedJobs, WithoutADelayHaveNoCulprit) {
    for (std::uint64_t seed = 0; seed < 60; ++seed) {
        const RandomJob job{seed, 16};
        const JobTotals totals = analyse(job.program(~0U));
        for (const analysis::Delay& cause : totals.diagnosis.delays) {
            // The inner nodes of a tree do spend longer on transfers.
            if (cause.parts[0].place.starts_with("MPI_")) continue;
            EXPECT_GT(cause.parts[0].ranks.size(), 1) << seed << cause.parts[0].place;
            EXPECT_LT(cause.saving_ns, totals.diagnosis.run_ns / 10) << seed << cause.parts[0].place;
        }
    }
}

}  // namespace
}  // namespace weft::test
