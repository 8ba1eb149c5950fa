// What the users of libdw share.
#pragma once

#include <cxxabi.h>
#include <elfutils/libdwfl.h>

#include <cstdlib>
#include <memory>
#include <string>
#include <string_view>

namespace weft::analysis {

inline int find_no_debug_file(Dwfl_Module* /*module*/, void** /*data*/, const char* /*name*/, Dwarf_Addr /*base*/,
                              const char* /*file*/, const char* /*link*/, GElf_Word /*checksum*/, char** /*found*/) {
    return -1;
}

// Only the file itself counts: the standard search for debug information may go to a server.
inline constexpr Dwfl_Callbacks offline_callbacks{.find_debuginfo = find_no_debug_file,
                                                  .section_address = dwfl_offline_section_address};

inline std::string demangled(const char* symbol) {
    if (!std::string_view{symbol}.starts_with("_Z")) return symbol;
    const std::unique_ptr<char, void (*)(void*)> text{abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr),
                                                      std::free};
    return text ? text.get() : symbol;
}

}  // namespace weft::analysis
