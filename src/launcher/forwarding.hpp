// What a launcher needs so that every rank that it starts is traced, on whichever host, and still gets all that the
// user has asked for.
#pragma once

#include <filesystem>
#include <string>

#include "launcher/environment.hpp"

namespace weft::launcher {

struct Launcher {
    // PRRTE is the launcher of Open MPI 5, and ORTE that of earlier versions.
    enum class Kind { orte, prrte, other };

    Kind kind = Kind::other;
    std::filesystem::path prefix;  // of its installation
    std::string library;           // Weft's item in LD_PRELOAD
    std::filesystem::path notes;   // a folder that the ranks can see, and that lasts as long as the run
};

// Changes words of the command, but not their number. A launcher that hands over to another may be changed twice.
void forward_to_ranks(Launch& launch, const Launcher& launcher);

}  // namespace weft::launcher
