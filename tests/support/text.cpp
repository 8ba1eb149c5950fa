#include "support/text.hpp"

#include <sstream>
#include <stdexcept>

namespace weft::test {

Lines lines_of(const std::string& text) {
    Lines lines;
    std::istringstream stream{text};
    for (std::string line; std::getline(stream, line);) lines.push_back(line);
    return lines;
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
    for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
        text.replace(at, from.size(), to);
    return text;
}

std::uint64_t number_after(const std::string& text, const std::string& label) {
    const std::size_t at = text.find(label);
    if (at == std::string::npos) throw std::runtime_error{"no `" + label + "` in: " + text};
    return std::stoull(text.substr(at + label.size()));
}

}  // namespace weft::test
