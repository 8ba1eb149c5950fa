// A packet's header and context, which together are its head.
#pragma once

#include <optional>
#include <string>
#include <system_error>

#include "reader/decode/decode.hpp"
#include "reader/decode/trace_plan.hpp"
#include "reader/source/files.hpp"

namespace weft::reader {

inline constexpr std::uint32_t packet_magic = 0xC1FC1FC1;
inline constexpr std::size_t usual_head_bytes = 256;  // enough for one read to cover nearly every head

struct PacketHead {
    enum Flaw : std::uint8_t { none, cut, undecodable, unknown_stream_class, bad_lengths };

    Flaw flaw = none;
    bool wrong_magic = false, wrong_uuid = false;
    std::uint8_t flags = 0;  // as in weft_packet; other tracers have none
    Fault fault;             // with `undecodable`
    const StreamPlan* stream = nullptr;
    Registers roles;
    std::uint64_t head_bits = 0;
    // One stands for the other if only one is given. A packet with neither runs to the end of its file.
    std::uint64_t content_bits = endless_bits, total_bits = endless_bits;

    bool is_sound() const { return flaw == none && !wrong_magic; }
    bool has_length() const { return roles.has(Role::packet_total_length) || roles.has(Role::packet_content_length); }
    std::uint64_t head_bytes() const { return (head_bits + 7) / 8; }
    std::optional<std::uint64_t> start_time() const;
    // None if it is absent, narrow, or one of the values that stand for "not closed yet".
    std::optional<std::uint64_t> end_time() const;
};

// Why no packet starts here, and the likely reason.
std::pair<std::string, std::string> explain_flaw(const PacketHead& head, const TracePlan& trace);

class HeadReader {
public:
    explicit HeadReader(const TracePlan& trace) : trace_(&trace), slots_(trace.slot_count()) {}

    // `clock` is the stream's before this packet. The head's bytes are left in the window.
    PacketHead read(Window& window, const File& file, std::uint64_t offset, std::uint64_t clock = 0,
                    std::uint64_t useful_end = ~std::uint64_t{0});

    // The same, from bytes that start with the head.
    PacketHead decode(std::string_view bytes, std::uint64_t clock);

    // Calls `visit(head, offset)` for the packets that start from `first` to `last`, while it returns true. It stops
    // early if the file has changed or cannot be read, and leaves it to a cursor to say so.
    template <typename Visit>
    void visit(Window& window, const File& file, std::uint64_t first, std::uint64_t last, const Visit& visit) {
        try {
            for (std::uint64_t at = first; at <= last;) {
                const PacketHead head = read(window, file, at, 0, at + usual_head_bytes);
                if (head.flaw != PacketHead::none || !visit(head, at)) return;
                at += head.total_bits / 8;
            }
        } catch (const std::system_error&) {
            return;
        }
    }

    // What the last read() left. Events may refer to the slots.
    Tape& header_tape() { return header_tape_; }
    Tape& context_tape() { return context_tape_; }
    std::uint64_t* slots() { return slots_.data(); }

private:
    const TracePlan* trace_;
    std::vector<std::uint64_t> slots_;
    Tape header_tape_, context_tape_;
};

}  // namespace weft::reader
