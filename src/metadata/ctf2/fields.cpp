#include "metadata/ctf2/fields.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "metadata/ctf2/roles.hpp"
#include "metadata/labels.hpp"
#include "schema/ctf2_names.hpp"
#include "schema/query.hpp"
#include "support/suggest.hpp"

namespace weft::metadata {
namespace {

struct TypeName {
    std::string_view name;
    FieldKind kind;
    Extent extent = Extent::fixed;
};

constexpr TypeName type_names[] = {
    {"fixed-length-unsigned-integer", FieldKind::unsigned_integer},
    {"fixed-length-signed-integer", FieldKind::signed_integer},
    {"fixed-length-boolean", FieldKind::boolean},
    {"fixed-length-bit-array", FieldKind::bit_array},
    {"fixed-length-bit-map", FieldKind::bit_array},
    {"fixed-length-floating-point-number", FieldKind::floating_point},
    {"variable-length-unsigned-integer", FieldKind::unsigned_integer, Extent::self_delimiting},
    {"variable-length-signed-integer", FieldKind::signed_integer, Extent::self_delimiting},
    {"null-terminated-string", FieldKind::string, Extent::self_delimiting},
    {"static-length-string", FieldKind::string},
    {"dynamic-length-string", FieldKind::string, Extent::dynamic},
    {"static-length-blob", FieldKind::blob},
    {"dynamic-length-blob", FieldKind::blob, Extent::dynamic},
    {"structure", FieldKind::structure},
    {"static-length-array", FieldKind::array},
    {"dynamic-length-array", FieldKind::array, Extent::dynamic},
    {"optional", FieldKind::optional},
    {"variant", FieldKind::variant},
};

const TypeName& type_of(Object& object) {
    const Json& type = object.require("type", Json::string);
    std::string name = type.text;
    if (constexpr std::string_view draft_suffix = "-enumeration"; name.ends_with(draft_suffix)) {
        object.note_draft(type.position);
        name.replace(name.size() - draft_suffix.size(), draft_suffix.size(), "-integer");
    }
    const auto* found = std::ranges::find(type_names, name, &TypeName::name);
    if (found != std::end(type_names)) return *found;
    Suggestion suggestion{name};
    for (const TypeName& known : type_names) suggestion.offer(known.name);
    throw Error{type.position, fmt::format("\"{}\" is no type of field class", type.text), suggestion.hint()};
}

std::uint64_t alignment_of(Object& object, std::string_view name) {
    const Json* alignment = object.find(name);
    return alignment != nullptr ? checked_alignment(object.unsigned_of(*alignment), alignment->position) : 1;
}

Scope scope_of(Object& owner, const Json& origin) {
    return static_cast<Scope>(owner.choice_of(origin, ctf2_scope_names));
}

void check_disjoint(const Draft& variant) {
    std::vector<std::pair<Range, const DraftMember*>> all;
    for (const DraftMember& option : variant.members()) {
        for (const Range& range : option.selector_ranges) all.emplace_back(range, &option);
    }
    std::ranges::sort(all, {}, [](const auto& entry) { return entry.first.low; });
    const auto* furthest = &all.front();
    for (const auto& entry : all) {
        if (entry.second != furthest->second && entry.first.low <= furthest->first.high) {
            throw Error{entry.second->position,
                        fmt::format("the selector value {} chooses two options", entry.first.low)};
        }
        if (entry.first.high > furthest->first.high) furthest = &entry;
    }
}

}  // namespace

void FieldParser::define_alias(const Json& name, const Json& type) {
    DraftPtr draft;
    try {
        draft = parse(type);
    } catch (const Error& error) {
        if (trace_.flaws.size() == limits::metadata_errors) throw too_many_errors(error.position);
        const auto placeholder = std::make_shared<Draft>();
        placeholder->flaw = trace_.add_flaw(error);
        draft = placeholder;
    }
    if (!aliases_.insert_or_assign(name.text, std::move(draft)).second) {
        diagnostics_.violation(name.position, fmt::format("the alias `{}` is declared twice", name.text),
                               "from here on, this one is used");
    }
}

DraftPtr FieldParser::parse(const Json& json) {
    if (json.kind == Json::string) {
        if (const auto alias = aliases_.find(json.text); alias != aliases_.end()) return alias->second;
        Suggestion suggestion{json.text};
        for (const auto& [name, type] : aliases_) suggestion.offer(name);
        throw Error{json.position, fmt::format("the alias `{}` is not declared before this", json.text),
                    suggestion.hint()};
    }
    Object object{json, diagnostics_};
    const TypeName& type = type_of(object);
    const auto draft = std::make_shared<Draft>();
    draft->position = json.position;
    FieldClass& shape = draft->shape;
    shape = {.kind = type.kind, .extent = type.extent, .alignment_bits = 8};

    if (type.extent == Extent::dynamic) draft->reference = parse_location(object, "length-field-location");
    if (type.name.starts_with("static-")) shape.length = object.unsigned_of(object.require("length"));
    if (is_fixed_number(shape)) parse_fixed_number(object, *draft);
    if (is_integer(shape)) parse_integer(object, *draft);
    if (type.name == "fixed-length-bit-map") parse_flags(object, shape);
    if (const Json* encoding = type.kind == FieldKind::string ? object.find("encoding") : nullptr) {
        shape.encoding = static_cast<Encoding>(
            object.choice_of(*encoding, {"utf-8", "utf-16le", "utf-16be", "utf-32le", "utf-32be"}));
        if (shape.length % unit_bytes(shape.encoding) != 0)
            diagnostics_.violation(encoding->position, "the string's length is not a whole number of code units");
    }
    if (type.kind == FieldKind::blob) object.text("media-type");
    if (is_integer(shape) || type.name == "static-length-blob" || object.peek("roles") != nullptr)
        parse_roles(object, shape);
    if (type.kind >= FieldKind::structure) parse_compound(object, *draft);
    object.take_attributes();
    object.finish(draft.get());
    return draft;
}

void FieldParser::parse_fixed_number(Object& object, Draft& draft) {
    FieldClass& shape = draft.shape;
    const Json& length = object.require("length");
    shape.length = checked_number_length(object.unsigned_of(length), length.position);
    trace_.has_partial_bytes |= shape.length % 8 != 0;
    const bool is_ieee = shape.length == 16 || shape.length == 32 || shape.length == 64 ||
                         (shape.length >= 128 && shape.length % 32 == 0);
    if (shape.kind == FieldKind::floating_point && !is_ieee) {
        throw Error{length.position, fmt::format("no IEEE 754 format has {} bits", shape.length)};
    }
    shape.alignment_bits = alignment_of(object, "alignment");
    if (shape.length == 8 && object.find("byte-order") == nullptr && object.find("bit-order") == nullptr) {
        diagnostics_.violation(object.position(), "this object has no `byte-order`");
        draft.native_byte_order = true;
        return;
    }
    const std::size_t order = object.choice_of(object.require("byte-order"), {"little-endian", "big-endian"});
    shape.byte_order = static_cast<ByteOrder>(order);
    if (const Json* bit_order = object.find("bit-order"))
        shape.reversed_bits = object.choice_of(*bit_order, {"first-to-last", "last-to-first"}) != order;
}

void FieldParser::parse_integer(Object& object, Draft& draft) {
    FieldClass& shape = draft.shape;
    object.read_remark("preferred-display-base", [&](const Json& base) {
        const std::uint64_t value = object.unsigned_of(base);
        if (value != 2 && value != 8 && value != 10 && value != 16)
            throw Error{base.position, "this display base is not 2, 8, 10 or 16"};
        shape.display_base = static_cast<std::uint8_t>(value);
    });
    object.read_remark("mappings", [&](const Json& mappings) { parse_mappings(mappings, shape); });
}

void FieldParser::parse_flags(Object& object, FieldClass& shape) {
    object.read_remark("flags", [&](const Json& flags) { parse_mappings(flags, shape); });
    if (!shape.mappings) diagnostics_.violation(object.position(), "a bit map needs at least one flag");
}

void FieldParser::parse_roles(Object& object, FieldClass& shape) {
    const Json* roles = object.find("roles");
    if (roles == nullptr) return;
    const bool is_one_name = roles->kind == Json::string;
    if (is_one_name) diagnostics_.violation(roles->position, "`roles` must be an array");
    const std::span<const Json> names = is_one_name ? std::span{roles, 1} : expect(*roles, Json::array).items;
    if (names.empty() && shape.kind != FieldKind::unsigned_integer && shape.kind != FieldKind::blob)
        diagnostics_.violation(roles->position, "this type of field class has no `roles`");
    for (const Json& name : names) {
        const auto role = static_cast<Role>(object.choice_of(name, ctf2_role_names));
        if (admit_role(role, shape, name.position, diagnostics_)) shape.roles.add(role);
    }
}

void FieldParser::parse_compound(Object& object, Draft& draft) {
    const FieldKind kind = draft.shape.kind;
    const bool is_choice = kind == FieldKind::optional || kind == FieldKind::variant;
    draft.shape.alignment_bits = is_choice ? 1 : alignment_of(object, "minimum-alignment");
    if (is_choice) draft.reference = parse_location(object, "selector-field-location");

    if (kind == FieldKind::structure) {
        if (const Json* members = object.find("member-classes")) parse_members(*members, draft);
    } else if (kind == FieldKind::variant) {
        parse_members(object.require("options"), draft);
        if (draft.members().empty()) throw Error{draft.position, "a variant needs at least one option"};
        check_disjoint(draft);
    } else {
        const Json& content = object.require(kind == FieldKind::array ? "element-field-class" : "field-class");
        budget_.spend(1, content.position);
        DraftMember member{.type = parse(content), .position = content.position};
        if (const Json* ranges = is_choice ? object.find("selector-field-ranges") : nullptr)
            member.selector_ranges = parse_selector_ranges(*ranges);
        draft.add_nameless(std::move(member));
    }
}

void FieldParser::parse_members(const Json& members, Draft& draft) {
    const bool are_options = draft.shape.kind == FieldKind::variant;
    for (const Json& json : expect(members, Json::array).items) {
        Object object{json, diagnostics_};
        DraftMember member{object.text("name"), parse(object.require("field-class")), {}, json.position};
        const Json* name = object.peek("name");
        const bool is_named = name != nullptr && name->kind == Json::string;
        if (!is_named && !are_options) {
            member.name = "unnamed";
            diagnostics_.violation(json.position, "this member has no name", "it is shown as `unnamed`");
        }
        budget_.spend(Budget::cost_of(member.name), json.position);
        if (are_options) member.selector_ranges = parse_selector_ranges(object.require("selector-field-ranges"));
        finish_member(object, member);
        if (is_named || !are_options) {
            draft.add(std::move(member), diagnostics_);
        } else {
            draft.add_nameless(std::move(member));
        }
    }
}

// An alias takes no further properties, so people put them on the member that uses it.
void FieldParser::finish_member(Object& object, DraftMember& member) {
    if (const Json* roles = object.peek("roles"); roles != nullptr && !roles->items.empty())
        throw Error{roles->position, "a member has no `roles`", "move them into its field class"};
    object.take_attributes();
    if (object.peek("alignment") == nullptr && object.peek("minimum-alignment") == nullptr) return object.finish();
    budget_.spend(member.type->members().size(), member.position);
    const auto own_type = std::make_shared<Draft>(*member.type);
    object.finish(own_type.get());
    member.type = own_type;
}

std::shared_ptr<const Reference> FieldParser::parse_location(Object& owner, std::string_view name) {
    const Json& json = owner.require(name);
    Reference reference{.position = json.position};
    std::span<const Json> steps;
    if (json.kind == Json::array && !json.items.empty()) {
        reference.origin = scope_of(owner, json.items.front());
        steps = std::span{json.items}.subspan(1);
        owner.note_draft(json.position);
    } else {
        Object location{json, diagnostics_};
        if (const Json* origin = location.find("origin")) reference.origin = scope_of(owner, *origin);
        steps = location.require("path", Json::array).items;
        location.finish();
    }
    if (steps.empty() || steps.back().kind == Json::null) throw Error{json.position, "a path must end with a name"};
    budget_.spend(steps.size(), json.position);
    for (const Json& step : steps) {
        if (step.kind != Json::null) {
            reference.path.push_back(expect(step, Json::string).text);
        } else if (!reference.path.empty()) {
            reference.path.pop_back();
        } else if (reference.origin) {
            throw Error{step.position, "this path goes above its origin"};
        } else {
            ++reference.levels_up;
        }
    }
    return std::make_shared<const Reference>(std::move(reference));
}

const std::vector<Json>& FieldParser::range_set(const Json& json) {
    if (expect(json, Json::array).items.empty()) throw Error{json.position, "this range set has no range"};
    budget_.spend(json.items.size(), json.position);
    return json.items;
}

Range FieldParser::parse_range(const Json& pair) {
    if (pair.kind != Json::array || pair.items.size() != 2)
        throw Error{pair.position, "this range is not two integers", "a range set looks like [[1, 1], [5, 9]]"};
    const Range range{integer_of(pair.items[0], diagnostics_), integer_of(pair.items[1], diagnostics_)};
    if (range.low > range.high) throw Error{pair.position, "this range ends before it starts"};
    return range;
}

std::vector<Range> FieldParser::parse_selector_ranges(const Json& json) {
    std::vector<Range> ranges;
    for (const Json& pair : range_set(json)) ranges.push_back(parse_range(pair));
    return ranges;
}

// Labels choose no option in CTF 2, so a mistake in one costs only that label.
void FieldParser::parse_mappings(const Json& json, FieldClass& shape) {
    LabelSet labels{shape, diagnostics_};
    for (const Json& ranges : expect(json, Json::object).items) {
        diagnostics_.forgive([&] {
            for (const Json& pair : range_set(ranges)) labels.add(ranges.key, parse_range(pair), pair.position);
        });
    }
    if (auto mappings = labels.take(); !mappings->empty()) shape.mappings = std::move(mappings);
}

}  // namespace weft::metadata
