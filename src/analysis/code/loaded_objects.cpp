#include "analysis/code/loaded_objects.hpp"

namespace weft::analysis {
namespace {

// No object is this large, so an address that is further from one is in an object that the trace does not list.
constexpr std::uint64_t largest_object = std::uint64_t{1} << 32;

}  // namespace

void LoadedObjects::change(const Step& step, const EventView& event) {
    if (step.action == Action::load_object) return load(step, event);
    if (!step[Input::id]) return objects_.clear();
    const auto object = objects_.find(step.bits(Input::id, event));
    if (object == objects_.end()) return;
    if (step.action == Action::unload_object) {
        objects_.erase(object);
    } else {
        object->second.build_id = step[Input::build_id].hex(event);
        object->second.number = 0;
    }
}

void LoadedObjects::load(const Step& step, const EventView& event) {
    const std::uint64_t start = step.bits(Input::id, event);
    const auto size = static_cast<std::uint64_t>(step[Input::size].integer(event).value_or(largest_object));
    // LTTng lists the vDSO so, which has no file.
    if (size == 0) return;
    std::string scratch;
    const std::string_view path = step[Input::path].text(event, scratch);
    // It also reports one library by several events, of which only some say all about it.
    const auto known = objects_.find(start);
    const bool says_less = !step[Input::build_id] && !step[Input::is_relocated];
    if (known != objects_.end() && known->second.path == path && says_less) return;
    const ClockClass* clock = event.stream().clock;
    const bool is_relocated = step[Input::is_relocated].integer(event) != 0;
    objects_[start] = {{std::string{path}, step[Input::build_id].hex(event),
                        clock != nullptr && clock->origin_is_unix_epoch ? event.wide_ns() : std::nullopt},
                       is_relocated ? start : 0,
                       std::min(size, largest_object),
                       is_relocated};
}

LoadedObjects::Object* LoadedObjects::at(std::uint64_t address) {
    const auto object = objects_.lower_bound(address);
    const bool holds = object != objects_.end() && address - object->first < object->second.size &&
                       address - object->second.bias < largest_object;
    return holds ? &object->second : nullptr;
}

}  // namespace weft::analysis
