// Decides between the next events of two cursors when their keys are equal.
#pragma once

#include <weft/reader.hpp>

#include <compare>
#include <vector>

#include "reader/catalog/catalog.hpp"
#include "reader/decode/cursor.hpp"

namespace weft::reader {

class TieBreaker {
public:
    // Throws std::out_of_range for a field that no class has.
    TieBreaker(const Catalog& catalog, const std::vector<TieBreak>& tie_breaks);

    // Puts lanes in the order that decides what the events themselves leave equal.
    void rank(std::vector<const Lane*>& lanes) const;
    // Whether the rank alone decides between these lanes: no rule looks at events, and keys are exact.
    bool rank_decides(const std::vector<const Lane*>& lanes) const;

    // `equivalent` leaves it to the rank.
    std::weak_ordering compare(Cursor& a, Cursor& b);

private:
    struct Rule {
        TieBreak::By by;
        FieldHandle field;
        std::vector<std::size_t> place_by_class;  // 0 for a class that is not listed
        TieBreak::Comparator goes_first;
    };

    std::vector<Rule> rules_;
    bool by_file_ = false;
    Tape tape_a_, tape_b_;
};

}  // namespace weft::reader
