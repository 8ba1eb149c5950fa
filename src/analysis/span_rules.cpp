#include "analysis/span_rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "metadata/suggest.hpp"
#include "reader/reader_impl.hpp"
#include "reader/selection_text.hpp"
#include "schema/query.hpp"

namespace weft::analysis {
namespace {

using Action = SpanRule::Action;

struct Convention {
    std::string_view event;  // a `*` stands for the span's name
    Action action;
    SpanKind kind;
    std::string_view name, label, number;
    bool may_lack_number = false;
};

constexpr Convention conventions[] = {
    {"region_enter", Action::begin, SpanKind::region, "", "name"},
    {"region_exit", Action::end, SpanKind::region, "", "name"},
    {"func_entry", Action::begin, SpanKind::function, "", "", "addr"},
    {"func_exit", Action::end, SpanKind::function, "", "", "addr"},
    {"lttng_ust_cyg_profile:func_entry", Action::begin, SpanKind::function, "", "", "addr"},
    {"lttng_ust_cyg_profile:func_exit", Action::end, SpanKind::function, "", "", "addr"},
    {"lttng_ust_cyg_profile_fast:func_entry", Action::begin, SpanKind::function, "", "", "addr"},
    {"lttng_ust_cyg_profile_fast:func_exit", Action::end, SpanKind::function, "", "", "addr", true},
    {"object_loaded", Action::load_object, SpanKind::function, "", "path", "base"},
    {"lttng_ust_statedump:bin_info", Action::load_object, SpanKind::function, "", "path", "baddr"},
    {"lttng_ust_lib:load", Action::load_object, SpanKind::function, "", "path", "baddr"},
    {"lttng_ust_dl:dlopen", Action::load_object, SpanKind::function, "", "path", "baddr"},
    {"syscall_entry_*", Action::begin, SpanKind::system_call},
    {"syscall_exit_*", Action::end, SpanKind::system_call},
    {"compat_syscall_entry_*", Action::begin, SpanKind::system_call},
    {"compat_syscall_exit_*", Action::end, SpanKind::system_call},
    {"exit_syscall", Action::end, SpanKind::system_call},
    {"irq_handler_entry", Action::begin, SpanKind::interrupt, "irq", "", "irq"},
    {"irq_handler_exit", Action::end, SpanKind::interrupt, "irq", "", "irq"},
    {"softirq_entry", Action::begin, SpanKind::interrupt, "softirq", "", "vec"},
    {"softirq_exit", Action::end, SpanKind::interrupt, "softirq", "", "vec"},
    {"irq_softirq_entry", Action::begin, SpanKind::interrupt, "softirq", "", "vec"},
    {"irq_softirq_exit", Action::end, SpanKind::interrupt, "softirq", "", "vec"},
    {"x86_irq_vectors_*_entry", Action::begin, SpanKind::interrupt},
    {"x86_irq_vectors_*_exit", Action::end, SpanKind::interrupt},
    {"sched_switch", Action::switch_threads, SpanKind::running, "", "", "next_tid"},
    {"sched_process_exit", Action::end_thread, SpanKind::running, "", "", "tid"},
};

// LTTng before 2.6. Other tracers use such names for other things, so they count only beside `exit_syscall`.
constexpr Convention old_system_calls[] = {
    {"sys_*", Action::begin, SpanKind::system_call},
    {"compat_sys_*", Action::begin, SpanKind::system_call},
};

// What the `*` stands for, which is empty if there is none; none if the name does not match.
std::optional<std::string_view> stem_of(std::string_view pattern, std::string_view name) {
    const std::size_t star = pattern.find('*');
    if (star == std::string_view::npos) return pattern == name ? std::optional{std::string_view{}} : std::nullopt;
    const bool fits = name.size() >= pattern.size() && name.starts_with(pattern.substr(0, star)) &&
                      name.ends_with(pattern.substr(star + 1));
    return fits ? std::optional{name.substr(star, name.size() + 1 - pattern.size())} : std::nullopt;
}

struct Class {
    const detail::EventLayout& layout;
    const detail::Node* packet_context;

