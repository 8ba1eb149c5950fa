#include "frame_rules.hpp"

#include <algorithm>
#include <span>
#include <string_view>

namespace weft::recorder {
namespace {

// The numbers are those of DWARF 5, section 7.24, and of the Linux Standard Base's chapter on exception frames.
enum Encoding : std::uint8_t {
    word = 0x00,
    unsigned_4 = 0x03,
    unsigned_8 = 0x04,
    signed_4 = 0x0B,
    signed_8 = 0x0C,
    from_field = 0x10,
    from_index = 0x30,
};

enum Instruction : std::uint8_t {
    nop = 0x00,
    advance_1 = 0x02,
    advance_2 = 0x03,
    advance_4 = 0x04,
    offset_extended = 0x05,
    restore_extended = 0x06,
    undefined = 0x07,
    same_value = 0x08,
    in_register = 0x09,
    remember_state = 0x0A,
    restore_state = 0x0B,
    define_cfa = 0x0C,
    define_cfa_register = 0x0D,
    define_cfa_offset = 0x0E,
    define_cfa_expression = 0x0F,
    at_expression = 0x10,
    offset_signed = 0x11,
    define_cfa_signed = 0x12,
    define_cfa_offset_signed = 0x13,
    sign_return_address = 0x2D,
    arguments_size = 0x2E,
    // These have an operand in their low six bits.
    advance = 0x40,
    offset = 0x80,
    restore = 0xC0,
};

std::optional<std::uintptr_t> read_pointer(Bytes& bytes, std::uint8_t encoding) {
    const auto base = (encoding & 0x70) == from_field ? reinterpret_cast<std::uintptr_t>(bytes.position()) : 0;
    switch (encoding & 0x0F) {
        case unsigned_4: return base + bytes.fixed<std::uint32_t>();
        case signed_4: return base + bytes.fixed<std::int32_t>();
        case word:
        case unsigned_8:
        case signed_8: return base + bytes.fixed<std::uint64_t>();
        default: return std::nullopt;
    }
}

// A description of a function, or the part that many have in common, after its length.
Bytes record_at(const std::uint8_t* start) {
    const auto size = Bytes{start, 4}.fixed<std::uint32_t>();
    return {start + 4, size != UINT32_MAX ? size : 0};
}

const std::uint8_t* find_description(const std::uint8_t* index, std::uintptr_t address) {
    struct Item {
        std::int32_t function, description;
    };
    // All linkers write this one form.
    if (index[0] != 1 || (index[1] & 0x07) != unsigned_4 || index[2] != unsigned_4 ||
        index[3] != (from_index | signed_4))
        return nullptr;
    const std::span items{reinterpret_cast<const Item*>(index + 12), Bytes{index + 8, 4}.fixed<std::uint32_t>()};
    const auto wanted = static_cast<std::int64_t>(address - reinterpret_cast<std::uintptr_t>(index));
    const auto after = std::ranges::upper_bound(items, wanted, {}, &Item::function);
    return after != items.begin() ? index + after[-1].description : nullptr;
}

struct Common {
    Bytes instructions;
    std::uint64_t code_unit = 1;
    std::int64_t data_unit = 1;
    std::uint8_t pointer_encoding = word;
    bool has_extra_data = false, is_signal_frame = false;
};

std::optional<Common> read_common(const std::uint8_t* start) {
    Common common{record_at(start)};
    Bytes& bytes = common.instructions;
    bytes.skip(4);
    if (const auto version = bytes.fixed<std::uint8_t>(); version != 1 && version != 3) return std::nullopt;
    const std::string_view extras = reinterpret_cast<const char*>(bytes.position());
    bytes.skip(extras.size() + 1);
    common.code_unit = bytes.unsigned_leb();
    common.data_unit = bytes.signed_leb();
    if (bytes.unsigned_leb() != return_register) return std::nullopt;
    common.has_extra_data = extras.starts_with('z');
    if (!common.has_extra_data) return extras.empty() ? std::optional{common} : std::nullopt;
    const std::uint64_t size = bytes.unsigned_leb();
    Bytes data = bytes;
    bytes.skip(size);
    for (const char extra : extras) {
        if (extra == 'R') common.pointer_encoding = data.fixed<std::uint8_t>();
        if (extra == 'L') data.skip(1);
        if (extra == 'P' && !read_pointer(data, data.fixed<std::uint8_t>())) return std::nullopt;
        if (extra == 'S') common.is_signal_frame = true;
    }
    return common;
}

class RowFinder {
public:
    RowFinder(const Common& common, FrameRules& rules) : common_{common}, rules_{rules}, row_{rules.row} {}

    bool find(Bytes own_instructions, std::uint64_t offset_in_function) {
        wanted_ = offset_in_function;
        if (!run(common_.instructions)) return false;
        initial_ = row_;
        return run(own_instructions);
    }

private:
    bool run(Bytes bytes) {
        while (!bytes.is_empty() && reached_ <= wanted_) {
            if (!carry_out(bytes)) return false;
        }
        return true;
    }

