// Whether several folders hold parts of one trace.
#pragma once

#include <weft/schema.hpp>

#include <string>

namespace weft::reader {

// Empty if the trace has no identity, so that it is never part of another.
std::string identity_of(const Schema& schema);

// Whether data written under `part` reads the same under `whole`. Tracers that bake a UUID into a program give it to
// unrelated traces, so the identity alone does not settle this.
bool extends(const Schema& whole, const Schema& part);

}  // namespace weft::reader
