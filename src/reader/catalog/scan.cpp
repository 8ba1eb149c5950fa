#include "reader/catalog/scan.hpp"

#include <fmt/core.h>
#include <weft/core.h>

#include <algorithm>
#include <system_error>

#include "reader/decode/hints.hpp"
#include "schema/query.hpp"

namespace weft::reader {
namespace {

struct Packet {
    PacketHead head;
    std::uint64_t offset = 0, end = 0;

    std::uint64_t room_bits() const { return 8 * (end - offset); }
};

// Apart from the magic number.
bool depends_on_byte_order(const Schema& schema, const StreamClass& stream) {
    const auto is_ordered = [](const FieldClass& type) {
        return is_fixed_number(type) && type.length != 8 && !type.roles.has(Role::packet_magic);
    };
    const auto depends = [&](const std::optional<FieldClass>& root) {
        return root && find_field(*root, is_ordered) != nullptr;
    };
    return depends(schema.packet_header) || depends(stream.packet_context) || depends(stream.event_header) ||
           depends(stream.common_context) || std::ranges::any_of(stream.events, [&](const EventClass& event) {
               return depends(event.specific_context) || depends(event.payload);
           });
}

class Scanner {
public:
    Scanner(const File& file, PacketSearch& search, ProblemLog& problems)
        : file_(file), search_(search), problems_(problems) {}

    std::vector<PacketRun> scan(std::uint64_t at) {
        try {
            for (std::optional<PacketHead> head = head_at(at); head;) {
                if (is_usable(*head, at)) {
                    std::tie(at, head) = take_packet(at, *head);
                } else {
                    at = skip_damage(at, *head);
                    head = head_at(at);
                }
            }
        } catch (const std::system_error& error) {
            report(Severity::error, Cause::unreadable_file, at, "cannot read the file: " + error.code().message());
        }
        return std::move(runs_);
    }

private:
    // None at the end of the file.
    std::optional<PacketHead> head_at(std::uint64_t offset) {
        return offset < file_.size ? std::optional{search_.head_at(file_, offset, usual_bytes())} : std::nullopt;
    }
    std::uint64_t usual_bytes() const { return runs_.empty() ? 0 : runs_.back().last_packet_bytes(); }
    // Without a magic number, a search through data that is misread as a whole would only find look-alikes.
    bool is_misread(const PacketHead& head, std::uint64_t offset) const {
        return !search_.has_magic() && runs_.empty() && head.has_length() &&
               mistake_in({head, offset, file_.size}) != LengthMistake::unknown;
    }
    std::uint64_t next_packet_after(std::uint64_t offset) {
        return search_.find_packet(file_, offset + 1, file_.size, usual_bytes());
    }
    LengthMistake mistake_in(const Packet& packet) const {
        return find_length_mistake(packet.head, packet.end - packet.offset, search_.has_magic());
    }

    void report(Severity severity, Cause cause, std::uint64_t byte, std::string message, std::string hint = {}) {
        problems_.add(severity, cause, file_.path, byte, std::move(message), std::move(hint));
    }

    // A wrong magic number is forgiven where the rest of the head proves that this is a packet.
    bool is_usable(const PacketHead& head, std::uint64_t offset) {
        if (head.flaw != PacketHead::none || !head.wrong_magic) return head.is_sound();
        const std::uint64_t magic = head.roles[Role::packet_magic];
        if (const std::uint64_t end = offset + head.total_bits / 8; head.has_length() && end <= file_.size) {
            const std::optional<PacketHead> next = head_at(end);
            if (!next || next->is_sound() ||
                (next->flaw == PacketHead::none && next->roles[Role::packet_magic] == magic))
                return true;
        }
        // A UUID reads the same in both byte orders, so it says nothing of the other fields if the magic is reversed.
        const Schema& schema = search_.trace().schema();
        if (magic == __builtin_bswap32(packet_magic)) return !depends_on_byte_order(schema, *head.stream->stream_class);
        return schema.uuid && *schema.uuid != Uuid{} && head.roles.has(Role::metadata_uuid) && !head.wrong_uuid;
    }

