#include "inspect/explain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <stdexcept>

#include "inspect/describe.hpp"
#include "reader/pass.hpp"
#include "schema/limits.hpp"
#include "schema/query.hpp"
#include "support/suggest.hpp"
#include "support/time_text.hpp"

namespace weft::inspect {
namespace {

using namespace reader;

constexpr std::uint64_t shown_before_bytes = 48, shown_after_bytes = 96, bytes_in_row = 8;
constexpr std::uint64_t unset = ~std::uint64_t{0};

struct Target {
    const Catalog::Trace* trace = nullptr;
    const File* file = nullptr;
    std::uint64_t byte = 0;
};

std::pair<std::string, std::uint64_t> parse_place(std::string_view place) {
    const std::string_view trimmed = place.substr(0, place.find_last_not_of(": ") + 1);
    const std::size_t colon = trimmed.rfind(':');
    std::string_view number = trimmed.substr(colon + 1);
    for (const std::string_view filler : {" ", "byte", " "})
        number.remove_prefix(number.starts_with(filler) ? filler.size() : 0);
    const bool is_hexadecimal = number.starts_with("0x") || number.starts_with("0X");
    std::uint64_t byte = 0;
    const auto [end, error] = std::from_chars(number.data() + (is_hexadecimal ? 2 : 0), number.data() + number.size(),
                                              byte, is_hexadecimal ? 16 : 10);
    if (colon == std::string_view::npos || error != std::errc{} || end != number.data() + number.size()) {
        throw std::invalid_argument{
            fmt::format("`{}` is not a place: write FILE:BYTE, such as `stream_0:4096`", place)};
    }
    return {std::string{trimmed.substr(0, colon)}, byte};
}

// A file may be named from the current folder, from the one that was given, or by its own name.
Target find_target(const Catalog& catalog, std::string_view place) {
    const auto [name, byte] = parse_place(place);
    std::vector<Target> exact, by_own_name;
    Suggestion suggestion{name};
    for (const Catalog::Trace& trace : catalog.traces) {
        for (const TraceFolder* folder : trace.folders) {
            for (const File& file : folder->files) {
                std::error_code ignored;
                if (file.relative == name || std::filesystem::equivalent(file.path, name, ignored))
                    exact.push_back({&trace, &file, byte});
                if (file.relative.ends_with("/" + name)) by_own_name.push_back({&trace, &file, byte});
                suggestion.offer(file.relative);
            }
        }
    }
    const std::vector<Target>& found = exact.empty() ? by_own_name : exact;
    if (found.empty())
        throw std::invalid_argument{
            with_hint(fmt::format("the trace has no stream file `{}`", name), suggestion.hint())};
    if (found.size() > 1)
        throw std::invalid_argument{
            fmt::format("`{}` may be {} or {}", name, found[0].file->path, found[1].file->path)};
    if (byte >= found[0].file->size)
        throw std::invalid_argument{
            fmt::format("{} has only {}", found[0].file->path, count_of(found[0].file->size, "byte"))};
    return found[0];
}

std::uint64_t length_bits(const Place& place) {
    const Node& node = *place.node;
    if (node.access == detail::Access::marked) return 8 * place.frame[node.mark + detail::extra_mark];
    if (is_fixed_number(*node.type)) return node.count;
    if (node.type->numbered) return node.type->numbered->number.length;
    return span_bits(place.count(), 8, 8) +
           (node.type->extent == Extent::self_delimiting ? 8 * unit_bytes(node.type->encoding) : 0);
}

// It decodes for itself, rather than through a cursor, because it also shows the part of a record that came before a
// fault. That part is what the tape holds once it has been filled with `unset`.
class Explanation {
public:
    Explanation(Pass& pass, const Target& target)
        : catalog_(pass.catalog()),
          plan_(*target.trace->plan),
          file_(*target.file),
          byte_(target.byte),
          heads_(plan_),
          window_(pass.files(), 64 << 10),
          raw_window_(pass.files(), 4096) {}

    std::string write() {
        text_ = printable(fmt::format("{}, around byte {} of {}", file_.path, byte_, file_.size));
        text_ += fmt::format("\n{:>12}  {:<{}}  Field\n", "Byte", "Data", 3 * bytes_in_row + 2);
        locate_packet();
        const PacketHead head = add_head();
        if (run_ != nullptr && head.stream != nullptr) add_events(head);
        add_raw(run_ != nullptr ? packet_end_ : gap_end_, run_ == nullptr ? "no packet" : "padding");
        return std::move(text_);
    }

private:
    // Finds the packet that holds the byte, or else the gap between packets.
    void locate_packet() {
        gap_end_ = file_.size;
        for (const Lane& lane : catalog_.lanes) {
            for (const PacketRun& run : lane.runs) {
                if (run.file != &file_) continue;
                if (run.end_bytes <= byte_) packet_ = std::max(packet_, run.end_bytes);
                if (run.first.offset_bytes > byte_) gap_end_ = std::min(gap_end_, run.first.offset_bytes);
                if (run.first.offset_bytes <= byte_ && byte_ < run.end_bytes)
                    std::tie(lane_, run_) = std::pair{&lane, &run};
            }
        }
        if (run_ == nullptr) return;
        packet_end_ = run_->end_bytes;
        heads_.visit(window_, file_, packet_ = run_->first.offset_bytes, run_->last.offset_bytes,
                     [&](const PacketHead& /*head*/, std::uint64_t offset) {
                         (offset <= byte_ ? packet_ : packet_end_) = offset;
                         return offset <= byte_;
                     });
    }

