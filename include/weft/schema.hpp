// The model of a trace's classes. It has the shape of CTF 2, whichever version the metadata was written in: names
// mean nothing here, roles do. It is plain data, built once and then shared as const.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace weft {

// Holds every signed and every unsigned 64-bit value, and every time in nanoseconds.
__extension__ using Int128 = __int128;
__extension__ using UInt128 = unsigned __int128;

using Uuid = std::array<std::uint8_t, 16>;

enum class CtfVersion : std::uint8_t { ctf1_8, ctf2 };
enum class ByteOrder : std::uint8_t { little, big };
enum class Encoding : std::uint8_t { utf8, utf16le, utf16be, utf32le, utf32be };

// The six root structures, in the order in which they are decoded.
enum class Scope : std::uint8_t {
    packet_header,
    packet_context,
    event_header,
    common_context,
    specific_context,
    payload
};
inline constexpr std::size_t scope_count = 6;

// What a field means to a reader.
enum class Role : std::uint8_t {
    packet_magic,
    metadata_uuid,
    stream_class_id,
    stream_id,
    packet_total_length,
    packet_content_length,
    timestamp,  // the low bits of the stream's clock; in a packet context, the packet's start
    packet_end_timestamp,
    discarded_events,
    packet_sequence_number,
    event_class_id,
};
inline constexpr std::size_t role_count = 11;

class Roles {
public:
    constexpr Roles() = default;
    constexpr Roles(Role role) { add(role); }
    constexpr void add(Role role) { bits_ |= bit(role); }
    constexpr void add(Roles roles) { bits_ |= roles.bits_; }
    constexpr bool has(Role role) const { return (bits_ & bit(role)) != 0; }
    constexpr bool empty() const { return bits_ == 0; }
    template <typename Visit>
    constexpr void visit(const Visit& on_role) const {
        for (unsigned left = bits_; left != 0; left &= left - 1) on_role(static_cast<Role>(__builtin_ctz(left)));
    }
    friend constexpr bool operator==(Roles, Roles) = default;

private:
    static constexpr std::uint16_t bit(Role role) { return static_cast<std::uint16_t>(1U << static_cast<int>(role)); }
    std::uint16_t bits_ = 0;
};

enum class FieldKind : std::uint8_t {
    unsigned_integer,  // an enumeration is an integer with mappings
    signed_integer,
    boolean,
    bit_array,  // a bit map is a bit array with mappings, from flag names to bit indexes
    floating_point,
    string,
    blob,
    structure,
    array,
    optional,
    variant,
};

// What says where a number, string, blob or array ends.
enum class Extent : std::uint8_t {
    fixed,            // FieldClass::length
    dynamic,          // the field at FieldClass::location; strings, blobs and arrays
    self_delimiting,  // the data: a LEB128 integer, or a null-terminated string
};

struct Range {
    Int128 low = 0, high = 0;  // both inclusive
    constexpr bool contains(Int128 value) const { return low <= value && value <= high; }
    friend constexpr bool operator==(const Range&, const Range&) = default;
};

struct Mapping {
    std::string label;
    std::vector<Range> ranges;
    friend bool operator==(const Mapping&, const Mapping&) = default;
};

// The earlier field that holds a length or a selector.
struct FieldLocation {
    Scope origin = Scope::payload;
    std::vector<std::string> path;  // member names from the root; arrays, variants and optionals add none
    std::uint32_t slot = 0;         // equals FieldClass::slot of the fields that the path leads to
    bool is_signed = false;         // whether those fields are
};

struct Member;
struct NumberedNames;

struct FieldClass {
    FieldKind kind = FieldKind::structure;
    Extent extent = Extent::fixed;
    ByteOrder byte_order = ByteOrder::little;
    bool reversed_bits = false;  // the bit order is not the one that goes with the byte order
    Encoding encoding = Encoding::utf8;
    std::uint8_t display_base = 10;
    Roles roles;

    // With Extent::fixed: bits for a number, bytes for a string or blob, elements for an array.
    std::uint64_t length = 0;
    // The effective alignment: that of a structure or array includes what it holds.
    std::uint64_t alignment_bits = 1;

    // Null unless this is an enumeration or a bit map. Shared, since a named type may be used many times.
    std::shared_ptr<const std::vector<Mapping>> mappings;
    // Null unless this is a variant, an optional, or has a dynamic extent.
    std::shared_ptr<const FieldLocation> location;
    // Null unless this is a string that the data holds as a number. In all else it is like one that ends with a null.
    std::shared_ptr<const NumberedNames> numbered;
    // Set by the metadata parsers on a field that some location leads to. Slots count from 0 in each root structure.
    std::optional<std::uint32_t> slot;

    // A structure's members, a variant's options, or the one nameless content of an array or optional.
    std::vector<Member> members;
};

struct Member {
    std::string name;  // as shown to users: without the underscore that CTF 1.8 puts first
    FieldClass type;
    std::vector<Range> selector_ranges;  // the selector values that choose this option, or switch this content on
};

// The texts that the values of one byte stand for.
struct NumberedNames {
    struct Text {
        std::uint32_t start = 0, size = 0;
    };
    FieldClass number;  // the enumeration that the metadata declares
    std::string characters;
    std::array<Text, 256> texts;
};

// CTF 2's way to name a thing across traces. A CTF 1.8 UUID becomes the uid.
struct Identity {
    std::string name_space, name, uid;
    friend bool operator==(const Identity&, const Identity&) = default;
};

struct ClockClass {
    std::string id;
    Identity identity;
    std::string description;
    std::uint64_t frequency_hz = 1'000'000'000;
    std::int64_t offset_seconds = 0;
    std::uint64_t offset_cycles = 0;  // below frequency_hz
    std::optional<std::uint64_t> precision_cycles;
    bool origin_is_unix_epoch = false;
    std::optional<Identity> origin;  // another origin that has a name
    friend bool operator==(const ClockClass&, const ClockClass&) = default;
};

struct EventClass {
    std::uint64_t id = 0;
    std::string name;
    std::optional<int> log_level;  // LTTng's scale, from 0 (emergency) to 14 (debug)
    std::string emf_uri;
    std::optional<FieldClass> specific_context, payload;
};

struct StreamClass {
    std::uint64_t id = 0;
    std::optional<std::size_t> clock;  // an index into Schema::clocks
    std::optional<FieldClass> packet_context, event_header, common_context;
    std::vector<EventClass> events;
};

struct EnvironmentEntry {
    std::string name;
    std::variant<Int128, std::string> value;
};

struct Schema {
    CtfVersion version = CtfVersion::ctf1_8;
    std::optional<Uuid> uuid;  // what a field with Role::metadata_uuid must hold
    Identity identity;
    std::vector<EnvironmentEntry> environment;
    std::vector<ClockClass> clocks;
    std::optional<FieldClass> packet_header;
    std::vector<StreamClass> streams;
};

}  // namespace weft
