#include "analysis/rules/classes.hpp"

#include "support/suggest.hpp"

namespace weft::analysis {
namespace {

using Also = FieldReader::Also;

constexpr std::string_view where_fields_are = "`weft info` lists the fields";

void offer_fields(const Class& type, Suggestion& suggestion) {
    for (const detail::Node* root :
         {type.layout->payload, type.layout->specific_context, type.layout->common_context, type.packet_context()}) {
        for (std::size_t i = 0; root != nullptr && i < root->count; ++i) suggestion.offer(*root->children[i].name);
    }
}

std::string hint_of(const Suggestion& suggestion, std::string_view typed) {
    return suggestion.best().empty() || suggestion.best() == typed ? std::string{where_fields_are} : suggestion.hint();
}

// The result names a field that the class lacks, or is empty.
std::string compile_name(const Template& parts, const Class& type, std::string_view stem, Step::Name& name) {
    for (const NamePart& part : parts) {
        Step::NamePart own{part.text + std::string{part.has_stem ? stem : ""}, type.field(part.field.name), part.format,
                           part.table.get()};
        for (const std::string& key : part.keys) {
            if (!own.keys.emplace_back(type.field(key))) return key;
        }
        if (own.field || part.field.name.empty()) {
            name.push_back(std::move(own));
        } else if (!part.field.is_optional) {
            return part.field.name;
        }
    }
    return {};
}

void compile_names(const Rule& rule, const Class& type, std::string_view stem, Compiled& result) {
    Step& step = result.step;
    bool has_name = false;
    for (const Template& parts : rule.names) {
        Step::Name name;
        const std::string lacking = compile_name(parts, type, stem, name);
        if (lacking.empty()) (std::exchange(has_name, true) ? step.other_names.emplace_back() : step.name) = name;
        if (result.lacking_name_field.empty()) result.lacking_name_field = lacking;
    }
    if (has_name) result.lacking_name_field.clear();
    if (rule.names.empty() && needs_name(rule)) step.name = {{std::string{stem.empty() ? type.name() : stem}}};
    if (!compile_name(rule.component, type, stem, step.component).empty()) step.component.clear();

    // A bare number would say nothing.
    if (rule.kind == SpanKind::pair && step.name.size() == 1 && step.name[0].text.empty() &&
        step.name[0].field.is_integer() && !step.name[0].field.has_labels() && rule.labels == nullptr)
        step.name[0].text = rule.names[0][0].field.name + ' ';
    const auto is_text = [](const Step::NamePart& part) { return !part.field && part.table == nullptr; };
    step.looks_up = !step.other_names.empty() ||
                    std::ranges::any_of(step.name, [](const Step::NamePart& part) { return part.table != nullptr; });
    step.has_fixed_name = std::ranges::all_of(step.name, is_text);
    const auto has_only_number = [&](const Step::Name& name) {
        return !name.empty() && name[0].field.is_integer() && name[0].field.name() == step.name[0].field.name() &&
               std::all_of(name.begin() + 1, name.end(), is_text);
    };
    step.is_named_by_number = has_only_number(step.name) && std::ranges::all_of(step.other_names, has_only_number);
    step.is_named_by_field = step.name.size() == 1 && step.name[0].text.empty() && step.name[0].field &&
                             step.name[0].format == NameFormat::plain && rule.labels == nullptr;
}

// A flow's key may lie within variants, as the headers of a network packet do.
void compile_keys(const Rule& rule, const Class& type, Compiled& result) {
    Step& step = result.step;
    std::string lacking;
    for (const std::string& key : rule.keys) {
        if (!step.keys.emplace_back(type.field(key))) lacking = key;
    }
    if (!lacking.empty() && is_of_flow(rule.action)) {
        lacking.clear();
        step.keys.clear();
        for (const std::string& key : rule.keys) {
            reader::FieldPath path{.typed = key};
            for (std::size_t at = 0, dot = 0; dot != std::string::npos; at = dot + 1)
                path.steps.emplace_back(key.substr(at, (dot = key.find('.', at)) - at));
            const auto route = reader::FieldRoute::find(path, *type.layout, type.packet_context());
            if (route) step.routed_keys.push_back(*route);
            if (!route) lacking = key;
        }
    }
    if (!lacking.empty()) result.lacking_field = lacking;
}

void compile_each_value(const Class& type, Compiled& result) {
    const detail::Node* payload = type.layout->payload;
    for (std::size_t i = 0; payload != nullptr && i < payload->count; ++i) {
        const std::string& name = *payload->children[i].name;
        if (const FieldReader field = type.field(name, Also::real); field.is_number())
            result.step.values.emplace_back(name, field);
    }
    if (result.step.values.empty()) result.lacking_field = "(any number)";
}

}  // namespace

std::optional<std::string_view> stem_of(std::string_view pattern, std::string_view name) {
    const std::size_t star = pattern.find('*');
    if (star == std::string_view::npos) return pattern == name ? std::optional{std::string_view{}} : std::nullopt;
    const bool fits = name.size() + 1 >= pattern.size() && name.starts_with(pattern.substr(0, star)) &&
                      name.ends_with(pattern.substr(star + 1));
    return fits ? std::optional{name.substr(star, name.size() + 1 - pattern.size())} : std::nullopt;
}

FieldReader Class::field(std::string_view names, Also also) const {
    while (!names.empty()) {
        const std::string_view name = names.substr(0, names.find('|'));
        if (const FieldReader found{*layout, packet_context(), name, also}) return found;
        names.remove_prefix(std::min(name.size() + 1, names.size()));
    }
    return {};
}

FieldReader Class::context(std::string_view name, bool is_in_payload_too) const {
    const FieldReader found{{.common_context = layout->common_context, .specific_context = layout->specific_context},
                            packet_context(),
                            name};
    return found || !is_in_payload_too ? found : field(name);
}

std::string Class::field_hint(std::string_view typed) const {
    Suggestion suggestion{typed};
    offer_fields(*this, suggestion);
    return hint_of(suggestion, typed);
}

void Classes::add(const reader::TracePlan& trace) {
    const auto known = std::ssize(by_name_);
    for (const reader::StreamPlan& stream : trace.streams()) {
        for (const reader::EventPlan& event : stream.events) by_name_.push_back({&stream, &event.layout});
    }
    std::ranges::stable_sort(by_name_.begin() + known, by_name_.end(), {}, &Class::name);
    std::ranges::inplace_merge(by_name_, by_name_.begin() + known, {}, &Class::name);
}

std::span<const Class> Classes::starting_like(std::string_view pattern) const {
    const std::string_view start = pattern.substr(0, pattern.find('*'));
    const auto first = std::ranges::partition_point(by_name_, [&](const Class& type) { return type.name() < start; });
    return {first, std::partition_point(first, by_name_.end(),
                                        [&](const Class& type) { return type.name().starts_with(start); })};
}

std::string Classes::name_hint(std::string_view typed) const {
    Suggestion suggestion{typed};
    for (const Class& type : by_name_) suggestion.offer(type.name());
    return suggestion.hint();
}

std::string Classes::field_hint(std::string_view typed) const {
    Suggestion suggestion{typed};
    for (const Class& type : by_name_) offer_fields(type, suggestion);
    return hint_of(suggestion, typed);
}

Compiled compile(const Rule& rule, const Class& type, std::string_view stem) {
    Compiled result;
    Step& step = result.step;
    static_cast<Manner&>(step) = rule;
    step.stem = stem;
    for (std::size_t i = 0; i < input_count; ++i) {
        if (rule.fields[i].name.empty()) continue;
        const auto input = static_cast<Input>(i);
        const bool takes_real = input == Input::value && is_of_counter(rule.action);
        const Also also = input == Input::build_id    ? Also::bytes
                          : input == Input::arguments ? Also::integers
                          : takes_real                ? Also::real
                                                      : Also::nothing;
        const FieldReader field = type.field(rule.fields[i].name, also);
        const bool fits = is_text(input)           ? field.is_text() || field.is_bytes()
                          : also == Also::integers ? field.is_integers()
                                                   : field.is_number();
        if (fits) step.inputs[i] = field;
        if (!step.inputs[i] && !rule.fields[i].is_optional) result.lacking_field = rule.fields[i].name;
    }
    for (const Condition& condition : rule.conditions) {
        const FieldReader field = type.field(condition.field.name);
        const bool suits = condition.globs.empty() ? field.is_integer() : field.is_text() || field.has_labels();
        if (suits) step.tests.push_back({field, condition});
        if (!suits && !condition.field.is_optional) result.lacking_field = condition.field.name;
    }
    step.has_tests = !step.tests.empty();
    compile_keys(rule, type, result);
    if (rule.action != Action::count_each) {
        compile_names(rule, type, stem, result);
        return result;
    }
    compile_each_value(type, result);
    for (const auto& [name, field] : result.step.values) {
        Compiled one;
        compile_names(rule, type, name, one);
        if (!one.fits()) result.lacking_name_field = one.lacking_name_field;
        step.other_names.push_back(std::move(one.step.name));
    }
    return result;
}

bool fits_context(Context context, const FieldReader& field) {
    if (context == Context::thread) return bool{field};
    return context == Context::thread_name || context == Context::host ? field.is_text() || field.has_labels()
                                                                       : field.is_integer();
}

}  // namespace weft::analysis
