#include "import/otf2/survey.hpp"

#include <algorithm>

namespace weft::import::otf2 {

analysis::Route Survey::route_of(const Record& message, std::int32_t rank) const {
    const std::int32_t peer = definitions_.membership(message.subject, rank).rank_at(message.peer);
    const bool is_send = message.kind == Record::Kind::send;
    return {0, is_send ? rank : peer, is_send ? peer : rank, static_cast<std::int32_t>(message.tag), message.subject};
}

void Survey::note_silent_call(std::int32_t rank, std::uint64_t ns) {
    ++silent_calls_;
    std::uint64_t& first_ns = first_silent_ns_.try_emplace(rank, ns).first->second;
    first_ns = std::min(first_ns, ns);
}

void Survey::add(const Records& records, std::int32_t rank) {
    std::uint64_t call_ns = 0;
    for (const Record& record : records.all()) {
        const Record* partner = records.partner_of(record);
        if (record.kind == Record::Kind::enter) {
            call_ns = record.ns;
            const bool is_exchange = definitions_.name_of_region(record.subject).starts_with("MPI_Sendrecv");
            if (is_exchange && partner == &record + 1 && !definitions_.is_from_weft) note_silent_call(rank, record.ns);
        } else if (record.kind == Record::Kind::post && partner == nullptr) {
            note_silent_call(rank, record.ns);
        } else if (record.kind == Record::Kind::send && (partner == nullptr || partner->kind != Record::Kind::cancel)) {
            Ends& ends = routes_[route_of(record, rank)];
            if (ends.sends++ < most_compared) ends.first_sends_ns.push_back(record.ns);
        } else if (record.kind == Record::Kind::receive) {
            // Those that do not block may be completed in another order than they were matched in.
            Ends& ends = routes_[route_of(record, rank)];
            if (ends.receives++ < most_compared)
                ends.first_receives.push_back({record.has_request ? record.ns : call_ns, record.ns});
        } else if (record.kind == Record::Kind::collective_end && partner != nullptr && !record.has_request &&
                   !record.is_of_window &&
                   (record.code == OTF2_COLLECTIVE_OP_BARRIER || record.code == OTF2_COLLECTIVE_OP_ALLREDUCE ||
                    record.code == OTF2_COLLECTIVE_OP_ALLGATHER || record.code == OTF2_COLLECTIVE_OP_ALLTOALL)) {
            std::vector<Times>& times = barriers_[record.subject][rank];
            if (times.size() < most_compared) times.push_back({partner->ns, record.ns});
        }
    }
}

// A silent call of the sender is at a time of another clock, so all of the route is in doubt then.
std::uint64_t Survey::doubtful_from_ns(const analysis::Route& route, const Ends& ends) const {
    const bool lacks_sends = ends.sends < ends.receives;
    const auto silent = first_silent_ns_.find(lacks_sends ? route.from : route.to);
    if (ends.sends == ends.receives || silent == first_silent_ns_.end()) return UINT64_MAX;
    return lacks_sends ? 0 : silent->second;
}

bool Survey::can_pair(const Record& receive, std::int32_t rank) const {
    const auto ends = routes_.find(route_of(receive, rank));
    return ends != routes_.end() && receive.ns < doubtful_from_ns(ends->first, ends->second);
}

ClockOffsets Survey::clock_offsets() const {
    // A receive that takes longer has most likely waited for its message.
    constexpr std::uint64_t least_wait_ns = 200'000;
    ClockOffsets offsets;
    for (const auto& [route, ends] : routes_) {
        for (std::size_t i = 0; ends.sends == ends.receives && i < ends.first_receives.size(); ++i) {
            const auto [begin_ns, end_ns] = ends.first_receives[i];
            const ClockOffsets::Moment sent{route.from, ends.first_sends_ns[i]}, received{route.to, end_ns};
            offsets.note_order(sent, received);
            if (end_ns - begin_ns > least_wait_ns) offsets.note_coincidence(sent, received);
        }
    }
    for (const auto& [communicator, by_rank] : barriers_) {
        const auto& [first_rank, first] = *by_rank.begin();
        for (const auto& [rank, own] : by_rank) {
            for (std::size_t i = 0; i < std::min(own.size(), first.size()); ++i) {
                offsets.note_order({first_rank, first[i].begin_ns}, {rank, own[i].end_ns});
                offsets.note_order({rank, own[i].begin_ns}, {first_rank, first[i].end_ns});
                offsets.note_coincidence({first_rank, first[i].end_ns}, {rank, own[i].end_ns});
            }
        }
    }
    return offsets;
}

}  // namespace weft::import::otf2
