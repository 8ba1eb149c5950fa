#include "reader/decode/plan.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "schema/query.hpp"

namespace weft::reader {
namespace {

const std::string no_name;

std::size_t count_fields(const FieldClass& type) {
    std::size_t count = 1;
    for (const Member& member : type.members) count += count_fields(member.type);
    return count;
}

std::uint64_t add_bits(std::uint64_t a, std::uint64_t b) { return std::min(a + b, endless_bits); }

std::optional<std::uint64_t> fixed_bits(const FieldClass& type);

// The size of an element if an array of such needs no step for each. Elements of no bits do need one, so that they are
// counted against their limit.
std::optional<std::uint64_t> plain_element_bits(const FieldClass& element) {
    const bool needs_steps =
        find_field(element, [](const FieldClass& type) { return !type.roles.empty() || type.slot; }) != nullptr;
    const std::optional<std::uint64_t> bits = needs_steps ? std::nullopt : fixed_bits(element);
    return bits == 0U ? std::nullopt : bits;
}

// The size of a field that is all at constant offsets from its own start.
std::optional<std::uint64_t> fixed_bits(const FieldClass& type) {
    if (type.numbered) return type.numbered->number.length;
    if (type.extent != Extent::fixed || type.location) return std::nullopt;
    if (is_fixed_number(type)) return type.length;
    if (type.kind == FieldKind::string || type.kind == FieldKind::blob) return span_bits(type.length, 8, 8);
    if (type.kind == FieldKind::array) {
        const FieldClass& element = type.members[0].type;
        const std::optional<std::uint64_t> bits = fixed_bits(element);
        if (bits.value_or(0) == 0) return std::nullopt;
        return span_bits(type.length, *bits, align(*bits, element.alignment_bits - 1));
    }
    std::uint64_t size = 0;
    for (const Member& member : type.members) {
        const std::optional<std::uint64_t> bits = fixed_bits(member.type);
        if (!bits) return std::nullopt;
        size = add_bits(align(size, member.type.alignment_bits - 1), *bits);
    }
    return size;
}

// A lower bound, against which a count is checked before anything is allocated for it.
std::uint64_t least_bits(const FieldClass& type) {
    if (type.extent == Extent::self_delimiting) return 8;
    if (type.kind == FieldKind::array && type.extent == Extent::fixed && !fixed_bits(type)) {
        const std::uint64_t element_bits = least_bits(type.members[0].type);
        return span_bits(type.length, element_bits, element_bits);
    }
    if (type.kind != FieldKind::structure) return fixed_bits(type).value_or(0);
    std::uint64_t size = 0;
    for (const Member& member : type.members) size = add_bits(size, least_bits(member.type));
    return size;
}

void describe_number(const FieldClass& type, Node& node) {
    node.count = type.length;
    node.mask = type.length >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << type.length) - 1;
    if (type.kind == FieldKind::signed_integer) node.sign = node.mask ^ node.mask >> 1;
    const bool one_load = type.length <= (type.alignment_bits >= 8 ? 64 : 57) && !type.reversed_bits;
    if (one_load)
        node.access = type.byte_order == ByteOrder::little ? detail::Access::little_word : detail::Access::big_word;
}

}  // namespace

class Plan::Compiler {
public:
    Compiler(Plan& plan, const SlotBases& slot_bases) : plan_(plan), slot_bases_(slot_bases) {}

    const Node* compile_root(Scope scope, const FieldClass& type) {
        scope_ = scope;
        Node& node = plan_.nodes_.emplace_back();
        compile(type, no_name, node);
        return &node;
    }

    void finish() {
        emit({.op = Op::end});
        plan_.frame_marks = std::max(marks_, 1U);
        const Step& first = plan_.steps.front();
        plan_.is_fixed = plan_.steps.size() == (first.op == Op::run ? 2 : 1);
        plan_.align_mask = first.align_mask;
        plan_.size_bits = first.size_bits;
    }

private:
    std::uint32_t emit(const Step& step) {
        plan_.steps.push_back(step);
        return next_step() - 1;
    }
    std::uint32_t next_step() const { return static_cast<std::uint32_t>(plan_.steps.size()); }
    std::uint32_t take_marks(std::uint32_t count) { return std::exchange(marks_, marks_ + count); }
    std::uint32_t slot_in(Scope scope, std::uint32_t slot) const {
        return slot_bases_[static_cast<std::size_t>(scope)] + slot;
    }

    // Sets what does not depend on the field's place, and makes room for its children.
    Node* describe(const FieldClass& type, const std::string& name, Node& node) {
        node = {.kind = type.kind,
                .count = type.kind == FieldKind::structure ? type.members.size() : type.length,
                .type = &type,
                .name = &name};
        if (is_fixed_number(type)) describe_number(type, node);
        if (type.numbered) node.access = detail::Access::name;
        const std::size_t first = plan_.nodes_.size();
        plan_.nodes_.resize(first + type.members.size());  // within what was reserved, so no node moves
        node.children = plan_.nodes_.data() + first;
        return plan_.nodes_.data() + first;
    }

    // Joins the open run if the field's offset in it is constant, which it is unless the field is aligned more
    // strictly.
    void place_in_run(Node& node, std::uint64_t bits) {
        const std::uint64_t mask = node.type->alignment_bits - 1;
        if (!run_ || mask > plan_.steps[*run_].align_mask)
            run_ = emit({.op = Op::run, .mark = take_marks(1), .align_mask = mask, .node = &node});
        Step& run = plan_.steps[*run_];
        node.mark = run.mark;
        node.offset_bits = align(run.size_bits, mask);
        run.size_bits = add_bits(node.offset_bits, bits);
    }

