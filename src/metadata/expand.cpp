#include "metadata/expand.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <unordered_map>

#include "schema/query.hpp"
#include "support/suggest.hpp"

namespace weft::metadata {
namespace {

std::string_view without_underscore(std::string_view name) { return name.substr(name.starts_with('_') ? 1 : 0); }

}  // namespace

// One reference on its way to the fields that it names. There are several when it passes through a variant.
struct Expander::Search {
    const Reference& reference;
    std::string_view what;  // "length" or "selector"
    FieldLocation location;
    std::vector<FieldClass*> targets;

    [[noreturn]] void fail(std::string_view why, std::string hint = {}) const {
        throw Error{reference.position, fmt::format("the {} `{}` {}", what, reference.text(), why), std::move(hint)};
    }

    [[noreturn]] void fail_to_find(const std::string& name, const std::vector<const Draft*>& structures) const {
        Suggestion suggestion{name};
        for (const Draft* structure : structures) {
            for (const std::string& other : {"_" + name, std::string{without_underscore(name)}}) {
                if (other == name || !structure->find(other)) continue;
                fail("names no field",
                     fmt::format("write `{}`: a reference spells a name as it was declared, underscore included",
                                 other));
            }
            for (const DraftMember& member : structure->members()) suggestion.offer(member.name);
        }
        fail("names no field", suggestion.hint());
    }

