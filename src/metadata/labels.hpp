// Collects the labels of an enumeration, or the flags of a bit map.
#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "metadata/diagnostics.hpp"

namespace weft::metadata {

class LabelSet {
public:
    // `type` is an integer or a bit array.
    LabelSet(const FieldClass& type, Diagnostics& diagnostics);

    // What the type cannot hold of the range is a violation, and is left out. A label may come several times.
    void add(std::string label, Range range, Position position);
    std::shared_ptr<const std::vector<Mapping>> take();

private:
    Range fitting_;
    bool are_flags_;
    Diagnostics& diagnostics_;
    std::vector<Mapping> mappings_;
    std::unordered_map<std::string, std::size_t> indexes_;
};

}  // namespace weft::metadata
