#include "reader/problem_log.hpp"

#include <fmt/core.h>

#include <cstdio>

namespace weft {
namespace reader {
namespace {

// Each error is a place where something was lost, while a rule that is bent in many places needs saying once.
std::size_t most_listed(const Problem& problem) {
    if (problem.cause == Cause::metadata) return 40;
    if (problem.severity == Severity::error) return 20;
    return problem.severity == Severity::warning || problem.cause == Cause::stray_file ? 8 : 1;
}

}  // namespace

void ProblemLog::add(Problem problem) {
    if (receiver_) return receiver_(std::move(problem));
    has_errors_ |= problem.severity == Severity::error;
    if (problem.severity == Severity::error && problem.byte && error_places_.size() < most_error_places)
        error_places_.emplace_back(problem.file, *problem.byte);
    std::vector<std::size_t>& listed = listed_[{problem.severity, problem.cause}];
    for (const std::size_t index : listed) {
        Problem& earlier = problems_[index];
        if (earlier.message != problem.message || earlier.line != problem.line || earlier.byte != problem.byte)
            continue;
        if (earlier.file == problem.file) return;  // met again after a seek
        if (problem.severity != Severity::error && problem.line != 0) {
            earlier.repeats += 1 + problem.repeats;  // the same metadata in another folder
            return;
        }
    }
    if (listed.size() == most_listed(problem)) {
        problems_[listed.back()].repeats += 1 + problem.repeats;
        return;
    }
    listed.push_back(problems_.size());
    problems_.push_back(std::move(problem));
}

std::string printable(std::string_view text) {
    std::string shown;
    for (std::size_t i = 0; i < text.size(); ++i) {
        const auto byte = static_cast<unsigned char>(text[i]);
        const bool is_c1 = byte == 0xC2 && i + 1 < text.size() && (text[i + 1] & 0xE0) == 0x80;
        if (is_c1) {
            shown += fmt::format("\\u{:04x}", static_cast<unsigned char>(text[++i]));
        } else if (byte < ' ' || byte == 0x7F) {
            shown += fmt::format("\\x{:02x}", byte);
        } else {
            shown += text[i];
        }
    }
    return shown;
}

void tell(std::string_view message) { std::fprintf(stderr, "weft: %s\n", printable(message).c_str()); }

void show(const Problem& problem, bool strict) { std::fputs((to_string(problem, strict) + '\n').c_str(), stderr); }

}  // namespace reader

std::string to_string(const Problem& problem, bool strict) {
    std::string line = problem.file;
    if (problem.line != 0) line += fmt::format(":{}:{}", problem.line, problem.column);
    if (problem.byte) line += fmt::format(": byte {}", *problem.byte);
    line += fmt::format("{}: {}: {}", line.empty() ? "weft" : "", is_error(problem, strict) ? "error" : "warning",
                        problem.message);
    if (!problem.hint.empty()) line += "; " + problem.hint;
    if (problem.repeats != 0) line += fmt::format(" (and {} more like it)", problem.repeats);
    line = reader::printable(line);
    if (const std::size_t split = problem.excerpt.find('\n'); split != std::string::npos) {
        line += "\n" + reader::printable(problem.excerpt.substr(0, split)) + problem.excerpt.substr(split);
    }
    return line;
}

}  // namespace weft
