// The types that a field can have. weft::Codec<T> says how a T is recorded; specialize it for a type of your own by
// deriving from Struct, Enum or As.
#pragma once

#include <weft/record.h>

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace weft {

// An unsigned integer that is shown in hexadecimal.
template <std::unsigned_integral T>
struct Hex {};

// Raw bytes, from any contiguous range of plain values.
struct Blob {};

// Text with a length before it. Unlike a string it may hold zero bytes, and Trace Compass decodes it as UTF-8.
struct Utf8 {};

namespace detail {

template <std::size_t Size>
struct Name {
    consteval Name(const char (&literal)[Size]) { std::char_traits<char>::copy(text, literal, Size); }
    char text[Size]{};
};

template <class>
inline constexpr bool never = false;

template <std::size_t Count>
consteval bool are_distinct_and_named(const std::array<weft_field, Count>& fields) {
    for (std::size_t i = 0; i < Count; ++i) {
        if (fields[i].name[0] == '\0') return false;
        for (std::size_t earlier = 0; earlier < i; ++earlier) {
            if (std::string_view{fields[earlier].name} == fields[i].name) return false;
        }
    }
    return true;
}

}  // namespace detail

// A codec has:
//   type               the weft_type of the field
//   accepts<A>         whether an argument of type A can be recorded
//   size(argument)     the number of bytes that it takes
//   write(at, argument), which stores exactly that many, and returns their end
// Neither function may throw.
template <class T>
struct Codec {
    static_assert(detail::never<T>,
                  "Weft cannot record this type. Specialize weft::Codec for it, deriving from weft::Struct, weft::Enum "
                  "or weft::As, or give the field a number, string, array or vector type");

    // So that the message above is the only one.
    static constexpr weft_type type{};
    template <class>
    static constexpr bool accepts = true;
    static std::uint64_t size(const auto&) { return 0; }
    static unsigned char* write(unsigned char* at, const auto&) { return at; }
};

namespace detail {

// As in a call, but without the conversions that lose data unseen. An int passes anywhere, since literals are ints.
template <class A, class T>
concept IntegerFor = (std::integral<A> || (std::is_enum_v<A> && std::convertible_to<A, int>)) &&
                     (sizeof(A) <= sizeof(T) || sizeof(A) <= sizeof(int));

template <class T, weft_kind Kind>
struct Number {
    static constexpr weft_type type{Kind, 8 * sizeof(T), nullptr, nullptr, nullptr, 0};
    template <class A>
    static constexpr bool accepts = Kind == WEFT_KIND_FLOAT  ? std::is_arithmetic_v<A>
                                    : Kind == WEFT_KIND_BOOL ? std::same_as<A, bool>
                                                             : IntegerFor<A, T>;
    using Plain = T;  // an array of these can be copied as it is

    static constexpr std::uint64_t size(const auto&) { return sizeof(T); }
    static unsigned char* write(unsigned char* at, const auto& argument) {
        const auto value = static_cast<T>(argument);
        return weft_put(at, &value, sizeof value);
    }
};

template <class T>
using Integer = Number<T, std::is_signed_v<T> ? WEFT_KIND_SIGNED : WEFT_KIND_UNSIGNED>;

template <class A>
concept TextLike = std::convertible_to<const A&, std::string_view>;

// A null pointer is empty, and an array of characters need not hold a zero.
template <TextLike A>
std::string_view view_of(const A& text) {
    if constexpr (std::is_bounded_array_v<A>) {
        const std::string_view whole{text, std::extent_v<A>};
        return whole.substr(0, whole.find('\0'));
    } else if constexpr (std::is_pointer_v<A> || std::is_null_pointer_v<A>) {
        const char* pointer = text;
        return pointer == nullptr ? "" : pointer;
    } else {
        return text;
    }
}

// Text that holds no zero byte, which would end a CTF string early and put its reader out of step.
struct CleanText {
    std::string_view text;
};

struct String {
    static constexpr weft_type type{WEFT_KIND_STRING, 0, nullptr, nullptr, nullptr, 0};
    template <class A>
    static constexpr bool accepts = TextLike<A>;

    static CleanText measure(CleanText clean) { return clean; }
    template <TextLike A>
    static CleanText measure(const A& argument) {
        const std::string_view text = view_of(argument);
        return {std::is_class_v<A> ? text.substr(0, text.find('\0')) : text};
    }
    static std::uint64_t size(const auto& argument) { return measure(argument).text.size() + 1; }
    static unsigned char* write(unsigned char* at, const auto& argument) {
        const std::string_view text = measure(argument).text;
        return weft_put_string(at, text.data(), text.size());
    }
};

template <class A>
using ElementOf = std::remove_cvref_t<decltype(*std::begin(std::declval<const A&>()))>;

template <class A, class T>
concept RangeOf = requires(const A& range) {
    std::size(range);
    requires Codec<T>::template accepts<ElementOf<A>>;
};

template <class A, class T>
concept PlainRangeOf = requires(const A& range) {
    { std::data(range) } -> std::convertible_to<const typename Codec<T>::Plain*>;
};

template <class T>
struct Elements {
    static std::uint64_t size(const auto& range) {
        std::uint64_t bytes = 0;
        for (const auto& element : range) bytes += Codec<T>::size(element);
        return bytes;
    }
    template <class A>
    static unsigned char* write(unsigned char* at, const A& range) {
        if constexpr (PlainRangeOf<A, T>) {
            return weft_put(at, std::data(range), std::size(range) * sizeof(ElementOf<A>));
        } else {
            for (const auto& element : range) at = Codec<T>::write(at, element);
            return at;
        }
    }
};

template <class T, std::size_t Length>
struct Array : Elements<T> {
    static_assert(Length > 0, "An array field needs at least one element");
    static constexpr weft_type type{WEFT_KIND_ARRAY, Length, &Codec<T>::type, nullptr, nullptr, 0};
    template <class A>
    static constexpr bool accepts = RangeOf<A, T>&& requires(const A& array) {
        requires decltype(std::span{array})::extent == Length;
    };
};

template <class T>
struct Sequence {
    static constexpr weft_type type{WEFT_KIND_SEQUENCE, 0, &Codec<T>::type, nullptr, nullptr, 0};
    template <class A>
    static constexpr bool accepts = RangeOf<A, T>;

    template <class A>
    static std::uint64_t size(const A& range) {
        if constexpr (PlainRangeOf<A, T>) return weft_sequence_bytes(std::size(range), sizeof(ElementOf<A>));
        return sizeof(std::uint32_t) + Elements<T>::size(range);
    }
    static unsigned char* write(unsigned char* at, const auto& range) {
        return Elements<T>::write(weft_put_count(at, std::size(range)), range);
    }
};

template <weft_kind Kind>
struct CountedBytes {
    static constexpr weft_type type{Kind, 0, nullptr, nullptr, nullptr, 0};

    template <class A>
    static std::span<const std::byte> bytes_of(const A& argument) {
        if constexpr (Kind == WEFT_KIND_UTF8) {
            const std::string_view text = view_of(argument);
            return std::as_bytes(std::span{text.data(), text.size()});
        } else {
            return std::as_bytes(std::span{std::data(argument), std::size(argument)});
        }
    }
    static std::uint64_t size(const auto& argument) { return weft_sequence_bytes(bytes_of(argument).size(), 1); }
    static unsigned char* write(unsigned char* at, const auto& argument) {
        const std::span<const std::byte> bytes = bytes_of(argument);
        return weft_put(weft_put_count(at, bytes.size()), bytes.data(), bytes.size());
    }
};

template <class T>
struct StoredAs {
    using type = T;
};
template <class T>
requires std::is_enum_v<T>
struct StoredAs<T> : std::underlying_type<T> {
};

template <class T>
struct Enumerated : Integer<typename StoredAs<T>::type> {
    template <class A>
    static constexpr bool accepts = std::is_enum_v<T> ? std::same_as<A, T> : IntegerFor<A, T>;
};

template <auto Get, class A>
using Gotten = std::remove_cvref_t<std::invoke_result_t<decltype(Get), const A&>>;

}  // namespace detail

// Records what `Get` gives for the argument, as a T. `Get` is a pointer to a member, or any function of the argument.
// It is called twice, and must give the same both times.
template <class T, auto Get>
struct As {
    static constexpr weft_type type = Codec<T>::type;
    template <class A>
    static constexpr bool accepts = requires {
        requires Codec<T>::template accepts<detail::Gotten<Get, A>>;
    };

    static std::uint64_t size(const auto& argument) { return Codec<T>::size(std::invoke(Get, argument)); }
    static unsigned char* write(unsigned char* at, const auto& argument) {
        return Codec<T>::write(at, std::invoke(Get, argument));
    }
};

namespace detail {

template <class Value, class Owner>
Value* member_type(Value Owner::*);

template <auto Pointer>
using MemberType = std::remove_cv_t<std::remove_pointer_t<decltype(member_type(Pointer))>>;

}  // namespace detail

// A member of a Struct. T can be left out for a pointer to a data member.
template <detail::Name Name, auto Get, class T = detail::MemberType<Get>>
struct Part : As<T, Get> {
    static constexpr weft_field field{Name.text, Codec<T>::type};
};

template <class... Parts>
struct Struct {
    static constexpr std::array<weft_field, sizeof...(Parts)> members{Parts::field...};
    static_assert(sizeof...(Parts) > 0, "A structure needs at least one part");
    static_assert(detail::are_distinct_and_named(members), "Each part of a structure needs a name of its own");

    static constexpr weft_type type{WEFT_KIND_STRUCT, sizeof...(Parts), nullptr, members.data(), nullptr, 0};
    template <class A>
    static constexpr bool accepts = (Parts::template accepts<A> && ...);

    static std::uint64_t size(const auto& argument) { return (Parts::size(argument) + ...); }
    static unsigned char* write(unsigned char* at, const auto& argument) {
        ((at = Parts::write(at, argument)), ...);
        return at;
    }
};

// A name for one value of an Enum, or for those from `Low` to `High`.
template <detail::Name Name, auto Low, auto High = Low>
struct Label {
    static constexpr weft_label label{Name.text, static_cast<std::int64_t>(Low), static_cast<std::int64_t>(High)};
};

// T is an enumeration or an integer.
template <class T, class... Labels>
struct Enum : detail::Enumerated<T> {
    static constexpr std::array<weft_label, sizeof...(Labels)> labels{Labels::label...};
    static constexpr weft_type type{
        detail::Enumerated<T>::type.kind, 8 * sizeof(T), nullptr, nullptr, labels.data(), labels.size()};
};

// A codec is also a field type, for one field that needs no type of its own.
template <class T>
requires std::same_as<decltype(T::type), const weft_type>
struct Codec<T> : T {
};

template <std::integral T>
struct Codec<T> : detail::Integer<T> {};
template <class T>
requires std::is_enum_v<T>
struct Codec<T> : detail::Enumerated<T> {
};
template <class T>
struct Codec<Hex<T>> : detail::Number<T, WEFT_KIND_HEX> {};
// Whether it has a sign depends on the processor, and the hosts of one trace must declare the same class.
template <>
struct Codec<char> : detail::Number<char, WEFT_KIND_SIGNED> {};
template <>
struct Codec<bool> : detail::Number<bool, WEFT_KIND_BOOL> {};
template <>
struct Codec<float> : detail::Number<float, WEFT_KIND_FLOAT> {};
template <>
struct Codec<double> : detail::Number<double, WEFT_KIND_FLOAT> {};

template <>
struct Codec<const void*> : detail::Number<std::uintptr_t, WEFT_KIND_HEX> {
    template <class A>
    static constexpr bool accepts = std::convertible_to<A, const void*>;
    static unsigned char* write(unsigned char* at, const void* address) {
        return Number::write(at, reinterpret_cast<std::uintptr_t>(address));
    }
};
template <>
struct Codec<void*> : Codec<const void*> {};

template <>
struct Codec<std::string_view> : detail::String {};
template <>
struct Codec<std::string> : detail::String {};
template <>
struct Codec<const char*> : detail::String {};
template <std::size_t Length>
struct Codec<char[Length]> : detail::String {};

template <>
struct Codec<Utf8> : detail::CountedBytes<WEFT_KIND_UTF8> {
    template <class A>
    static constexpr bool accepts = detail::TextLike<A>;
};
template <>
struct Codec<Blob> : detail::CountedBytes<WEFT_KIND_BLOB> {
    template <class A>
    static constexpr bool accepts = requires(const A& range) {
        std::span{std::data(range), std::size(range)};
        requires std::is_trivially_copyable_v<detail::ElementOf<A>>;
    };
};

template <class T, std::size_t Length>
struct Codec<std::array<T, Length>> : detail::Array<T, Length> {};
template <class T, std::size_t Length>
struct Codec<T[Length]> : detail::Array<T, Length> {};
template <class T>
struct Codec<std::vector<T>> : detail::Sequence<T> {};
template <class T>
struct Codec<std::span<T>> : detail::Sequence<std::remove_cv_t<T>> {};

}  // namespace weft
