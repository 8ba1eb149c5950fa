#include "output/otf2/definitions.hpp"

#include <fmt/core.h>

#include <numeric>

#include "output/lines/quote.hpp"
#include "output/otf2/calls.hpp"
#include "support/time_text.hpp"

namespace weft::otf2 {

Definitions::Definitions(const Survey& survey, analysis::Timeline& timeline) : timeline_(timeline) {
    for (const auto& [origin, count] : survey.rank_counts) {
        first_ranks_[origin] = static_cast<std::uint32_t>(processes_.size());
        for (std::int32_t rank = 0; rank < count; ++rank) {
            locations_.push_back({.process = static_cast<std::uint32_t>(processes_.size())});
            processes_.push_back({fmt::format("{}rank {}", timeline.threads().prefix_of(origin), rank)});
        }
    }
    rank_count_ = processes_.size();
    for (const auto& [rank, track] : survey.main_tracks) by_track_[track] = number_of(rank);

    for (const auto& [key, members] : survey.members) {
        Communicator& added = communicators_[key];
        added.id = static_cast<OTF2_CommRef>(communicators_.size() - 1);
        std::vector<std::pair<std::int32_t, std::int32_t>> ranks{members.begin(), members.end()};
        if (std::ranges::all_of(ranks, [](const auto& rank) { return rank.second >= 0; }))
            std::ranges::stable_sort(ranks, {}, [](const auto& rank) { return rank.second; });
        for (const auto& [rank, place] : ranks) {
            added.places[rank] = static_cast<std::uint32_t>(added.members.size());
            added.members.push_back(number_of({key.first, rank}));
        }
        constexpr std::uint64_t world = 1;
        added.name = key.second == world ? "MPI_COMM_WORLD" : fmt::format("{:#x}", key.second);
    }
}

std::uint32_t Definitions::process_named(const std::string& name, const std::string& host) {
    const auto [entry, is_new] = other_processes_.try_emplace(name, processes_.size());
    if (is_new) processes_.push_back({name, host});
    return entry->second;
}

std::uint32_t Definitions::process_of(analysis::TrackId id) {
    const analysis::Threads& threads = timeline_.threads();
    const analysis::Track& track = threads.track(id);
    if (const auto first = first_ranks_.find(track.origin); first != first_ranks_.end() && track.rank >= 0) {
        const auto next = std::next(first);
        const std::int64_t number = first->second + std::min<std::int64_t>(*track.rank, INT32_MAX);
        if (std::cmp_less(number, next != first_ranks_.end() ? next->second : rank_count_))
            return static_cast<std::uint32_t>(number);
    }
    if (!track.thread) return process_named(track.owner, threads.host_of(track.origin).name.value_or(""));
    const analysis::Thread& thread = threads[*track.thread];
    return process_named(thread.process_id
                             ? fmt::format("{}process {}", threads.prefix_of(track.origin), *thread.process_id)
                             : track.owner,
                         threads.host(thread).name.value_or(""));
}

OTF2_LocationRef Definitions::location_of(analysis::TrackId track) {
    const auto [entry, is_new] = by_track_.try_emplace(track, locations_.size());
    if (is_new) locations_.push_back({track, process_of(track)});
    return entry->second;
}

std::pair<OTF2_LocationRef, OTF2_MetricRef> Definitions::metric_of(const analysis::Counter& counter) {
    const auto [entry, is_new] = by_counter_.try_emplace(counter.number, locations_.size(), 0);
    if (!is_new) return entry->second;
    entry->second.second = metrics_(counter.name);
    const std::uint32_t process =
        counter.thread ? process_of(timeline_.threads().track_of(*counter.thread)) : process_named(counter.owner, "");
    locations_.push_back({std::nullopt, process, counter.name});
    return entry->second;
}

void Definitions::describe(const analysis::ProcessFacts& facts) {
    const auto first = first_ranks_.find(facts.origin);
    if (facts.host.empty() || !facts.rank || first == first_ranks_.end()) return;
    if (std::cmp_less(*facts.rank, rank_count_ - first->second))
        processes_[first->second + *facts.rank].host = facts.host;
}

// A definition must fit into a chunk.
OTF2_StringRef Definitions::text(std::string_view wanted) {
    constexpr std::size_t most_bytes = 32 << 10;
    std::string scratch;
    const std::uint32_t known = texts_.size();
    const std::uint32_t id = texts_(std::string{output::valid_text(wanted.substr(0, most_bytes), scratch)});
    if (id == known) check(OTF2_GlobalDefWriter_WriteString(writer_, id, texts_[id].c_str()));
    return id;
}

void Definitions::write(OTF2_GlobalDefWriter* writer, const Archive& archive, bool counts_from_epoch) {
    writer_ = writer;
    const bool has_date = counts_from_epoch && archive.zero_ns() == 0;
    check(OTF2_GlobalDefWriter_WriteClockProperties(writer_, ns_per_second, archive.first_time(),
                                                    archive.last_time() - archive.first_time(),
                                                    has_date ? archive.first_time() : OTF2_UNDEFINED_TIMESTAMP));
    write_locations(archive);
    write_code();
    write_mpi();
    write_own();
    for (OTF2_MetricRef id = 0; id < metrics_.size(); ++id) {
        check(OTF2_GlobalDefWriter_WriteMetricMember(writer_, id, text(metrics_[id]), text(""), OTF2_METRIC_TYPE_OTHER,
                                                     OTF2_METRIC_ABSOLUTE_NEXT, OTF2_TYPE_DOUBLE, OTF2_BASE_DECIMAL, 0,
                                                     text("")));
        check(OTF2_GlobalDefWriter_WriteMetricClass(writer_, id, 1, &id, OTF2_METRIC_ASYNCHRONOUS,
                                                    OTF2_RECORDER_KIND_ABSTRACT));
    }
}

void Definitions::write_locations(const Archive& archive) {
    check(OTF2_GlobalDefWriter_WriteSystemTreeNode(writer_, 0, text("trace"), text("machine"),
                                                   OTF2_UNDEFINED_SYSTEM_TREE_NODE));
    Numbering<std::string> hosts;
    hosts("");
    for (OTF2_LocationGroupRef id = 0; id < processes_.size(); ++id) {
        const auto& [name, host] = processes_[id];
        const std::uint32_t known = hosts.size(), node = hosts(host);
        if (node == known) check(OTF2_GlobalDefWriter_WriteSystemTreeNode(writer_, node, text(host), text("node"), 0));
        check(OTF2_GlobalDefWriter_WriteLocationGroup(writer_, id, text(name), OTF2_LOCATION_GROUP_TYPE_PROCESS, node,
                                                      OTF2_UNDEFINED_LOCATION_GROUP));
    }
    for (OTF2_LocationRef id = 0; id < locations_.size(); ++id) {
        const auto& [track, process, counter] = locations_[id];
        const bool is_metric = !track && id >= rank_count_;
        const std::string& name = track       ? timeline_.threads().track(*track).name
                                  : is_metric ? counter
                                              : processes_[process].name;
        // ViTE refuses a location that has the name and the number of its group.
        check(OTF2_GlobalDefWriter_WriteLocation(
            writer_, id, text(name == processes_[process].name ? "main thread" : name),
            is_metric ? OTF2_LOCATION_TYPE_METRIC : OTF2_LOCATION_TYPE_CPU_THREAD, archive.records_of(id), process));
    }
}

void Definitions::write_code() {
    const analysis::SpanNames& names = timeline_.names();
    for (OTF2_RegionRef id = 0; id < names.size(); ++id) {
        const analysis::SpanName& name = names[id];
        const OTF2_Paradigm paradigm = name.is_mpi_call                                 ? OTF2_PARADIGM_MPI
                                       : name.openmp_role != analysis::OpenMpRole::none ? OTF2_PARADIGM_OPENMP
                                       : name.kind == analysis::SpanKind::function      ? OTF2_PARADIGM_COMPILER
                                       : name.kind == analysis::SpanKind::frame         ? OTF2_PARADIGM_SAMPLING
                                                                                        : OTF2_PARADIGM_USER;
        check(OTF2_GlobalDefWriter_WriteRegion(writer_, id, text(name.text), text(name.text),
                                               text(to_string(name.kind)), role_of(name), paradigm,
                                               OTF2_REGION_FLAG_NONE, text(""), 0, 0));
    }
    const analysis::CallPaths& paths = timeline_.call_paths();
    Numbering<std::pair<std::uint32_t, std::uint32_t>> lines;
    for (analysis::FrameId id = 1; id < paths.size(); ++id) {
        const analysis::Frame& frame = paths[id];
        const std::uint32_t known = lines.size();
        const std::uint32_t line =
            frame.has_line() ? lines({frame.file, frame.line}) : OTF2_UNDEFINED_SOURCE_CODE_LOCATION;
        if (line == known)
            check(OTF2_GlobalDefWriter_WriteSourceCodeLocation(writer_, line, text(paths.file_of(frame)), frame.line));
        check(OTF2_GlobalDefWriter_WriteCallingContext(writer_, id - 1, frame.function, line, frame.caller - 1));
    }
    check(OTF2_GlobalDefWriter_WriteInterruptGenerator(writer_, 0, text("CPU time"), OTF2_INTERRUPT_GENERATOR_MODE_TIME,
                                                       OTF2_BASE_DECIMAL, -9, sample_period_ns));
}

void Definitions::write_mpi() {
    if (rank_count_ == 0) return;
    check(OTF2_GlobalDefWriter_WriteParadigm(writer_, OTF2_PARADIGM_MPI, text("MPI"), OTF2_PARADIGM_CLASS_PROCESS));
    const auto write_group = [&](OTF2_GroupRef id, OTF2_GroupType type, const std::vector<std::uint64_t>& members) {
        check(OTF2_GlobalDefWriter_WriteGroup(writer_, id, text(""), type, OTF2_PARADIGM_MPI, OTF2_GROUP_FLAG_NONE,
                                              static_cast<std::uint32_t>(members.size()), members.data()));
    };
    std::vector<std::uint64_t> all(rank_count_);
    std::iota(all.begin(), all.end(), 0);
    write_group(0, OTF2_GROUP_TYPE_COMM_LOCATIONS, all);
    for (const auto& entry : communicators_) group_of(entry.second.members);
    for (std::uint32_t id = 0; id < groups_.size(); ++id) write_group(1 + id, OTF2_GROUP_TYPE_COMM_GROUP, groups_[id]);
    for (const auto& [key, communicator] : communicators_) {
        check(OTF2_GlobalDefWriter_WriteComm(writer_, communicator.id, text(communicator.name),
                                             group_of(communicator.members), OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE));
    }
    for (OTF2_RmaWinRef id = 0; id < windows_.size(); ++id)
        check(OTF2_GlobalDefWriter_WriteRmaWin(writer_, id, text(windows_[id]->name), windows_[id]->id,
                                               OTF2_RMA_WIN_FLAG_NONE));
    if (files_.size() == 0) return;
    check(OTF2_GlobalDefWriter_WriteIoParadigm(writer_, 0, text("MPI-IO"), text("MPI I/O"),
                                               OTF2_IO_PARADIGM_CLASS_PARALLEL, OTF2_IO_PARADIGM_FLAG_NONE, 0, nullptr,
                                               nullptr, nullptr));
    for (OTF2_IoHandleRef id = 0; id < files_.size(); ++id) {
        check(OTF2_GlobalDefWriter_WriteIoRegularFile(writer_, id, text(files_[id]->name), 0));
        check(OTF2_GlobalDefWriter_WriteIoHandle(writer_, id, text(files_[id]->name), id, 0,
                                                 OTF2_IO_HANDLE_FLAG_PRE_CREATED, files_[id]->id,
                                                 OTF2_UNDEFINED_IO_HANDLE));
        check(OTF2_GlobalDefWriter_WriteIoPreCreatedHandleState(writer_, id, OTF2_IO_ACCESS_MODE_READ_WRITE,
                                                                OTF2_IO_STATUS_FLAG_NONE));
    }
}

void Definitions::write_own() {
    const auto own_text = [&](std::string_view name) { return text(fmt::format("{}{}", own_prefix, name)); };
    for (OTF2_AttributeRef id = 0; id < attribute_names.size(); ++id) {
        const bool is_context = static_cast<Attribute>(id) == Attribute::caller;
        check(OTF2_GlobalDefWriter_WriteAttribute(writer_, id, own_text(attribute_names[id]), text(""),
                                                  is_context ? OTF2_TYPE_CALLING_CONTEXT : OTF2_TYPE_UINT64));
    }
    for (OTF2_ParameterRef id = 0; id < extra_names.size(); ++id)
        check(OTF2_GlobalDefWriter_WriteParameter(writer_, id, own_text(extra_names[id]), OTF2_PARAMETER_TYPE_INT64));
}

}  // namespace weft::otf2
