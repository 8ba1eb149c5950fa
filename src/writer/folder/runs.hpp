// Whether a process of a run without a name belongs with those that have joined the trace before it.
#pragma once

#include <filesystem>

#include "writer/folder/shared_folder.hpp"

namespace weft::writer {

enum class Arrival : std::uint8_t {
    in_company,  // an earlier process of this host still runs, or the trace has only just been created
    just_after,  // none does, but the last has joined a moment ago: they may have been started together
    long_after,
};

// Adds this process to the list in its host's entry. It takes a constant time on average, however long that list is.
// Runs under Uninterrupted, and throws no Failure: a process that cannot tell counts as in company.
Arrival arrive(const SharedFolder& folder, const std::filesystem::path& host_entry);

}  // namespace weft::writer
