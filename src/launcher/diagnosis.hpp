#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace weft::launcher {

// Whether the command, or a script that it names, has a word such as mpirun.
bool names_launcher(const std::vector<std::string>& command);

// Lines for the user on what has kept calls out of the trace. They rest on the notes that the command's processes have
// left, and on how its programs are linked.
class Diagnosis {
public:
    using Lines = std::vector<std::string>;

    Diagnosis(std::vector<std::string> command, const std::filesystem::path& notes, std::filesystem::path library);

    // What must be said although every rank of the job is in the trace. As a rule, nothing.
    const Lines& warnings() const { return warnings_; }
    // The warnings, and whatever else is known to keep a process from being traced.
    Lines known_causes() const;
    // How the trace could tell more.
    const Lines& advice() const { return advice_; }
    // These two are never empty.
    Lines of_missing_ranks() const;
    Lines of_missing_trace(int status) const;

private:
    std::string possible_causes() const;

    std::vector<std::string> command_;
    std::filesystem::path library_;
    Lines warnings_, hints_, advice_;
};

}  // namespace weft::launcher
