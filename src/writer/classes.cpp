#include "writer/classes.hpp"

#include <weft/record.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <map>
#include <set>
#include <span>

#include "schema/entries.hpp"
#include "schema/limits.hpp"
#include "schema/packet_classes.hpp"
#include "schema/spelling.hpp"
#include "schema/uuid.hpp"
#include "writer/messages.hpp"

namespace weft::writer {
namespace {

constexpr int max_depth = 16;
constexpr std::size_t max_fields = 10'000;
static_assert(max_fields <= limits::lengths_and_selectors);

FieldClass compound(FieldKind kind) { return {.kind = kind, .alignment_bits = 8}; }

Member signed_member(std::string name) { return {std::move(name), number_class(FieldKind::signed_integer, 32)}; }

std::vector<Member> standard_packet_context() {
    std::vector<Member> members = core_packet_context().members;
    members.push_back(signed_member("pid"));
    members.push_back(signed_member("rank"));
    return members;
}

// Turns the description of one event into field classes.
class PayloadBuilder {
public:
    explicit PayloadBuilder(std::string event_name) : event_name_{std::move(event_name)} {}

    FieldClass structure(std::span<const weft_field> fields) {
        require(fields.empty() || fields.data() != nullptr, "has no list of members");
        std::vector<std::string> names;
        std::set<std::string> taken;
        for (const weft_field& field : fields) {
            names.push_back(valid_utf8(field.name == nullptr ? "" : field.name));
            require(!names.back().empty(), "has a field without a name");
            require(taken.insert(names.back()).second, "has two fields named " + tsdl_string(names.back()));
        }
        FieldClass result = compound(FieldKind::structure);
        for (std::size_t i = 0; i < fields.size(); ++i) {
            path_.push_back(names[i]);
            FieldClass type = field_class(fields[i].type);
            if (type.extent == Extent::dynamic) {
                // Only a length in the same structure works in every reader.
                std::string& length_name = path_.back() += "_length";
                while (!taken.insert(length_name).second) length_name += '_';
                result.members.push_back(unsigned_member(length_name, 32));
                type.location = std::make_shared<FieldLocation>(FieldLocation{Scope::payload, path_});
            }
            path_.pop_back();
            result.members.push_back({names[i], std::move(type)});
        }
        return result;
    }

    void require(bool condition, const std::string& fault) const {
        if (condition) return;
        std::string place = "event " + tsdl_string(event_name_);
        for (std::size_t i = 0; i < path_.size(); ++i) place += (i == 0 ? ": field " : ".") + tsdl_string(path_[i]);
        throw Failure{EINVAL, place + " " + fault};
    }

private:
    static bool is_counted(weft_kind kind) {
        return kind == WEFT_KIND_UTF8 || kind == WEFT_KIND_BLOB || kind == WEFT_KIND_SEQUENCE;
    }

    FieldClass field_class(const weft_type& type) {
        require(++depth_ <= max_depth, "is nested more than " + std::to_string(max_depth) + " deep");
        require(++field_count_ <= max_fields, "is past the limit of " + std::to_string(max_fields) + " fields");
        const bool is_integer =
            type.kind == WEFT_KIND_UNSIGNED || type.kind == WEFT_KIND_SIGNED || type.kind == WEFT_KIND_HEX;
        require(is_integer || type.kind == WEFT_KIND_NAME || type.label_count == 0, "has labels, but is no integer");
        FieldClass result = is_integer ? integer(type) : other(type);
        if (is_counted(type.kind)) result.extent = Extent::dynamic;
        --depth_;
        return result;
    }

    FieldClass other(const weft_type& type) {
        switch (type.kind) {
            case WEFT_KIND_FLOAT:
                require(type.length == 32 || type.length == 64, "must have 32 or 64 bits");
                return number_class(FieldKind::floating_point, type.length);
            case WEFT_KIND_BOOL: return number_class(FieldKind::boolean, 8);
            case WEFT_KIND_STRING: return string_class();
            case WEFT_KIND_NAME: return numbered_name(type);
            case WEFT_KIND_UTF8: return compound(FieldKind::string);
            case WEFT_KIND_BLOB: return compound(FieldKind::blob);
            case WEFT_KIND_ARRAY:
            case WEFT_KIND_SEQUENCE: return array(type);
            default:
                require(type.kind == WEFT_KIND_STRUCT, "is of no known kind");
                require(type.length > 0, "needs at least one member");
                return structure({type.members, type.length});
        }
    }

