#include "import/symbols.hpp"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fmt/core.h>

#include <cstdlib>
#include <stdexcept>

#include "analysis/elf.hpp"

namespace weft::import {
namespace {

constexpr std::size_t max_known_places = 1 << 18;

template <typename Type>
using Allocated = std::unique_ptr<Type, void (*)(void*)>;

// The innermost function, which may be inlined: the one that the line belongs to.
const char* function_at(Dwarf_Die* unit, Dwarf_Addr address) {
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

Symbols::Symbols(const std::string& elf_path) : session_{dwfl_begin(&analysis::offline_callbacks), dwfl_end} {
    if (session_) module_ = dwfl_report_elf(session_.get(), "", elf_path.c_str(), -1, 0, true);
    if (module_ == nullptr) throw std::runtime_error{fmt::format("{}: {}", elf_path, dwfl_errmsg(-1))};
    dwfl_report_end(session_.get(), nullptr, nullptr);
    GElf_Addr bias = 0;
    GElf_Ehdr header;
    is_arm_ = gelf_getehdr(dwfl_module_getelf(module_, &bias), &header) != nullptr && header.e_machine == EM_ARM;
}

bool Symbols::has_lines() const {
    Dwarf_Addr bias = 0;
    return dwfl_module_getdwarf(module_, &bias) != nullptr;
}

const Symbols::Place& Symbols::find(std::uint64_t address) {
    if (const auto known = known_.find(address); known != known_.end()) return known->second;
    if (known_.size() == max_known_places) known_.clear();
    return known_.emplace(address, look_up(address)).first->second;
}

Symbols::Place Symbols::look_up(std::uint64_t address) const {
    // On Arm, the low bit of an address or a symbol says only that the code is Thumb.
    const std::uint64_t thumb_bit = is_arm_ ? 1 : 0;
    address &= ~thumb_bit;
    Place place;
    const char* function = nullptr;
    Dwarf_Addr bias = 0;
    if (Dwarf_Die* unit = unit_at(module_, address, bias)) {
        function = function_at(unit, address - bias);
        Dwarf_Line* line = dwarf_getsrc_die(unit, address - bias);
        if (const char* file = dwarf_linesrc(line, nullptr, nullptr)) place.file = file;
        if (int number = 0; dwarf_lineno(line, &number) == 0) place.line = static_cast<std::uint32_t>(number);
    }
    if (function == nullptr) {
        GElf_Off offset = 0;
        GElf_Sym symbol;
        function = dwfl_module_addrinfo(module_, address | thumb_bit, &offset, &symbol, nullptr, nullptr, nullptr);
        if (function != nullptr && GELF_ST_TYPE(symbol.st_info) != STT_FUNC) function = nullptr;
    }
    if (function != nullptr) place.function = analysis::demangled(function);
    return place;
}

}  // namespace weft::import
