#include "metadata/tsdl/types.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "metadata/labels.hpp"
#include "metadata/tsdl/scalars.hpp"
#include "schema/query.hpp"
#include "support/suggest.hpp"

namespace weft::metadata {
namespace {

struct ScopePrefix {
    std::string_view text;
    std::size_t words;
    Scope scope;
};
constexpr ScopePrefix scope_prefixes[] = {
    {"trace.packet.header.", 3, Scope::packet_header}, {"stream.packet.context.", 3, Scope::packet_context},
    {"stream.event.header.", 3, Scope::event_header},  {"stream.event.context.", 3, Scope::common_context},
    {"event.context.", 2, Scope::specific_context},    {"event.fields.", 2, Scope::payload},
};

// Where a structure's next member would start, for as long as only numbers came before it.
std::optional<std::uint64_t> offset_after(std::optional<std::uint64_t> offset_bits, const FieldClass& type) {
    if (!offset_bits || !is_fixed_number(type)) return std::nullopt;
    return (*offset_bits + type.alignment_bits - 1) / type.alignment_bits * type.alignment_bits + type.length;
}

}  // namespace

void TypeParser::return_to_top_level() { scopes_.resize(1); }

void TypeParser::open_scope(const Draft* structure) {
    check_depth(scopes_.size(), lexer_.position());
    lexer_.expect("{");
    scopes_.push_back({.structure = structure});
}

void TypeParser::define(const std::string& name, DraftPtr type, Position position) {
    budget_.spend(Budget::cost_of(name), position);
    if (!scopes_.back().types.insert_or_assign(name, std::move(type)).second) {
        diagnostics_.violation(position, fmt::format("the type `{}` is declared twice", name),
                               "from here on, this one is used");
    }
}

DraftPtr TypeParser::look_up(const Specifier& specifier) const {
    if (specifier.type) return specifier.type;
    for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
        if (const auto found = scope->types.find(specifier.name); found != scope->types.end()) return found->second;
    }
    if (lexer_.peek().kind == Token::end) lexer_.fail_expecting("`;`");  // the name itself may be cut
    Suggestion suggestion{specifier.name};
    for (const LexicalScope& scope : scopes_) {
        for (const auto& [name, type] : scope.types) suggestion.offer(name);
    }
    const std::string hint = suggestion.hint();
    throw Error{specifier.position, fmt::format("the type `{}` is not declared", specifier.name),
                hint.empty() ? "TSDL has no built-in type names: declare it before this line" : hint};
}

std::shared_ptr<Draft> TypeParser::new_draft(FieldKind kind, Position position) {
    budget_.spend(1, position);
    auto draft = std::make_shared<Draft>();
    draft->shape.kind = kind;
    draft->position = position;
    return draft;
}

bool TypeParser::parse_declaration() {
    if (lexer_.at(";")) {
        budget_.spend(1, lexer_.position());
        diagnostics_.violation(lexer_.take().position, "this semicolon ends nothing");
        return true;
    }
    if (lexer_.accept("typealias")) {
        parse_typealias();
    } else if (lexer_.accept("typedef")) {
        parse_typedef();
    } else {
        // Among a compound's members these words start a field, which parse_members() tells apart.
        const auto at_named_type = [this] { return lexer_.at("struct") || lexer_.at("variant") || lexer_.at("enum"); };
        if (!at_named_type()) return false;
        while (at_named_type()) parse_specifier(Follows::nothing);
    }
    lexer_.end_statement();
    return true;
}

void TypeParser::parse_typealias() {
    Specifier target = parse_specifier(Follows::nothing);
    target.name += parse_stars();
    DraftPtr type = parse_dimensions(look_up(target));
    lexer_.expect(":=");
    const Position position = lexer_.position();
    std::string name = parse_type_name(Follows::nothing);
    if (is_reserved(name)) throw Error{position, fmt::format("`{}` is a keyword and cannot name a type", name)};
    name += parse_stars();
    define(name, parse_dimensions(std::move(type)), position);
}

