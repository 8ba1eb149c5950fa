#include "metadata/vocabulary.hpp"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "support/suggest.hpp"

namespace weft::metadata {
namespace {

// What a property means when it is not given.
constexpr std::pair<std::string_view, const char*> default_values[] = {
    {"signed", "false"},
    {"signed", "0"},
    {"byte_order", "native"},
    {"encoding", "utf-8"},
    {"encoding", "utf8"},
    {"encoding", "ascii"},
    {"encoding", "none"},
    {"id", "0"},
    {"offset", "0"},
    {"offset_s", "0"},
    {"seconds", "0"},
    {"cycles", "0"},
    {"roles", "[]"},
    {"member-classes", "[]"},
    {"extensions", "{}"},
    {"freq", "1000000000"},
    {"data-stream-class-id", "0"},
};

bool changes_nothing(std::string_view name, const std::string& value) {
    const bool is_refused_where_needed = name == "stream_id" || name == "byte-order";
    if (is_remark(name) || is_refused_where_needed) return true;
    return std::ranges::any_of(default_values, [&](const auto& known) {
        return known.first == name && strcasecmp(known.second, value.c_str()) == 0;
    });
}

bool names_type(std::string_view name) {
    return name.ends_with("field-class") || name == "member-classes" || name == "options" || name == "fields" ||
           name.ends_with("context") || name.ends_with("header");
}

bool is_abbreviation(std::string_view a, std::string_view b) {
    if (a.size() > b.size()) std::swap(a, b);
    return a.size() >= 4 && (b.starts_with(a) || b.ends_with(a));
}

std::string_view first_word(std::string_view name) { return name.substr(0, name.find_first_of("-_.")); }

}  // namespace

bool is_remark(std::string_view name) {
    constexpr std::string_view remarks[] = {"name",          "namespace",  "uid",         "uuid",
                                            "description",   "precision",  "accuracy",    "absolute",
                                            "major",         "minor",      "base",        "map",
                                            "mappings",      "flags",      "loglevel",    "media-type",
                                            "model.emf.uri", "attributes", "environment", "preferred-display-base"};
    return std::ranges::count(remarks, name) != 0;
}

Error given_twice(std::string_view name, Position position) {
    return {position, fmt::format("`{}` is given twice, with different values", name), "remove one of them"};
}

std::optional<Int128> exact_integer(std::string_view spelling) {
    // `010` may be octal, and `32.000` may be thirty-two thousand.
    const bool may_be_octal = spelling.size() > 1 && spelling[0] == '0' && spelling[1] != '.';
    const bool may_be_thousands = spelling.size() > 4 && spelling[spelling.size() - 4] == '.' &&
                                  spelling.find_first_of("eE") == std::string_view::npos;
    double value = 0;
    const auto [end, error] = std::from_chars(spelling.begin(), spelling.end(), value);
    const bool is_exact =
        error == std::errc{} && end == spelling.end() && std::abs(value) < 0x1p53 && value == std::trunc(value);
    if (!is_exact || may_be_octal || may_be_thousands) return std::nullopt;
    return static_cast<std::int64_t>(value);
}

bool Vocabulary::has(std::string_view name) const { return std::ranges::count(words_, name, &Word::name) != 0; }

// A slip of the finger comes first. Then come the other language's names, such as `frequency` for `freq`, and last a
// type under any name where the object has none.
const Vocabulary::Word* Vocabulary::meant_by(const Stray& stray) const {
    Suggestion suggestion{stray.name};
    for (const Word& word : words_) suggestion.offer(word.name);
    if (!suggestion.best().empty()) return &*std::ranges::find(words_, suggestion.best(), &Word::name);

    const Word* lacking_type = nullptr;
    bool has_type = false;
    for (const Word& word : words_) {
        const bool is_type = names_type(word.name);
        has_type |= is_type && word.is_given;
        if (word.is_given || is_remark(word.name)) continue;
        if (is_abbreviation(stray.name, word.name)) return &word;
        if (!is_type && is_abbreviation(first_word(stray.name), first_word(word.name))) return &word;
        if (is_type) lacking_type = &word;
    }
    return stray.holds_type && !has_type ? lacking_type : nullptr;
}

std::string Vocabulary::excuse(const Stray& stray, Draft* type) const {
    const Word* meant = meant_by(stray);
    std::string hint = meant != nullptr ? did_you_mean(meant->name) : "";
    // Only some types take an alignment, but a tracer that gives one to another may have padded the field all the same.
    const bool aligns =
        type != nullptr && (meant != nullptr ? !meant->is_given && meant->name.find("align") != std::string_view::npos
                                             : stray.name.ends_with("alignment"));
    if (!aligns && (meant == nullptr || meant->is_given || changes_nothing(meant->name, stray.value))) return hint;

    Error error{stray.position, fmt::format("`{}` is unknown here, and may change how the data is read", stray.name),
                meant != nullptr ? hint : "put the field into a structure that has this `minimum-alignment`"};
    const std::optional<Int128> bits = aligns ? exact_integer(stray.value) : std::nullopt;
    if (!bits || *bits <= 0 || type->doubted_alignment) throw Error{error};
    type->doubted_alignment =
        std::make_shared<const DoubtedAlignment>(DoubtedAlignment{static_cast<std::uint64_t>(*bits), std::move(error)});
    return hint;
}

}  // namespace weft::metadata