    // A packet's size is believed only once the place where it leads has been looked at. Returns where the scan goes
    // on, and the head there.
    std::pair<std::uint64_t, std::optional<PacketHead>> take_packet(std::uint64_t offset, const PacketHead& head) {
        Packet packet{head, offset, std::min(offset + head.total_bits / 8, file_.size)};
        std::optional<PacketHead> next = head_at(packet.end);
        if (const std::uint64_t inner = find_swallowed_packet(packet, next); inner < packet.end) {
            packet.end = inner;
            next = head_at(inner);
        } else if (next && !next->is_sound() && search_.has_magic()) {
            const Packet longer{head, offset, next_packet_after(packet.end)};
            if (mistake_in(longer) == LengthMistake::counts_bytes) {
                salvage(longer);
                return {longer.end, head_at(longer.end)};
            }
        }
        accept(packet);
        return {packet.end, next};
    }

    // Where another packet starts inside this one, as it does if bytes were lost or the size is too large; or else this
    // one's end. Padding may hold old packets from a ring buffer, which must not count.
    std::uint64_t find_swallowed_packet(const Packet& packet, const std::optional<PacketHead>& next) {
        if (!packet.head.has_length()) return packet.end;
        const std::uint64_t claimed_bytes = packet.head.total_bits / 8;
        const Stamp own = stamp_of(packet.head, packet.offset);
        const bool can_tell_age = own.start_time || own.sequence_number;
        // This packet's own stamp may be part of the damage.
        const Stamp* earlier = can_tell_age && !runs_.empty() ? &runs_.back().last : nullptr;
        const auto search_from = [&](std::uint64_t from, const Stamp* newer_than) {
            return search_.find_packet(file_, from, packet.end, usual_bytes(), newer_than);
        };

        const bool ends_badly = packet.offset + claimed_bytes > packet.end || (next && !next->is_sound());
        if (ends_badly && is_misread(packet.head, packet.offset)) return packet.end;
        if (ends_badly) return search_from(packet.offset + 1, earlier);
        // The padding of such a packet still has the heads of the empty ones that it was made of.
        if ((packet.head.flags & WEFT_PACKET_UNFINISHED) != 0) return packet.end;
        if (claimed_bytes == usual_bytes() || (next && is_next_number(own, stamp_of(*next, packet.end))))
            return packet.end;
        if (!can_tell_age || !search_.has_magic())
            return packet_at_stride(packet, usual_bytes() != 0 || !next ? usual_bytes() : next->total_bits / 8);

        const bool numbers_skip = next && own.sequence_number;
        const bool content_is_believed = !numbers_skip && packet.head.roles.has(Role::packet_content_length);
        return search_from(packet.offset + (content_is_believed ? packet.head.content_bits / 8 : 1),
                           earlier != nullptr ? earlier : &own);
    }

    // With nothing better to go by: a packet of the usual size, just where this one would end if it had that size too.
    std::uint64_t packet_at_stride(const Packet& packet, std::uint64_t stride) {
        const std::uint64_t size = packet.end - packet.offset;
        if (stride == 0 || stride >= size || size % stride != 0) return packet.end;
        const PacketHead inner = search_.head_at(file_, packet.offset + stride);
        const bool is_packet =
            inner.is_sound() && inner.total_bits == 8 * stride && inner.content_bits > inner.head_bits;
        return is_packet && (search_.has_magic() || packet.head.content_bits <= 8 * stride) ? packet.offset + stride
                                                                                            : packet.end;
    }

