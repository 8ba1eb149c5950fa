// A zip or tar archive as a source. Its traces are read as if from the folder that unpacking it would give.
#pragma once

#include "reader/source/source.hpp"

namespace weft::reader {

// Null if the file is no archive. `-` is standard input. Throws ReadError if it cannot be read or is past a limit.
std::shared_ptr<Source> open_archive(const std::filesystem::path& path, const FilePool::OnRead& on_read);

}  // namespace weft::reader
