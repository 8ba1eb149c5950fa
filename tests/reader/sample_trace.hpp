// Traces made by hand, byte by byte, so that the reader is not tested against the writer alone.
#pragma once

#include <weft/reader.hpp>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "support/files.hpp"

namespace weft::test {

// Appends numbers in little-endian order.
class Bytes {
public:
    Bytes& u8(std::uint64_t value) { return number(value, 1); }
    Bytes& u16(std::uint64_t value) { return number(value, 2); }
    Bytes& u32(std::uint64_t value) { return number(value, 4); }
    Bytes& u64(std::uint64_t value) { return number(value, 8); }
    Bytes& raw(std::string_view bytes);
    Bytes& text(std::string_view characters) { return raw(characters).u8(0); }
    operator std::string() const { return bytes_; }

private:
    Bytes& number(std::uint64_t value, int size);
    std::string bytes_;
};

// Such as "01 ff".
std::string from_hex(std::string_view digits);

// The opening comment and the types u8 to u64, i8, i32 and `letter`; and those with a little-endian trace block.
extern const std::string tsdl_types, tsdl_prelude;
// TSDL for a stream that has no headers and one event, `e`, with these members.
std::string tsdl_with_fields(std::string_view members);
// The same in CTF 2: a JSON array of members, after fragments such as aliases.
std::string ctf2_with_fields(std::string_view members, std::string_view fragments = {});

// The usual layout: full packet heads, a 1 GHz clock, and the events `tick` (id 0) and `tock` (id 1), each with a
// number `n` and a string `text`.
std::string usual_metadata(std::string_view clock = "freq = 1000000000;", std::string_view environment = {});

struct UsualEvent {
    std::uint64_t time = 0;
    std::uint32_t n = 0;
    std::uint16_t id = 0;
    std::string text = "x";
};

struct UsualPacket {
    static constexpr std::size_t head_bytes = 84, event_bytes = 16;  // with the default text
    // Offsets in the head.
    static constexpr std::size_t uuid_at = 4, end_time_at = 40, content_size_at = 48, packet_size_at = 56;

    std::uint64_t stream = 0, sequence = 0;
    std::vector<UsualEvent> events;
    std::uint64_t discarded = 0;
    std::size_t size = 256;  // or more, if the events need it

    operator std::string() const;
};

// Four events whose times and numbers are 100 * sequence + 10 * i + stream.
UsualPacket usual_packet(std::uint64_t stream, std::uint64_t sequence);
// Packets 0 to count - 1.
std::string usual_stream(std::uint64_t stream, std::uint64_t count = 3);
std::string overwritten(std::string bytes, std::size_t offset, const std::string& with);

using Files = std::map<std::string, std::string>;

// The manual's run.ctf, its damaged copy hurt.ctf, and typo.ctf with a mistake in its metadata.
Files manual_traces();

class SampleTrace : public TemporaryFolder {
public:
    explicit SampleTrace(const Files& files);
};

// What reading a trace gave.
struct Reading {
    std::vector<std::string> events;           // `name{field=value,...}`
    std::vector<std::int64_t> times, numbers;  // of the events that have a time, and a field `n`
    std::vector<Problem> problems;
    std::string messages;
    bool has_errors = false;

    std::vector<Cause> causes() const;
};

Reading read_rest(Reader& reader);
Reading read(const Files& files, const Selection& selection = {});

// `{a=1,b=[2,3],c=<"text">}`.
std::string dump(const FieldView& field);

}  // namespace weft::test
