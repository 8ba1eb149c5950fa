#include "analysis/rules/step.hpp"

#include "support/glob.hpp"
#include "support/time_text.hpp"

namespace weft::analysis {

bool Step::passes_tests(const EventView& event) const {
    return std::ranges::all_of(tests, [&](const Test& test) {
        const Condition& condition = test.condition;
        const std::int64_t number = test.field.integer(event).value_or(0);
        const auto has_number = [&](std::int64_t own) {
            return condition.tests_bits ? (number & own) == own : number == own;
        };
        const auto has_text = [&](const std::string& glob) {
            std::string scratch;
            return matches(glob, std::string{test.field.text(event, scratch)});
        };
        return (std::ranges::any_of(condition.numbers, has_number) || std::ranges::any_of(condition.globs, has_text)) !=
               condition.is_negated;
    });
}

bool Step::append_value(const NamePart& part, const EventView& event, std::string& text) const {
    constexpr unsigned minor_bits = 20;  // of a device's number within Linux
    const std::optional<std::int64_t> number = part.field.integer(event);
    if (number && part.format != NameFormat::plain) {
        text += part.format == NameFormat::duration
                    ? duration_text(*number)
                    : fmt::format("{}:{}", *number >> minor_bits, *number & ((1 << minor_bits) - 1));
        return true;
    }
    const bool wants_label = number && labels != nullptr;
    if (wants_label && *number >= 0 && *number < std::ssize(*labels) && !(*labels)[*number].empty()) {
        text += (*labels)[*number];
        return true;
    }
    std::string scratch;
    text += part.field.text(event, scratch);
    return !wants_label;
}

std::string_view Step::compose_name(const EventView& event, std::string& scratch) const {
    scratch.clear();
    for (const NamePart& part : name) append_value(part, event, scratch += part.text);
    return scratch;
}

bool Step::add_keys(const EventView& event, Key& key) const {
    for (const FieldReader& field : keys) field.add_to(key, event);
    for (const reader::FieldRoute& route : routed_keys) {
        const std::optional<FieldView> field = route.follow(event.state());
        if (!field || field->kind() > FieldKind::bit_array || field->type().length > 64) return false;
        key.add(field->bits());
    }
    return true;
}

}  // namespace weft::analysis
