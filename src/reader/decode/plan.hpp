// Compiles root structures into a flat list of steps, which find where each field is, and a tree of nodes, through
// which a field is read. Neighbouring fixed-size fields become one step and constant offsets.
#pragma once

#include <weft/detail/layout.hpp>
#include <weft/schema.hpp>

#include <array>
#include <initializer_list>
#include <vector>

#include "reader/decode/range_index.hpp"

namespace weft::reader {

using detail::Node;
using detail::PacketAddress;
using detail::Place;

// Sizes stop growing here, which is past any packet and leaves room to add without overflow.
inline constexpr std::uint64_t endless_bits = std::uint64_t{1} << 60;

constexpr std::uint64_t align(std::uint64_t position, std::uint64_t mask) { return (position + mask) & ~mask; }

// The size of `count` elements. The padding after the last is not part of it.
constexpr std::uint64_t span_bits(std::uint64_t count, std::uint64_t element_bits, std::uint64_t stride_bits) {
    if (count == 0) return 0;
    const UInt128 bits = UInt128{count - 1} * stride_bits + element_bits;
    return bits < endless_bits ? static_cast<std::uint64_t>(bits) : endless_bits;
}

enum class Op : std::uint8_t {
    run,        // marks and passes `size_bits` of fixed-size fields
    text,       // a null-terminated string
    leb128,     // a variable-length integer
    span,       // as many fixed-size elements as `slot` says
    loop,       // elements that each need the steps that follow, up to their `end`; then goes on at `next`
    choose,     // goes to the option that `slot` selects; an absent optional goes on at `next`
    jump,       // to `next`
    save,       // copies a length or selector to `slot`
    take_role,  // copies a field to the registers of its roles
    end,
};

struct Step {
    Op op = Op::end;
    std::uint32_t mark = 0;
    std::uint32_t slot = 0;
    std::uint32_t next = 0;
    std::uint32_t choice = 0;  // an index into Plan::choices
    std::uint64_t align_mask = 0;
    std::uint64_t size_bits = 0;  // of a run, of a span's element, or the least that a loop's element has
    const Node* node = nullptr;
};

struct Choice {
    RangeIndex options;
    std::vector<std::uint32_t> first_steps;  // by option
};

// Where each scope's slots start in a stream's one array of them.
using SlotBases = std::array<std::uint32_t, scope_count + 1>;

// It points into the classes that it was compiled from, which must outlive it.
class Plan {
public:
    struct Root {
        Scope scope;
        const std::optional<FieldClass>& type;
    };

    Plan() = default;
    // For roots that follow each other in the data.
    Plan(std::initializer_list<Root> roots, const SlotBases& slot_bases);
    Plan(Plan&&) = default;
    Plan& operator=(Plan&&) = default;
    ~Plan() = default;

    // Null if the scope is absent.
    const Node* root(Scope scope) const { return roots_[static_cast<std::size_t>(scope)]; }

    // If there is only one run and nothing to save, decoding is one bounds check with these.
    bool is_fixed = true;
    std::uint64_t align_mask = 0, size_bits = 0;

    std::vector<Step> steps;
    std::vector<Choice> choices;
    std::uint32_t frame_marks = 1;

private:
    class Compiler;

    std::vector<Node> nodes_;
    std::array<const Node*, scope_count> roots_{};
};

}  // namespace weft::reader
