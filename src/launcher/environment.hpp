#pragma once

#include <map>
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

}  // namespace weft::launcher
