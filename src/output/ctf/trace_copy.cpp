#include "output/ctf/trace_copy.hpp"

#include <fmt/core.h>
#include <weft/core.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "metadata/metadata.hpp"
#include "output/files/names.hpp"
#include "reader/pass.hpp"
#include "schema/entries.hpp"
#include "schema/printer.hpp"
#include "schema/query.hpp"
#include "schema/uuid.hpp"

namespace weft::output::ctf {
namespace {

// All open packets together.
constexpr std::size_t all_packets_bytes = 32 << 20, least_packet_bytes = 4 << 10, most_packet_bytes = 256 << 10;

}  // namespace

// A class can come to have two forms, one for ASCII text and one for the rest.
TraceCopy::TraceCopy(const Reader& reader, Folder& folder, Plan plan)
    : reader_(reader),
      folder_(folder),
      plan_(std::move(plan)),
      id_bytes_(2 * reader.event_class_count() <= 0xFFFF ? 2 : 4),
      schema_{.version = plan_.dialect.version, .uuid = random_uuid()},
      streams_(reader.streams().size()) {
    if (!plan_.streams.empty()) schema_.identity = reader.streams()[plan_.streams.front()].trace->schema->identity;
    schema_.identity.uid = format_uuid(*schema_.uuid);
    place_streams();
    for (const auto& entry : lowered_) header_counts_ = std::max(header_counts_, entry.second.packet_header_counts);
    schema_.packet_header = packet_header(
        header_counts_, std::ranges::any_of(plan_.marks, [](const auto& entry) { return entry.second.has_flags(); }));
    merge_environments();
}

// Readers order equal times by stream class and then by stream id, so both ascend here as the original streams do. A
// stream keeps its id unless that would take a second stream class just like the one before.
void TraceCopy::place_streams() {
    const StreamInfo* previous = nullptr;
    std::uint64_t previous_id = 0;
    for (const std::size_t index : plan_.streams) {
        const StreamInfo& original = reader_.streams()[index];
        const auto [entry, is_new] = lowered_.try_emplace(original.stream_class);
        LoweredStream& lowered = entry->second;
        if (is_new)
            lowered = lower(*original.stream_class, plan_.dialect, original.clock != nullptr || plan_.gives_all_a_time,
                            id_bytes_);

        const bool may_renumber = previous != nullptr && previous_id != ~std::uint64_t{0} &&
                                  (previous->trace != original.trace || plan_.dialect.avoids_trace_compass_faults);
        const bool joins = previous != nullptr && same_layout(schema_.streams.back(), lowered.type) &&
                           (original.id > previous_id || may_renumber);
        const std::size_t class_id = joins ? schema_.streams.size() - 1 : add_class(lowered.type);
        previous_id = joins ? std::max(original.id, previous_id + 1) : original.id;
        previous = &original;
        used_ids_.insert(previous_id);

        Placement& placement = placements_[{original.stream_class, class_id}];
        if (placement.lowered == nullptr) {
            placement = {&lowered, class_id};
            for (const LoweredStream::Event& event : lowered.events)
                placement.event_ids.push_back({event_id(class_id, event.usual.type)});
        }
        streams_[index] = {
            &placement, previous_id,
            unused_name(portable_file_name(std::filesystem::path{original.files.front()}.filename().native()))};
    }
    if (schema_.streams.empty()) add_class(lower({}, plan_.dialect, false, id_bytes_).type);
}

// Where the origins disagree, each one's value is kept under a name with its number.
void TraceCopy::merge_environments() {
    const reader::Origins& origins = catalog_of(reader_).origins;
    std::vector<std::vector<const EnvironmentEntry*>> environments;
    for (const std::size_t index : plan_.streams) {
        if (!origin_numbers_.try_emplace(origins.by_stream[index], origin_numbers_.size() + 1).second) continue;
        const reader::Origin& origin = origins.all[origins.by_stream[index]];
        std::vector<const EnvironmentEntry*>& environment = environments.emplace_back();
        std::set<std::string_view> own_names;
        for (const EnvironmentEntry& entry : origin.own_environment)
            own_names.insert(environment.emplace_back(&entry)->name);
        for (const EnvironmentEntry& entry : *origin.common_environment) {
            if (!own_names.contains(entry.name)) environment.push_back(&entry);
        }
    }
    std::map<std::string_view, const EnvironmentEntry*> firsts;
    std::set<std::string_view> disputed;
    for (const auto& environment : environments) {
        for (const EnvironmentEntry* entry : environment) {
            if (firsts.emplace(entry->name, entry).first->second->value != entry->value) disputed.insert(entry->name);
        }
    }
    std::set<std::string> kept;
    for (std::size_t i = 0; i < environments.size(); ++i) {
        for (const EnvironmentEntry* original : environments[i]) {
            EnvironmentEntry entry = *original;
            // A copy's times are corrected already.
            if (entry.name.starts_with(clock_entry_prefix)) continue;
            if (disputed.contains(entry.name)) entry.name = reader::origin_value_entry(i + 1, entry.name);
            if (kept.insert(entry.name).second) schema_.environment.push_back(std::move(entry));
        }
        // An origin must not pass for one of another's tracer or host, just because it names none.
        for (const std::string_view name : {"tracer_name", "hostname"}) {
            const auto is_named = [&](const EnvironmentEntry* entry) { return entry->name == name; };
            const std::string own_name = reader::origin_value_entry(i + 1, name);
            if (firsts.contains(name) && !disputed.contains(name) && std::ranges::none_of(environments[i], is_named) &&
                kept.insert(own_name).second)
                schema_.environment.push_back({own_name, std::string{}});
        }
    }
}

// So that the ranks of two jobs, or the CPUs of two hosts, stay apart.
void TraceCopy::list_origins() {
    if (origin_numbers_.size() < 2) return;
    std::vector<std::set<std::pair<std::uint64_t, std::uint64_t>>> ids(origin_numbers_.size());
    for (const std::size_t index : plan_.streams) {
        const std::size_t number = origin_numbers_[catalog_of(reader_).origins.by_stream[index]];
        for (const StreamFile* file : streams_[index].files)
            ids[number - 1].emplace(file->identity().class_id, file->identity().id);
    }
    for (std::size_t i = 0; i < ids.size(); ++i) {
        std::string list;
        for (auto next = ids[i].begin(); next != ids[i].end();) {
            const auto [class_id, first] = *next;
            std::uint64_t last = first;
            while (++next != ids[i].end() && *next == std::pair{class_id, last + 1}) ++last;
            list += fmt::format("{}{}:{}-{}", list.empty() ? "" : " ", class_id, first, last);
        }
        schema_.environment.push_back({reader::origin_streams_entry(i + 1), list});
    }
}

std::size_t TraceCopy::add_class(const StreamClass& type) {
    if (type.clock) schema_.clocks = {plan_.clock->type()};
    schema_.streams.push_back(type);
    return schema_.streams.back().id = schema_.streams.size() - 1;
}

std::uint64_t TraceCopy::event_id(std::size_t class_id, const EventClass& type) {
    // Traces that are merged have a few classes of one name. More than this are not searched for a twin.
    constexpr std::size_t most_compared = 64;
    std::vector<EventClass>& events = schema_.streams[class_id].events;
    std::vector<std::uint64_t>& namesakes = ids_by_name_[{class_id, type.name}];
    for (const std::uint64_t id : namesakes) {
        const EventClass& other = events[id];
        if (other.log_level == type.log_level && other.emf_uri == type.emf_uri &&
            same_class(other.payload, type.payload) && same_class(other.specific_context, type.specific_context)) {
            return id;
        }
    }
    if (namesakes.size() < most_compared) namesakes.push_back(events.size());
    events.push_back(type);
    return events.back().id = events.size() - 1;
}

std::string TraceCopy::unused_name(const std::string& wanted) {
    std::string name = wanted;
    while (!names_.insert(without_case(name)).second)
        name = fmt::format("{}-{}", wanted, ++repeats_[without_case(wanted)] + 1);
    return name;
}

StreamFile& TraceCopy::add_file(const std::string& name, std::size_t class_id, std::uint64_t id,
                                std::size_t packet_bytes) {
    const StreamFile::Identity identity{*schema_.uuid, class_id, id, schema_.streams[class_id].clock.has_value(),
                                        header_counts_ * count_bytes};
    const std::lock_guard lock{files_mutex_};
    return files_.emplace_back(
        [this, path = plan_.subfolder + name](std::string_view bytes) { folder_.append(path, bytes); }, identity,
        packet_bytes);
}

// For one more file, while all the others may be open too.
std::size_t TraceCopy::shared_packet_bytes() const {
    return std::clamp(all_packets_bytes / (2 * streams_.size() + split_count_ + 1), least_packet_bytes,
                      most_packet_bytes);
}

StreamFile& TraceCopy::add_first_file(std::size_t stream_index, std::size_t class_id) {
    Stream& stream = streams_[stream_index];
    StreamFile& file = *stream.files.emplace_back(
        &add_file(stream.name, class_id, stream.id, plan_.goes_by_stream ? most_packet_bytes : shared_packet_bytes()));
    const Marks& marks = plan_.marks.at(stream_index);
    if (marks.starts_run) file.add_flags(WEFT_PACKET_STARTS_RUN);
    if (marks.lacks_start) file.skip_first_packet();
    if (marks.begin_cycles) file.begin_next_packet_at(*marks.begin_cycles);
    return file;
}

std::uint64_t TraceCopy::unused_id() {
    std::uint64_t id = used_ids_.empty() ? 0 : *used_ids_.rbegin() + 1;
    while (!used_ids_.insert(id).second) ++id;
    return id;
}

// The files of a stream stay in the order of their last times, the latest first, and the first that fits is taken. That
// makes as few as there can be.
StreamFile& TraceCopy::file_for(Stream& stream, const EventView& event, std::uint64_t cycles) {
    const auto fits =
        std::ranges::partition_point(stream.files, [&](const StreamFile* file) { return file->cycles() > cycles; });
    if (fits != stream.files.end()) [[likely]]
        return **fits;
    const std::size_t class_id = stream.placement->class_id;
    if (stream.files.empty()) return add_first_file(event.stream_index(), class_id);
    if (stream.files.size() > most_splits) {
        throw std::runtime_error{
            fmt::format("{}: byte {}: time goes back so often that the stream would become over {} streams",
                        event.file(), event.offset_bytes(), most_splits)};
    }
    ++split_count_;
    return *stream.files.emplace_back(
        &add_file(unused_name(stream.name), class_id, unused_id(), shared_packet_bytes()));
}

void TraceCopy::take_context(Stream& stream, const detail::PacketState& packet) {
    stream.packet_serial = packet.serial;
    stream.context.assign(header_counts_ * count_bytes, '\0');
    EventView in_packet;
    in_packet.state().packet = &packet;
    Encoder{stream.context, 0}.encode(stream.placement->lowered->packet_context, in_packet.packet_context());
}

// The packets on either side keep their times, so that the loss covers the same time as in the original.
void TraceCopy::add_gap(StreamFile& file, const reader::Gap& gap, std::uint64_t next_cycles) const {
    const auto bound = [&](std::optional<std::uint64_t> own_cycles) {
        return file.has_packets() && !gap.is_damage ? plan_.clock->packet_cycles(*gap.lane, own_cycles) : std::nullopt;
    };
    if (gap.discarded_events != 0 && reader::discards_after_packets(schema_)) {
        file.discard(gap.discarded_events);
        file.end_packet(file.has_packets() ? next_cycles : 0);
    } else {
        file.end_packet(std::min(bound(gap.since_cycles).value_or(0), next_cycles));
        file.discard(gap.discarded_events);
    }
    file.skip_packets(gap.lost_packets);
    if (const std::optional<std::uint64_t> until = bound(gap.until_cycles)) file.begin_next_packet_at(*until);
}

void TraceCopy::write(const EventView& event, std::uint64_t cycles, const reader::Gap& gap) {
    Stream& stream = streams_[event.stream_index()];
    StreamFile& file = file_for(stream, event, cycles);
    if (stream.packet_serial != event.state().packet->serial) take_context(stream, *event.state().packet);
    if (gap) add_gap(file, gap, cycles);
    append(file, stream, event, cycles);
}

// A reader gives such events to the visible stream that has the same ids, so there must be one.
void TraceCopy::write_earlier(const EventView& event, std::uint64_t cycles) {
    Stream& stream = streams_[event.stream_index()];
    if (stream.files.empty()) write_empty(*event.state().packet);
    if (stream.earlier == nullptr) {
        stream.earlier = &add_file(fmt::format("{}/{}", reader::earlier_events_folder, stream.name),
                                   stream.placement->class_id, stream.id, shared_packet_bytes());
        ++earlier_count_;
    }
    take_context(stream, *event.state().packet);
    append(*stream.earlier, stream, event, std::max(cycles, stream.earlier->cycles()));
}

void TraceCopy::append(StreamFile& file, const Stream& stream, const EventView& event, std::uint64_t cycles) {
    Placement& placement = *stream.placement;
    const LoweredStream& lowered = *placement.lowered;
    file.set_context(stream.context);
    std::string& packet = file.packet_for(cycles);
    const std::size_t start = packet.size();
    packet.append(lowered.header_bytes, '\0');
    if (lowered.type.clock) set_number(&packet[start + id_bytes_], cycles, sizeof cycles);
    Encoder{packet, start}.encode(lowered.common_context, event.common_context());
    const std::size_t own_start = packet.size();
    const auto encode_as = [&](const LoweredEvent& form, std::optional<std::uint64_t>& id) {
        if (!id) id = event_id(placement.class_id, form.type);
        packet.resize(own_start);
        set_number(&packet[start], *id, id_bytes_);
        Encoder encoder{packet, start};
        encoder.encode(form.specific_context, event.specific_context());
        encoder.encode(form.payload, event.payload());
        return encoder.wrote_non_ascii();
    };
    const auto index = static_cast<std::size_t>(&event.event_class() - event.stream().stream_class->events.data());
    const LoweredStream::Event& forms = lowered.events[index];
    if (encode_as(forms.usual, placement.event_ids[index].usual) && forms.for_non_ascii)
        encode_as(*forms.for_non_ascii, placement.event_ids[index].for_non_ascii);
}

void TraceCopy::write_empty(const detail::PacketState& packet) {
    Stream& stream = streams_[packet.stream_index];
    take_context(stream, packet);
    StreamFile& file = add_first_file(packet.stream_index, stream.placement->class_id);
    file.set_context(stream.context);
    file.packet_for(plan_.marks[packet.stream_index].begin_cycles.value_or(0));
}

TraceCopy::AddedStream TraceCopy::add_stream(const std::string& name, const StreamClass& type) {
    const LoweredStream lowered = lower(type, plan_.dialect, true, id_bytes_);
    const std::size_t class_id = add_class(lowered.type);
    for (const LoweredStream::Event& event : lowered.events) event_id(class_id, event.usual.type);
    return {&add_file(unused_name(name), class_id, unused_id(), shared_packet_bytes()), id_bytes_};
}

// `gap` follows the stream's last event.
void TraceCopy::finish_stream(std::size_t stream_index, const reader::Gap& gap) {
    Stream& stream = streams_[stream_index];
    const Marks& marks = plan_.marks.at(stream_index);
    if (std::exchange(stream.is_finished, true) || (stream.files.empty() && !marks.may_lack_end)) return;
    if (stream.files.empty()) {
        // There is no context to copy, so the packet that bears the flag is of a class that has none.
        if (!empty_class_id_) empty_class_id_ = add_class(lower({}, plan_.dialect, true, id_bytes_).type);
        StreamFile& file =
            *stream.files.emplace_back(&add_file(stream.name, *empty_class_id_, stream.id, least_packet_bytes));
        file.set_context(std::string(header_counts_ * count_bytes, '\0'));
        file.packet_for(marks.end_cycles.value_or(0));
    }
    StreamFile& file = *stream.files.front();
    const std::uint64_t end_cycles = std::max(marks.end_cycles.value_or(0), file.cycles());
    if (gap.lost_packets != 0) {
        add_gap(file, gap, end_cycles);
        file.packet_for(end_cycles);
    } else {
        // Trace Compass ignores an empty last packet, so the open one tells of these.
        file.discard(gap.discarded_events);
    }
    if (marks.may_lack_end) file.add_flags(WEFT_PACKET_UNFINISHED);
    file.finish(end_cycles);
}

void TraceCopy::finish(reader::GapWatch& gaps) {
    for (const std::size_t index : plan_.streams) finish_stream(index, gaps.at_end(index));
    for (StreamFile& file : files_) file.finish();
    list_origins();
    write_metadata();
}

// Named types are spelled out at each use, which can take a schema past the limits that its original was within.
void TraceCopy::write_metadata() {
    const std::string text = printer_for(schema_.version).schema(schema_);
    for (const Problem& problem : metadata::parse(text, "metadata").problems) {
        if (is_error(problem))
            throw std::runtime_error{"the copy's metadata could not be read back: " + problem.message};
    }
    folder_.append(plan_.subfolder + "metadata", text);
}

}  // namespace weft::output::ctf