    // Reports what stands where a packet is due, and returns where the next one starts.
    std::uint64_t skip_damage(std::uint64_t offset, const PacketHead& head) {
        const Packet gap{head, offset, is_misread(head, offset) ? file_.size : next_packet_after(offset)};
        if (head.flaw == PacketHead::bad_lengths && !head.wrong_magic && gap.end > offset + head.head_bytes()) {
            // Without a magic number, only a packet size that leads to the next packet shows that this is one.
            if (search_.has_magic() || head.total_bits == gap.room_bits()) {
                salvage(gap);
                return gap.end;
            }
        }
        // Space that was set aside and never written: zeros on a disk, ones in flash memory.
        const auto is_filled_with = [&](char fill) {
            return search_.trailing_fill_start(file_, offset, gap.end, fill) == offset;
        };
        if (is_filled_with('\0') || is_filled_with('\xFF')) {
            report_blank(gap);
            return gap.end;
        }
        auto [cause, hint] = explain_flaw(head, search_.trace());
        if (head.flaw == PacketHead::cut && !head.wrong_magic) {
            report(Severity::error, Cause::cut_packet, offset, cause);
            return gap.end;
        }
        if (head.flaw == PacketHead::bad_lengths && !head.wrong_magic) hint = hint_for(mistake_in(gap));
        report(Severity::error, Cause::foreign_bytes, offset,
               fmt::format("{}, so {} bytes are skipped, up to {}", cause, gap.end - offset,
                           gap.end == file_.size ? "the end of the file" : "the next packet"),
               hint);
        return gap.end;
    }

    void report_blank(const Packet& gap) {
        const std::optional<PacketHead> next = head_at(gap.end);
        const Stamp after = next && next->stream != nullptr ? stamp_of(*next, gap.end) : Stamp{};
        const bool is_in_sequence =
            runs_.empty() ? after.sequence_number == 0U : is_next_number(runs_.back().last, after);
        const std::uint64_t size = gap.end - gap.offset;
        if (after.sequence_number && !is_in_sequence) {
            return report(Severity::error, Cause::blank_bytes, gap.offset,
                          fmt::format("{} blank bytes stand where packets are missing", size));
        }
        report(Severity::violation, Cause::blank_bytes, gap.offset,
               fmt::format("{} blank bytes {}", size, next ? "lie between packets" : "end the file"),
               "was the file allocated in advance and never trimmed?");
    }

    // Takes the events of a packet whose lengths are wrong, but whose end is known from where the next one starts.
    void salvage(const Packet& packet) {
        const PacketHead& head = packet.head;
        const LengthMistake mistake = mistake_in(packet);
        const bool is_unclosed =
            head.content_bits == 0 && (head.total_bits == 0 || head.total_bits == packet.room_bits());
        if (is_unclosed) {
            report(Severity::violation, Cause::unclosed_packet, packet.offset,
                   "the packet's content size is 0, so its events are read for as long as they make sense",
                   "the tracer may have stopped before it closed the packet");
        } else {
            report(Severity::error, Cause::packet_lengths, packet.offset,
                   head.flaw != PacketHead::none ? explain_flaw(head, search_.trace()).first
                                                 : fmt::format("the packet's size is {} bits, but it takes {} bytes",
                                                               head.total_bits, packet.end - packet.offset),
                   hint_for(mistake));
        }
        PacketRun run = run_of(file_, head, packet.offset, packet.end);
        run.condition = is_unclosed ? PacketRun::Condition::unclosed : PacketRun::Condition::damaged;
        run.content_bits = mistake == LengthMistake::counts_bytes ? 8 * head.content_bits : head.content_bits;
        if (run.content_bits < head.head_bits || run.content_bits > packet.room_bits()) {
            run.content_bits = packet.room_bits();
            run.events_end_bits =
                8 * (search_.trailing_fill_start(file_, packet.offset, packet.end, '\0') - packet.offset);
        }
        append(run);
    }

    void accept(const Packet& packet) {
        const PacketHead& head = packet.head;
        if (packet.room_bits() < head.head_bits) {
            return report(Severity::error, Cause::cut_packet, packet.offset,
                          "another packet starts inside this packet's header or context");
        }
        check_head(packet);
        PacketRun run = run_of(file_, head, packet.offset, packet.end);
        if (head.total_bits > packet.room_bits()) {
            run.content_bits = std::min(head.content_bits, packet.room_bits());
            run.condition = head.has_length() && head.content_bits > packet.room_bits() ? PacketRun::Condition::damaged
                                                                                        : PacketRun::Condition::unsized;
            if (head.has_length()) report_cut(packet, run.condition == PacketRun::Condition::damaged);
        }
        append(run);
    }

