// Names for the addresses in a program or library, from that file and its debug file.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

namespace weft::symbols {

// Addresses are those of the file, before it is loaded.
class ObjectFile {
public:
    // What is unknown is "??" or 0, as in addr2line.
    struct Place {
        std::string function = "??", file = "??";
        std::uint32_t line = 0;
    };

    // What Babeltrace says of an address. What is unknown is empty or 0.
    struct Site {
        std::string function;  // that is not inlined, and not demangled
        std::uint64_t offset = 0;
        std::string file;  // of the outermost inlined call, or else of a line that starts at this very address
        std::uint32_t line = 0;
    };

    static constexpr const char* usual_debug_folder = "/usr/lib/debug";

    // A debug file is found as by GDB: by the build id in `debug_folder`, or by the file's debug link. Throws
    // std::runtime_error if it is no ELF file.
    explicit ObjectFile(const std::string& path, std::string debug_folder = usual_debug_folder);
    ObjectFile(ObjectFile&& other) noexcept;
    ~ObjectFile();

    // In hexadecimal; empty if it has none.
    std::string build_id() const;
    // The function in the symbol table that holds the address, demangled.
    std::optional<std::string> function_at(std::uint64_t address) const;

    bool has_lines() const;
    // The function that holds the address, and then those that are inlined there, each with the line that it is at.
    // Empty if nothing is known.
    std::vector<Place> calls_at(std::uint64_t address) const;
    // The last of those. Valid until the next call.
    const Place& find(std::uint64_t address);
    Site site_at(std::uint64_t address) const;

private:
    struct Contents;

    std::unique_ptr<Contents> contents_;
    std::unordered_map<std::uint64_t, Place> known_;
};

}  // namespace weft::symbols
