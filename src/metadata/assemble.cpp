#include "metadata/assemble.hpp"

#include <fmt/core.h>

#include <unordered_map>

#include "metadata/ctf2/roles.hpp"
#include "metadata/expand.hpp"
#include "metadata/numbered_names.hpp"
#include "metadata/tsdl/roles.hpp"
#include "schema/query.hpp"

namespace weft::metadata {
namespace {

class Assembler {
public:
    Assembler(DraftTrace& draft, Diagnostics& diagnostics)
        : draft_(draft),
          schema_(draft.shape),
          diagnostics_(diagnostics),
          expander_(draft, diagnostics),
          roles_(draft, diagnostics) {}

    void assemble() {
        StreamClass none;
        expand(Scope::packet_header, draft_.packet_header, schema_.packet_header, none);
        if (draft_.streams.empty() && !draft_.lost_a_stream) imply_stream();
        home_events();
        for (DraftStream& stream : draft_.streams) diagnostics_.attempt([&] { add_stream(stream); });
        if (schema_.streams.empty()) throw Error{nowhere, "no stream class is left, so no data can be read"};
        if (schema_.streams.size() > 1 && find_role(schema_.packet_header, Role::stream_class_id) == nullptr) {
            diagnostics_.violation(draft_.streams[1].position,
                                   "there are several stream classes, but no packet says which is its own",
                                   "add `stream_id` to the packet header");
        }
        for (const auto& flaw : draft_.flaws) {
            // A class that was lost to an error may have used it.
            if (!flaw->is_used && !diagnostics_.has_errors())
                diagnostics_.violation(flaw->error.position, flaw->error.message, flaw->error.hint);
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
                const bool is_only_stream = events_by_stream_.size() == 1 && !draft_.lost_a_stream;
                if (!event.stream_id && !is_tsdl() && !is_only_stream) event.stream_id = 0;
                if (!event.stream_id && !is_only_stream) {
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

    void expand(Scope scope, DraftPtr& draft, std::optional<FieldClass>& root, StreamClass& stream) {
        if (draft && draft->shape.kind != FieldKind::structure && !draft->flaw) enclose(scope, draft);
        expander_.expand(scope, draft, root);
        if (!root) return;
        if (is_tsdl()) {
            roles_.assign(scope, *draft, *root, stream);
        } else {
            settle_roles(scope, *draft, *root, schema_, stream, diagnostics_);
        }
        if (scope == Scope::payload) names_.find_in(*root);
    }

    // Makes a structure of one field. In TSDL's headers, only the name that it lacks could tell what the field means.
    void enclose(Scope scope, DraftPtr& type) {
        constexpr const char* rule = "a scope's type must be a structure";
        if (is_tsdl() && scope < Scope::common_context) throw Error{type->position, rule};
        diagnostics_.violation(type->position, rule, "this field is shown as `value`");
        const auto structure = std::make_shared<Draft>();
        structure->add({.name = "value", .type = type, .position = type->position}, diagnostics_);
        type = structure;
    }

    void add_stream(DraftStream& draft) {
        StreamClass stream{.id = draft.id, .clock = draft.clock};
        roles_.begin_headers();
        expand(Scope::packet_context, draft.packet_context, stream.packet_context, stream);
        expand(Scope::event_header, draft.event_header, stream.event_header, stream);
        roles_.end_headers(stream);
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
    NameFinder names_;
    std::unordered_map<std::uint64_t, std::vector<DraftEvent*>> events_by_stream_;
    std::unordered_map<std::uint64_t, std::size_t> stream_indexes_;
};

}  // namespace

Schema assemble(DraftTrace draft, Diagnostics& diagnostics) {
    Assembler{draft, diagnostics}.assemble();
    return std::move(draft.shape);
}

}  // namespace weft::metadata