    FieldClass array(const weft_type& type) {
        require(type.element != nullptr, "has no type for its elements");
        require(type.kind == WEFT_KIND_SEQUENCE || type.length > 0, "needs at least one element");
        // An element that has a count of its own needs a structure to hold that count.
        const weft_field wrapped{"items", *type.element};
        FieldClass result = compound(FieldKind::array);
        result.members.push_back(
            {"", is_counted(type.element->kind) ? structure({&wrapped, 1}) : field_class(*type.element)});
        if (type.kind == WEFT_KIND_ARRAY) result.length = type.length;
        return result;
    }

    FieldClass integer(const weft_type& type) const {
        require(type.length >= 8 && type.length <= 64 && std::has_single_bit(type.length),
                "must have 8, 16, 32 or 64 bits");
        const bool is_signed = type.kind == WEFT_KIND_SIGNED;
        FieldClass result =
            number_class(is_signed ? FieldKind::signed_integer : FieldKind::unsigned_integer, type.length);
        if (type.kind == WEFT_KIND_HEX) result.display_base = 16;
        std::vector<Mapping> labels = mappings(type);
        if (!labels.empty()) result.mappings = std::make_shared<std::vector<Mapping>>(std::move(labels));
        return result;
    }

    FieldClass numbered_name(const weft_type& type) const {
        require(type.length == 8, "must have 8 bits");
        std::vector<Mapping> labels = mappings(type);
        for (const Mapping& label : labels) {
            const auto is_free = [](const Range& range) { return range.high < unnamed_number; };
            require(
                label.label != unnamed_label && std::ranges::all_of(label.ranges, is_free),
                "cannot have the label " + tsdl_string(label.label) + ": the number 255 and its label are reserved");
        }
        labels.push_back({unnamed_label, {{unnamed_number, unnamed_number}}});
        FieldClass result = number_class(FieldKind::unsigned_integer, type.length);
        result.mappings = std::make_shared<std::vector<Mapping>>(std::move(labels));
        return result;
    }

    std::vector<Mapping> mappings(const weft_type& type) const {
        require(type.label_count == 0 || type.labels != nullptr, "has no list of labels");
        const bool is_signed = type.kind == WEFT_KIND_SIGNED;
        const Int128 count = Int128{1} << type.length;
        const Range possible = is_signed ? Range{-count / 2, count / 2 - 1} : Range{0, count - 1};
        const auto widen = [&](std::int64_t bound) {
            return is_signed ? Int128{bound} : static_cast<std::uint64_t>(bound);
        };

        std::vector<Mapping> result;
        std::map<std::string, std::size_t> positions;
        for (const weft_label& label : std::span{type.labels, type.label_count}) {
            const std::string name = valid_utf8(label.name == nullptr ? "" : label.name);
            Range range{widen(label.low), widen(label.high)};
            require(!name.empty(), "has a label without a name");
            require(range.low <= range.high && possible.contains(range.low) && possible.contains(range.high),
                    "has no such values as those of the label " + tsdl_string(name));
            // Trace Compass refuses a whole trace over a label for 2^64-1.
            range.high = std::min<Int128>(range.high, UINT64_MAX - 1);
            if (range.low > range.high) continue;
            const auto [position, is_new] = positions.emplace(name, result.size());
            if (is_new) result.push_back({name, {}});
            result[position->second].ranges.push_back(range);
        }
        return result;
    }

