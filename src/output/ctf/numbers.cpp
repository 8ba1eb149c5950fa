#include "output/ctf/numbers.hpp"

#include <algorithm>
#include <bit>

namespace weft::output::ctf {

FieldClass unsigned_integer(unsigned size_bytes) {
    return {.kind = FieldKind::unsigned_integer, .length = 8 * size_bytes, .alignment_bits = 8};
}

FieldClass terminated_text() {
    return {.kind = FieldKind::string, .extent = Extent::self_delimiting, .alignment_bits = 8};
}

std::vector<Range> clipped(std::vector<Range> ranges, const FieldClass& integer, const Dialect& dialect) {
    const Int128 values = Int128{1} << integer.length;
    Range possible =
        integer.kind == FieldKind::signed_integer ? Range{-values / 2, values / 2 - 1} : Range{0, values - 1};
    if (dialect.avoids_trace_compass_faults && possible.high == ~std::uint64_t{0}) --possible.high;
    for (Range& range : ranges) range = {std::max(range.low, possible.low), std::min(range.high, possible.high)};
    std::erase_if(ranges, [](const Range& range) { return range.low > range.high; });
    return ranges;
}

FieldClass lower_number(const FieldClass& original, const Dialect& dialect, Recipe& recipe) {
    const bool is_real = original.kind == FieldKind::floating_point, is_boolean = original.kind == FieldKind::boolean;
    if (is_real ? dialect.avoids_trace_compass_faults : !is_boolean && original.length > 64) {
        recipe.op = is_real ? Recipe::Op::real_as_text : Recipe::Op::integer_as_text;
        return terminated_text();
    }
    const std::uint64_t bits = is_boolean ? 8
                               : original.extent != Extent::fixed
                                   ? 64
                                   : std::bit_ceil(std::clamp<std::uint64_t>(original.length, is_real ? 32 : 8, 64));
    recipe.op = is_boolean                           ? Recipe::Op::boolean
                : is_real && bits != original.length ? Recipe::Op::real
                                                     : Recipe::Op::bits;
    recipe.size_bytes = static_cast<std::uint8_t>(bits / 8);

    FieldClass type{.kind = original.kind, .display_base = original.display_base, .length = bits, .alignment_bits = 8};
    if (original.kind == FieldKind::bit_array) {
        if (dialect.version == CtfVersion::ctf2) {
            type.mappings = original.mappings;
        } else {
            type.kind = FieldKind::unsigned_integer;
            type.display_base = 16;
        }
    } else if (original.mappings) {
        std::vector<Mapping> labels = *original.mappings;
        for (Mapping& label : labels) label.ranges = clipped(std::move(label.ranges), type, dialect);
        std::erase_if(labels, [](const Mapping& label) { return label.ranges.empty(); });
        if (!labels.empty())
            type.mappings = labels == *original.mappings ? original.mappings
                                                         : std::make_shared<std::vector<Mapping>>(std::move(labels));
    }
    return type;
}

}  // namespace weft::output::ctf
