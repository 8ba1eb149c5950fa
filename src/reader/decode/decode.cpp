#include "reader/decode/decode.hpp"

#include <fmt/core.h>

#include <cstring>

#include "schema/limits.hpp"
#include "schema/query.hpp"

namespace weft::reader {

using detail::extra_mark;
using detail::value_mark;

[[gnu::cold]] std::uint64_t Decoder::fail(const Fault& fault) {
    fault_ = fault;
    return failed;
}

std::uint64_t Decoder::run(const Step* step, std::size_t frame_index, std::uint64_t position) {
    const PacketAddress packet = input_.packet;
    const std::uint64_t limit = input_.limit_bits;
    std::uint64_t* frame = tape_.data() + frame_index;
    for (;; ++step) {
        std::uint64_t* const marks = frame + step->mark;
        position = align(position, step->align_mask);
        switch (step->op) {
            case Op::run:
                marks[0] = position;
                position += step->size_bits;
                if (position > limit) [[unlikely]]
                    return fail({Fault::past_limit, step, 0, position});
                break;
            case Op::text: {
                if (position >= limit) [[unlikely]]
                    return fail({Fault::past_limit, step, 0, position + 8});
                if (step->node->type->encoding != Encoding::utf8) [[unlikely]] {
                    if ((position = pass_wide_text(*step, marks, position)) == failed) return failed;
                    break;
                }
                const char* text = packet.at_bit(position);
                const auto* null = static_cast<const char*>(std::memchr(text, 0, (limit - position) / 8));
                if (null == nullptr) [[unlikely]]
                    return fail({Fault::past_limit, step, 0, limit + 1});
                marks[0] = position;
                marks[value_mark] = null - text;
                position += (null - text + 1) * 8;
                break;
            }
            case Op::leb128:
                if ((position = pass_leb128(*step, marks, position)) == failed) return failed;
                break;
            case Op::span: {
                const std::uint64_t count = slots_[step->slot];
                const std::uint64_t end = position + span_bits(count, step->size_bits, step->node->stride_bits);
                if (end > limit) [[unlikely]]
                    return fail({Fault::past_limit, step, count, end});
                marks[0] = position;
                marks[value_mark] = count;
                position = end;
                break;
            }
            case Op::loop:
                if ((position = run_loop(*step, frame_index, position)) == failed) return failed;
                frame = tape_.data() + frame_index;
                step = &plan_->steps[step->next] - 1;
                break;
            case Op::choose:
                if ((step = choose(*step, marks)) == nullptr) return failed;
                marks[0] = position;
                --step;
                break;
            case Op::jump: step = &plan_->steps[step->next] - 1; break;
            case Op::save: slots_[step->slot] = Place{step->node, frame, packet}.number(); break;
            case Op::take_role: take_roles({step->node, frame, packet}); break;
            case Op::end: return position;
        }
    }
}

std::uint64_t Decoder::pass_wide_text(const Step& step, std::uint64_t* marks, std::uint64_t position) {
    const unsigned unit_bits = 8 * unit_bytes(step.node->type->encoding);
    for (std::uint64_t end = position; end + unit_bits <= input_.limit_bits; end += unit_bits) {
        if ((detail::load_word(input_.packet.at_bit(end)) & low_bits(unit_bits)) != 0) continue;
        marks[0] = position;
        marks[value_mark] = (end - position) / 8;
        return end + unit_bits;
    }
    return fail({Fault::past_limit, &step, 0, input_.limit_bits + 1});
}

std::uint64_t Decoder::pass_leb128(const Step& step, std::uint64_t* marks, std::uint64_t position) {
    constexpr unsigned most_bytes = 18;  // what 128 bits hold; ten are enough unless the value is padded
    UInt128 value = 0;
    unsigned bytes = 0;
    for (bool more = true; more; ++bytes) {
        if (bytes == most_bytes) return fail({Fault::integer_too_large, &step});
        const std::uint64_t at = position + 8 * bytes;
        if (at + 8 > input_.limit_bits) return fail({Fault::past_limit, &step, 0, at + 8});
        const auto byte = static_cast<std::uint8_t>(*input_.packet.at_bit(at));
        value |= UInt128{byte & 0x7FU} << 7 * bytes;
        more = (byte & 0x80) != 0;
    }
    bool fits = value >> 64 == 0;
    if (step.node->kind == FieldKind::signed_integer) {
        const UInt128 sign = UInt128{1} << (7 * bytes - 1);
        value = (value ^ sign) - sign;
        fits = static_cast<Int128>(value) == static_cast<std::int64_t>(value);
    }
    if (!fits) return fail({Fault::integer_too_large, &step});
    marks[0] = position;
    marks[value_mark] = static_cast<std::uint64_t>(value);
    marks[extra_mark] = bytes;
    return position + 8 * bytes;
}

std::uint64_t Decoder::run_loop(const Step& step, std::size_t frame_index, std::uint64_t position) {
    const Node& node = *step.node;
    const std::uint64_t count = node.type->extent == Extent::dynamic ? slots_[step.slot] : node.count;
    const std::uint64_t least_end = position + span_bits(count, step.size_bits, step.size_bits);
    if (least_end > input_.limit_bits) return fail({Fault::past_limit, &step, count, least_end});
    // The bytes of a fixed array in another array have been counted with the outer array's elements.
    if (node.type->extent == Extent::dynamic || frame_index == 0) element_bits_ += least_end - position;
    const std::uint64_t most_marks = limits::event_marks + element_bits_ / 8 * limits::marks_per_byte;
    if (count > most_marks || used_marks_ + count * node.stride_marks > most_marks)
        return fail({Fault::too_many_elements, &step, count});
    const std::size_t first = used_marks_;
    used_marks_ += count * node.stride_marks;
    if (tape_.size() < used_marks_) tape_.resize(used_marks_);

    const std::uint64_t start = position;
    for (std::uint64_t i = 0; i < count; ++i) {
        const std::uint64_t end = run(&step + 1, first + i * node.stride_marks, position);
        if (end == failed) return failed;
        if (end == position && ++empty_elements_ > limits::empty_elements)
            return fail({Fault::too_many_elements, &step, count});
        position = end;
    }
    std::uint64_t* marks = tape_.data() + frame_index + step.mark;
    marks[0] = start;
    marks[value_mark] = count;
    marks[extra_mark] = first - frame_index;
    return position;
}

// The step to go on with, or null.
const Step* Decoder::choose(const Step& step, std::uint64_t* marks) {
    const std::uint64_t selector = slots_[step.slot];
    const Choice& choice = plan_->choices[step.choice];
    std::size_t option = choice.first_steps.size();
    choice.options.visit_owners(
        step.node->type->location->is_signed ? Int128{static_cast<std::int64_t>(selector)} : Int128{selector},
        [&](std::size_t owner) { option = std::min(option, owner); });
    const bool found = option < choice.first_steps.size();
    if (!found && step.node->kind == FieldKind::variant) {
        fail({Fault::no_option, &step, selector});
        return nullptr;
    }
    marks[value_mark] = found ? option + 1 : 0;
    return &plan_->steps[found ? choice.first_steps[option] : step.next];
}

void Decoder::take_roles(const Place& place) {
    const Node& node = *place.node;
    if (node.kind == FieldKind::blob) return registers_->set(Role::metadata_uuid, place.position(), 8 * sizeof(Uuid));
    const bool is_leb128 = node.access == detail::Access::marked;
    const auto bits = static_cast<unsigned>(is_leb128 ? 7 * place.frame[node.mark + extra_mark] : node.count);
    const std::uint64_t value = place.number() & low_bits(bits);
    node.type->roles.visit([&](Role role) { registers_->set(role, value, bits); });
    if (node.type->roles.has(Role::timestamp))
        registers_->clock = advance_clock(registers_->clock, value, low_bits(bits));
}

std::string describe(const Fault& fault) {
    const Node& node = *fault.step->node;
    const std::string name = node.name->empty() ? "a field" : fmt::format("`{}`", *node.name);
    switch (fault.kind) {
        case Fault::no_option:
            return fmt::format(
                "the selector of {} is {}, which chooses no option", name,
                node.type->location->is_signed ? Int128{static_cast<std::int64_t>(fault.value)} : Int128{fault.value});
        case Fault::integer_too_large: return fmt::format("the integer in {} is over the limit of 64 bits", name);
        case Fault::too_many_elements:
            return fmt::format("{}, with {} elements, is over the limit of elements in one record", name, fault.value);
        default:
            if (fault.step->op == Op::text) return fmt::format("the string in {} has no end", name);
            return node.type->extent == Extent::dynamic ? fmt::format("the length of {} is {}", name, fault.value) : "";
    }
}

}  // namespace weft::reader
