// Writes the trace that `weft record` would make of a halo exchange on more ranks than one computer can run. Each rank
// is a process, and works out its times from those of its neighbours.
//
// Usage: bench-job FOLDER RANKS EVENTS [PARTNERS]
//
// With PARTNERS, the job has no regions, and in each step a rank has a non-blocking send and receive with so many
// others.

#include <weft/writer.hpp>

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <string>
#include <vector>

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
using Request = Field<"request", std::uint32_t>;
using StartSend = Event<"mpi:send", Peer, Tag, Communicator, Bytes, Request>;
using EndSend = Event<"mpi:send_done", Request>;
using StartReceive = Event<"mpi:post", Peer, Tag, Communicator, Request>;
using EndReceive = Event<"mpi:receive", Peer, Tag, Communicator, Bytes, Request>;
using Collective =
    Event<"mpi:collective", Communicator, Field<"sequence", std::uint64_t>, Field<"pattern", std::uint8_t>,
          Field<"root", std::int32_t>, Field<"member", std::int32_t>, Bytes>;

constexpr std::uint64_t events_in_step = 19, step_ns = 1'000'000, latency_ns = 6000;
constexpr std::uint32_t world = 0;

struct Job {
    int ranks = 0;
    std::uint64_t steps = 0;
    int partners = 0;
    std::vector<std::uint64_t> starts{};  // of the calls of each step and rank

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

    // With partners, one rank is slow, and each goes on as soon as it has all its messages.
    void plan_bare_steps() {
        std::vector<std::uint64_t> ends(ranks, step_ns);
        for (std::uint64_t step = 0; step < steps; ++step) {
            for (int rank = 0; rank < ranks; ++rank)
                starts.push_back(ends[rank] + (rank == ranks / 2 ? 90 : 40) * step_ns + noise(rank, step, step_ns));
            for (int rank = 0; rank < ranks; ++rank) ends[rank] = end_of_bare_step(rank, step);
        }
    }

    std::uint64_t end_of_bare_step(int rank, std::uint64_t step) const {
        std::uint64_t last = 0;
        for (int other = 0; other <= partners; ++other)
            last = std::max(last, starts[step * ranks + neighbour(rank, -other)]);
        return last + std::uint64_t{400} * partners + latency_ns;
    }

    void record_bare_step(const weft::Stream& stream, int rank, std::uint64_t step) const {
        std::uint64_t ns = starts[step * ranks + rank];
        for (int other = 1; other <= partners; ++other, ns += 200) {
            stream.record_at<Enter>(ns, "MPI_Irecv");
            stream.record_at<StartReceive>(ns, neighbour(rank, -other), 0, world,
                                           static_cast<std::uint32_t>(2 * other));
            stream.record_at<Exit>(ns + 150, "MPI_Irecv");
        }
        for (int other = 1; other <= partners; ++other, ns += 200) {
            stream.record_at<Enter>(ns, "MPI_Isend");
            stream.record_at<StartSend>(ns, neighbour(rank, other), 0, world, 8192U,
                                        static_cast<std::uint32_t>(2 * other + 1));
            stream.record_at<Exit>(ns + 150, "MPI_Isend");
        }
        const std::uint64_t end = end_of_bare_step(rank, step);
        stream.record_at<Enter>(ns, "MPI_Waitall");
        for (int other = 1; other <= partners; ++other) {
            stream.record_at<EndReceive>(end, neighbour(rank, -other), 0, world, 8192U,
                                         static_cast<std::uint32_t>(2 * other));
            stream.record_at<EndSend>(end, static_cast<std::uint32_t>(2 * other + 1));
        }
        stream.record_at<Exit>(end, "MPI_Waitall");
    }
};

void record_rank(const char* folder, const Job& job, int rank) {
    const weft::Trace trace{folder, {.clock = weft::TraceOptions::Clock::caller, .rank = rank}};
    const weft::Stream stream = trace.stream(rank);
    if (job.partners != 0) {
        stream.record_at<Enter>(0, "MPI_Init");
        stream.record_at<Exit>(step_ns, "MPI_Init");
    }
    for (std::uint64_t step = 0; step < job.steps; ++step)
        job.partners != 0 ? job.record_bare_step(stream, rank, step) : job.record_step(stream, rank, step);
    if (job.partners == 0) return;
    stream.record_at<Enter>(job.end_of_bare_step(rank, job.steps - 1), "MPI_Finalize");
    stream.record_at<Exit>(job.end_of_bare_step(rank, job.steps - 1), "MPI_Finalize");
}

}  // namespace

int main(int argc, char** argv) {
    if (argc != 4 && argc != 5) {
        std::cerr << "usage: bench-job FOLDER RANKS EVENTS [PARTNERS]\n";
        return 2;
    }
    const int ranks = std::stoi(argv[2]);
    const int partners = argc == 5 ? std::stoi(argv[4]) : 0;
    const std::uint64_t events_in_all_ranks = (partners != 0 ? 8 * partners + 2 : events_in_step) * ranks;
    Job job{ranks, (std::stoull(argv[3]) + events_in_all_ranks - 1) / events_in_all_ranks, partners};
    if (partners != 0) job.plan_bare_steps();
    for (int rank = 0; rank < ranks; ++rank) {
        if (fork() == 0) {
            record_rank(argv[1], job, rank);
            return 0;
        }
        if (int status = 0; wait(&status) < 0 || status != 0) return 1;
    }
    return 0;
}
