#include "neighbours.hpp"

#include <set>

namespace weft::mpi {
namespace {

// Members of the communicator, in the order of a neighbourhood collective's blocks.
struct Neighbours {
    std::vector<int> sources, destinations;
};

Neighbours in_grid(MPI_Comm handle) {
    int dimensions = 0;
    pmpi.Cartdim_get(handle, &dimensions);
    std::vector<int> both;
    for (int dimension = 0; dimension < dimensions; ++dimension) {
        int below = MPI_PROC_NULL, above = MPI_PROC_NULL;
        pmpi.Cart_shift(handle, dimension, 1, &below, &above);
        both.push_back(below);
        both.push_back(above);
    }
    return {both, both};
}

Neighbours in_graph(MPI_Comm handle, int member) {
    int count = 0;
    pmpi.Graph_neighbors_count(handle, member, &count);
    std::vector<int> both(count);
    if (count > 0) pmpi.Graph_neighbors(handle, member, count, both.data());
    return {both, both};
}

Neighbours in_distributed_graph(MPI_Comm handle) {
    int in = 0, out = 0, is_weighted = 0;
    pmpi.Dist_graph_neighbors_count(handle, &in, &out, &is_weighted);
    // An MPI may refuse a null array, even for no elements.
    std::vector<int> sources(in + 1), destinations(out + 1), weights(in + out + 1);
    pmpi.Dist_graph_neighbors(handle, in, sources.data(), weights.data(), out, destinations.data(),
                              weights.data() + in);
    sources.pop_back();
    destinations.pop_back();
    return {sources, destinations};
}

Neighbours neighbours_in(MPI_Comm handle, const Communicator& communicator) {
    int topology = MPI_UNDEFINED;
    if (!communicator.is_inter) pmpi.Topo_test(handle, &topology);
    if (topology == MPI_CART) return in_grid(handle);
    if (topology == MPI_GRAPH) return in_graph(handle, communicator.member);
    if (topology == MPI_DIST_GRAPH) return in_distributed_graph(handle);
    return {};
}

}  // namespace

void meet_neighbours(MPI_Comm handle, Communicator& communicator) {
    Neighbours neighbours = neighbours_in(handle, communicator);
    for (const bool is_source : {true, false}) {
        const std::vector<int>& members = is_source ? neighbours.sources : neighbours.destinations;
        for (const int member : std::set<int>{members.begin(), members.end()}) {
            const int peer = communicator.peers->world_rank(member);
            if (peer >= 0) lasting::neighbour(communicator.id, peer, is_source);
        }
    }
    communicator.destinations = std::move(neighbours.destinations);
}

}  // namespace weft::mpi