void TypeParser::parse_typedef() {
    const Specifier specifier = parse_specifier(Follows::declarator);
    do {
        DraftMember declared = parse_declarator(specifier);
        define(declared.name, std::move(declared.type), declared.position);
    } while (lexer_.accept(","));
}

Attributes TypeParser::parse_attributes(std::string_view block, Position position) {
    Attributes attributes{block, position, diagnostics_};
    open_scope(nullptr);
    for (std::size_t count = 0; !lexer_.accept("}"); ++count) {
        if (parse_declaration()) continue;
        if (count >= 8) budget_.spend(1, position);  // the usual few are part of what they describe
        attributes.add(parse_attribute());
        if (lexer_.at(",")) {
            diagnostics_.violation(lexer_.take().position, "an attribute ends with a semicolon, not a comma");
        } else {
            lexer_.end_statement();
        }
    }
    scopes_.pop_back();
    return attributes;
}

Attribute TypeParser::parse_attribute() {
    Attribute attribute{.position = lexer_.position()};
    attribute.name = fmt::to_string(fmt::join(parse_path(lexer_, "an attribute or `}`"), "."));
    const Position sign = lexer_.position();
    const bool announces_type = lexer_.accept(":=");
    if (!announces_type) lexer_.expect("=");
    const bool is_type = announces_type ? lexer_.peek().kind == Token::word : lexer_.at("struct");
    if (is_type) {
        attribute.kind = Attribute::type;
        attribute.value_position = lexer_.position();
        attribute.type_value = look_up(parse_specifier(Follows::nothing));
    } else {
        parse_value(lexer_, attribute, diagnostics_);
    }
    if (is_type != announces_type) diagnostics_.violation(sign, "a type is given with `:=`, and a value with `=`");
    return attribute;
}

TypeParser::Specifier TypeParser::parse_specifier(Follows follows) {
    while (lexer_.accept("const")) continue;
    const Position position = lexer_.position();
    if (lexer_.at("integer") || lexer_.at("floating_point")) return {parse_number(lexer_.at("floating_point"))};
    if (lexer_.at("string")) return {parse_string()};
    if (lexer_.at("enum")) return parse_enumeration();
    if (lexer_.at("struct")) return parse_structure();
    if (lexer_.at("variant")) return parse_variant();
    return {nullptr, parse_type_name(follows), position};
}

// A name may have several words, as `unsigned long` has. Before a declarator, the last word is not the type's.
std::string TypeParser::parse_type_name(Follows follows) {
    while (lexer_.accept("const")) continue;
    std::string name{lexer_.take_word("a type")};
    bool may_go_on = is_c_type_word(name) || is_reserved(name) || follows == Follows::nothing;
    while (lexer_.peek().kind == Token::word) {
        const Token word = lexer_.peek();
        may_go_on = may_go_on || word.spelling == "const";
        if (!may_go_on || is_reserved(word.spelling)) break;
        lexer_.take();
        const bool is_last = lexer_.peek().kind != Token::word && !lexer_.at("*") && !lexer_.at("(");
        if (follows == Follows::declarator && (is_last || (!is_c_type_word(word.spelling) && !lexer_.at("*")))) {
            lexer_.restart_at(word.position);
            break;
        }
        if (word.spelling != "const") (name += ' ') += word.spelling;
    }
    return name;
}

std::string TypeParser::parse_stars() {
    std::string stars;
    while (lexer_.accept("*")) {
        stars += " *";
        check_depth(stars.size() / 2, lexer_.position());
        lexer_.accept("const");
    }
    return stars;
}

