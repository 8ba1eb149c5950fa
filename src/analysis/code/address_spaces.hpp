// What the addresses and the numbered frames of each process stand for.
#pragma once

#include "analysis/code/call_paths.hpp"
#include "analysis/code/object_names.hpp"
#include "analysis/model/taken_event.hpp"
#include "analysis/model/threads.hpp"

namespace weft::analysis {

class AddressSpaces {
public:
    AddressSpaces(reader::Pass& pass, const Threads& threads, SpanNames& names, CallPaths& paths)
        : threads_(threads), names_(names), paths_(paths), objects_(pass), by_stream_(pass.catalog().streams.size()) {}

    void load_object(const Step& step, const TakenEvent& event);
    void identify_object(const Step& step, const TakenEvent& event);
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
    struct Object : ObjectNames::Object {
        std::uint64_t bias = 0;  // what loading has added to the file's addresses
        std::uint64_t size = 0;
        std::uint32_t number = 0;  // the same for one file in all processes; 0 until it is needed
    };
    struct Process {
        std::map<std::uint64_t, Object, std::greater<>> objects;  // by start, highest first
        FlatMap<std::uint64_t, NameId> functions;                 // by address
        FlatMap<std::uint64_t, FrameId> frames;                   // by the process's own number
    };

    Process& process_of(const TakenEvent& event) {
        auto& [packet_serial, process] = by_stream_[event.view.stream_index()];
        const std::uint64_t serial = event.view.state().packet->serial;
        if (std::exchange(packet_serial, serial) != serial || event.plan.names_thread)
            process = &processes_[threads_.process_of(event.view, event.plan)];
        return *process;
    }
    static Object* object_at(Process& process, std::uint64_t address);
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
    std::string scratch_;
};

}  // namespace weft::analysis
