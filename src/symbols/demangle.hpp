// Symbols as their programmers wrote them.
#pragma once

#include <string>
#include <string_view>

namespace weft::symbols {

// Of C++, and of the modules of GNU, Intel and LLVM Fortran, as `module::procedure`. Any other stays as it is.
std::string demangled(const char* symbol);

// A demangled name as it stands in a call path: without its result, its parameters, and the mark of a copy that the
// compiler has specialised. Long lists of template arguments become `<>`.
std::string brief(std::string_view name);

}  // namespace weft::symbols
