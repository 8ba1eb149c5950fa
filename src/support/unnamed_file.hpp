// Room on a disk for what is too large for memory.
#pragma once

#include <string_view>

namespace weft {

// The descriptor of a file in TMPDIR, or else /var/tmp, that no folder lists. So it goes when it is closed, however the
// process ends. `contents` is for the message of the std::system_error.
int open_unnamed_file(std::string_view contents);
// The same error, for a later call on that file.
[[noreturn]] void fail_for_unnamed_file(int error, std::string_view contents);

}  // namespace weft
