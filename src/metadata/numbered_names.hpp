// Turns the enumerations that Weft's writer has marked into the strings that they stand for, so that no later layer
// tells them from other strings.
#pragma once

#include <weft/schema.hpp>

#include <map>
#include <memory>

namespace weft::metadata {

class NameFinder {
public:
    // For a payload that is complete, so that it is known which fields are lengths or selectors. Those stay numbers.
    void find_in(FieldClass& type);

private:
    // A named type may be used many times. Null for labels that lack the mark.
    std::map<std::shared_ptr<const std::vector<Mapping>>, std::shared_ptr<const NumberedNames>> known_;
};

}  // namespace weft::metadata
