#include "reader/select/filter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <stdexcept>

#include "support/suggest.hpp"

namespace weft::reader {
namespace {

using detail::Node;
using Kind = Expression::Kind;

// What an expression can ask about an event besides its fields.
struct Fact {
    std::string_view path;
    ValueSource::From from;  // the event's name is a constant of its class
    bool is_text;

    bool is_name() const { return from == ValueSource::From::constant; }
    bool is_of_owner() const { return from >= ValueSource::From::thread_id; }
};

constexpr Fact facts[] = {
    {"event", ValueSource::From::constant, true},
    {"name", ValueSource::From::constant, true},
    {"event.name", ValueSource::From::constant, true},
    {"ns", ValueSource::From::ns, false},
    {"event.ns", ValueSource::From::ns, false},
    {"stream", ValueSource::From::stream, false},
    {"event.stream", ValueSource::From::stream, false},
    {"file", ValueSource::From::file, true},
    {"event.file", ValueSource::From::file, true},
    {"thread.id", ValueSource::From::thread_id, false},
    {"thread.name", ValueSource::From::thread_name, true},
    {"process.id", ValueSource::From::process_id, false},
    {"host", ValueSource::From::host, true},
};

// Null if there is none.
const Fact* fact_named(std::string_view path) {
    const Fact* const found = std::ranges::find(facts, path, &Fact::path);
    return found != std::end(facts) ? found : nullptr;
}

// Looks for the mistakes in an expression that would otherwise just select nothing.
class Checker {
public:
    Checker(const Pass& pass, ProblemLog& warnings, std::set<std::string>& event_facts)
        : pass_(pass), catalog_(pass.catalog()), warnings_(warnings), event_facts_(event_facts) {}

    void check(const Expression& expression) {
        for (const Expression& part : expression.parts) check(part);
        if (expression.kind <= Kind::negation) return;
        const Possible& left = possible(expression.left, false);
        if (expression.kind <= Kind::is_true) return;
        const Possible& right = possible(expression.right, true);
        if (left.is_unknown || right.is_unknown) return;

        const bool takes_labels = expression.kind < Kind::less || expression.kind > Kind::at_least;
        const auto is_text = [&](const Possible& side) { return side.text || (takes_labels && !side.labels.empty()); };
        const bool is_glob = expression.kind >= Kind::matches;
        if (!(left.number && right.number && !is_glob) && !(is_text(left) && right.text) &&
            !(left.text && is_text(right) && !is_glob)) {
            throw std::invalid_argument{fmt::format("`{}` is {} and `{}` is {}, so they cannot be {}",
                                                    expression.left.typed, left.description(), expression.right.typed,
                                                    right.description(), is_glob ? "matched" : "compared")};
        }
        const auto* text = std::get_if<std::string>(&expression.right.value);
        if (text != nullptr && expression.kind < Kind::less) check_text(expression.left, left, *text);
    }

private:
    // What an operand is, in any class.
    struct Possible {
        bool number = false, text = false, array = false, is_unknown = false;
        std::set<const std::vector<Mapping>*> labels;

        std::string_view description() const {
            return number  ? "a number"
                   : text  ? "text"
                   : array ? "an array, whose elements are [0] and up"
                           : "no single value";
        }
    };

    const Possible& possible(const Operand& operand, bool may_be_bare_text) {
        const auto [entry, is_new] = known_.try_emplace(operand.typed);
        Possible& found = entry->second;
        if (!is_new) return found;
        const auto* path = std::get_if<FieldPath>(&operand.value);
        if (path == nullptr) {
            (std::holds_alternative<std::string>(operand.value) ? found.text : found.number) = true;
            return found;
        }
        const Fact* const fact = fact_named(path->typed);
        const bool is_surely_fact = fact != nullptr && fact->path.starts_with("event.");
        if (!is_surely_fact && survey(*path, found)) return found;
        if (fact == nullptr) {
            found.is_unknown = true;
            refuse_unknown(fmt::format("no event has a field `{}`", path->typed), hint_for(*path, may_be_bare_text));
        } else if (fact->is_of_owner() && pass_.owner_finder() == nullptr) {
            throw std::out_of_range{
                fmt::format("no event has a field `{}`; only the command and Python work out whose "
                            "an event is, and not while they follow a trace",
                            path->typed)};
        } else {
            event_facts_.insert(path->typed);
            (fact->is_text ? found.text : found.number) = true;
        }
        return found;
    }

    bool survey(const FieldPath& path, Possible& found) const {
        bool any = false;
        catalog_.visit_event_classes([&](const StreamPlan& stream, const detail::EventLayout& layout) {
            const auto route = FieldRoute::find(path, layout, stream.packet_context.root(Scope::packet_context));
            if (!route) return;
            any = true;
            for (const FieldClass* type : route->types()) {
                found.number |= type->kind <= FieldKind::floating_point;
                found.text |= type->kind == FieldKind::string;
                found.array |= type->kind == FieldKind::array;
                if (type->mappings) found.labels.insert(type->mappings.get());
            }
        });
        return any;
    }

    std::string hint_for(const FieldPath& path, bool may_be_bare_text) const {
        std::set<std::string> paths;
        for (const Fact& fact : facts) paths.emplace(fact.path);
        catalog_.visit_event_classes([&](const StreamPlan& stream, const detail::EventLayout& layout) {
            for (const Node* root : {layout.payload, layout.specific_context, layout.common_context,
                                     stream.packet_context.root(Scope::packet_context)}) {
                if (root == nullptr) continue;
                add_paths(*root->type, "", paths);
                if (path.steps.size() > 1)
                    add_paths(*root->type, root == layout.payload ? "fields." : "context.", paths);
            }
        });
        Suggestion suggestion{path.typed};
        for (const std::string& other : paths) suggestion.offer(other);
        if (!suggestion.hint().empty()) return suggestion.hint();
        return may_be_bare_text ? fmt::format("text goes in quotes, as in \"{}\"", path.typed)
                                : "`weft info` lists them";
    }

