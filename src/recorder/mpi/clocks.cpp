#include "clocks.hpp"

#include <sched.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <numeric>
#include <thread>

namespace weft::mpi {
namespace {

using namespace std::chrono_literals;
using Measurement = Clocks::Measurement;

// A burst is short enough for drift not to matter within it. The best of them counts.
constexpr int exchanges_in_burst = 16;
constexpr int most_bursts = 64;
// Unless the two ranks have to take turns on a processor, the bursts are over long before this.
constexpr std::int64_t most_ns = 200'000'000;

// Over TCP, the MPI_Finalize of MPICH 4.0 waits for an answer from each rank that it has sent to, and then stops
// answering. Our messages must not make that hang, so they go both ways, and no rank starts while another still polls.
#ifdef MPICH
constexpr auto pause_before_finalizing = 50ms;
#else
constexpr auto pause_before_finalizing = 0ms;
#endif

enum Tag : int { turn, ping, pong, done };

// Whoever is not being measured leaves the processors to those who are.
void doze_until(MPI_Request& request) {
    for (int is_done = 0; pmpi.Test(&request, &is_done, MPI_STATUS_IGNORE) == MPI_SUCCESS && is_done == 0;)
        std::this_thread::sleep_for(200us);
}

void receive_dozing(void* data, int bytes, int source, Tag tag, MPI_Comm comm) {
    MPI_Request request = MPI_REQUEST_NULL;
    pmpi.Irecv(data, bytes, MPI_BYTE, source, tag, comm, &request);
    doze_until(request);
}

// Returns the tag. Both sides wait in this way, so that the two directions take equally long.
int receive_alertly(void* data, int bytes, int source, MPI_Comm comm) {
    constexpr int spins_before_yielding = 256;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Status status{};
    pmpi.Irecv(data, bytes, MPI_BYTE, source, MPI_ANY_TAG, comm, &request);
    for (int is_done = 0, spins = 0; pmpi.Test(&request, &is_done, &status) == MPI_SUCCESS && is_done == 0;) {
        if (++spins % spins_before_yielding == 0) sched_yield();
    }
    return status.MPI_TAG;
}

std::int64_t read(const weft_clock& clock) { return static_cast<std::int64_t>(weft_clock_now(&clock)); }

// Rank 0 reads its clock between a ping's departure and the pong's arrival, which bounds the offset from both sides.
void ask(const weft_clock& clock, MPI_Comm comm) {
    receive_dozing(nullptr, 0, 0, turn, comm);
    Measurement best{.error_ns = INT64_MAX};
    const std::int64_t start = read(clock);
    for (int burst = 0; burst < most_bursts && (burst == 0 || read(clock) - start < most_ns); ++burst) {
        Measurement lower{.offset_ns = INT64_MIN}, upper{.offset_ns = INT64_MAX};
        for (int exchange = 0; exchange < exchanges_in_burst; ++exchange) {
            std::int64_t theirs = 0;
            const std::int64_t sent = read(clock);
            pmpi.Send(&theirs, sizeof theirs, MPI_BYTE, 0, ping, comm);
            receive_alertly(&theirs, sizeof theirs, 0, comm);
            const std::int64_t received = read(clock);
            if (theirs - received > lower.offset_ns) lower = {received, theirs - received};
            if (theirs - sent < upper.offset_ns) upper = {sent, theirs - sent};
        }
        // If the burst was interrupted, the clocks may have drifted between the two bounds, by up to a thousandth.
        const std::int64_t error =
            (std::abs(upper.offset_ns - lower.offset_ns) + std::abs(upper.time_ns - lower.time_ns) / 1000 + 1) / 2;
        if (error < best.error_ns)
            best = {std::midpoint(lower.time_ns, upper.time_ns), std::midpoint(lower.offset_ns, upper.offset_ns),
                    error};
    }
    pmpi.Send(&best, sizeof best, MPI_BYTE, 0, done, comm);
}

Measurement answer(const weft_clock& clock, int peer, MPI_Comm comm) {
    pmpi.Send(nullptr, 0, MPI_BYTE, peer, turn, comm);
    Measurement result;
    while (receive_alertly(&result, sizeof result, peer, comm) == ping) {
        const std::int64_t now = read(clock);
        pmpi.Send(&now, sizeof now, MPI_BYTE, peer, pong, comm);
    }
    return result;
}

// Rank 0 gets the values of all ranks.
std::vector<std::int64_t> gather(std::int64_t own, int rank, MPI_Comm comm) {
    int size = 0;
    pmpi.Comm_size(comm, &size);
    std::vector<std::int64_t> all(rank == 0 ? size : 0);
    MPI_Request request = MPI_REQUEST_NULL;
    pmpi.Igather(&own, 1, MPI_INT64_T, all.data(), 1, MPI_INT64_T, 0, comm, &request);
    doze_until(request);
    return all;
}

template <class Value>
Value scatter(const std::vector<Value>& all, MPI_Comm comm) {
    Value own{};
    MPI_Request request = MPI_REQUEST_NULL;
    pmpi.Iscatter(all.data(), sizeof own, MPI_BYTE, &own, sizeof own, MPI_BYTE, 0, comm, &request);
    doze_until(request);
    return own;
}

// Waits for all ranks, and gives the largest of their values. Unlike in a barrier, whoever sends to a rank also hears
// from it.
int meet(int value, MPI_Comm comm) {
    MPI_Request request = MPI_REQUEST_NULL;
    pmpi.Iallreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_MAX, comm, &request);
    doze_until(request);
    return value;
}

// "0-3,8", from ranks in order.
std::string ranges_of(const std::vector<int>& ranks) {
    std::string text;
    for (std::size_t first = 0, last = 0; first < ranks.size(); first = ++last) {
        while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
        text += (first == 0 ? "" : ",") + std::to_string(ranks[first]);
        if (last != first) text += "-" + std::to_string(ranks[last]);
    }
    return text;
}

}  // namespace

