#pragma once

#include <weft/problem.hpp>

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace weft::reader {

using ErrorPlaces = std::vector<std::pair<std::string, std::uint64_t>>;  // files and bytes

// Collects problems, and counts repeats instead of listing them, so that its size is bounded whatever the trace holds.
class ProblemLog {
public:
    void add(Problem problem);
    void add(Severity severity, Cause cause, const std::string& file, std::optional<std::uint64_t> byte,
             std::string message, std::string hint = {}) {
        add({.severity = severity,
             .cause = cause,
             .file = file,
             .byte = byte,
             .message = std::move(message),
             .hint = std::move(hint)});
    }

    // For one that is not in any one file.
    void add(Severity severity, Cause cause, std::string message, std::string hint = {}) {
        add(severity, cause, {}, std::nullopt, std::move(message), std::move(hint));
    }

    // From now on problems go there instead.
    void divert(std::function<void(Problem)> receiver) { receiver_ = std::move(receiver); }

    const std::vector<Problem>& problems() const { return problems_; }
    bool has_errors() const { return has_errors_; }

    // The file and byte of each error that has them, whether it is listed or only counted, up to this many.
    static constexpr std::size_t most_error_places = 100'000;
    const ErrorPlaces& error_places() const { return error_places_; }

private:
    std::vector<Problem> problems_;
    std::map<std::pair<Severity, Cause>, std::vector<std::size_t>> listed_;  // indexes into problems_
    ErrorPlaces error_places_;
    bool has_errors_ = false;
    std::function<void(Problem)> receiver_;
};

// Text from a trace, with its control characters spelled out so that a terminal only shows it.
std::string printable(std::string_view text);

// One line to standard error.
void tell(std::string_view message);
void show(const Problem& problem, bool strict = false);

}  // namespace weft::reader