DraftMember TypeParser::parse_declarator(const Specifier& specifier) {
    Specifier base = specifier;
    std::size_t parentheses = 0;
    for (;; ++parentheses) {
        check_depth(parentheses, lexer_.position());
        base.name += parse_stars();
        if (!lexer_.accept("(")) break;
    }
    if (base.type && !base.name.empty()) throw Error{lexer_.position(), "a pointer type needs a typealias of its own"};
    DraftMember member{.type = look_up(base), .position = lexer_.position()};
    member.name = lexer_.take_word("a name");
    budget_.spend(Budget::cost_of(member.name), member.position);
    if (is_reserved(member.name) || is_c_type_word(member.name)) {
        diagnostics_.violation(member.position, fmt::format("`{}` is a keyword", member.name),
                               fmt::format("write `_{}`", member.name));
    }
    for (; parentheses > 0; --parentheses) lexer_.expect(")");
    member.type = parse_dimensions(std::move(member.type));
    return member;
}

// As in C, `a[2][3]` is two arrays of three.
DraftPtr TypeParser::parse_dimensions(DraftPtr element, std::size_t depth) {
    const Position position = lexer_.position();
    if (!lexer_.accept("[")) return element;
    check_depth(depth, position);
    const std::shared_ptr<Draft> array = new_draft(FieldKind::array, position);
    const Position length_position = lexer_.position();
    if (lexer_.peek().kind != Token::word) {
        array->shape.length = lexer_.take_number("a length");
    } else if (std::vector<std::string> path = parse_path(lexer_, "a field"); path.size() == 2 && path[0] == "env") {
        const auto* length = find_environment<Int128>(trace_.shape, path[1]);
        if (length == nullptr || *length < 0) {
            throw Error{length_position,
                        fmt::format("`env.{}` is not an unsigned integer of an earlier `env` block", path[1])};
        }
        budget_.spend(trace_.shape.environment.size() / 128, position);
        array->shape.length = static_cast<std::uint64_t>(*length);
    } else {
        array->shape.extent = Extent::dynamic;
        array->reference = make_reference(std::move(path), length_position, true);
    }
    lexer_.expect("]");

    element = parse_dimensions(std::move(element), depth + 1);
    if (element->is_character && element->shape.length == 8 && element->shape.alignment_bits == 8) {
        array->shape.kind = FieldKind::string;
        array->shape.alignment_bits = 8;
        array->doubted_alignment = element->doubted_alignment;
    } else {
        array->add_nameless({.type = std::move(element), .position = position});
    }
    return array;
}

std::shared_ptr<const Reference> TypeParser::make_reference(std::vector<std::string> path, Position position,
                                                            bool is_length) {
    auto reference = std::make_shared<Reference>(Reference{.position = position, .path = std::move(path)});
    budget_.spend(reference->path.size(), position);
    const std::string text = reference->text();
    for (const ScopePrefix& prefix : scope_prefixes) {
        if (!text.starts_with(prefix.text)) continue;
        reference->origin = prefix.scope;
        reference->path.erase(reference->path.begin(),
                              reference->path.begin() + static_cast<std::ptrdiff_t>(prefix.words));
        return reference;
    }
    for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
        const auto index = scope->structure != nullptr ? scope->structure->find(reference->path[0]) : std::nullopt;
        if (!index) continue;
        reference->written_in = scope->structure;
        const FieldClass& target = scope->structure->members()[*index].type->shape;
        if (reference->path.size() == 1 && !is_length && !target.mappings)
            reference->flaw = trace_.add_flaw({position, fmt::format("the selector `{}` is not an enumeration", text)});
        return reference;
    }
    reference->flaw = trace_.add_flaw({position, fmt::format("`{}` names no field", text)});
    return reference;
}

