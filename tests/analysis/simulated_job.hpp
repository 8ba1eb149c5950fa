// An MPI job of two senders and a receiver, run at random by the standard's rule: a message goes to the first posted
// receive that fits it. It writes what Weft's MPI library would, and knows which send each receive has got.
#pragma once

#include <algorithm>
#include <map>
#include <random>
#include <set>

#include "reader/scripted_job.hpp"

namespace weft::test {

class SimulatedJob {
public:
    static constexpr int receiver = 2, any = -1;

    // Traces in format 1 do not number their messages.
    SimulatedJob(std::uint64_t seed, int steps, bool has_numbers = true) : random_(seed), has_numbers_(has_numbers) {
        for (int step = 1; step < steps || !complete_.empty(); ++step) {
            const std::uint64_t ns = std::uint64_t{10} * step;
            const int action = step < steps ? pick(4) : 2;
            if (action == 0) send(ns);
            if (action == 1 && pending_ < 4) post(ns, step);
            if (action >= 2 && !complete_.empty()) wait(ns);
        }
    }

    std::vector<ScriptedEvent> events;                         // each is a packet
    std::set<std::pair<std::int64_t, std::int64_t>> messages;  // the times of their two ends

private:
    struct End {
        int peer = 0, tag = 0, request = 0;
        std::uint64_t sent_ns = 0;
    };

    int pick(std::size_t count) { return static_cast<int>(random_() % count); }

    void add_call(std::uint64_t rank, Range ns, const char* call, const char* event, const End& end,
                  const ScriptedEvent::Field& count) {
        ScriptedJob::Fields fields = ScriptedJob::envelope(end.peer, end.tag, end.request);
        if (has_numbers_) fields.push_back(count);
        const auto begin_ns = static_cast<std::uint64_t>(ns.low), end_ns = static_cast<std::uint64_t>(ns.high);
        events.push_back({rank, begin_ns, "region_enter", {{"name", call}}});
        events.push_back({rank, end_ns, event, fields});
        events.push_back({rank, end_ns, "region_exit", {{"name", call}}});
    }

    void meet(const End& fresh, std::vector<End>& others, std::vector<End>& own) {
        const auto other = std::find_if(others.begin(), others.end(), [&](const End& end) {
            const End &post = fresh.request != 0 ? fresh : end, &send = fresh.request != 0 ? end : fresh;
            return (post.peer == any || post.peer == send.peer) && (post.tag == any || post.tag == send.tag);
        });
        if (other == others.end()) return own.push_back(fresh);
        complete_.push_back(fresh.request != 0 ? *other : fresh);
        complete_.back().request = fresh.request + other->request;
        others.erase(other);
    }

    void send(std::uint64_t ns) {
        const End end{pick(2), pick(2), 0, ns};
        add_call(end.peer, {ns, ns}, "MPI_Isend", "mpi:send", {receiver, end.tag},
                 {"number", ++sent_[{end.peer, end.tag}]});
        meet(end, posted_, unexpected_);
    }

    void post(std::uint64_t ns, int request) {
        const End end{pick(3) - 1, pick(3) - 1, request};
        add_call(receiver, {ns, ns}, "MPI_Irecv", "mpi:post", end, {"pending", pending_++});
        meet(end, unexpected_, posted_);
    }

    // The call may have begun before the send.
    void wait(std::uint64_t ns) {
        const auto done = complete_.begin() + pick(complete_.size());
        const auto last = std::find_if(events.rbegin(), events.rend(),
                                       [](const ScriptedEvent& event) { return event.stream == receiver; });
        add_call(receiver, {last->ns + 1, ns}, "MPI_Wait", "mpi:receive", *done,
                 {"number", ++received_[{done->peer, done->tag}]});
        messages.emplace(done->sent_ns, ns);
        complete_.erase(done);
        --pending_;
    }

    std::mt19937_64 random_;
    bool has_numbers_;
    std::vector<End> posted_, unexpected_, complete_;
    std::map<std::pair<int, int>, std::int64_t> sent_, received_;
    std::int64_t pending_ = 0;
};

}  // namespace weft::test
