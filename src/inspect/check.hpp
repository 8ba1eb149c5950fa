#pragma once

#include <weft/reader.hpp>

#include <string>

namespace weft::inspect {

struct Verdict {
    bool passed = false;
    std::uint64_t events = 0;
    std::string report;  // what other readers would make of the traces, and a summary
};

// Decodes all that the reader has left. The problems are then the reader's. With `strict`, a violation fails too.
Verdict check(Reader& reader, bool strict, unsigned jobs = 1);

}  // namespace weft::inspect
