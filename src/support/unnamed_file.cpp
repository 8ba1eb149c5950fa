#include "support/unnamed_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

namespace weft {
namespace {

// /tmp is often memory.
std::string temporary_folder() {
    const char* chosen = std::getenv("TMPDIR");  // NOLINT(concurrency-mt-unsafe): nothing sets it
    return chosen != nullptr && *chosen != '\0' ? chosen : "/var/tmp";
}

}  // namespace

// NFS has no O_TMPFILE.
int open_unnamed_file(std::string_view contents) {
    std::string path = temporary_folder() + "/weft-XXXXXX";
    const int descriptor = mkostemp(path.data(), O_CLOEXEC);
    if (descriptor < 0) fail_for_unnamed_file(errno, contents);
    unlink(path.c_str());
    return descriptor;
}

void fail_for_unnamed_file(int error, std::string_view contents) {
    throw std::system_error{error, std::generic_category(),
                            fmt::format("{}: cannot keep {} here; set TMPDIR", temporary_folder(), contents)};
}

}  // namespace weft
