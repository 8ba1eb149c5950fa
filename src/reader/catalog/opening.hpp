// Makes a catalog: finds the traces, parses their metadata, and indexes their packets.
#pragma once

#include "reader/catalog/catalog.hpp"

namespace weft::reader {

struct Growth;

// With `growth`, each file is a lane in its own order, from its bookmark on, and a stream may have no lane.
// Throws ReadError if a source has no trace.
std::shared_ptr<const Catalog> open_catalog(const Sources& sources, const ReaderOptions& options, Growth* growth,
                                            FilePool& pool, ProblemLog& problems);

}  // namespace weft::reader
