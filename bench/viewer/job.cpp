// Writes the trace that `weft record` would make of a halo exchange on more ranks than one computer can run. Each rank
// is a process, and works out its times from those of its neighbours.
//
// Usage: bench-job FOLDER RANKS EVENTS

#include <weft/writer.hpp>

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <string>

namespace {

using weft::Event;
using weft::Field;
using Peer = Field<"peer", std::int32_t>;
using Tag = Field<"tag", std::int32_t>;
using Communicator = Field<"comm", std::uint32_t>;
using Bytes = Field<"bytes", std::uint64_t>;

using Enter = Event<"region_enter", Field<"name", std::string_view>>;
using Exit = Event<"region_exit", Field<"name", std::string_view>>;
using Send = Event<"mpi:send", Peer, Tag, Communicator, Bytes>;
using Post = Event<"mpi:post", Peer, Tag, Communicator>;
using Receive = Event<"mpi:receive", Peer, Tag, Communicator, Bytes>;
using Collective =
    Event<"mpi:collective", Communicator, Field<"sequence", std::uint64_t>, Field<"pattern", std::uint8_t>,
          Field<"root", std::int32_t>, Field<"member", std::int32_t>, Bytes>;

constexpr std::uint64_t events_in_step = 19, step_ns = 1'000'000, latency_ns = 6000;
constexpr std::uint32_t world = 0;

struct Job {
    int ranks = 0;
    std::uint64_t steps = 0;

    int neighbour(int rank, int direction) const { return (rank + ranks + direction) % ranks; }

    std::uint64_t noise(int rank, std::uint64_t step, std::uint64_t limit) const {
        const std::uint64_t mixed = (step * ranks + rank + 1) * 0x9E3779B97F4A7C15;
        return ((mixed ^ mixed >> 31) * 0xBF58476D1CE4E5B9 >> 32) % limit;
    }

    // When a rank starts its first or second shift, or with 2, has ended both. A band of extra work crosses the ranks.
    std::uint64_t ready(int rank, std::uint64_t step, int shift) const {
        if (shift > 0) {
            const int sender = neighbour(rank, shift == 1 ? -1 : 1);
            return std::max(ready(rank, step, shift - 1), ready(sender, step, shift - 1)) + latency_ns;
        }
        const double distance = 1.0 * rank / ranks - static_cast<double>(step) / static_cast<double>(steps);
        const auto extra_ns = static_cast<std::uint64_t>(450'000 * std::exp(-40 * distance * distance));
        return (step + 1) * step_ns + 300'000 + extra_ns + noise(rank, step, 120'000);
    }

    void record_step(const weft::Stream& stream, int rank, std::uint64_t step) const {
        const std::uint64_t begin = (step + 1) * step_ns + noise(rank, step + 1, 4000), end = begin + step_ns - 8000;
        stream.record_at<Enter>(begin, "step");
        stream.record_at<Enter>(begin + 100, "compute");
        stream.record_at<Exit>(ready(rank, step, 0) - 200, "compute");
        stream.record_at<Enter>(ready(rank, step, 0) - 100, "exchange");
        for (const int shift : {0, 1}) {
            const int direction = shift == 0 ? 1 : -1;
            const std::uint64_t from = ready(rank, step, shift), to = ready(rank, step, shift + 1) - 100;
            stream.record_at<Enter>(from, "MPI_Sendrecv");
            stream.record_at<Send>(from, neighbour(rank, direction), shift, world, 8192U);
            stream.record_at<Post>(from, neighbour(rank, -direction), shift, world);
            stream.record_at<Receive>(to, neighbour(rank, -direction), shift, world, 8192U);
            stream.record_at<Exit>(to, "MPI_Sendrecv");
        }
        const std::uint64_t exchanged = ready(rank, step, 2);
        stream.record_at<Exit>(exchanged, "exchange");
        stream.record_at<Enter>(exchanged + 100, "MPI_Allreduce");
        stream.record_at<Collective>(exchanged + 100, world, step, std::uint8_t{0}, -1, rank, 8U);
        stream.record_at<Exit>(end - 100, "MPI_Allreduce");
        stream.record_at<Exit>(end, "step");
    }
};

void record_rank(const char* folder, const Job& job, int rank) {
    const weft::Trace trace{folder, {.clock = weft::TraceOptions::Clock::caller, .rank = rank}};
    const weft::Stream stream = trace.stream(rank);
    for (std::uint64_t step = 0; step < job.steps; ++step) job.record_step(stream, rank, step);
}

}  // namespace

int main(int argc, char** argv) {
    if (argc != 4) {
        std::cerr << "usage: bench-job FOLDER RANKS EVENTS\n";
        return 2;
    }
    const int ranks = std::stoi(argv[2]);
    const std::uint64_t events_in_all_ranks = events_in_step * ranks;
    const Job job{ranks, (std::stoull(argv[3]) + events_in_all_ranks - 1) / events_in_all_ranks};
    for (int rank = 0; rank < ranks; ++rank) {
        if (fork() == 0) {
            record_rank(argv[1], job, rank);
            return 0;
        }
        if (int status = 0; wait(&status) < 0 || status != 0) return 1;
    }
    return 0;
}
