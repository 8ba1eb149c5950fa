// MPI programs of common shapes, with noise and with planted delays that can be taken out again.
#pragma once

#include <random>
#include <set>

#include "analysis/job_simulator.hpp"

namespace weft::test {

class RandomJob {
public:
    enum Shape { line, ring, grid, pipeline, tree, master_and_workers, shape_count };
    struct Delay {
        std::set<int> ranks;
        int phase = 0;
        int only_step = -1;  // otherwise it is in all
        std::uint64_t ns = 0;
    };
    static constexpr const char* phase_names[] = {"assemble", "solve"};

    RandomJob(std::uint64_t seed, int most_ranks) : seed_(seed), random_(seed) {
        shape = static_cast<Shape>(seed % shape_count);
        side_ = 2;
        while ((side_ + 1) * (side_ + 1) <= most_ranks && pick(most_ranks) >= 4) ++side_;
        rank_count = shape == grid || most_ranks > 100 ? side_ * side_ : 4 + pick(most_ranks - 3);
        steps_ = rank_count > 100 ? 6 + pick(4) : 8 + pick(30);
        has_regions = pick(2) == 0;
        noise_ = 0.01 * pick(6);
        bytes_ = std::array{8, 8 << 10, 64 << 10, 1 << 20}[pick(4)];
        reduces_every_ = std::array{0, 1, 4}[pick(3)];
        for (std::uint64_t& ns : work_ns_) ns = std::uint64_t{1'000'000} * (2 + pick(8));
        for (int count = 1 + pick(2); count > 0; --count) plant();
    }

    // Without the delays whose bits are set.
    Program program(unsigned mended = 0) const {
        Program program{rank_count};
        for (int rank = 0; rank < rank_count; ++rank) {
            for (int step = 0; step < steps_; ++step) {
                add_step(program, rank, step, [&](int phase) {
                    program.work(rank, work_ns(rank, step, phase, mended), has_regions ? phase_names[phase] : "");
                });
            }
        }
        return program;
    }

    Shape shape = line;
    int rank_count = 0;
    bool has_regions = false;
    std::vector<Delay> delays;

private:
    int pick(int count) { return static_cast<int>(random_() % count); }

    void plant() {
        Delay delay{.phase = pick(2), .only_step = pick(3) == 0 ? pick(steps_) : -1};
        const int first = shape == master_and_workers ? 1 : 0;
        for (int count = pick(4) == 0 && rank_count >= 8 ? 2 + pick(2) : 1; count > 0; --count)
            delay.ranks.insert(first + pick(rank_count - first));
        if (shape == master_and_workers && pick(4) == 0) delay.ranks = {0};
        // A pipeline takes as many steps to fill as it has ranks, and a delay has to matter beside that.
        const int length = steps_ + (shape == pipeline ? rank_count : 0);
        const std::uint64_t all_ns = (work_ns_[0] + work_ns_[1]) * length * (15 + pick(85)) / 100;
        delay.ns = delay.only_step >= 0 ? all_ns : all_ns / steps_;
        delays.push_back(delay);
    }

    std::uint64_t work_ns(int rank, int step, int phase, unsigned mended) const {
        std::minstd_rand random{static_cast<std::uint32_t>(
            std::hash<std::string>{}(std::to_string(seed_) + ' ' + std::to_string((rank * 100 + step) * 2 + phase)))};
        const double usual_ns =
            static_cast<double>(work_ns_[phase]) / (shape == master_and_workers && rank == 0 ? 200 : 1);
        auto ns = static_cast<std::uint64_t>(usual_ns * std::uniform_real_distribution{1 - noise_, 1 + noise_}(random));
        for (std::size_t index = 0; index < delays.size(); ++index) {
            const Delay& delay = delays[index];
            if ((mended >> index & 1) == 0 && delay.ranks.contains(rank) && delay.phase == phase &&
                (delay.only_step < 0 || delay.only_step == step))
                ns += delay.ns;
        }
        return ns;
    }

    std::vector<int> neighbours(int rank) const {
        const int width = shape == grid ? side_ : rank_count;
        std::vector<int> found;
        if (rank % width > 0) found.push_back(rank - 1);
        if (rank % width < width - 1) found.push_back(rank + 1);
        if (rank >= width) found.push_back(rank - width);
        if (rank + width < rank_count) found.push_back(rank + width);
        return found;
    }

    void add_step(Program& program, int rank, int step, const auto& work) const {
        if (shape == pipeline) {
            if (rank > 0) program.receive(rank, rank - 1, 0);
            work(0);
            work(1);
            if (rank + 1 < rank_count) program.send(rank, rank + 1, 0, bytes_);
        } else if (shape == master_and_workers) {
            if (rank != 0) program.receive(rank, 0, 0);
            work(0);
            for (int worker = 1; worker < rank_count && rank == 0; ++worker) program.send(0, worker, 0);
            for (int worker = 1; worker < rank_count && rank == 0; ++worker)
                program.receive(0, reduces_every_ != 0 ? -1 : worker, 1);
            work(1);
            if (rank != 0) program.send(rank, 0, 1);
        } else {
            work(0);
            shape == tree ? add_tree(program, rank) : add_halo(program, rank);
            work(1);
            if (reduces_every_ != 0 && step % reduces_every_ == 0) program.all_reduce(rank);
        }
    }

    void add_halo(Program& program, int rank) const {
        if (shape == ring) {
            const int left = (rank + rank_count - 1) % rank_count, right = (rank + 1) % rank_count;
            program.exchange(rank, right, left, 0, bytes_);
            program.exchange(rank, left, right, 1, bytes_);
            return;
        }
        for (const int other : neighbours(rank)) program.start_receive(rank, other, 0);
        for (const int other : neighbours(rank)) program.start_send(rank, other, 0, bytes_);
        program.wait_all(rank);
    }

    // Up to the root, and down again.
    void add_tree(Program& program, int rank) const {
        for (const int child : {2 * rank + 1, 2 * rank + 2}) {
            if (child < rank_count) program.receive(rank, child, 0);
        }
        if (rank != 0) program.send(rank, (rank - 1) / 2, 0, bytes_);
        if (rank != 0) program.receive(rank, (rank - 1) / 2, 1);
        for (const int child : {2 * rank + 1, 2 * rank + 2}) {
            if (child < rank_count) program.send(rank, child, 1, bytes_);
        }
    }

    std::uint64_t seed_;
    std::mt19937_64 random_;
    int side_ = 0, steps_ = 0, bytes_ = 0, reduces_every_ = 0;
    double noise_ = 0;
    std::array<std::uint64_t, 2> work_ns_{};
};

}  // namespace weft::test