    // Lays out the children of a field that is inside an element of a plain array, or is such an array.
    void place_children(const Node& node, Node* children) {
        const FieldClass& type = *node.type;
        std::uint64_t offset = 0;
        for (std::size_t i = 0; i < type.members.size(); ++i) {
            const Member& member = type.members[i];
            Node* grandchildren = describe(member.type, member.name, children[i]);
            offset = align(offset, member.type.alignment_bits - 1);
            children[i].mark = node.mark;
            children[i].offset_bits = add_bits(node.offset_bits, offset);
            set_stride(children[i]);
            place_children(children[i], grandchildren);
            offset = add_bits(offset, fixed_bits(member.type).value_or(0));
        }
    }

    static void set_stride(Node& node) {
        if (node.kind == FieldKind::array) {
            const FieldClass& element = node.type->members[0].type;
            node.stride_bits = align(fixed_bits(element).value_or(0), element.alignment_bits - 1);
        } else if (node.kind == FieldKind::string || node.kind == FieldKind::blob) {
            node.stride_bits = 8;
        }
    }

    // Emits the step of a field whose size varies.
    std::uint32_t emit_own_step(Op op, Node& node, std::uint32_t marks, std::uint64_t element_bits = 0) {
        const FieldClass& type = *node.type;
        run_.reset();
        node.mark = take_marks(marks);
        node.counted_in_frame = true;
        const std::uint32_t slot = type.location ? slot_in(type.location->origin, type.location->slot) : 0;
        return emit({.op = op,
                     .mark = node.mark,
                     .slot = slot,
                     .align_mask = type.alignment_bits - 1,
                     .size_bits = element_bits,
                     .node = &node});
    }

    void compile(const FieldClass& type, const std::string& name, Node& node) {
        Node* children = describe(type, name, node);
        if (type.kind == FieldKind::structure) {
            place_in_run(node, 0);
            for (std::size_t i = 0; i < type.members.size(); ++i)
                compile(type.members[i].type, type.members[i].name, children[i]);
        } else if (type.kind == FieldKind::variant || type.kind == FieldKind::optional) {
            compile_choice(node, children);
        } else if (type.kind == FieldKind::array && !plain_element_bits(type.members[0].type)) {
            compile_loop(node, *children);
        } else if (type.numbered) {
            place_in_run(node, type.numbered->number.length);
        } else if (type.extent == Extent::self_delimiting) {
            if (is_integer(type)) node.access = detail::Access::marked;
            emit_own_step(is_integer(type) ? Op::leb128 : Op::text, node, 3);
        } else {
            if (type.extent == Extent::fixed) {
                place_in_run(node, fixed_bits(type).value_or(0));
            } else {
                emit_own_step(Op::span, node, 2,
                              type.members.empty() ? 8 : fixed_bits(type.members[0].type).value_or(0));
            }
            set_stride(node);
            place_children(node, children);
        }
        // These only read what a step before them has passed, so the run stays open.
        if (type.slot) emit({.op = Op::save, .slot = slot_in(scope_, *type.slot), .node = &node});
        if (!type.roles.empty()) emit({.op = Op::take_role, .node = &node});
    }

    void compile_loop(Node& node, Node& element) {
        const FieldClass& element_type = node.type->members[0].type;
        const std::uint32_t loop = emit_own_step(Op::loop, node, 3, least_bits(element_type));
        const std::uint32_t outer_marks = std::exchange(marks_, 0);
        compile(element_type, no_name, element);
        emit({.op = Op::end});
        node.stride_marks = std::exchange(marks_, outer_marks);
        plan_.steps[loop].next = next_step();
        run_.reset();
    }

    void compile_choice(Node& node, Node* options) {
        const std::uint32_t choose = emit_own_step(Op::choose, node, 2);
        const std::uint32_t first_mark = marks_;
        std::uint32_t most_marks = marks_;
        Choice choice;
        std::vector<std::uint32_t> exits;
        for (const Member& member : node.type->members) {
            const auto option = static_cast<std::uint32_t>(exits.size());
            for (const Range& range : member.selector_ranges) choice.options.add(range, option);
            choice.first_steps.push_back(next_step());
            marks_ = first_mark;  // only one option is ever present, so they share marks
            compile(member.type, member.name, options[option]);
            most_marks = std::max(most_marks, marks_);
            exits.push_back(emit({.op = Op::jump}));
            run_.reset();
        }
        marks_ = most_marks;
        choice.options.finish();
        exits.push_back(choose);
        for (const std::uint32_t exit : exits) plan_.steps[exit].next = next_step();
        plan_.steps[choose].choice = static_cast<std::uint32_t>(plan_.choices.size());
        plan_.choices.push_back(std::move(choice));
    }

    Plan& plan_;
    const SlotBases& slot_bases_;
    Scope scope_ = Scope::payload;
    std::optional<std::uint32_t> run_;  // the step that further fixed-size fields may join
    std::uint32_t marks_ = 0;           // taken so far in the current frame
};

Plan::Plan(std::initializer_list<Root> roots, const SlotBases& slot_bases) {
    std::size_t fields = 0;
    for (const Root& root : roots) fields += root.type ? count_fields(*root.type) : 0;
    nodes_.reserve(fields);
    Compiler compiler{*this, slot_bases};
    for (const auto& [scope, type] : roots) {
        if (type) roots_[static_cast<std::size_t>(scope)] = compiler.compile_root(scope, *type);
    }
    compiler.finish();
}

}  // namespace weft::reader
