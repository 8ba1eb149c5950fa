// The programs and libraries that one process has loaded.
#pragma once

#include <map>

#include "analysis/code/object_names.hpp"
#include "analysis/rules/step.hpp"

namespace weft::analysis {

class LoadedObjects {
public:
    struct Object : ObjectNames::Object {
        std::uint64_t bias = 0;  // what loading has added to the file's addresses
        std::uint64_t size = 0;
        bool is_relocated = false;
        std::uint32_t number = 0;  // for its user; 0 whenever the object has changed
    };

    // For a step that loads, identifies or unloads.
    void change(const Step& step, const EventView& event);
    // Null if none holds the address.
    Object* at(std::uint64_t address);

private:
    void load(const Step& step, const EventView& event);

    std::map<std::uint64_t, Object, std::greater<>> objects_;  // by start, highest first
};

}  // namespace weft::analysis
