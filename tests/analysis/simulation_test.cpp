// Causes and savings against a simulator, which knows the truth by running each job again without each delay.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>
#include <cstdlib>
#include <map>
#include <numeric>

#include "analysis/pool_job.hpp"
#include "analysis/random_job.hpp"
#include "analysis/results/totals.hpp"
#include "inspect/findings.hpp"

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
        for (const analysis::Delay& cause : causes) EXPECT_FALSE(cause.is_lower_bound) << seed;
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

constexpr std::uint64_t millisecond = 1'000'000;

// Rank 0 hands out equal tasks to three workers, of which rank 2 may differ.
struct SmallPool {
    // It can be run once, and lasts no longer than this.
    Program program() const {
        const auto state = std::make_shared<State>(State{task_count});
        Program program{4};
        add_service(program, state);
        for (int rank = 1; rank < 4; ++rank) {
            program.work(rank, (rank == 2 ? odd_start_ms : start_ms) * millisecond);
            add_worker(program, state, rank);
        }
        return program;
    }
    double run_ms() const { return static_cast<double>(simulate(program(), {})) / 1e6; }

    int task_count = 30;
    std::uint64_t task_ms = 40, odd_task_ms = 40, start_ms = 1, odd_start_ms = 1, service_ms = 0;
    std::uint64_t own_task_ms = 0;  // if rank 0 does tasks too, whenever nobody asks

private:
    struct State {
        int left = 0, dismissed = 0;
        std::array<bool, 4> has_task{};
    };

    void add_worker(Program& program, const std::shared_ptr<State>& state, int rank) const {
        program.send(rank, 0, 0);
        program.receive(rank, 0, 0);
        program.decide(rank, [this, state, rank](Program& next, int /*source*/) {
            if (!state->has_task[rank]) return;
            const std::uint64_t ns = (rank == 2 ? odd_task_ms : task_ms) * millisecond;
            next.work(rank, ns / 2, "assemble");
            next.work(rank, ns / 2, "solve");
            add_worker(next, state, rank);
        });
    }

    void add_answer(Program& program, const std::shared_ptr<State>& state) const {
        program.receive(0, -1, 0);
        program.decide(0, [this, state](Program& next, int source) {
            state->has_task[source] = state->left > 0;
            state->has_task[source] ? --state->left : ++state->dismissed;
            if (state->has_task[source]) next.work(0, service_ms * millisecond);
            next.send(0, source, 0);
            if (state->dismissed < 3) add_service(next, state);
        });
    }

    void add_service(Program& program, const std::shared_ptr<State>& state) const {
        if (own_task_ms == 0 || state->left == 0) return add_answer(program, state);
        program.probe(0);
        program.decide(0, [this, state](Program& next, int source) {
            if (source >= 0) return add_answer(next, state);
            --state->left;
            next.work(0, own_task_ms * millisecond);
            add_service(next, state);
        });
    }
};

double share_of_blame(const JobTotals& job, int rank) {
    Int128 waited_ns = 0, caused_ns = 0;
    for (const analysis::RankTotals& one : job.ranks) {
        waited_ns += one.wait_ns();
        caused_ns += one.caused_ns;
    }
    EXPECT_EQ(caused_ns, waited_ns);
    return static_cast<double>(job.ranks.at(rank).caused_ns) / static_cast<double>(waited_ns);
}

void expect_first_cause(const SmallPool& pool, const SmallPool& mended, int rank) {
    const JobTotals job = analyse(pool.program());
    const analysis::Delay& cause = job.diagnosis.delays.at(0);
    EXPECT_THAT(cause.parts[0].ranks, testing::ElementsAre(rank));
    EXPECT_NEAR(static_cast<double>(cause.saving_ns) / 1e6, pool.run_ms() - mended.run_ms(), 1);
    EXPECT_FALSE(cause.is_lower_bound);
}

TEST(SmallPools, BlameASlowWorkerForTheWaitsOfTheMaster) {
    SmallPool pool;
    EXPECT_LT(share_of_blame(analyse(pool.program()), 2), 0.7);
    pool.odd_task_ms = 120;
    EXPECT_GT(share_of_blame(analyse(pool.program()), 2), 0.95);
}

