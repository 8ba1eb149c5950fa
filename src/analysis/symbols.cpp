#include "analysis/symbols.hpp"

#include <elfutils/libdwfl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <utility>

#include "analysis/elf.hpp"
#include "reader/time_text.hpp"

namespace weft::analysis {

class Symbols::File {
public:
    explicit File(std::string path) : path_(std::move(path)) {}

    std::string name_of(std::uint64_t address, std::optional<Int128> unix_ns) {
        if (!std::exchange(is_opened_, true)) open();
        GElf_Off offset = 0;
        GElf_Sym symbol{};
        if (module_ != nullptr && unix_ns >= changed_ns_) {
            const char* name = dwfl_module_addrinfo(module_, address, &offset, &symbol, nullptr, nullptr, nullptr);
            if (name != nullptr && offset < symbol.st_size) return demangled(name);
        }
        return fmt::format("{}+{:#x}", path_.substr(path_.rfind('/') + 1), address);
    }

private:
    void open() {
        struct stat status {};
        if (stat(path_.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return;
        changed_ns_ = Int128{status.st_mtim.tv_sec} * reader::ns_per_second + status.st_mtim.tv_nsec;
        session_.reset(dwfl_begin(&offline_callbacks));
        module_ = dwfl_report_elf(session_.get(), path_.c_str(), path_.c_str(), -1, 0, true);
        dwfl_report_end(session_.get(), nullptr, nullptr);
    }

    std::string path_;
    bool is_opened_ = false;
    Int128 changed_ns_ = 0;
    std::unique_ptr<Dwfl, decltype(&dwfl_end)> session_{nullptr, dwfl_end};
    Dwfl_Module* module_ = nullptr;
};

Symbols::Symbols() = default;
Symbols::~Symbols() = default;

void Symbols::load(Process process, const std::string& path, std::uint64_t bias, std::optional<Int128> unix_ns) {
    std::unique_ptr<File>& file = files_[path];
    if (!file) file = std::make_unique<File>(path);
    objects_[process][bias] = {file.get(), unix_ns};
}

std::string Symbols::name_of(Process process, std::uint64_t address) {
    // No object is this large, so an address that is further from one is in an object that the trace does not list.
    constexpr std::uint64_t largest_object = std::uint64_t{1} << 32;
    const auto& objects = objects_[process];
    const auto object = objects.lower_bound(address);
    if (object == objects.end() || address - object->first >= largest_object) return fmt::format("{:#x}", address);
    return object->second.file->name_of(address - object->first, object->second.unix_ns);
}

}  // namespace weft::analysis
