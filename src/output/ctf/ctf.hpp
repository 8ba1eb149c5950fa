// A copy of the selected events as a CTF trace that breaks no rule.
#pragma once

#include <memory>
#include <vector>

#include "analysis/rules/pair.hpp"
#include "output/files/folder.hpp"
#include "output/format.hpp"

namespace weft::output {

struct CtfOptions {
    enum class Purpose : std::uint8_t {
        fidelity,       // every value as it was, in one trace
        repair,         // what every reader opens
        trace_compass,  // and what Trace Compass shows right
    };

    CtfVersion version = CtfVersion::ctf1_8;
    Purpose purpose = Purpose::fidelity;
    std::vector<analysis::Pair> pairs;  // for the flame chart
    unsigned jobs = 1;
};

std::unique_ptr<Format> make_ctf_format(Folder& folder, CtfOptions options);

}  // namespace weft::output
