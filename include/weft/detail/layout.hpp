// How the reader's views find their bytes. It is in a header so that reading a field is inline; users need none of it.
//
// Decoding a record leaves a *frame* of marks: one position for each run of fixed-size fields, and a few words for each
// field whose size varies. A Node says which mark its field hangs from, and how far from it. Positions count bits from
// the start of the packet.
#pragma once

#include <weft/export.h>
#include <weft/schema.hpp>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace weft {

struct StreamInfo;

namespace detail {

// Every buffer of trace data has this many readable bytes after its end, so that loads need no exact size.
inline constexpr std::size_t slack_bytes = 32;

// Where the first byte of a packet is, or would be: only a window of a large packet is in memory.
class PacketAddress {
public:
    PacketAddress() = default;
    PacketAddress(const char* known, std::uint64_t its_offset)
        : address_(reinterpret_cast<std::uintptr_t>(known) - its_offset) {}

    const char* at_bit(std::uint64_t position) const {
        return reinterpret_cast<const char*>(address_ + position / 8);  // NOLINT(performance-no-int-to-ptr)
    }

private:
    std::uintptr_t address_ = 0;
};

template <std::endian order = std::endian::little>
std::uint64_t load_word(const char* bytes) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes, sizeof word);
    return order == std::endian::native ? word : __builtin_bswap64(word);
}

enum class Access : std::uint8_t {
    little_word,  // a number that one 64-bit load covers
    big_word,
    marked,  // a LEB128 integer: decoding left its value in the frame
    other,
    name,  // a string that one byte stands for
};

// The words after a field's position in its frame.
inline constexpr std::size_t value_mark = 1;  // a count of bytes or elements, an option's index + 1, or a LEB128 value
inline constexpr std::size_t extra_mark = 2;  // how far the elements' frames are from this one, or a LEB128's bytes

struct Node {
    std::uint32_t mark = 0;
    FieldKind kind = FieldKind::structure;
    Access access = Access::other;
    bool counted_in_frame = false;  // otherwise the size is `count`
    std::uint64_t offset_bits = 0;  // from the position at `mark`
    std::uint64_t mask = 0;         // of a number's bits
    std::uint64_t sign = 0;         // its sign bit, if it is a signed integer
    std::uint64_t count = 0;
    const Node* children = nullptr;
    // From one element of an array to the next: fixed-size elements share a frame, and the others have one each.
    std::uint64_t stride_bits = 0;
    std::uint64_t stride_marks = 0;
    const FieldClass* type = nullptr;
    const std::string* name = nullptr;
};

// The low 64 bits of any fixed-length number. Throws for a field that is no number.
WEFT_API std::uint64_t read_unusual(const Node& node, PacketAddress packet, std::uint64_t position);

// A field of one record: all that is needed to read it.
struct Place {
    const Node* node = nullptr;
    const std::uint64_t* frame = nullptr;
    PacketAddress packet;
    std::uint64_t shift_bits = 0;  // how far into arrays of fixed-size elements

    std::uint64_t position() const { return frame[node->mark] + node->offset_bits + shift_bits; }
    std::uint64_t count() const {
        if (node->counted_in_frame) return frame[node->mark + value_mark];
        return node->access == Access::name ? numbered_text().size : node->count;
    }
    const char* bytes() const {
        if (node->access == Access::name) [[unlikely]]
            return node->type->numbered->characters.data() + numbered_text().start;
        return packet.at_bit(position());
    }
    NumberedNames::Text numbered_text() const {
        return node->type->numbered->texts[static_cast<std::uint8_t>(*packet.at_bit(position()))];
    }

    // Sign-extended for a signed integer.
    [[gnu::always_inline]] std::uint64_t number() const {
        const std::uint64_t at = position();
        std::uint64_t bits = 0;
        if (node->access == Access::little_word) [[likely]] {
            bits = load_word(packet.at_bit(at)) >> at % 8 & node->mask;
        } else if (node->access == Access::big_word) {
            bits = load_word<std::endian::big>(packet.at_bit(at)) << at % 8 >> (64 - node->count);
        } else {
            bits = node->access == Access::marked ? frame[node->mark + value_mark] : read_unusual(*node, packet, at);
        }
        return (bits ^ node->sign) - node->sign;
    }

    // Another field of the same frame.
    Place at(const Node* other) const { return {other, frame, packet, shift_bits}; }

    Place element(std::uint64_t index) const {
        if (node->stride_marks == 0) return {node->children, frame, packet, shift_bits + index * node->stride_bits};
        return {node->children, frame + frame[node->mark + extra_mark] + index * node->stride_marks, packet, 0};
    }
};

// What a clock has gained or lost since one measurement. Before that and after the next, nothing changes.
struct Drift {
    std::uint64_t from_cycles = 0, to_cycles = 0;
    std::int64_t rate = 0;  // with 64 bits of fraction

    Int128 ns(std::uint64_t cycles) const {
        return Int128{std::clamp(cycles, from_cycles, to_cycles) - from_cycles} * rate >> 64;
    }
};

// Turns a clock's values into exact times.
struct Timeline {
    static constexpr std::uint64_t gigahertz = 1'000'000'000;

    Int128 offset_ns = 0;
    std::uint64_t offset_cycles = 0;  // 0 at one gigahertz, where it is part of offset_ns
    std::uint64_t frequency_hz = gigahertz;
    bool is_plain = true;  // at one gigahertz, and without drift
    Drift drift{};         // only at one gigahertz

    UInt128 scaled(std::uint64_t cycles) const { return (UInt128{cycles} + offset_cycles) * gigahertz; }
    // Rounded down.
    [[gnu::always_inline]] Int128 ns(std::uint64_t cycles) const {
        if (is_plain) [[likely]]
            return offset_ns + cycles;
        if (frequency_hz == gigahertz) return offset_ns + cycles + drift.ns(cycles);
        return offset_ns + static_cast<Int128>(scaled(cycles) / frequency_hz);
    }
};

struct EventLayout {
    const EventClass* event_class = nullptr;
    std::size_t index = 0;  // among the event classes of all open traces
    // Null where the class has no such scope.
    const Node* common_context = nullptr;
    const Node* specific_context = nullptr;
    const Node* payload = nullptr;
};

// Its node is null if there is no such field.
struct FoundField {
    const Node* node = nullptr;
    bool in_packet = false;
};
FoundField find_field(const EventLayout& layout, const Node* packet_context, std::string_view path);

// What the events of one packet share.
struct PacketState {
    const StreamInfo* stream = nullptr;
    std::size_t stream_index = 0;
    std::uint64_t serial = 0;  // differs for every packet that a reader enters, and is never 0
    bool has_clock = false;
    Place context;  // its node is null if there is none
    Timeline timeline;
    std::string_view file;
    std::uint64_t offset_bytes = 0;
    // The extent of what `context` points to.
    std::size_t head_bytes = 0, context_marks = 0;
};

struct EventState {
    const EventLayout* layout = nullptr;
    const PacketState* packet = nullptr;
    const std::uint64_t* frame = nullptr;
    PacketAddress address;
    std::uint64_t cycles = 0;
    std::uint64_t start_bits = 0, end_bits = 0;
    std::size_t frame_marks = 0;

    Place at(const Node* node) const { return {node, frame, address, 0}; }
    Place at(FoundField field) const { return field.in_packet ? packet->context.at(field.node) : at(field.node); }
};

}  // namespace detail
}  // namespace weft
