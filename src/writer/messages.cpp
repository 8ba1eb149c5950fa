#include "writer/messages.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "system/posix.hpp"
#include "system/standard_error.h"

namespace weft::writer {
namespace {

__attribute__((constructor)) void note_standard_error() { weft_note_standard_error(); }

}  // namespace

void fail_at(const std::string& place, const std::string& action, int error) {
    throw Failure{error, place + ": " + action + ": " + describe_error(error)};
}

std::size_t compose(std::span<char> line, Words words) noexcept {
    std::size_t length = 0;
    for (const std::string_view word : words) {
        for (const char c : word.substr(0, line.size() - 1 - length)) {
            line[length++] = static_cast<unsigned char>(c) < ' ' || c == '\x7f' ? '?' : c;
        }
    }
    line[length] = '\0';
    return length;
}

void tell(Words words, const char* log) noexcept {
    const Uninterrupted uninterrupted;
    std::array<char, 1024> line;
    std::size_t length = compose(line, {"weft: "});
    length += compose(std::span{line}.subspan(length), words);
    line[length++] = '\n';
    if (!weft_may_tell()) {
        if (log != nullptr) File{log, O_WRONLY | O_CREAT | O_APPEND}.write(line.data(), length, 0);
        return;
    }
    if (write(STDERR_FILENO, line.data(), length) >= 0) return;
    if (errno == EPIPE || errno == EFBIG) discard_signal(errno == EPIPE ? SIGPIPE : SIGXFSZ);
}

const char* describe_error(int error) noexcept {
#if __GLIBC__ == 2 && __GLIBC_MINOR__ >= 32
    const char* text = strerrordesc_np(error);  // takes no lock, as it does not translate
    return text != nullptr ? text : "Unknown error";
#else
    return std::strerror(error);
#endif
}

}  // namespace weft::writer
