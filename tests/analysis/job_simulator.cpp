#include "analysis/job_simulator.hpp"

#include <algorithm>
#include <deque>
#include <list>
#include <optional>
#include <queue>
#include <stdexcept>

namespace weft::test {
namespace {

using Instruction = Program::Instruction;

class Simulation {
public:
    Simulation(Program program, const Network& network, ScriptedJob* trace)
        : program_(std::move(program)), network_(network), trace_(trace), ranks_(program_.ranks.size()) {}

    // Ranks take turns in the order of their times, so that a wildcard gets the message that was sent first.
    std::uint64_t run() {
        for (int rank = 0; rank < std::ssize(ranks_); ++rank) {
            if (trace_ != nullptr) trace_->enter(rank, 0, "MPI_Init").leave(rank, start_ns, "MPI_Init");
            ready_.emplace(start_ns, rank);
        }
        while (!ready_.empty()) {
            const int rank = ready_.top().second;
            ready_.pop();
            if (ranks_[rank].next < program_.ranks[rank].size()) execute(rank);
        }
        const std::uint64_t end_ns = std::ranges::max(ranks_, {}, &Rank::ns).ns;
        for (int rank = 0; rank < std::ssize(ranks_); ++rank) {
            if (ranks_[rank].next != program_.ranks[rank].size()) throw std::logic_error{"the program deadlocks"};
            if (trace_ != nullptr)
                trace_->enter(rank, ranks_[rank].ns, "MPI_Finalize").leave(rank, end_ns + 1000, "MPI_Finalize");
        }
        return end_ns - start_ns;
    }

    const Account& account(std::size_t rank) const { return ranks_[rank].account; }

private:
    static constexpr std::uint64_t start_ns = 1000;
    struct Request {
        Program::Transfer transfer;
        int rank = 0, id = 0;
        std::uint64_t start_ns = 0;
        std::optional<std::uint64_t> end_ns;
        std::uint64_t partner_ns = 0;  // when the other end began, if this one needs it
    };
    struct Rank {
        std::uint64_t ns = start_ns;
        std::size_t next = 0;
        bool is_blocked = false;
        int last_request = 0, last_source = -1;
        std::size_t unfinished = 0;
        std::vector<Request*> started;
        std::list<Request*> posted, unexpected;
        Account account;
    };

    const Instruction& current(int rank) const { return program_.ranks[rank][ranks_[rank].next]; }

    void execute(int rank) {
        Rank& state = ranks_[rank];
        const Instruction& instruction = current(rank);
        if (trace_ != nullptr && !instruction.name.empty()) trace_->enter(rank, state.ns, instruction.name);
        for (const Program::Transfer& transfer : instruction.transfers)
            start(rank, transfer, instruction.kind == Instruction::immediate ? ++state.last_request : 0);
        switch (instruction.kind) {
            case Instruction::work: return finish(rank, state.ns + instruction.ns);
            case Instruction::immediate:
                state.account.transfer_ns += network_.overhead_ns;
                return finish(rank, state.ns + network_.overhead_ns);
            case Instruction::probe:
                state.last_source = state.unexpected.empty() ? -1 : state.unexpected.front()->rank;
                return finish(rank, state.ns + network_.overhead_ns);
            case Instruction::write: start_writing(rank); return finish(rank, state.ns + instruction.ns);
            case Instruction::write_all: start_writing(rank); return arrive(rank);
            case Instruction::all_reduce: return arrive(rank);
            case Instruction::decide: return decide(rank);
            default: state.is_blocked = true; try_to_complete(rank);
        }
    }

    void start_writing(int rank) {
        ranks_[rank].account.input_output_ns += current(rank).ns;
        if (trace_ != nullptr) trace_->event(rank, ranks_[rank].ns, "mpi:io", {{"comm", 1}, {"bytes", 1024}});
    }

    void decide(int rank) {
        Rank& state = ranks_[rank];
        Program next{static_cast<int>(ranks_.size())};
        current(rank).decision(next, state.last_source);
        std::vector<Instruction>& own = program_.ranks[rank];
        own.insert(own.begin() + static_cast<std::ptrdiff_t>(++state.next), next.ranks[rank].begin(),
                   next.ranks[rank].end());
        ready_.emplace(state.ns, rank);
    }

    void finish(int rank, std::uint64_t ns) {
        if (trace_ != nullptr && !current(rank).name.empty()) trace_->leave(rank, ns, current(rank).name);
        ranks_[rank].ns = ns;
        ++ranks_[rank].next;
        ready_.emplace(ns, rank);
    }

