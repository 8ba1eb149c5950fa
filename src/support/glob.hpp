#pragma once

#include <fnmatch.h>

#include <string>

namespace weft {

// A glob as the shell has it, except that `*` also matches `/`.
inline bool matches(const std::string& glob, const std::string& name) {
    return glob == name || fnmatch(glob.c_str(), name.c_str(), 0) == 0;
}

}  // namespace weft
