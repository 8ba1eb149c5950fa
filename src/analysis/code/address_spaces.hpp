// What the addresses and the numbered frames of each process stand for.
#pragma once

#include "analysis/code/call_paths.hpp"
#include "analysis/code/loaded_objects.hpp"
#include "analysis/model/taken_event.hpp"
#include "analysis/model/threads.hpp"

namespace weft::analysis {

class AddressSpaces {
public:
    AddressSpaces(reader::Pass& pass, const Threads& threads, SpanNames& names, CallPaths& paths)
        : threads_(threads), names_(names), paths_(paths), objects_(pass), by_stream_(pass.catalog().streams.size()) {}

    void change_objects(const Step& step, const TakenEvent& event);
    void define_frame(const Step& step, const TakenEvent& event);

    // The name of the function at the step's `id`; else `file+0xOFFSET`, which is the same in every process; else the
    // address.
    NameId function_of(const Step& step, const TakenEvent& event);
    // The step's `caller`.
    FrameId caller_of(const Step& step, const TakenEvent& event) { return caller_in(process_of(event), step, event); }
    // The step's `address`, as called from there.
    FrameId frame_of(const Step& step, const TakenEvent& event);

    const ObjectNames& objects() const { return objects_; }

private:
    // Its number is the same for one file in all processes.
    using Object = LoadedObjects::Object;
    struct Process {
        LoadedObjects objects;
        FlatMap<std::uint64_t, NameId> functions;  // by address
        FlatMap<std::uint64_t, FrameId> frames;    // by the process's own number
    };

    Process& process_of(const TakenEvent& event) {
        auto& [packet_serial, process] = by_stream_[event.view.stream_index()];
        const std::uint64_t serial = event.view.state().packet->serial;
        if (std::exchange(packet_serial, serial) != serial || event.plan.names_thread)
            process = &processes_[threads_.process_of(event.view, event.plan)];
        return *process;
    }
    Object* object_at(Process& process, std::uint64_t address);
    FrameId caller_in(Process& process, const Step& step, const TakenEvent& event);
    const std::vector<Frame>& frames_at(Object& object, std::uint64_t address, std::uint64_t offset);
    FrameId unknown_frame(std::string_view name, FrameId caller);

    const Threads& threads_;
    SpanNames& names_;
    CallPaths& paths_;
    ObjectNames objects_;
    std::map<Threads::Process, Process> processes_;
    std::vector<std::pair<std::uint64_t, Process*>> by_stream_;  // that of its last packet
    std::map<std::pair<std::string, std::string>, std::uint32_t> object_numbers_;
    FlatMap<std::uint64_t, std::vector<Frame>> frames_at_;  // by the object's number and the address in it
    Object firmware_{{objects_.files().firmware}};
};

}  // namespace weft::analysis