    void report_cut(const Packet& packet, bool in_content) {
        const std::string_view stop = packet.end == file_.size ? "the file ends" : "another packet starts";
        if (!in_content)
            return report(Severity::violation, Cause::cut_packet, packet.offset,
                          fmt::format("{} inside the padding of this packet", stop));
        const std::string hint = hint_for(mistake_in(packet));
        report(Severity::error, Cause::cut_packet, packet.offset,
               fmt::format("{} {} bytes into this packet, whose content has {}", stop, packet.end - packet.offset,
                           (packet.head.content_bits + 7) / 8),
               hint.empty() ? "the events before that point are delivered" : hint);
    }

    void check_head(const Packet& packet) {
        const PacketHead& head = packet.head;
        if (head.wrong_magic) {
            report(Severity::violation, Cause::wrong_magic, packet.offset, explain_flaw(head, search_.trace()).first,
                   "the rest of the packet is sound, and is read");
        }
        if (head.wrong_uuid) {
            report(Severity::violation, Cause::wrong_uuid, packet.offset, "the packet's UUID is not the metadata's",
                   "is this file from another trace?");
        }
        if (head.start_time() && head.roles.bits(Role::packet_end_timestamp) >= 64 && !head.end_time()) {
            report(Severity::violation, Cause::unclosed_packet, packet.offset,
                   fmt::format("the packet's end time, {}, is not a time after its start",
                               head.roles[Role::packet_end_timestamp]),
                   "the tracer may have stopped before it closed the packet");
        }
    }

    // Whether one packet can join a run: a seek, and the count of losses, can then do without it.
    bool continues(const PacketRun& run, const PacketRun& packet) const {
        const Stamp &before = run.last, &after = packet.first;
        // Some tracers declare the counter and never count. Otherwise, a repeated number may be a repeated packet.
        const bool never_counts =
            run.first.sequence_number == after.sequence_number && before.sequence_number == after.sequence_number &&
            (after.start_time ? after.start_time > before.start_time : run.packets > 1 || runs_.size() == 1);
        const bool is_in_sequence = !after.sequence_number || is_next_number(before, after) || never_counts;
        const bool is_in_time = before.start_time <= after.start_time && end_before_last_ <= after.start_time &&
                                (before.end_time <= after.start_time || before.start_time < after.start_time);
        return run.is_regular() && packet.is_regular() && run.end_bytes == after.offset_bytes &&
               before.discarded_events == after.discarded_events && is_in_sequence && is_in_time;
    }

    void append(const PacketRun& packet) {
        PacketRun* run =
            !runs_.empty() && runs_.back().stream == packet.stream && runs_.back().stream_id == packet.stream_id
                ? &runs_.back()
                : nullptr;
        if (run != nullptr && run->last.start_time < packet.first.start_time &&
            packet.first.start_time < run->last.end_time) {
            report(Severity::violation, Cause::overlapping_packets, packet.first.offset_bytes,
                   "this packet starts before the one before it ends", hint_for_packet_times(search_.trace().schema()));
        }
        if (run == nullptr || !continues(*run, packet)) {
            end_before_last_.reset();
            return runs_.push_back(packet);
        }
        end_before_last_ = run->last.end_time;
        const std::uint64_t stride = run->last_packet_bytes();
        run->stride_bytes = run->packets == 1 || run->stride_bytes == stride ? stride : 0;
        run->is_ordinary &= packet.is_ordinary;
        run->last = packet.last;
        run->end_bytes = packet.end_bytes;
        ++run->packets;
    }

    const File& file_;
    PacketSearch& search_;
    ProblemLog& problems_;
    std::vector<PacketRun> runs_;
    std::optional<std::uint64_t> end_before_last_;  // in a run, a packet may overlap only the next
};

}  // namespace

std::vector<PacketRun> scan_file(const File& file, std::uint64_t first_packet, PacketSearch& search,
                                 ProblemLog& problems) {
    return Scanner{file, search, problems}.scan(first_packet);
}

}  // namespace weft::reader
