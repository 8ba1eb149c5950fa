#include "metadata/diagnostics.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace weft::metadata {
namespace {

constexpr std::size_t listed_per_severity = 20;
constexpr std::size_t longest_message = 400;
constexpr std::size_t most_ignored = 500'000;  // each costs an exception, or a search for a hint

void locate(Problem& problem, std::string_view text, Position position) {
    position = std::min(position, text.size());
    const std::string_view before = text.substr(0, position);
    const std::size_t line_start = before.rfind('\n') + 1;
    problem.line = 1 + std::ranges::count(before, '\n');
    problem.column = 1 + position - line_start;

    // Generated metadata can be one very long line.
    const std::size_t from = position - std::min<std::size_t>(position - line_start, 80);
    std::string line{text.substr(from, 120)};
    line.resize(std::min(line.size(), line.find_first_of("\r\n")));
    std::ranges::replace_if(
        line, [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
    const auto characters = std::ranges::count_if(before.substr(from), [](char c) { return (c & 0xC0) != 0x80; });
    problem.excerpt = fmt::format("{:5} | {}\n      | {:{}}^", problem.line, line, "", characters);
}

}  // namespace

void Diagnostics::add(Problem problem, Position position) {
    if (problem.message.size() > longest_message) problem.message.replace(longest_message, std::string::npos, "...");
    std::size_t listed = 0;
    for (Problem& earlier : result_.problems) {
        if (earlier.severity != problem.severity) continue;
        if (earlier.message == problem.message || ++listed == listed_per_severity) {
            ++earlier.repeats;
            return;
        }
    }
    problem.file = file_name_;
    if (position != nowhere) locate(problem, result_.text, position);
    result_.problems.push_back(std::move(problem));
}

void Diagnostics::warning(Position position, std::string message, std::string hint) {
    add({.severity = Severity::warning, .message = std::move(message), .hint = std::move(hint)}, position);
}

void Diagnostics::violation(Position position, std::string message, std::string hint) {
    add({.severity = Severity::violation, .message = std::move(message), .hint = std::move(hint)}, position);
}

void Diagnostics::report(const Error& error) {
    const Problem problem{.severity = Severity::error, .message = error.message, .hint = error.hint};
    add(problem, error.position);
}

void Diagnostics::ignore(const Error& error) {
    if (++ignored_ == most_ignored) throw too_many_errors(error.position);
    violation(error.position, error.message + ", so it is ignored", error.hint);
}

void Diagnostics::report_at_byte(Severity severity, std::uint64_t byte, std::string message) {
    add({.severity = severity, .byte = byte, .message = std::move(message)}, nowhere);
}

void Budget::spend(std::size_t items, Position position) {
    if (items > left_) {
        throw Error{
            position,
            fmt::format("the metadata is over the limit of {} fields, labels and classes", limits::metadata_items),
            "a named type counts each time it is used", true};
    }
    left_ -= items;
}

Error too_many_errors(Position position) { return {position, "too many errors to go on", {}, true}; }

void check_depth(std::size_t depth, Position position) {
    if (depth > limits::nesting_depth) {
        throw Error{position, fmt::format("nesting is over the limit of {} levels", limits::nesting_depth), {}, true};
    }
}

}  // namespace weft::metadata
