#include "output/files/staging.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <cstdio>
#include <fstream>
#include <random>
#include <stdexcept>

#include "metadata/metadata.hpp"

namespace weft::output {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view staging_prefix = ".weft-partial-";

bool is_metadata(const fs::path& file) {
    std::string start(metadata::signature_bytes, '\0');
    std::ifstream{file, std::ios::binary}.read(start.data(), std::ssize(start));
    // The reader also takes TSDL that has something before its signature.
    return metadata::has_signature(start) || start.find("/* CTF 1.") != std::string::npos;
}

}  // namespace

fs::path resolved(const fs::path& path) {
    const fs::path real = fs::weakly_canonical(fs::absolute(path));
    return real.has_filename() ? real : real.parent_path();
}

void refuse_inside_trace(const fs::path& path) {
    const fs::path parent = resolved(path).parent_path();
    for (fs::path folder = parent; folder.has_relative_path(); folder = folder.parent_path()) {
        // Further up, a file of that name may be anything, and must not close a whole tree to output.
        std::error_code ignored;
        if (fs::is_regular_file(folder / "metadata", ignored) && (folder == parent || is_metadata(folder / "metadata")))
            throw std::runtime_error{path.string() +
                                     ": this is inside a trace, which it would spoil; choose another folder"};
    }
}

fs::path staging_name(const fs::path& folder) {
    std::random_device random;
    return folder / fmt::format("{}{:08x}{:08x}", staging_prefix, random(), random());
}

bool is_staging_name(const fs::path& name) { return name.native().starts_with(staging_prefix); }

void publish_file(const fs::path& from, const fs::path& to, bool replace) {
    if (!replace) {
        if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return;
        // Network file systems do not know that flag.
        if (fs::exists(to)) throw std::runtime_error{to.string() + ": this exists already; --force replaces it"};
    }
    fs::rename(from, to);
}

}  // namespace weft::output
