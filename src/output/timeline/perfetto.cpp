#include "output/timeline/perfetto.hpp"

#include <fmt/format.h>

#include <limits>

#include "analysis/flat_map.hpp"
#include "analysis/model/timeline.hpp"
#include "output/lines/quote.hpp"
#include "output/tables/tables.hpp"
#include "output/timeline/perfetto_bytes.hpp"
#include "output/timeline/perfetto_fields.hpp"
#include "output/timeline/perfetto_owners.hpp"
#include "support/count_text.hpp"

namespace weft::output {
namespace {

using namespace perfetto;
using analysis::Span;
using analysis::Track;
using analysis::TrackId;
using pbf_writer = protozero::basic_pbf_writer<MessageBytes>;

// A track's UUID is its id after those of the groups, which count from 1 in this order.
constexpr std::string_view group_names[] = {"Streams", "Threads", "CPUs", "Overlapping spans", "Counters"};
constexpr std::size_t groups_by_kind[] = {0, 1, 2, 2, 3};
constexpr std::size_t group_of_counters = 4;
// Added to the number of each of these. No layer's UUID is as high.
constexpr std::uint64_t process_uuids = 1ULL << 60, state_uuids = 2ULL << 60, counter_uuids = 3ULL << 60;
constexpr std::uint64_t first_flow_id = 1ULL << 63;  // after those of MPI's messages

// Perfetto stacks 255 slices on a track, of which an instant is one. It drops any more, and takes their ends for those
// of the outer ones. So deeper spans go on to further layers, each of which is a track there.
constexpr std::uint32_t spans_in_layer = 254;

struct Layer {
    TrackId track = 0;
    std::uint32_t index = 0;

    std::uint64_t uuid() const { return (std::uint64_t{index} << 40) + std::size(group_names) + 1 + track; }
};

Layer layer_of(const Span& span) { return {span.track, span.depth / spans_in_layer}; }

struct WrittenTrack {
    std::uint64_t last_edge = 0;       // the timestamp of a span's begin or end
    std::uint64_t last_state_end = 0;  // 0 if its thread has had no state
    std::uint32_t layers = 0;          // that are in use
    bool has_gone_back = false;
};

class PerfettoFormat final : public Format, analysis::Sink {
public:
    PerfettoFormat(Buffer& buffer, std::vector<analysis::Pair> pairs, bool labels, unsigned jobs)
        : buffer_(buffer), pairs_(std::move(pairs)), labels_(labels), jobs_(jobs) {}

    void start(const Reader& reader) override {
        reader_ = &reader;
        timeline_.emplace(pass_of(reader), pairs_, static_cast<Sink&>(*this),
                          analysis::Needs{.counters = true, .flows = true});
        const Range times = reader.time_range().value_or(Range{});
        if (times.low < 0 || times.high > latest_ns) {
            origin_ns_ = times.low;
            note_conversion(reader, Severity::warning,
                            "Perfetto takes times from 0 to 2^63 ns, so these count from the first");
        }
        put_packet(packet::clears_interned_data, [](pbf_writer& /*packet*/) {});
    }

    std::uint64_t write_events(Reader& reader) override {
        std::uint64_t count = 0;
        reader::Executor{pass_of(reader), jobs_}.in_sequence(timeline_->merge(), [&](const EventView& event) {
            const std::optional<Int128> ns = timeline_->time_of(event);
            has_time_ = ns.has_value();
            now_ = ns ? timestamp_of(*ns) : 1000 * events_without_time_++;
            const analysis::Timeline::Taken taken = timeline_->take(event);
            if (taken.is_selected) {
                if (!ns && !std::exchange(has_told_of_no_time_, true))
                    note_conversion(reader, Severity::warning, "events without a time are placed a microsecond apart");
                if (!taken.is_edge) put_instant(event);
                ++count;
            }
            if (departure_) put_departure();
            put_arrivals();
        });
        return count;
    }

    // Only now are the last names of threads known, and all their processes. Perfetto reads the whole file before it
    // looks for a slice's track.
    void finish() override {
        is_finishing_ = true;
        timeline_->finish();
        put_arrivals();
        for (TrackId id = 0; id < written_.size(); ++id) {
            if (written_[id].layers != 0) process_of(track_of(id));
        }
        for (const auto& [key, process] : owners_.processes()) put_process(process);
        for (TrackId id = 0; id < written_.size(); ++id) {
            for (std::uint32_t index = 0; index < written_[id].layers; ++index) put_descriptor({id, index});
            if (written_[id].last_state_end != 0)
                put_track(state_uuids + id, "state", Layer{id}.uuid(), [](pbf_writer& /*descriptor*/) {});
        }
        if (backward_messages_ != 0) {
            note_conversion(*reader_, Severity::warning,
                            fmt::format("Perfetto has no arrow for the {} received before being sent",
                                        count_of(backward_messages_, "message")),
                            "the hosts' clocks differ, and `weft check` says by how much");
        }
    }

private:
    static constexpr Int128 latest_ns = std::numeric_limits<std::int64_t>::max();