    // `last` is the index of the last member that has begun when the dependent field is decoded.
    std::size_t member_at(const Draft& structure, std::size_t step, std::size_t last) const {
        const std::optional<std::size_t> index = structure.find(reference.path[step]);
        if (!index) fail_to_find(reference.path[step], {&structure});
        if (const std::optional<std::size_t> second = structure.members()[*index].namesake; second && *second <= last) {
            fail(fmt::format("may be either of two fields named `{}`", reference.path[step]), "rename one of them");
        }
        return *index;
    }
};

void Expander::spend(std::size_t items, Position position) {
    budget_.spend(items, position);
    root_of(scope_).cost += items;
}

void Expander::expand(Scope scope, const DraftPtr& draft, std::optional<FieldClass>& root) {
    const bool starts_record = scope == Scope::packet_header || scope == Scope::event_header;
    phase_ = starts_record ? Phase{} : roots_[static_cast<std::size_t>(scope) - 1].end;
    scope_ = scope;
    root_of(scope) = {};
    if (draft) {
        root_of(scope).draft = draft.get();
        root_of(scope).type = &root.emplace();
        open_.clear();
        expand_field(*draft, *root);
    }
    root_of(scope).end = phase_;
}

void Expander::expand_field(const Draft& draft, FieldClass& type) {
    if (draft.flaw) {
        draft.flaw->is_used = true;
        throw Error{draft.flaw->error};
    }
    type = draft.shape;
    if (draft.native_byte_order) {
        const bool is_one_byte = type.length == 8 && (type.alignment_bits >= 8 || !has_partial_bytes_);
        if (!native_byte_order_ && !is_one_byte) throw Error{draft.position, "this number needs a byte order"};
        type.byte_order = native_byte_order_.value_or(ByteOrder::little);
    }
    open_.push_back({&draft, &type});
    if (type.kind == FieldKind::variant && !draft.reference) {
        throw Error{draft.position, "this variant has no tag", "write `variant NAME <FIELD>` where it is used"};
    }
    const FieldClass* target = draft.reference ? &resolve(draft, type) : nullptr;
    track_phase(draft, type);
    expand_members(draft, type);
    open_.pop_back();

    if (type.kind == FieldKind::variant && is_tsdl_) select_by_labels(draft, type, *target);
    if (type.kind == FieldKind::optional) settle_optional(draft, type, *target);
    if (draft.doubted_alignment) check_alignment(*draft.doubted_alignment, type);
    if (!is_tsdl_ && target != nullptr && target->kind != FieldKind::signed_integer) {
        for (const Member& option : type.members) {
            if (std::ranges::none_of(option.selector_ranges, [](Range range) { return range.low < 0; })) continue;
            diagnostics_.violation(draft.position, "a selector range is negative, but the selector is unsigned");
        }
    }
}

void Expander::settle_optional(const Draft& draft, FieldClass& type, const FieldClass& selector) {
    std::vector<Range>& ranges = type.members[0].selector_ranges;
    if (selector.kind != FieldKind::boolean) {
        if (!ranges.empty()) return;
        throw Error{draft.position, "an optional needs `selector-field-ranges` if its selector is an integer"};
    }
    if (!ranges.empty()) diagnostics_.ignore({draft.position, "`selector-field-ranges` is not for a boolean selector"});
    ranges = {{1, std::numeric_limits<std::uint64_t>::max()}};
}

void Expander::check_alignment(const DoubtedAlignment& doubted, const FieldClass& type) const {
    const std::uint64_t meant = is_fixed_number(type) ? doubted.bits : std::max(doubted.bits, type.alignment_bits);
    const bool are_within_byte = !has_partial_bytes_ && std::max(meant, type.alignment_bits) <= 8;
    if (meant != type.alignment_bits && !are_within_byte) throw Error{doubted.error};
}

void Expander::expand_members(const Draft& draft, FieldClass& type) {
    const bool is_choice = type.kind == FieldKind::variant || type.kind == FieldKind::optional;
    const Phase before = phase_;
    type.members.reserve(draft.members().size());  // so that pointers to members stay valid
    for (const DraftMember& declared : draft.members()) {
        spend(Budget::cost_of(declared.name) + declared.selector_ranges.size(), declared.position);
        Member& member = type.members.emplace_back(Member{shown_name(draft, declared), {}, declared.selector_ranges});
        if (is_choice) phase_ = before;
        expand_field(*declared.type, member.type);
        if (!is_choice) type.alignment_bits = std::max(type.alignment_bits, member.type.alignment_bits);
    }
    if (!type.members.empty() && type.kind != FieldKind::structure) phase_.bit.reset();
}

// Fields of both byte orders fill a byte from opposite ends, so they cannot share one.
void Expander::track_phase(const Draft& draft, const FieldClass& type) {
    if (type.alignment_bits >= 8) phase_.bit = 0;
    if (!phase_.bit) return;
    phase_.bit = (*phase_.bit + type.alignment_bits - 1) / type.alignment_bits * type.alignment_bits % 8;
    if (type.kind == FieldKind::structure) {
        // Its alignment is not known yet. This is a check, so when in doubt it stays silent.
        const auto aligns = [](const DraftMember& member) {
            return member.type->shape.alignment_bits > 1 || !member.type->members().empty();
        };
        if (*phase_.bit != 0 && std::ranges::any_of(draft.members(), aligns)) phase_.bit.reset();
    }
    if (!is_fixed_number(type)) return;
    if (*phase_.bit != 0 && phase_.byte_order != type.byte_order) {
        diagnostics_.violation(draft.position, "the byte order changes in the middle of a byte",
                               "align this field to 8 bits");
    }
    phase_ = {(*phase_.bit + type.length) % 8, type.byte_order};
}

// No two members of a structure are shown alike: `a` and `a` become `a` and `a_2`, or `a_2_` if that is declared.
std::string Expander::shown_name(const Draft& parent, const DraftMember& member) {
    std::string name = without_escape(parent, member.name);
    if (member.occurrence == 1) return name;
    name += fmt::format("_{}", member.occurrence);
    for (; parent.find(name) || (is_tsdl_ && parent.find('_' + name)); name += '_')
        spend(Budget::cost_of(name), member.position);
    return name;
}

// Drops TSDL's underscore, unless that would give two members one name.
std::string Expander::without_escape(const Draft& parent, const std::string& declared) {
    if (!is_tsdl_ || !declared.starts_with('_')) return declared;
    constexpr std::size_t most_underscores = 8;  // in a chain such as `_a`, `__a`, `___a`; the rest stay as declared
    for (std::string shorter = declared.substr(1); parent.find(shorter); shorter.erase(0, 1)) {
        if (shorter.starts_with('_') && declared.size() - shorter.size() < most_underscores) continue;
        diagnostics_.form().underscore_clash = true;
        return declared;
    }
    return declared.substr(1);
}

const FieldClass& Expander::resolve(const Draft& draft, FieldClass& type) {
    const Reference& reference = *draft.reference;
    const bool is_length = type.extent == Extent::dynamic;
    if (reference.flaw) reference.flaw->is_used = true;
    Search search{reference, is_length ? "length" : "selector"};
    if (reference.origin) {
        start_at_root(search, *reference.origin);
    } else {
        start_relative(search);
    }
    if (is_length && (reference.origin || reference.path.size() > 1)) diagnostics_.form().dotted_length = is_tsdl_;

    const FieldClass& first = *search.targets.front();
    for (const FieldClass* target : search.targets) {
        if (is_length && target->kind == FieldKind::signed_integer) {
            diagnostics_.violation(reference.position, fmt::format("the length `{}` is signed", reference.text()),
                                   "declare it unsigned");
        } else if (is_length && target->kind != FieldKind::unsigned_integer) {
            search.fail("is not an unsigned integer");
        } else if (!is_integer(*target) && (target->kind != FieldKind::boolean || type.kind != FieldKind::optional)) {
            search.fail("is not an integer");
        }
        if (target->kind != first.kind) search.fail("has different kinds in the options of a variant");
        if (target->length > 64) search.fail("has more than 64 bits");
    }
    if (is_tsdl_ && !is_length && (!first.mappings || search.targets.size() > 1)) search.fail("is not an enumeration");

    // Fields that share a path are in different options of a variant, so they can share a slot.
    auto& slots = root_of(search.location.origin).slots;
    search.location.slot = slots.emplace(search.location.path, slots.size()).first->second;
    if (slots.size() > limits::lengths_and_selectors) {
        search.fail(
            fmt::format("is over the limit of {} lengths and selectors in a scope", limits::lengths_and_selectors));
    }
    for (FieldClass* target : search.targets) target->slot = search.location.slot;
    search.location.is_signed = first.kind == FieldKind::signed_integer;
    for (const std::string& name : search.location.path) spend(Budget::cost_of(name), reference.position);
    type.location = std::make_shared<const FieldLocation>(std::move(search.location));
    return first;
}

void Expander::start_at_root(Search& search, Scope scope) {
    const Root& root = root_of(scope);
    if (scope > scope_) search.fail("is in a scope that is decoded later");
    if (root.draft == nullptr) search.fail("is in a scope that is not declared");
    search.location.origin = scope;
    if (scope == scope_) {
        follow_open(search, 0, 0);
    } else {
        follow_finished(search, *root.draft, *root.type, 0);
    }
}

void Expander::start_at_level(Search& search, std::size_t level) {
    search.location.origin = scope_;
    for (std::size_t outer = 0; outer < level; ++outer) {
        const FieldClass& type = *open_[outer].type;
        if (type.kind == FieldKind::structure) search.location.path.push_back(type.members.back().name);
    }
    follow_open(search, level, 0);
}

void Expander::start_relative(Search& search) {
    const Reference& reference = search.reference;
    std::vector<std::size_t> levels;  // of the enclosing structures, nearest first
    std::vector<const Draft*> structures;
    for (std::size_t level = open_.size(); level-- > 0;) {
        if (open_[level].type->kind != FieldKind::structure) continue;
        levels.push_back(level);
        structures.push_back(open_[level].draft);
    }
    if (!is_tsdl_) {
        if (reference.levels_up >= levels.size()) search.fail("goes above the root structure");
        return start_at_level(search, levels[reference.levels_up]);
    }

    // TSDL looks outward for an earlier member: from where the type was written or else from where it is used.
    const std::string& name = reference.path.front();
    const bool anchored = std::ranges::count(structures, reference.written_in) != 0;
    for (const std::size_t level : levels) {
        const auto& [draft, type] = open_[level];
        const std::optional<std::size_t> index = draft->find(name);
        if (!index || (anchored && draft != reference.written_in)) continue;
        const std::size_t current = type->members.size() - 1;
        if (*index > current || (*index == current && reference.path.size() == 1)) continue;
        if (level != levels.front() && search.what == "length") diagnostics_.form().outer_length = true;
        return start_at_level(search, level);
    }
    for (auto scope = static_cast<std::size_t>(scope_); scope-- > 0;) {
        if (roots_[scope].draft == nullptr || !roots_[scope].draft->find(name)) continue;
        diagnostics_.violation(reference.position, fmt::format("`{}` is in another scope", reference.text()),
                               "name it by its full path, such as `stream.event.context.NAME`");
        return start_at_root(search, static_cast<Scope>(scope));
    }
    if (std::ranges::any_of(structures, [&](const Draft* draft) { return draft->find(name).has_value(); })) {
        search.fail("must come before the field that it describes");
    }
    search.fail_to_find(name, structures);
}

// Follows the path from a field that contains the dependent one.
void Expander::follow_open(Search& search, std::size_t level, std::size_t step) {
    const std::vector<std::string>& path = search.reference.path;
    if (level + 1 == open_.size() || step == path.size()) search.fail("must come before the field that it describes");
    const auto& [draft, type] = open_[level];
    const std::size_t current = type->members.size() - 1;
    if (type->kind != FieldKind::structure) {
        const bool names_option = is_tsdl_ && type->kind == FieldKind::variant && step + 1 < path.size() &&
                                  draft->members()[current].name == path[step];
        return follow_open(search, level + 1, step + (names_option ? 1 : 0));
    }
    const std::size_t index = search.member_at(*draft, step, current);
    if (index > current) search.fail("must come before the field that it describes");
    search.location.path.push_back(type->members[index].name);
    if (index == current) return follow_open(search, level + 1, step + 1);
    follow_finished(search, *draft->members()[index].type, type->members[index].type, step + 1);
}

// Follows the path through a field that is decoded whole before the dependent one.
void Expander::follow_finished(Search& search, const Draft& draft, FieldClass& type, std::size_t step) {
    const std::vector<std::string>& path = search.reference.path;
    const auto into = [&](std::size_t index, std::size_t next_step) {
        spend(1, search.reference.position);
        follow_finished(search, *draft.members()[index].type, type.members[index].type, next_step);
    };
    if (type.kind == FieldKind::variant) {
        if (is_tsdl_) {
            const auto option = step < path.size() ? draft.find(path[step]) : std::nullopt;
            if (option) return into(*option, step + 1);
            diagnostics_.violation(search.reference.position,
                                   "this path goes through a variant without naming an option");
        }
        const std::size_t common = search.location.path.size();
        for (std::size_t option = 0; option < type.members.size(); ++option) {
            search.location.path.resize(common);
            into(option, step);
        }
    } else if (step == path.size()) {
        search.targets.push_back(&type);
    } else if (type.kind == FieldKind::structure) {
        const std::size_t index = search.member_at(draft, step, type.members.size() - 1);
        search.location.path.push_back(type.members[index].name);
        into(index, step + 1);
    } else {
        search.fail(type.members.empty() ? "goes through a field that has no members"
                                         : "is inside an array or optional that has already ended");
    }
}

// A TSDL option is chosen by the values of the label that has its name.
void Expander::select_by_labels(const Draft& draft, FieldClass& variant, const FieldClass& selector) {
    bool any = false;
    for (const Mapping& mapping : *selector.mappings) {
        spend(mapping.ranges.size(), draft.position);
        std::optional<std::size_t> option = draft.find(mapping.label);
        for (const std::string& near : {"_" + mapping.label, std::string{without_underscore(mapping.label)}}) {
            if (option) break;
            option = draft.find(near);
            const auto is_near = [&](const Mapping& other) { return other.label == near; };
            if (!option) continue;
            spend(selector.mappings->size() / 16, draft.position);
            if (std::ranges::any_of(*selector.mappings, is_near)) {
                option.reset();
            } else {
                diagnostics_.violation(
                    draft.members()[*option].position,
                    fmt::format("the option `{}` and the label `{}` differ by an underscore", near, mapping.label),
                    "spell them alike");
            }
        }
        if (!option) continue;
        if (const std::optional<std::size_t> second = draft.members()[*option].namesake) {
            throw Error{draft.members()[*second].position,
                        fmt::format("the label `{}` may choose either of two options", mapping.label),
                        "rename one of them"};
        }
        variant.members[*option].selector_ranges = mapping.ranges;
        any = true;
    }
    if (!any) diagnostics_.violation(draft.position, "no label of this variant's tag names one of its options");
}

}  // namespace weft::metadata
