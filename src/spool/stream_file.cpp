#include "spool/stream_file.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <string_view>

#include "system/kernel.hpp"

namespace weft::spool {
namespace {

char* put_number(char* at, std::uint64_t number) {
    constexpr int digits = 10;
    *at++ = '-';
    for (int i = digits - 1; i >= 0; --i, number /= 10) at[i] = static_cast<char>('0' + number % 10);
    return at + digits;
}

}  // namespace

StreamName::StreamName(std::uint64_t id, std::uint64_t file_number) noexcept {
    constexpr std::string_view prefix = "stream";
    char* at = put_number(std::copy(prefix.begin(), prefix.end(), text_.data()), id);
    if (file_number != 0) put_number(at, file_number);
}

File TraceFolder::open() const noexcept {
    File folder = File::adopt(kernel::openat(base, path, O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (folder.error() != 0 || kernel::faccessat(folder.descriptor(), marker, F_OK, 0) == 0) return folder;
    return File::failed(errno);
}

File TraceFolder::open_stream(const StreamName& name, std::uint64_t least_bytes) const noexcept {
    File file{open(), name.c_str(), O_RDWR | O_NOFOLLOW};
    if (file.error() != 0 || file.size() >= least_bytes) return file;
    return File::failed(ESTALE);
}

}  // namespace weft::spool