TEST(SmallPools, SaveAllOfASlowMastersWork) {
    // With the first, the master is busy for only two thirds of the time.
    for (const std::uint64_t service_ms : {11, 30}) {
        SmallPool pool;
        pool.service_ms = service_ms;
        expect_first_cause(pool, {}, 0);
    }
}

TEST(SmallPools, GiveTasksToAWorkerThatCameTooLateForSomeOrAll) {
    for (const std::uint64_t start_ms : {310, 900}) {
        SmallPool pool;
        pool.odd_start_ms = start_ms;
        expect_first_cause(pool, {}, 2);
        EXPECT_GT(share_of_blame(analyse(pool.program()), 2), 0.95);
    }
}

TEST(SmallPools, GiveALowerBoundWhereTheMasterDoesTasksToo) {
    SmallPool even;
    even.task_count = 60;
    even.own_task_ms = 13;
    SmallPool pool = even;
    pool.odd_task_ms = 200;
    const JobTotals job = analyse(pool.program());
    const analysis::Delay& cause = job.diagnosis.delays.at(0);
    EXPECT_THAT(cause.parts[0].ranks, testing::ElementsAre(2));
    EXPECT_LE(static_cast<double>(cause.saving_ns) / 1e6, pool.run_ms() - even.run_ms());
    EXPECT_THAT(inspect::first_finding(job), testing::HasSubstr("would save at least"));

    const JobTotals even_job = analyse(even.program());
    EXPECT_THAT(even_job.diagnosis.delays, testing::IsEmpty());
    EXPECT_THAT(inspect::findings_text(even_job, false), testing::HasSubstr("Rank 0 seems to give work away"));
}

// The others finish shares of their own first, and then take from rank 0.
TEST(SmallPools, PromiseNoBalanceWhereWorkIsStolen) {
    SmallPool pool;
    pool.task_count = 12;
    pool.own_task_ms = 45;
    pool.start_ms = pool.odd_start_ms = 400;
    const JobTotals job = analyse(pool.program());
    EXPECT_THAT(job.diagnosis.sharing_ranks, testing::ElementsAre(0));
    EXPECT_THAT(job.diagnosis.delays, testing::Each(testing::Field(&analysis::Delay::is_lower_bound, true)));
    EXPECT_THAT(inspect::first_finding(job), testing::Not(testing::HasSubstr("Nothing is worth mending")));
}

// Ranks 1 and 3 ask for the tasks, and do each together with the next rank. The slow pair gets a third as many.
TEST(SmallPools, GiveALowerBoundWhereATaskTakesSeveralRanks) {
    Program program{5};
    for (int step = 0; step < 4; ++step) {
        for (const int leader : {1, 3, 3, 3}) {
            program.send(leader, 0, 0);
            program.receive(0, leader, 0);
            program.send(0, leader, 0);
            program.receive(leader, 0, 0);
            program.send(leader, leader + 1, 0);
            program.receive(leader + 1, leader, 0);
            program.work(leader, 40 * millisecond);
            program.work(leader + 1, (leader == 1 ? 120 : 40) * millisecond);
            program.send(leader + 1, leader, 0);
            program.receive(leader, leader + 1, 0);
        }
    }
    const analysis::Delay cause = analyse(program).diagnosis.delays.at(0);
    EXPECT_THAT(cause.parts[0].ranks, testing::ElementsAre(2));
    EXPECT_TRUE(cause.is_lower_bound);
}