    std::string event_name_;
    std::vector<std::string> path_;
    int depth_ = 0;
    std::size_t field_count_ = 0;
};

// The smallest value of a type, and no fewer positions than the reader keeps for it.
struct Footprint {
    double bytes = 0, marks = 0;
    bool varies = false;
};

// `densest` gets the most positions for a byte that any array's elements have.
Footprint footprint(const weft_type& type, double& densest) noexcept {
    constexpr double of_variable_field = 3, of_count = 1;
    if (type.kind == WEFT_KIND_STRING) return {1, of_variable_field, true};
    if (type.kind == WEFT_KIND_STRUCT) {
        Footprint sum;
        for (const weft_field& member : std::span{type.members, type.length}) {
            const Footprint part = footprint(member.type, densest);
            sum = {sum.bytes + part.bytes, sum.marks + part.marks, sum.varies || part.varies};
        }
        // Structures that start together share a position.
        const bool has_own = type.length == 0 || type.members[0].type.kind != WEFT_KIND_STRUCT;
        return {sum.bytes, sum.marks + (has_own ? 1 : 0), sum.varies};
    }
    if (type.kind == WEFT_KIND_ARRAY || type.kind == WEFT_KIND_SEQUENCE) {
        const Footprint element = footprint(*type.element, densest);
        if (element.varies) densest = std::max(densest, element.marks / element.bytes);
        if (type.kind == WEFT_KIND_ARRAY) {
            return {type.length * element.bytes, element.varies ? of_variable_field + type.length * element.marks : 1,
                    element.varies};
        }
    }
    if (type.kind == WEFT_KIND_SEQUENCE || type.kind == WEFT_KIND_UTF8 || type.kind == WEFT_KIND_BLOB)
        return {sizeof(std::uint32_t), of_count + of_variable_field, true};
    return {type.kind == WEFT_KIND_BOOL ? 1 : type.length / 8., 1};
}

}  // namespace

std::uint64_t max_payload_bytes(const weft_event& event) noexcept {
    double densest = 0;
    footprint({.kind = WEFT_KIND_STRUCT, .length = event.field_count, .members = event.fields}, densest);
    constexpr double outside_arrays = 4 * max_fields, spare_marks = limits::event_marks - outside_arrays;
    const double excess = densest - limits::marks_per_byte;
    return excess * WEFT_MAX_PAYLOAD_BYTES > spare_marks ? static_cast<std::uint64_t>(spare_marks / excess)
                                                         : WEFT_MAX_PAYLOAD_BYTES;
}

bool is_standard_context_name(std::string_view name) {
    const std::vector<Member> members = standard_packet_context();
    return name == "vtid" || name == "order" ||
           std::any_of(members.begin(), members.end(), [&](const Member& member) { return member.name == name; });
}

Schema trace_schema(const Uuid& uuid, const Layout& layout, std::vector<EnvironmentEntry> environment) {
    const auto add_default = [&](const EnvironmentEntry& entry) {
        const auto has_name = [&](const EnvironmentEntry& other) { return other.name == entry.name; };
        if (std::none_of(environment.begin(), environment.end(), has_name)) environment.push_back(entry);
    };
    add_default({"domain", "ust"});  // switches on Trace Compass's views for user space
    add_default({"tracer_name", "weft"});
    add_default({"tracer_major", WEFT_VERSION_MAJOR});
    add_default({"tracer_minor", WEFT_VERSION_MINOR});
    add_default({flags_byte_entry, Int128{offsetof(weft_packet, flags)}});
    if (layout.has_order) add_default({order_field_entry, "order"});

    StreamClass stream{.clock = 0, .packet_context = structure_class(standard_packet_context())};
    std::vector<Member>& packet_context = stream.packet_context->members;
    packet_context.insert(packet_context.end(), layout.packet_context.begin(), layout.packet_context.end());
    stream.event_header = layout.has_compact_headers ? compact_event_header() : core_event_header();
    std::vector<Member> event_context;
    if (layout.has_thread_id) event_context.push_back(signed_member("vtid"));
    if (layout.has_order) event_context.push_back(unsigned_member("order", 64));
    if (!event_context.empty()) stream.common_context = structure_class(std::move(event_context));

    return {.version = layout.version,
            .uuid = uuid,
            .identity = {.name = "weft", .uid = format_uuid(uuid)},
            .environment = std::move(environment),
            .clocks = {{.id = "weft", .origin_is_unix_epoch = true}},
            .packet_header = core_packet_header(true),
            .streams = {std::move(stream)}};
}

EventClass event_class(const weft_event& event) {
    EventClass result{.name = valid_utf8(event.name == nullptr ? "" : event.name), .log_level = event.level};
    PayloadBuilder builder{result.name};
    builder.require(!result.name.empty(), "needs a name");
    builder.require(event.level <= WEFT_LEVEL_DEBUG, "has a level above that of debug");
    result.payload = builder.structure({event.fields, event.field_count});
    return result;
}

}  // namespace weft::writer
