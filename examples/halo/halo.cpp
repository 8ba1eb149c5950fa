// Heat spreads along a ring, of which each MPI rank holds one part. In every step the ranks exchange their edge cells
// (the halo) with both neighbours, update their own cells, and agree on how much has changed.
//
// Usage: mpirun -n 4 halo TRACE_FOLDER [RANK]
//
// RANK is given far too large a part, for `weft stats` to find.

#include <mpi.h>
#include <weft/writer.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <string>
#include <vector>

namespace {

using weft::Field;
using Send = weft::Event<"send", Field<"peer", std::int32_t>, Field<"value", double>>;
using Receive = weft::Event<"receive", Field<"peer", std::int32_t>, Field<"value", double>>;
using Step = weft::Event<"step", Field<"number", std::int32_t>, Field<"change", double>>;

constexpr int steps = 100;
constexpr std::size_t usual_cells = 50'000, too_many_cells = 1'000'000;

// Sends one value around the ring, and takes the one that comes from the other side.
double shift(const weft::Stream& stream, double value, int to, int from) {
    double received = 0;
    stream.record<Send>(to, value);
    MPI_Sendrecv(&value, 1, MPI_DOUBLE, to, 0, &received, 1, MPI_DOUBLE, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    stream.record<Receive>(from, received);
    return received;
}

// The first and last cell are copies of the neighbours' edges.
void exchange(const weft::Stream& stream, std::vector<double>& cells, int left, int right) {
    const weft::Region region{stream, "exchange"};
    cells.front() = shift(stream, cells[cells.size() - 2], right, left);
    cells.back() = shift(stream, cells[1], left, right);
}

// Returns the largest change.
double compute(const weft::Stream& stream, const std::vector<double>& cells, std::vector<double>& next) {
    const weft::Region region{stream, "compute"};
    double change = 0;
    for (std::size_t i = 1; i + 1 < cells.size(); ++i) {
        next[i] = (cells[i - 1] + 2 * cells[i] + cells[i + 1]) / 4;
        change = std::max(change, std::abs(next[i] - cells[i]));
    }
    return change;
}

double reduce(const weft::Stream& stream, double change) {
    const weft::Region region{stream, "reduce"};
    MPI_Allreduce(MPI_IN_PLACE, &change, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return change;
}

void simulate(const weft::Stream& stream, int rank, int ranks, std::size_t cell_count) {
    std::vector<double> cells(cell_count + 2, 100.0 * rank);
    std::vector<double> next(cells.size());
    MPI_Barrier(MPI_COMM_WORLD);
    for (int step = 0; step < steps; ++step) {
        exchange(stream, cells, (rank + ranks - 1) % ranks, (rank + 1) % ranks);
        const double change = reduce(stream, compute(stream, cells, next));
        stream.record<Step>(step, change);
        cells.swap(next);
    }
}

}  // namespace

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    int rank = 0;
    int ranks = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    int status = 0;
    if (argc == 2 || argc == 3) {
        const bool has_too_much = argc == 3 && argv[2] == std::to_string(rank);
        try {
            // Every rank does the same. None is the leader, and there is nothing to do at the end.
            const weft::Trace trace{argv[1]};
            simulate(trace.stream(rank), rank, ranks, has_too_much ? too_many_cells : usual_cells);
        } catch (const weft::WriteError& error) {
            std::cerr << std::string{"halo: "} + error.what() + '\n';
            MPI_Abort(MPI_COMM_WORLD, 1);
        }
    } else {
        if (rank == 0) std::cerr << "usage: mpirun -n 4 halo TRACE_FOLDER [RANK]\n";
        status = 2;
    }
    MPI_Finalize();
    return status;
}
