// The classes that numbers have in a copy.
#pragma once

#include <weft/schema.hpp>

#include "output/ctf/lowering.hpp"

namespace weft::output::ctf {

FieldClass unsigned_integer(unsigned size_bytes);
FieldClass terminated_text();

// The next of 8, 16, 32 and 64 bits, which all readers take; text for what has no such form.
FieldClass lower_number(const FieldClass& original, const Dialect& dialect, Recipe& recipe);

// The parts of the ranges that an integer of this class can hold, and that the dialect's readers take.
std::vector<Range> clipped(std::vector<Range> ranges, const FieldClass& integer, const Dialect& dialect);

}  // namespace weft::output::ctf