    const Track& track_of(TrackId id) const { return timeline_->threads().track(id); }
    std::uint64_t time_of(Int128 ns) const { return has_time_ ? timestamp_of(ns) : now_; }

    void opened(const Span& span, const EventView* event) override {
        put_event(track_event::slice_begin, layer_of(span), time_of(span.begin_ns), timeline_->names()[span.name].text,
                  [&](pbf_writer& message) {
                      if (event != nullptr) return add_fields(message, track_event::debug_annotations, *event);
                      add_remark(message, "begin", span.begins_in_range ? "never recorded" : "before the range");
                  });
    }

    // Perfetto shows a slice that has no end as one that did not end. The end of a region or a function only repeats
    // its begin.
    void closed(const Span& span, const EventView* event) override {
        if (span.kind == analysis::SpanKind::running && span.has_time())
            put_state(static_cast<analysis::ThreadId>(span.key), "Running", {span.begin_ns, span.end_ns});
        const bool is_cut = span.end_ns == pass_of(*reader_).selection().end_ns;
        if (is_finishing_ && span.ending == Span::Ending::unfinished && !is_cut) return;
        const bool is_lost = span.ending == Span::Ending::lost || span.ending == Span::Ending::across_loss;
        put_event(track_event::slice_end, layer_of(span), time_of(span.end_ns), std::nullopt, [&](pbf_writer& message) {
            if (is_lost || event == nullptr)
                return add_remark(message, "end", is_lost ? "lost" : is_cut ? "after the range" : "never recorded");
            if (timeline_->names()[span.name].kind <= analysis::SpanKind::function) return;
            pbf_writer end{message, track_event::debug_annotations};
            add_name(end, "end");
            add_fields(end, annotation::dict_entries, *event);
        });
    }

    void lost(const analysis::Loss& loss, const EventView* next) override {
        if (next == nullptr) return;
        const TrackId track = loss.cpu_track ? *loss.cpu_track : timeline_->track_of(*next, false);
        const std::uint64_t time =
            std::min(now_, timestamp_of(pass_of(*reader_).selection().end_ns.value_or(origin_ns_ + latest_ns)));
        put_event(track_event::instant, {track}, time, "events lost", [&](pbf_writer& message) {
            for (const auto& [name, count] :
                 {std::pair{"discarded_events", loss.discarded_events}, {"lost_packets", loss.lost_packets}}) {
                pbf_writer argument{message, track_event::debug_annotations};
                add_name(argument, name);
                argument.add_uint64(annotation::uint_value, count);
            }
        });
    }

    void state_ended(const analysis::ThreadState& state) override {
        put_state(state.thread, state.kind == analysis::ThreadState::Kind::ready ? "Ready" : "Blocked", state.times);
    }

    void put_state(analysis::ThreadId thread, std::string_view name, Range times) {
        if (!has_time_) return;
        const TrackId id = timeline_->threads().track_of(thread);
        use({id});
        const std::uint64_t begin = std::max(timestamp_of(times.low), written_[id].last_state_end),
                            end = timestamp_of(times.high);
        if (begin >= end) return;
        written_[id].last_state_end = end;
        put_on(state_uuids + id, track_event::slice_begin, begin, name,
               [](pbf_writer& event) { event.add_string(track_event::categories, "state"); });
        put_on(state_uuids + id, track_event::slice_end, end, std::nullopt, [](pbf_writer& /*event*/) {});
    }

    // Unlike other tracks, a counter's must be described before its values.
    void counted(const analysis::Counter& counter, long double value, Range times) override {
        const std::uint64_t uuid = counter_uuids + counter.number;
        if (counter.number >= is_counter_described_.size()) is_counter_described_.resize(counter.number + 1);
        if (!is_counter_described_[counter.number]) {
            is_counter_described_[counter.number] = true;
            analysis::Threads& threads = timeline_->threads();
            const Owners::Process* process = counter.thread && threads[*counter.thread].process_id
                                                 ? process_of(threads.track(threads.track_of(*counter.thread)))
                                                 : nullptr;
            const std::string name =
                counter.owner == "all" ? counter.name : fmt::format("{} ({})", counter.name, counter.owner);
            put_track(uuid, name, process != nullptr ? process_uuids + process->id : group_uuid(group_of_counters),
                      [](pbf_writer& descriptor) { descriptor.add_message(track_descriptor::counter, "", 0); });
        }
        put_on(uuid, track_event::counter, time_of(times.low), std::nullopt, [&](pbf_writer& event) {
            event.add_double(track_event::double_counter_value, static_cast<double>(value));
        });
    }

