#include "writer/environment.hpp"

#include <dlfcn.h>
#include <fnmatch.h>
#include <weft/rank.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <sstream>

#include "system/standard_error.h"
#include "writer/messages.hpp"
#include "writer/settings.hpp"

namespace weft::writer {
namespace {

std::string trimmed(std::string_view text) {
    constexpr std::string_view blanks = " \t\r\n";
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    return std::string{text.substr(0, text.find_last_not_of(blanks) + 1)};
}

std::string lower_case(std::string text) {
    for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    return text;
}

template <class Value>
std::optional<Value> look_up(std::string_view word, std::initializer_list<std::pair<std::string_view, Value>> table) {
    for (const auto& [name, value] : table) {
        if (name == word) return value;
    }
    return std::nullopt;
}

template <class Parse>
auto parsed_variable(const char* name, std::string_view expected, Parse parse) -> decltype(parse(std::string{})) {
    const std::optional<std::string> text = variable(name);
    if (!text) return std::nullopt;
    const auto value = parse(lower_case(*text));
    if (!value) tell({name, ": \"", *text, "\" is ignored; expected ", expected});
    return value;
}

// As in coreutils: K, M, G and T, alone or with "iB", are powers of 1024, and with "B" powers of 1000.
std::optional<std::uint64_t> parse_size(const std::string& text) {
    double number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc{}) return std::nullopt;
    const std::string unit = trimmed(end);
    if (!unit.empty() && unit != "b" && unit != "bytes") {
        const std::size_t power = std::string_view{"kmgt"}.find(unit[0]);
        const auto base = look_up<double>(unit.substr(1), {{"", 1024}, {"i", 1024}, {"ib", 1024}, {"b", 1000}});
        if (power == std::string_view::npos || !base) return std::nullopt;
        number *= std::pow(*base, power + 1);
    }
    const bool is_possible = number == 0 || (number >= min_stream_bytes && number < 0x1p63);
    return is_possible ? std::optional{static_cast<std::uint64_t>(number)} : std::nullopt;
}

std::optional<int> parse_level(const std::string& text) {
    if (const auto number = natural_number(text)) return number;
    return look_up<int>(text, {{"off", -1},
                               {"none", -1},
                               {"emergency", WEFT_LEVEL_EMERGENCY},
                               {"emerg", WEFT_LEVEL_EMERGENCY},
                               {"alert", WEFT_LEVEL_ALERT},
                               {"critical", WEFT_LEVEL_CRITICAL},
                               {"crit", WEFT_LEVEL_CRITICAL},
                               {"error", WEFT_LEVEL_ERROR},
                               {"err", WEFT_LEVEL_ERROR},
                               {"warning", WEFT_LEVEL_WARNING},
                               {"warn", WEFT_LEVEL_WARNING},
                               {"notice", WEFT_LEVEL_NOTICE},
                               {"info", WEFT_LEVEL_INFO},
                               {"debug", WEFT_LEVEL_DEBUG},
                               {"all", WEFT_LEVEL_DEBUG}});
}

// Null if that library is not loaded.
const weft_file_identity* standard_error_of_mpi_library() {
    const void* pointer = dlsym(RTLD_DEFAULT, "weft_mpi_standard_error");
    return pointer != nullptr ? *static_cast<const weft_file_identity* const*>(pointer) : nullptr;
}

}  // namespace

std::optional<std::string> variable(const char* name) {
    const char* value = secure_getenv(name);
    std::string text = trimmed(value == nullptr ? "" : value);
    return text.empty() ? std::nullopt : std::optional{std::move(text)};
}

std::optional<std::int32_t> natural_number(std::string_view text) {
    std::int32_t number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    return error == std::errc{} && end == text.end() && number >= 0 ? std::optional{number} : std::nullopt;
}

bool is_recorded() { return standard_error_of_mpi_library() != nullptr && folder_from_environment(); }
bool has_mpi() { return dlsym(RTLD_DEFAULT, "PMPI_Comm_rank") != nullptr; }

std::optional<std::string> folder_from_environment() { return variable("WEFT_FOLDER"); }
std::optional<std::string> run_from_environment() { return variable("WEFT_RUN"); }

std::optional<std::uint64_t> max_stream_bytes_from_environment() {
    return parsed_variable("WEFT_MAX_SIZE", "a size such as 64M or 1.5 GiB, of 16K or more", parse_size);
}

std::optional<weft_when_full> when_full_from_environment() {
    return parsed_variable("WEFT_WHEN_FULL", "drop or overwrite", [](const std::string& word) {
        return look_up<weft_when_full>(
            word,
            {{"drop", WEFT_WHEN_FULL_DROP}, {"discard", WEFT_WHEN_FULL_DROP}, {"overwrite", WEFT_WHEN_FULL_OVERWRITE}});
    });
}

std::optional<weft_buffering> buffering_from_environment() {
    return parsed_variable("WEFT_BUFFERING", "automatic, mapped or buffered", [](const std::string& word) {
        return look_up<weft_buffering>(word, {{"automatic", WEFT_BUFFERING_AUTOMATIC},
                                              {"auto", WEFT_BUFFERING_AUTOMATIC},
                                              {"mapped", WEFT_BUFFERING_MAPPED},
                                              {"buffered", WEFT_BUFFERING_BUFFERED}});
    });
}

EventFilter::EventFilter() {
    max_level_ = parsed_variable("WEFT_LEVEL", "off, emergency, alert, critical, error, warning, notice, info or debug",
                                 parse_level)
                     .value_or(max_level_);
    std::istringstream list{variable("WEFT_EVENTS").value_or("")};
    for (std::string item; std::getline(list, item, ',');) {
        item = trimmed(item);
        const bool disables = item.starts_with('-') || item.starts_with('!');
        if (!item.empty()) rules_.push_back({disables ? trimmed(item.substr(1)) : item, !disables});
    }
}

bool EventFilter::allows(const std::string& name, int level) {
    bool allowed = rules_.empty() || !rules_[0].enables;
    for (const Rule& rule : rules_) {
        if (fnmatch(rule.pattern.c_str(), name.c_str(), FNM_CASEFOLD) != 0) continue;
        allowed = rule.enables;
        has_matched_ = true;
    }
    return allowed && level <= max_level_;
}

void EventFilter::tell_if_nothing_matched() const {
    if (rules_.empty() || has_matched_) return;
    tell({"WEFT_EVENTS: no event matches \"", rules_[0].pattern, "\"; expected patterns such as \"mpi:*, -mpi:test\""});
}

}  // namespace weft::writer

void weft_adopt_standard_error() {
    if (const weft_file_identity* first = weft::writer::standard_error_of_mpi_library())
        weft_first_standard_error = *first;
}
