// The program or a shared library as the loader has mapped it: what it defines, and what it refers to.
//
// Nothing here calls the loader's dlopen() or dlsym(), which must not be entered while it initialises libraries: they
// would run constructors out of their order.
#pragma once

#include <link.h>

#include <cstdint>
#include <span>
#include <string_view>

namespace weft::mpi {

using Address = std::uintptr_t;

// NOLINTBEGIN(performance-no-int-to-ptr): ELF gives addresses as numbers.
template <class Pointer>
Pointer pointer_at(Address address) {
    return reinterpret_cast<Pointer>(address);
}
// NOLINTEND(performance-no-int-to-ptr)

// Valid while the object is loaded.
class Object {
public:
    Object() = default;
    explicit Object(const dl_phdr_info& info);

    // Empty for the program.
    const char* path() const { return path_; }
    bool is_program() const { return *path_ == '\0'; }
    // Empty if it has none.
    std::string_view soname() const { return soname_; }
    bool needs(std::string_view soname) const;
    bool contains(Address address) const { return segment_of(address) != nullptr; }
    Address base() const { return base_; }
    bool operator==(const Object& other) const { return segments_.data() == other.segments_.data(); }

    // What the loader gives to whoever asks this object for the name, or 0.
    Address find(const char* name) const;

    // Calls `visit(name, slot)` for each place in which the loader puts the address of a symbol. With lazy binding, a
    // slot gets that only at the first call.
    void for_each_reference(auto visit) const {
        for (const std::span<const Elf64_Rela> table : {data_relocations_, call_relocations_}) {
            for (const Elf64_Rela& relocation : table) {
                const std::uint64_t symbol = ELF64_R_SYM(relocation.r_info);
                if (symbol == STN_UNDEF || relocation.r_addend != 0) continue;
                const Address slot = base_ + relocation.r_offset;
                if (is_slot(slot)) visit(names_ + symbols_[symbol].st_name, *pointer_at<Address*>(slot));
            }
        }
    }

private:
    friend class Editor;

    const Elf64_Phdr* segment_of(Address address) const;
    bool is_slot(Address address) const;
    Elf64_Sym* definition(const char* name) const;
    bool defines_at(std::uint32_t index, const char* name) const;
    std::uint32_t search_gnu_hash(const char* name) const;
    std::uint32_t search_sysv_hash(const char* name) const;

    const char* path_ = "";
    const char* soname_ = "";
    Address base_ = 0;
    std::span<const Elf64_Phdr> segments_;
    std::span<const Elf64_Dyn> dynamic_;
    const char* names_ = nullptr;
    Elf64_Sym* symbols_ = nullptr;
    const Elf64_Half* versions_ = nullptr;
    const std::uint32_t *gnu_hash_ = nullptr, *sysv_hash_ = nullptr;
    std::span<const Elf64_Rela> data_relocations_, call_relocations_;
};

// Changes an object's tables in this process's memory. Read-only pages are writable until the editor is gone.
class Editor {
public:
    explicit Editor(const Object& object) : object_{object} {}
    Editor(const Editor&) = delete;
    Editor& operator=(const Editor&) = delete;
    ~Editor() { protect(); }

    // From now on the loader gives `target` for a name that the object defines, in relocations as in dlsym(). Slots
    // that it has filled before stay as they are.
    void redirect(const char* name, Address target);
    void set(Address& place, Address value);

    // If so, the user has been told, and no further change is tried.
    bool was_refused() const { return was_refused_; }

private:
    struct Pages {
        Address begin = 0, end = 0;
        int protection = 0;
        bool contain(Address address) const { return begin <= address && address < end; }
    };
    Pages pages_around(Address address) const;
    void protect();

    const Object& object_;
    Pages unprotected_;
    bool was_refused_ = false;
};

// Calls `visit(object)` for each one in the order of loading, but for the first `skipped`.
void for_each_object(auto visit, std::size_t skipped = 0) {
    auto step = [&](const dl_phdr_info& info) {
        if (skipped == 0) return visit(Object{info});
        --skipped;
    };
    const auto callback = [](dl_phdr_info* info, std::size_t /*size*/, void* context) {
        (*static_cast<decltype(step)*>(context))(*info);
        return 0;
    };
    dl_iterate_phdr(callback, &step);
}

// How many objects the loader has ever added, those that it has removed again included.
std::uint64_t objects_ever_loaded();

}  // namespace weft::mpi