    void flowed(const analysis::Flow& flow) override {
        if (flow.kind != analysis::FlowKind::message || !flow.arrival.is_selected || !has_time_) return;
        if (flow.arrival.ns < flow.departure.ns) {
            ++backward_messages_;
            return;
        }
        const std::uint64_t id = next_flow_id_++;
        for (const auto* end : {&flow.departure, &flow.arrival}) {
            const Field field = end == &flow.departure ? track_event::flow_ids : track_event::terminating_flow_ids;
            put_event(track_event::instant, {end->track}, time_of(end->ns), flow.name,
                      [&](pbf_writer& event) { event.add_fixed64(field, id); });
        }
    }

    void sent(const analysis::Message& message) override { departure_ = message; }

    // An arrow needs both its ends.
    void matched(const analysis::Message& message) override {
        if (!message.sent.is_selected || !message.received.is_selected) return;
        if (message.received.ns >= message.sent.ns) return arrivals_.push_back(message);
        ++backward_messages_;
    }

    void put_instant(const EventView& event) {
        put_event(track_event::instant, {timeline_->track_of(event, false)}, now_, event.name(),
                  [&](pbf_writer& message) {
                      add_fields(message, track_event::debug_annotations, event);
                      if (departure_)
                          message.add_fixed64(track_event::flow_ids, std::exchange(departure_, std::nullopt)->id);
                      if (arrivals_.empty()) return;
                      const analysis::Moment& end = arrivals_.front().received;
                      if (end.offset_bytes != event.offset_bytes() || end.file != event.file()) return;
                      message.add_fixed64(track_event::terminating_flow_ids, arrivals_.front().id);
                      arrivals_.erase(arrivals_.begin());
                  });
    }

    // A send that begins or ends a span has no instant of its own for the arrow to start at.
    void put_departure() {
        put_event(track_event::instant, {departure_->sent.track}, now_, "message leaves",
                  [&](pbf_writer& message) { message.add_fixed64(track_event::flow_ids, departure_->id); });
        departure_.reset();
    }

    // Where a receive's message was known only after its event had been written, the arrow needs another to point at.
    void put_arrivals() {
        for (const analysis::Message& arrival : arrivals_) {
            put_event(track_event::instant, {arrival.received.track}, time_of(arrival.received.ns), "message arrives",
                      [&](pbf_writer& message) { message.add_fixed64(track_event::terminating_flow_ids, arrival.id); });
        }
        arrivals_.clear();
    }

    std::uint64_t timestamp_of(Int128 ns) const {
        return static_cast<std::uint64_t>(std::clamp<Int128>(ns - origin_ns_, 0, latest_ns));
    }

    template <typename Fill>
    void put_packet(std::uint32_t flags, const Fill& fill) {
        {
            pbf_writer whole{bytes_};
            pbf_writer message{whole, trace::packet};
            message.add_uint32(packet::sequence_id, 1);
            if (flags != 0) message.add_uint32(packet::sequence_flags, flags);
            fill(message);
        }
        buffer_.set_position(buffer_.append(buffer_.position(), bytes_.take()));
    }

    template <typename AddArguments>
    void put_event(track_event::Type type, Layer layer, std::uint64_t time, std::optional<std::string_view> name,
                   const AddArguments& add_arguments) {
        use(layer);
        put_on(layer.uuid(), type, type == track_event::instant ? time : edge_time(layer.track, time), name,
               add_arguments);
    }

    template <typename AddArguments>
    void put_on(std::uint64_t uuid, track_event::Type type, std::uint64_t timestamp,
                std::optional<std::string_view> name, const AddArguments& add_arguments) {
        put_packet(packet::needs_interned_data, [&](pbf_writer& message) {
            message.add_uint64(packet::timestamp, timestamp);
            {
                pbf_writer event{message, packet::track_event};
                event.add_enum(track_event::type, type);
                event.add_uint64(track_event::track_uuid, uuid);
                if (name)
                    event.add_uint64(track_event::name_iid, intern(event_names_, interned_data::event_names, *name));
                add_arguments(event);
            }
            if (const std::string_view names = new_names_.take(); !names.empty())
                message.add_message(packet::interned_data, names.data(), names.size());
        });
    }

