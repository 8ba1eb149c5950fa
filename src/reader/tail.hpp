// How a stream ends, without reading all of it.
#pragma once

#include <weft/reader.hpp>

#include <functional>

namespace weft::reader {

// Visits the events of the last few packets of every stream, one stream after the other. Problems are not reported.
void visit_tails(Reader& reader, const std::function<void(const EventView&)>& visit);

}  // namespace weft::reader
