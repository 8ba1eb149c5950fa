#pragma once

#include <string>
#include <string_view>

namespace weft {

// Finds, among the names offered to it, the one that a mistyped name most likely meant.
class Suggestion {
public:
    explicit Suggestion(std::string_view typed)
        : typed_(typed), distance_(1 + std::max<std::size_t>(1, typed.size() / 3)) {}

    void offer(std::string_view name);
    // Both are empty if nothing offered was close.
    const std::string& best() const { return best_; }
    std::string hint() const;

private:
    std::string_view typed_;
    std::string best_;
    std::size_t distance_;
    std::size_t offers_left_ = 2000;  // a hint is not worth a long search
};

std::string did_you_mean(std::string_view name);

// "MESSAGE; HINT", or the message alone if the hint is empty.
inline std::string with_hint(const std::string& message, const std::string& hint) {
    return hint.empty() ? message : message + "; " + hint;
}

}  // namespace weft
