#include "analysis/code/address_spaces.hpp"

#include <fmt/core.h>

#include "symbols/demangle.hpp"

namespace weft::analysis {
namespace {

constexpr std::string_view unknown_callers = "(unknown callers)";

std::string name_by_offset(std::string_view path, std::uint64_t address) {
    return fmt::format("{}+{:#x}", path.substr(path.rfind('/') + 1), address);
}

bool is_known(std::string_view text) { return text != symbols::ObjectFile::Place{}.file; }

}  // namespace

void AddressSpaces::change_objects(const Step& step, const TakenEvent& event) {
    Process& process = process_of(event);
    process.objects.change(step, event.view);
    process.functions.clear();
}

AddressSpaces::Object* AddressSpaces::object_at(Process& process, std::uint64_t address) {
    Object* loaded = process.objects.at(address);
    const bool is_in_firmware =
        loaded == nullptr && !firmware_.path.empty() && !objects_.find(firmware_, address).empty();
    return is_in_firmware ? &firmware_ : loaded;
}

NameId AddressSpaces::function_of(const Step& step, const TakenEvent& event) {
    Process& process = process_of(event);
    const std::uint64_t address = step.bits(Input::id, event.view);
    const auto [entry, is_new] = process.functions.try_emplace(address);
    if (!is_new) [[likely]]
        return entry->second;
    std::string name = fmt::format("{:#x}", address);
    if (const Object* object = object_at(process, address)) {
        const ObjectNames::Calls& calls = objects_.find(*object, address - object->bias);
        name = !calls.empty() && is_known(calls[0].function) ? calls[0].function
                                                             : name_by_offset(object->path, address - object->bias);
    }
    return entry.value() = names_.intern(SpanKind::function, name);
}

FrameId AddressSpaces::unknown_frame(std::string_view name, FrameId caller) {
    return paths_.intern({caller, names_.intern(SpanKind::frame, name)});
}

FrameId AddressSpaces::caller_in(Process& process, const Step& step, const TakenEvent& event) {
    const std::uint64_t number = step.bits(Input::caller, event.view);
    if (number == 0) return no_frame;
    const auto known = process.frames.find(number);
    return known != process.frames.end() ? known->second : unknown_frame(unknown_callers, no_frame);
}

// `offset` is that of the address in its function, which names a function that has no symbol.
const std::vector<Frame>& AddressSpaces::frames_at(Object& object, std::uint64_t address, std::uint64_t offset) {
    if (object.number == 0)
        object.number =
            object_numbers_.try_emplace({object.path, object.build_id}, object_numbers_.size() + 1).first->second;
    const auto [entry, is_new] = frames_at_.try_emplace(pair_key(object.number, static_cast<std::uint32_t>(address)));
    std::vector<Frame>& frames = entry.value();
    if (!is_new) return frames;
    const ObjectNames::Calls& known = objects_.find(object, address);
    for (const auto& [function, file, line] : known.empty() ? ObjectNames::Calls(1) : known) {
        const std::string name =
            is_known(function) ? symbols::brief(function) : name_by_offset(object.path, address - offset);
        const bool has_line = is_known(file) && line != 0;
        const NameId id = names_.intern(SpanKind::frame, name);
        // A compiler may split a function, and inline one part into the other.
        if (!frames.empty() && frames.back().function == id) frames.pop_back();
        frames.push_back({.function = id,
                          .file = has_line ? paths_.intern_file(file) : 0,
                          .line = has_line ? line : static_cast<std::uint32_t>(address)});
    }
    return frames;
}

FrameId AddressSpaces::frame_of(const Step& step, const TakenEvent& event) {
    Process& process = process_of(event);
    FrameId id = caller_in(process, step, event);
    const std::uint64_t address = step.bits(Input::address, event.view);
    Object* object = object_at(process, address);
    if (address == 0 || object == nullptr) return unknown_frame(address == 0 ? unknown_callers : "(unknown code)", id);
    for (Frame frame : frames_at(*object, address - object->bias, step.bits(Input::offset, event.view))) {
        frame.caller = id;
        // A sample is in no call that would have to be told from others.
        if (step.action == Action::sample && !frame.has_line()) frame.line = 0;
        id = paths_.intern(frame);
    }
    return id;
}

void AddressSpaces::define_frame(const Step& step, const TakenEvent& event) {
    const FrameId id = frame_of(step, event);
    process_of(event).frames[step.bits(Input::id, event.view)] = id;
}

}  // namespace weft::analysis
