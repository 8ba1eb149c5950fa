#include "inspect/portability.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <map>
#include <system_error>

#include "inspect/describe.hpp"
#include "reader/pass.hpp"
#include "schema/query.hpp"

namespace weft::inspect {
namespace {

namespace fs = std::filesystem;
using metadata::Form;

constexpr std::string_view compass = "Trace Compass", all_readers = "All four", babeltraces = "Babeltrace",
                           old_babeltrace = "Babeltrace 1.5", babeltrace_2 = "Babeltrace 2.0 and 2.1",
                           compass_and_old = "Trace Compass, Babeltrace 1.5";

struct Rule {
    std::string_view readers, text;
};

constexpr std::pair<bool Form::*, Rule> form_rules[] = {
    {&Form::byte_order_mark, {all_readers, "refuse metadata with a byte order mark"}},
    {&Form::trailing_nuls, {babeltraces, "refuses NUL bytes after the metadata"}},
    {&Form::lacks_signature,
     {"Trace Compass, Babeltrace 2.0", "do not take metadata without its opening comment for CTF"}},
    {&Form::clock_lacks_frequency, {"Babeltrace 2.0", "crashes on a clock without `freq`"}},
    {&Form::clock_frequency_after_offset, {compass, "shows nonsense times when `freq` comes after `offset_s`"}},
    {&Form::clock_in_hexadecimal, {compass, "refuses hexadecimal numbers in a clock block"}},
    {&Form::clock_offset_negative,
     {all_readers,
      "mishandle a negative clock offset: Trace Compass drops its sign, 1.5 refuses it, and 2.x take only `offset_s`"}},
    {&Form::clock_offset_partial, {compass, "ignores a clock's offset unless it has both `seconds` and `cycles`"}},
    {&Form::dotted_length,
     {compass, "refuses a sequence whose length is a dotted path; use an earlier member of the same structure"}},
    {&Form::outer_length, {old_babeltrace, "refuses a sequence whose length is in an outer structure"}},
    {&Form::escaped_special_name,
     {old_babeltrace, "does not know `_packet_size`, `_timestamp` and the like; keep the standard names bare"}},
    {&Form::underscore_clash, {babeltrace_2, "refuse fields that differ only by a leading underscore"}},
};

constexpr std::pair<Cause, Rule> cause_rules[] = {
    {Cause::stray_file,
     {babeltraces, "refuses a trace with a visible file that is no stream; start its name with a dot"}},
    {Cause::blank_bytes,
     {all_readers, "fail on blank bytes, or take them for events; Babeltrace 2.1 may never finish"}},
    {Cause::foreign_bytes, {all_readers, "stop at bytes that are no packet"}},
    {Cause::cut_packet,
     {all_readers, "lose a packet that is cut, even in its padding, and Babeltrace 2 the whole trace"}},
    {Cause::packet_lengths, {all_readers, "stop at a packet with wrong sizes"}},
    {Cause::unknown_event, {all_readers, "stop at an undeclared event id"}},
    {Cause::undecodable_event, {all_readers, "stop at an event that cannot be decoded"}},
    {Cause::unclosed_packet, {"Babeltrace 2.0", "fails on a packet that was never closed"}},
    {Cause::time_goes_back, {"Babeltrace 2.0", "fails where time goes back"}},
    {Cause::misplaced_packet, {"Babeltrace 2.0", "fails on packets that are out of order"}},
    {Cause::overlapping_packets, {"Babeltrace 2.0", "fails on packets whose times overlap"}},
    {Cause::event_outside_packet,
     {"Trace Compass, Babeltrace 2.0", "trust a packet's times: one skips events after a seek, the other may fail"}},
    {Cause::mixed_streams, {babeltrace_2, "take all the packets of a file for one stream"}},
    {Cause::shared_stream_id,
     {babeltrace_2, "mishandle files that share a stream id and overlap: 2.0 fails, 2.1 prints them out of order"}},
    {Cause::unrelated_clocks, {babeltrace_2, "refuse to merge streams whose clocks are unrelated"}},
};

class Judge {
public:
    Judge(Reader& reader, const Census& census) : reader_(reader), catalog_(catalog_of(reader)), census_(census) {}

