#include "output/ctf/lowering.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "output/ctf/numbers.hpp"
#include "schema/query.hpp"
#include "schema/spelling.hpp"

namespace weft::output::ctf {
namespace {

using Op = Recipe::Op;

// Every event of a stream class pays for each count in the header.
constexpr std::size_t most_header_counts = 16;

Member bookkeeping(std::string name, Role role, unsigned bytes = 8) {
    Member member{std::move(name), unsigned_integer(bytes)};
    member.type.roles = role;
    return member;
}

Member header_count(std::size_t index) { return {"count" + std::to_string(index), unsigned_integer(count_bytes)}; }

bool has_member(const FieldClass& type, std::string_view name) {
    return std::ranges::count(type.members, name, &Member::name) != 0;
}

std::string_view without_underscores(std::string_view name) {
    return name.substr(std::min(name.find_first_not_of('_'), name.size()));
}

bool overlap(const std::vector<Member>& options) {
    std::vector<std::pair<Range, const Member*>> ranges;
    for (const Member& option : options) {
        for (const Range& range : option.selector_ranges) ranges.emplace_back(range, &option);
    }
    std::ranges::sort(ranges, {}, [](const auto& entry) { return entry.first.low; });
    return std::ranges::adjacent_find(
               ranges, [](const auto& a, const auto& b) { return a.first.high >= b.first.low; }) != ranges.end();
}

// The labels under which TSDL can declare these options.
std::shared_ptr<std::vector<Mapping>> labels_for(const std::vector<Member>& options) {
    auto labels = std::make_shared<std::vector<Mapping>>();
    for (const Member& option : options) {
        const bool can_be_bare = is_tsdl_identifier(option.name) && !option.name.starts_with('_');
        labels->push_back({(can_be_bare ? "" : "_") + option.name, option.selector_ranges});
    }
    return labels;
}

void relocate_context(FieldClass& type, const std::string& name) {
    if (type.location && type.location->origin == Scope::specific_context) {
        FieldLocation location{Scope::payload, {name}};
        location.path.insert(location.path.end(), type.location->path.begin(), type.location->path.end());
        type.location = std::make_shared<FieldLocation>(std::move(location));
    }
    for (Member& member : type.members) relocate_context(member.type, name);
}

// Babeltrace 2 crashes on a length or a selector within an event's own context in TSDL.
EventClass with_context_in_payload(EventClass event) {
    FieldClass& payload = event.payload ? *event.payload : event.payload.emplace();
    std::string name = "context";
    while (has_member(payload, name)) name += '_';
    payload.members.insert(payload.members.begin(), {name, *std::exchange(event.specific_context, {})});
    relocate_context(payload, name);
    return event;
}

// Babeltrace 2.1 takes the wrong option for ranges below zero, and in CTF 2 aborts on a choice within a variant that
// has a signed selector.
bool trips_babeltrace(const FieldClass& choice, const FieldClass& selector, CtfVersion version) {
    const auto has_negative = [](const Member& option) {
        return std::ranges::any_of(option.selector_ranges, [](const Range& range) { return range.low < 0; });
    };
    const auto is_inner_choice = [&](const FieldClass& type) {
        return &type != &choice && type.kind > FieldKind::array;
    };
    return selector.kind == FieldKind::signed_integer &&
           (std::ranges::any_of(choice.members, has_negative) ||
            (version == CtfVersion::ctf2 && find_field(choice, is_inner_choice) != nullptr));
}

class Lowering {
public:
    Lowering(const Dialect& dialect, LoweredStream& stream) : dialect_(dialect), stream_(stream) {}

    // Adds the original's members to those that `root` has.
    Recipe lower_root(Scope scope, const std::optional<FieldClass>& original, std::optional<FieldClass>& root) {
        scope_ = scope;
        if (original && !root) root.emplace();
        roots_[static_cast<std::size_t>(scope)] = root ? &*root : nullptr;
        return original ? lower_members(*original, *root) : Recipe{};
    }