    void start(int rank, const Program::Transfer& transfer, int id) {
        Rank& state = ranks_[rank];
        Request& request = requests_.emplace_back(Request{transfer, rank, id, state.ns});
        state.started.push_back(&request);
        if (trace_ != nullptr)
            trace_->event(rank, state.ns, transfer.is_send ? "mpi:send" : "mpi:post",
                          ScriptedJob::envelope(transfer.peer, transfer.tag, id, transfer.bytes));
        if (transfer.is_send && transfer.bytes <= network_.most_eager_bytes) {
            request.end_ns = state.ns;
        } else {
            ++state.unfinished;
        }
        Rank& receiver = ranks_[transfer.is_send ? transfer.peer : rank];
        std::list<Request*>& others = transfer.is_send ? receiver.posted : receiver.unexpected;
        const auto other = std::ranges::find_if(others, [&](const Request* one) {
            const Request &send = transfer.is_send ? request : *one, &receive = transfer.is_send ? *one : request;
            return send.transfer.tag == receive.transfer.tag &&
                   (receive.transfer.peer < 0 || receive.transfer.peer == send.rank);
        });
        if (other == others.end())
            return (transfer.is_send ? receiver.unexpected : receiver.posted).push_back(&request);
        Request& partner = **other;
        others.erase(other);
        transfer.is_send ? deliver(request, partner) : deliver(partner, request);
    }

    void deliver(Request& send, Request& receive) {
        const std::uint64_t ns = (send.end_ns ? send.start_ns : std::max(send.start_ns, receive.start_ns)) +
                                 network_.latency_ns +
                                 static_cast<std::uint64_t>(network_.ns_per_byte * send.transfer.bytes);
        receive.transfer.peer = send.rank;
        for (Request* request : {&send, &receive}) {
            if (request->end_ns) continue;
            request->end_ns = ns;
            request->partner_ns = (request == &send ? receive : send).start_ns;
            --ranks_[request->rank].unfinished;
            try_to_complete(request->rank);
        }
    }

    void try_to_complete(int rank) {
        Rank& state = ranks_[rank];
        if (!state.is_blocked || state.unfinished != 0) return;
        std::uint64_t ns = state.ns, ready_ns = state.ns;
        for (const Request* request : state.started) {
            ns = std::max(ns, request->end_ns.value_or(0));
            ready_ns = std::max(ready_ns, request->partner_ns);
        }
        ns += network_.overhead_ns;
        state.account.transfer_ns += ns - ready_ns;
        for (const Request* request : state.started) {
            const Program::Transfer& transfer = request->transfer;
            if (!transfer.is_send) state.last_source = transfer.peer;
            if (trace_ == nullptr) continue;
            if (!transfer.is_send) trace_->complete(rank, ns, transfer.peer, transfer.tag, request->id);
            if (transfer.is_send && request->id != 0)
                trace_->event(rank, ns, "mpi:send_done", {{"request", request->id}});
        }
        state.started.clear();
        state.is_blocked = false;
        finish(rank, ns);
    }

    void arrive(int rank) {
        const std::uint64_t ns = ranks_[rank].ns;
        const auto size = static_cast<int>(ranks_.size());
        if (trace_ != nullptr)
            trace_->event(rank, ns, "mpi:collective",
                          {{"comm", 1}, {"sequence", sequence_}, {"pattern", 0}, {"size", size}});
        if (++arrived_ < size) return;
        arrived_ = 0;
        ++sequence_;
        for (int member = 0; member < size; ++member) {
            const std::uint64_t transfer_ns =
                current(member).kind == Instruction::all_reduce ? 3 * network_.latency_ns : 0;
            ranks_[member].account.transfer_ns += transfer_ns;
            finish(member, ns + transfer_ns + current(member).ns);
        }
    }

    Program program_;
    const Network& network_;
    ScriptedJob* trace_;
    std::vector<Rank> ranks_;
    std::deque<Request> requests_;
    std::priority_queue<std::pair<std::uint64_t, int>, std::vector<std::pair<std::uint64_t, int>>, std::greater<>>
        ready_;
    int arrived_ = 0, sequence_ = 0;
};

}  // namespace

std::uint64_t simulate(const Program& program, const Network& network, ScriptedJob* trace,
                       std::vector<Account>* accounts) {
    Simulation simulation{program, network, trace};
    const std::uint64_t ns = simulation.run();
    for (std::size_t rank = 0; accounts != nullptr && rank < program.ranks.size(); ++rank)
        accounts->push_back(simulation.account(rank));
    return ns;
}

}  // namespace weft::test
