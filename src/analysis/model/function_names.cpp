#include "analysis/model/function_names.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <utility>

#include "support/time_text.hpp"

namespace weft::analysis {

std::string FunctionNames::File::name_of(std::uint64_t address, std::optional<Int128> unix_ns) {
    struct stat status {};
    if (!std::exchange(is_opened, true) && stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode)) {
        changed_ns = Int128{status.st_mtim.tv_sec} * ns_per_second + status.st_mtim.tv_nsec;
        try {
            contents.emplace(path);
        } catch (const std::runtime_error&) {
            // Its functions are then named by their offsets.
        }
    }
    const std::optional<std::string> name =
        contents && unix_ns >= changed_ns ? contents->function_at(address) : std::nullopt;
    return name ? *name : fmt::format("{}+{:#x}", path.substr(path.rfind('/') + 1), address);
}

void FunctionNames::load(const Threads::Process& process, const std::string& path, std::uint64_t bias,
                         std::optional<Int128> unix_ns) {
    File& file = files_[path];
    file.path = path;
    processes_[process].objects[bias] = {&file, unix_ns};
    processes_[process].names.clear();
}

NameId FunctionNames::name_of(const Threads::Process& process, std::uint64_t address) {
    // No object is this large, so an address that is further from one is in an object that the trace does not list.
    constexpr std::uint64_t largest_object = std::uint64_t{1} << 32;
    auto& [objects, names] = processes_[process];
    const auto [entry, is_new] = names.try_emplace(address);
    if (!is_new) [[likely]]
        return entry->second;
    const auto object = objects.lower_bound(address);
    const bool is_listed = object != objects.end() && address - object->first < largest_object;
    return entry.value() =
               names_.intern(SpanKind::function,
                             is_listed ? object->second.file->name_of(address - object->first, object->second.unix_ns)
                                       : fmt::format("{:#x}", address));
}

}  // namespace weft::analysis
