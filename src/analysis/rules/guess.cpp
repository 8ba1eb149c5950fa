#include "analysis/rules/guess.hpp"

#include <map>
#include <set>

namespace weft::analysis {
namespace {

bool is_upper(char letter) { return letter >= 'A' && letter <= 'Z'; }
bool is_lower(char letter) { return letter >= 'a' && letter <= 'z'; }
bool is_separator(char letter) { return std::string_view{"_.:-/ "}.find(letter) != std::string_view::npos; }

// `GCStart_V1` has GC, Start and V1. They point into the name.
std::vector<std::string_view> words_of(std::string_view name) {
    std::vector<std::string_view> words;
    for (std::size_t start = 0, at = 0; at <= name.size(); ++at) {
        const bool is_gap = at == name.size() || is_separator(name[at]);
        const bool is_hump = !is_gap && at > start && is_upper(name[at]) &&
                             (!is_upper(name[at - 1]) || (at + 1 < name.size() && is_lower(name[at + 1])));
        if (!is_gap && !is_hump) continue;
        if (at > start) words.push_back(name.substr(start, at - start));
        start = is_gap ? at + 1 : at;
    }
    return words;
}

bool is_among(const std::vector<std::string>& words, std::string_view word) {
    const auto lowered = [](char letter) { return is_upper(letter) ? static_cast<char>(letter - 'A' + 'a') : letter; };
    return std::ranges::any_of(
        words, [&](const std::string& known) { return std::ranges::equal(known, word, {}, lowered, lowered); });
}

std::string joined(std::string_view before, std::string_view after) {
    if (!after.empty() && is_separator(after.front()) && (before.empty() || is_separator(before.back())))
        after.remove_prefix(1);
    while (after.empty() && !before.empty() && is_separator(before.back())) before.remove_suffix(1);
    return std::string{before}.append(after);
}

}  // namespace

// Of several such words in a name the last counts, as in `start_motor_begin`, unless only another has a partner.
std::vector<GuessedPair> guess_pairs(const std::vector<const Class*>& classes, const GuessWords& words) {
    // By the length of what follows the word, by that, and by what precedes it.
    std::map<std::tuple<std::size_t, std::string_view, std::string_view>, GuessedPair> candidates;
    for (const Class* type : classes) {
        const std::string_view name = type->name();
        for (const std::string_view word : words_of(name)) {
            const bool begins = is_among(words.begin, word);
            if (!begins && !is_among(words.end, word)) continue;
            const std::string_view before{name.begin(), word.begin()}, after{word.end(), name.end()};
            GuessedPair& pair = candidates[{after.size(), after, before}];
            (begins ? pair.begins : pair.ends).push_back(type);
            pair.name = joined(before, after);
        }
    }
    std::vector<GuessedPair> pairs;
    std::set<const Class*> taken;
    for (auto& [key, pair] : candidates) {
        for (auto* own : {&pair.begins, &pair.ends})
            std::erase_if(*own, [&](const Class* type) { return taken.contains(type); });
        if (pair.begins.empty() || pair.ends.empty()) continue;
        for (const auto* own : {&pair.begins, &pair.ends}) taken.insert(own->begin(), own->end());
        if (pair.name.empty()) pair.name = pair.begins[0]->name() + ".." + pair.ends[0]->name();
        pairs.push_back(std::move(pair));
    }
    std::ranges::stable_sort(pairs, {}, &GuessedPair::name);
    return pairs;
}

}  // namespace weft::analysis