DraftPtr TypeParser::parse_number(bool is_float) {
    // Tracers spell out the same few types for every field.
    const std::string_view spelling = lexer_.text_through('}');
    if (const auto known = numbers_.find(spelling); known != numbers_.end()) {
        lexer_.restart_at(lexer_.position() + spelling.size());
        return known->second;
    }
    const Token keyword = lexer_.take();
    Attributes attributes = parse_attributes(keyword.spelling, keyword.position);
    std::shared_ptr<Draft> draft =
        new_draft(is_float ? FieldKind::floating_point : FieldKind::unsigned_integer, keyword.position);
    try {
        describe_number(attributes, *draft, diagnostics_);
    } catch (const Error& error) {
        draft = new_draft(FieldKind::signed_integer, keyword.position);
        draft->shape.length = 64;
        draft->flaw = trace_.add_flaw(error);
    }
    trace_.has_partial_bytes |= draft->shape.length % 8 != 0;
    numbers_.emplace(lexer_.taken_since(keyword.position), draft);
    return draft;
}

DraftPtr TypeParser::parse_string() {
    const Token keyword = lexer_.take();
    if (lexer_.at("{")) {
        Attributes attributes = parse_attributes(keyword.spelling, keyword.position);
        check_string(attributes);
    }
    const std::shared_ptr<Draft> draft = new_draft(FieldKind::string, keyword.position);
    draft->shape.extent = Extent::self_delimiting;
    draft->shape.alignment_bits = 8;
    return draft;
}

// Reads `struct NAME` and its like. Empty if there is no name.
std::string TypeParser::parse_tag_name(std::string_view keyword) {
    lexer_.expect(keyword);
    return lexer_.peek().kind == Token::word ? fmt::format("{} {}", keyword, lexer_.take_word("a name")) : "";
}

TypeParser::Specifier TypeParser::define_tag(const std::string& name, const DraftPtr& type) {
    if (!name.empty()) define(name, type, type->position);
    return {.type = type, .defines_name = !name.empty()};
}

TypeParser::Specifier TypeParser::parse_enumeration() {
    const Position position = lexer_.position();
    const std::string name = parse_tag_name("enum");
    if (!name.empty() && !lexer_.at(":") && !lexer_.at("{")) return {nullptr, name, position};

    Specifier container{nullptr, "int", position};
    if (lexer_.accept(":")) {
        if (lexer_.at("enum")) lexer_.fail_expecting("an integer type");
        container = parse_specifier(Follows::nothing);
    }
    const DraftPtr integer = look_up(container);
    if (!is_integer(integer->shape) || integer->shape.length > 64) {
        throw Error{position, "an enumeration's type must be an integer of at most 64 bits"};
    }
    const std::shared_ptr<Draft> draft = copy_of(*integer, position);
    draft->shape.mappings = parse_labels(integer->shape);
    return define_tag(name, draft);
}

std::shared_ptr<const std::vector<Mapping>> TypeParser::parse_labels(const FieldClass& integer) {
    LabelSet labels{integer, diagnostics_};
    Int128 next = 0;
    lexer_.expect("{");
    if (lexer_.at("}")) diagnostics_.violation(lexer_.position(), "an enumeration needs at least one label");
    while (!lexer_.at("}")) {
        const Position position = lexer_.position();
        std::string label =
            lexer_.peek().kind == Token::text ? lexer_.take_text() : std::string{lexer_.take_word("a label")};
        budget_.spend(Budget::cost_of(label), position);
        Range range{next, next};
        if (lexer_.accept("=")) {
            range.low = lexer_.take_label_value();
            range.high = lexer_.accept("...") ? lexer_.take_label_value() : range.low;
        }
        next = range.high + 1;
        labels.add(std::move(label), range, position);
        if (!lexer_.accept(",")) break;
    }
    lexer_.expect("}");
    return labels.take();
}

// Reads `align(BITS)`, if that follows rather than a field named `align`.
std::optional<std::uint64_t> TypeParser::parse_align() {
    const Position start = lexer_.position();
    if (!lexer_.accept("align")) return std::nullopt;
    if (!lexer_.accept("(")) {
        lexer_.restart_at(start);
        return std::nullopt;
    }
    const Position position = lexer_.position();
    const std::uint64_t bits = checked_alignment(lexer_.take_number("an alignment"), position);
    lexer_.expect(")");
    return bits;
}

