// Short phrases for people.
#pragma once

#include <weft/field_view.hpp>

#include <string>
#include <string_view>

#include "support/count_text.hpp"

namespace weft::inspect {

std::string size_text(std::uint64_t bytes);

// `u32`, `string[16]`, `{ n: u8, values: i32[n] }`
std::string type_text(const FieldClass& type);
// The value of a field that has no parts, shortened if it is long.
std::string value_text(const FieldView& field);

}  // namespace weft::inspect
