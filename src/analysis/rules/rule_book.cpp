#include "analysis/rules/rule_book.hpp"

#include <fmt/core.h>

#include <fstream>
#include <map>

#include "analysis/rules/classes.hpp"
#include "support/glob.hpp"
#include "support/suggest.hpp"

namespace weft::analysis {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_file_bytes = 1 << 20;

[[noreturn]] void refuse_unreadable(const std::string& path, std::error_code error) {
    throw std::invalid_argument{fmt::format("{}: cannot read the rules: {}", path, error.message())};
}

RuleFile parse_users_file(std::string text, const std::string& path) {
    if (text.size() > most_file_bytes) throw std::invalid_argument{path + ": a rule file has at most 1 MiB"};
    RuleFile rules = parse_rule_file(text, path);
    rules.path = path;
    rules.text = std::move(text);
    return rules;
}

// It may be a pipe.
RuleFile read_rule_file(const fs::path& path) {
    std::ifstream file{path, std::ios::binary};
    std::string text(most_file_bytes + 1, '\0');
    if (file) file.read(text.data(), std::ssize(text));
    if (!file && !file.eof()) refuse_unreadable(path, {errno, std::generic_category()});
    return parse_users_file(text.substr(0, file.gcount()), path);
}

RuleFile read_rule_file(const reader::File& file) {
    try {
        return parse_users_file(reader::read_start(file, most_file_bytes + 1), file.path);
    } catch (const std::system_error& error) {
        refuse_unreadable(file.path, error.code());
    }
}

// From the trace's folder up to the one that was given.
std::vector<reader::File> hidden_files(const reader::TraceFolder& folder) {
    std::vector<reader::File> files;
    const auto add_those_in = [&](const fs::path& parent) {
        for (std::size_t number = 1; const auto file = folder.source->find(parent / hidden_rule_file(number)); ++number)
            files.push_back(*file);
    };
    fs::path above = folder.path;
    add_those_in(above);
    for (fs::path rest = folder.subfolder; rest.has_filename(); rest = rest.parent_path())
        add_those_in(above = above.parent_path());
    return files;
}

bool has_entry(const reader::Origin& origin, const std::string& name, const std::string& glob) {
    if (const auto* text = origin.find<std::string>(name)) return matches(glob, *text);
    const auto* number = origin.find<Int128>(name);
    return number != nullptr && matches(glob, fmt::format("{}", *number));
}

bool is_own_tracer(const Tracer& tracer, const reader::Origin& origin, const Classes& classes) {
    return tracer.signs.empty() || std::ranges::any_of(tracer.signs, [&](const Tracer::Sign& sign) {
               return std::ranges::all_of(
                          sign.environment,
                          [&](const auto& entry) { return has_entry(origin, entry.first, entry.second); }) &&
                      std::ranges::all_of(sign.events, [&](const std::string& event) { return classes.has(event); });
           });
}

// None if the file does not apply.
std::optional<bool> relation(const Tracer& tracer, const reader::Origin& origin, const Classes& classes) {
    if (is_own_tracer(tracer, origin, classes)) return true;
    const auto is_declared = [&](const std::string& event) { return classes.has(event); };
    return std::ranges::any_of(tracer.imitated_by, is_declared) ? std::optional{false} : std::nullopt;
}

}  // namespace

