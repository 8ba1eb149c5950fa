#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace weft::launcher {

struct Recording {
    std::filesystem::path folder;
    std::vector<std::string> command;
    bool records_all_polls = false;
    std::string sample_rate;  // as the user has typed it; empty for the usual one
};

// Runs the command with the MPI library preloaded, says on stderr what has come of it, and returns its exit status.
// Throws, before anything is run, if the folder cannot be used.
int record(const Recording& recording);

}  // namespace weft::launcher
