#include "reader/scan.hpp"

#include <fmt/core.h>

#include <system_error>
#include <utility>

#include "schema/query.hpp"

namespace weft::reader {
namespace {

constexpr std::size_t search_read_bytes = 128 << 10;
// Fewer zeros than this at the end of a packet without a length are more likely the end of its last event.
constexpr std::uint64_t least_zero_tail_bytes = 32;
constexpr std::string_view bytes_for_bits = "the packet's sizes seem to count bytes, where bits are due";

bool is_newer(const Stamp& a, const Stamp& b) {
    return a.start_time > b.start_time || a.sequence_number > b.sequence_number;
}

bool continues(const PacketRun& run, const PacketRun& next) {
    const auto is_regular = [](const PacketRun& other) { return !other.content_bits && !other.zeros_from_bits; };
    const Stamp &before = run.last, &after = next.first;
    // Some tracers declare the counter and leave it at 0.
    const bool counts_nothing =
        !after.sequence_number ||
        (before.sequence_number == 0U && after.sequence_number == 0U && (!after.start_time || is_newer(after, before)));
    return is_regular(run) && is_regular(next) && run.end_bytes == after.offset_bytes && run.stream == next.stream &&
           run.stream_id == next.stream_id && before.discarded_events == after.discarded_events &&
           (counts_nothing || is_next_number(before, after)) &&
           std::max(before.start_time, before.end_time) <= after.start_time;
}

// Apart from the magic number.
bool depends_on_byte_order(const Schema& schema, const StreamClass& stream) {
    const auto depends = [](const std::optional<FieldClass>& root) {
        return root && find_field(*root, [](const FieldClass& type) {
                           return is_fixed_number(type) && type.length != 8 && !type.roles.has(Role::packet_magic);
                       }) != nullptr;
    };
    return depends(schema.packet_header) || depends(stream.packet_context) || depends(stream.event_header) ||
           depends(stream.common_context) || std::ranges::any_of(stream.events, [&](const EventClass& event) {
               return depends(event.specific_context) || depends(event.payload);
           });
}

std::uint64_t swap_bytes(std::uint64_t value, unsigned bits) {
    return bits % 8 == 0 && bits <= 64 ? __builtin_bswap64(value) >> (64 - bits) : value;
}

}  // namespace

Stamp stamp_of(const PacketHead& head, std::uint64_t offset_bytes) {
    const Registers& roles = head.roles;
    const auto value = [&](Role role) { return roles.has(role) ? std::optional{roles[role]} : std::nullopt; };
    // A LEB128 counter has as many bits as its value needs, and does not wrap there.
    const auto width = [&](Role role) {
        const FieldClass* field = roles.bits(role) % 7 == 0 && roles.has(role)
                                      ? find_role(head.stream->stream_class->packet_context, role)
                                      : nullptr;
        return static_cast<std::uint8_t>(
            field != nullptr && field->extent == Extent::self_delimiting ? 64 : roles.bits(role));
    };
    return {offset_bytes,
            head.start_time(),
            head.end_time(),
            value(Role::packet_sequence_number),
            value(Role::discarded_events),
            width(Role::packet_sequence_number),
            width(Role::discarded_events)};
}

bool is_next_number(const Stamp& before, const Stamp& after) {
    return before.sequence_number && after.sequence_number &&
           ((*before.sequence_number + 1) & low_bits(after.sequence_bits)) == *after.sequence_number;
}

Scanner::Scanner(const TracePlan& trace, FilePool& pool)
    : trace_(trace),
      heads_(trace),
      head_window_(pool, usual_head_bytes),
      search_window_(pool, search_read_bytes),
      other_window_(pool, search_read_bytes) {
    for (const Step& step : trace.packet_header().steps) {
        if (step.op != Op::take_role || !step.node->type->roles.has(Role::packet_magic)) continue;
        if (step.node->mark != 0 || step.node->offset_bits % 8 != 0 || step.node->type->reversed_bits) break;
        magic_bytes_ = step.node->type->byte_order == ByteOrder::big ? "\xC1\xFC\x1F\xC1" : "\xC1\x1F\xFC\xC1";
        magic_offset_ = step.node->offset_bits / 8;
    }
}

void Scanner::report(Severity severity, Cause cause, std::uint64_t byte, std::string message, std::string hint) {
    problems_->add(severity, cause, file_->path, byte, std::move(message), std::move(hint));
}

std::vector<PacketRun> Scanner::scan(const File& file, std::uint64_t first_packet, ProblemLog& problems) {
    file_ = &file;
    problems_ = &problems;
    runs_.clear();
    try {
        walk(first_packet);
    } catch (const std::system_error& error) {
        report(Severity::error, Cause::unreadable_file, runs_.empty() ? 0 : runs_.back().end_bytes,
               "cannot read the file: " + error.code().message());
    }
    return std::move(runs_);
}

// A packet is accepted only once the place where it claims to end has been looked at.
void Scanner::walk(std::uint64_t at) {
    std::optional<Packet> pending;
    for (;;) {
        const std::optional<PacketHead> head = at < file_->size ? std::optional{head_at(at)} : std::nullopt;
        if (pending) {
            const std::optional<std::uint64_t> swallowed = find_swallowed_packet(*pending, head);
            if (swallowed) at = pending->end = *swallowed;
            if (!swallowed && head && !head->is_sound() && sizes_count_bytes(*pending, find_packet(at, file_->size))) {
                at = pending->end = pending->offset + pending->head.total_bits;
                salvage(*std::exchange(pending, std::nullopt));
                continue;
            }
            accept(*std::exchange(pending, std::nullopt));
            if (swallowed) continue;
        }
        if (!head) return;
        if (is_usable(*head, at)) {
            pending = {*head, at, std::min(at + head->total_bits / 8, file_->size)};
            at = pending->end;
        } else {
            at = skip_damage(at, *head);
        }
    }
}

// A wrong magic number is forgiven where the rest of the head proves that this is a packet.
bool Scanner::is_usable(const PacketHead& head, std::uint64_t offset) {
    if (head.flaw != PacketHead::none || !head.wrong_magic) return head.is_sound();
    const std::uint64_t magic = head.roles[Role::packet_magic];
    const std::uint64_t end = offset + head.total_bits / 8;
    if (head.has_length() && end <= file_->size) {
        const std::optional<PacketHead> next = end < file_->size ? std::optional{head_at(end)} : std::nullopt;
        if (!next || next->is_sound() || (next->flaw == PacketHead::none && next->roles[Role::packet_magic] == magic))
            return true;
    }
    // A UUID reads the same in both byte orders, so it says nothing of the other fields if the magic number is
    // reversed.
    if (magic == __builtin_bswap32(packet_magic))
        return !depends_on_byte_order(trace_.schema(), *head.stream->stream_class);
    const std::optional<Uuid>& uuid = trace_.schema().uuid;
    return uuid && *uuid != Uuid{} && head.roles.has(Role::metadata_uuid) && !head.wrong_uuid;
}

// Looks inside a packet for the start of another, which is where it is if bytes were lost or the size is too large.
// Padding may hold old packets from a ring buffer, so only a newer one counts.
std::optional<std::uint64_t> Scanner::find_swallowed_packet(const Packet& packet,
                                                            const std::optional<PacketHead>& next) {
    if (magic_bytes_.empty() || !packet.head.has_length()) return std::nullopt;
    const std::uint64_t claimed_bytes = packet.head.total_bits / 8;
    const Stamp own = stamp_of(packet.head, packet.offset);
    const bool ends_badly = packet.offset + claimed_bytes > packet.end || (next && !next->is_sound());
    const bool can_tell_age = own.start_time || own.sequence_number;
    std::uint64_t from = packet.offset + 1;
    if (!ends_badly) {
        const bool has_usual_size =
            !runs_.empty() && runs_.back().end_bytes - runs_.back().last.offset_bytes == claimed_bytes;
        if (!can_tell_age || has_usual_size || (next && is_next_number(own, stamp_of(*next, packet.end))))
            return std::nullopt;
        const bool numbers_skip = next && own.sequence_number;
        if (!numbers_skip && packet.head.roles.has(Role::packet_content_length))
            from = packet.offset + packet.head.content_bits / 8;
    }
    // This packet's own stamp may be part of the damage.
    const Stamp* older = !can_tell_age ? nullptr : !runs_.empty() ? &runs_.back().last : ends_badly ? nullptr : &own;
    const std::uint64_t found = find_packet(from, packet.end, older);
    return found < packet.end ? std::optional{found} : std::nullopt;
}

// The first packet that starts in [from, before), or else `before`.
std::uint64_t Scanner::find_packet(std::uint64_t from, std::uint64_t before, const Stamp* newer_than) {
    while (!magic_bytes_.empty() && from < before) {
        const std::uint64_t useful_end = before + magic_offset_ + magic_bytes_.size() - 1;
        const std::string_view bytes =
            search_window_.fetch(*file_, from + magic_offset_, magic_bytes_.size(), useful_end)
                .substr(0, before - from + magic_bytes_.size() - 1);
        if (bytes.size() < magic_bytes_.size()) break;
        const std::size_t hit = bytes.find(magic_bytes_);
        if (hit == std::string_view::npos) {
            from += bytes.size() - (magic_bytes_.size() - 1);
            continue;
        }
        from += hit;
        const PacketHead head = heads_.read(other_window_, *file_, from);
        // Where a tracer gets the lengths wrong, it does so in every packet.
        const bool is_packet = head.is_sound() || (head.flaw == PacketHead::bad_lengths && !head.wrong_uuid);
        if (is_packet && (newer_than == nullptr ||
                          (is_newer(stamp_of(head, from), *newer_than) && head.content_bits > head.head_bits)))
            return from;
        ++from;
    }
    return before;
}

// Without a magic number there is nothing to search for, but most tracers write packets of one size.
std::uint64_t Scanner::find_packet_by_stride(std::uint64_t after) {
    if (runs_.empty()) return file_->size;
    const std::uint64_t stride = runs_.back().end_bytes - runs_.back().last.offset_bytes;
    for (std::uint64_t at = after + stride; at < file_->size; at += stride) {
        if (const PacketHead head = head_at(at); head.is_sound() && head.total_bits == stride * 8) return at;
    }
    return file_->size;
}

// Where the bytes before `end` start to be all `fill`; at least `from`.
std::uint64_t Scanner::trailing_fill_start(std::uint64_t from, std::uint64_t end, char fill) {
    for (std::uint64_t size = usual_head_bytes; end > from; size = search_read_bytes) {
        const std::uint64_t start = end - std::min(size, end - from);
        const std::string_view bytes = search_window_.fetch(*file_, start, end - start, end).substr(0, end - start);
        if (const std::size_t last = bytes.find_last_not_of(fill); last != std::string_view::npos)
            return start + last + 1;
        end = start;
    }
    return from;
}

bool Scanner::sizes_count_bytes(const Packet& packet, std::uint64_t next_offset) const {
    const Registers& roles = packet.head.roles;
    const Role role = roles.has(Role::packet_total_length) ? Role::packet_total_length : Role::packet_content_length;
    return roles.has(role) && roles[role] == next_offset - packet.offset && packet.head.total_bits == roles[role];
}

// Reports what stands where a packet is due, and returns where the next one starts.
std::uint64_t Scanner::skip_damage(std::uint64_t offset, const PacketHead& head) {
    const std::uint64_t next =
        magic_bytes_.empty() ? find_packet_by_stride(offset) : find_packet(offset + 1, file_->size);
    const bool to_end = next == file_->size;
    if (head.flaw == PacketHead::bad_lengths && !head.wrong_magic && !magic_bytes_.empty() &&
        next > offset + head.head_bytes()) {
        salvage({head, offset, next});
        return next;
    }

    // Space that was set aside and never written: zeros on a disk, ones in flash memory.
    const bool is_fill =
        trailing_fill_start(offset, next, '\0') == offset || trailing_fill_start(offset, next, '\xFF') == offset;
    if (is_fill) {
        const Stamp after = to_end ? Stamp{} : stamp_of(head_at(next), next);
        const bool replaces_packets =
            after.sequence_number &&
            (runs_.empty() ? *after.sequence_number != 0 : !is_next_number(runs_.back().last, after));
        if (replaces_packets) {
            report(Severity::error, Cause::blank_bytes, offset,
                   fmt::format("{} blank bytes stand where packets are missing", next - offset));
        } else {
            report(Severity::violation, Cause::blank_bytes, offset,
                   fmt::format("{} blank bytes {}", next - offset, to_end ? "end the file" : "lie between packets"),
                   "was the file allocated in advance and never trimmed?");
        }
        return next;
    }

    auto [cause, hint] = explain_flaw(head, trace_);
    if (head.flaw == PacketHead::bad_lengths && hint.empty() && !head.wrong_magic)
        hint = hint_for_lengths({head, offset, next});
    if (head.flaw == PacketHead::cut && !head.wrong_magic) {
        report(Severity::error, Cause::cut_packet, offset, cause);
        return next;
    }
    report(Severity::error, Cause::foreign_bytes, offset,
           fmt::format("{}, so {} bytes are skipped, up to {}", cause, next - offset,
                       to_end ? "the end of the file" : "the next packet"),
           hint);
    return next;
}

std::string Scanner::hint_for_lengths(const Packet& packet) const {
    const Registers& roles = packet.head.roles;
    const Role role = roles.has(Role::packet_total_length) ? Role::packet_total_length : Role::packet_content_length;
    const std::uint64_t room = packet.end - packet.offset;
    const auto fills_room = [&](std::uint64_t bytes) {
        return bytes > packet.head.head_bytes() && (magic_bytes_.empty() ? room % bytes == 0 : room == bytes);
    };
    if (!roles.has(role)) return {};
    if (fills_room(roles[role])) return std::string{bytes_for_bits};
    if (fills_room(swap_bytes(roles[role], roles.bits(role)) / 8))
        return "the packet's size fits with its bytes reversed, so the metadata may declare the wrong byte order";
    return {};
}

// Takes the events of a packet whose lengths are wrong, but whose end is known from where the next one starts.
void Scanner::salvage(const Packet& packet) {
    const PacketHead& head = packet.head;
    const std::uint64_t room_bits = (packet.end - packet.offset) * 8;
    const std::string hint = hint_for_lengths(packet);
    const std::uint64_t content = hint == bytes_for_bits ? head.content_bits * 8 : head.content_bits;
    const bool content_fits = content >= head.head_bits && content <= room_bits;

    const bool never_closed = head.content_bits == 0 && (head.total_bits == 0 || head.total_bits == room_bits);
    if (never_closed) {
        report(Severity::violation, Cause::unclosed_packet, packet.offset,
               "the packet's content size is 0, so its events are read up to the blank bytes at its end",
               "the tracer may have stopped before it closed the packet");
    } else if (head.flaw == PacketHead::none) {
        report(Severity::error, Cause::packet_lengths, packet.offset,
               fmt::format("the packet's size is {} bits, but it takes {} bytes", head.total_bits, room_bits / 8),
               hint);
    } else {
        report(Severity::error, Cause::packet_lengths, packet.offset, explain_flaw(head, trace_).first, hint);
    }
    PacketRun run = run_of(packet);
    run.content_bits = content_fits ? content : room_bits;
    run.is_damaged = !never_closed;
    run.is_unclosed = never_closed;
    if (!content_fits) run.zeros_from_bits = 8 * (trailing_fill_start(packet.offset, packet.end, '\0') - packet.offset);
    append(run);
}

PacketRun Scanner::run_of(const Packet& packet) const {
    const Registers& roles = packet.head.roles;
    const Stamp stamp = stamp_of(packet.head, packet.offset);
    return {file_,
            packet.head.stream,
            roles.has(Role::stream_id) ? std::optional{roles[Role::stream_id]} : std::nullopt,
            stamp,
            stamp,
            packet.end};
}

void Scanner::accept(const Packet& packet) {
    const PacketHead& head = packet.head;
    if (packet.end < packet.offset + head.head_bytes()) {
        return report(Severity::error, Cause::cut_packet, packet.offset,
                      "another packet starts inside this packet's header or context");
    }
    check_head(packet);
    PacketRun run = run_of(packet);
    const std::uint64_t room_bits = (packet.end - packet.offset) * 8;
    if (!head.has_length()) {
        run.content_bits = room_bits;
        // Zeros are events, unless they would be an undeclared one or put the clock back.
        const bool zeros_are_no_events = head.stream->has_event_times || head.stream->default_event() == nullptr;
        const std::uint64_t zeros =
            zeros_are_no_events ? trailing_fill_start(packet.offset, packet.end, '\0') : packet.end;
        if (packet.end - zeros >= least_zero_tail_bytes) run.zeros_from_bits = 8 * (zeros - packet.offset);
    } else if (head.total_bits > room_bits) {
        const std::string_view stop = packet.end == file_->size ? "the file ends" : "another packet starts";
        run.content_bits = std::min(head.content_bits, room_bits);
        run.is_damaged = head.content_bits > room_bits;
        if (run.is_damaged) {
            report(Severity::error, Cause::cut_packet, packet.offset,
                   fmt::format("{} {} bytes into this packet, whose content has {}", stop, room_bits / 8,
                               (head.content_bits + 7) / 8),
                   hint_for_lengths(packet).empty() ? "the events before that point are delivered"
                                                    : hint_for_lengths(packet));
        } else {
            report(Severity::violation, Cause::cut_packet, packet.offset,
                   fmt::format("{} inside the padding of this packet", stop));
        }
    }
    append(run);
}

void Scanner::check_head(const Packet& packet) {
    const PacketHead& head = packet.head;
    if (head.wrong_magic)
        report(Severity::violation, Cause::wrong_magic, packet.offset, explain_flaw(head, trace_).first,
               "the rest of the packet is sound, and is read");
    if (head.wrong_uuid)
        report(Severity::violation, Cause::wrong_uuid, packet.offset, "the packet's UUID is not the metadata's",
               "is this file from another trace?");
    if (head.start_time() && head.roles.bits(Role::packet_end_timestamp) >= 64 && !head.end_time()) {
        report(Severity::violation, Cause::unclosed_packet, packet.offset,
               fmt::format("the packet's end time, {}, is not a time after its start",
                           head.roles[Role::packet_end_timestamp]),
               "the tracer may have stopped before it closed the packet");
    }
}

void Scanner::append(PacketRun run) {
    if (runs_.empty() || !continues(runs_.back(), run)) return runs_.push_back(run);
    runs_.back().last = run.last;
    runs_.back().end_bytes = run.end_bytes;
    ++runs_.back().packets;
}

void Scanner::split(const PacketRun& run, std::vector<PacketRun>& packets) {
    const std::size_t before = packets.size();
    file_ = run.file;
    if (run.packets > 1) {
        heads_.visit(head_window_, *run.file, run.first.offset_bytes, run.last.offset_bytes,
                     [&](const PacketHead& head, std::uint64_t at) {
                         if (head.stream == run.stream) packets.push_back(run_of({head, at, at + head.total_bits / 8}));
                         return true;
                     });
    }
    if (packets.size() - before == run.packets) return;
    packets.resize(before);
    packets.push_back(run);
}

bool Scanner::same_content(const PacketRun& a, const PacketRun& b) {
    try {
        const auto content_bytes = [&](const PacketRun& run) {
            const std::uint64_t bits = run.content_bits
                                           ? *run.content_bits
                                           : heads_.read(head_window_, *run.file, run.first.offset_bytes).content_bits;
            return (bits + 7) / 8;
        };
        const std::uint64_t size = content_bytes(a);
        if (a.packets != 1 || b.packets != 1 || size != content_bytes(b)) return false;
        for (std::uint64_t done = 0; done < size; done += search_read_bytes) {
            const std::size_t part = std::min<std::uint64_t>(search_read_bytes, size - done);
            const auto read = [&](Window& window, const PacketRun& run) {
                return window.fetch(*run.file, run.first.offset_bytes + done, part, run.end_bytes).substr(0, part);
            };
            const std::string_view bytes = read(search_window_, a);
            if (bytes.size() != part || bytes != read(other_window_, b)) return false;
        }
        return true;
    } catch (const std::system_error&) {
        return false;  // both are kept, and the cursor will report the file
    }
}

}  // namespace weft::reader
