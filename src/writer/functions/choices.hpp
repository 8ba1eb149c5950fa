// What the environment says about which functions are traced. It is read once, as the library is loaded.
#pragma once

#include <atomic>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace weft::functions {

class Choices {
public:
    // It is never destroyed, since functions are called until the process has ended.
    static const Choices& instance();

    bool counts_tiny_functions() const { return counts_; }

    bool has_patterns() const { return !patterns_.empty(); }
    // The position of the last pattern that matches one of the forms of the symbol's name.
    std::optional<std::size_t> last_match(const char* symbol) const;
    bool includes(std::optional<std::size_t> match) const;
    void tell_if_nothing_matched() const;

private:
    struct Pattern {
        std::string text;
        bool includes = true;
    };

    Choices();

    bool counts_ = true;
    std::vector<Pattern> patterns_;
    mutable std::atomic<bool> has_matched_ = false;
};

}  // namespace weft::functions
