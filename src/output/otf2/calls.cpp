#include "output/otf2/calls.hpp"

#include <algorithm>

namespace weft::otf2 {
namespace {

using analysis::Action;
using analysis::EpochStep;
using analysis::Pattern;

// Also for the forms that do not block, are persistent, or have large counts.
std::optional<OTF2_CollectiveOp> operation_named(std::string_view call) {
    // In the order of OTF2_CollectiveOp.
    constexpr std::string_view names[] = {"barrier",
                                          "bcast",
                                          "gather",
                                          "gatherv",
                                          "scatter",
                                          "scatterv",
                                          "allgather",
                                          "allgatherv",
                                          "alltoall",
                                          "alltoallv",
                                          "alltoallw",
                                          "allreduce",
                                          "reduce",
                                          "reduce_scatter",
                                          "scan",
                                          "exscan",
                                          "reduce_scatter_block"};
    if (!call.starts_with("MPI_") || call.size() < 6) return std::nullopt;
    std::string name{call.substr(call[4] == 'I' ? 5 : 4)};
    name[0] = static_cast<char>(std::tolower(static_cast<unsigned char>(name[0])));
    for (const std::string_view suffix : {"_c", "_init"}) {
        if (name.ends_with(suffix)) name.resize(name.size() - suffix.size());
    }
    const auto* found = std::ranges::find(names, name);
    return found != std::end(names) ? std::optional{static_cast<OTF2_CollectiveOp>(found - names)} : std::nullopt;
}

OTF2_CollectiveOp operation_of(std::string_view call, Pattern pattern) {
    if (const std::optional<OTF2_CollectiveOp> named = operation_named(call)) return *named;
    if (call.ends_with("_free")) return OTF2_COLLECTIVE_OP_DESTROY_HANDLE;
    if (call.starts_with("MPI_Start") || call == "MPI_Win_fence" || call == "MPI_Finalize") {
        return pattern == Pattern::one_to_all   ? OTF2_COLLECTIVE_OP_BCAST
               : pattern == Pattern::all_to_one ? OTF2_COLLECTIVE_OP_REDUCE
                                                : OTF2_COLLECTIVE_OP_BARRIER;
    }
    return OTF2_COLLECTIVE_OP_CREATE_HANDLE;
}

std::uint64_t bits(std::int32_t number) { return static_cast<std::uint64_t>(std::int64_t{number}); }

}  // namespace

OTF2_RegionRole role_of(const analysis::SpanName& name) {
    using analysis::OpenMpRole;
    const std::string& text = name.text;
    if (name.openmp_role == OpenMpRole::wait) return OTF2_REGION_ROLE_BARRIER;
    if (name.openmp_role == OpenMpRole::work) return OTF2_REGION_ROLE_WORKSHARE;
    if (name.openmp_role != OpenMpRole::none) return OTF2_REGION_ROLE_PARALLEL;
    if (!name.is_mpi_call)
        return name.kind == analysis::SpanKind::region ? OTF2_REGION_ROLE_CODE : OTF2_REGION_ROLE_FUNCTION;
    if (const std::optional<OTF2_CollectiveOp> operation = operation_named(text)) {
        constexpr OTF2_RegionRole by_pattern[] = {OTF2_REGION_ROLE_COLL_ALL2ALL, OTF2_REGION_ROLE_COLL_ONE2ALL,
                                                  OTF2_REGION_ROLE_COLL_ALL2ONE, OTF2_REGION_ROLE_COLL_OTHER};
        if (*operation == OTF2_COLLECTIVE_OP_BARRIER) return OTF2_REGION_ROLE_BARRIER;
        return by_pattern[static_cast<std::size_t>(pattern_of(*operation))];
    }
    const auto has = [&](std::string_view part) { return text.find(part) != std::string::npos; };
    if (has("_File_")) return OTF2_REGION_ROLE_FILE_IO;
    if (has("end") || has("ecv")) return OTF2_REGION_ROLE_POINT2POINT;
    return has("_Win_") || has("ccumulate") || text == "MPI_Put" || text == "MPI_Get" ? OTF2_REGION_ROLE_RMA
                                                                                      : OTF2_REGION_ROLE_FUNCTION;
}

void Calls::take(const Transfer& transfer, std::string_view call) {
    const OTF2_LocationRef location = definitions_.location_of(transfer.moment.track);
    const Int128 ns = transfer.moment.ns;
    const analysis::PollRun& polls = transfer.polls;
    switch (transfer.action) {
        case Action::collective: return start_collective(transfer, location, call);
        case Action::epoch: return synchronize(transfer, location);
        case Action::access: return access(transfer, location);
        case Action::probe: return write_envelope(Extra::probe, transfer, location, ns);
        case Action::send_failed: return write_envelope(Extra::send_failed, transfer, location, ns);
        case Action::neighbour: return write_envelope(Extra::neighbour, transfer, location, ns);
        case Action::name_handle: definitions_.communicator_of(transfer).name = transfer.name; return;
        case Action::pause: return archive_.write(location, ns, OTF2_EvtWriter_MeasurementOnOff, OTF2_MEASUREMENT_OFF);
        case Action::resume: return archive_.write(location, ns, OTF2_EvtWriter_MeasurementOnOff, OTF2_MEASUREMENT_ON);
        case Action::polls:
            return archive_.write_extra(location, ns, Extra::polls,
                                        {{Attribute::count, transfer.amount},
                                         {Attribute::length_ns, polls.length_ns},
                                         {Attribute::age_ns, polls.age_ns},
                                         {Attribute::inside_ns, polls.inside_ns},
                                         {Attribute::asleep_ns, polls.asleep_ns}});
        case Action::input_output:
            if (transfer.communicator != 0) return start_io(transfer, location, call);
            [[fallthrough]];
        case Action::collective_done: {
            const auto [first, last] = by_request_.equal_range({transfer.rank, transfer.request});
            for (auto ending = first; ending != last; ++ending) ending->second(location, ns);
            by_request_.erase(first, last);
            return;
        }
        default: return pass_message(transfer, location);
    }
}

void Calls::leave(OTF2_LocationRef location, Int128 ns) {
    const auto [first, last] = by_location_.equal_range(location);
    for (auto ending = first; ending != last; ++ending) ending->second(location, ns);
    by_location_.erase(first, last);
}

void Calls::end_with(const Transfer& transfer, OTF2_LocationRef location, Ending ending) {
    if (transfer.request == Transfer::no_request) {
        by_location_.emplace(location, std::move(ending));
    } else {
        by_request_.emplace(Request{transfer.rank, transfer.request}, std::move(ending));
    }
}

void Calls::write_envelope(Extra extra, const Transfer& transfer, OTF2_LocationRef location, Int128 ns) {
    const std::uint64_t peer =
        transfer.peer >= 0 ? definitions_.number_of({transfer.rank.origin, transfer.peer}) : bits(-1);
    if (transfer.communicator != 0) archive_.attach(Attribute::comm, definitions_.communicator_of(transfer).id);
    if (extra == Extra::neighbour) archive_.attach(Attribute::is_source, transfer.amount);
    archive_.write_extra(
        location, ns, extra,
        {{Attribute::peer, peer}, {Attribute::tag, bits(transfer.tag)}, {Attribute::request, transfer.request}});
}

// It ends without a message that could be written.
void Calls::drop_request(const Transfer& transfer, OTF2_LocationRef location) {
    const Int128 ns = transfer.moment.ns;
    const bool is_send = sends_.erase({transfer.rank, transfer.request}) != 0;
    const auto post = receives_.extract({transfer.rank, transfer.request});
    if (transfer.action == Action::abandon && (is_send || post)) {
        if (transfer.number != 0) archive_.attach(Attribute::number, transfer.number);
        write_envelope(Extra::abandon, post ? post.mapped() : transfer, location, ns);
    } else if (is_send || post) {
        archive_.write(location, ns, is_send ? OTF2_EvtWriter_MpiIsendComplete : OTF2_EvtWriter_MpiRequestCancelled,
                       transfer.request);
    } else if (transfer.action == Action::cancel) {
        archive_.write_extra(location, ns, Extra::cancel, {});
    }
}

void Calls::pass_message(const Transfer& transfer, OTF2_LocationRef location) {
    const Int128 ns = transfer.moment.ns;
    const std::uint64_t id = transfer.request;
    const Request request{transfer.rank, id};
    const bool is_send = transfer.action == Action::send;
    if (transfer.action == Action::post) {
        if (id == Transfer::no_request) return;
        receives_[request] = transfer;
        return archive_.write(location, ns, OTF2_EvtWriter_MpiIrecvRequest, id);
    }
    if ((!is_send && transfer.action != Action::receive) || !survey_.keeps(transfer)) {
        if (!is_send) drop_request(transfer, location);
        return;
    }
    const Definitions::Communicator& communicator = definitions_.communicator_of(transfer);
    const std::uint32_t peer = communicator.place_of(transfer.peer);
    const auto tag = static_cast<std::uint32_t>(transfer.tag);
    if (is_send && id != Transfer::no_request) sends_.insert(request);
    // Where threads share a route, the order of times is not always that of the messages.
    if (transfer.number != 0) archive_.attach(Attribute::number, transfer.number);
    if (is_send ? id != Transfer::no_request : receives_.erase(request) != 0) {
        archive_.write(location, ns, is_send ? OTF2_EvtWriter_MpiIsend : OTF2_EvtWriter_MpiIrecv, peer, communicator.id,
                       tag, transfer.amount, id);
    } else {
        archive_.write(location, ns, is_send ? OTF2_EvtWriter_MpiSend : OTF2_EvtWriter_MpiRecv, peer, communicator.id,
                       tag, transfer.amount);
    }
}

void Calls::start_collective(const Transfer& transfer, OTF2_LocationRef location, std::string_view call) {
    const Int128 ns = transfer.moment.ns;
    const Definitions::Communicator& communicator = definitions_.communicator_of(transfer);
    const std::uint64_t bytes = transfer.amount, request = transfer.request;
    const OTF2_CollectiveOp operation = operation_of(call, transfer.pattern);
    const std::uint32_t root = communicator.place_of(transfer.peer);
    // OTF2 takes a rank's n-th operation for that of all others, and every member to have recorded it.
    archive_.attach(Attribute::sequence, transfer.sequence);
    if (!std::cmp_equal(transfer.size, communicator.members.size()))
        archive_.attach(Attribute::size, bits(transfer.size));
    if (transfer.pattern != pattern_of(operation))
        archive_.attach(Attribute::pattern, static_cast<std::uint64_t>(transfer.pattern));

    if (transfer.pattern == Pattern::neighbours || (call.starts_with("MPI_File_") && call != "MPI_File_open")) {
        archive_.write_extra(
            location, ns, Extra::collective,
            {{Attribute::comm, communicator.id}, {Attribute::bytes, bytes}, {Attribute::request, request}});
        if (request == Transfer::no_request) return;
        return end_with(transfer, location, [this, request](OTF2_LocationRef own, Int128 end_ns) {
            archive_.write_extra(own, end_ns, Extra::collective_done, {{Attribute::request, request}});
        });
    }
    if (call == "MPI_Win_fence" || call == "MPI_Win_free") {
        archive_.write(location, ns, OTF2_EvtWriter_RmaCollectiveBegin);
        return end_with(transfer, location,
                        [=, this, window = definitions_.window_of(transfer)](OTF2_LocationRef own, Int128 end_ns) {
                            archive_.write(own, end_ns, OTF2_EvtWriter_RmaCollectiveEnd, operation,
                                           OTF2_RMA_SYNC_LEVEL_PROCESS | OTF2_RMA_SYNC_LEVEL_MEMORY, window, root, 0,
                                           0);
                        });
    }
    if (request == Transfer::no_request) {
        archive_.write(location, ns, OTF2_EvtWriter_MpiCollectiveBegin);
    } else {
        archive_.write(location, ns, OTF2_EvtWriter_NonBlockingCollectiveRequest, request);
    }
    const bool is_root = transfer.peer == transfer.rank.number;
    const std::uint64_t sent = transfer.pattern == Pattern::one_to_all && !is_root ? 0 : bytes;
    const std::uint64_t received = transfer.pattern == Pattern::all_to_one && !is_root ? 0 : bytes;
    end_with(transfer, location, [=, this, id = communicator.id](OTF2_LocationRef own, Int128 end_ns) {
        if (request == Transfer::no_request)
            return archive_.write(own, end_ns, OTF2_EvtWriter_MpiCollectiveEnd, operation, id, root, sent, received);
        archive_.write(own, end_ns, OTF2_EvtWriter_NonBlockingCollectiveComplete, operation, id, root, sent, received,
                       request);
    });
}

void Calls::synchronize(const Transfer& transfer, OTF2_LocationRef location) {
    const Int128 ns = transfer.moment.ns;
    const OTF2_RmaWinRef window = definitions_.window_of(transfer);
    const std::uint32_t target = definitions_.communicator_of(transfer).place_of(transfer.peer);
    switch (transfer.step) {
        case EpochStep::lock_exclusive:
        case EpochStep::lock_shared:
            return archive_.write(location, ns, OTF2_EvtWriter_RmaRequestLock, window, target, 0,
                                  transfer.step == EpochStep::lock_shared ? OTF2_LOCK_SHARED : OTF2_LOCK_EXCLUSIVE);
        case EpochStep::unlock: return archive_.write(location, ns, OTF2_EvtWriter_RmaReleaseLock, window, target, 0);
        case EpochStep::flush:
            return archive_.write(location, ns, OTF2_EvtWriter_RmaSync, window, target, OTF2_RMA_SYNC_TYPE_MEMORY);
        default: break;
    }
    if (transfer.peer < 0) return;
    const auto [peers, is_first] = epoch_peers_.try_emplace(location);
    peers->second.push_back(definitions_.number_of({transfer.rank.origin, transfer.peer}));
    if (!is_first) return;
    const OTF2_RmaSyncLevel level = transfer.step >= EpochStep::complete
                                        ? OTF2_RMA_SYNC_LEVEL_MEMORY | OTF2_RMA_SYNC_LEVEL_PROCESS
                                        : OTF2_RMA_SYNC_LEVEL_NONE;
    by_location_.emplace(location, [=, this](OTF2_LocationRef own, Int128 end_ns) {
        archive_.write(own, end_ns, OTF2_EvtWriter_RmaGroupSync, level, window,
                       definitions_.group_of(epoch_peers_.extract(own).mapped()));
    });
}

// The trace does not say when an access is complete, so that is given as the end of its call.
void Calls::access(const Transfer& transfer, OTF2_LocationRef location) {
    if (transfer.peer < 0) return;
    const Int128 ns = transfer.moment.ns;
    const OTF2_RmaWinRef window = definitions_.window_of(transfer);
    const std::uint32_t target = definitions_.communicator_of(transfer).place_of(transfer.peer);
    const std::uint64_t id = ++operation_count_, bytes = transfer.amount;
    if (transfer.operation < first_atomic_operation) {
        archive_.write(location, ns, transfer.operation == 0 ? OTF2_EvtWriter_RmaPut : OTF2_EvtWriter_RmaGet, window,
                       target, bytes, id);
    } else {
        const std::size_t kind =
            std::min<std::size_t>(transfer.operation - first_atomic_operation, atomic_types.size() - 1);
        archive_.write(location, ns, OTF2_EvtWriter_RmaAtomic, window, target, atomic_types[kind], bytes,
                       kind != 0 ? bytes : 0, id);
    }
    by_location_.emplace(location, [=, this](OTF2_LocationRef own, Int128 end_ns) {
        archive_.write(own, end_ns, OTF2_EvtWriter_RmaOpCompleteBlocking, window, id);
    });
}

void Calls::start_io(const Transfer& transfer, OTF2_LocationRef location, std::string_view call) {
    const OTF2_IoHandleRef file = definitions_.file_of(transfer);
    const bool is_blocking = transfer.request == Transfer::no_request;
    const bool is_collective =
        call.find("_all") != std::string_view::npos || call.find("_ordered") != std::string_view::npos;
    const std::uint64_t id = is_blocking ? 0 : transfer.request, bytes = transfer.amount;
    archive_.write(location, transfer.moment.ns, OTF2_EvtWriter_IoOperationBegin, file,
                   transfer.operation == 0 ? OTF2_IO_OPERATION_MODE_READ : OTF2_IO_OPERATION_MODE_WRITE,
                   (is_blocking ? OTF2_IO_OPERATION_FLAG_NONE : OTF2_IO_OPERATION_FLAG_NON_BLOCKING) |
                       (is_collective ? OTF2_IO_OPERATION_FLAG_COLLECTIVE : OTF2_IO_OPERATION_FLAG_NONE),
                   bytes, id);
    if (!is_blocking) archive_.write(location, transfer.moment.ns, OTF2_EvtWriter_IoOperationIssued, file, id);
    end_with(transfer, location, [=, this](OTF2_LocationRef own, Int128 end_ns) {
        archive_.write(own, end_ns, OTF2_EvtWriter_IoOperationComplete, file, bytes, id);
    });
}

}  // namespace weft::otf2
