// Events that are declared at run time, for interpreters and importers.
#pragma once

#include <weft/event.hpp>
#include <weft/write_error.hpp>

#include <initializer_list>
#include <memory>
#include <utility>

namespace weft {

struct DynamicField;

struct DynamicLabel {
    std::string name;
    std::int64_t low = 0;
    std::int64_t high = low;
};

// The type of a field. Cheap to copy.
class DynamicType {
public:
    // Any type that a Field can have.
    template <class T>
    static DynamicType of() {
        return {Codec<T>::type, nullptr};
    }
    static DynamicType array(const DynamicType& element, std::uint32_t length) {
        return list(WEFT_KIND_ARRAY, element, length);
    }
    static DynamicType sequence(const DynamicType& element) { return list(WEFT_KIND_SEQUENCE, element, 0); }
    static DynamicType structure(std::vector<DynamicField> members);

    static DynamicType enumeration(const DynamicType& integer, std::vector<DynamicLabel> labels) {
        const auto parts = std::make_shared<std::pair<std::vector<DynamicLabel>, std::vector<weft_label>>>();
        parts->first = std::move(labels);
        for (const DynamicLabel& label : parts->first) {
            parts->second.push_back({label.name.c_str(), label.low, label.high});
        }
        return {
            {integer.type_.kind, integer.type_.length, nullptr, nullptr, parts->second.data(), parts->second.size()},
            parts};
    }

private:
    friend class DynamicEvent;

    DynamicType(const weft_type& type, std::shared_ptr<const void> parts) : type_{type}, parts_{std::move(parts)} {}

    static DynamicType list(weft_kind kind, const DynamicType& element, std::uint32_t length) {
        const auto copy = std::make_shared<DynamicType>(element);
        return {{kind, length, &copy->type_, nullptr, nullptr, 0}, copy};
    }

    weft_type type_;
    std::shared_ptr<const void> parts_;  // owns what type_ points to
};

struct DynamicField {
    std::string name;
    DynamicType type;
};

inline DynamicType DynamicType::structure(std::vector<DynamicField> members) {
    const auto parts = std::make_shared<std::pair<std::vector<DynamicField>, std::vector<weft_field>>>();
    parts->first = std::move(members);
    for (const DynamicField& member : parts->first) parts->second.push_back({member.name.c_str(), member.type.type_});
    const auto count = static_cast<std::uint32_t>(parts->second.size());
    return {{WEFT_KIND_STRUCT, count, nullptr, parts->second.data(), nullptr, 0}, parts};
}

// A number, or a view of text, bytes or other values: what it views must outlive it. A braced list makes an array,
// sequence or structure, and lasts until the end of the statement.
class DynamicValue : public weft_value {
public:
    template <std::signed_integral T>
    DynamicValue(T number) : weft_value{WEFT_VALUE_SIGNED, 0, {.signed_integer = number}} {}
    template <std::unsigned_integral T>
    DynamicValue(T number) : weft_value{WEFT_VALUE_UNSIGNED, 0, {.unsigned_integer = number}} {}
    DynamicValue(double number) : weft_value{WEFT_VALUE_REAL, 0, {.real = number}} {}
    template <detail::TextLike A>
    DynamicValue(const A& text) : DynamicValue(Codec<Utf8>::bytes_of(text)) {}
    DynamicValue(std::span<const std::byte> bytes)
        : weft_value{WEFT_VALUE_BYTES, bytes.size(), {.data = bytes.data()}} {}
    DynamicValue(std::span<const DynamicValue> list)
        : weft_value{WEFT_VALUE_LIST, list.size(), {.data = list.data()}} {}
    DynamicValue(std::initializer_list<DynamicValue> list) : DynamicValue(std::span{list.begin(), list.size()}) {}
    DynamicValue() : weft_value{WEFT_VALUE_LIST, 0, {.data = nullptr}} {}
};

static_assert(sizeof(DynamicValue) == sizeof(weft_value), "the library steps through arrays of these");

// One value for each field of an event: a braced list, or a vector.
struct DynamicValues : std::span<const DynamicValue> {
    DynamicValues(std::initializer_list<DynamicValue> list) : span{list.begin(), list.size()} {}
    DynamicValues(const std::vector<DynamicValue>& list) : span{list} {}
};

// A handle to a class that lasts until the process ends. When a new class is first recorded in a trace, all classes
// that were made since the trace was opened go into its metadata together.
class DynamicEvent {
public:
    DynamicEvent(const std::string& name, std::vector<DynamicField> fields, Level level = Level::info) {
        const DynamicType payload = DynamicType::structure(std::move(fields));
        const weft_event description{
            name.c_str(), payload.type_.members, payload.type_.length, static_cast<std::uint8_t>(level), 0, 0};
        event_ = detail::call_or_throw(weft_declare, &description);
    }

    bool enabled() const noexcept {
        const int level = event_->level;
        return level <= WEFT_COMPILED_LEVEL && weft_is_enabled(event_);
    }

private:
    friend class Stream;
    friend class Trace;

    bool record(weft_stream* stream, const std::uint64_t* time, DynamicValues values) const noexcept {
        return weft_record_values(stream, event_, values.data(), values.size(), time);
    }

    weft_event* event_;
};

}  // namespace weft
