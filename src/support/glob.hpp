#pragma once

#include <fnmatch.h>

#include <string>

namespace weft {

// A glob as the shell has it, except that `*` also matches `/`.
inline bool matches(const std::string& glob, const std::string& name) {
    return glob == name || fnmatch(glob.c_str(), name.c_str(), 0) == 0;
}

// One that matches just this text.
inline std::string glob_for(std::string_view text) {
    std::string glob;
    for (const char c : text) (glob += std::string_view{"*?[\\"}.find(c) != std::string_view::npos ? "\\" : "") += c;
    return glob;
}

}  // namespace weft
