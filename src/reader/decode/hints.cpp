#include "reader/decode/hints.hpp"

#include <fmt/core.h>

#include <bit>
#include <tuple>

#include "schema/query.hpp"

namespace weft::reader {
namespace {

constexpr std::string_view wrong_byte_order = "so the metadata may declare the wrong byte order";

std::uint64_t reversed(std::uint64_t value, unsigned bits) {
    return bits % 8 == 0 && bits != 0 && bits <= 64 ? __builtin_bswap64(value) >> (64 - bits) : value;
}

}  // namespace

LengthMistake find_length_mistake(const PacketHead& head, std::uint64_t room_bytes, bool is_exact) {
    const Role role =
        head.roles.has(Role::packet_total_length) ? Role::packet_total_length : Role::packet_content_length;
    const std::uint64_t stated = head.roles[role];
    const auto fills_room = [&](std::uint64_t bytes) {
        return bytes > head.head_bytes() && (is_exact ? room_bytes == bytes : room_bytes % bytes == 0);
    };
    const bool only_content_is_small = head.total_bits == 8 * room_bytes && head.content_bits < head.head_bits &&
                                       head.content_bits >= head.head_bytes() && head.content_bits <= room_bytes;
    if (fills_room(stated) || only_content_is_small) return LengthMistake::counts_bytes;
    return fills_room(reversed(stated, head.roles.bits(role)) / 8) ? LengthMistake::reversed : LengthMistake::unknown;
}

std::string hint_for(LengthMistake mistake) {
    if (mistake == LengthMistake::counts_bytes) return "the packet's sizes seem to count bytes, where bits are due";
    return mistake == LengthMistake::reversed
               ? fmt::format("the packet's size fits with its bytes reversed, {}", wrong_byte_order)
               : "";
}

std::string hint_for_id(const StreamPlan& stream, const Registers& header, const EventPlan* previous) {
    if (stream.find_event(reversed(header[Role::event_class_id], header.bits(Role::event_class_id))) != nullptr) {
        return fmt::format("with its bytes reversed it is, {}", wrong_byte_order);
    }
    if (previous == nullptr) return "declare it, or check that the packet context and event header match the data";
    return fmt::format("declare it, or check that the event before it, `{}`, is declared as it is written",
                       previous->layout.event_class->name);
}

std::string hint_for_overrun(const Fault& fault, std::uint64_t content_bits, std::uint64_t total_bits,
                             bool at_file_end) {
    const bool is_one_high_byte = fault.value > 0xFF && (fault.value >> std::countr_zero(fault.value) / 8 * 8) <= 0xFF;
    if (is_one_high_byte) return fmt::format("with its bytes reversed it is small, {}", wrong_byte_order);
    if (at_file_end) return "was the file cut short?";
    if (content_bits <= total_bits / 8) return "does the packet's content size count bytes, where bits are due?";
    return "check the packet's content size, and that the event is declared as it is written";
}

std::string hint_for_time_going_back(std::uint64_t before, std::uint64_t after) {
    const std::uint64_t step = reversed(after, 64) - reversed(before, 64);
    if (before >> 48 != 0 && step < std::uint64_t{1} << 36)
        return fmt::format("with their bytes reversed the times go forward, {}", wrong_byte_order);
    return "the stream's events keep their order and their times";
}

std::string hint_for_packet_times(const Schema& schema) {
    const auto number = [&](std::string_view name) {
        const auto* value = find_environment<Int128>(schema, name);
        return value != nullptr ? *value : 0;
    };
    const std::string_view tracer = tracer_name(schema);
    const std::tuple version{number("tracer_major"), number("tracer_minor"), number("tracer_patch")};
    const bool is_known = (tracer.starts_with("lttng") && version < std::tuple{2, 11, 0}) ||
                          (tracer == "barectf" && version < std::tuple{2, 3, 1});
    return is_known
               ? fmt::format("this is a known fault of this version of {}, and the events' own times are right", tracer)
               : "the events' own times are used";
}

}  // namespace weft::reader
