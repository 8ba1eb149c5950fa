// What a selection of events adds up to: counts by name and stream, losses, and the time in each kind of span.
#pragma once

#include <weft/reader.hpp>

#include <optional>
#include <string>
#include <vector>

#include "analysis/kernel/wakeup_chain.hpp"
#include "analysis/results/counter_totals.hpp"
#include "analysis/results/job_totals.hpp"
#include "analysis/results/openmp_totals.hpp"
#include "analysis/results/program_totals.hpp"
#include "analysis/results/span_totals.hpp"
#include "analysis/results/thread_totals.hpp"

namespace weft::analysis {

struct StreamTotals {
    const StreamInfo* stream = nullptr;  // lasts as long as the reader
    std::uint64_t events = 0, discarded_events = 0, lost_packets = 0;
    std::optional<Range> times;
    std::optional<double> per_second;
    bool may_lack_end = false;
};

struct NameCount {
    std::string name;
    std::uint64_t events = 0;
    std::optional<double> per_second;  // none if any stream starts late
};

struct Totals {
    std::uint64_t events = 0, discarded_events = 0, lost_packets = 0;
    std::optional<Range> times;  // of the events
    std::optional<double> per_second;
    // Streams whose first packets are gone, as in a flight recorder, and that start well after others. The rate of
    // each is over the time since its start.
    std::size_t late_streams = 0;
    bool has_clock = false;
    std::vector<NameCount> by_name;       // the most frequent first
    std::vector<StreamTotals> by_stream;  // those that are selected
    std::vector<SpanTotals> spans;        // by kind, then the most inclusive time first
    std::vector<TreeNode> tree;
    std::vector<ComponentTotals> components;
    std::vector<ThreadTotals> threads;
    std::vector<ProcessTotals> processes;
    std::vector<CpuTotals> cpus;
    std::vector<CounterTotals> counters;
    std::vector<FlowTotals> flows;
    bool has_mpi_flow = false;         // as the first of those
    std::vector<Guess> guesses;        // that have events
    bool has_errors_of_calls = false;  // the trace tells which system calls fail
    std::optional<WakeupChain> chain;  // only if the caller adds one
    ProgramTotals program;
    OpenMpTotals openmp;
    SpanFaults faults;
    bool mixes_runs = false;
    std::vector<JobTotals> jobs;  // for each origin that has MPI calls
    std::string symbols;          // the contents of a kept_symbols_file, if they are asked for
};

struct TotalsOptions {
    // Each of these has the counts of events too.
    enum class Part : std::uint8_t {
        all,
        spans,  // with samples and the tree
        jobs,
    };

    Part part = Part::all;
    unsigned jobs = 1;
    bool lists_owners = true;  // in each Balance, which takes much with many threads
    bool lists_turns = true;   // the spans of the kind `running`, which take much too
    bool lists_symbols = false;
    std::size_t graph_budget_bytes = BlockStore::usual_budget_bytes;  // see Needs
};

// Adds up what the selection shows; the reader must be at its start. Throws std::invalid_argument for a pair that does
// not fit the traces.
Totals add_up(Reader& reader, const std::vector<Pair>& pairs, const TotalsOptions& options = {});

}  // namespace weft::analysis