    std::vector<Finding> judge() {
        for (const Problem& problem : reader_.problems()) {
            for (const auto& [cause, rule] : cause_rules) find(problem.cause == cause, rule, problem.file);
            find(problem.cause == Cause::metadata && problem.severity != Severity::warning,
                 {all_readers, "may refuse metadata that breaks the specification"}, problem.file);
        }
        std::size_t files = 0;
        for (const reader::Catalog::Trace& trace : catalog_.traces) {
            judge_schema(trace);
            for (const reader::TraceFolder* folder : trace.folders) files += folder->files.size();
        }
        find(files > 1000,
             {all_readers, "keep every stream file open, and fail unless `ulimit -n` is above their number"},
             count_of(files, "file"));
        for (const reader::Lane& lane : catalog_.lanes) judge_packets(lane);
        judge_index_files();
        catalog_.visit_event_classes([&](const reader::StreamPlan& /*stream*/, const detail::EventLayout& layout) {
            find(census_.has_non_ascii_string[layout.index],
                 {compass,
                  "reads null-terminated strings as Latin-1; a sequence of UTF-8 characters is right everywhere"},
                 fmt::format("event `{}`", layout.event_class->name));
        });

        std::vector<Finding> findings;
        for (const auto& [rule, place, others] : found_) {
            findings.push_back(
                {std::string{rule.readers},
                 fmt::format("{} ({}{})", rule.text, place, others != 0 ? fmt::format(" and {} more", others) : "")});
        }
        return findings;
    }

private:
    struct Found {
        Rule rule;
        std::string place;
        std::size_t others = 0;
    };

    void find(bool is_broken, Rule rule, const std::string& place) {
        if (!is_broken) return;
        const auto known = std::ranges::find(found_, rule.text, [](const Found& found) { return found.rule.text; });
        if (known == found_.end()) {
            found_.push_back({rule, place});
        } else if (known->place != place) {
            ++known->others;
        }
    }

    void judge_schema(const reader::Catalog::Trace& trace) {
        const Schema& schema = trace.plan->schema();
        const std::string& file = trace.metadata_path;
        is_ctf2_ = schema.version == CtfVersion::ctf2;
        for (const auto& [flag, rule] : form_rules) find(trace.form.*flag, rule, file);
        find(is_ctf2_, {"Babeltrace 1.5 and 2.0", "cannot read CTF 2"}, file);
        find(is_ctf2_ && trace.form.packetized, {"Trace Compass, Babeltrace 2.1", "refuse CTF 2 metadata in packets"},
             file);
        find(is_ctf2_ && schema.streams.size() > 1,
             {compass, "tells CTF 2 stream classes apart only if the JSON of each holds the text `id:`"}, file);
        find(schema.clocks.size() > 1,
             {compass_and_old, "take only one clock: the first ignores rates and offsets, the second refuses"}, file);
        for (const ClockClass& clock : schema.clocks) {
            const std::string place = fmt::format("clock `{}`", clock.id);
            const bool has_epoch_offset = clock.offset_seconds > 100'000'000;
            find(has_epoch_offset && clock.frequency_hz != detail::Timeline::gigahertz,
                 {compass, "rounds times to 256 ns when a clock has an epoch offset and does not run at 1 GHz"}, place);
            find(has_epoch_offset && clock.frequency_hz >= 1'000'000'000'000,
                 {compass, "shows negative times for a terahertz clock with an epoch offset"}, place);
            find(clock.frequency_hz > detail::Timeline::gigahertz,
                 {babeltrace_2, "ignore the order of events within a nanosecond"}, place);
        }
        judge_root(schema.packet_header, "the packet header");
        for (const StreamClass& stream : schema.streams) judge_stream_class(stream, trace.form);
        suggest_one_stream_class(schema);
    }

