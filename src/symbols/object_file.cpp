#include "symbols/object_file.hpp"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <stdexcept>
#include <tuple>

#include "symbols/demangle.hpp"

namespace weft::symbols {
namespace {

constexpr std::size_t max_known_places = 1 << 18;
constexpr int deepest_entry = 64;

std::string build_id_of(Dwfl_Module* module) {
    const unsigned char* bytes = nullptr;
    GElf_Addr address = 0;
    const int count = std::max(dwfl_module_build_id(module, &bytes, &address), 0);
    return fmt::format("{:02x}", fmt::join(bytes, bytes + count, ""));
}

bool has_checksum(const std::filesystem::path& path, GElf_Word wanted) {
    std::error_code ignored;
    if (!is_regular_file(path, ignored)) return false;
    std::ifstream file{path, std::ios::binary};
    std::vector<char> block(1 << 16);
    uLong checksum = 0;
    while (file.read(block.data(), std::ssize(block)).gcount() > 0)
        checksum = crc32(checksum, reinterpret_cast<const Bytef*>(block.data()), static_cast<uInt>(file.gcount()));
    return checksum == wanted;
}

// libdw's own search may go to a server. `data` leads to the debug folder.
int find_debug_file(Dwfl_Module* module, void** data, const char* /*name*/, Dwarf_Addr /*base*/, const char* file,
                    const char* link, GElf_Word checksum, char** found) {
    // This is also asked for the file that several debug files share, which libdw then finds by itself.
    if (link != nullptr && checksum == 0) return -1;
    const auto take = [&](const std::filesystem::path& path) {
        const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        if (descriptor >= 0) *found = strdup(path.c_str());
        return descriptor;
    };
    const std::filesystem::path debug_folder = *static_cast<const std::string*>(*data);
    if (const std::string id = build_id_of(module); id.size() >= 4) {
        const int descriptor = take(debug_folder / ".build-id" / id.substr(0, 2) / (id.substr(2) + ".debug"));
        if (descriptor >= 0) return descriptor;
    }
    if (link == nullptr) return -1;
    const std::filesystem::path home = std::filesystem::path{file}.parent_path();
    for (const std::filesystem::path& folder : {home, home / ".debug", debug_folder / home.relative_path()}) {
        if (has_checksum(folder / link, checksum)) return take(folder / link);
    }
    return -1;
}

constexpr Dwfl_Callbacks offline_callbacks{.find_debuginfo = find_debug_file,
                                           .section_address = dwfl_offline_section_address};

struct Symbol {
    const char* name = nullptr;
    Dwarf_Addr start = 0;
};

// libdw searches its symbols and its entries one by one for each address.
template <typename Value>
class AddressIndex {
public:
    // Of those that begin at one address, the highest rank counts.
    void add(Dwarf_Addr begin, Dwarf_Addr end, Value value, int rank = 0) {
        ranges_.push_back({begin, end, rank, value});
    }
    void add_ranges_of(Dwarf_Die& entry) {
        Dwarf_Addr base = 0, begin = 0, end = 0;
        for (std::ptrdiff_t next = 0; (next = dwarf_ranges(&entry, next, &base, &begin, &end)) > 0;)
            add(begin, end, entry);
    }
    void sort() {
        std::ranges::stable_sort(ranges_, {}, [](const Entry& entry) { return std::pair{entry.begin, entry.rank}; });
    }
    std::optional<Value> find(Dwarf_Addr address) const {
        const auto after = std::ranges::upper_bound(ranges_, address, {}, &Entry::begin);
        return after != ranges_.begin() && address < after[-1].end ? std::optional{after[-1].value} : std::nullopt;
    }

private:
    struct Entry {
        Dwarf_Addr begin, end;
        int rank;
        Value value;
    };

    std::vector<Entry> ranges_;
};

template <typename Visit>
void for_each_child(Dwarf_Die& parent, const Visit& visit) {
    Dwarf_Die child;
    for (int status = dwarf_child(&parent, &child); status == 0; status = dwarf_siblingof(&child, &child)) visit(child);
}

void add_functions(Dwarf_Die& parent, AddressIndex<Dwarf_Die>& functions, int depth = 0) {
    for_each_child(parent, [&](Dwarf_Die& child) {
        if (dwarf_tag(&child) == DW_TAG_subprogram) functions.add_ranges_of(child);
        if (depth < deepest_entry) add_functions(child, functions, depth + 1);
    });
}

// Of the inlined calls and the blocks directly in `scope`.
std::optional<Dwarf_Die> inner_scope_at(Dwarf_Die scope, Dwarf_Addr address) {
    std::optional<Dwarf_Die> found;
    for_each_child(scope, [&](Dwarf_Die& child) {
        if (!found && dwarf_tag(&child) != DW_TAG_subprogram && dwarf_haspc(&child, address) > 0) found = child;
    });
    return found;
}

const char* linkage_name(Dwarf_Die& function) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(&function, DW_AT_linkage_name, &attribute));
}