    // Vector registers have rules too.
    Rule& rule_of(std::uint64_t number) { return number < register_count ? row_.registers[number] : ignored_; }
    void take_back(std::uint64_t number) {
        if (number < register_count) row_.registers[number] = initial_.registers[number];
    }
    std::int32_t scaled(std::int64_t units) const {
        return static_cast<std::int32_t>(static_cast<std::uint64_t>(units) * common_.data_unit);
    }
    void save_at(Rule& rule, Bytes& bytes, bool is_signed) const {
        rule = {Rule::Kind::at_offset, 0,
                scaled(is_signed ? bytes.signed_leb() : static_cast<std::int64_t>(bytes.unsigned_leb()))};
    }
    static void take_register(Rule& rule, Bytes& bytes) {
        const std::uint64_t source = bytes.unsigned_leb();
        rule.kind = source < register_count ? Rule::Kind::in_register : Rule::Kind::undefined;
        rule.source = static_cast<std::uint8_t>(source);
    }
    void take_expression(Rule& rule, Bytes& bytes) const {
        rule = {Rule::Kind::at_expression, 0, static_cast<std::int32_t>(bytes.position() - rules_.description)};
        bytes.skip(bytes.unsigned_leb());
    }

    bool carry_out(Bytes& bytes) {
        const auto code = bytes.fixed<std::uint8_t>();
        const unsigned operand = code & 0x3FU;
        switch (code >= advance ? code & 0xC0 : code) {
            case nop:
            case sign_return_address: break;
            case advance: reached_ += operand * common_.code_unit; break;
            case advance_1: reached_ += bytes.fixed<std::uint8_t>() * common_.code_unit; break;
            case advance_2: reached_ += bytes.fixed<std::uint16_t>() * common_.code_unit; break;
            case advance_4: reached_ += bytes.fixed<std::uint32_t>() * common_.code_unit; break;
            case offset: save_at(rule_of(operand), bytes, false); break;
            case offset_extended:
            case offset_signed: save_at(rule_of(bytes.unsigned_leb()), bytes, code == offset_signed); break;
            case restore: take_back(operand); break;
            case restore_extended: take_back(bytes.unsigned_leb()); break;
            case undefined: rule_of(bytes.unsigned_leb()) = {Rule::Kind::undefined}; break;
            case same_value: rule_of(bytes.unsigned_leb()) = {}; break;
            case in_register: take_register(rule_of(bytes.unsigned_leb()), bytes); break;
            case at_expression: take_expression(rule_of(bytes.unsigned_leb()), bytes); break;
            case define_cfa:
            case define_cfa_signed: take_register(row_.cfa, bytes); [[fallthrough]];
            case define_cfa_offset:
            case define_cfa_offset_signed:
                row_.cfa.offset = code >= define_cfa_signed ? scaled(bytes.signed_leb())
                                                            : static_cast<std::int32_t>(bytes.unsigned_leb());
                break;
            case define_cfa_register: take_register(row_.cfa, bytes); break;
            case define_cfa_expression: take_expression(row_.cfa, bytes); break;
            case arguments_size: bytes.unsigned_leb(); break;
            case remember_state:
                if (remembered_count_ == remembered_.size()) return false;
                remembered_[remembered_count_++] = row_;
                break;
            case restore_state:
                if (remembered_count_ == 0) return false;
                row_ = remembered_[--remembered_count_];
                break;
            default: return false;
        }
        return true;
    }

    const Common& common_;
    const FrameRules& rules_;
    FrameRules::Row& row_;
    FrameRules::Row initial_;
    std::array<FrameRules::Row, 2> remembered_;
    std::size_t remembered_count_ = 0;
    Rule ignored_;
    std::uint64_t reached_ = 0, wanted_ = 0;
};

}  // namespace

Bytes FrameRules::expression(const Rule& rule) const {
    constexpr std::size_t longest_length = 10;
    Bytes length{description + rule.offset, longest_length};
    const std::uint64_t size = length.unsigned_leb();
    return {length.position(), size};
}

std::optional<FrameRules> find_frame_rules(const void* index, std::uintptr_t address) {
    FrameRules rules;
    if (index != nullptr) rules.description = find_description(static_cast<const std::uint8_t*>(index), address);
    if (rules.description == nullptr) return std::nullopt;
    Bytes bytes = record_at(rules.description);
    const auto distance = bytes.fixed<std::uint32_t>();
    const std::optional<Common> common = distance != 0 ? read_common(rules.description + 4 - distance) : std::nullopt;
    if (!common) return std::nullopt;
    const std::optional<std::uintptr_t> function = read_pointer(bytes, common->pointer_encoding);
    const std::optional<std::uintptr_t> size = read_pointer(bytes, common->pointer_encoding & 0x0F);
    if (!function || !size || address - *function >= *size) return std::nullopt;
    if (common->has_extra_data) bytes.skip(bytes.unsigned_leb());
    rules.function = *function;
    rules.is_signal_frame = common->is_signal_frame;
    if (!RowFinder{*common, rules}.find(bytes, address - *function)) return std::nullopt;
    return rules;
}

}  // namespace weft::recorder
