#include "symbols/demangle.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <optional>

namespace weft::symbols {
namespace {

constexpr std::size_t npos = std::string_view::npos;

// Fortran's compilers write names in lower case.
bool is_fortran_name(std::string_view text) {
    return !text.empty() && text[0] >= 'a' && text[0] <= 'z' &&
           text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == npos;
}

std::optional<std::string> module_procedure(std::string_view symbol, std::string_view before, std::string_view between,
                                            std::string_view after) {
    const std::string_view copy = symbol.substr(std::min(symbol.find('.'), symbol.size()));
    symbol.remove_suffix(copy.size());
    if (symbol.size() < before.size() + after.size() || !symbol.starts_with(before) || !symbol.ends_with(after))
        return std::nullopt;
    symbol = symbol.substr(before.size(), symbol.size() - before.size() - after.size());
    const std::size_t middle = symbol.find(between);
    if (middle == npos) return std::nullopt;
    const std::string_view module = symbol.substr(0, middle), procedure = symbol.substr(middle + between.size());
    if (!is_fortran_name(module) || !is_fortran_name(procedure)) return std::nullopt;
    return std::string{module}.append("::").append(procedure).append(copy);
}

// Where the last list in parentheses opens, if only qualifiers follow it.
std::size_t find_parameters(std::string_view name) {
    const std::size_t closing = name.rfind(')');
    if (closing == npos || name.find_first_of(":}>", closing) != npos) return npos;
    for (std::size_t at = closing + 1, depth = 0; at-- > 0;) {
        if (name[at] == ')') ++depth;
        if (name[at] == '(' && --depth == 0) return at;
    }
    return npos;
}

// Only the symbol of a template has its result.
std::string_view without_result(std::string_view name) {
    if (!name.ends_with('>')) return name;
    const std::string_view head = name.substr(0, name.find("operator"));
    std::size_t start = 0;
    int depth = 0;
    for (std::size_t at = 0; at < head.size(); ++at) {
        if (head[at] == '<' || head[at] == '(' || head[at] == '{') ++depth;
        if (head[at] == '>' || head[at] == ')' || head[at] == '}') --depth;
        if (head[at] == ' ' && depth == 0) start = at + 1;
    }
    return name.substr(start);
}

std::string without_template_arguments(std::string_view name) {
    std::string text;
    int depth = 0;
    for (const char c : name) {
        if (c == '>' && depth > 0) --depth;
        if (depth == 0) text += c;
        if (c == '<' && !text.ends_with("operator<") && !text.ends_with("operator<<")) ++depth;
    }
    return depth == 0 ? text : std::string{name};
}

}  // namespace

std::string demangled(const char* symbol) {
    if (auto name = module_procedure(symbol, "__", "_MOD_", "")) return *name;
    if (auto name = module_procedure(symbol, "", "_mp_", "_")) return *name;
    if (auto name = module_procedure(symbol, "_QM", "P", "")) return *name;
    if (!std::string_view{symbol}.starts_with("_Z")) return symbol;
    const std::unique_ptr<char, void (*)(void*)> text{abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr),
                                                      std::free};
    return text ? text.get() : symbol;
}

std::string brief(std::string_view name) {
    constexpr std::size_t longest = 80;
    // glibc's mark of a name for its own use.
    if (name.starts_with("__GI_")) name.remove_prefix(5);
    name = name.substr(0, name.find(" [clone "));
    for (const std::string_view mark : {".constprop", ".isra", ".part", ".cold", ".lto_priv", ".llvm."})
        name = name.substr(0, name.find(mark, 1));
    if (is_fortran_name(name) && name.ends_with('_') && !name.ends_with("__")) name.remove_suffix(1);
    if (const std::size_t parameters = find_parameters(name); parameters != npos && parameters != 0)
        name = without_result(name.substr(0, parameters));
    std::string text{name};
    constexpr std::string_view unnamed = "(anonymous namespace)::";
    for (std::size_t at = 0; (at = text.find(unnamed, at)) != npos;) text.erase(at, unnamed.size());
    return text.size() > longest ? without_template_arguments(text) : text;
}

}  // namespace weft::symbols
