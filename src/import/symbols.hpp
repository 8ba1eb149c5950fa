#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>

struct Dwfl;
struct Dwfl_Module;

namespace weft::import {

// Says where in the source a program's addresses are, from that one file and nothing else.
class Symbols {
public:
    // What is unknown is "??" or 0, as in addr2line.
    struct Place {
        std::string function = "??", file = "??";
        std::uint32_t line = 0;
    };

    explicit Symbols(const std::string& elf_path);

    bool has_lines() const;

    // Valid until the next call.
    const Place& find(std::uint64_t address);

private:
    Place look_up(std::uint64_t address) const;

    std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_;
    Dwfl_Module* module_ = nullptr;
    bool is_arm_ = false;
    std::unordered_map<std::uint64_t, Place> known_;
};

}  // namespace weft::import