    LoweredEvent lower_event(const EventClass& original, bool counts_strings) {
        LoweredEvent event{{.name = original.name, .emf_uri = original.emf_uri}};
        if (original.log_level >= 0 && original.log_level <= 14) event.type.log_level = original.log_level;
        if (dialect_.avoids_trace_compass_faults) std::ranges::replace(event.type.name, '"', '\'');
        counts_strings_ = counts_strings;
        event.specific_context =
            lower_root(Scope::specific_context, original.specific_context, event.type.specific_context);
        if (is_tsdl() && refers_within(event.type.specific_context, Scope::specific_context)) {
            event = lower_event(with_context_in_payload(original), counts_strings);
            event.specific_context = std::move(event.payload.parts.front());
            event.payload.parts.erase(event.payload.parts.begin());
            return event;
        }
        event.payload = lower_root(Scope::payload, original.payload, event.type.payload);
        return event;
    }

private:
    // A structure that is being filled.
    struct Level {
        FieldClass* structure = nullptr;
        const FieldClass* original = nullptr;  // null for one that is added, to hold a count and its field
        std::size_t arrays_around = 0;
        std::string original_name, name;  // of the member that is being lowered
    };
    struct Lowered {
        FieldClass type;
        Recipe recipe;
    };
    // The field that an original's length or selector has become, if the copy can refer to it.
    struct Target {
        FieldClass* type = nullptr;
        FieldLocation location;
        bool is_once_in_record = true;
        bool is_plain_name = false;  // a member of a structure that is open
    };

    bool is_tsdl() const { return dialect_.version == CtfVersion::ctf1_8; }

    Recipe lower_members(const FieldClass& original, FieldClass& structure) {
        Recipe recipe{Op::parts};
        std::set<std::string> reserved;
        for (const Member& member : structure.members) reserved.insert(member.name);
        levels_.push_back({&structure, &original, arrays_around_});
        for (const Member& member : original.members) {
            if (scope_ == Scope::packet_context && is_bookkeeping(member.type)) {
                recipe.parts.emplace_back();
                continue;
            }
            levels_.back().original_name = member.name;
            levels_.back().name = reserved.contains(member.name) ? unused_name(member.name) : member.name;
            Lowered lowered = lower(member.type, true);
            structure.members.push_back({levels_.back().name, std::move(lowered.type)});
            recipe.parts.push_back(std::move(lowered.recipe));
        }
        levels_.pop_back();
        return recipe;
    }

    std::string unused_name(std::string name) const {
        const Level& level = levels_.back();
        while (has_member(*level.structure, name) || (level.original != nullptr && has_member(*level.original, name)))
            name += '_';
        return name;
    }

    Lowered lower(const FieldClass& original, bool is_member) {
        Lowered result;
        if (original.kind <= FieldKind::floating_point) {
            result.type = lower_number(original, dialect_, result.recipe);
            return result;
        }
        if (original.kind == FieldKind::structure) {
            result.recipe = lower_members(original, result.type);
            return result;
        }
        const bool is_choice = original.kind > FieldKind::array;
        const bool needs_count = is_choice ? shape_choice(original, result) : shape_list(original, result);
        if (!needs_count || add_header_count(original, result)) {
            lower_parts(original, result);
            return result;
        }

        // Only a member can have another before it.
        FieldClass wrapper;
        if (!is_member) levels_.push_back({&wrapper, nullptr, arrays_around_, "", "value"});
        const std::string name = unused_name(levels_.back().name + (is_choice ? "_selector" : "_length"));
        levels_.back().structure->members.push_back({name, count_for(result.type)});
        result.recipe.count = Recipe::Count::before;
        result.type.location = std::make_shared<FieldLocation>(location_in(levels_.size() - 1, {name}));
        lower_parts(original, result);
        if (is_member) return result;
        levels_.pop_back();
        wrapper.members.push_back({"value", std::move(result.type)});
        return {std::move(wrapper), std::move(result.recipe)};
    }

