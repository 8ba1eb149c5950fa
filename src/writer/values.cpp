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
    explicit Encoder(unsigned char* at) : at_{at} {}

    std::uint64_t bytes() const { return bytes_; }

    bool add(const weft_type& type, const weft_value& value) {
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
    void put(const void* data, std::size_t count) {
        if (at_ != nullptr) at_ = weft_put(at_, data, count);
        bytes_ += std::min<std::uint64_t>(count, WEFT_MAX_PAYLOAD_BYTES + 1);
    }

    template <class T>
    bool put_as(auto number) {
        const auto value = static_cast<T>(number);
        put(&value, sizeof value);
        return true;
    }

    bool add_integer(const weft_type& type, const weft_value& value) {
        const std::optional<Int128> number = integer_of(value);
        const Int128 count = type.kind == WEFT_KIND_BOOL ? 2 : Int128{1} << type.length;
        const Int128 lowest = type.kind == WEFT_KIND_SIGNED ? -count / 2 : 0;
        // Hexadecimal shows bits, and Fortran has no unsigned integers to give them in.
        const Int128 lowest_taken = type.kind == WEFT_KIND_HEX ? -count / 2 : lowest;
        if (!number || *number < lowest_taken || *number >= lowest + count) return false;
        switch (type.kind == WEFT_KIND_BOOL ? 8 : type.length) {
            case 8: return put_as<std::uint8_t>(*number);
            case 16: return put_as<std::uint16_t>(*number);
            case 32: return put_as<std::uint32_t>(*number);
            default: return put_as<std::uint64_t>(*number);
        }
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

    bool add_list(const weft_type& type, const weft_value& value) {
        if (!is_list(value)) return false;
        if (type.kind == WEFT_KIND_SEQUENCE) {
            put_as<std::uint32_t>(value.count);
        } else if (value.count != type.length) {
            return false;
        }
        for (std::size_t i = 0; i < value.count && bytes_ <= WEFT_MAX_PAYLOAD_BYTES; ++i) {
            if (!add(type.kind == WEFT_KIND_STRUCT ? type.members[i].type : *type.element, element(value, i)))
                return false;
        }
        return true;
    }

    unsigned char* at_;
    std::uint64_t bytes_ = 0;
};

}  // namespace

Encoded encode(std::span<const weft_field> fields, const weft_value* values, unsigned char* at) noexcept {
    Encoder encoder{at};
    for (const weft_field& field : fields) {
        if (!encoder.add(field.type, *values++)) return {0, field.name};
    }
    return {encoder.bytes()};
}

}  // namespace weft::writer
