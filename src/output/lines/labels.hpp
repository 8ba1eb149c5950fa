// The labels of an enumeration's value, or the flags of a bit map, as text that is made once.
#pragma once

#include <weft/field_view.hpp>

#include <functional>
#include <string>
#include <vector>

#include "output/files/buffer.hpp"
#include "reader/decode/range_index.hpp"

namespace weft::output {

class Labels {
public:
    struct Style {
        std::function<std::string(std::string_view)> spell;
        std::string none;
        std::string before_one, after_one;
        std::string before_several, between, after_several;
    };

    // `type` must have mappings.
    Labels(const FieldClass& type, Style style);

    // Looks the field's value up, and says whether it has a label.
    bool find(const FieldView& field);
    // What find() found, in the order of the labels' bytes.
    char* put(char* out, Buffer& buffer) const;

private:
    Style style_;
    std::vector<std::string_view> sorted_;
    std::vector<std::string> spelled_;  // in the same order
    reader::RangeIndex index_;
    std::vector<std::size_t> found_;
};

}  // namespace weft::output
