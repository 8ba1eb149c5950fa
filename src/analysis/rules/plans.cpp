#include "analysis/rules/plans.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <stdexcept>

#include "support/suggest.hpp"

namespace weft::analysis {
namespace {

// What the `*` stands for, which is empty if there is none; none if the name does not match.
std::optional<std::string_view> stem_of(std::string_view pattern, std::string_view name) {
    const std::size_t star = pattern.find('*');
    if (star == std::string_view::npos) return pattern == name ? std::optional{std::string_view{}} : std::nullopt;
    const bool fits = name.size() >= pattern.size() && name.starts_with(pattern.substr(0, star)) &&
                      name.ends_with(pattern.substr(star + 1));
    return fits ? std::optional{name.substr(star, name.size() + 1 - pattern.size())} : std::nullopt;
}

struct Class {
    const reader::StreamPlan& stream;
    const detail::EventLayout& layout;
    std::vector<Step> steps;

    const std::string& name() const { return layout.event_class->name; }
    FieldReader field(std::string_view path, bool takes_bytes = false) const {
        return path.empty() ? FieldReader{}
                            : FieldReader{layout, stream.packet_context.root(Scope::packet_context), path, takes_bytes};
    }
    // A payload's `tid` or `pid` is the thread that the event is about, not the one that it happened in.
    FieldReader context(std::string_view path) const {
        return {{.common_context = layout.common_context, .specific_context = layout.specific_context},
                stream.packet_context.root(Scope::packet_context),
                path};
    }
};

// A rule for one class, or else the field that the class lacks.
struct Compiled {
    Step step;
    std::string lacking_field, lacking_name_field;
};

Compiled compile(const Rule& rule, const Class& type, std::string_view stem) {
    Compiled result{{.action = rule.action, .kind = rule.kind, .stem = std::string{stem}, .labels = rule.labels}};
    Step& step = result.step;
    for (std::size_t i = 0; i < input_count; ++i) {
        const FieldReader field = type.field(rule.fields[i].name, static_cast<Input>(i) == Input::build_id);
        if (is_text(static_cast<Input>(i)) ? field.is_text() || field.is_bytes() : field.is_integer())
            step.inputs[i] = field;
        if (!step.inputs[i] && !rule.fields[i].name.empty() && !rule.fields[i].is_optional)
            result.lacking_field = rule.fields[i].name;
    }
    for (const std::string& key : rule.keys) {
        if (!step.keys.emplace_back(type.field(key))) result.lacking_field = key;
    }
    for (const NamePart& part : rule.name) {
        const FieldReader field = type.field(part.field.name);
        if (field || part.field.name.empty()) {
            step.name.push_back({part.text + std::string{part.has_stem ? stem : ""}, field});
        } else if (!part.field.is_optional) {
            result.lacking_name_field = part.field.name;
        }
    }
    if (!result.lacking_name_field.empty()) step.name.clear();
    // A bare number would say nothing.
    if (rule.kind == SpanKind::pair && step.name.size() == 1 && step.name[0].field.is_integer() &&
        !step.name[0].field.has_labels())
        step.name[0].text = rule.name[0].field.name + ' ';
    step.is_named_by_field = step.name.size() == 1 && step.name[0].text.empty() && step.name[0].field;
    step.has_fixed_name = std::ranges::none_of(step.name, [](const Step::NamePart& part) { return bool{part.field}; });
    return result;
}

// The end of a pair need not repeat its name.
void add_pair_rule(const Rule& rule, std::uint32_t family, std::vector<Class>& classes) {
    Suggestion suggestion{rule.events[0]};
    bool any = false;
    for (Class& type : classes) {
        const std::optional<std::string_view> stem = stem_of(rule.events[0], type.name());
        suggestion.offer(type.name());
        if (!stem) continue;
        any = true;
        Compiled compiled = compile(rule, type, *stem);
        if (compiled.lacking_field.empty() && rule.action == Action::begin)
            compiled.lacking_field = compiled.lacking_name_field;
        if (!compiled.lacking_field.empty()) {
            throw std::invalid_argument{
                fmt::format("event `{}` has no integer or string `{}`; `weft info` lists its fields", type.name(),
                            compiled.lacking_field)};
        }
        type.steps.emplace_back(std::move(compiled.step)).family = family;
    }
    if (!any)
        throw std::invalid_argument{
            with_hint(fmt::format("no event is named `{}`", rule.events[0]), suggestion.hint())};
}

void add_built_in_rule(const Rule& rule, std::uint32_t family, std::vector<Class>& classes) {
    const auto is_companion = [&](const Class& type) { return type.name() == rule.only_beside; };
    if (!rule.only_beside.empty() && std::ranges::none_of(classes, is_companion)) return;
    for (const std::string& event : rule.events) {
        for (Class& type : classes) {
            const std::optional<std::string_view> stem = stem_of(event, type.name());
            if (!stem || type.field(rule.unless_field)) continue;
            Compiled compiled = compile(rule, type, *stem);
            if (compiled.lacking_field.empty() && compiled.lacking_name_field.empty())
                type.steps.emplace_back(std::move(compiled.step)).family = family;
        }
    }
}

bool is_wanted(const Rule& rule, Actions wanted) {
    if (is_of_mpi(rule.action)) return wanted.mpi;
    if (is_of_scheduler(rule.action)) return wanted.scheduler;
    const bool names_functions = rule.action == Action::load_object || rule.action == Action::identify_object ||
                                 (rule.action <= Action::begin && rule.kind == SpanKind::function);
    return names_functions ? wanted.spans || wanted.code : is_of_program(rule.action) ? wanted.code : wanted.spans;
}

ClassPlan plan_of(Class& type) {
    ClassPlan plan{std::move(type.steps)};
    std::ranges::stable_sort(plan.steps, {}, &Step::action);
    for (std::size_t i = 0; i < context_count; ++i) {
        for (const RuleFile& file : built_in_rules()) {
            for (const std::string& name : file.contexts[i]) {
                const FieldReader field = type.context(name);
                const bool fits =
                    static_cast<Context>(i) == Context::thread_name ? field.is_text() : field.is_integer();
                if (fits && !plan.contexts[i]) plan.contexts[i] = field;
            }
        }
    }
    for (const Step& step : plan.steps) {
        if (step.action <= Action::begin && step[Input::thread])
            plan.contexts[static_cast<std::size_t>(Context::thread)] = step[Input::thread];
    }
    if (!plan[Context::rank]) std::erase_if(plan.steps, [](const Step& step) { return is_of_mpi(step.action); });
    plan.names_thread = plan[Context::thread] || plan[Context::kernel_thread] || plan[Context::pthread];
    return plan;
}

}  // namespace

std::string_view Step::compose_name(const EventView& event, std::string& scratch) const {
    scratch.clear();
    std::string value;
    for (const NamePart& part : name) {
        const std::optional<std::int64_t> number = labels.empty() ? std::nullopt : part.field.integer(event);
        const bool has_label = number >= 0 && *number < std::ssize(labels);
        (scratch += part.text) += has_label ? labels[*number] : part.field.text(event, value);
    }
    return scratch;
}

Plans::Plans(const reader::Catalog& catalog, const std::vector<Pair>& pairs, Actions wanted)
    : by_class_(catalog.event_class_count) {
    std::vector<Class> classes;
    catalog.visit_event_classes([&](const reader::StreamPlan& stream, const detail::EventLayout& layout) {
        classes.push_back({stream, layout});
    });
    std::map<std::pair<SpanKind, std::string_view>, std::uint32_t> families;
    for (const RuleFile& file : built_in_rules()) {
        for (const Rule& rule : file.rules) {
            const auto family = families.try_emplace({rule.kind, rule.family}, families.size()).first;
            if (is_wanted(rule, wanted)) add_built_in_rule(rule, family->second, classes);
        }
    }
    family_count_ = families.size();
    for (const Pair& pair : pairs) {
        if (classes.empty()) break;
        for (const Rule* rule : {&pair.end, &pair.begin})
            add_pair_rule(*rule, static_cast<std::uint32_t>(family_count_), classes);
        ++family_count_;
    }

    for (Class& type : classes) {
        ClassPlan& plan = by_class_[type.layout.index] = plan_of(type);
        for (Step& step : plan.steps) {
            step.index = static_cast<std::uint32_t>(step_count_++);
            if (!wanted.code) step.inputs[static_cast<std::size_t>(Input::caller)] = {};
        }
        take_note_of(type.stream.stream_class, plan);
    }
    stay_in_streams_ &= catalog.lanes.size() == catalog.streams.size();
}

// A function's name depends on what its process has loaded, but that matters only if there are functions.
void Plans::take_note_of(const StreamClass* stream, const ClassPlan& plan) {
    stay_in_streams_ &= !plan.names_thread;
    for (const Step& step : plan.steps) {
        actions_.emplace(step.action, stream);
        switches_tell_states_ |= bool{step[Input::previous_state]};
        has_mpi_ |= is_of_mpi(step.action);
        const bool nests_in_thread =
            step.action <= Action::begin && step.keys.empty() && step.kind != SpanKind::interrupt;
        has_own_thread_spans_ |= nests_in_thread && step.kind != SpanKind::pair;
        const bool is_of_process = step.action == Action::count && step[Input::process];
        follows_processes_ |= is_of_process || step.action == Action::define_frame;
        stay_in_streams_ &= is_of_process || is_of_program(step.action) || is_of_mpi(step.action) ||
                            (nests_in_thread && step.kind != SpanKind::function);
    }
}

bool Plans::has(Action action) const {
    const auto first = actions_.lower_bound({action, nullptr});
    return first != actions_.end() && first->first == action;
}

}  // namespace weft::analysis