    // Gives a string, a blob or an array its kind and extent. Returns whether it still needs a length.
    bool shape_list(const FieldClass& original, Lowered& result) {
        FieldClass& type = result.type = {
            .kind = original.kind, .extent = original.extent, .length = original.length, .alignment_bits = 8};
        result.recipe.op = original.kind == FieldKind::array ? Op::parts : Op::bytes;
        if (original.kind == FieldKind::string &&
            (original.extent == Extent::self_delimiting || original.encoding != Encoding::utf8)) {
            result.recipe.op = Op::text;
            type.extent = counts_strings_ ? Extent::dynamic : Extent::self_delimiting;
            return counts_strings_;
        }
        if (original.extent == Extent::dynamic) {
            const Target target = find(*original.location);
            if (target.type == nullptr || target.type->kind != FieldKind::unsigned_integer) return true;
            type.location = std::make_shared<FieldLocation>(target.location);
            return false;
        }
        if (original.length != 0) return false;
        // Trace Compass refuses a fixed length of 0, and Babeltrace 2.1 such a blob.
        if (original.kind == FieldKind::blob) type = {.kind = FieldKind::array, .members = {{"", unsigned_integer(1)}}};
        if (dialect_.is_portable) type.extent = Extent::dynamic;
        return dialect_.is_portable;
    }

    // Gives a variant or an optional its options, without their types. Returns whether it still needs a selector.
    bool shape_choice(const FieldClass& original, Lowered& result) {
        FieldClass& type = result.type = {.kind = is_tsdl() ? FieldKind::variant : original.kind};
        result.recipe.op = Op::parts;
        std::set<std::string> names;
        for (const Member& option : original.members) {
            std::string name = original.kind == FieldKind::optional ? (is_tsdl() ? "present" : "")
                               : is_tsdl()                          ? tsdl_word(option.name)
                                                                    : option.name;
            if (is_tsdl() && name.empty()) name = "option" + std::to_string(names.size());
            while (!name.empty() && !names.insert(name).second) name += '_';
            type.members.push_back({std::move(name), {}, option.selector_ranges});
        }
        const Target target = find(*original.location);
        const bool can_adopt = type.kind == original.kind && target.type != nullptr &&
                               !trips_babeltrace(original, *target.type, dialect_.version);
        if (can_adopt && adopt_selector(type, target)) return false;

        Int128 place = 0;
        for (Member& option : type.members) {
            ++place;
            option.selector_ranges = {{place, place}};
        }
        if (type.kind != original.kind) type.members.push_back({"absent", {}, {{0, 0}}});
        return true;
    }

    // An option that no value selects is left out, by being left without ranges.
    bool adopt_selector(FieldClass& choice, const Target& target) const {
        FieldClass& selector = *target.type;
        if (!is_integer(selector) && selector.kind != FieldKind::boolean) return false;
        std::vector<Member> options = choice.members;
        for (Member& option : options) option.selector_ranges = clipped(option.selector_ranges, selector, dialect_);
        std::vector<Member> used = options;
        std::erase_if(used, [](const Member& option) { return option.selector_ranges.empty(); });
        const auto has_all = [](const Member& a, const Member& b) { return a.selector_ranges == b.selector_ranges; };
        const bool may_lose_values =
            dialect_.avoids_trace_compass_faults && !std::ranges::equal(options, choice.members, has_all);
        if (used.empty() || overlap(used) || may_lose_values) return false;
        if (is_tsdl()) {
            if (!target.is_plain_name) return false;  // Babeltrace takes no path as a selector
            if (!selector.mappings) selector.mappings = labels_for(used);
            if (std::ranges::any_of(used,
                                    [&](const Member& option) { return option_label(selector, option) == nullptr; }))
                return false;
        }
        choice.members = std::move(options);
        choice.location = std::make_shared<FieldLocation>(target.location);
        return true;
    }

