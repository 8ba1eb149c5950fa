// How a stream ends, without reading all of it.
#pragma once

#include <weft/reader.hpp>

#include <functional>
#include <set>

namespace weft::reader {

// Visits the events of the last few packets of every stream, one stream after the other. Problems are not reported.
void visit_tails(Reader& reader, const std::function<void(const EventView&)>& visit);

// The indexes of the streams whose end may be missing.
std::set<std::size_t> unfinished_streams(const Reader& reader);

}  // namespace weft::reader
