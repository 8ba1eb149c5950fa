#include "reader/sample_trace.hpp"

#include <fmt/format.h>

#include <sstream>

#include "support/text.hpp"

namespace weft::test {

Bytes& Bytes::raw(std::string_view bytes) {
    bytes_ += bytes;
    return *this;
}

Bytes& Bytes::number(std::uint64_t value, int size) {
    for (int i = 0; i < size; ++i) bytes_ += static_cast<char>(value >> 8 * i);
    return *this;
}

std::string from_hex(std::string_view digits) {
    std::istringstream words{std::string{digits}};
    std::string bytes;
    for (unsigned byte = 0; words >> std::hex >> byte;) bytes += static_cast<char>(byte);
    return bytes;
}

// One line, so that what follows is on line 2.
const std::string tsdl_types =
    "/* CTF 1.8 */ typealias integer { size = 8; } := u8; typealias integer { size = 16; } := u16; "
    "typealias integer { size = 32; } := u32; typealias integer { size = 64; } := u64; "
    "typealias integer { size = 8; signed = true; } := i8; typealias integer { size = 32; signed = true; } := i32; "
    "typealias integer { size = 8; encoding = UTF8; } := letter; ";
const std::string tsdl_prelude = tsdl_types + "trace { major = 1; minor = 8; byte_order = le; };\n";

std::string tsdl_with_fields(std::string_view members) {
    return fmt::format("{}event {{ name = e; fields := struct {{\n{}\n}}; }};\n", tsdl_prelude, members);
}

std::string ctf2_with_fields(std::string_view members, std::string_view fragments) {
    return fmt::format(
        "\x1E"
        R"({{"type":"preamble","version":2}})"
        "\x1E"
        R"({{"type":"field-class-alias","name":"u8","field-class":)"
        R"({{"type":"fixed-length-unsigned-integer","length":8,"byte-order":"little-endian"}}}}{})"
        "\x1E"
        R"({{"type":"data-stream-class"}})"
        "\x1E"
        R"({{"type":"event-record-class","name":"e","payload-field-class":{{"type":"structure","member-classes":)"
        "\n{}}}}}\n",
        fragments, members);
}

std::string usual_metadata(std::string_view clock, std::string_view environment) {
    return tsdl_types + fmt::format(R"(
trace {{
    major = 1; minor = 8; byte_order = le; uuid = "41414141-4141-4141-4141-414141414141";
    packet.header := struct {{ u32 magic; u8 uuid[16]; u32 stream_id; u64 stream_instance_id; }};
}};
env {{ {} }};
clock {{ name = main; {} }};
typealias integer {{ size = 64; map = clock.main.value; }} := stamp;
stream {{
    id = 0;
    packet.context := struct {{
        stamp timestamp_begin; stamp timestamp_end; u64 content_size; u64 packet_size;
        u64 packet_seq_num; u64 events_discarded; u32 cpu_id;
    }};
    event.header := struct {{ u16 id; stamp timestamp; }};
}};
event {{ name = tick; id = 0; stream_id = 0; loglevel = 4; fields := struct {{ u32 _n; string _text; }}; }};
event {{ name = tock; id = 1; stream_id = 0; model.emf.uri = "urn:tock"; fields := struct {{ u32 _n; string _text; }}; }};
)",
                                    environment, clock);
}

UsualPacket::operator std::string() const {
    Bytes body;
    for (const UsualEvent& event : events) body.u16(event.id).u64(event.time).u32(event.n).text(event.text);
    const std::string content = body;
    const std::size_t used = head_bytes + content.size(), total = std::max(size, used);
    const std::uint64_t begin = events.empty() ? 100 * sequence : events.front().time;
    std::string packet = Bytes{}
                             .u32(0xC1FC1FC1)
                             .raw("AAAAAAAAAAAAAAAA")
                             .u32(0)
                             .u64(stream)
                             .u64(begin)
                             .u64(events.empty() ? begin : events.back().time)
                             .u64(8 * used)
                             .u64(8 * total)
                             .u64(sequence)
                             .u64(discarded)
                             .u32(stream)
                             .raw(content);
    packet.resize(total);
    return packet;
}

