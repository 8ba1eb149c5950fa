#pragma once

#include <weft/export.h>
#include <weft/detail/layout.hpp>
#include <weft/schema.hpp>

#include <concepts>
#include <iterator>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft {

// One field of an event, decoded when asked for. It is valid, as is every view of bytes that it returns, until the
// reader advances; copy a value to keep it.
//
// Asking for a value of another kind throws std::invalid_argument, and for one that does not fit, std::out_of_range.
class WEFT_API FieldView {
public:
    class Iterator;

    explicit FieldView(const detail::Place& place) : place_(place) {}

    FieldKind kind() const { return place_.node->kind; }
    const FieldClass& type() const { return *place_.node->type; }
    // Empty for a root structure, an element, and the content of an optional.
    std::string_view name() const { return *place_.node->name; }

    // T is an integer type, bool, a floating-point type, std::string_view or std::string.
    template <typename T>
    T as() const;

    // The low 64 bits of an integer, boolean or bit array, sign-extended if it is signed. It checks no range.
    std::uint64_t bits() const { return place_.number(); }
    // The digits of an integer or bit array of any width, in upper case, after a minus sign if it is negative.
    std::string digits(unsigned base = 10) const;
    // An enumeration's labels for this value, or a bit map's flags that are on, in the order of their declaration.
    std::vector<std::string_view> labels() const;
    // A blob, or a string in its own encoding and with whatever follows its first null.
    std::span<const char> bytes() const {
        if (kind() != FieldKind::string && kind() != FieldKind::blob) refuse("bytes");
        return {place_.bytes(), place_.count()};
    }

    // The members of a structure, the elements of an array, the chosen option of a variant, or the content of an
    // optional if it is present. Other fields have none.
    std::size_t size() const {
        if (kind() == FieldKind::structure || kind() == FieldKind::array) return place_.count();
        return kind() > FieldKind::array && place_.count() != 0 ? 1 : 0;
    }
    Iterator begin() const;
    static std::default_sentinel_t end() { return {}; }
    FieldView operator[](std::size_t index) const;
    // A member, or the chosen option, of that name. operator[] throws std::out_of_range if there is none.
    FieldView operator[](std::string_view name) const;
    std::optional<FieldView> find(std::string_view name) const;

    const detail::Place& place() const { return place_; }

private:
    Int128 integer() const {
        const detail::Node& node = *place_.node;
        if (node.kind > FieldKind::bit_array || node.access == detail::Access::other) [[unlikely]]
            return unusual_integer();
        const std::uint64_t value = bits();
        return node.kind == FieldKind::signed_integer ? Int128{static_cast<std::int64_t>(value)} : Int128{value};
    }
    double real() const {
        const detail::Node& node = *place_.node;
        const bool is_double = node.kind == FieldKind::floating_point && node.count == 64;
        return is_double ? std::bit_cast<double>(bits()) : unusual_real();
    }
    std::string_view utf8() const {
        if (kind() != FieldKind::string || type().encoding != Encoding::utf8) refuse("a view of UTF-8");
        const std::string_view all{place_.bytes(), place_.count()};
        return type().extent == Extent::self_delimiting ? all : all.substr(0, all.find('\0'));
    }
    Int128 unusual_integer() const;
    double unusual_real() const;
    std::string transcoded() const;
    [[noreturn]] void refuse(std::string_view wanted) const;
    [[noreturn]] void refuse_range() const;

    detail::Place place_;
};

class FieldView::Iterator {
public:
    using value_type = FieldView;
    using difference_type = std::ptrdiff_t;

    FieldView operator*() const { return FieldView{place_}; }
    Iterator& operator++() { return *this += 1; }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t /*end*/) const { return left_ == 0; }

private:
    friend class FieldView;

    Iterator& operator+=(std::size_t steps) {
        place_.node += steps * node_step_;
        place_.frame += steps * frame_step_;
        place_.shift_bits += steps * shift_step_;
        left_ -= steps;
        return *this;
    }

    detail::Place place_;
    std::size_t left_ = 0, node_step_ = 0, frame_step_ = 0;
    std::uint64_t shift_step_ = 0;
};

inline FieldView::Iterator FieldView::begin() const {
    const detail::Node& node = *place_.node;
    Iterator first;
    first.place_ = place_.at(node.children);
    if (node.kind == FieldKind::structure) [[likely]] {
        first.left_ = node.count;
        first.node_step_ = 1;
    } else if (node.kind == FieldKind::array) {
        first.place_ = place_.element(0);
        first.left_ = place_.count();
        first.frame_step_ = node.stride_marks;
        first.shift_step_ = node.stride_bits;
    } else if (size() != 0) {
        first.place_.node += place_.count() - 1;
        first.left_ = 1;
    }
    return first;
}

template <typename T>
T FieldView::as() const {
    if constexpr (std::same_as<T, bool>) {
        return kind() == FieldKind::boolean && type().length > 64 ? digits(16) != "0" : integer() != 0;
    } else if constexpr (std::same_as<T, Int128>) {
        return integer();
    } else if constexpr (std::integral<T>) {
        const Int128 value = integer();
        if (value < Int128{std::numeric_limits<T>::min()} || value > Int128{std::numeric_limits<T>::max()})
            refuse_range();
        return static_cast<T>(value);
    } else if constexpr (std::floating_point<T>) {
        return static_cast<T>(real());
    } else if constexpr (std::same_as<T, std::string_view>) {
        return utf8();
    } else {
        static_assert(std::same_as<T, std::string>,
                      "a field is read as an integer type, bool, float, double, std::string_view or std::string");
        return transcoded();
    }
}

}  // namespace weft
