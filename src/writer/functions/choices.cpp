#include "writer/functions/choices.hpp"

#include <fnmatch.h>
#include <strings.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "symbols/demangle.hpp"
#include "system/standard_error.h"

namespace weft::functions {
namespace {

std::string_view trimmed(std::string_view text) {
    constexpr std::string_view blanks = " \t\r\n";
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::string variable(const char* name) {
    const char* value = secure_getenv(name);
    return std::string{trimmed(value != nullptr ? value : "")};
}

void tell(const std::string& message) {
    if (weft_may_tell()) dprintf(STDERR_FILENO, "weft: %s\n", message.c_str());
}

}  // namespace

const Choices& Choices::instance() {
    static const Choices* const choices = new Choices;
    return *choices;
}

Choices::Choices() {
    weft_note_standard_error();
    const std::string counting = variable("WEFT_FUNCTION_COUNTING");
    counts_ = strcasecmp(counting.c_str(), "off") != 0;
    if (counts_ && !counting.empty() && strcasecmp(counting.c_str(), "on") != 0)
        tell("WEFT_FUNCTION_COUNTING: \"" + counting + "\" is ignored; expected on or off");

    const std::string list = variable("WEFT_FUNCTION_NAMES");
    for (std::size_t start = 0, end = 0; start < list.size(); start = end + 1) {
        end = std::min(list.find(',', start), list.size());
        const std::string_view item = trimmed(std::string_view{list}.substr(start, end - start));
        const bool excludes = item.starts_with('-') || item.starts_with('!');
        if (!item.empty()) patterns_.push_back({std::string{trimmed(item.substr(excludes ? 1 : 0))}, !excludes});
    }
}

std::optional<std::size_t> Choices::last_match(const char* symbol) const {
    const std::string whole = symbols::demangled(symbol), brief = symbols::brief(whole);
    for (std::size_t index = patterns_.size(); index-- > 0;) {
        const char* pattern = patterns_[index].text.c_str();
        if (fnmatch(pattern, brief.c_str(), FNM_CASEFOLD) != 0 && fnmatch(pattern, whole.c_str(), FNM_CASEFOLD) != 0)
            continue;
        has_matched_ = true;
        return index;
    }
    return std::nullopt;
}

bool Choices::includes(std::optional<std::size_t> match) const {
    return match ? patterns_[*match].includes : patterns_.empty() || !patterns_[0].includes;
}

void Choices::tell_if_nothing_matched() const {
    if (patterns_.empty() || has_matched_) return;
    tell("WEFT_FUNCTION_NAMES: no function matches \"" + patterns_[0].text +
         R"("; expected patterns such as "solve*, -std::*", and a program that is not stripped)");
}

}  // namespace weft::functions