    bool is_near(std::uint64_t first_byte, std::uint64_t end_byte) const {
        return end_byte + shown_before_bytes > byte_ && first_byte < byte_ + shown_after_bytes;
    }

    // A heading is written with the first row under it.
    void add_row(std::uint64_t first_bit, std::uint64_t end_bit, std::string_view meaning) {
        const std::uint64_t first = packet_ + first_bit / 8, end = packet_ + (end_bit + 7) / 8;
        if (!heading_.empty()) text_ += printable(std::exchange(heading_, {})) + '\n';
        const std::uint64_t shown = std::min(end - first, bytes_in_row);
        const std::string_view bytes = raw_window_.fetch(file_, first, shown).substr(0, shown);
        std::string data;
        for (const unsigned char byte : bytes) data += fmt::format("{:02x} ", byte);
        const bool is_whole_bytes = first_bit % 8 == 0 && end_bit % 8 == 0;
        text_ +=
            printable(fmt::format("{} {:>10}  {:<{}}  {}{}", first <= byte_ && byte_ < end ? '>' : ' ', first,
                                  data + (end - first > shown ? ".." : ""), 3 * bytes_in_row + 2, meaning,
                                  is_whole_bytes ? ""
                                                 : fmt::format("  [{} from bit {}]",
                                                               count_of(end_bit - first_bit, "bit"), first_bit % 8))) +
            '\n';
    }

    // Bytes that belong to no field, up to a byte of the file.
    void add_raw(std::uint64_t end, std::string_view meaning) {
        std::uint64_t at = packet_ + (position_ + 7) / 8;
        if (byte_ > at + shown_before_bytes) at += (byte_ - at - shown_before_bytes) / bytes_in_row * bytes_in_row;
        for (; at < end && is_near(at, end); at += bytes_in_row) {
            const std::uint64_t size = std::min(bytes_in_row, end - at);
            std::string characters{raw_window_.fetch(file_, at, size).substr(0, size)};
            std::ranges::replace_if(
                characters, [](unsigned char c) { return c < ' ' || c > '~'; }, '.');
            add_row(8 * (at - packet_), 8 * (at + size - packet_), fmt::format("({})  {}", meaning, characters));
        }
        position_ = std::max(position_, 8 * (end - packet_));
    }

    // False once it reaches a field that was not decoded.
    bool add_fields(const Place& place, const std::string& name, std::uint64_t limit_bits) {
        if (place.frame[place.node->mark] == unset || place.position() > limit_bits) return false;
        const FieldView field{place};
        if (field.kind() < FieldKind::structure) {
            const std::uint64_t first = place.position(), end = first + length_bits(place);
            if (end > limit_bits) return false;
            add_raw(packet_ + first / 8, "alignment");
            if (is_near(packet_ + first / 8, packet_ + (end + 7) / 8))
                add_row(first, end, fmt::format("{} = {}", name, value_text(field)));
            position_ = end;
            return true;
        }
        std::size_t index = 0;
        for (const FieldView part : field) {
            const std::string suffix = field.kind() == FieldKind::array ? fmt::format("[{}]", index++)
                                       : part.name().empty()            ? ""
                                                                        : fmt::format(".{}", part.name());
            if (!add_fields(part.place(), name + suffix, limit_bits)) return false;
        }
        return true;
    }

    bool add_scope(const Plan& plan, Scope scope, const Tape& tape, Input input) {
        constexpr std::string_view names[] = {"packet.header",  "packet.context", "header",
                                              "common_context", "context",        "fields"};
        return plan.root(scope) == nullptr ||
               add_fields({plan.root(scope), tape.data(), input.packet},
                          std::string{names[static_cast<std::size_t>(scope)]}, input.limit_bits);
    }

    void add_note(std::string_view note) {
        if (is_near(packet_ + position_ / 8, file_.size)) text_ += printable(fmt::format("{:14}^ {}", "", note)) + '\n';
    }

