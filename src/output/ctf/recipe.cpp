#include "output/ctf/recipe.hpp"

#include <fmt/core.h>

#include <bit>
#include <utility>

namespace weft::output::ctf {

void put_number(std::string& out, std::uint64_t value, std::size_t size_bytes) {
    char bytes[sizeof value];
    set_number(bytes, value, sizeof value);
    out.append(bytes, size_bytes);
}

void Encoder::encode(const Recipe& recipe, const FieldView& field) {
    switch (recipe.op) {
        case Recipe::Op::skip: return;
        case Recipe::Op::bits: return put_number(out_, field.bits(), recipe.size_bytes);
        case Recipe::Op::boolean: return put_number(out_, field.as<bool>() ? 1 : 0, 1);
        case Recipe::Op::real:
            if (recipe.size_bytes == sizeof(float))
                return put_number(out_, std::bit_cast<std::uint32_t>(field.as<float>()), sizeof(float));
            return put_number(out_, std::bit_cast<std::uint64_t>(field.as<double>()), sizeof(double));
        case Recipe::Op::real_as_text:
            return put_text(recipe, field.type().length <= 32 ? fmt::format("{}", field.as<float>())
                                                              : fmt::format("{}", field.as<double>()));
        case Recipe::Op::integer_as_text: return put_text(recipe, field.digits());
        case Recipe::Op::bytes:
            put_count(recipe, field.bytes().size());
            out_.append(field.bytes().data(), field.bytes().size());
            return;
        case Recipe::Op::text:
            if (field.type().encoding == Encoding::utf8) return put_text(recipe, field.as<std::string_view>());
            return put_text(recipe, field.as<std::string>());
        case Recipe::Op::parts: return put_parts(recipe, field);
    }
}

// Most parts are integers. Those in a row are appended together.
void Encoder::put_parts(const Recipe& recipe, const FieldView& field) {
    put_count(recipe, field.place().count());
    constexpr std::size_t most_bytes = 256;
    char numbers[most_bytes + sizeof(std::uint64_t)];
    std::size_t size = 0;
    for (const FieldView part : field) {
        const Recipe& own = recipe.parts[part.place().node - field.place().node->children];
        if (own.op == Recipe::Op::bits) [[likely]] {
            set_number(numbers + size, part.place().number(), sizeof(std::uint64_t));
            if ((size += own.size_bytes) < most_bytes) continue;
        }
        if (size != 0) out_.append(numbers, std::exchange(size, 0));
        if (own.op != Recipe::Op::bits) encode(own, part);
    }
    if (size != 0) out_.append(numbers, size);
}

void Encoder::put_count(const Recipe& recipe, std::uint64_t count) {
    if (recipe.count == Recipe::Count::before) put_number(out_, count, count_bytes);
    if (recipe.count == Recipe::Count::in_header)
        set_number(&out_[header_start_ + recipe.header_offset], count, count_bytes);
}

void Encoder::put_text(const Recipe& recipe, std::string_view text) {
    put_count(recipe, text.size());
    out_ += text;
    if (recipe.count != Recipe::Count::none) return;
    out_ += '\0';
    for (const char byte : text) text_bits_ = static_cast<char>(text_bits_ | byte);
}

}  // namespace weft::output::ctf
