#include "import/firmware_description.hpp"

#include <weft/types.h>

#include <algorithm>
#include <bit>
#include <stdexcept>

#include "import/firmware_bytes.hpp"
#include "schema/packet_classes.hpp"
#include "schema/query.hpp"
#include "schema/spelling.hpp"

namespace weft::import {
namespace {

constexpr std::size_t max_description_bytes = 1 << 20;
constexpr std::size_t max_fields = 16;
constexpr std::size_t max_used_labels = 100'000;  // the metadata spells a set out for each field
constexpr int max_false_starts = 1000;

struct Malformed {};

class Parser {
public:
    Parser(std::string_view entries, ByteOrder order) : rest_{entries}, description_{.order = order} {}

    Description parse() {
        for (std::uint64_t tag = 0; (tag = number(1)) != WEFT_TAG_END;) {
            switch (tag) {
                case WEFT_TAG_EVENT: parse_event(); break;
                case WEFT_TAG_FIELD: parse_field(); break;
                case WEFT_TAG_LABEL: parse_label(); break;
                case WEFT_TAG_ENVIRONMENT: description_.environment.push_back({text(), text()}); break;
                default: throw Malformed{};
            }
        }
        // Only now, since labels may follow the fields that use them.
        std::size_t used_labels = 0;
        for (const LabelUse& use : label_uses_) {
            if ((used_labels += labels_[use.set].size()) > max_used_labels)
                throw std::runtime_error{"the events' fields have more labels than the limit of 100,000"};
            FieldClass& type = description_.events[use.event].payload->members[use.member].type;
            auto& mappings = mappings_[{use.set, type.kind, type.length}];
            if (!mappings) mappings = std::make_shared<std::vector<Mapping>>(mappings_for(use.set, type));
            type.mappings = mappings;
        }
        return std::move(description_);
    }

private:
    struct LabelUse {
        std::size_t event, member;
        std::string set;
    };

    std::uint64_t number(std::size_t bytes) {
        if (rest_.size() < bytes) throw Malformed{};
        std::uint64_t value = 0;
        for (std::size_t i = bytes; i-- > 0;) value = value << 8 | static_cast<unsigned char>(rest_[i]);
        rest_.remove_prefix(bytes);
        return value;
    }

    std::string text() {
        const std::size_t length = rest_.find('\0');
        if (length == std::string_view::npos) throw Malformed{};
        std::string text = valid_utf8(rest_.substr(0, length));
        rest_.remove_prefix(length + 1);
        return text;
    }

    void parse_event() {
        const std::uint64_t id = description_.events.size();
        if (id > UINT16_MAX) throw Malformed{};
        const auto level = static_cast<int>(number(1));
        description_.events.push_back({.id = id, .name = text(), .log_level = level, .payload = structure_class({})});
        fields_ = 0;
    }

    FieldClass value_class(std::uint64_t kind, std::uint64_t bytes) const {
        if (!std::has_single_bit(bytes) || bytes > 8 || (kind == WEFT_KIND_FLOAT && bytes < 4)) throw Malformed{};
        const ByteOrder order = description_.order;
        switch (kind) {
            case WEFT_KIND_UNSIGNED: return number_class(FieldKind::unsigned_integer, bytes * 8, order);
            case WEFT_KIND_SIGNED: return number_class(FieldKind::signed_integer, bytes * 8, order);
            case WEFT_KIND_HEX: return number_class(FieldKind::unsigned_integer, bytes * 8, order, 16);
            case WEFT_KIND_FLOAT: return number_class(FieldKind::floating_point, bytes * 8, order);
            case WEFT_KIND_BOOL: return number_class(FieldKind::boolean, bytes * 8, order);
            case WEFT_KIND_STRING: return string_class();
            default: throw Malformed{};
        }
    }

    void parse_field() {
        const std::uint64_t shape = number(1), kind = number(1);
        FieldClass type = value_class(kind, number(1));
        const std::uint64_t length = number(2);
        const std::string name = text(), set = text();
        if (description_.events.empty() || ++fields_ > max_fields || name.empty() || shape > WEFT_SHAPE_SEQUENCE ||
            (shape != WEFT_SHAPE_ONE && kind == WEFT_KIND_STRING)) {
            throw Malformed{};
        }
        std::vector<Member>& members = description_.events.back().payload->members;
        if (shape != WEFT_SHAPE_ONE)
            type = {.kind = FieldKind::array, .length = length, .alignment_bits = 8, .members = {{"", type}}};
        if (shape == WEFT_SHAPE_SEQUENCE) {
            members.push_back({name + "_length", number_class(FieldKind::unsigned_integer, 16, description_.order)});
            type.extent = Extent::dynamic;
        }
        if (!set.empty() && is_integer(type))
            label_uses_.push_back({description_.events.size() - 1, members.size(), set});
        members.push_back({name, std::move(type)});
        name_lengths(members);
    }

