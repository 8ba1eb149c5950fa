// Names for the addresses in a program or library, from that one file and nothing else.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

struct Dwfl;
struct Dwfl_Module;

namespace weft::symbols {

// Addresses are those of the file, before it is loaded.
class ObjectFile {
public:
    // What is unknown is "??" or 0, as in addr2line.
    struct Place {
        std::string function = "??", file = "??";
        std::uint32_t line = 0;
    };

    // Throws std::runtime_error if it is no ELF file.
    explicit ObjectFile(const std::string& path);

    // The function in the symbol table that holds the address, demangled.
    std::optional<std::string> function_at(std::uint64_t address) const;

    bool has_lines() const;
    // From the debug information if there is any, and so with the innermost inlined function. Valid until the next
    // call.
    const Place& find(std::uint64_t address);

private:
    Place look_up(std::uint64_t address) const;

    std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_;
    Dwfl_Module* module_ = nullptr;
    std::uint64_t thumb_bit_ = 0;  // on Arm, the low bit of an address or a symbol says only that the code is Thumb
    std::unordered_map<std::uint64_t, Place> known_;
};

}  // namespace weft::symbols
