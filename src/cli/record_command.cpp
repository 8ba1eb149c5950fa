#include "producers.hpp"

namespace weft::cli {

void declare_record(CLI::App&, Producer&) {}

}  // namespace weft::cli
