#include "writer/functions/elf.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

namespace weft::functions {
namespace {

using namespace std::string_view_literals;

// As much of that stretch as there is.
std::string_view part_of(std::string_view bytes, std::uint64_t offset, std::uint64_t size = UINT64_MAX) {
    return offset <= bytes.size() ? bytes.substr(offset, size) : std::string_view{};
}

template <class Record>
std::optional<Record> record_in(std::string_view table, std::uint64_t index = 0) {
    if (index >= table.size() / sizeof(Record)) return std::nullopt;
    Record record;
    std::memcpy(&record, table.data() + index * sizeof record, sizeof record);
    return record;
}

std::string_view find_build_id(std::string_view notes, std::uint64_t alignment) {
    const auto aligned = [&](std::uint64_t offset) { return (offset + alignment - 1) / alignment * alignment; };
    while (const auto note = record_in<ElfW(Nhdr)>(notes)) {
        const std::uint64_t content = aligned(sizeof *note + note->n_namesz);
        if (note->n_type == NT_GNU_BUILD_ID && part_of(notes, sizeof *note, note->n_namesz) == "GNU\0"sv)
            return part_of(notes, content, note->n_descsz);
        notes = part_of(notes, aligned(content + note->n_descsz));
    }
    return {};
}

}  // namespace

std::string build_id_of(const dl_phdr_info& loaded) {
    std::string digits;
    for (const auto& segment : std::span{loaded.dlpi_phdr, loaded.dlpi_phnum}) {
        if (segment.p_type != PT_NOTE || !digits.empty()) continue;
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        const std::string_view notes{reinterpret_cast<const char*>(loaded.dlpi_addr + segment.p_vaddr),
                                     segment.p_memsz};
        for (const unsigned char byte : find_build_id(notes, segment.p_align == 8 ? 8 : 4))
            digits += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
    }
    return digits;
}

void visit_functions(const char* path, const std::function<void(const char*, std::uintptr_t)>& visit) {
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return;
    struct stat status {};
    const auto size = static_cast<std::size_t>(fstat(descriptor, &status) == 0 ? status.st_size : 0);
    void* const memory = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    close(descriptor);
    if (memory == MAP_FAILED) return;
    const auto unmap = [size](void* start) { munmap(start, size); };
    const std::unique_ptr<void, decltype(unmap)> mapping{memory, unmap};

    const std::string_view file{static_cast<const char*>(memory), size};
    const auto header = record_in<ElfW(Ehdr)>(file);
    if (!header || !file.starts_with(ELFMAG)) return;
    const std::string_view sections = part_of(file, header->e_shoff, header->e_shnum * sizeof(ElfW(Shdr)));
    for (std::size_t number = 0; const auto table = record_in<ElfW(Shdr)>(sections, number); ++number) {
        const auto strings = record_in<ElfW(Shdr)>(sections, table->sh_link);
        if ((table->sh_type != SHT_SYMTAB && table->sh_type != SHT_DYNSYM) || !strings) continue;
        const std::string_view names = part_of(file, strings->sh_offset, strings->sh_size);
        const std::string_view symbols = part_of(file, table->sh_offset, table->sh_size);
        if (!names.ends_with('\0')) continue;
        // An undefined symbol has a value where a program's stub is the function's address.
        for (std::size_t index = 0; const auto symbol = record_in<ElfW(Sym)>(symbols, index); ++index) {
            if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_value != 0 && symbol->st_name < names.size())
                visit(names.data() + symbol->st_name, symbol->st_value);
        }
    }
}

}  // namespace weft::functions
