#include "launcher/diagnosis.hpp"

#include <elf.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>
#include <installation.hpp>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <iterator>
#include <map>
#include <optional>
#include <set>
#include <sstream>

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

    bool has_mpi_within() {
        for (std::uint64_t i = 0; i < header_.e_shnum; ++i) {
            const Elf64_Shdr symbols = section(i);
            if (symbols.sh_type != SHT_SYMTAB && symbols.sh_type != SHT_DYNSYM) continue;
            const std::string names = contents(section(symbols.sh_link)), table = contents(symbols);
            for (std::size_t at = 0; at + sizeof(Elf64_Sym) <= table.size(); at += sizeof(Elf64_Sym)) {
                Elf64_Sym symbol;
                std::memcpy(&symbol, &table[at], sizeof symbol);
                if (symbol.st_shndx == SHN_UNDEF || symbol.st_name >= names.size()) continue;
                const std::string_view name = &names[symbol.st_name];
                if (name == "PMPI_Init" || name == "PMPI_Init_thread") return true;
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

// As execvp() would find it.
std::optional<fs::path> find_program(const std::string& name) {
    const auto is_program = [](const fs::path& path) {
        std::error_code ignored;
        return fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
    };
    if (name.find('/') != std::string::npos) return is_program(name) ? std::optional<fs::path>{name} : std::nullopt;
    const char* path = std::getenv("PATH");
    std::istringstream folders{path != nullptr ? path : ""};
    for (std::string folder; std::getline(folders, folder, ':');) {
        if (is_program(fs::path{folder} / name)) return fs::path{folder} / name;
    }
    return std::nullopt;
}

// The loader then takes no LD_PRELOAD from the user.
bool gains_privileges(const fs::path& program) {
    struct stat status {};
    if (stat(program.c_str(), &status) != 0) return false;
    return ((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid()) ||
           ((status.st_mode & S_ISGID) != 0 && status.st_gid != getgid()) ||
           (getuid() != 0 && getxattr(program.c_str(), "security.capability", nullptr, 0) > 0);
}

// A launcher also looks in the current folder.
std::optional<fs::path> program_named(const std::string& word) {
    const std::optional<fs::path> path = find_program(word);
    return path ? path : find_program("./" + word);
}

// The words of `sh -c SCRIPT`, and of the scripts that the command names.
std::set<std::string> words_of_scripts(const std::vector<std::string>& command) {
    constexpr std::uintmax_t largest_script_bytes = 64 << 10;
    std::set<std::string> words;
    for (const std::string& argument : command) {
        std::string text = argument;
        std::error_code not_a_file;
        const fs::path file =
            fs::exists(argument, not_a_file) ? argument : find_program(argument).value_or("").string();
        if (fs::file_size(file, not_a_file) <= largest_script_bytes) std::getline(std::ifstream{file}, text, '\0');
        std::ranges::replace_if(
            text, [](char c) { return std::strchr("\"';&|()", c) != nullptr; }, ' ');
        std::istringstream script{text};
        words.insert(std::istream_iterator<std::string>{script}, {});
    }
    return words;
}

// Any word of the command may be the program. A script names many that have nothing to do with MPI.
Diagnosis::Lines faults_of_programs(const std::vector<std::string>& command) {
    std::set<std::string> words = words_of_scripts(command);
    words.insert(command.begin(), command.end());
    Diagnosis::Lines lines;
    for (const std::string& word : words) {
        const std::optional<fs::path> path = program_named(word);
        if (!path) continue;
        Program program{*path};
        if (!program.is_elf()) continue;
        const bool is_in_command = std::ranges::find(command, word) != command.end();
        constexpr const char* remedy = "link it with the MPI's shared library";
        if (program.has_mpi_within()) {
            lines.push_back(fmt::format("`{}` has its MPI linked into it; {}", word, remedy));
        } else if (is_in_command && program.is_static()) {
            lines.push_back(fmt::format("`{}` is linked statically, so nothing can be preloaded; {}", word, remedy));
        } else if (is_in_command && gains_privileges(*path)) {
            lines.push_back(fmt::format("`{}` runs with raised privileges, so nothing can be preloaded", word));
        }
    }
    return lines;
}

// The rest of the name, and the path, of each file in the folder whose name starts so.
std::map<std::string, fs::path> files_named(const fs::path& folder, std::string_view prefix) {
    std::map<std::string, fs::path> files;
    std::error_code ignored;
    for (const auto& file : fs::directory_iterator{folder, ignored}) {
        const std::string name = file.path().filename();
        if (name.starts_with(prefix)) files.emplace(name.substr(prefix.size()), file.path());
    }
    return files;
}

Diagnosis::Lines read_notes(const fs::path& folder, std::string_view kind) {
    constexpr std::size_t most_notes = 5;
    std::set<std::string> texts;
    for (const auto& [name, path] : files_named(folder, kind)) {
        if (std::string text; std::getline(std::ifstream{path}, text, '\0')) texts.insert(text);
    }
    Diagnosis::Lines lines{texts.begin(), texts.end()};
    if (lines.size() > most_notes) {
        lines.resize(most_notes);
        lines.push_back(fmt::format("and {} more", texts.size() - most_notes));
    }
    return lines;
}

std::string supported_abis(const fs::path& library) {
    std::string names;
    for (const auto& [abi, path] : files_named(library.parent_path() / mpi::modules_folder, mpi::wrappers_prefix))
        names += (names.empty() ? "" : ", ") + abi;
    return names.empty() ? "no MPI" : names;
}

void add_lines(Diagnosis::Lines& lines, const Diagnosis::Lines& more) {
    lines.insert(lines.end(), more.begin(), more.end());
}

}  // namespace

bool names_launcher(const std::vector<std::string>& command) {
    return std::ranges::any_of(command, mpi::is_launcher) ||
           std::ranges::any_of(words_of_scripts(command), mpi::is_launcher);
}

Diagnosis::Diagnosis(std::vector<std::string> command, const fs::path& notes, fs::path library)
    : command_{std::move(command)},
      library_{std::move(library)},
      warnings_{read_notes(notes, mpi::note::unknown_mpi)},
      hints_{read_notes(notes, mpi::note::hint)},
      advice_{read_notes(notes, mpi::note::advice)} {
    if (!warnings_.empty()) {
        warnings_.push_back(
            fmt::format("it was built for {}; build it again with -DWEFT_MPI_COMPILERS=/path/to/that/mpicc",
                        supported_abis(library_)));
    }
    add_lines(warnings_, read_notes(notes, mpi::note::warning));
}

Diagnosis::Lines Diagnosis::known_causes() const {
    Lines lines = warnings_;
    add_lines(lines, faults_of_programs(command_));
    add_lines(lines, hints_);
    return lines;
}

std::string Diagnosis::possible_causes() const {
    return "is MPI linked dynamically, and not loaded by dlmopen; does the launcher pass LD_PRELOAD and WEFT_FOLDER "
           "on; "
           "and can all hosts see both the folder and " +
           library_.string() + "?";
}

Diagnosis::Lines Diagnosis::of_missing_ranks() const {
    const Lines lines = known_causes();
    return !lines.empty()
               ? lines
               : Lines{"the others have left no word. Unless they ended within MPI_Init: " + possible_causes()};
}

Diagnosis::Lines Diagnosis::of_missing_trace(int status) const {
    Lines lines = known_causes();
    // A command that has failed may never have got to its MPI program, so a hint need not be the cause.
    if (status != 0 && lines.size() == hints_.size())
        lines.insert(lines.begin(),
                     "the command failed before any process with Weft's library had got through MPI_Init");
    if (lines.empty())
        lines = {"no process that had Weft's library called MPI_Init",
                 "if this is an MPI program: " + possible_causes()};
    lines[0].insert(0, "nothing was traced: ");
    return lines;
}

}  // namespace weft::launcher
