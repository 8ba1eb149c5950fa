#include "transfers.hpp"

namespace weft::mpi {

void learn_usual_types() {
    // Where two share a slot, the later one stays.
    for (MPI_Datatype type : {MPI_CHAR, MPI_INT64_T, MPI_LONG, MPI_FLOAT, MPI_INT, MPI_BYTE, MPI_DOUBLE})
        slot_for(type) = {type, ask_size_of(type)};
}

// Arguments that MPI will refuse give 0. Asking about them would call another error handler than the program expects.
[[gnu::noinline]] std::uint64_t ask_size_of(MPI_Datatype type) {
    MPI_Count size = 0;
    if (type != MPI_DATATYPE_NULL && type != MPI_Datatype{}) pmpi.Type_size_x(type, &size);
    return static_cast<std::uint64_t>(size);
}

bool has_taken_message(int error) {
    int kind = error;
    if (error != MPI_SUCCESS) pmpi.Error_class(error, &kind);
    return kind == MPI_SUCCESS || kind == MPI_ERR_TRUNCATE;
}

void Incoming::complete(Call& call, const MPI_Status& status, int error, RequestId request) const {
    const Envelope envelope = actual(status);
    if (envelope.peer < 0 || envelope.tag < 0 || !has_taken_message(error)) return call.cancel(request);
    // MPI_Get_count is faster, but only MPI_Get_elements_x can count beyond 2 GiB.
    int bytes = 0;
    pmpi.Get_count(&status, MPI_BYTE, &bytes);
    MPI_Count many_bytes = bytes;
    if (bytes == MPI_UNDEFINED) pmpi.Get_elements_x(&status, MPI_BYTE, &many_bytes);
    call.receive(envelope, static_cast<std::uint64_t>(many_bytes), request);
}

}  // namespace weft::mpi
