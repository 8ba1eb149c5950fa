// Which rule files apply to each trace: the user's, those that travel with the trace, and the built-in ones.
#pragma once

#include <deque>
#include <filesystem>

#include "analysis/rules/rule.hpp"
#include "reader/pass.hpp"

namespace weft::analysis {

// The names of those in one folder, from 1 up. Only a merged copy has more than one.
std::string hidden_rule_file(std::size_t number);

class RuleBook {
public:
    struct Use {
        const RuleFile* file = nullptr;
        bool is_own_tracer = true;  // otherwise the trace only imitates its events
    };

    // Throws std::invalid_argument for a mistake in one of `given`. Those in hidden files go to `problems`.
    RuleBook(const reader::Catalog& catalog, std::span<const std::filesystem::path> given,
             reader::ProblemLog& problems);

    // In order of precedence. In a merged copy, a trace has the rule files of all its origins.
    const std::vector<Use>& of_origin(std::size_t origin) const { return by_origin_[origin]; }
    const std::vector<Use>& of_trace(std::size_t trace_index) const { return by_trace_[trace_index]; }

private:
    void check_fit(const RuleFile& file, const reader::Catalog& catalog, bool is_given,
                   reader::ProblemLog& problems) const;

    std::deque<RuleFile> users_files_;
    std::vector<std::vector<Use>> by_origin_, by_trace_;
};

// For this pass, and for those that are made of it later.
void use_rules(reader::Pass& pass, std::span<const std::filesystem::path> given);
// Without use_rules(), those that need no option. It lasts as long as the pass.
const RuleBook& rules_of(reader::Pass& pass);

}  // namespace weft::analysis
