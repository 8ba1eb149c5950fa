#include "writer/values.hpp"

#include <weft/record.h>
#include <weft/schema.hpp>

#include <string_view>

namespace weft::writer {
namespace {

template <class T>
T item(const weft_value& list, std::size_t index) {
    return static_cast<const T*>(list.as.data)[index];
}

bool is_list(const weft_value& value) { return value.kind >= WEFT_VALUE_LIST && value.kind <= WEFT_VALUE_DOUBLES; }

bool is_stored_as(const weft_type& element, const weft_value& list) {
    if (list.kind == WEFT_VALUE_ELEMENTS) return element.kind <= WEFT_KIND_FLOAT;
    return element.length == 64 &&
           (list.kind == WEFT_VALUE_DOUBLES ? element.kind == WEFT_KIND_FLOAT
                                            : list.kind == WEFT_VALUE_INT64S && element.kind == WEFT_KIND_SIGNED);
}

weft_value element(const weft_value& list, std::size_t index) {
    switch (list.kind) {
        case WEFT_VALUE_INT64S: return {WEFT_VALUE_SIGNED, 0, {.signed_integer = item<std::int64_t>(list, index)}};
        case WEFT_VALUE_DOUBLES: return {WEFT_VALUE_REAL, 0, {.real = item<double>(list, index)}};
        default: return item<weft_value>(list, index);
    }
}

std::optional<Int128> integer_of(const weft_value& value) {
    if (value.kind == WEFT_VALUE_SIGNED) return value.as.signed_integer;
    if (value.kind == WEFT_VALUE_UNSIGNED) return value.as.unsigned_integer;
    return std::nullopt;
}

class Encoder {
public:
    explicit Encoder(std::span<unsigned char> room) : room_{room} {}

    std::uint64_t bytes() const { return bytes_; }

    [[gnu::always_inline]] bool add(const weft_type& type, const weft_value& value) {
        switch (type.kind) {
            case WEFT_KIND_FLOAT: return add_real(type, value);
            case WEFT_KIND_STRING:
            case WEFT_KIND_UTF8:
            case WEFT_KIND_BLOB: return add_bytes(type, value);
            case WEFT_KIND_ARRAY:
            case WEFT_KIND_SEQUENCE:
            case WEFT_KIND_STRUCT: return add_list(type, value);
            default: return add_integer(type, value);
        }
    }

private:
    [[gnu::always_inline]] void put(const void* data, std::size_t count) {
        if (bytes_ <= room_.size() && count <= room_.size() - bytes_) weft_put(room_.data() + bytes_, data, count);
        bytes_ += std::min<std::uint64_t>(count, WEFT_MAX_PAYLOAD_BYTES + 1);
    }

    template <class T>
    [[gnu::always_inline]] bool put_as(auto number) {
        const auto value = static_cast<T>(number);
        put(&value, sizeof value);
        return true;
    }

    [[gnu::always_inline]] bool add_integer(const weft_type& type, const weft_value& value) {
        if (value.kind != WEFT_VALUE_SIGNED && value.kind != WEFT_VALUE_UNSIGNED) return false;
        const std::uint64_t number = value.as.unsigned_integer;
        const unsigned bits = type.kind == WEFT_KIND_BOOL ? 1 : type.length;
        const bool is_signed = type.kind == WEFT_KIND_SIGNED;
        if (value.kind == WEFT_VALUE_SIGNED && value.as.signed_integer < 0) {
            // Hexadecimal shows bits, and Fortran has no unsigned integers to give them in.
            if ((!is_signed && type.kind != WEFT_KIND_HEX) || ~number >> (bits - 1) != 0) return false;
        } else if (number >> (bits - 1) > (is_signed ? 0 : 1)) {
            return false;
        }
        if (bits == 64) return put_as<std::uint64_t>(number);
        if (bits == 32) return put_as<std::uint32_t>(number);
        return bits == 16 ? put_as<std::uint16_t>(number) : put_as<std::uint8_t>(number);
    }

    bool add_real(const weft_type& type, const weft_value& value) {
        const std::optional<Int128> integer = integer_of(value);
        if (!integer && value.kind != WEFT_VALUE_REAL) return false;
        const double number = integer ? static_cast<double>(*integer) : value.as.real;
        return type.length == 32 ? put_as<float>(number) : put_as<double>(number);
    }

    bool add_bytes(const weft_type& type, const weft_value& value) {
        if (value.kind != WEFT_VALUE_BYTES) return false;
        const std::string_view data{static_cast<const char*>(value.as.data), value.count};
        if (type.kind == WEFT_KIND_STRING) {
            put(data.data(), std::min(data.find('\0'), data.size()));
            return put_as<char>(0);
        }
        put_as<std::uint32_t>(data.size());
        put(data.data(), data.size());
        return true;
    }

    [[gnu::noinline]] bool add_list(const weft_type& type, const weft_value& value) {
        const bool is_copied = type.kind != WEFT_KIND_STRUCT && is_stored_as(*type.element, value);
        if (!is_copied && !is_list(value)) return false;
        if (type.kind == WEFT_KIND_SEQUENCE) {
            put_as<std::uint32_t>(value.count);
        } else if (value.count != type.length) {
            return false;
        }
        if (is_copied) {
            put(value.as.data,
                std::min<std::size_t>(value.count, WEFT_MAX_PAYLOAD_BYTES + 1) * (type.element->length / 8));
            return true;
        }
        for (std::size_t i = 0; i < value.count && bytes_ <= WEFT_MAX_PAYLOAD_BYTES; ++i) {
            if (!add(type.kind == WEFT_KIND_STRUCT ? type.members[i].type : *type.element, element(value, i)))
                return false;
        }
        return true;
    }

    std::span<unsigned char> room_;
    std::uint64_t bytes_ = 0;
};

}  // namespace

Encoded encode(std::span<const weft_field> fields, const weft_value* values, std::span<unsigned char> room) noexcept {
    Encoder encoder{room};
    for (const weft_field& field : fields) {
        if (!encoder.add(field.type, *values++)) return {0, field.name};
    }
    return {encoder.bytes()};
}

}  // namespace weft::writer
