#include "reader/order/tie_break.hpp"

#include <algorithm>
#include <set>

#include "reader/select/field_route.hpp"
#include "schema/entries.hpp"
#include "schema/query.hpp"
#include "support/glob.hpp"

namespace weft::reader {
namespace {

template <typename T>
std::weak_ordering order_of(const T& a, const T& b) {
    return a < b ? std::weak_ordering::less : b < a ? std::weak_ordering::greater : std::weak_ordering::equivalent;
}

// Looks below the nanosecond: the remainders are fractions over each clock's frequency.
std::weak_ordering compare_times(const Cursor& a, const Cursor& b) {
    const detail::Timeline &x = a.lane().timeline, &y = b.lane().timeline;
    if (a.lane().stream->clock == nullptr) return std::weak_ordering::equivalent;  // then neither has a time
    if (const auto order = order_of(x.ns(a.cycles()), y.ns(b.cycles())); order != 0) return order;
    return order_of(x.scaled(a.cycles()) % x.frequency_hz * y.frequency_hz,
                    y.scaled(b.cycles()) % y.frequency_hz * x.frequency_hz);
}

// What has no order of its own comes first, then numbers, then strings.
int family_of(const std::optional<FieldView>& field) {
    if (!field) return 0;
    if (field->kind() == FieldKind::floating_point) return field->as<double>() == field->as<double>() ? 1 : 0;
    if (field->kind() <= FieldKind::bit_array) return field->type().length <= 64 ? 1 : 0;
    return field->kind() == FieldKind::string ? 2 : 0;
}

std::weak_ordering compare_fields(const std::optional<FieldView>& a, const std::optional<FieldView>& b) {
    const int family = family_of(a);
    if (family != family_of(b) || family == 0) return order_of(family, family_of(b));
    if (family == 2) return order_of(a->as<std::string>(), b->as<std::string>());
    if (a->kind() == FieldKind::floating_point || b->kind() == FieldKind::floating_point)
        return order_of(a->as<double>(), b->as<double>());
    return order_of(a->as<Int128>(), b->as<Int128>());
}

std::vector<std::size_t> places_by_class(const Catalog& catalog, const std::vector<std::string>& globs) {
    std::vector<std::size_t> places(catalog.event_class_count);
    catalog.visit_event_classes([&](const StreamPlan& /*stream*/, const detail::EventLayout& layout) {
        const auto glob = std::ranges::find_if(
            globs, [&](const std::string& pattern) { return matches(pattern, layout.event_class->name); });
        if (glob != globs.end()) places[layout.index] = 1 + (glob - globs.begin());
    });
    return places;
}

}  // namespace

TieBreaker::TieBreaker(const Catalog& catalog, const std::vector<TieBreak>& tie_breaks) {
    if (tie_breaks.empty()) {
        std::set<std::string> recorded;
        for (const TraceInfo& trace : catalog.trace_infos) {
            if (const auto* name = find_environment<std::string>(*trace.schema, order_field_entry))
                recorded.insert(*name);
        }
        for (const std::string& name : recorded) {
            if (std::optional<FieldHandle> field = catalog.find_field(name))
                rules_.push_back({.by = TieBreak::By::field, .field = std::move(*field)});
        }
    }
    for (const TieBreak& tie_break : tie_breaks) {
        by_file_ = tie_break.by == TieBreak::By::file;
        if (by_file_ || tie_break.by == TieBreak::By::stream) break;  // these leave nothing equal
        Rule& rule = rules_.emplace_back(Rule{.by = tie_break.by, .goes_first = tie_break.goes_first});
        if (rule.by == TieBreak::By::field) rule.field = catalog.field(tie_break.names.at(0));
        if (rule.by == TieBreak::By::event) rule.place_by_class = places_by_class(catalog, tie_break.names);
    }
}

void TieBreaker::rank(std::vector<const Lane*>& lanes) const {
    std::ranges::stable_sort(lanes, {}, &Lane::tie_place);
    if (by_file_)
        std::ranges::stable_sort(
            lanes, {}, [](const Lane* lane) -> const std::string& { return lane->runs.front().file->relative; });
}

bool TieBreaker::rank_decides(const std::vector<const Lane*>& lanes) const {
    return rules_.empty() && std::ranges::all_of(lanes, [](const Lane* lane) {
               return detail::Timeline::gigahertz % lane->timeline.frequency_hz == 0;
           });
}

std::weak_ordering TieBreaker::compare(Cursor& a, Cursor& b) {
    std::weak_ordering order = compare_times(a, b);
    EventView x, y;
    bool loaded = false;
    for (auto rule = rules_.begin(); order == 0 && rule != rules_.end(); ++rule) {
        if (rule->by == TieBreak::By::event) {
            order = order_of(rule->place_by_class[a.class_index()], rule->place_by_class[b.class_index()]);
            continue;
        }
        if (!loaded) {
            // An event that cannot be decoded goes first, to be reported and skipped.
            const bool has_x = a.peek(tape_a_, x.state()), has_y = b.peek(tape_b_, y.state());
            if (!has_x || !has_y) return order_of(has_x, has_y);
            loaded = true;
        }
        if (rule->by == TieBreak::By::field) {
            const std::optional<FieldView> of_x = x.find(rule->field), of_y = y.find(rule->field);
            order = compare_fields(of_x ? held_value(*of_x) : std::nullopt, of_y ? held_value(*of_y) : std::nullopt);
        } else {
            order = order_of(rule->goes_first(y, x), rule->goes_first(x, y));
        }
    }
    return order;
}

}  // namespace weft::reader
