#include "objects.hpp"

#include <sys/auxv.h>
#include <weft/writer.h>

#include <algorithm>
#include <charconv>

#include "../procfs.hpp"

namespace weft::recorder {

WEFT_EVENT(object_loaded, "object_loaded", WEFT_STRING(path), WEFT_FIELD(hex64, base), WEFT_FIELD(uint64, size),
           WEFT_STRING(build_id))

namespace {

// NOLINTBEGIN(performance-no-int-to-ptr): ELF gives addresses as numbers.
std::span<const Elf64_Phdr> segments_of(const StackFrame& frame) {
    const auto* header = reinterpret_cast<const Elf64_Ehdr*>(frame.object_begin);
    constexpr std::size_t first_page_bytes = 4096;
    if (!Memory{}.read(frame.object_begin) || std::memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr) > first_page_bytes)
        return {};
    return {reinterpret_cast<const Elf64_Phdr*>(frame.object_begin + header->e_phoff), header->e_phnum};
}

std::span<const std::uint8_t> find_build_id(const StackFrame& frame) {
    for (const Elf64_Phdr& segment : segments_of(frame)) {
        if (segment.p_type != PT_NOTE) continue;
        const auto padded = [&](std::uint64_t size) { return (size + segment.p_align - 1) & -segment.p_align; };
        Address at = frame.object->l_addr + segment.p_vaddr;
        for (const Address end = at + segment.p_memsz; segment.p_align >= 4 && at + sizeof(Elf64_Nhdr) <= end;) {
            const auto* note = reinterpret_cast<const Elf64_Nhdr*>(at);
            const Address contents = padded(at + sizeof *note + note->n_namesz);
            at = padded(contents + note->n_descsz);
            if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 && contents + note->n_descsz <= end &&
                std::memcmp(note + 1, "GNU", 4) == 0)
                return {reinterpret_cast<const std::uint8_t*>(contents), note->n_descsz};
        }
    }
    return {};
}
// NOLINTEND(performance-no-int-to-ptr)

// The process may have left the folder to which a library's name is relative. The kernel knows the file of a mapping.
const char* path_of(const StackFrame& frame, std::span<char> scratch) {
    const std::string_view name = frame.object->l_name;
    if (name.empty()) return read_link("/proc/self/exe", scratch).data();
    const std::span<const Elf64_Phdr> segments = segments_of(frame);
    const auto first = std::ranges::find(segments, PT_LOAD, &Elf64_Phdr::p_type);
    if (name.starts_with('/') || first == segments.end()) return frame.object->l_name;
    const Address page_bytes = getauxval(AT_PAGESZ);
    const Address end = (frame.object->l_addr + first->p_vaddr + first->p_filesz + page_bytes - 1) & -page_bytes;
    std::array<char, 64> link{"/proc/self/map_files/"};
    char* dash = std::to_chars(link.data() + std::strlen(link.data()), &link[40], frame.object_begin, 16).ptr;
    *dash = '-';
    std::to_chars(dash + 1, &link.back(), end, 16);
    return read_link(link.data(), scratch).empty() ? frame.object->l_name : scratch.data();
}

}  // namespace

Owner owner_of(const StackFrame& frame) {
    constexpr std::pair<std::string_view, Owner> prefixes[] = {
        {"libweft-mpi.", Owner::recorder}, {"libweft-recorder.", Owner::recorder},
        {"pmpi-", Owner::mpi_wrappers},    {"libmpi.", Owner::mpi},
        {"libmpi_", Owner::mpi},           {"libmpich", Owner::mpi},
        {"libmpifort", Owner::mpi},        {"libmpicxx", Owner::mpi},
        {"libomp.", Owner::openmp},        {"libiomp5.", Owner::openmp},
        {"libc.so", Owner::c_library}};
    std::string_view name = frame.object != nullptr ? frame.object->l_name : "";
    name.remove_prefix(name.rfind('/') + 1);
    for (const auto& [prefix, owner] : prefixes) {
        if (name.starts_with(prefix)) return owner;
    }
    return Owner::program;
}

void record_object(const StackFrame& frame, weft_stream* stream, const std::uint64_t* ns,
                   std::span<char, PATH_MAX> scratch) {
    constexpr std::size_t longest_id = 64;
    std::array<char, 2 * longest_id + 1> digits{};
    const std::span<const std::uint8_t> id = find_build_id(frame);
    for (std::size_t i = 0; id.size() <= longest_id && i < 2 * id.size(); ++i)
        digits[i] = "0123456789abcdef"[id[i / 2] >> (i % 2 == 0 ? 4 : 0) & 15];
    const Address base = frame.object->l_addr;
    if (WEFT_ENABLED(object_loaded))
        weft_record_object_loaded(ns, stream, path_of(frame, scratch), base, frame.object_end - base, digits.data());
}

}  // namespace weft::recorder
