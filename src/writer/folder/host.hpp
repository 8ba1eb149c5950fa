// What the processes of one host share within a trace.
#pragma once

#include <weft/record.h>

#include "writer/folder/shared_folder.hpp"
#include "writer/settings.hpp"

namespace weft::writer {

struct Host {
    // The first process on a host measures its clock for all: if each did, their times would differ by more than it
    // takes to send a message. Throws Failure.
    Host(const SharedFolder& folder, const Settings& settings);

    std::string name;
    std::filesystem::path entry;
    weft_clock clock{};
    std::uint64_t* order = nullptr;  // the next number of the recorded order; never unmapped
};

}  // namespace weft::writer
