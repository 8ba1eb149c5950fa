#include "transfers.hpp"

namespace weft::mpi {

bool has_taken_message(int error) {
    int kind = error;
    if (error != MPI_SUCCESS) pmpi.Error_class(error, &kind);
    return kind == MPI_SUCCESS || kind == MPI_ERR_TRUNCATE;
}

void Incoming::complete(Call& call, const MPI_Status& status, int error, RequestId request) const {
    const Envelope envelope = actual(status);
    if (envelope.peer < 0 || envelope.tag < 0 || !has_taken_message(error)) return call.cancel(request);
    // The first is faster, and the second can count beyond 2 GiB.
    int bytes = 0;
    pmpi.Get_count(&status, MPI_BYTE, &bytes);
    MPI_Count many_bytes = bytes;
    if (bytes == MPI_UNDEFINED) pmpi.Get_elements_x(&status, MPI_BYTE, &many_bytes);
    call.receive(envelope, static_cast<std::uint64_t>(many_bytes), request);
}

}  // namespace weft::mpi
