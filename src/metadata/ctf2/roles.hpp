// Where CTF 2's roles may stand. One that is out of place is an error if the layout of the data depends on it, and is
// otherwise a violation that leaves an ordinary field.
#pragma once

#include "metadata/draft.hpp"

namespace weft::metadata {

// Whether a field of this type takes the role, in any scope.
bool admit_role(Role role, const FieldClass& type, Position position, Diagnostics& diagnostics);

// Takes the roles that are out of place from the fields of `root`, the expansion of `draft`.
void settle_roles(Scope scope, const Draft& draft, FieldClass& root, const Schema& schema, const StreamClass& stream,
                  Diagnostics& diagnostics);

}  // namespace weft::metadata