    // Perfetto sorts by time before it pairs begins with ends, so it would give one span the end of another.
    std::uint64_t edge_time(TrackId id, std::uint64_t time) {
        WrittenTrack& track = written_[id];
        if (time < track.last_edge && !std::exchange(track.has_gone_back, true)) {
            note_conversion(
                *reader_, Severity::warning,
                fmt::format("time goes back on the track `{}`, which Perfetto cannot show", track_of(id).name),
                "spans there begin and end no earlier than those before them, so their durations may be wrong");
        }
        return track.last_edge = std::max(track.last_edge, time);
    }

    // A track's layers come into use in order.
    void use(Layer layer) {
        if (layer.track >= written_.size()) written_.resize(layer.track + 1);
        if (layer.index < written_[layer.track].layers) [[likely]]
            return;
        ++written_[layer.track].layers;
        const Track& track = track_of(layer.track);
        if (layer.index == 1) {
            note_conversion(
                *reader_, Severity::warning,
                fmt::format("Perfetto cannot nest more than {} spans on the track `{}`", spans_in_layer, track.name),
                fmt::format("deeper ones are on further tracks, such as `{}`", name_of(layer)));
        }
    }

    std::string name_of(Layer layer) const {
        const std::string& name = track_of(layer.track).name;
        return layer.index == 0 ? name : fmt::format("{}, from depth {}", name, layer.index * spans_in_layer);
    }

    const Owners::Process* process_of(const Track& track) {
        return track.thread ? owners_.process_of(timeline_->threads(), *track.thread, track) : nullptr;
    }

    // `parent` is 0 for none.
    template <typename Fill>
    void put_track(std::uint64_t uuid, std::string_view name, std::uint64_t parent, const Fill& fill) {
        put_packet(0, [&](pbf_writer& message) {
            pbf_writer descriptor{message, packet::track_descriptor};
            descriptor.add_uint64(track_descriptor::uuid, uuid);
            if (!name.empty()) add_text(descriptor, track_descriptor::name, name);
            if (parent != 0) descriptor.add_uint64(track_descriptor::parent_uuid, parent);
            fill(descriptor);
        });
    }

    std::uint64_t group_uuid(std::size_t group) {
        if (!std::exchange(is_group_described_[group], true)) {
            put_track(group + 1, group_names[group], 0, [](pbf_writer& descriptor) {
                descriptor.add_enum(track_descriptor::child_ordering, track_descriptor::explicit_ordering);
            });
        }
        return group + 1;
    }

    void put_process(const Owners::Process& process) {
        put_track(process_uuids + process.id, "", 0, [&](pbf_writer& descriptor) {
            pbf_writer own{descriptor, track_descriptor::process};
            own.add_int32(process_descriptor::pid, process.id);
            if (!process.name.empty()) add_text(own, process_descriptor::process_name, process.name);
        });
    }

    void put_descriptor(Layer layer) {
        const Track& track = track_of(layer.track);
        const Owners::Process* const process = process_of(track);
        const analysis::Thread* const thread = process != nullptr ? &timeline_->threads()[*track.thread] : nullptr;
        if (thread != nullptr && thread->id.value_or(0) != 0 && layer.index == 0 && !track.is_for_pairs) {
            return put_track(layer.uuid(), track.name, 0, [&](pbf_writer& descriptor) {
                pbf_writer own{descriptor, track_descriptor::thread};
                own.add_int32(thread_descriptor::pid, process->id);
                own.add_int32(thread_descriptor::tid, owners_.id_of(*thread, *process));
                add_text(own, thread_descriptor::thread_name, thread->name.empty() ? track.name : thread->name);
            });
        }
        const std::uint64_t parent = process != nullptr
                                         ? process_uuids + process->id
                                         : group_uuid(groups_by_kind[static_cast<std::size_t>(track.kind)]);
        put_track(layer.uuid(), name_of(layer), parent, [&](pbf_writer& descriptor) {
            descriptor.add_int32(track_descriptor::sibling_order_rank, static_cast<std::int32_t>(track.order));
        });
    }

    // The names belong to the schema or the timeline, or are literals.
    struct Names {
        analysis::FlatMap<std::string_view, std::uint64_t> ids;
        std::array<std::pair<std::string_view, std::uint64_t>, 1024>
            recent;  // by address, which spares a hash of the text
    };
    std::uint64_t intern(Names& names, Field list, std::string_view name) {
        auto& recent =
            names.recent[analysis::MixingHash{}(reinterpret_cast<std::uintptr_t>(name.data())) % names.recent.size()];
        if (recent.second != 0 && recent.first.data() == name.data() && recent.first.size() == name.size()) [[likely]]
            return recent.second;
        const auto [entry, is_new] = names.ids.try_emplace(name, names.ids.size() + 1);
        recent = {name, entry->second};
        if (is_new) {
            pbf_writer interned{new_names_};
            pbf_writer item{interned, list};
            item.add_uint64(interned_data::iid, entry->second);
            add_text(item, interned_data::name, name);
        }
        return entry->second;
    }

