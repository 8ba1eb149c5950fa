// The little that function tracing reads of object files. It cannot have libdw, which programs would then need.
#pragma once

#include <link.h>

#include <cstdint>
#include <functional>
#include <string>

namespace weft::functions {

// In lower-case hexadecimal; empty if there is none.
std::string build_id_of(const dl_phdr_info& loaded);

// Gives the name of each function in the file's symbol tables, and its address in the file's own terms. A file that
// cannot be read has none.
void visit_functions(const char* path, const std::function<void(const char* symbol, std::uintptr_t address)>& visit);

}  // namespace weft::functions
