// The way into this layer: what a target left behind in, a trace out.
#pragma once

#include <string>

#include "reader/problem_log.hpp"

namespace weft::import {

struct Job {
    std::string input;   // "-" is standard input
    std::string output;  // a folder that does not exist, or is empty
    std::string elf;     // may be empty
    bool keeps_clocks = false;
};

// Each returns a line that says what was written. Damage is added to `problems`, and the rest is written; where there
// is no rest, the line is empty. They throw for a file that cannot be read or written. The output appears whole or not
// at all.
std::string import_firmware(const Job& job, reader::ProblemLog& problems);
std::string import_rtems(const Job& job, reader::ProblemLog& problems);
// Only in a program that links the OTF2 library.
std::string import_otf2(const Job& job, reader::ProblemLog& problems);

using ImportFunction = std::string (*)(const Job&, reader::ProblemLog&);

}  // namespace weft::import
