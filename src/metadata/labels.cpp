#include "metadata/labels.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace weft::metadata {
namespace {

Range fitting_range(const FieldClass& type) {
    if (type.kind == FieldKind::bit_array) return {0, type.length - 1};
    const std::uint64_t bits = type.extent == Extent::fixed ? type.length : ~std::uint64_t{0};
    const Int128 count = Int128{1} << std::min<std::uint64_t>(bits, 65);  // a label's value has at most 64 bits
    return type.kind == FieldKind::signed_integer ? Range{-count / 2, count / 2 - 1} : Range{0, count - 1};
}

}  // namespace

LabelSet::LabelSet(const FieldClass& type, Diagnostics& diagnostics)
    : fitting_(fitting_range(type)), are_flags_(type.kind == FieldKind::bit_array), diagnostics_(diagnostics) {}

void LabelSet::add(std::string label, Range range, Position position) {
    if (range.low > range.high) return diagnostics_.violation(position, "this range ends before it starts");
    if (!fitting_.contains(range.low) || !fitting_.contains(range.high)) {
        const std::string bounds = fitting_.high >> 64 == 0 ? fmt::format("{} to {}", fitting_.low, fitting_.high)
                                                            : fmt::format("from {}", fitting_.low);
        diagnostics_.violation(position, fmt::format("this {} is outside the {}, {}", are_flags_ ? "flag" : "value",
                                                     are_flags_ ? "field's bits" : "enumeration's type", bounds));
        range = {std::max(range.low, fitting_.low), std::min(range.high, fitting_.high)};
        if (range.low > range.high) return;
    }
    const auto [known, is_new] = indexes_.emplace(label, mappings_.size());
    if (is_new) mappings_.push_back({std::move(label)});
    mappings_[known->second].ranges.push_back(range);
}

std::shared_ptr<const std::vector<Mapping>> LabelSet::take() {
    return std::make_shared<const std::vector<Mapping>>(std::move(mappings_));
}

}  // namespace weft::metadata