    const std::string& name() const { return layout.event_class->name; }
    FieldReader field(std::string_view path) const {
        return path.empty() ? FieldReader{} : FieldReader{layout, packet_context, path};
    }
    // A payload's `tid` or `pid` is the thread that the event is about, not the one that it happened in.
    FieldReader context(std::string_view path) const {
        return {{.common_context = layout.common_context, .specific_context = layout.specific_context},
                packet_context,
                path};
    }
};

void apply(const Convention& convention, const Class& type, std::vector<SpanRule>& rules) {
    const std::optional<std::string_view> stem = stem_of(convention.event, type.name());
    if (!stem) return;
    SpanRule rule{.action = convention.action,
                  .kind = convention.kind,
                  .family = static_cast<std::uint32_t>(convention.kind),
                  .name = std::string{convention.name.empty() ? *stem : convention.name},
                  .label = type.field(convention.label),
                  .number = type.field(convention.number)};
    if (!convention.label.empty() && !rule.label) return;
    if (!convention.number.empty() && !rule.number.is_integer() && !convention.may_lack_number) return;
    if (rule.kind == SpanKind::function && type.field(restated_span_field)) return;
    if (convention.name == "irq") rule.label = type.field("name");
    if (rule.action == Action::load_object) rule.is_relocated = type.field("is_pic");
    if (rule.action == Action::switch_threads) {
        rule.label = type.field("next_comm");
        rule.previous_label = type.field("prev_comm");
        rule.previous_thread = type.field("prev_tid");
    }
    rules.push_back(std::move(rule));
}

// `started` and `completed` make `started..completed`, and `io_begin` and `io_end` make `io`.
std::string default_name(const Pair& pair) {
    const auto differs = std::ranges::mismatch(pair.begin, pair.end).in1;
    const std::size_t cut = std::string_view{pair.begin.begin(), differs}.find_last_of("_:.- ");
    return cut != std::string_view::npos && cut != 0 && pair.begin[cut] != ':' ? pair.begin.substr(0, cut)
                                                                               : pair.begin + ".." + pair.end;
}

void apply(const Pair& pair, Action action, std::uint32_t family, const std::vector<Class>& classes,
           std::vector<ClassRules>& by_class) {
    const bool is_begin = action == Action::begin;
    const std::string& pattern = is_begin ? pair.begin : pair.end;
    const std::string& key = is_begin ? pair.begin_key_field : pair.end_key_field;
    metadata::Suggestion suggestion{pattern};
    bool any = false;
    for (const Class& type : classes) {
        const std::optional<std::string_view> stem = stem_of(pattern, type.name());
        suggestion.offer(type.name());
        if (!stem) continue;
        any = true;
        SpanRule rule{.action = action,
                      .kind = SpanKind::pair,
                      .family = family,
                      .name = pair.name_field.empty() && stem->empty() ? default_name(pair) : std::string{*stem},
                      .label = type.field(pair.name_field),
                      .key = type.field(key),
                      .stem = std::string{*stem}};
        const bool lacks_key = !key.empty() && !rule.key, lacks_label = !pair.name_field.empty() && !rule.label;
        if (lacks_key || (lacks_label && is_begin)) {
            throw std::invalid_argument{
                fmt::format("event `{}` has no integer or string `{}`; `weft info` lists its fields", type.name(),
                            lacks_key ? key : pair.name_field)};
        }
        if (lacks_label) rule.name.clear();
        if (rule.label.is_integer() && rule.name.empty() && !rule.label.has_labels()) rule.name = pair.name_field;
        by_class[type.layout.index].rules.push_back(std::move(rule));
    }
    if (any) return;
    throw std::invalid_argument{metadata::with_hint(fmt::format("no event is named `{}`", pattern), suggestion.hint())};
}

}  // namespace

std::string_view to_string(SpanKind kind) {
    constexpr std::string_view names[] = {"region", "function", "pair", "system call", "interrupt", "running"};
    return names[static_cast<std::size_t>(kind)];
}

Pair parse_pair(std::string_view text) {
    const auto refusal = [&](std::string_view cause) {
        return std::invalid_argument{fmt::format("`{}` is not a pair of events: {}", text, cause)};
    };
    const std::vector<std::string> items = reader::split_at_commas(text);
    constexpr std::string_view form = "write `BEGIN,END[,name=FIELD][,key=FIELD]`";
    if (items.size() < 2) throw refusal(form);
    Pair pair{items[0], items[1]};
    const auto stars = std::ranges::count(pair.begin, '*');
    if (stars > 1 || stars != std::ranges::count(pair.end, '*')) throw refusal("give each name one `*`, or neither");
    for (std::size_t i = 2; i < items.size(); ++i) {
        const std::string value = items[i].substr(items[i].find('=') + 1);
        if (items[i].starts_with("name=") && !value.empty()) {
            pair.name_field = value;
        } else if (items[i].starts_with("key=") && !value.empty() && value.front() != ':' && value.back() != ':') {
            pair.begin_key_field = value.substr(0, value.find(':'));
            pair.end_key_field = value.substr(value.find(':') + 1);
        } else {
            throw refusal(form);
        }
    }
    return pair;
}

std::vector<ClassRules> find_span_rules(const Reader& reader, const std::vector<Pair>& pairs) {
    std::vector<Class> classes;
    reader.impl().catalog.visit_event_classes([&](const reader::StreamPlan& stream, const detail::EventLayout& layout) {
        classes.push_back({layout, stream.packet_context.root(Scope::packet_context)});
    });
    const bool is_old_lttng =
        std::ranges::any_of(classes, [](const Class& type) { return type.name() == "exit_syscall"; });

    std::vector<ClassRules> by_class(reader.event_class_count());
    for (std::size_t i = 0; i < pairs.size() && !classes.empty(); ++i) {
        for (const Action action : {Action::end, Action::begin})
            apply(pairs[i], action, static_cast<std::uint32_t>(span_kind_count + i), classes, by_class);
    }
    for (const Class& type : classes) {
        ClassRules& found = by_class[type.layout.index];
        // A pair that nests takes the place of a convention, since the event can open only one span on its stack.
        if (std::ranges::all_of(found.rules, [](const SpanRule& rule) { return bool{rule.key}; })) {
            for (const Convention& convention : conventions) apply(convention, type, found.rules);
            for (const Convention& convention : old_system_calls) {
                if (is_old_lttng) apply(convention, type, found.rules);
            }
        }
        std::ranges::stable_sort(found.rules, {}, &SpanRule::action);
        const SpanKind kind = found.rules.empty() ? SpanKind::region : found.rules.front().kind;
        const bool is_function = kind == SpanKind::function, is_in_kernel = kind >= SpanKind::system_call;
        // The scheduler's events do not know the ids within a container.
        found.thread_id = is_function ? type.field("vtid") : type.context(is_in_kernel ? "tid" : "vtid");
        if (!found.thread_id) found.thread_id = type.context("tid");
        found.thread_name = type.context("procname");
        found.process_id = type.context("vpid") ? type.context("vpid") : type.context("pid");
        found.cpu_id = type.context("cpu_id");
    }
    return by_class;
}

}  // namespace weft::analysis
