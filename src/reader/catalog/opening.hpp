// Makes a catalog: finds the traces, parses their metadata, and indexes their packets.
#pragma once

#include "reader/catalog/catalog.hpp"

namespace weft::reader {

// With bookmarks, the traces are taken to be growing: each file is a lane in its own order, from its bookmark on.
// Throws ReadError if a path leads to no trace.
std::shared_ptr<const Catalog> open_catalog(std::span<const std::filesystem::path> roots, const ReaderOptions& options,
                                            Bookmarks* bookmarks, FilePool& pool, ProblemLog& problems);

}  // namespace weft::reader
