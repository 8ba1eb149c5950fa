// What a command needs so that every rank that it starts is traced, on whichever host.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace weft::launcher {

struct Environment {
    static Environment current();

    // Empty if it is not set.
    std::string get(const std::string& name) const;
    // Adds an item to the end of a list, which may be empty or not set.
    void append(const std::string& name, const std::string& separator, const std::string& item);

    std::map<std::string, std::string> values;
};

struct Launch {
    std::vector<std::string> command;
    Environment environment;
};

// `notes` is a folder that the ranks can see, and that lasts as long as the run.
void prepare(Launch& launch, const std::filesystem::path& library, const std::filesystem::path& folder,
             const std::filesystem::path& notes);

// Whether a word of a command names MPI's launcher, or Slurm's.
bool is_mpirun(const std::string& word);
bool is_srun(const std::string& word);

// As execvp() would find it.
std::optional<std::filesystem::path> find_program(const std::string& name);

}  // namespace weft::launcher