std::string function_name(Dwarf_Die& function) {
    const char* name = linkage_name(function);
    if (name == nullptr) name = dwarf_diename(&function);
    return name != nullptr ? demangled(name) : ObjectFile::Place{}.function;
}

Dwarf_Word number_of(Dwarf_Die& entry, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    return dwarf_formudata(dwarf_attr(&entry, name, &attribute), &value) == 0 ? value : 0;
}

void set_line_of_call(Dwarf_Die& unit, Dwarf_Die& call, ObjectFile::Place& caller) {
    Dwarf_Files* files = nullptr;
    if (dwarf_getsrcfiles(&unit, &files, nullptr) != 0) return;
    if (const char* file = dwarf_filesrc(files, number_of(call, DW_AT_call_file), nullptr, nullptr)) caller.file = file;
    caller.line = static_cast<std::uint32_t>(number_of(call, DW_AT_call_line));
}

}  // namespace

// The indexes are made when they are first needed.
struct ObjectFile::Contents {
    std::optional<Symbol> find_symbol(std::uint64_t address) {
        if (!symbols) index_symbols(symbols.emplace());
        return symbols->find(address);
    }
    const char* symbol_at(std::uint64_t address) { return find_symbol(address).value_or(Symbol{}).name; }

    // A stripped file has only the symbols that it exports.
    bool has_full_table() const {
        GElf_Addr ignored = 0;
        Elf* elf = dwfl_module_getelf(module, &ignored);
        for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
            if (GElf_Shdr header; gelf_getshdr(section, &header) != nullptr && header.sh_type == SHT_SYMTAB)
                return true;
        }
        return false;
    }

    void index_symbols(AddressIndex<Symbol>& index) const {
        for (int number = 0, count = dwfl_module_getsymtab(module); number < count; ++number) {
            GElf_Sym symbol{};
            GElf_Addr address = 0;
            GElf_Word section = 0;
            const char* name = dwfl_module_getsym_info(module, number, &symbol, &address, &section, nullptr, nullptr);
            if (name == nullptr || GELF_ST_TYPE(symbol.st_info) != STT_FUNC || section == SHN_UNDEF) continue;
            address &= ~thumb_bit;
            // Hand-written assembly often gives its functions no size. Of a function's aliases, programs call the one
            // without underscores.
            const bool has_size = symbol.st_size != 0;
            index.add(address, has_size ? address + symbol.st_size : end_of_section_at(address), {name, address},
                      (has_size ? 8 : 0) + (name[0] != '_' ? 4 : 0) +
                          (GELF_ST_BIND(symbol.st_info) == STB_GLOBAL ? 2 : 0) +
                          (GELF_ST_BIND(symbol.st_info) == STB_WEAK ? 1 : 0));
        }
        index.sort();
    }

    Dwarf_Addr end_of_section_at(Dwarf_Addr address) const {
        Dwarf_Addr offset = address, section_bias = 0;
        GElf_Shdr header;
        Elf_Scn* section = dwfl_module_address_section(module, &offset, &section_bias);
        return gelf_getshdr(section, &header) != nullptr ? address - offset + header.sh_size : address + 1;
    }

    std::optional<Dwarf_Die> unit_at(std::uint64_t address) {
        if (!units) {
            units.emplace();
            for (Dwarf_Die* unit = nullptr; (unit = dwfl_module_nextcu(module, unit, &bias)) != nullptr;)
                units->add_ranges_of(*unit);
            units->sort();
        }
        return units->find(address - bias);
    }

    std::optional<Dwarf_Die> function_at(Dwarf_Die& unit, std::uint64_t address) {
        const auto [entry, is_new] = functions.try_emplace(dwarf_dieoffset(&unit));
        if (is_new) {
            add_functions(unit, entry->second);
            entry->second.sort();
        }
        return entry->second.find(address - bias);
    }

    std::unique_ptr<Dwfl, void (*)(Dwfl*)> session{dwfl_begin(&offline_callbacks), dwfl_end};
    std::string debug_folder;
    Dwfl_Module* module = nullptr;
    std::uint64_t thumb_bit = 0;  // on Arm, the low bit of an address or a symbol says only that the code is Thumb
    Dwarf_Addr bias = 0;          // of the debug information
    std::optional<AddressIndex<Symbol>> symbols;
    std::optional<AddressIndex<Dwarf_Die>> units;
    std::map<Dwarf_Off, AddressIndex<Dwarf_Die>> functions;  // by unit
};