    void judge_stream_class(const StreamClass& stream, const Form& form) {
        const std::string place = fmt::format("stream class {}", stream.id);
        find(stream.clock && find_role(stream.packet_context, Role::timestamp) == nullptr,
             {"Babeltrace 2.1", "aborts on a stream that has a clock but no `timestamp_begin`"}, place);
        const FieldClass* total = find_role(stream.packet_context, Role::packet_total_length);
        find(total != nullptr && total->extent != Extent::fixed,
             {"Babeltrace 2.1", "aborts on a packet length of variable length"}, place);
        if (!is_ctf2_ && stream.event_header) judge_event_header(*stream.event_header, place);
        judge_root(stream.packet_context, "the packet context");
        judge_root(stream.event_header, "the event header");
        judge_root(stream.common_context, "the common context");
        for (const EventClass& event : stream.events) {
            const std::string name = fmt::format("event `{}`", event.name);
            const bool is_ascii = std::ranges::none_of(event.name, [](char c) { return (c & 0x80) != 0; });
            find(!is_ctf2_ && (event.name.find('"') != std::string::npos || (form.packetized && !is_ascii)),
                 {compass, "garbles event names with quotes, or with non-ASCII text in packetized metadata"}, name);
            find(event.id > 10'000'000,
                 {old_babeltrace, "keeps a table as large as the highest event id; keep ids small and dense"}, name);
            find(!is_ctf2_ && refers_within(event.specific_context, Scope::specific_context),
                 {babeltrace_2, "crash on a length or a selector that an event's own context finds within itself"},
                 name);
            judge_root(event.specific_context, name);
            judge_root(event.payload, name);
        }
    }

    void judge_event_header(const FieldClass& type, const std::string& place) {
        for (const Member& member : type.members) {
            find(member.type.roles.has(Role::timestamp) && member.name != "timestamp",
                 {compass_and_old, "show no times unless the header's field is named `timestamp`"}, place);
            find(member.type.kind == FieldKind::variant && member.name != "v",
                 {compass_and_old, "look into an event header's variant only if it is named `v`"}, place);
            judge_event_header(member.type, place);
        }
    }

    void judge_root(const std::optional<FieldClass>& root, const std::string& owner) {
        if (!root) return;
        for (const Member& member : root->members)
            judge_field(member.type, fmt::format("`{}` in {}", member.name, owner));
    }

    void judge_field(const FieldClass& type, const std::string& place) {
        const bool is_real = type.kind == FieldKind::floating_point;
        const bool is_empty = type.extent == Extent::fixed && type.length == 0;
        const auto reaches_highest = [](const Mapping& mapping) {
            return std::ranges::any_of(mapping.ranges, [](Range range) { return range.high == ~std::uint64_t{0}; });
        };
        find(is_fixed_number(type) && (type.length > 64 || (is_real && type.length == 16)),
             {all_readers, "take only integers of up to 64 bits, and reals of 32 or 64"}, place);
        find(is_real,
             {compass, "keeps about 7 digits of a real, shows 0.0 as a tiny number, and misreads infinity and NaN"},
             place);
        find(!is_ctf2_ && is_integer(type) && type.alignment_bits >= 8 && type.length % 8 == 0 && type.length < 64 &&
                 !std::has_single_bit(type.length),
             {old_babeltrace, "aborts on a byte-aligned integer of an odd width; give it `align = 1`"}, place);
        find(is_integer(type) && type.mappings && std::ranges::any_of(*type.mappings, reaches_highest),
             {compass, "refuses an enumeration with the value 2^64-1"}, place);
        find(!is_ctf2_ && is_empty && (type.kind == FieldKind::array || type.kind == FieldKind::string),
             {compass, "refuses an array of length 0"}, place);
        find(is_empty && type.kind == FieldKind::blob, {"Babeltrace 2.1", "aborts on a BLOB of length 0"}, place);
        find(type.kind == FieldKind::optional || type.kind == FieldKind::bit_array,
             {compass, "refuses optionals, bit arrays and bit maps"}, place);
        find(type.kind == FieldKind::boolean, {compass, "shows a boolean as an unsupported type"}, place);
        find(type.encoding != Encoding::utf8,
             {compass, "misreads UTF-16 and UTF-32 strings, and the fields after them"}, place);
        for (const Member& member : type.members) judge_field(member.type, place);
    }

