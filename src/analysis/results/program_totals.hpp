// What the samples, the files and the processes of a recorded program add up to.
#pragma once

#include <map>

#include "analysis/model/timeline.hpp"

namespace weft::analysis {

// CPU time, as samples estimate it.
struct FunctionTotals {
    std::string name;
    std::string file;        // of the line with the most samples; empty if it is not known
    std::uint32_t line = 0;  // 0 if it is not known
    std::uint64_t samples = 0;
    Int128 self_ns = 0, inclusive_ns = 0;
};

struct ProgramTotals {
    std::uint64_t samples = 0;
    Int128 cpu_ns = 0;
    Int128 in_calls_ns = 0;  // of that, within calls that are recorded, where no stack is taken
    Int128 busiest_thread_ns = 0;
    std::vector<FunctionTotals> functions;                             // the most time of their own first
    std::vector<FileUse> files;                                        // the most time first
    std::vector<ProcessFacts> processes;                               // by origin and rank
    std::vector<std::pair<std::string, std::uint64_t>> counted_calls;  // by function, the most first
};

class ProgramAdder {
public:
    void add(const Sample& sample);
    void add(const FileUse& use);
    void add(const ProcessFacts& facts);
    void add(NameId function, std::uint64_t calls) { counted_calls_[function] += calls; }

    ProgramTotals totals(const Timeline& timeline) const;

private:
    struct Sum {
        std::uint64_t samples = 0;
        Int128 ns = 0;
    };

    std::vector<FunctionTotals> function_totals(const CallPaths& paths) const;

    std::vector<Sum> by_frame_;
    FlatMap<std::uint64_t, Int128> ns_by_track_;
    std::map<std::string, FileUse> files_;
    std::vector<ProcessFacts> processes_;
    std::map<NameId, std::uint64_t> counted_calls_;
};

}  // namespace weft::analysis