Clocks::Clocks(const weft_rank& self) : trace_{self.trace} {
    if (const weft_stream* stream = weft_thread_stream(trace_)) clock_ = stream->clock;
    clock_.in_order = true;
    pmpi.Comm_dup(MPI_COMM_WORLD, &comm_);
    pmpi.Comm_rank(comm_, &rank_);

    std::map<std::int64_t, std::size_t> host_by_name;
    std::vector<int> leader_by_rank;
    for (const std::int64_t name : gather(static_cast<std::int64_t>(self.clock_name), rank_, comm_)) {
        const auto [known, is_new] = host_by_name.emplace(name, leaders_.size());
        if (is_new) leaders_.push_back(static_cast<int>(hosts_.size()));
        hosts_.push_back(known->second);
        leader_by_rank.push_back(leaders_[known->second]);
    }
    leader_ = scatter(leader_by_rank, comm_);

    const std::vector<Measurement> by_host = measure();
    std::vector<std::int64_t> offset_by_rank;
    offset_by_rank.reserve(hosts_.size());
    for (const std::size_t host : hosts_) offset_by_rank.push_back(by_host[host].offset_ns);
    const std::int64_t offset_ns = scatter(offset_by_rank, comm_);
    form_groups(weft_shift_clock(trace_, offset_ns) ? offset_ns : 0);
    publish(by_host, "start");
}

void Clocks::measure_end() {
    // A rank that is still at work, or that spins in MPI_Finalize, would take a processor from those who measure.
    meet(0, comm_);
    publish(measure(), "end");
    const int host_count = meet(static_cast<int>(leaders_.size()), comm_);
    pmpi.Comm_free(&comm_);
    if (host_count > 1) std::this_thread::sleep_for(pause_before_finalizing);
}

std::vector<Measurement> Clocks::measure() const {
    std::vector<Measurement> by_host(leaders_.size());
    for (std::size_t host = 1; host < leaders_.size(); ++host) by_host[host] = answer(clock_, leaders_[host], comm_);
    if (rank_ != 0 && rank_ == leader_) ask(clock_, comm_);
    return by_host;
}

void Clocks::form_groups(std::int64_t shift_ns) {
    std::map<std::pair<std::size_t, std::int64_t>, std::vector<int>> members;
    int rank = 0;
    for (const std::int64_t shift : gather(shift_ns, rank_, comm_)) {
        if (hosts_[rank] != 0) members[{hosts_[rank], shift}].push_back(rank);
        ++rank;
    }
    for (const auto& [key, ranks] : members) groups_.push_back({key.first, key.second, ranks[0], ranges_of(ranks)});
}

void Clocks::publish(const std::vector<Measurement>& by_host, const std::string& moment) const {
    std::map<std::string, std::string> texts;
    for (const Group& group : groups_) {
        const Measurement& measured = by_host[group.host];
        texts["weft_clock_" + std::to_string(group.first_rank) + "_" + moment] =
            "ranks=" + group.ranks + " at=" + std::to_string(measured.time_ns + group.shift_ns) +
            " add=" + std::to_string(measured.offset_ns - group.shift_ns) +
            " error=" + std::to_string(measured.error_ns) + " shifted=" + std::to_string(group.shift_ns);
    }
    std::vector<weft_entry> entries;
    entries.reserve(texts.size());
    for (const auto& [name, text] : texts) entries.push_back({name.c_str(), text.c_str(), 0});
    if (!entries.empty()) weft_add_environment(trace_, entries.data(), entries.size(), nullptr);
}

}  // namespace weft::mpi
