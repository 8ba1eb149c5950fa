#include "reader/decode/cursor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <system_error>

#include "reader/decode/hints.hpp"
#include "schema/limits.hpp"
#include "schema/query.hpp"

namespace weft::reader {
namespace {

constexpr std::string_view file_changed = "the file has shrunk or changed since it was opened";

std::string describe_ids(const StreamPlan& stream) {
    if (stream.events.empty()) return "it has no events for this stream";
    const auto ends = std::ranges::minmax_element(stream.stream_class->events, {}, &EventClass::id);
    const std::uint64_t low = ends.min->id, high = ends.max->id;
    if (low == high) return fmt::format("only id {} is", low);
    return fmt::format("ids {}..{}{}", low, high, high - low + 1 == stream.events.size() ? "" : ", with gaps");
}

}  // namespace

Cursor::Cursor(const Lane& lane, CursorContext& context, Window window)
    : quick_(&lane.runs.front().stream->quick_header),
      by_small_id_(lane.runs.front().stream->by_small_id.data()),
      packet_{.stream = lane.stream,
              .stream_index = lane.stream_index,
              .has_clock = lane.runs.front().stream->stream_class->clock.has_value(),
              .timeline = lane.timeline},
      lane_(&lane),
      plan_(lane.runs.front().stream),
      context_(&context),
      heads_(*lane.trace),
      window_(std::move(window)),
      next_offset_(std::max(lane.runs.front().first.offset_bytes, lane.start.packet_offset_bytes)),
      last_read_(lane.start) {
    last_read_.packet_offset_bytes = next_offset_;
    last_read_.expects_more = false;
    clock_ = lane.start.clock;
    if (!packet_.has_clock) return;
    const Int128 offset = lane.timeline.offset_ns - context.key_origin_ns + 1;
    has_plain_key_ = lane.timeline.is_plain && offset > 0 && offset < last_key;
    key_offset_ = static_cast<Key>(offset);
}

Key Cursor::scaled_key() const { return key_of(packet_.timeline.ns(clock_), *context_); }

void Cursor::start_at(std::size_t run_index, std::uint64_t offset_bytes) {
    run_index_ = run_index;
    next_offset_ = std::max(offset_bytes, lane_->start.packet_offset_bytes);
}

void Cursor::keep_bytes(std::uint64_t begin, std::uint64_t end) {
    const std::vector<PacketRun>& runs = lane_->runs;
    // The run and the offset of that byte, or else of the next run's start if no later packet starts in its own run.
    const auto place_of = [&](std::uint64_t byte) {
        for (std::size_t index = 0; index < runs.size(); ++index) {
            const PacketRun& run = runs[index];
            if (byte <= run.last.offset_bytes - run.first.offset_bytes)
                return std::pair{index, run.first.offset_bytes + byte};
            byte -= std::min(byte, run.end_bytes - run.first.offset_bytes);
        }
        return std::pair{runs.size(), std::uint64_t{0}};
    };
    stop_ = place_of(end);
    std::pair start = place_of(begin);
    if (start <= std::pair{run_index_, next_offset_}) return;
    if (start < stop_ && start.second != runs[start.first].first.offset_bytes) {
        const PacketRun& run = runs[start.first];
        heads_.visit(window_, *run.file, run.packet_not_after(start.second), run.last.offset_bytes,
                     [&](const PacketHead& /*head*/, std::uint64_t at) {
                         if (at < start.second) return true;
                         start.second = at;
                         return false;
                     });
    }
    start_at(start.first, start.second);
}

// Reading a header again leaves the clock where it is.
Bookmark Cursor::bookmark() const {
    if (run_ == nullptr) return last_read_;
    return {.packet_offset_bytes = packet_.offset_bytes,
            .position_bits = event_start_,
            .clock = clock_,
            .expects_more = true};
}

CursorPlace Cursor::place() const {
    if (run_ == nullptr) return {lane_->runs.size()};
    return {run_index_, packet_.offset_bytes, event_start_, clock_};
}

void Cursor::resume(const CursorPlace& place) {
    run_index_ = place.run_index;
    next_offset_ = place.packet_offset_bytes;
    if (!enter_next_packet() || run_index_ != place.run_index) return;
    event_start_ = position_ = place.position_bits;
    clock_ = place.clock;
}

// A fault is believed once a later round has met it too, and the writer has gone on to another packet.
bool Cursor::stall_if_early() {
    const Bookmark& start = lane_->start;
    const bool is_known =
        start.is_stalled && start.packet_offset_bytes == packet_.offset_bytes && start.position_bits == event_start_;
    const bool is_last_packet = run_ == &lane_->runs.back() && packet_.offset_bytes >= run_->last.offset_bytes;
    if (!context_->waits_for_more || (is_known && !is_last_packet)) return false;
    last_read_ = bookmark();
    last_read_.is_stalled = true;
    run_ = nullptr;
    run_index_ = lane_->runs.size();
    events_end_ = 0;
    return true;
}

// Some tracers leave an event just outside its packet's times, so one more packet is read at each end.
void Cursor::restrict_to(Range ns) {
    if (!lane_->is_seekable) return;
    end_ns_ = ns.high;
    const auto starts_early = [&](const Stamp& stamp) {
        return lane_->timeline.ns(stamp.start_time.value_or(0)) < ns.low;
    };
    const std::vector<PacketRun>& runs = lane_->runs;
    const auto later = std::ranges::partition_point(runs, starts_early, &PacketRun::first);
    if (later == runs.begin()) return;

    // A start time that does not advance is one that the tracer never updates, and bounds nothing.
    std::optional<std::pair<std::size_t, Stamp>> previous;
    const auto pass = [&](std::size_t index, const Stamp& stamp) {
        if (!starts_early(stamp)) return false;
        if (previous && previous->second.start_time < stamp.start_time)
            start_at(previous->first, previous->second.offset_bytes);
        previous = {index, stamp};
        return true;
    };
    const std::size_t last_index = later - runs.begin() - 1;
    for (std::size_t index = 0; index < last_index; ++index) {
        const Stamp& last = runs[index].last;
        pass(index, last);
        // Where packets overlap, an earlier run may reach into the range.
        if (last.end_time && lane_->timeline.ns(*last.end_time) >= ns.low) return;
    }
    const PacketRun& run = runs[last_index];
    heads_.visit(window_, *run.file, skip_early_packets(run, ns.low), run.last.offset_bytes,
                 [&](const PacketHead& head, std::uint64_t at) { return pass(last_index, stamp_of(head, at)); });
}

// Where packets are all of one size, bisection finds the last but one that starts before a time.
std::uint64_t Cursor::skip_early_packets(const PacketRun& run, Int128 ns) {
    std::uint64_t early = 0;
    for (std::uint64_t late = run.stride_bytes != 0 ? run.packets : 0; early + 1 < late;) {
        const std::uint64_t middle = (early + late) / 2, offset = run.first.offset_bytes + middle * run.stride_bytes;
        bool is_early = false;
        heads_.visit(window_, *run.file, offset, offset, [&](const PacketHead& head, std::uint64_t /*offset*/) {
            is_early = lane_->timeline.ns(head.start_time().value_or(0)) < ns;
            return false;
        });
        (is_early ? early : late) = middle;
    }
    return run.first.offset_bytes + (std::max<std::uint64_t>(early, 1) - 1) * run.stride_bytes;
}

void Cursor::report(Severity severity, Cause cause, std::uint64_t position_bits, std::string message,
                    std::string hint) {
    context_->problems.add(severity, cause, run_->file->path, packet_.offset_bytes + position_bits / 8,
                           std::move(message), std::move(hint));
}

Key Cursor::advance_slowly() {
    for (;;) {
        if (run_ != nullptr && !at_first_event_) last_event_time_ = clock_;
        const std::uint64_t events_end = run_ != nullptr ? std::min(content_end_, run_->events_end_bits) : 0;
        if (position_ < events_end) {
            if (!read_header()) continue;
            events_end_ = events_end;
            return key();
        }
        if (run_ != nullptr) leave_packet();
        if (!enter_next_packet()) {
            window_.release();
            return end_key;
        }
    }
}

bool Cursor::read_header() {
    event_start_ = position_;
    Registers registers;
    Fault fault;
    const std::uint64_t end =
        decode_with_refills(plan_->event_header, position_, context_->header_tape, registers, fault);
    if (end == Decoder::failed) {
        give_up_packet("an event header", fault);
        return false;
    }
    const std::uint64_t id = registers[Role::event_class_id];
    const EventPlan* event = plan_->event_for(registers);
    if (event == nullptr) {
        give_up_packet(Cause::unknown_event,
                       fmt::format("event id {} is not in the metadata ({})", id, describe_ids(*plan_)),
                       hint_for_id(*plan_, registers, at_first_event_ ? nullptr : event_));
        return false;
    }
    if (run_->condition == PacketRun::Condition::unclosed && registers.clock < clock_) {
        position_ = content_end_;  // what the buffer held before
        return false;
    }
    if (is_blank_header(registers)) {
        give_up_packet(Cause::blank_bytes, "zeros stand where an event is due", "they may never have reached the disk");
        return false;
    }
    check_time(registers.clock);
    check_wrap(registers.clock, registers.bits(Role::timestamp));
    event_ = event;
    position_ = end;
    clock_ = registers.clock;
    at_first_event_ = false;
    return true;
}

// Zeros decode as event 0 at a time whose low bits are 0. They are taken for that if the packet's times vouch for it,
// and otherwise only if there are too few of them to tell.
bool Cursor::is_blank_header(const Registers& header) {
    constexpr unsigned telling_time_bits = 24;
    constexpr std::uint64_t telling_bytes = 32;
    if (!header.has(Role::timestamp) || header[Role::timestamp] != 0 || header[Role::event_class_id] != 0) return false;
    const bool time_tells = header.bits(Role::timestamp) >= telling_time_bits;
    const bool are_many = content_end_ - event_start_ >= 8 * telling_bytes;
    // Weft's compact timestamp wraps within most packets, whose times would thus vouch for any zeros.
    const bool packet_can_vouch = !are_many || tracer_name(lane_->trace->schema()) != "weft";
    if (header.clock == clock_ || (packet_can_vouch && header.clock > clock_ && header.clock <= packet_end_time_))
        return false;
    return (time_tells || are_many) &&
           is_filled('\0', time_tells && are_many ? event_start_ + 8 * telling_bytes : content_end_);
}

void Cursor::check_time(std::uint64_t clock) {
    if (clock < last_event_time_) {
        report(Severity::violation, Cause::time_goes_back, event_start_,
               fmt::format("time goes back by {} cycles, to {}", *last_event_time_ - clock, clock),
               hint_for_time_going_back(*last_event_time_, clock));
    } else if (clock < clock_) {
        report(Severity::violation, Cause::event_outside_packet, event_start_,
               "this event is older than its packet's start time", hint_for_packet_times(lane_->trace->schema()));
    }
}

void Cursor::check_wrap(std::uint64_t clock, unsigned timestamp_bits) {
    const bool is_first_time = clock_ == 0 && !last_event_time_;
    const bool packet_vouches = clock <= packet_end_time_;
    const std::uint64_t step = clock - clock_, mask = low_bits(timestamp_bits);
    if (is_first_time || packet_vouches || !wraps_.is_suspect(step, mask)) return;
    report(Severity::warning, Cause::implausible_time, event_start_,
           fmt::format("the {}-bit timestamp falls by {}, which is read as a wrap and so as a pause of {} cycles",
                       timestamp_bits, mask - step + 1, step),
           "if this event was only stored late, its time and those after it are a whole period too high");
}

bool Cursor::load_by_steps(Tape& tape, detail::EventState& event) {
    Decoder decoder{{address_, limit_}, tape, heads_.slots(), nullptr};
    const std::uint64_t end = event_->sets_clock ? Decoder::failed : decoder.decode(event_->body, position_);
    if (end > limit_ || end == event_start_) [[unlikely]]
        return load_slowly(tape, event, true);
    position_ = end;
    describe_event(tape, decoder.used_marks(), end, event);
    return true;
}

bool Cursor::load_slowly(Tape& tape, detail::EventState& event, bool commit) {
    Registers registers;
    Fault fault;
    const std::uint64_t end = decode_with_refills(event_->body, position_, tape, registers, fault);
    if (end == Decoder::failed || end == event_start_) {
        if (!commit) return false;
        const std::string name = fmt::format("event `{}`", event_->layout.event_class->name);
        if (end == Decoder::failed) {
            give_up_packet(name, fault);
        } else {
            give_up_packet(Cause::undecodable_event,
                           name + " has no bits, so the packet's content cannot be made of it", "");
        }
        return false;
    }
    describe_event(tape, decoded_marks_, end, event);
    if (commit) {
        position_ = end;
        clock_ = registers.clock;
    }
    return true;
}

// The registers must be fresh.
std::uint64_t Cursor::decode_with_refills(const Plan& plan, std::uint64_t position, Tape& tape, Registers& registers,
                                          Fault& fault) {
    read_error_.clear();
    for (;; registers = {}) {
        registers.clock = clock_;
        Decoder decoder{{address_, limit_}, tape, heads_.slots(), &registers};
        const std::uint64_t end = decoder.decode(plan, position);
        fault = decoder.fault();
        decoded_marks_ = decoder.used_marks();
        if (fault.kind != Fault::past_limit || fault.needed_bits > content_end_ || !refill(fault.needed_bits))
            return end;
    }
}

// Moves the window to start at the current event, and widens it until it reaches `needed_bits`.
bool Cursor::refill(std::uint64_t needed_bits) {
    const std::uint64_t first = event_start_ / 8;
    const std::uint64_t needed = (needed_bits + 7) / 8 - first;
    if (needed > limits::event_bytes) {
        read_error_ = fmt::format("it is over the limit of {} MiB", limits::event_bytes >> 20);
        return false;
    }
    // The end of a string is found by trying, so the window grows in large steps.
    const std::uint64_t held = limit_ / 8 - std::min(first, limit_ / 8);
    const std::uint64_t wanted =
        std::min({std::max(needed, 4 * held), (content_end_ + 7) / 8 - first, std::uint64_t{limits::event_bytes}});
    try {
        look_through(window_.fetch(*run_->file, packet_.offset_bytes + first, wanted, run_->end_bytes), first);
        if (limit_ >= needed_bits) return true;
        read_error_ = file_changed;
    } catch (const std::system_error& error) {
        limit_ = 0;
        read_error_ = "cannot read the file: " + error.code().message();
    }
    return false;
}

void Cursor::look_through(std::string_view bytes, std::uint64_t offset_in_packet) {
    address_ = {bytes.data(), offset_in_packet};
    limit_ = std::min(content_end_, (offset_in_packet + bytes.size()) * 8);
}

bool Cursor::enter_next_packet() {
    for (const std::vector<PacketRun>& runs = lane_->runs;
         run_index_ < runs.size() && std::pair{run_index_, next_offset_} < stop_;) {
        const PacketRun& run = runs[run_index_];
        std::string problem;
        try {
            if (next_offset_ < run.end_bytes) {
                const PacketHead head = heads_.read(window_, *run.file, next_offset_, clock_, run.end_bytes);
                if (head.stream == plan_ &&
                    (head.flaw == PacketHead::none || (head.flaw == PacketHead::bad_lengths && !run.is_regular()))) {
                    if (end_ns_ && packet_.timeline.ns(head.roles.clock) > *end_ns_ && ++packets_past_end_ > 1) break;
                    enter_packet(head, run);
                    return true;
                }
                problem = file_changed;
            }
        } catch (const std::system_error& error) {
            problem = "cannot read the file: " + error.code().message();
        }
        if (!problem.empty())
            context_->problems.add(Severity::error, Cause::unreadable_file, run.file->path, next_offset_, problem);
        if (++run_index_ < runs.size()) next_offset_ = runs[run_index_].first.offset_bytes;
    }
    run_index_ = lane_->runs.size();
    return false;
}

void Cursor::enter_packet(const PacketHead& head, const PacketRun& run) {
    const std::string_view bytes = window_.fetch(*run.file, next_offset_, head.head_bytes(), run.end_bytes);
    head_bytes_.assign(bytes.substr(0, head.head_bytes())).resize(head.head_bytes() + detail::slack_bytes);
    packet_.serial = ++context_->packets_entered;
    packet_.context = {
        plan_->packet_context.root(Scope::packet_context), heads_.context_tape().data(), {head_bytes_.data(), 0}};
    packet_.head_bytes = head.head_bytes();
    packet_.context_marks = heads_.context_tape().size();
    packet_.file = run.file->relative;
    packet_.offset_bytes = next_offset_;

    run_ = &run;
    next_offset_ = run.is_regular() ? next_offset_ + head.total_bits / 8 : run.end_bytes;
    content_end_ = run.is_regular() ? head.content_bits : run.content_bits;
    look_through(bytes, 0);
    event_start_ = position_ = head.head_bits;
    clock_ = head.roles.clock;
    packet_end_time_ = head.end_time();
    at_first_event_ = true;

    if (const Bookmark& start = lane_->start;
        start.position_bits != 0 && start.packet_offset_bytes == packet_.offset_bytes) {
        event_start_ = position_ = start.position_bits;
        clock_ = start.clock;
    }
    // In a packet that is being written, only what is read after its head is sure to be as new as the head says.
    if (context_->waits_for_more) {
        window_.release();
        limit_ = 0;
    }
}

void Cursor::leave_packet() {
    if (!at_first_event_ && packet_end_time_ && clock_ > *packet_end_time_) {
        report(Severity::violation, Cause::event_outside_packet, event_start_,
               "this event is later than its packet's end time", hint_for_packet_times(lane_->trace->schema()));
    }
    if (position_ != event_start_) last_read_ = {packet_.offset_bytes, position_, clock_};
    run_ = nullptr;
    events_end_ = 0;
}

// From the current event's first whole byte. It leaves the window where it is.
bool Cursor::is_filled(char fill, std::uint64_t end_bits) const {
    try {
        Window window{context_->pool, 4096};
        const std::uint64_t end = packet_.offset_bytes + end_bits / 8;
        for (std::uint64_t at = packet_.offset_bytes + (event_start_ + 7) / 8; at < end;) {
            const std::string_view bytes = window.fetch(*run_->file, at, 1, end).substr(0, end - at);
            if (bytes.empty() || bytes.find_first_not_of(fill) != std::string_view::npos) return false;
            at += bytes.size();
        }
        return true;
    } catch (const std::system_error&) {
        return false;
    }
}

void Cursor::give_up_packet(const std::string& what, const Fault& fault) {
    const std::string cause = read_error_.empty() ? describe(fault) : read_error_;
    if (fault.kind != Fault::past_limit || !read_error_.empty()) {
        return give_up_packet(Cause::undecodable_event, fmt::format("cannot decode {}: {}", what, cause), "");
    }
    if (run_->condition == PacketRun::Condition::damaged) {
        if (!stall_if_early()) position_ = content_end_;
        return;
    }
    const bool at_file_end = !run_->is_regular() && packet_.offset_bytes + content_end_ / 8 == run_->file->size;
    give_up_packet(Cause::undecodable_event,
                   fmt::format("{} runs past the end of {}{}{}", what,
                               at_file_end ? "the file" : "the packet's content", cause.empty() ? "" : ": ", cause),
                   hint_for_overrun(fault, content_end_, packet_bits(), at_file_end));
}

// Events carry no length, so one that cannot be decoded costs the rest of its packet.
void Cursor::give_up_packet(Cause cause, std::string_view message, std::string hint) {
    if (stall_if_early()) return;
    // Blank bytes before a stated end of the content are what became of events, unless the tracer has simply given its
    // buffer's size, which is a round one, for both lengths.
    const bool states_content =
        find_role(plan_->stream_class->packet_context, Role::packet_content_length) != nullptr &&
        run_->condition != PacketRun::Condition::unclosed;
    const bool is_whole_buffer =
        content_end_ == packet_bits() && (std::has_single_bit(content_end_) || content_end_ % (8 * 256) == 0);
    const bool may_be_padding = read_error_.empty() && (!states_content || is_whole_buffer);
    const std::uint64_t rest_bytes = (content_end_ - event_start_ + 7) / 8;
    if (may_be_padding && (is_filled('\0', content_end_) || is_filled('\xFF', content_end_))) {
        report(Severity::violation, Cause::blank_bytes, event_start_,
               fmt::format("{} blank bytes follow the last event", rest_bytes),
               "a content size should say where the events end");
    } else {
        report(
            Severity::error, cause, event_start_,
            fmt::format("{}, so the last {} of the packet {} skipped", message,
                        rest_bytes == 1 ? "byte" : fmt::format("{} bytes", rest_bytes), rest_bytes == 1 ? "is" : "are"),
            std::move(hint));
    }
    packet_end_time_.reset();
    position_ = content_end_;
}

}  // namespace weft::reader
