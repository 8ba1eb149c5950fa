#include "symbols/object_file.hpp"

#include <cxxabi.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fmt/core.h>

#include <cstdlib>
#include <stdexcept>

namespace weft::symbols {
namespace {

constexpr std::size_t max_known_places = 1 << 18;

template <typename Type>
using Allocated = std::unique_ptr<Type, void (*)(void*)>;

int find_no_debug_file(Dwfl_Module* /*module*/, void** /*data*/, const char* /*name*/, Dwarf_Addr /*base*/,
                       const char* /*file*/, const char* /*link*/, GElf_Word /*checksum*/, char** /*found*/) {
    return -1;
}

// Only the file itself counts: the standard search for debug information may go to a server.
constexpr Dwfl_Callbacks offline_callbacks{.find_debuginfo = find_no_debug_file,
                                           .section_address = dwfl_offline_section_address};

std::string demangled(const char* symbol) {
    if (!std::string_view{symbol}.starts_with("_Z")) return symbol;
    const Allocated<char> text{abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr), std::free};
    return text ? text.get() : symbol;
}

// The innermost function, which may be inlined: the one that the line belongs to.
const char* inlined_function_at(Dwarf_Die* unit, Dwarf_Addr address) {
    Dwarf_Die* scopes = nullptr;
    const int count = dwarf_getscopes(unit, address, &scopes);
    const Allocated<Dwarf_Die> owner{scopes, std::free};
    for (int i = 0; i < count; ++i) {
        const int tag = dwarf_tag(&scopes[i]);
        if (tag != DW_TAG_subprogram && tag != DW_TAG_inlined_subroutine) continue;
        Dwarf_Attribute attribute;
        const char* linkage_name = dwarf_formstring(dwarf_attr_integrate(&scopes[i], DW_AT_linkage_name, &attribute));
        return linkage_name != nullptr ? linkage_name : dwarf_diename(&scopes[i]);
    }
    return nullptr;
}

// Clang writes no index of addresses.
Dwarf_Die* unit_at(Dwfl_Module* module, Dwarf_Addr address, Dwarf_Addr& bias) {
    Dwarf_Die* unit = dwfl_module_addrdie(module, address, &bias);
    if (unit != nullptr && dwarf_haspc(unit, address - bias) > 0) return unit;
    for (unit = nullptr; (unit = dwfl_module_nextcu(module, unit, &bias)) != nullptr;) {
        if (dwarf_haspc(unit, address - bias) > 0) break;
    }
    return unit;
}

}  // namespace

ObjectFile::ObjectFile(const std::string& path) : session_{dwfl_begin(&offline_callbacks), dwfl_end} {
    if (session_) module_ = dwfl_report_elf(session_.get(), "", path.c_str(), -1, 0, true);
    if (module_ == nullptr) throw std::runtime_error{fmt::format("{}: {}", path, dwfl_errmsg(-1))};
    dwfl_report_end(session_.get(), nullptr, nullptr);
    GElf_Addr bias = 0;
    GElf_Ehdr header;
    if (gelf_getehdr(dwfl_module_getelf(module_, &bias), &header) != nullptr && header.e_machine == EM_ARM)
        thumb_bit_ = 1;
}

std::optional<std::string> ObjectFile::function_at(std::uint64_t address) const {
    GElf_Off offset = 0;
    GElf_Sym symbol{};
    const char* name = dwfl_module_addrinfo(module_, address | thumb_bit_, &offset, &symbol, nullptr, nullptr, nullptr);
    // Hand-written assembly often gives its functions no size.
    const bool holds =
        name != nullptr && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && (offset < symbol.st_size || symbol.st_size == 0);
    return holds ? std::optional{demangled(name)} : std::nullopt;
}

bool ObjectFile::has_lines() const {
    Dwarf_Addr bias = 0;
    return dwfl_module_getdwarf(module_, &bias) != nullptr;
}

const ObjectFile::Place& ObjectFile::find(std::uint64_t address) {
    if (const auto known = known_.find(address); known != known_.end()) return known->second;
    if (known_.size() == max_known_places) known_.clear();
    return known_.emplace(address, look_up(address)).first->second;
}

ObjectFile::Place ObjectFile::look_up(std::uint64_t address) const {
    address &= ~thumb_bit_;
    Place place;
    const char* function = nullptr;
    Dwarf_Addr bias = 0;
    if (Dwarf_Die* unit = unit_at(module_, address, bias)) {
        function = inlined_function_at(unit, address - bias);
        Dwarf_Line* line = dwarf_getsrc_die(unit, address - bias);
        if (const char* file = dwarf_linesrc(line, nullptr, nullptr)) place.file = file;
        if (int number = 0; dwarf_lineno(line, &number) == 0) place.line = static_cast<std::uint32_t>(number);
    }
    place.function = function != nullptr ? demangled(function) : function_at(address).value_or(place.function);
    return place;
}

}  // namespace weft::symbols