    // Each copy makes the metadata longer, and hides from readers that the events are the same.
    void suggest_one_stream_class(const Schema& schema) {
        std::map<std::string, std::vector<const StreamClass*>> by_outline;
        for (const StreamClass& stream : schema.streams) {
            std::string outline;
            for (const auto* root : {&stream.packet_context, &stream.event_header, &stream.common_context})
                outline += *root ? type_text(**root) : "-";
            for (const EventClass& event : stream.events) outline += event.name + '\n';
            by_outline[outline].push_back(&stream);
        }
        for (const auto& [outline, streams] : by_outline) {
            const auto copies = std::ranges::count_if(streams, [first = streams[0]](const StreamClass* other) {
                return same_layout(*first, *other) &&
                       std::ranges::equal(first->events, other->events,
                                          [](const auto& a, const auto& b) { return same_class(a, b); });
            });
            find(copies > 1 && !tracer_name(schema).starts_with("lttng"),
                 {"Suggestion",
                  "declare identical stream classes once, and tell their streams apart by `stream_instance_id` or "
                  "`cpu_id`"},
                 fmt::format("{} are like stream class {}", copies, streams[0]->id));
        }
    }

    void judge_packets(const reader::Lane& lane) {
        reader::HeadReader heads{*lane.trace};
        reader::Window window{pass_of(reader_).files(), reader::usual_head_bytes};
        bool seen_events = false, in_empty_stretch = false;
        for (const reader::PacketRun& run : lane.runs) {
            if (run.is_ordinary && !in_empty_stretch) {
                seen_events = true;
                continue;
            }
            const std::string& file = run.file->path;
            heads.visit(
                window, *run.file, run.first.offset_bytes, run.last.offset_bytes,
                [&](const reader::PacketHead& head, std::uint64_t offset) {
                    const bool is_empty = head.content_bits == head.head_bits;
                    find(in_empty_stretch && !is_empty,
                         {compass, "silently drops the rest of a stream after an empty packet"}, file);
                    in_empty_stretch = seen_events && is_empty;
                    seen_events = seen_events || !is_empty;
                    find(head.head_bytes() > 4096,
                         {compass, "cannot read a packet header and context of more than 4096 bytes"}, file);
                    find(offset != 0 && !head.roles.has(Role::packet_total_length),
                         {old_babeltrace, "silently stops after the first packet unless there is a `packet_size`"},
                         file);
                    return true;
                });
        }
        const Census::Stream& counted = census_.streams[lane.stream_index];
        find(counted.timeline != nullptr && counted.highest_cycles >> 63 != 0,
             {compass, "shows negative times for clock values from 2^63 up"}, lane.runs.front().file->path);
    }

    // Weft never reads these, but the others trust them.
    void judge_index_files() {
        constexpr std::uint64_t header_bytes = 16, short_entry_bytes = 56, long_entry_bytes = 72;
        for (const StreamInfo& stream : catalog_.streams) {
            if (stream.files.size() != 1 || stream.trace->folders.size() != 1) continue;
            const std::optional<reader::File> index = catalog_.traces[catalog_.trace_index_of(stream)].folders[0]->find(
                "index/" + fs::path{stream.files[0]}.filename().string() + ".idx");
            if (!index) continue;
            find(index->size != header_bytes + stream.packets * short_entry_bytes &&
                     index->size != header_bytes + stream.packets * long_entry_bytes,
                 {compass_and_old, "lose events or fail when an index file does not match its stream; delete it"},
                 index->path);
        }
    }

    Reader& reader_;
    const reader::Catalog& catalog_;
    const Census& census_;
    std::vector<Found> found_;
    bool is_ctf2_ = false;  // of the schema being judged
};

}  // namespace

std::vector<Finding> judge_portability(Reader& reader, const Census& census) { return Judge{reader, census}.judge(); }

}  // namespace weft::inspect
