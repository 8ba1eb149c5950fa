#include "reader/scripted_job.hpp"

#include <algorithm>

namespace weft::test {

ScriptedJob::Fields ScriptedJob::envelope(int peer, int tag, int request, int bytes) {
    return {{"peer", peer}, {"tag", tag}, {"comm", 1}, {"bytes", bytes}, {"request", request}};
}

ScriptedJob& ScriptedJob::event(int rank, std::uint64_t ns, const std::string& name, const Fields& fields) {
    events_.push_back({static_cast<std::uint64_t>(rank), ns, name, fields});
    return *this;
}

ScriptedJob& ScriptedJob::enter(int rank, std::uint64_t ns, const std::string& call) {
    return event(rank, ns, "region_enter", {{"name", call}});
}

ScriptedJob& ScriptedJob::leave(int rank, std::uint64_t ns, const std::string& call) {
    return event(rank, ns, "region_exit", {{"name", call}});
}

ScriptedJob& ScriptedJob::complete(int rank, std::uint64_t ns, int from, int tag, int request) {
    return event(rank, ns, "mpi:receive", envelope(from, tag, request));
}

ScriptedJob& ScriptedJob::send(int rank, std::uint64_t ns, int to, int tag, int bytes) {
    return enter(rank, ns, "MPI_Send")
        .event(rank, ns, "mpi:send", envelope(to, tag, 0, bytes))
        .leave(rank, ns, "MPI_Send");
}

ScriptedJob& ScriptedJob::post(int rank, std::uint64_t ns, int from, int tag, int request) {
    return enter(rank, ns, "MPI_Irecv")
        .event(rank, ns, "mpi:post", envelope(from, tag, request))
        .leave(rank, ns, "MPI_Irecv");
}

ScriptedJob& ScriptedJob::receive(int rank, std::uint64_t begin_ns, std::uint64_t end_ns, int from, int tag) {
    enter(rank, begin_ns, "MPI_Recv").event(rank, begin_ns, "mpi:post", envelope(from, tag));
    return complete(rank, end_ns, from, tag, 0).leave(rank, end_ns, "MPI_Recv");
}

ScriptedJob& ScriptedJob::wait(int rank, std::uint64_t begin_ns, std::uint64_t end_ns, int from, int tag, int request) {
    return enter(rank, begin_ns, "MPI_Wait").complete(rank, end_ns, from, tag, request).leave(rank, end_ns, "MPI_Wait");
}

ScriptedJob& ScriptedJob::collective(int rank, std::uint64_t begin_ns, std::uint64_t end_ns, const std::string& call,
                                     int sequence, Pattern pattern, int root) {
    const Fields fields{{"comm", 1}, {"sequence", sequence}, {"pattern", pattern}, {"root", root}, {"member", rank}};
    return enter(rank, begin_ns, call).event(rank, begin_ns, "mpi:collective", fields).leave(rank, end_ns, call);
}

Files ScriptedJob::files(const std::string& folder) const {
    std::vector<ScriptedEvent> in_order = events_;
    std::ranges::stable_sort(in_order, {}, &ScriptedEvent::ns);
    return scripted_trace(in_order, true, {}, folder);
}

ScriptedJob late_rank(bool is_mended) {
    const std::uint64_t saved_ns = is_mended ? 47'000'000 : 0;
    constexpr std::uint64_t ms = 1'000'000;
    ScriptedJob job;
    job.send(1, 70 * ms - saved_ns, 0, 7, 1 << 16).receive(0, 20 * ms, 71 * ms - saved_ns, 1, 7);
    job.send(2, 20 * ms, 1, 7, 1 << 10).receive(1, 21 * ms, 22 * ms, 2, 7);
    const std::uint64_t arrivals[] = {81 * ms - saved_ns, 90 * ms - saved_ns, 34 * ms};
    for (int rank = 0; rank < 3; ++rank) {
        job.enter(rank, 0, "MPI_Init").leave(rank, 10 * ms, "MPI_Init");
        job.collective(rank, arrivals[rank], 91 * ms - saved_ns, "MPI_Allreduce", 0, ScriptedJob::all_to_all, -1);
        job.enter(rank, 110 * ms - saved_ns, "MPI_Finalize").leave(rank, 120 * ms - saved_ns, "MPI_Finalize");
    }
    return job;
}

}  // namespace weft::test
