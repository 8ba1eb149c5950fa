#include "reader/decode/trace_plan.hpp"

#include <algorithm>
#include <numeric>

#include "reader/decode/wrap_watch.hpp"
#include "schema/entries.hpp"
#include "schema/query.hpp"

namespace weft::reader {
namespace {

// Another tool's copy of a trace has the same environment, but a header of its own.
std::optional<std::size_t> find_flags_byte(const Schema& schema) {
    const auto* byte = find_environment<Int128>(schema, flags_byte_entry);
    const FieldClass* class_id = find_role(schema.packet_header, Role::stream_class_id);
    const bool has_padding = class_id != nullptr && class_id->length == 16;
    return byte != nullptr && has_padding ? std::optional{static_cast<std::size_t>(*byte)} : std::nullopt;
}

SlotBases count_slots(const Schema& schema) {
    SlotBases bases{};
    const auto count = [&](Scope scope, const std::optional<FieldClass>& root) {
        std::uint32_t& most = bases[static_cast<std::size_t>(scope) + 1];
        if (!root) return;
        find_field(*root, [&](const FieldClass& type) {
            if (type.slot) most = std::max(most, *type.slot + 1);
            return false;
        });
    };
    count(Scope::packet_header, schema.packet_header);
    for (const StreamClass& stream : schema.streams) {
        count(Scope::packet_context, stream.packet_context);
        count(Scope::event_header, stream.event_header);
        count(Scope::common_context, stream.common_context);
        for (const EventClass& event : stream.events) {
            count(Scope::specific_context, event.specific_context);
            count(Scope::payload, event.payload);
        }
    }
    std::partial_sum(bases.begin(), bases.end(), bases.begin());
    return bases;
}

bool refers_to_header(const EventPlan& event) {
    return std::ranges::any_of(event.body.steps, [](const Step& step) {
        return step.node != nullptr && step.node->type->location &&
               step.node->type->location->origin == Scope::event_header;
    });
}

// Replaces a variant that the id selects by its option for id 0. Returns the highest id with that same option.
Int128 specialize_for_low_ids(FieldClass& header) {
    const auto id = std::ranges::find_if(
        header.members, [](const Member& member) { return member.type.roles.has(Role::event_class_id); });
    for (Member& member : header.members) {
        const FieldClass& variant = member.type;
        if (variant.kind != FieldKind::variant || id == header.members.end()) continue;
        if (variant.location->origin != Scope::event_header || variant.location->slot != id->type.slot) continue;
        // The first option wins where ranges overlap, so only that one is sure to be chosen.
        const Member& first = variant.members.front();
        if (first.selector_ranges.empty() || first.selector_ranges[0].low != 0) continue;
        const Int128 highest = first.selector_ranges[0].high;
        FieldClass option = first.type;
        member.type = std::move(option);
        id->type.slot.reset();
        return highest;
    }
    return Int128{1} << 64;
}

QuickHeader find_quick_header(const StreamPlan& stream, const SlotBases& slot_bases) {
    if (std::ranges::any_of(stream.events, refers_to_header)) return {};
    std::optional<FieldClass> header = stream.stream_class->event_header;
    const Int128 highest_id = header ? specialize_for_low_ids(*header) : 0;
    const Plan plan{{{Scope::event_header, header}}, slot_bases};

    QuickHeader quick{.align_mask = plan.align_mask, .size_bits = plan.size_bits};
    for (const Step& step : plan.steps) {
        if (step.op == Op::end || (step.op == Op::run && &step == plan.steps.data())) continue;
        if (step.op != Op::take_role || step.node->access > detail::Access::big_word) return {};
        const Roles roles = step.node->type->roles;
        QuickHeader::Field& field = roles == Role::timestamp ? quick.timestamp : quick.id;
        if (field.mask != 0 || (roles != Role::timestamp && roles != Role::event_class_id)) return {};
        const Node& node = *step.node;
        if (node.offset_bits / 8 > UINT32_MAX) return {};
        const bool is_big = node.access == detail::Access::big_word;
        const std::uint64_t first_bit = node.offset_bits % 8;
        field = {node.mask, static_cast<std::uint32_t>(node.offset_bits / 8),
                 static_cast<std::uint8_t>(is_big ? 64 - first_bit - node.count : first_bit), is_big};
    }
    if (quick.id.mask == 0 && stream.default_event() != stream.find_event(0)) return {};
    const bool has_end_times = find_role(stream.stream_class->packet_context, Role::packet_end_timestamp) != nullptr;
    quick.longest_step = WrapWatch::longest_unseen_step(quick.timestamp.mask, has_end_times);
    quick.untimed = quick.timestamp.mask == 0 ? 1 : 0;
    quick.id_limit = static_cast<std::uint64_t>(std::min<Int128>(highest_id + 1, stream.by_small_id.size()));
    return quick;
}

std::uint64_t fixed_bytes_of(const QuickHeader& header, const EventPlan* event) {
    if (event == nullptr || !event->body.is_fixed || (header.align_mask | event->body.align_mask) >= 8) return 0;
    const std::uint64_t bits = align(header.size_bits, event->body.align_mask) + event->body.size_bits;
    return bits % 8 == 0 ? bits / 8 : 0;
}

}  // namespace

const EventPlan* StreamPlan::find_event(std::uint64_t id) const {
    if (id < by_small_id.size()) return by_small_id[id];
    const auto found = by_large_id.find(id);
    return found == by_large_id.end() ? nullptr : found->second;
}

const EventPlan* StreamPlan::default_event() const { return events.size() == 1 ? events.data() : find_event(0); }

TracePlan::TracePlan(std::shared_ptr<const Schema> schema, const NumberClass& number)
    : schema_(std::move(schema)),
      slot_bases_(count_slots(*schema_)),
      packet_header_({{Scope::packet_header, schema_->packet_header}}, slot_bases_),
      flags_byte_(find_flags_byte(*schema_)) {
    streams_.reserve(schema_->streams.size());
    for (const StreamClass& stream : schema_->streams) {
        stream_indexes_.emplace(stream.id, streams_.size());
        streams_.push_back(compile(stream, number));
    }
}

StreamPlan TracePlan::compile(const StreamClass& stream, const NumberClass& number) const {
    StreamPlan plan{
        .stream_class = &stream,
        .packet_context = {{{Scope::packet_context, stream.packet_context}}, slot_bases_},
        .event_header = {{{Scope::event_header, stream.event_header}}, slot_bases_},
    };
    const FieldClass* start_time = find_role(stream.packet_context, Role::timestamp);
    plan.has_whole_start_times =
        start_time != nullptr && (start_time->length == 64 || start_time->extent == Extent::self_delimiting);

    const std::uint64_t small_ids = 256 + 8 * stream.events.size();
    plan.events.reserve(stream.events.size());
    for (const EventClass& event_class : stream.events) {
        Plan body{{{Scope::common_context, stream.common_context},
                   {Scope::specific_context, event_class.specific_context},
                   {Scope::payload, event_class.payload}},
                  slot_bases_};
        const detail::EventLayout layout{&event_class, number(stream, event_class), body.root(Scope::common_context),
                                         body.root(Scope::specific_context), body.root(Scope::payload)};
        const bool sets_clock = std::ranges::count(body.steps, Op::take_role, &Step::op) != 0;
        const EventPlan* event = &plan.events.emplace_back(EventPlan{layout, std::move(body), sets_clock});
        if (event_class.id < small_ids) {
            plan.by_small_id.resize(std::max<std::size_t>(plan.by_small_id.size(), event_class.id + 1));
            plan.by_small_id[event_class.id] = event;
        } else {
            plan.by_large_id.emplace(event_class.id, event);
        }
    }
    plan.quick_header = find_quick_header(plan, slot_bases_);
    for (const EventPlan* event : plan.by_small_id)
        plan.fixed_bytes.push_back(fixed_bytes_of(plan.quick_header, event));
    return plan;
}

const StreamPlan* TracePlan::find_stream(std::uint64_t id) const {
    const auto found = stream_indexes_.find(id);
    return found == stream_indexes_.end() ? nullptr : &streams_[found->second];
}

const StreamPlan& TracePlan::default_stream() const {
    const StreamPlan* zero = find_stream(0);
    return zero != nullptr ? *zero : streams_.front();
}

}  // namespace weft::reader
