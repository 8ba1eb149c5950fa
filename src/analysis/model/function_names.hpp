// Names for the addresses in function events, from the programs and libraries that a trace says were loaded.
#pragma once

#include <map>

#include "analysis/model/span_names.hpp"
#include "analysis/model/threads.hpp"
#include "symbols/object_file.hpp"

namespace weft::analysis {

class FunctionNames {
public:
    explicit FunctionNames(SpanNames& names) : names_(names) {}

    // `bias` is what loading added to the file's addresses. A file that was changed after `unix_ns` is not looked at.
    void load(const Threads::Process& process, const std::string& path, std::uint64_t bias,
              std::optional<Int128> unix_ns);

    // The function's name; else `file+0xOFFSET`, which is the same in every process; else the address.
    NameId name_of(const Threads::Process& process, std::uint64_t address);

private:
    struct File {
        std::string name_of(std::uint64_t address, std::optional<Int128> unix_ns);

        std::string path;
        bool is_opened = false;
        Int128 changed_ns = 0;
        std::optional<symbols::ObjectFile> contents;
    };
    struct Object {
        File* file = nullptr;
        std::optional<Int128> unix_ns;
    };
    struct Process {
        std::map<std::uint64_t, Object, std::greater<>> objects;  // by bias, highest first
        FlatMap<std::uint64_t, NameId> names;
    };

    SpanNames& names_;
    std::map<std::string, File> files_;
    std::map<Threads::Process, Process> processes_;
};

}  // namespace weft::analysis
