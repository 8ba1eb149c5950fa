#include "reader/plain_decoder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <deque>
#include <map>

namespace weft::test {
namespace {

struct Stop {};

struct Value {
    const FieldClass* type = nullptr;
    std::string name;
    Int128 number = 0;  // the low 64 bits, sign-extended if it is signed
    std::string bytes;
    std::vector<Value> parts;
};

struct PlainEvent {
    std::uint64_t cycles = 0;
    std::string text;
};
// By the bit of the file at which each starts.
using Events = std::map<std::uint64_t, PlainEvent>;

std::string text_of(const Value& value) {
    std::string text = fmt::format("({}={:x}/{}", value.name, static_cast<std::uint64_t>(value.number), value.bytes);
    for (const Value& part : value.parts) text += text_of(part);
    return text + ')';
}

Value value_of(const FieldView& field) {
    Value value{.name = std::string{field.name()}};
    if (field.kind() <= FieldKind::floating_point) value.number = field.bits();
    if (field.kind() == FieldKind::string || field.kind() == FieldKind::blob)
        value.bytes.assign(field.bytes().begin(), field.bytes().end());
    for (const FieldView part : field) value.parts.push_back(value_of(part));
    return value;
}

std::string first_label(const FieldClass& enumeration, unsigned number) {
    for (const Mapping& mapping : *enumeration.mappings) {
        if (number != 255 && std::ranges::any_of(mapping.ranges, [&](Range range) { return range.contains(number); }))
            return mapping.label.substr(0, mapping.label.find('\0'));
    }
    return "weft:unnamed";
}

class PlainDecoder {
public:
    PlainDecoder(const Schema& schema, std::string_view file) : schema_(schema), file_(file) {}

    Events events;

    // Throws Stop at a fault.
    void decode_file() {
        while (packet_ < file_.size()) decode_packet();
    }

private:
    std::optional<std::uint64_t> role(Role which) const { return roles_[static_cast<std::size_t>(which)]; }

    template <typename Class>
    static const Class& class_for(const std::vector<Class>& classes, std::optional<std::uint64_t> id) {
        if (!id && classes.size() == 1) return classes[0];
        const auto found = std::ranges::find(classes, id.value_or(0), &Class::id);
        if (found == classes.end()) throw Stop{};
        return *found;
    }

    void decode_packet() {
        roles_ = {};
        position_ = 0;
        const std::uint64_t available = limit_ = 8 * (file_.size() - packet_);
        decode_root(Scope::packet_header, schema_.packet_header);
        if (role(Role::packet_magic).value_or(0xC1FC1FC1) != 0xC1FC1FC1) throw Stop{};
        const StreamClass& stream = class_for(schema_.streams, role(Role::stream_class_id));
        decode_root(Scope::packet_context, stream.packet_context);
        limit_ = role(Role::packet_content_length).value_or(role(Role::packet_total_length).value_or(available));
        const std::uint64_t total = role(Role::packet_total_length).value_or((limit_ + 7) / 8 * 8);
        if (position_ > limit_ || limit_ > total || total > available || total % 8 != 0) throw Stop{};

        while (position_ < limit_) {
            const std::uint64_t start = position_;
            roles_[static_cast<std::size_t>(Role::event_class_id)].reset();
            decode_root(Scope::event_header, stream.event_header);
            const EventClass& event = class_for(stream.events, role(Role::event_class_id));
            PlainEvent decoded{clock_, event.name + text_of(roots_[static_cast<std::size_t>(Scope::packet_context)])};
            decoded.text += decode_root(Scope::common_context, stream.common_context);
            decoded.text += decode_root(Scope::specific_context, event.specific_context);
            decoded.text += decode_root(Scope::payload, event.payload);
            if (position_ == start) throw Stop{};
            events[8 * packet_ + start] = decoded;
        }
        packet_ += total / 8;
    }

