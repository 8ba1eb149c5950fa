// Where this library is, what the process was started with, and how the user hears from it.
#pragma once

#include <string_view>

#include "text.hpp"

namespace weft::mpi {

// Call it before all else here, and before the program can change its environment or its descriptors.
void note_surroundings();

// This library's item in LD_PRELOAD. Empty if it is linked instead, or no trace is asked for.
std::string_view preloaded_name();

// Of a file in the folder of modules.
Text module_path(Words name);

// Empty unless WEFT_FOLDER is set. It exists only under `weft record`.
const Text& notes_path();

// The rest is async-signal-safe, and keeps errno.

// A line on the standard error, or a note if descriptor 2 has become a file of the program's own.
void tell(Words line);

// A note for the summary of `weft record`, which has it once however many processes leave it. Where there is no such
// summary, all but a hint is told, if a trace is asked for.
void report(std::string_view kind, Words line);

}  // namespace weft::mpi
