#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace weft::launcher {

struct Recording {
    std::filesystem::path folder;
    std::vector<std::string> command;
    bool records_all_polls = false;
};

// Runs the command with the MPI library preloaded, says on stderr what has come of it, and returns its exit status.
// Throws, before anything is run, if the folder cannot be used.
int record(const Recording& recording);

}  // namespace weft::launcher