    std::string decode_root(Scope scope, const std::optional<FieldClass>& type) {
        Value& root = roots_[static_cast<std::size_t>(scope)] = {};
        if (type) decode(*type, root);
        return text_of(root);
    }

    std::uint64_t take_bit(ByteOrder order) {
        if (position_ >= limit_) throw Stop{};
        const std::uint64_t at = position_++;
        return file_[packet_ + at / 8] >> (order == ByteOrder::little ? at % 8 : 7 - at % 8) & 1;
    }

    std::string take_bytes(std::uint64_t count) {
        if (count > (limit_ - position_) / 8) throw Stop{};
        position_ += 8 * count;
        return std::string{file_.substr(packet_ + position_ / 8 - count, count)};
    }

    // An array stands for the element in progress, and a variant or optional for what it holds.
    Int128 look_up(const FieldLocation& location) const {
        const Value* at = &roots_[static_cast<std::size_t>(location.origin)];
        for (const std::string& name : location.path) {
            const auto member = std::ranges::find(at->parts, name, &Value::name);
            if (member == at->parts.end()) throw Stop{};
            for (at = &*member; at->type->kind > FieldKind::structure; at = &at->parts.back()) {
                if (at->parts.empty()) throw Stop{};
            }
        }
        if (!at->type->slot) throw Stop{};  // TSDL named another option than the one that is there
        return at->number;
    }

    // Returns its width.
    std::uint64_t decode_number(const FieldClass& type, Value& value) {
        std::deque<std::uint64_t> bits;  // the least significant first
        if (type.extent == Extent::fixed) {
            const bool first_is_least = (type.byte_order == ByteOrder::little) != type.reversed_bits;
            while (bits.size() < type.length)
                bits.insert(first_is_least ? bits.end() : bits.begin(), take_bit(type.byte_order));
        } else {
            do {
                for (int i = 0; i < 7; ++i) bits.push_back(take_bit(ByteOrder::little));
            } while (take_bit(ByteOrder::little) != 0);
        }
        const bool is_signed = type.kind == FieldKind::signed_integer;
        const std::uint64_t width = bits.size(), extension = is_signed ? bits.back() : 0;
        bits.resize(std::max<std::size_t>(width, 64), extension);
        const bool overflows = std::count(bits.begin() + (is_signed ? 63 : 64), bits.end(), 1 - extension) != 0;
        if (type.extent != Extent::fixed && (overflows || width > 126)) throw Stop{};
        std::uint64_t word = 0;
        for (std::size_t i = 0; i < 64; ++i) word |= bits[i] << i;
        value.number = is_signed ? Int128{static_cast<std::int64_t>(word)} : Int128{word};
        return width;
    }

    void take_roles(const FieldClass& type, Int128 number, std::uint64_t width) {
        const Int128 wrap = Int128{1} << std::min<std::uint64_t>(width, 64);
        const auto value = static_cast<std::uint64_t>((number + wrap) % wrap);
        for (std::size_t i = 0; i < role_count; ++i) {
            if (type.roles.has(static_cast<Role>(i))) roles_[i] = value;
        }
        if (!type.roles.has(Role::timestamp)) return;
        const Int128 low = clock_ % wrap;
        clock_ = static_cast<std::uint64_t>(clock_ - low + value + (value < low ? wrap : 0));
    }

    void decode_part(const Member& member, Value& parent) {
        decode(member.type, parent.parts.emplace_back(Value{.name = member.name}));
    }

