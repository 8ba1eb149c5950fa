// Names for the addresses in function events, from the programs and libraries that a trace says were loaded.
#pragma once

#include <weft/schema.hpp>

#include <map>
#include <memory>
#include <optional>
#include <string>

namespace weft::analysis {

class Symbols {
public:
    using Process = std::pair<std::size_t, std::int64_t>;  // a trace's index and a process id

    Symbols();
    ~Symbols();
    Symbols(const Symbols&) = delete;
    Symbols& operator=(const Symbols&) = delete;

    // `bias` is what loading added to the file's addresses. A file that was changed after `unix_ns` is not looked at.
    void load(Process process, const std::string& path, std::uint64_t bias, std::optional<Int128> unix_ns);

    // The function's name; else `file+0xOFFSET`, which is the same in every process; else the address.
    std::string name_of(Process process, std::uint64_t address);

private:
    class File;
    struct Object {
        File* file = nullptr;
        std::optional<Int128> unix_ns;
    };

    std::map<std::string, std::unique_ptr<File>> files_;
    std::map<Process, std::map<std::uint64_t, Object, std::greater<>>> objects_;  // by bias, highest first
};

}  // namespace weft::analysis
