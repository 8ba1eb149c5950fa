// `--span`, a short way to write the two rules of a span.
#pragma once

#include "analysis/rules/rule.hpp"

namespace weft::analysis {

struct Pair {
    Rule begin, end;
};

// `BEGIN,END[,name=FIELD][,key=FIELD[:FIELD]]...`. In both or neither of the events' names, one `*` stands for the
// span's name. Throws std::invalid_argument.
Pair parse_pair(std::string_view text);

}  // namespace weft::analysis
