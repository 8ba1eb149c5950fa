// Finds the names of events that differ only in a word for a begin and one for an end.
#pragma once

#include "analysis/rules/classes.hpp"

namespace weft::analysis {

struct GuessedPair {
    std::string name;  // of the span
    std::vector<const Class*> begins, ends;
};

std::vector<GuessedPair> guess_pairs(const std::vector<const Class*>& classes, const GuessWords& words);

}  // namespace weft::analysis