    void decode(const FieldClass& type, Value& value) {
        value.type = &type;
        position_ = (position_ + type.alignment_bits - 1) / type.alignment_bits * type.alignment_bits;
        if (position_ > limit_ || --fields_left_ == 0) throw Stop{};
        const Int128 located = type.location ? look_up(*type.location) : 0;
        const std::uint64_t length = type.location ? static_cast<std::uint64_t>(located) : type.length;

        if (type.kind <= FieldKind::floating_point) {
            const std::uint64_t width = decode_number(type, value);
            take_roles(type, value.number, width);
        } else if (type.numbered) {
            value.bytes = first_label(type.numbered->number, static_cast<unsigned char>(take_bytes(1)[0]));
        } else if (type.extent == Extent::self_delimiting) {
            const std::string null(type.encoding == Encoding::utf8      ? 1
                                   : type.encoding <= Encoding::utf16be ? 2
                                                                        : 4,
                                   '\0');
            for (std::string unit; (unit = take_bytes(null.size())) != null;) value.bytes += unit;
        } else if (type.kind == FieldKind::string || type.kind == FieldKind::blob) {
            value.bytes = take_bytes(length);
        } else if (type.kind == FieldKind::structure) {
            for (const Member& member : type.members) decode_part(member, value);
        } else if (type.kind == FieldKind::array) {
            for (std::uint64_t i = 0; i < length; ++i) decode_part(type.members[0], value);
        } else {
            for (const Member& option : type.members) {
                if (std::ranges::any_of(option.selector_ranges, [&](Range range) { return range.contains(located); }))
                    return decode_part(option, value);
            }
            if (type.kind == FieldKind::variant) throw Stop{};
        }
    }

    const Schema& schema_;
    std::string_view file_;
    std::uint64_t packet_ = 0, position_ = 0, limit_ = 0, clock_ = 0;
    std::size_t fields_left_ = 50'000;  // below the reader's limit of empty elements
    std::array<std::optional<std::uint64_t>, role_count> roles_;
    std::array<Value, scope_count> roots_;
};

}  // namespace

std::string compare_decoders(Reader& reader, std::string_view stream_bytes, std::size_t& compared) {
    if (reader.traces().empty()) return {};
    const Schema& schema = *reader.traces()[0].schema;
    PlainDecoder plain{schema, stream_bytes};
    bool stopped = false;
    try {
        plain.decode_file();
    } catch (const Stop&) {
        stopped = true;
    }

    Events fast;
    for (const EventView& event : reader) {
        const std::uint64_t start = 8 * event.state().packet->offset_bytes + event.state().start_bits;
        PlainEvent& decoded = fast[start] = {event.cycles(), std::string{event.name()}};
        if (!plain.events.contains(start)) continue;
        for (const FieldView& root :
             {event.packet_context(), event.common_context(), event.specific_context(), event.payload()})
            decoded.text += text_of(value_of(root));
    }

    // The reader may rightly differ where it has something to say: it skips strays and fill, and finds packets again.
    const auto changes_events = [](const Problem& problem) {
        return problem.cause != Cause::metadata && problem.cause != Cause::unknown_event &&
               problem.cause != Cause::undecodable_event && problem.cause != Cause::time_goes_back;
    };
    const bool is_plain = std::ranges::none_of(reader.problems(), changes_events);
    const auto in_second_packet = [&] { return reader.streams().size() != 1 || reader.streams()[0].packets != 1; };
    for (const auto& [start, event] : plain.events) {
        const auto other = fast.find(start);
        if (!is_plain || (other == fast.end() && in_second_packet())) continue;
        if (other == fast.end()) return fmt::format("the reader missed the event at bit {}: {}", start, event.text);
        if (other->second.text != event.text)
            return fmt::format("at bit {}, the reader has\n{}\nand not\n{}", start, other->second.text, event.text);
        if (other->second.cycles != event.cycles && !in_second_packet())
            return fmt::format("at bit {}, the reader's clock is {}, not {}", start, other->second.cycles,
                               event.cycles);
        ++compared;
    }
    if (is_plain && !stopped && fast.size() > plain.events.size()) return "the reader found events that are not there";
    if (is_plain && !stopped && std::ranges::any_of(reader.problems(), [](const Problem& problem) {
            return is_error(problem) && problem.cause != Cause::metadata;
        })) {
        return "the reader reports an error in sound data";
    }
    return {};
}

}  // namespace weft::test
