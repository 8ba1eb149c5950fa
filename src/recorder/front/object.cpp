#include "object.hpp"

#include <sys/auxv.h>
#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "../installation.hpp"
#include "process.hpp"

namespace weft::mpi {

Object::Object(const dl_phdr_info& info)
    : path_{info.dlpi_name}, base_{info.dlpi_addr}, segments_{info.dlpi_phdr, info.dlpi_phnum} {
    const auto segment = std::ranges::find(segments_, PT_DYNAMIC, &Elf64_Phdr::p_type);
    if (segment == segments_.end()) return;
    const auto* first = pointer_at<const Elf64_Dyn*>(base_ + segment->p_vaddr);
    dynamic_ = {first, std::ranges::find(first, std::unreachable_sentinel, DT_NULL, &Elf64_Dyn::d_tag)};

    const auto value = [&](Elf64_Sxword tag) -> std::uint64_t {
        const auto entry = std::ranges::find(dynamic_, tag, &Elf64_Dyn::d_tag);
        return entry != dynamic_.end() ? entry->d_un.d_val : 0;
    };
    // The loader has added the base to these, unless they are in read-only memory.
    const auto address = [&](Elf64_Sxword tag) -> Address {
        const Address given = value(tag);
        return given == 0 || contains(given) ? given : base_ + given;
    };
    const auto relocations = [&](Elf64_Sxword table, Elf64_Sxword bytes) {
        return std::span{pointer_at<const Elf64_Rela*>(address(table)), value(bytes) / sizeof(Elf64_Rela)};
    };
    names_ = pointer_at<const char*>(address(DT_STRTAB));
    symbols_ = pointer_at<Elf64_Sym*>(address(DT_SYMTAB));
    versions_ = pointer_at<const Elf64_Half*>(address(DT_VERSYM));
    gnu_hash_ = pointer_at<const std::uint32_t*>(address(DT_GNU_HASH));
    sysv_hash_ = pointer_at<const std::uint32_t*>(address(DT_HASH));
    data_relocations_ = relocations(DT_RELA, DT_RELASZ);
    if (value(DT_PLTREL) == DT_RELA) call_relocations_ = relocations(DT_JMPREL, DT_PLTRELSZ);
    if (names_ != nullptr) soname_ = names_ + value(DT_SONAME);
}

bool Object::needs(std::string_view soname) const {
    return std::ranges::any_of(dynamic_, [&](const Elf64_Dyn& entry) {
        return entry.d_tag == DT_NEEDED && soname == names_ + entry.d_un.d_val;
    });
}

Address Object::find(const char* name) const {
    const Elf64_Sym* symbol = definition(name);
    return symbol != nullptr ? base_ + symbol->st_value : 0;
}

const Elf64_Phdr* Object::segment_of(Address address) const {
    for (const Elf64_Phdr& segment : segments_) {
        if (segment.p_type == PT_LOAD && address - (base_ + segment.p_vaddr) < segment.p_memsz) return &segment;
    }
    return nullptr;
}

// Relocations of code have other sizes, and are left alone.
bool Object::is_slot(Address address) const {
    const Elf64_Phdr* segment = segment_of(address);
    return segment != nullptr && (segment->p_flags & PF_W) != 0 && address % sizeof(Address) == 0;
}

Elf64_Sym* Object::definition(const char* name) const {
    const std::uint32_t index = gnu_hash_ != nullptr    ? search_gnu_hash(name)
                                : sysv_hash_ != nullptr ? search_sysv_hash(name)
                                                        : STN_UNDEF;
    return index != STN_UNDEF ? &symbols_[index] : nullptr;
}

// The address of an indirect function is not in its symbol, and a hidden version is only for old programs.
bool Object::defines_at(std::uint32_t index, const char* name) const {
    constexpr Elf64_Half hidden_version = 0x8000;
    const Elf64_Sym& symbol = symbols_[index];
    return symbol.st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol.st_info) != STT_GNU_IFUNC &&
           (versions_ == nullptr || (versions_[index] & hidden_version) == 0) &&
           std::strcmp(names_ + symbol.st_name, name) == 0;
}

