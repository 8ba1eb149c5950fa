#pragma once

#include <weft/export.h>
#include <weft/detail/layout.hpp>
#include <weft/field_view.hpp>
#include <weft/schema.hpp>

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weft {

struct TraceInfo {
    std::vector<std::filesystem::path> folders;  // several for rotated chunks and snapshots of one trace
    std::string name;                            // as Babeltrace names it: the host, then the subfolder
    std::shared_ptr<const Schema> schema;
};

struct StreamInfo {
    const TraceInfo* trace = nullptr;
    const StreamClass* stream_class = nullptr;
    const ClockClass* clock = nullptr;  // null if its events have no time
    std::uint64_t id = 0;               // where the trace gives none, its position in file name order
    std::vector<std::string> files;     // relative to the folder that was given
    std::uint64_t packets = 0, bytes = 0;
    std::uint64_t discarded_events = 0, lost_packets = 0;  // by the tracer's own count
};

// A field name that Reader::field() has looked up in every event class, so that each use costs an array access.
class FieldHandle {
public:
    FieldHandle() = default;
    explicit FieldHandle(std::vector<detail::FoundField> by_class) : by_class_(std::move(by_class)) {}

private:
    friend class EventView;
    std::vector<detail::FoundField> by_class_;
};

// One event. It is valid until the reader advances. Classes, streams and names last as long as the reader.
class WEFT_API EventView {
public:
    std::string_view name() const { return event_class().name; }
    const EventClass& event_class() const { return *state_.layout->event_class; }
    // Below Reader::event_class_count(): an index for tables by class.
    std::size_t class_index() const { return state_.layout->index; }
    const StreamInfo& stream() const { return *state_.packet->stream; }
    // An index into Reader::streams().
    std::size_t stream_index() const { return state_.packet->stream_index; }

    // Where the event starts. The file is relative to the folder that was given.
    std::string_view file() const { return state_.packet->file; }
    std::uint64_t offset_bytes() const { return state_.packet->offset_bytes + state_.start_bits / 8; }

    // Nanoseconds from the clock's origin, rounded down; none without a clock. ns() throws std::out_of_range for
    // a time more than 292 years from the origin.
    std::optional<std::int64_t> ns() const {
        if (!state_.packet->has_clock) return std::nullopt;
        const Int128 time = state_.packet->timeline.ns(state_.cycles);
        if (time != static_cast<std::int64_t>(time)) [[unlikely]]
            refuse_time();
        return static_cast<std::int64_t>(time);
    }
    [[gnu::always_inline]] std::optional<Int128> wide_ns() const {
        return state_.packet->has_clock ? std::optional{state_.packet->timeline.ns(state_.cycles)} : std::nullopt;
    }
    // The clock's own value, before its offset; 0 without a clock.
    std::uint64_t cycles() const { return state_.cycles; }

    // Each is a structure; one that the class lacks is empty.
    FieldView payload() const { return root(state_.at(state_.layout->payload)); }
    FieldView specific_context() const { return root(state_.at(state_.layout->specific_context)); }
    FieldView common_context() const { return root(state_.at(state_.layout->common_context)); }
    FieldView packet_context() const { return root(state_.packet->context); }

    // Looks in the payload, then in the contexts from the innermost out. Dots lead into nested structures.
    // operator[] throws std::out_of_range if there is no such field.
    FieldView operator[](std::string_view name) const;
    std::optional<FieldView> find(std::string_view name) const;
    // The handle must come from this event's reader.
    std::optional<FieldView> find(const FieldHandle& handle) const {
        return view_of(handle.by_class_.at(class_index()));
    }

    const detail::EventState& state() const { return state_; }
    detail::EventState& state() { return state_; }

private:
    static FieldView root(const detail::Place& place) {
        return FieldView{place.node != nullptr ? place : place.at(&absent_root)};
    }
    std::optional<FieldView> view_of(detail::FoundField entry) const {
        if (entry.node == nullptr) return std::nullopt;
        return FieldView{state_.at(entry)};
    }
    [[noreturn]] void refuse_time() const;

    static const detail::Node absent_root;
    detail::EventState state_;
};

}  // namespace weft
