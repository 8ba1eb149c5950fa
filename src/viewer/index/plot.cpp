#include "viewer/index/plot.hpp"

namespace weft::viewer {

void Plot::add(Value value) {
    if (!values_.empty()) {
        Value& last = values_.back();
        value.when.begin = std::max(value.when.begin, last.when.end);
        value.when.end = std::max(value.when.end, value.when.begin);
        if (last.value == value.value && last.when.end == value.when.begin) {
            last.when.end = value.when.end;
            return;
        }
    }
    if (values_.size() % block_values == 0) blocks_.emplace_back();
    const auto rounded = static_cast<double>(value.value);
    blocks_.back().include({rounded, rounded});
    all_.include({rounded, rounded});
    values_.push_back(value);
}

Plot::Extent Plot::extent(Interval range) const {
    const auto is_over = [&](const Value& value) {
        return value.when.end <= range.begin && value.when.begin < range.begin;
    };
    const auto has_begun = [&](const Value& value) { return value.when.begin < range.end; };
    const std::size_t end = std::ranges::partition_point(values_, has_begun) - values_.begin();
    Extent found;
    for (std::size_t next = std::ranges::partition_point(values_, is_over) - values_.begin(); next < end;) {
        if (next % block_values == 0 && next + block_values <= end) {
            found.include(blocks_[next / block_values]);
            next += block_values;
        } else {
            const auto rounded = static_cast<double>(values_[next++].value);
            found.include({rounded, rounded});
        }
    }
    return found;
}

std::optional<Plot::Value> Plot::at(Position position) const {
    const auto next =
        std::ranges::partition_point(values_, [&](const Value& value) { return value.when.begin <= position; });
    if (next == values_.begin() || next[-1].when.end < position) return std::nullopt;
    return next[-1];
}

}  // namespace weft::viewer
