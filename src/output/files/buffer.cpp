#include "output/files/buffer.hpp"

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace weft::output {

Buffer::Buffer(int descriptor, std::string* text, std::size_t size)
    : descriptor_(descriptor),
      text_(text),
      bytes_(std::make_unique_for_overwrite<char[]>(size + room_bytes)),
      position_(bytes_.get()),
      full_(position_ + size) {}

char* Buffer::drain(const char* out) {
    if (text_ != nullptr) {
        text_->append(bytes_.get(), out - bytes_.get());
        return bytes_.get();
    }
    if (before_write_) before_write_();
    for (const char* from = bytes_.get(); from < out;) {
        const ssize_t written = write(descriptor_, from, out - from);
        if (written >= 0) {
            from += written;
        } else if (errno == EAGAIN) {  // some callers hand their children a non-blocking pipe
            pollfd writable{descriptor_, POLLOUT, 0};
            poll(&writable, 1, -1);
        } else if (errno != EINTR) {
            throw std::system_error{errno, std::generic_category(), "cannot write the output"};
        }
    }
    return bytes_.get();
}

}  // namespace weft::output
