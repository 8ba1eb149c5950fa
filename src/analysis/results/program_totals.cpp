#include "analysis/results/program_totals.hpp"

namespace weft::analysis {

void ProgramAdder::add(const Sample& sample) {
    if (sample.frame >= by_frame_.size()) by_frame_.resize(sample.frame + 1);
    ++by_frame_[sample.frame].samples;
    by_frame_[sample.frame].ns += sample.cpu_ns;
    ns_by_track_[sample.track] += sample.cpu_ns;
}

void ProgramAdder::add(const FileUse& use) {
    FileUse& sum = files_[use.path];
    sum = {use.path, sum.calls + use.calls, sum.read_bytes + use.read_bytes, sum.written_bytes + use.written_bytes,
           sum.ns + use.ns};
}

// A process says what it is as it starts, and a rank says which MPI it has right after.
void ProgramAdder::add(const ProcessFacts& facts) {
    if (!facts.host.empty()) return processes_.push_back(facts);
    const auto process = std::find_if(processes_.rbegin(), processes_.rend(), [&](const ProcessFacts& known) {
        return known.origin == facts.origin && known.id == facts.id && known.rank == facts.rank;
    });
    if (process != processes_.rend()) process->library = facts.library;
}

std::vector<FunctionTotals> ProgramAdder::function_totals(const CallPaths& paths) const {
    struct Function {
        FunctionTotals totals;
        FrameId counted = no_frame;  // the last whose time is in the inclusive one, which counts a recursion once
        std::map<std::pair<std::uint32_t, std::uint32_t>, std::pair<Int128, FrameId>> lines;
    };
    std::map<NameId, Function> functions;
    for (FrameId id = no_frame + 1; id < by_frame_.size(); ++id) {
        const auto [samples, ns] = by_frame_[id];
        if (samples == 0) continue;
        Function& own = functions[paths[id].function];
        own.totals.samples += samples;
        own.totals.self_ns += ns;
        if (paths[id].has_line()) {
            auto& line = own.lines[{paths[id].file, paths[id].line}];
            line = {line.first + ns, id};
        }
        for (FrameId outer = id; outer != no_frame; outer = paths[outer].caller) {
            Function& function = functions[paths[outer].function];
            if (std::exchange(function.counted, id) != id) function.totals.inclusive_ns += ns;
        }
    }
    std::vector<FunctionTotals> all;
    for (auto& [name, function] : functions) {
        FunctionTotals& totals = all.emplace_back(std::move(function.totals));
        totals.name = paths.names()[name].text;
        const auto line =
            std::ranges::max_element(function.lines, {}, [](const auto& entry) { return entry.second.first; });
        if (line == function.lines.end()) continue;
        totals.file = paths.file_of(paths[line->second.second]);
        totals.line = line->first.second;
    }
    std::ranges::sort(all, {}, [](const FunctionTotals& function) {
        return std::tuple{-function.self_ns, -function.inclusive_ns, std::string_view{function.name}};
    });
    return all;
}

ProgramTotals ProgramAdder::totals(const Timeline& timeline) const {
    ProgramTotals totals{.functions = function_totals(timeline.call_paths()), .processes = processes_};
    for (const auto& [samples, ns] : by_frame_) {
        totals.samples += samples;
        totals.cpu_ns += ns;
    }
    for (const auto& [track, ns] : ns_by_track_) totals.busiest_thread_ns = std::max(totals.busiest_thread_ns, ns);
    if (!by_frame_.empty()) totals.in_calls_ns = by_frame_[no_frame].ns;
    for (const auto& entry : files_) totals.files.push_back(entry.second);
    std::ranges::stable_sort(totals.files, std::greater{}, &FileUse::ns);
    std::ranges::stable_sort(totals.processes, {}, [](const ProcessFacts& process) {
        return std::pair{process.origin, process.rank};
    });
    std::map<std::string, std::uint64_t> counted;
    for (const auto& [name, calls] : counted_calls_) counted[timeline.names()[name].text] += calls;
    totals.counted_calls.assign(counted.begin(), counted.end());
    std::ranges::stable_sort(totals.counted_calls, std::greater{}, [](const auto& entry) { return entry.second; });
    return totals;
}

}  // namespace weft::analysis
