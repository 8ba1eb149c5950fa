// Events that are known at compile time.
#pragma once

#include <weft/fields.hpp>

namespace weft {

enum class Level : std::uint8_t {
    emergency = WEFT_LEVEL_EMERGENCY,
    alert = WEFT_LEVEL_ALERT,
    critical = WEFT_LEVEL_CRITICAL,
    error = WEFT_LEVEL_ERROR,
    warning = WEFT_LEVEL_WARNING,
    notice = WEFT_LEVEL_NOTICE,
    info = WEFT_LEVEL_INFO,
    debug = WEFT_LEVEL_DEBUG,
};

template <detail::Name Name, class T>
struct Field {
    using Codec = weft::Codec<T>;
    static constexpr weft_field field{Name.text, Codec::type};
};

namespace detail {

// A template of its own, so that the compiler's message names the one field and argument that are at fault.
template <class Field, class Argument>
consteval bool check_argument() {
    constexpr bool argument_suits_field = Field::Codec::template accepts<Argument>;
    static_assert(argument_suits_field,
                  "This argument of record() has the wrong type for its field, or is too wide for it and needs a cast");
    return argument_suits_field;
}

// Lets a string be searched for its end once, and not once for its size and again for its bytes.
template <class Codec, class Argument>
decltype(auto) measured(const Argument& argument) {
    if constexpr (std::derived_from<Codec, String>) {
        return String::measure(argument);
    } else {
        return argument;
    }
}

}  // namespace detail

template <Level Importance, detail::Name Name, class... Fields>
class EventAt {
public:
    // False if the event is compiled out, or turned off in the environment.
    [[gnu::always_inline]] static bool enabled() noexcept {
        if constexpr (is_compiled) {
            static_cast<void>(&registered);
            return weft_is_enabled(&description);
        } else {
            return false;
        }
    }

private:
    friend class Stream;
    friend class Trace;
    template <class, class>
    friend class Region;

    static constexpr bool is_compiled = static_cast<int>(Importance) <= WEFT_COMPILED_LEVEL;
    static constexpr std::array<weft_field, sizeof...(Fields)> fields{Fields::field...};
    static_assert(Name.text[0] != '\0', "An event needs a name");
    static_assert(detail::are_distinct_and_named(fields), "Each field of an event needs a name of its own");

    static constinit inline weft_event description{
        Name.text, fields.data(), sizeof...(Fields), static_cast<std::uint8_t>(Importance), 0, 0};
    static inline const bool registered = (weft_register(&description), true);

    // `find_stream` is called only for an enabled event, so that a disabled one does not give its thread a stream.
    template <class... Arguments>
    [[gnu::always_inline]] static bool record(auto find_stream, const std::uint64_t* time,
                                              const Arguments&... arguments) noexcept {
        constexpr bool one_argument_for_each_field = sizeof...(Arguments) == sizeof...(Fields);
        static_assert(one_argument_for_each_field, "record() takes one argument for each field of the event");
        if constexpr (one_argument_for_each_field) {
            if constexpr ((detail::check_argument<Fields, Arguments>() && ...) && is_compiled) {
                return enabled() && write(find_stream(), time, detail::measured<typename Fields::Codec>(arguments)...);
            }
        }
        return false;
    }

    [[gnu::always_inline]] static bool write(weft_stream* stream, const std::uint64_t* time,
                                             const auto&... values) noexcept {
        weft_slot slot = weft_begin(stream, &description, (Fields::Codec::size(values) + ... + 0), time);
        if (slot.at == nullptr) return false;
        ((slot.at = Fields::Codec::write(slot.at, values)), ...);
        weft_commit(slot);
        return true;
    }
};

template <detail::Name Name, class... Fields>
using Event = EventAt<Level::info, Name, Fields...>;

}  // namespace weft