    static void add_paths(const FieldClass& type, const std::string& prefix, std::set<std::string>& paths) {
        for (const Member& member : type.members) {
            if (type.kind == FieldKind::structure) paths.insert(prefix + member.name);
            if (type.kind != FieldKind::array && !member.type.members.empty())
                add_paths(member.type, type.kind == FieldKind::structure ? prefix + member.name + "." : prefix, paths);
        }
    }

    void check_text(const Operand& operand, const Possible& side, const std::string& text) {
        Suggestion suggestion{text};
        bool is_known = false;
        const auto offer = [&](const std::string& name) {
            is_known |= name == text;
            suggestion.offer(name);
        };
        if (!side.text) {
            for (const std::vector<Mapping>* mappings : side.labels) {
                for (const Mapping& mapping : *mappings) offer(mapping.label);
            }
            if (!is_known)
                refuse_unknown(fmt::format("`{}` has no label `{}`", operand.typed, text), suggestion.hint());
            return;
        }
        const auto* path = std::get_if<FieldPath>(&operand.value);
        const Fact* const fact = path != nullptr ? fact_named(path->typed) : nullptr;
        if (fact == nullptr || !fact->is_name()) return;
        catalog_.visit_event_classes(
            [&](const StreamPlan& /*stream*/, const detail::EventLayout& layout) { offer(layout.event_class->name); });
        const bool is_event_name = event_facts_.contains(path->typed);
        if (is_event_name && !is_known) {
            warn(fmt::format("no event is named `{}`", text),
                 text.find('*') != std::string::npos ? "a glob goes after `~`" : suggestion.hint());
        } else if (!is_event_name && is_known) {
            warn(fmt::format("`{}` is a field of some events here, and is taken as that", path->typed),
                 "an event's own name is `event.name`");
        }
    }

    void warn(std::string message, std::string hint, Cause cause = Cause::selection) {
        warnings_.add(Severity::warning, cause, std::move(message), std::move(hint));
    }

    void refuse_unknown(const std::string& message, const std::string& hint) {
        if (pass_.is_growing()) return warn(message + " yet", hint, Cause::awaited_field);
        throw std::out_of_range{with_hint(message, hint)};
    }

    const Pass& pass_;
    const Catalog& catalog_;
    ProblemLog& warnings_;
    std::set<std::string>& event_facts_;
    std::map<std::string, Possible> known_;  // by the operand as typed
};

}  // namespace

Filter::Filter(const Pass& pass, std::string_view text, ProblemLog& warnings)
    : expression_(parse_expression(text)), by_class_(pass.catalog().event_class_count) {
    if (!by_class_.empty()) Checker{pass, warnings, event_facts_}.check(expression_);
    needs_owner_ =
        std::ranges::any_of(event_facts_, [](const std::string& path) { return fact_named(path)->is_of_owner(); });
}

Condition Filter::compile(const Expression& expression, const detail::EventLayout& layout,
                          const Node* packet_context) const {
    Condition condition{expression.kind};
    if (expression.kind > Kind::negation) {
        condition.left = source_of(expression.left, layout, packet_context);
        if (expression.kind > Kind::is_true) condition.right = source_of(expression.right, layout, packet_context);
        const auto is_absent = [](const ValueSource& source) {
            return source.from == ValueSource::From::field && !source.route;
        };
        if (is_absent(condition.left) || is_absent(condition.right)) return Condition::constant(false);
        const bool is_decided =
            condition.left.from == ValueSource::From::constant && condition.right.from == ValueSource::From::constant;
        return is_decided ? Condition::constant(condition.holds({}, nullptr)) : condition;
    }
    for (const Expression& part : expression.parts) {
        Condition compiled = compile(part, layout, packet_context);
        if (!compiled.is_constant()) {
            condition.parts.push_back(std::move(compiled));
        } else if (expression.kind == Kind::negation) {
            return Condition::constant(compiled.is_never());
        } else if (compiled.kind != expression.kind) {
            return compiled;  // a true part of an `or`, or a false part of an `and`
        }
    }
    return condition;
}

ValueSource Filter::source_of(const Operand& operand, const detail::EventLayout& layout,
                              const Node* packet_context) const {
    const auto constant = [](Value value) { return ValueSource{ValueSource::From::constant, value}; };
    if (const auto* integer = std::get_if<Int128>(&operand.value)) return constant({Value::Kind::integer, *integer});
    if (const auto* real = std::get_if<double>(&operand.value))
        return constant({.kind = Value::Kind::real, .real = *real});
    if (const auto* text = std::get_if<std::string>(&operand.value))
        return constant({.kind = Value::Kind::text, .text = *text});

    const auto& path = std::get<FieldPath>(operand.value);
    if (!event_facts_.contains(path.typed))
        return {ValueSource::From::field, {}, FieldRoute::find(path, layout, packet_context)};
    const Fact& fact = *fact_named(path.typed);
    return fact.is_name() ? constant({.kind = Value::Kind::text, .text = layout.event_class->name})
                          : ValueSource{fact.from};
}

}  // namespace weft::reader
