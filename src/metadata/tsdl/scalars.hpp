// What the attributes of TSDL's `integer`, `floating_point` and `string` mean.
#pragma once

#include "metadata/tsdl/attributes.hpp"

namespace weft::metadata {

// Fills in a draft whose kind is floating_point or, for any integer, unsigned_integer.
void describe_number(Attributes& attributes, Draft& draft, Diagnostics& diagnostics);
void check_string(Attributes& attributes);

}  // namespace weft::metadata