    void lower_parts(const FieldClass& original, Lowered& result) {
        arrays_around_ += original.kind == FieldKind::array ? 1 : 0;
        if (original.kind == FieldKind::array) result.type.members.emplace_back();
        for (std::size_t i = 0; i < original.members.size(); ++i) {
            Lowered part = lower(original.members[i].type, false);
            result.type.members[i].type = std::move(part.type);
            result.recipe.parts.push_back(std::move(part.recipe));
        }
        arrays_around_ -= original.kind == FieldKind::array ? 1 : 0;
        if (original.kind > FieldKind::array)
            std::erase_if(result.type.members, [](const Member& option) { return option.selector_ranges.empty(); });
    }

    FieldClass count_for(const FieldClass& field) const {
        FieldClass count = unsigned_integer(count_bytes);
        if (field.kind == FieldKind::variant && is_tsdl()) count.mappings = labels_for(field.members);
        return count;
    }

    // No reader shows the headers, so a count that is there leaves the fields as they were.
    bool add_header_count(const FieldClass& original, Lowered& result) {
        const bool in_packet = scope_ == Scope::packet_context;
        std::size_t& counts = in_packet ? stream_.packet_header_counts : event_header_counts_;
        if (dialect_.is_portable || (is_tsdl() && original.kind > FieldKind::array) || counts == most_header_counts ||
            !find(*original.location).is_once_in_record) {
            return false;
        }
        const Member count = header_count(counts);
        result.type.location = std::make_shared<FieldLocation>(
            FieldLocation{in_packet ? Scope::packet_header : Scope::event_header, {count.name}});
        result.recipe.count = Recipe::Count::in_header;
        result.recipe.header_offset =
            static_cast<std::uint32_t>(in_packet ? counts * count_bytes : stream_.header_bytes);
        ++counts;
        if (in_packet) return true;
        stream_.type.event_header->members.push_back(count);
        stream_.header_bytes += count_bytes;
        return true;
    }

    FieldLocation location_in(std::size_t level, const std::vector<std::string>& way) const {
        FieldLocation location{scope_};
        for (std::size_t outer = 0; outer < level; ++outer) location.path.push_back(levels_[outer].name);
        location.path.insert(location.path.end(), way.begin(), way.end());
        return location;
    }

    Target find(const FieldLocation& location) const {
        std::vector<std::string> way = location.path;
        Target target{.location = location};
        FieldClass* type = roots_[static_cast<std::size_t>(location.origin)];
        bool is_near = false;
        if (location.origin == scope_) {
            std::size_t level = 0;
            while (level + 1 < levels_.size() && (levels_[level].original == nullptr ||
                                                  (way.size() > 1 && levels_[level].original_name == way.front()))) {
                if (levels_[level++].original != nullptr) way.erase(way.begin());
            }
            type = levels_[level].structure;
            target = {nullptr, location_in(level, way), levels_[level].arrays_around == 0, way.size() == 1};
            is_near = level + 1 == levels_.size() && way.size() == 1;
            if (is_tsdl() &&
                (is_hidden(way.front(), level) || (scope_ == Scope::specific_context && !dialect_.is_portable)))
                return target;
        }
        for (const std::string& name : way) {
            if (type == nullptr || type->kind != FieldKind::structure) return target;
            const auto member = std::ranges::find(type->members, name, &Member::name);
            type = member != type->members.end() ? &member->type : nullptr;
        }
        if (type != nullptr && type->roles.empty() && (is_near || !dialect_.is_portable)) target.type = type;
        return target;
    }

