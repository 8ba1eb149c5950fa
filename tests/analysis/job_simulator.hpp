// Runs MPI programs on a model of a network, and gives their trace. It shares nothing with the analysis.
#pragma once

#include <functional>

#include "reader/scripted_job.hpp"

namespace weft::test {

class Program {
public:
    struct Transfer {
        bool is_send = true;
        int peer = 0, tag = 0, bytes = 8;  // -1 receives from any rank
    };
    // Adds to `next` what the rank does now. `source` has sent the last message that it received.
    using Decision = std::function<void(Program& next, int source)>;
    struct Instruction {
        enum Kind { work, blocking, immediate, wait_all, all_reduce, probe, write, write_all, decide } kind = work;
        std::string name;  // of a call; or of a region, if there is one
        std::uint64_t ns = 0;
        std::vector<Transfer> transfers;
        Decision decision;
    };

    explicit Program(int rank_count) : ranks(rank_count) {}

    void work(int rank, std::uint64_t ns, const std::string& region = "") {
        ranks[rank].push_back({Instruction::work, region, ns});
    }
    void send(int rank, int to, int tag, int bytes = 8) {
        call(rank, Instruction::blocking, "MPI_Send", {{true, to, tag, bytes}});
    }
    void receive(int rank, int from, int tag) { call(rank, Instruction::blocking, "MPI_Recv", {{false, from, tag}}); }
    void exchange(int rank, int to, int from, int tag, int bytes) {
        call(rank, Instruction::blocking, "MPI_Sendrecv", {{true, to, tag, bytes}, {false, from, tag}});
    }
    void start_send(int rank, int to, int tag, int bytes) {
        call(rank, Instruction::immediate, "MPI_Isend", {{true, to, tag, bytes}});
    }
    void start_receive(int rank, int from, int tag) {
        call(rank, Instruction::immediate, "MPI_Irecv", {{false, from, tag}});
    }
    void wait_all(int rank) { call(rank, Instruction::wait_all, "MPI_Waitall", {}); }
    void all_reduce(int rank) { call(rank, Instruction::all_reduce, "MPI_Allreduce", {}); }
    // The source is then that of the first message that could be received, or -1.
    void probe(int rank) { call(rank, Instruction::probe, "MPI_Iprobe", {}); }
    void write(int rank, std::uint64_t ns) { ranks[rank].push_back({Instruction::write, "MPI_File_write_at", ns}); }
    // It takes that long once all ranks have come.
    void write_all(int rank, std::uint64_t ns) {
        ranks[rank].push_back({Instruction::write_all, "MPI_File_write_at_all", ns});
    }
    void decide(int rank, const Decision& decision) {
        ranks[rank].push_back({.kind = Instruction::decide, .decision = decision});
    }

    std::vector<std::vector<Instruction>> ranks;

private:
    void call(int rank, Instruction::Kind kind, const std::string& name, const std::vector<Transfer>& transfers) {
        ranks[rank].push_back({kind, name, 0, transfers});
    }
};

struct Network {
    std::uint64_t overhead_ns = 300, latency_ns = 2000;
    double ns_per_byte = 0.1;
    int most_eager_bytes = 16 << 10;  // a larger send is complete only once it is received
};

inline constexpr Network instant_network{0, 0, 0};

// What a rank's calls have taken after all that they needed had begun.
struct Account {
    std::uint64_t transfer_ns = 0, input_output_ns = 0;
};

// Returns the time until the last rank calls MPI_Finalize. `trace` and `accounts` may be null.
std::uint64_t simulate(const Program& program, const Network& network, ScriptedJob* trace = nullptr,
                       std::vector<Account>* accounts = nullptr);

}  // namespace weft::test