UsualPacket usual_packet(std::uint64_t stream, std::uint64_t sequence) {
    UsualPacket packet{stream, sequence};
    for (std::uint64_t i = 0; i < 4; ++i) {
        const std::uint64_t n = 100 * sequence + 10 * i + stream;
        packet.events.push_back({n, static_cast<std::uint32_t>(n), static_cast<std::uint16_t>(i % 2)});
    }
    return packet;
}

std::string usual_stream(std::uint64_t stream, std::uint64_t count) {
    std::string bytes;
    for (std::uint64_t sequence = 0; sequence < count; ++sequence) bytes += usual_packet(stream, sequence);
    return bytes;
}

std::string overwritten(std::string bytes, std::size_t offset, const std::string& with) {
    return bytes.replace(offset, with.size(), with);
}

Files manual_traces() {
    std::string metadata = usual_metadata("freq = 1000000000; offset_s = 1700000000; absolute = true;");
    for (const auto& [from, to] : {std::pair<std::string, std::string>{"= tick", "= started"},
                                   {"= tock", "= completed"},
                                   {"_n; string _text", "_job; string _queue"}})
        metadata = replaced(metadata, from, to);
    const std::string completions = UsualPacket{0, 0, {{2000, 2, 1, "net"}, {5000, 1, 1, "io"}}, 0, 0};
    const std::string starts = UsualPacket{1, 0, {{1000, 1, 0, "io"}, {2000, 2, 0, "net"}}, 0, 0};
    return {
        {"run.ctf/metadata", metadata},
        {"run.ctf/core-0", completions},
        {"run.ctf/core-1", starts},
        {"hurt.ctf/metadata", metadata},
        {"hurt.ctf/core-0", overwritten(completions, 102, "9")},
        {"typo.ctf/metadata", metadata + "event { id = 2; fields := struct { u8 _size; u8 _data[size]; }; };\n"},
        {"typo.ctf/core-0", completions},
    };
}

SampleTrace::SampleTrace(const Files& files) {
    for (const auto& [name, content] : files) write_file(path() / name, content);
}

std::vector<Cause> Reading::causes() const {
    std::vector<Cause> all;
    for (const Problem& problem : problems) all.push_back(problem.cause);
    return all;
}

Reading read_rest(Reader& reader) {
    Reading reading;
    for (const EventView& event : reader) {
        reading.events.push_back(std::string{event.name()} + dump(event.payload()));
        if (const auto ns = event.wide_ns()) reading.times.push_back(static_cast<std::int64_t>(*ns));
        if (const auto n = event.find("n")) reading.numbers.push_back(n->as<std::int64_t>());
    }
    reading.problems.assign(reader.problems().begin(), reader.problems().end());
    for (const Problem& problem : reading.problems) reading.messages += to_string(problem) + '\n';
    reading.has_errors = reader.has_errors();
    return reading;
}

Reading read(const Files& files, const Selection& selection) {
    const SampleTrace trace{files};
    Reader reader{trace.path()};
    reader.select(selection);
    return read_rest(reader);
}

std::string dump(const FieldView& field) {
    std::vector<std::string> parts;
    for (const FieldView part : field)
        parts.push_back((field.kind() == FieldKind::structure ? std::string{part.name()} + '=' : "") + dump(part));
    switch (field.kind()) {
        case FieldKind::floating_point: return fmt::format("{}", field.as<double>());
        case FieldKind::string: return '"' + field.as<std::string>() + '"';
        case FieldKind::blob:
            return fmt::format("#{:02x}",
                               fmt::join(std::vector<std::uint8_t>{field.bytes().begin(), field.bytes().end()}, ""));
        case FieldKind::structure: return fmt::format("{{{}}}", fmt::join(parts, ","));
        case FieldKind::array: return fmt::format("[{}]", fmt::join(parts, ","));
        case FieldKind::optional:
        case FieldKind::variant: return fmt::format("<{}>", fmt::join(parts, ""));
        default: return field.digits();
    }
}

}  // namespace weft::test