RuleBook::RuleBook(const reader::Catalog& catalog, std::span<const fs::path> given, reader::ProblemLog& problems)
    : by_origin_(catalog.origins.all.size()), by_trace_(catalog.traces.size()) {
    for (const fs::path& path : given) users_files_.push_back(read_rule_file(path));
    std::map<std::string, const RuleFile*> hidden;
    const auto hidden_file = [&](const reader::File& file) {
        const auto [entry, is_new] = hidden.try_emplace(file.path);
        try {
            if (is_new) entry->second = &users_files_.emplace_back(read_rule_file(file));
        } catch (const std::invalid_argument& error) {
            problems.add(Severity::error, Cause::rules, error.what(), "the file is ignored");
        }
        return entry->second;
    };

    std::optional<Classes> classes;
    for (std::size_t i = 0; i < by_origin_.size(); ++i) {
        const reader::Origin& origin = catalog.origins.all[i];
        const reader::Catalog::Trace& trace = catalog.traces[origin.trace_index];
        std::vector<Use>& all = by_trace_[origin.trace_index];
        if (all.empty()) classes.emplace(*trace.plan);
        std::vector<const RuleFile*> candidates;
        for (std::size_t k = 0; k < given.size(); ++k) candidates.push_back(&users_files_[k]);
        for (const reader::TraceFolder* folder : trace.folders) {
            for (const reader::File& found : hidden_files(*folder)) {
                const RuleFile* file = hidden_file(found);
                if (file != nullptr && std::ranges::count(candidates, file) == 0) candidates.push_back(file);
            }
        }
        for (const RuleFile* file : candidates) {
            if (const auto is_own = relation(file->tracer, origin, *classes)) by_origin_[i].push_back({file, *is_own});
        }
        for (const BuiltInFile& file : built_in_files()) {
            if (const auto is_own = relation(file.tracer(), origin, *classes))
                by_origin_[i].push_back({&file.rules(), *is_own});
        }
        for (const Use& use : by_origin_[i]) {
            const auto known = std::ranges::find(all, use.file, &Use::file);
            (known != all.end() ? *known : all.emplace_back(use)).is_own_tracer |= use.is_own_tracer;
        }
        std::stable_partition(all.begin(), all.end(), [](const Use& use) { return !use.file->is_general(); });
    }
    for (std::size_t k = 0; k < users_files_.size() && !catalog.traces.empty(); ++k)
        check_fit(users_files_[k], catalog, k < given.size(), problems);
}

// A file may serve traces that lack some of its events. A field that no such event has can only be a slip.
void RuleBook::check_fit(const RuleFile& file, const reader::Catalog& catalog, bool is_given,
                         reader::ProblemLog& problems) const {
    Classes classes;
    for (std::size_t i = 0; i < by_trace_.size(); ++i) {
        if (std::ranges::count(by_trace_[i], &file, &Use::file) != 0) classes.add(*catalog.traces[i].plan);
    }
    const auto complain = [&](Severity severity, std::uint32_t line, const std::string& what, const std::string& hint) {
        const std::string message = fmt::format("{}:{}: {}", file.path, line, what);
        if (severity == Severity::error && is_given) throw std::invalid_argument{with_hint(message, hint)};
        problems.add(severity, Cause::rules, message, hint);
    };
    if (classes.all().empty())
        return complain(Severity::warning, file.tracer.line, "no trace is of this tracer", "see its `when`");
    for (const Rule& rule : file.rules) {
        for (const std::vector<std::string>* events : {&rule.events, &rule.ended_by}) {
            const Class* misfit = nullptr;
            std::string lacking;
            bool fits = false;
            classes.visit(*events, [&](const Class& type, std::string_view stem) {
                const Compiled compiled = compile(events == &rule.events ? rule : end_of(rule), type, stem);
                fits |= compiled.fits();
                if (misfit != nullptr || compiled.fits()) return;
                misfit = &type;
                lacking = compiled.lacking_field.empty() ? compiled.lacking_name_field : compiled.lacking_field;
            });
            if (fits || events->empty()) continue;
            if (misfit != nullptr) {
                complain(
                    Severity::error, rule.line,
                    fmt::format("event `{}` has no field `{}` of a type that suits this rule", misfit->name(), lacking),
                    misfit->field_hint(lacking));
            } else {
                complain(Severity::warning, rule.line, fmt::format("no event is named `{}`", events->front()),
                         classes.name_hint(events->front()));
            }
        }
    }
    for (std::size_t i = 0; i < context_count; ++i) {
        const auto is_there = [&](const std::string& name) {
            return std::ranges::any_of(classes.all(), [&](const Class& type) {
                return fits_context(static_cast<Context>(i), type.context(name, file.has_contexts_in_payload));
            });
        };
        const std::vector<std::string>& names = file.contexts[i];
        if (!names.empty() && std::ranges::none_of(names, is_there))
            complain(Severity::error, file.context_lines[i],
                     fmt::format("no event has a field `{}` of a type that suits this context", names.front()),
                     classes.field_hint(names.front()));
    }
}

std::string hidden_rule_file(std::size_t number) {
    return number == 1 ? ".weft-rules.toml" : fmt::format(".weft-rules-{}.toml", number);
}

void use_rules(reader::Pass& pass, std::span<const fs::path> given) {
    pass.set_rules(std::make_shared<const RuleBook>(pass.catalog(), given, pass.problems()));
}

const RuleBook& rules_of(reader::Pass& pass) {
    if (pass.rules() == nullptr) use_rules(pass, {});
    return *pass.rules();
}

}  // namespace weft::analysis
