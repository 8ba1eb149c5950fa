// Names of files and columns that other systems take. Windows, macOS, DuckDB and Spark all ignore letter case.
#pragma once

#include <string>
#include <string_view>

namespace weft::output {

// Equal for texts that differ only in letter case, or in bytes that are no UTF-8.
std::string without_case(std::string_view text);

// The name itself, but with %HH for what Windows cannot hold. A very long one is cut and ends in a hash.
std::string portable_file_name(std::string_view name);

// Like portable_file_name(), but different texts never give the same stem. It also escapes what a shell, a glob or a
// query engine would not take as it is. With `escapes_case`, it escapes all letters but lower-case ASCII.
std::string table_file_stem(std::string_view text, bool escapes_case);

}  // namespace weft::output
