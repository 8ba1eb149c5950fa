#include "analysis/rules/pair.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "reader/select/selection_text.hpp"

namespace weft::analysis {
namespace {

// `started` and `completed` make `started..completed`, and `io_begin` and `io_end` make `io`.
std::string default_name(const std::string& begin, const std::string& end) {
    const auto differs = std::ranges::mismatch(begin, end).in1;
    const std::size_t cut = std::string_view{begin.begin(), differs}.find_last_of("_:.- ");
    return cut != std::string_view::npos && cut != 0 && begin[cut] != ':' ? begin.substr(0, cut) : begin + ".." + end;
}

}  // namespace

Pair parse_pair(std::string_view text) {
    const auto refusal = [&](std::string_view cause) {
        return std::invalid_argument{fmt::format("`{}` is not a pair of events: {}", text, cause)};
    };
    const std::vector<std::string> items = reader::split_at_commas(text);
    constexpr std::string_view form = "write `BEGIN,END[,name=FIELD][,key=FIELD]`";
    if (items.size() < 2) throw refusal(form);
    const auto stars = std::ranges::count(items[0], '*');
    if (stars > 1 || stars != std::ranges::count(items[1], '*')) throw refusal("give each name one `*`, or neither");

    Pair pair;
    pair.begin.events = {items[0]};
    pair.end.events = {items[1]};
    pair.end.action = Action::end;
    pair.begin.kind = pair.end.kind = SpanKind::pair;
    std::string name_field;
    for (std::size_t i = 2; i < items.size(); ++i) {
        const std::string value = items[i].substr(items[i].find('=') + 1);
        if (items[i].starts_with("name=") && !value.empty()) {
            name_field = value;
        } else if (items[i].starts_with("key=") && !value.empty() && value.front() != ':' && value.back() != ':') {
            pair.begin.keys.push_back(value.substr(0, value.find(':')));
            pair.end.keys.push_back(value.substr(value.find(':') + 1));
        } else {
            throw refusal(form);
        }
    }
    Template name;
    if (stars != 0) name.push_back({.has_stem = true});
    if (!name_field.empty()) name.push_back({name.empty() ? "" : " ", {name_field}});
    if (name.empty()) name.push_back({default_name(items[0], items[1])});
    pair.begin.names = pair.end.names = {name};
    return pair;
}

}  // namespace weft::analysis