ObjectFile::ObjectFile(const std::string& path, std::string debug_folder) : contents_{std::make_unique<Contents>()} {
    Dwfl* session = contents_->session.get();
    if (session != nullptr) contents_->module = dwfl_report_elf(session, "", path.c_str(), -1, 0, true);
    if (contents_->module == nullptr) throw std::runtime_error{fmt::format("{}: {}", path, dwfl_errmsg(-1))};
    dwfl_report_end(session, nullptr, nullptr);
    void** data = nullptr;
    dwfl_module_info(contents_->module, &data, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
    *data = &(contents_->debug_folder = std::move(debug_folder));
    GElf_Addr bias = 0;
    GElf_Ehdr header;
    if (gelf_getehdr(dwfl_module_getelf(contents_->module, &bias), &header) != nullptr && header.e_machine == EM_ARM)
        contents_->thumb_bit = 1;
}

ObjectFile::ObjectFile(ObjectFile&& other) noexcept = default;
ObjectFile::~ObjectFile() = default;

std::string ObjectFile::build_id() const { return build_id_of(contents_->module); }

std::optional<std::string> ObjectFile::function_at(std::uint64_t address) const {
    const char* symbol = contents_->symbol_at(address & ~contents_->thumb_bit);
    return symbol != nullptr ? std::optional{demangled(symbol)} : std::nullopt;
}

bool ObjectFile::has_lines() const {
    Dwarf_Addr bias = 0;
    return dwfl_module_getdwarf(contents_->module, &bias) != nullptr;
}

std::vector<ObjectFile::Place> ObjectFile::calls_at(std::uint64_t address) const {
    address &= ~contents_->thumb_bit;
    const char* symbol = contents_->symbol_at(address);
    std::optional<Dwarf_Die> unit = contents_->unit_at(address);
    if (!unit && symbol == nullptr) return {};
    std::vector<Place> calls(1);
    if (symbol != nullptr) calls[0].function = demangled(symbol);
    if (!unit) return calls;

    std::optional<Dwarf_Die> scope = contents_->function_at(*unit, address);
    // Of a C++ function that is local to its file, only the symbol has the class.
    const bool has_better_symbol = symbol != nullptr && std::string_view{symbol}.starts_with("_Z");
    if (scope && (linkage_name(*scope) != nullptr || !has_better_symbol)) calls[0].function = function_name(*scope);
    for (int depth = 0; scope && depth < deepest_entry; ++depth) {
        scope = inner_scope_at(*scope, address - contents_->bias);
        if (!scope || dwarf_tag(&*scope) != DW_TAG_inlined_subroutine) continue;
        set_line_of_call(*unit, *scope, calls.back());
        calls.push_back({function_name(*scope)});
    }
    Dwarf_Line* line = dwarf_getsrc_die(&*unit, address - contents_->bias);
    if (const char* file = dwarf_linesrc(line, nullptr, nullptr)) calls.back().file = file;
    if (int number = 0; dwarf_lineno(line, &number) == 0) calls.back().line = static_cast<std::uint32_t>(number);
    return calls;
}

ObjectFile::Site ObjectFile::site_at(std::uint64_t address) const {
    Site site;
    if (!has_lines()) {
        const std::optional<Symbol> symbol =
            contents_->has_full_table() ? contents_->find_symbol(address) : std::nullopt;
        return symbol ? Site{symbol->name, address - symbol->start} : site;
    }
    std::optional<Dwarf_Die> unit = contents_->unit_at(address);
    if (!unit) return site;
    const Dwarf_Addr own = address - contents_->bias;
    std::optional<Dwarf_Die> scope = contents_->function_at(*unit, address);
    if (const char* name = scope ? dwarf_diename(&*scope) : nullptr) {
        // A function in several pieces has no lowest address of its own.
        Dwarf_Addr start = 0;
        if (dwarf_lowpc(&*scope, &start) != 0)
            start = contents_->find_symbol(address).value_or(Symbol{nullptr, address}).start - contents_->bias;
        site = {name, own - start};
    }
    // Babeltrace gives no line in a function that has neither parameters nor variables.
    if (scope && dwarf_haschildren(&*scope) <= 0) return site;
    for (int depth = 0; scope && depth < deepest_entry; ++depth) {
        scope = inner_scope_at(*scope, own);
        if (!scope || dwarf_tag(&*scope) != DW_TAG_inlined_subroutine) continue;
        Place call{.file = ""};
        set_line_of_call(*unit, *scope, call);
        return {site.function, site.offset, call.file, call.line};
    }
    Dwarf_Line* line = dwarf_getsrc_die(&*unit, own);
    Dwarf_Addr start = 0;
    int number = 0;
    const char* file = dwarf_linesrc(line, nullptr, nullptr);
    if (file == nullptr || dwarf_lineaddr(line, &start) != 0 || start != own || dwarf_lineno(line, &number) != 0)
        return site;
    return {site.function, site.offset, file, static_cast<std::uint32_t>(number)};
}

const ObjectFile::Place& ObjectFile::find(std::uint64_t address) {
    if (const auto known = known_.find(address); known != known_.end()) return known->second;
    if (known_.size() == max_known_places) known_.clear();
    const std::vector<Place> calls = calls_at(address);
    return known_.emplace(address, calls.empty() ? Place{} : calls.back()).first->second;
}

}  // namespace weft::symbols