    void add_text(pbf_writer& message, Field field, std::string_view text) {
        const std::string_view valid = valid_text(text, scratch_);
        message.add_string(field, valid.data(), valid.size());
    }

    void add_name(pbf_writer& argument, std::string_view name) {
        argument.add_uint64(annotation::name_iid, intern(argument_names_, interned_data::annotation_names, name));
    }

    void add_remark(pbf_writer& event, std::string_view name, const char* text) {
        pbf_writer remark{event, track_event::debug_annotations};
        add_name(remark, name);
        remark.add_string(annotation::string_value, text);
    }

    void add_fields(pbf_writer& parent, Field list, const EventView& event) {
        add_members(parent, list, event.payload());
        if (event.common_context().size() + event.specific_context().size() == 0) return;
        pbf_writer context{parent, list};
        add_name(context, "context");
        for (const FieldView root : {event.common_context(), event.specific_context()})
            add_members(context, annotation::dict_entries, root);
    }

    void add_members(pbf_writer& parent, Field list, const FieldView& structure) {
        for (const FieldView member : structure) {
            const std::optional<FieldView> value = held_value(member);
            if (!value) continue;
            pbf_writer argument{parent, list};
            add_name(argument, member.name());
            add_value(argument, *value);
        }
    }

    void add_value(pbf_writer& argument, const FieldView& field) {
        const FieldClass& type = field.type();
        if (type.kind == FieldKind::string || (labels_ && type.mappings)) {
            const std::string_view text = cell_text(field, scratch_);
            return argument.add_string(annotation::string_value, text.data(), text.size());
        }
        if (type.kind >= FieldKind::structure && field.size() == 0)
            return argument.add_string(annotation::string_value, type.kind == FieldKind::array ? "[]" : "{}");
        switch (type.kind) {
            case FieldKind::boolean: return argument.add_bool(annotation::bool_value, field.as<bool>());
            case FieldKind::floating_point: return argument.add_double(annotation::double_value, field.as<double>());
            case FieldKind::structure: return add_members(argument, annotation::dict_entries, field);
            case FieldKind::blob: {
                const auto* bytes = reinterpret_cast<const unsigned char*>(field.bytes().data());
                return argument.add_string(annotation::string_value,
                                           fmt::format("{:02x}", fmt::join(bytes, bytes + field.bytes().size(), "")));
            }
            case FieldKind::array:
                for (const FieldView element : field) {
                    pbf_writer item{argument, annotation::array_values};
                    const std::optional<FieldView> value = held_value(element);
                    value ? add_value(item, *value) : item.add_string(annotation::string_value, "null");
                }
                return;
            default:
                if (type.length > 64) return argument.add_string(annotation::string_value, field.digits());
                if (type.kind == FieldKind::signed_integer)
                    return argument.add_int64(annotation::int_value, static_cast<std::int64_t>(field.bits()));
                argument.add_uint64(type.display_base == 16 ? annotation::pointer_value : annotation::uint_value,
                                    field.bits());
        }
    }

    Buffer& buffer_;
    std::vector<analysis::Pair> pairs_;
    bool labels_;
    unsigned jobs_;
    const Reader* reader_ = nullptr;
    std::optional<analysis::Timeline> timeline_;
    std::optional<analysis::Message> departure_;  // that the current event sends
    std::vector<analysis::Message> arrivals_;     // those that it has let be matched
    Int128 origin_ns_ = 0;
    std::uint64_t now_ = 0, events_without_time_ = 0, backward_messages_ = 0;
    bool has_time_ = true, has_told_of_no_time_ = false, is_finishing_ = false;

    std::vector<WrittenTrack> written_;  // by id
    std::array<bool, std::size(group_names)> is_group_described_{};
    std::vector<bool> is_counter_described_;
    Owners owners_;
    std::uint64_t next_flow_id_ = first_flow_id;
    Names event_names_, argument_names_;
    MessageBytes bytes_, new_names_;
    std::string scratch_;
};

}  // namespace

std::unique_ptr<Format> make_perfetto_format(Buffer& buffer, std::vector<analysis::Pair> pairs, bool labels,
                                             unsigned jobs) {
    return std::make_unique<PerfettoFormat>(buffer, std::move(pairs), labels, jobs);
}

}  // namespace weft::output
