#include "metadata/assemble.hpp"

#include <fmt/core.h>

#include <unordered_map>

#include "metadata/expand.hpp"
#include "metadata/tsdl_roles.hpp"
#include "schema/query.hpp"

namespace weft::metadata {
namespace {

bool belongs_in(Role role, Scope scope) {
    switch (role) {
        case Role::packet_magic:
        case Role::metadata_uuid:
        case Role::stream_class_id:
        case Role::stream_id: return scope == Scope::packet_header;
        case Role::timestamp: return scope == Scope::packet_context || scope == Scope::event_header;
        case Role::event_class_id: return scope == Scope::event_header;
        default: return scope == Scope::packet_context;
    }
}

class Assembler {
public:
    Assembler(DraftTrace& draft, Diagnostics& diagnostics)
        : draft_(draft),
          schema_(draft.shape),
          diagnostics_(diagnostics),
          expander_(draft, diagnostics),
          roles_(schema_, diagnostics) {}

    void assemble() {
        StreamClass none;
        expand(Scope::packet_header, draft_.packet_header, schema_.packet_header, none);
        if (draft_.streams.empty() && !draft_.lost_a_stream) imply_stream();
        home_events();
        for (const DraftStream& stream : draft_.streams) diagnostics_.attempt([&] { add_stream(stream); });
        if (schema_.streams.empty()) throw Error{nowhere, "no stream class is left, so no data can be read"};
        if (schema_.streams.size() > 1 && find_role(schema_.packet_header, Role::stream_class_id) == nullptr) {
            diagnostics_.violation(draft_.streams[1].position,
                                   "there are several stream classes, but no packet says which is its own",
                                   "add `stream_id` to the packet header");
        }
        for (const auto& reference : draft_.open_references) {
            if (reference->resolved || diagnostics_.has_errors()) continue;
            diagnostics_.violation(reference->position, fmt::format("`{}` names no field", reference->text()));
        }
    }

private:
    bool is_tsdl() const { return schema_.version == CtfVersion::ctf1_8; }

    // TSDL lets a trace leave out its only stream block.
    void imply_stream() {
        if (!is_tsdl()) throw Error{nowhere, "the metadata declares no data stream class"};
        draft_.streams.push_back({.id = draft_.events.empty() ? 0 : draft_.events.front().stream_id.value_or(0)});
    }

    void home_events() {
        for (const DraftStream& stream : draft_.streams) events_by_stream_[stream.id];
        for (DraftEvent& event : draft_.events) {
            diagnostics_.attempt([&] {
                if (!event.stream_id && (events_by_stream_.size() > 1 || draft_.lost_a_stream)) {
                    if (draft_.lost_a_stream) return;
                    throw Error{event.position, "this event has no `stream_id`, and there are several streams"};
                }
                const auto home =
                    event.stream_id ? events_by_stream_.find(*event.stream_id) : events_by_stream_.begin();
                if (home != events_by_stream_.end()) {
                    home->second.push_back(&event);
                } else if (!draft_.lost_a_stream) {
                    throw Error{event.position,
                                fmt::format("this event's stream class, {}, is not declared", *event.stream_id)};
                }
            });
        }
    }

    void expand(Scope scope, const DraftPtr& draft, std::optional<FieldClass>& root, StreamClass& stream) {
        expander_.expand(scope, draft, root);
        if (!root) return;
        if (is_tsdl()) {
            roles_.assign(scope, *draft, *root, stream);
        } else {
            check_roles(scope, *draft, *root, stream);
        }
    }

    void check_roles(Scope scope, const Draft& draft, const FieldClass& type, const StreamClass& stream) {
        for (std::size_t i = 0; i < type.members.size(); ++i) {
            check_roles(scope, *draft.members()[i].type, type.members[i].type, stream);
        }
        if (type.roles.empty()) return;
        for (std::size_t number = 0; number < role_count; ++number) {
            const auto role = static_cast<Role>(number);
            if (type.roles.has(role) && !belongs_in(role, scope))
                throw Error{draft.position, "this field has a role that belongs in another scope"};
        }
        if ((type.roles.has(Role::timestamp) || type.roles.has(Role::packet_end_timestamp)) && !stream.clock) {
            throw Error{draft.position,
                        "this field holds a time, but its stream class has no `default-clock-class-id`"};
        }
        if (type.roles.has(Role::packet_magic) &&
            (type.length != 32 || &type != &schema_.packet_header->members[0].type)) {
            throw Error{draft.position, "the magic number must have 32 bits and be the packet header's first member"};
        }
        if (type.roles.has(Role::metadata_uuid) && !schema_.uuid) {
            diagnostics_.violation(draft.position, "packets hold a UUID, but the preamble has none");
        }
    }

    void add_stream(const DraftStream& draft) {
        StreamClass stream{.id = draft.id, .clock = draft.clock};
        expand(Scope::packet_context, draft.packet_context, stream.packet_context, stream);
        expand(Scope::event_header, draft.event_header, stream.event_header, stream);
        expand(Scope::common_context, draft.common_context, stream.common_context, stream);
        const auto [known, is_new] = stream_indexes_.emplace(stream.id, schema_.streams.size());
        if (!is_new) {
            return repeated(same_layout(schema_.streams[known->second], stream), draft.position, "stream class",
                            stream.id);
        }

        const bool has_ids = find_role(stream.event_header, Role::event_class_id) != nullptr;
        std::unordered_map<std::uint64_t, std::size_t> indexes;
        const std::vector<DraftEvent*>& events = events_by_stream_[stream.id];
        stream.events.reserve(events.size());
        for (DraftEvent* declared : events) {
            diagnostics_.attempt([&] {
                EventClass event = std::move(declared->shape);
                expander_.charge_again(Scope::common_context, declared->position);
                expand(Scope::specific_context, declared->specific_context, event.specific_context, stream);
                expand(Scope::payload, declared->payload, event.payload, stream);
                const auto [earlier, is_first] = indexes.emplace(event.id, stream.events.size());
                if (!is_first) {
                    return repeated(same_class(stream.events[earlier->second], event), declared->position, "event",
                                    event.id);
                }
                if (stream.events.size() == 1 && !has_ids) {
                    diagnostics_.violation(declared->position,
                                           "the stream has several events, but no event says which it is",
                                           "add `id` to the event header");
                }
                stream.events.push_back(std::move(event));
            });
        }
        schema_.streams.push_back(std::move(stream));
    }

    void repeated(bool unchanged, Position position, std::string_view what, std::uint64_t id) {
        if (!unchanged)
            throw Error{position, fmt::format("another {} already has id {}", what, id), "the first one is used"};
        diagnostics_.violation(position, fmt::format("this {} is declared twice", what));
    }

    DraftTrace& draft_;
    Schema& schema_;
    Diagnostics& diagnostics_;
    Expander expander_;
    TsdlRoles roles_;
    std::unordered_map<std::uint64_t, std::vector<DraftEvent*>> events_by_stream_;
    std::unordered_map<std::uint64_t, std::size_t> stream_indexes_;
};

}  // namespace

Schema assemble(DraftTrace draft, Diagnostics& diagnostics) {
    Assembler{draft, diagnostics}.assemble();
    return std::move(draft.shape);
}

}  // namespace weft::metadata