    // A sequence's length is the member before it, and yields its name to any field that has the same.
    static void name_lengths(std::vector<Member>& members) {
        for (std::size_t i = 1; i < members.size(); ++i) {
            if (members[i].type.extent != Extent::dynamic) continue;
            std::string& name = members[i - 1].name;
            while (std::ranges::count(members, name, &Member::name) > 1) name += '_';
            members[i].type.location = std::make_shared<FieldLocation>(FieldLocation{.path = {name}});
        }
    }

    void parse_label() {
        const std::uint64_t value = number(8);
        auto& set = labels_[text()];
        set.emplace_back(text(), value);
    }

    // Readers refuse a label that lies outside its type, and Trace Compass one at 2^64-1.
    std::vector<Mapping> mappings_for(const std::string& set, const FieldClass& type) {
        const bool is_signed = type.kind == FieldKind::signed_integer;
        const Int128 end = Int128{1} << (type.length - (is_signed ? 1 : 0));
        const Range range{is_signed ? -end : 0, std::min<Int128>(end, UINT64_MAX) - 1};
        std::vector<Mapping> mappings;
        for (const auto& [label, bits] : labels_[set]) {
            const Int128 value = is_signed ? Int128{static_cast<std::int64_t>(bits)} : Int128{bits};
            if (range.contains(value)) mappings.push_back({label, {{value, value}}});
        }
        return mappings;
    }

    std::string_view rest_;
    Description description_;
    std::size_t fields_ = 0;  // of the last event
    std::map<std::string, std::vector<std::pair<std::string, std::uint64_t>>> labels_;
    std::vector<LabelUse> label_uses_;
    std::map<std::tuple<std::string, FieldKind, std::uint64_t>, std::shared_ptr<const std::vector<Mapping>>> mappings_;
};

// Returns the size of the description that starts `bytes`.
std::size_t add_description(std::string_view bytes, ByteOrder order, bool from_link, Descriptions& found) {
    constexpr std::size_t description_head_bytes = sizeof(weft_description_head);
    if (bytes.size() < description_head_bytes) throw Malformed{};
    const auto fingerprint = load<std::uint32_t>(bytes, offsetof(weft_description_head, fingerprint), order);
    const std::size_t size = load<std::uint32_t>(bytes, offsetof(weft_description_head, bytes), order);
    if (size < description_head_bytes || size > max_description_bytes || size + (from_link ? 4 : 0) > bytes.size())
        throw Malformed{};
    if (from_link && add_to_checksum(0, bytes.substr(0, size), order) != load<std::uint32_t>(bytes, size, order))
        throw Malformed{};
    if (!found.contains(fingerprint))
        found.emplace(fingerprint,
                      Parser{bytes.substr(description_head_bytes, size - description_head_bytes), order}.parse());
    return size;
}

}  // namespace

std::optional<std::size_t> Description::payload_bytes(std::uint16_t class_id, std::string_view bytes) const {
    std::size_t size = 0;
    for (const Member& member : events[class_id].payload->members) {
        const FieldClass& type = member.type;
        if (type.kind == FieldKind::string) {
            size = std::min(bytes.find('\0', size), bytes.size()) + 1;
        } else if (type.kind == FieldKind::array) {
            const bool is_sequence = type.extent == Extent::dynamic;
            size += (is_sequence ? load<std::uint16_t>(bytes, size - 2, order) : type.length) *
                    (type.members[0].type.length / 8);
        } else {
            size += type.length / 8;
        }
        if (size > bytes.size()) return std::nullopt;
    }
    return size;
}

void find_descriptions(std::string_view bytes, bool from_link, Descriptions& found) {
    MagicSearch search{bytes, WEFT_DESCRIPTION_MAGIC};
    std::size_t from = 0;
    for (int false_starts = 0; false_starts < max_false_starts;) {
        const std::optional<MagicSearch::Match> match = search.next(from);
        if (!match) return;
        try {
            from = match->offset + add_description(bytes.substr(match->offset), match->order, from_link, found);
        } catch (const Malformed&) {
            from = match->offset + 1;
            ++false_starts;
        }
    }
}

}  // namespace weft::import