// Four numbers, a Bloom filter, each bucket's first symbol, and then each symbol's hash, whose lowest bit ends a
// bucket.
std::uint32_t Object::search_gnu_hash(const char* name) const {
    const std::uint32_t bucket_count = gnu_hash_[0], first_symbol = gnu_hash_[1], filter_words = gnu_hash_[2];
    if (bucket_count == 0) return STN_UNDEF;
    const std::uint32_t *buckets = gnu_hash_ + 4 + 2 * filter_words, *hashes = buckets + bucket_count;
    std::uint32_t hash = 5381;
    for (const unsigned char c : std::string_view{name}) hash = hash * 33 + c;
    for (std::uint32_t index = buckets[hash % bucket_count]; index != STN_UNDEF; ++index) {
        const std::uint32_t stored = hashes[index - first_symbol];
        if ((stored | 1) == (hash | 1) && defines_at(index, name)) return index;
        if ((stored & 1) != 0) break;
    }
    return STN_UNDEF;
}

// Two numbers, each bucket's first symbol, and then each symbol's successor in its bucket.
std::uint32_t Object::search_sysv_hash(const char* name) const {
    const std::uint32_t bucket_count = sysv_hash_[0];
    if (bucket_count == 0) return STN_UNDEF;
    const std::uint32_t *buckets = sysv_hash_ + 2, *successors = buckets + bucket_count;
    std::uint32_t hash = 0;
    for (const unsigned char c : std::string_view{name}) {
        hash = (hash << 4) + c;
        hash = (hash ^ (hash >> 24 & 0xF0)) & 0x0FFFFFFF;
    }
    std::uint32_t index = buckets[hash % bucket_count];
    while (index != STN_UNDEF && !defines_at(index, name)) index = successors[index];
    return index;
}

// The loader adds the base to a symbol's value, and does not ask whether the sum lies within the object.
void Editor::redirect(const char* name, Address target) {
    if (Elf64_Sym* symbol = object_.definition(name)) set(symbol->st_value, target - object_.base_);
}

void Editor::set(Address& place, Address value) {
    if (place == value || was_refused_) return;
    const auto address = reinterpret_cast<Address>(&place);
    const Pages pages = pages_around(address);
    if ((pages.protection & PROT_WRITE) == 0 && !unprotected_.contain(address)) {
        protect();
        // Code may share the pages, and be running, so they stay executable.
        if (mprotect(pointer_at<void*>(pages.begin), pages.end - pages.begin, pages.protection | PROT_WRITE) != 0) {
            was_refused_ = true;
            report(note::warning, {"calls may escape, since the system forbids changing the tables of ",
                                   object_.is_program() ? "the program" : object_.path(), ": ", std::strerror(errno)});
            return;
        }
        unprotected_ = pages;
    }
    __atomic_store_n(&place, value, __ATOMIC_RELEASE);
}

Editor::Pages Editor::pages_around(Address address) const {
    const Address page_bytes = getauxval(AT_PAGESZ);
    const auto page_of = [&](Address offset) { return (object_.base_ + offset) / page_bytes * page_bytes; };
    // After relocating, the loader has made this part read-only, but for a page that it only begins.
    const auto relro = std::ranges::find(object_.segments_, PT_GNU_RELRO, &Elf64_Phdr::p_type);
    if (relro != object_.segments_.end()) {
        const Pages pages{page_of(relro->p_vaddr), page_of(relro->p_vaddr + relro->p_memsz), PROT_READ};
        if (pages.contain(address)) return pages;
    }
    const Elf64_Phdr& segment = *object_.segment_of(address);
    const auto flag = [&](Elf64_Word bit, int protection) { return (segment.p_flags & bit) != 0 ? protection : 0; };
    return {page_of(segment.p_vaddr), page_of(segment.p_vaddr + segment.p_memsz + page_bytes - 1),
            flag(PF_R, PROT_READ) | flag(PF_W, PROT_WRITE) | flag(PF_X, PROT_EXEC)};
}

void Editor::protect() {
    if (unprotected_.begin == unprotected_.end) return;
    mprotect(pointer_at<void*>(unprotected_.begin), unprotected_.end - unprotected_.begin, unprotected_.protection);
    unprotected_ = {};
}

std::uint64_t objects_ever_loaded() {
    std::uint64_t count = 0;
    const auto first_only = [](dl_phdr_info* info, std::size_t /*size*/, void* result) {
        *static_cast<std::uint64_t*>(result) = info->dlpi_adds;
        return 1;
    };
    dl_iterate_phdr(first_only, &count);
    return count;
}

}  // namespace weft::mpi
