#include "launcher/diagnosis.hpp"

#include <elf.h>
#include <fmt/format.h>
#include <notes.h>

#include <cstring>
#include <fstream>
#include <set>

#include "launcher/environment.hpp"

namespace weft::launcher {
namespace {

namespace fs = std::filesystem;

// As much of a 64-bit program as says how it is linked. What a damaged file lacks reads as zeros.
class Program {
public:
    explicit Program(const fs::path& path) : file_{path, std::ios::binary}, header_{read<Elf64_Ehdr>(0)} {}

    bool is_elf() const {
        return std::memcmp(header_.e_ident, ELFMAG, SELFMAG) == 0 && header_.e_ident[EI_CLASS] == ELFCLASS64;
    }

    bool is_static() {
        for (std::uint64_t i = 0; i < header_.e_phnum; ++i) {
            if (read<Elf64_Phdr>(header_.e_phoff + i * header_.e_phentsize).p_type == PT_INTERP) return false;
        }
        return true;
    }

    bool defines_mpi_init() {
        for (std::uint64_t i = 0; i < header_.e_shnum; ++i) {
            const Elf64_Shdr symbols = section(i);
            if (symbols.sh_type != SHT_SYMTAB && symbols.sh_type != SHT_DYNSYM) continue;
            const std::string names = contents(section(symbols.sh_link)), table = contents(symbols);
            for (std::size_t at = 0; at + sizeof(Elf64_Sym) <= table.size(); at += sizeof(Elf64_Sym)) {
                Elf64_Sym symbol;
                std::memcpy(&symbol, &table[at], sizeof symbol);
                if (symbol.st_shndx == SHN_UNDEF || symbol.st_name >= names.size()) continue;
                const std::string_view name = &names[symbol.st_name];
                if (name == "MPI_Init" || name == "MPI_Init_thread") return true;
            }
        }
        return false;
    }

private:
    void read_into(void* target, std::uint64_t offset, std::size_t bytes) {
        file_.clear();
        file_.seekg(static_cast<std::streamoff>(offset));
        file_.read(static_cast<char*>(target), static_cast<std::streamsize>(bytes));
    }
    template <class T>
    T read(std::uint64_t offset) {
        T value{};
        read_into(&value, offset, sizeof value);
        return value;
    }
    Elf64_Shdr section(std::uint64_t index) { return read<Elf64_Shdr>(header_.e_shoff + index * header_.e_shentsize); }
    std::string contents(const Elf64_Shdr& part) {
        constexpr std::uint64_t most_bytes = 256 << 20;
        std::string bytes(std::min(part.sh_size, most_bytes), '\0');
        read_into(bytes.data(), part.sh_offset, bytes.size());
        return bytes;
    }

    std::ifstream file_;
    Elf64_Ehdr header_;
};

std::string supported_mpis(const fs::path& library) {
    constexpr std::string_view prefix = WEFT_WRAPPERS_PREFIX;
    std::set<std::string> names;
    std::error_code ignored;
    for (const auto& file : fs::directory_iterator{library.parent_path() / WEFT_WRAPPERS_FOLDER, ignored}) {
        const std::string name = file.path().filename();
        if (name.starts_with(prefix)) names.insert(name.substr(prefix.size()));
    }
    return names.empty() ? "no MPI" : fmt::to_string(fmt::join(names, ", "));
}

// Any word of the command may be the program. Empty if none is at fault.
std::string fault_of_program(const std::vector<std::string>& command) {
    for (const std::string& word : command) {
        std::optional<fs::path> path = find_program(word);
        if (!path) path = find_program("./" + word);
        if (!path) continue;
        Program program{*path};
        if (!program.is_elf()) continue;
        if (program.is_static()) return fmt::format("`{}` is linked statically, so nothing can be preloaded", word);
        if (program.defines_mpi_init())
            return fmt::format("`{}` has an MPI, or another MPI tool, linked into it", word);
    }
    return "";
}

}  // namespace

std::vector<std::string> explain_missing_trace(const std::vector<std::string>& command, int status,
                                               const fs::path& notes, const fs::path& library) {
    const std::string opening = "nothing was traced: ";
    if (std::string note; std::getline(std::ifstream{notes / WEFT_NO_WRAPPERS_NOTE}, note)) {
        return {opening + note,
                fmt::format("it was built for {}; build it again with -DWEFT_MPI_COMPILERS=/path/to/that/mpicc",
                            supported_mpis(library))};
    }
    if (const std::string fault = fault_of_program(command); !fault.empty())
        return {opening + fault, "link it with the MPI's shared library alone"};
    if (status != 0) return {opening + "the command failed before any process had got through MPI_Init"};
    return {opening + "no process that had Weft's library called MPI_Init",
            "if this is an MPI program: is it linked dynamically, does LD_PRELOAD reach it, and can its hosts see both "
            "the folder and " +
                library.string() + "?"};
}

}  // namespace weft::launcher