    // TSDL looks for a name from the innermost structure out.
    bool is_hidden(std::string_view name, std::size_t level) const {
        const auto is_alike = [&](const Member& member) {
            return without_underscores(member.name) == without_underscores(name);
        };
        return std::any_of(
            levels_.begin() + static_cast<std::ptrdiff_t>(level) + 1, levels_.end(), [&](const Level& inner) {
                return inner.original == nullptr ? name.starts_with("value")
                                                 : std::ranges::any_of(inner.original->members, is_alike) ||
                                                       std::ranges::any_of(inner.structure->members, is_alike);
            });
    }

    const Dialect& dialect_;
    LoweredStream& stream_;
    std::array<FieldClass*, scope_count> roots_{};  // null for the headers, of which nothing is kept
    Scope scope_ = Scope::payload;
    std::vector<Level> levels_;
    std::size_t arrays_around_ = 0, event_header_counts_ = 0;
    bool counts_strings_ = false;
};

bool has_terminated_text(const std::optional<FieldClass>& root) {
    return root &&
           find_field(*root, [](const FieldClass& type) { return type.extent == Extent::self_delimiting; }) != nullptr;
}

}  // namespace

FieldClass packet_header(std::size_t counts, bool has_flags) {
    const FieldClass uuid{
        .kind = FieldKind::blob, .roles = Role::metadata_uuid, .length = sizeof(Uuid), .alignment_bits = 8};
    FieldClass header{.members = {bookkeeping("magic", Role::packet_magic, 4),
                                  {"uuid", uuid},
                                  bookkeeping("stream_id", Role::stream_class_id, has_flags ? 2 : 4),
                                  bookkeeping("stream_instance_id", Role::stream_id)}};
    if (has_flags) header.members.back().type.alignment_bits = header.alignment_bits = 32;
    for (std::size_t i = 0; i < counts; ++i) header.members.push_back(header_count(i));
    return header;
}

LoweredStream lower(const StreamClass& original, const Dialect& dialect, bool has_time, unsigned id_bytes) {
    LoweredStream stream{.header_bytes = id_bytes + (has_time ? sizeof(std::uint64_t) : 0)};
    StreamClass& type = stream.type;
    std::vector<Member>& context = type.packet_context.emplace().members;
    type.event_header.emplace().members.push_back(bookkeeping("id", Role::event_class_id, id_bytes));
    if (has_time) {
        type.clock = 0;
        type.event_header->members.push_back(bookkeeping("timestamp", Role::timestamp));
        context = {bookkeeping("timestamp_begin", Role::timestamp),
                   bookkeeping("timestamp_end", Role::packet_end_timestamp)};
    }
    context.insert(context.end(), {bookkeeping("content_size", Role::packet_content_length),
                                   bookkeeping("packet_size", Role::packet_total_length),
                                   bookkeeping("packet_seq_num", Role::packet_sequence_number),
                                   bookkeeping("events_discarded", Role::discarded_events)});
    // CTF 2 knows these by their roles, so there they give way to a field of the original that has the same name.
    for (Member& member : context) {
        const auto takes_name = [&](const Member& other) {
            return other.name == member.name && !is_bookkeeping(other.type);
        };
        while (dialect.version == CtfVersion::ctf2 && original.packet_context &&
               std::ranges::any_of(original.packet_context->members, takes_name))
            member.name += '_';
    }

    Lowering lowering{dialect, stream};
    stream.packet_context = lowering.lower_root(Scope::packet_context, original.packet_context, type.packet_context);
    stream.common_context = lowering.lower_root(Scope::common_context, original.common_context, type.common_context);
    for (const EventClass& event : original.events) {
        auto& [usual, for_non_ascii] =
            stream.events.emplace_back(LoweredStream::Event{lowering.lower_event(event, false)});
        if (dialect.avoids_trace_compass_faults &&
            (has_terminated_text(usual.type.payload) || has_terminated_text(usual.type.specific_context)))
            for_non_ascii = lowering.lower_event(event, true);
    }
    return stream;
}

}  // namespace weft::output::ctf