TEST(SimulatedJobs, HaveTheTransferAndInputOutputOfTheSimulator) {
    for (std::uint64_t seed = 0; seed < 18; ++seed) {
        Program program = RandomJob{seed, 9}.program();
        for (int rank = 0; rank < std::ssize(program.ranks); ++rank) {
            program.write(rank, (1 + rank % 3) * millisecond);
            program.write_all(rank, (2 + rank % 2) * millisecond);
            program.all_reduce(rank);
        }
        std::vector<Account> accounts;
        simulate(program, {}, nullptr, &accounts);
        const JobTotals job = analyse(program);
        for (const analysis::RankTotals& rank : job.ranks) {
            // A receiver that is only a little late may not have been needed, for all that the trace tells.
            std::uint64_t doubtful_ns = 0;
            for (const Program::Instruction& instruction : program.ranks[rank.number]) {
                for (const Program::Transfer& transfer : instruction.transfers) {
                    if (transfer.is_send && transfer.bytes > Network{}.most_eager_bytes)
                        doubtful_ns += 10'000 + 2 * transfer.bytes;
                }
            }
            const Account& account = accounts.at(rank.number);
            EXPECT_GE(rank.transfer_ns, account.transfer_ns) << seed << ", rank " << rank.number;
            EXPECT_LE(rank.transfer_ns, account.transfer_ns + doubtful_ns) << seed << ", rank " << rank.number;
            EXPECT_EQ(rank.input_output_ns, account.input_output_ns) << seed << ", rank " << rank.number;
        }
    }
}

// A little more of some work lengthens the run by its part on the critical path. Where two paths are as long, the truth
// lies between the effects of more and of less.
TEST(SimulatedJobs, HaveTheCriticalPathThatSmallChangesShow) {
    for (std::uint64_t seed = 0; seed < 18; ++seed) {
        RandomJob job{seed, 9};
        job.has_regions = true;
        const Program program = job.program();
        std::map<std::pair<int, std::string>, double> found_ns;
        const JobTotals totals = analyse(program);
        for (const analysis::CriticalShare& share : totals.diagnosis.critical_path)
            found_ns[{share.rank, share.place.substr(0, share.place.find(','))}] += static_cast<double>(share.ns);
        const auto run_ns = static_cast<double>(simulate(program, {}));
        const auto effect_ns = [&](int rank, const std::string& region, double change) {
            Program changed = program;
            for (Program::Instruction& instruction : changed.ranks[rank]) {
                if (instruction.name == region)
                    instruction.ns = std::llround(static_cast<double>(instruction.ns) * (1 + change));
            }
            return (static_cast<double>(simulate(changed, {})) - run_ns) / change;
        };
        for (int rank = 0; rank < job.rank_count; ++rank) {
            for (const std::string region : RandomJob::phase_names) {
                const double ns = found_ns[{rank, region}];
                EXPECT_GE(ns, effect_ns(rank, region, -1e-3) - run_ns / 500) << seed << ", " << rank << region;
                EXPECT_LE(ns, effect_ns(rank, region, 1e-3) + run_ns / 500) << seed << ", " << rank << region;
            }
        }
    }
}

TEST(SimulatedJobs, SaveWhatIsSaidBySpreadingTheWork) {
    const auto program_of = [](const std::vector<double>& work_ms, bool reduces) {
        const int size = static_cast<int>(work_ms.size());
        Program program{size};
        for (int rank = 0; rank < size; ++rank) {
            for (int step = 0; step < 8; ++step) {
                program.work(rank, std::llround(work_ms[rank] * 1e6));
                reduces ? program.all_reduce(rank)
                        : program.exchange(rank, (rank + 1) % size, (rank + size - 1) % size, 0, 8);
            }
        }
        return program;
    };
    for (const std::vector<double>& work_ms :
         {std::vector<double>{100, 100, 100, 100, 40, 40}, {40, 56, 72, 88, 104, 120}, {40, 40, 90, 90, 90, 150}}) {
        for (const bool reduces : {true, false}) {
            const Program program = program_of(work_ms, reduces);
            const std::vector<double> even_ms(6, std::accumulate(work_ms.begin(), work_ms.end(), 0.0) / 6);
            const auto true_ns =
                static_cast<double>(simulate(program, {}) - simulate(program_of(even_ms, reduces), {}));
            const JobTotals job = analyse(program);
            EXPECT_NEAR(static_cast<double>(job.diagnosis.delays.at(0).even_saving_ns), true_ns, 0.02 * true_ns)
                << work_ms[2] << ' ' << reduces;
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
