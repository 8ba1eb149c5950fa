// Collects the values of one column in Arrow's layout, and hands them over without a copy.
#pragma once

#include <weft/field_view.hpp>

#include <bit>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "output/arrow_abi.h"
#include "output/lines/json_value.hpp"
#include "output/tables/tables.hpp"

namespace weft::output {

// Like a std::vector<char> that does not clear what it grows by.
class Bytes {
public:
    char* extend(std::size_t count) {
        if (size_ + count > capacity_) [[unlikely]]
            grow(size_ + count);
        return data_.get() + std::exchange(size_, size_ + count);
    }
    template <typename T>
    void push(T value) {
        std::memcpy(extend(sizeof value), &value, sizeof value);
    }
    // Without a branch on the size, which differs from one column to the next.
    void push_low(std::uint64_t value, unsigned size_bytes) {
        push(std::endian::native == std::endian::little ? value : value << (64 - 8 * size_bytes));
        size_ -= sizeof value - size_bytes;
        // Hundreds of columns grow by turns, which is more than a processor follows by itself.
        __builtin_prefetch(data_.get() + size_ + 64, 1);
    }
    // Leaves it empty, and expecting as much again.
    Bytes take();
    const char* data() const { return data_.get(); }
    std::size_t size() const { return size_; }

private:
    void grow(std::size_t needed);

    std::unique_ptr<char, decltype(&std::free)> data_{nullptr, std::free};
    std::size_t size_ = 0, capacity_ = 0, expected_size_ = 0;
};

class ArrowColumn {
public:
    // What the columns of a table share.
    struct Tools {
        JsonValues json;
        std::string scratch;
        std::size_t added_bytes = 0;  // counts up with text, bytes and the elements of lists
    };

    explicit ArrowColumn(const Column& column);

    bool holds_words() const { return kind_ == Column::Kind::integer && bits_ <= 64; }
    void add(const std::optional<FieldView>& field, bool in_packet, Tools& tools) {
        if (!field) [[unlikely]]
            return add_null();
        if (holds_words()) [[likely]]
            return add_bits(field->bits());
        add_other(*field, in_packet, tools);
    }
    void add_bits(std::uint64_t value) {
        ++length_;
        values_.push_low(value, bits_ / 8);
    }
    void add_wide(Int128 value);
    void add_text(std::string_view text);
    void add_null();
    // Adds nulls up to that row. They take no room until take(), since a table may have thousands of rare columns.
    void skip_to(std::size_t row) {
        if (row != length_ + skipped_) [[unlikely]]
            add_gap(row - length_ - skipped_);
    }

    // Both leave the column empty. The array is the caller's to release.
    ArrowColumn split_off();
    ArrowArray take();

private:
    struct Gap {
        std::uint32_t index = 0;  // of the stored item that follows it
        std::uint32_t nulls = 0;
    };

    ArrowColumn(Column::Kind kind, unsigned bits) : kind_(kind), bits_(bits) {}

    void add_gap(std::size_t nulls);
    Bytes validity() const;
    void fill_gaps();
    void add_other(const FieldView& field, bool in_packet, Tools& tools);
    bool has_offsets() const { return kind_ >= Column::Kind::text && kind_ != Column::Kind::structure; }
    void end_item();

    Column::Kind kind_;
    unsigned bits_;
    std::size_t length_ = 0, skipped_ = 0;  // the items that are stored, and the nulls in gaps
    Bytes values_, offsets_;                // a boolean takes a byte until it is handed over
    std::vector<std::size_t> nulls_;        // among the stored items
    std::vector<Gap> gaps_;
    std::vector<ArrowColumn> parts_;
};

// These own what they are given, and are the caller's to release.
ArrowSchema arrow_schema(const Column& column);
ArrowSchema arrow_schema(std::string format, std::string name, std::vector<ArrowSchema> children,
                         std::optional<ArrowSchema> dictionary = {});
ArrowArray arrow_structure(std::size_t length, std::vector<ArrowArray> children);
// `array` holds indexes. `dictionary` has no children, and can serve any number of arrays.
void set_dictionary(ArrowArray& array, std::shared_ptr<const ArrowArray> dictionary);

}  // namespace weft::output