TypeParser::Specifier TypeParser::parse_structure() {
    const Position position = lexer_.position();
    const std::string name = parse_tag_name("struct");
    const bool has_body = name.empty() || lexer_.at("{");
    std::shared_ptr<Draft> draft = has_body ? new_draft(FieldKind::structure, position) : nullptr;
    if (has_body) parse_members(*draft);
    const std::optional<std::uint64_t> alignment = parse_align();
    if (!has_body && !alignment) return {nullptr, name, position};

    if (!has_body) draft = copy_of(*look_up({nullptr, name, position}), position);
    draft->shape.alignment_bits = std::max(draft->shape.alignment_bits, alignment.value_or(1));
    return define_tag(has_body ? name : "", draft);
}

TypeParser::Specifier TypeParser::parse_variant() {
    const Position position = lexer_.position();
    const std::string name = parse_tag_name("variant");
    std::shared_ptr<const Reference> tag;
    if (lexer_.accept("<")) {
        const Position tag_position = lexer_.position();
        tag = make_reference(parse_path(lexer_, "the name of an enumeration field"), tag_position, false);
        lexer_.expect(">");
    }
    const bool has_body = name.empty() || lexer_.at("{");
    if (!has_body && !tag) return {nullptr, name, position};

    const std::shared_ptr<Draft> draft =
        has_body ? new_draft(FieldKind::variant, position) : copy_of(*look_up({nullptr, name, position}), position);
    draft->reference = tag;
    if (has_body) parse_members(*draft);
    if (draft->members().empty()) throw Error{position, "a variant needs at least one option"};
    return define_tag(has_body ? name : "", draft);
}

std::shared_ptr<Draft> TypeParser::copy_of(const Draft& original, Position position) {
    for (const DraftMember& member : original.members()) budget_.spend(Budget::cost_of(member.name), position);
    std::shared_ptr<Draft> copy = new_draft(original.shape.kind, position);
    *copy = original;
    copy->position = position;
    return copy;
}

void TypeParser::parse_members(Draft& compound) {
    const bool is_structure = compound.shape.kind == FieldKind::structure;
    open_scope(is_structure ? &compound : nullptr);
    std::optional<std::uint64_t> offset_bits = 0;
    while (!lexer_.accept("}")) {
        if ((lexer_.at("typealias") || lexer_.at("typedef") || lexer_.at(";")) && parse_declaration()) continue;
        const Specifier specifier = parse_specifier(Follows::declarator);
        if (specifier.defines_name && lexer_.accept(";")) continue;
        do {
            DraftMember member = parse_declarator(specifier);
            if (is_structure && lexer_.accept(":")) member.type = parse_bit_field(*member.type, compound, offset_bits);
            offset_bits = offset_after(offset_bits, member.type->shape);
            compound.add(std::move(member), diagnostics_);
        } while (lexer_.accept(","));
        lexer_.end_statement();
    }
    scopes_.pop_back();
}

// Section 4.1.6: a bit field follows the one before it, unless it would not fit in the rest of its unit.
DraftPtr TypeParser::parse_bit_field(const Draft& unit, Draft& structure, std::optional<std::uint64_t> offset_bits) {
    const Position position = lexer_.position();
    const std::uint64_t length = checked_number_length(lexer_.take_number("a number of bits"), position);
    if (!is_integer(unit.shape) || length > unit.shape.length)
        throw Error{position, "a bit field needs an integer type that is at least as wide"};
    const std::shared_ptr<Draft> field = copy_of(unit, position);
    field->shape.length = length;
    trace_.has_partial_bytes = true;
    if (!offset_bits)
        throw Error{position, "a bit field may follow only numbers in its structure",
                    "use an integer with `align = 1`"};
    if (*offset_bits % unit.shape.alignment_bits + length <= unit.shape.length) field->shape.alignment_bits = 1;
    structure.shape.alignment_bits = std::max(structure.shape.alignment_bits, unit.shape.alignment_bits);
    return field;
}

}  // namespace weft::metadata