    PacketHead add_head() {
        heads_.header_tape().assign(plan_.packet_header().frame_marks, unset);
        Tape& context_tape = heads_.context_tape();
        for (const StreamPlan& stream : plan_.streams())
            context_tape.resize(std::max<std::size_t>(context_tape.size(), stream.packet_context.frame_marks));
        std::ranges::fill(context_tape, unset);
        const std::string_view bytes =
            window_.fetch(file_, packet_, limits::packet_head_bytes).substr(0, limits::packet_head_bytes);
        const PacketHead head = heads_.decode(bytes, 0);
        const Input input{
            {bytes.data(), 0},
            8 * std::min<std::uint64_t>(bytes.size(), (run_ != nullptr ? packet_end_ : gap_end_) - packet_)};
        heading_ = run_ != nullptr ? fmt::format("packet of stream {}, at byte {}", lane_->stream->id, packet_)
                                   : fmt::format("what stands at byte {}, where a packet is due", packet_);
        if (add_scope(plan_.packet_header(), Scope::packet_header, heads_.header_tape(), input) &&
            head.stream != nullptr) {
            add_scope(head.stream->packet_context, Scope::packet_context, heads_.context_tape(), input);
        }
        if (!head.is_sound()) {
            const auto [cause, hint] = explain_flaw(head, plan_);
            add_note(with_hint(cause, hint));
        }
        return head;
    }

    // Decodes at `position`, with as much of the packet in the window as that takes.
    std::uint64_t decode(const Plan& plan, std::uint64_t position, Tape& tape, Registers& registers, Input& input,
                         Fault& fault) {
        const Registers before = registers;
        for (std::uint64_t size = 4096;; size *= 2, registers = before) {
            const std::string_view bytes = window_.fetch(file_, packet_ + position / 8, size);
            input = {{bytes.data(), position / 8}, std::min(content_bits_, (position / 8 + bytes.size()) * 8)};
            tape.assign(plan.frame_marks, unset);
            Decoder decoder{input, tape, heads_.slots(), &registers};
            const std::uint64_t end = decoder.decode(plan, position);
            fault = decoder.fault();
            if (fault.kind != Fault::past_limit || fault.needed_bits > content_bits_ || bytes.size() < size ||
                size >= limits::event_bytes)
                return end;
        }
    }

    void add_events(const PacketHead& head) {
        const StreamPlan& stream = *head.stream;
        content_bits_ = run_->is_regular() ? head.content_bits : run_->content_bits;
        std::uint64_t clock = head.roles.clock;
        Tape tape;
        Input input;
        Fault fault;
        for (std::uint64_t start = head.head_bits;
             start < content_bits_ && packet_ + start / 8 < byte_ + shown_after_bytes;) {
            Registers registers;
            registers.clock = clock;
            const std::uint64_t body = decode(stream.event_header, start, tape, registers, input, fault);
            const EventPlan* event = body == Decoder::failed ? nullptr : stream.event_for(registers);
            heading_ = event != nullptr ? fmt::format("event `{}`", event->layout.event_class->name) : "event";
            if (event != nullptr && stream.has_whole_start_times)
                heading_ += fmt::format(", at {} s", format_seconds(lane_->timeline.ns(registers.clock)));
            add_scope(stream.event_header, Scope::event_header, tape, input);

            const std::uint64_t end =
                event != nullptr ? decode(event->body, body, tape, registers, input, fault) : Decoder::failed;
            const bool is_far = end != Decoder::failed && !is_near(packet_ + start / 8, packet_ + end / 8 + 1);
            for (const Scope scope : {Scope::common_context, Scope::specific_context, Scope::payload}) {
                if (event == nullptr || is_far || !add_scope(event->body, scope, tape, input)) break;
            }
            if (end == Decoder::failed || end == start) {
                add_note(end == start ? "this event has no bits" : cause_of(fault, registers));
                return add_raw(packet_ + content_bits_ / 8, "skipped");
            }
            start = position_ = end;
            clock = registers.clock;
        }
        heading_.clear();
    }

    static std::string cause_of(const Fault& fault, const Registers& registers) {
        if (fault.kind == Fault::none)
            return fmt::format("event id {} is not in the metadata", registers[Role::event_class_id]);
        const std::string cause = describe(fault);
        return fault.kind != Fault::past_limit
                   ? cause
                   : fmt::format("the next field runs past the end of the packet's content{}{}",
                                 cause.empty() ? "" : ": ", cause);
    }

    const Catalog& catalog_;
    const TracePlan& plan_;
    const File& file_;
    std::uint64_t byte_;
    HeadReader heads_;
    Window window_, raw_window_;

    const Lane* lane_ = nullptr;
    const PacketRun* run_ = nullptr;  // null if the byte is in no packet
    std::uint64_t packet_ = 0, packet_end_ = 0, gap_end_ = 0;
    std::uint64_t content_bits_ = 0;
    std::uint64_t position_ = 0;  // how far the rows have come, in bits from packet_
    std::string heading_, text_;
};

}  // namespace

std::string explain(Reader& reader, std::string_view place) {
    return Explanation{pass_of(reader), find_target(catalog_of(reader), place)}.write();
}

}  // namespace weft::inspect
