#include "producers.hpp"

namespace weft::cli {

void declare_import(CLI::App&, Producer&) {}

}  // namespace weft::cli
