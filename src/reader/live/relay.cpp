#include "reader/live/relay.hpp"

#include <fmt/core.h>
#include <sys/socket.h>

#include <charconv>
#include <utility>

#include "schema/limits.hpp"

namespace weft::reader::live {
namespace {

// The numbers and layouts are those of lttng-viewer-abi.h in lttng-tools. Numbers are big-endian, without padding.
enum class Command : std::uint8_t {
    connect = 1,
    list_sessions,
    attach_session,
    get_next_index,
    get_packet,
    get_metadata,
    get_new_streams,
    create_session,
};
constexpr std::uint32_t major_version = 2, minor_version = 4, for_commands = 1, from_beginning = 1, is_done = 1;
constexpr std::size_t host_bytes = 64, name_bytes = 255, path_bytes = 4096;

constexpr std::uint64_t most_listed = 1'000'000, most_packet_bytes = std::uint64_t{1} << 32, piece_bytes = 1 << 20;
constexpr std::size_t most_metadata_replies = 1000;

template <typename... Numbers>
std::string encode(Numbers... numbers) {
    std::string bytes;
    [[maybe_unused]] const auto put = [&](auto number) {
        for (int shift = 8 * sizeof number; (shift -= 8) >= 0;) bytes += static_cast<char>(number >> shift);
    };
    (put(numbers), ...);
    return bytes;
}

template <typename... Numbers>
void ask(Connection& connection, Command command, Numbers... numbers) {
    const std::string body = encode(numbers...);
    connection.send(encode(std::uint64_t{body.size()}, static_cast<std::uint32_t>(command), std::uint32_t{0}) + body);
}

// Takes the fields of one reply in turn.
class Reply {
public:
    Reply(Connection& connection, std::size_t size) : rest_(connection.receive(size)) {}

    std::uint32_t u32() { return static_cast<std::uint32_t>(number(4)); }
    std::uint64_t u64() { return number(8); }
    std::string text(std::size_t size) {
        const std::string_view bytes = take(size);
        return std::string{bytes.substr(0, bytes.find('\0'))};
    }
    std::string_view take(std::size_t size) { return std::exchange(rest_, rest_.substr(size)).substr(0, size); }

private:
    std::uint64_t number(std::size_t size) {
        std::uint64_t value = 0;
        for (const char byte : take(size)) value = value << 8 | static_cast<unsigned char>(byte);
        return value;
    }

    std::string_view rest_;
};

[[noreturn]] void refuse_reply(std::string_view what, std::uint64_t value) {
    throw ConnectionError{fmt::format("the relay daemon's reply makes no sense: {} is {}", what, value)};
}

std::uint64_t at_most(std::uint64_t limit, std::string_view what, std::uint64_t value) {
    if (value > limit) refuse_reply(what, value);
    return value;
}

}  // namespace

Address::Address(std::string_view text) {
    const auto refuse = [&] {
        throw ReadError{fmt::format("{}: write a live session as net://RELAY[:PORT]/host/HOST/SESSION", text)};
    };
    family = text.starts_with("net4") ? AF_INET : text.starts_with("net6") ? AF_INET6 : AF_UNSPEC;
    const std::size_t start = text.find("//") + 2, slash = std::min(text.find('/', start), text.size());
    of_relay = text.substr(0, slash);
    std::string_view name = text.substr(start, slash - start), rest = text.substr(slash);
    if (const std::size_t colon = name.rfind(':'); colon != std::string_view::npos && !name.ends_with(']')) {
        const auto [end, error] = std::from_chars(name.begin() + colon + 1, name.end(), port);
        if (error != std::errc{} || end != name.end()) refuse();
        name = name.substr(0, colon);
    }
    host = name.starts_with('[') && name.ends_with(']') ? name.substr(1, name.size() - 2) : name;
    if (host.empty()) refuse();
    if (rest.ends_with('/')) rest.remove_suffix(1);
    if (rest.empty()) return;
    constexpr std::string_view marker = "/host/";
    const std::size_t last = rest.find('/', marker.size());
    if (!rest.starts_with(marker) || last == std::string_view::npos || last + 1 == rest.size()) refuse();
    traced_host = rest.substr(marker.size(), last - marker.size());
    session = rest.substr(last + 1);
}

Relay::Relay(const Address& address) : connection_{address.host, address.port, address.family} {
    ask(connection_, Command::connect, ~std::uint64_t{0}, major_version, minor_version, for_commands);
    Reply reply{connection_, 20};
    reply.u64();
    if (reply.u32() != major_version) throw ConnectionError{"this is not the live port of an LTTng relay daemon"};
    ask(connection_, Command::create_session);
    if (const std::uint32_t status = Reply{connection_, 4}.u32(); status != is_done)
        refuse_reply("the status of a new viewer", status);
}

std::vector<Relay::Session> Relay::sessions() {
    ask(connection_, Command::list_sessions);
    std::vector<Session> sessions;
    for (auto left = at_most(most_listed, "the count of sessions", Reply{connection_, 4}.u32()); left > 0; --left) {
        Reply reply{connection_, 20 + host_bytes + name_bytes};
        sessions.push_back(
            {reply.u64(), reply.u32(), reply.u32(), reply.u32(), reply.text(host_bytes), reply.text(name_bytes)});
    }
    return sessions;
}

std::vector<Relay::Stream> Relay::receive_streams(std::uint64_t count) {
    std::vector<Stream> streams;
    for (auto left = at_most(most_listed, "the count of streams", count); left > 0; --left) {
        Reply reply{connection_, 20 + path_bytes + name_bytes};
        streams.push_back({reply.u64(), reply.u64(), reply.u32() != 0, reply.text(path_bytes), reply.text(name_bytes)});
    }
    return streams;
}

std::optional<std::vector<Relay::Stream>> Relay::attach(const Session& session) {
    enum : std::uint8_t { has_viewer = 2, is_unknown, is_not_live };
    ask(connection_, Command::attach_session, session.id, std::uint64_t{0}, from_beginning);
    Reply reply{connection_, 8};
    switch (const std::uint32_t status = reply.u32()) {
        case is_done: return receive_streams(reply.u32());
        case is_unknown: return std::nullopt;
        case has_viewer: throw ConnectionError{"another viewer reads this session, and the relay daemon allows one"};
        case is_not_live: throw ConnectionError{"this session is not live; make one with `lttng create --live`"};
        default: refuse_reply("the status of attaching", status);
    }
}

std::optional<std::vector<Relay::Stream>> Relay::new_streams(std::uint64_t session_id) {
    enum : std::uint8_t { has_none = 2, is_unknown, is_closed };
    ask(connection_, Command::get_new_streams, session_id);
    Reply reply{connection_, 8};
    switch (const std::uint32_t status = reply.u32()) {
        case is_done: return receive_streams(reply.u32());
        case has_none: return std::vector<Stream>{};
        case is_unknown:
        case is_closed: return std::nullopt;
        default: refuse_reply("the status of new streams", status);
    }
}

Relay::Index Relay::next_index(std::uint64_t stream_id) {
    enum : std::uint8_t { is_not_there_yet = 2, is_closed, has_failed, is_idle };
    constexpr std::uint32_t has_new_metadata = 1;
    ask(connection_, Command::get_next_index, stream_id);
    Reply reply{connection_, 64};
    const std::uint64_t offset_bytes = reply.u64(), size_bits = reply.u64();
    reply.take(16);  // the content's size and the start time
    const std::uint64_t end_cycles = reply.u64();
    reply.take(16);  // the discarded events and the stream class
    switch (const std::uint32_t status = reply.u32()) {
        case is_done:
            if (size_bits < 8 || size_bits / 8 > most_packet_bytes) refuse_reply("a packet's size in bits", size_bits);
            return {Index::Status::packet, offset_bytes, size_bits / 8, end_cycles,
                    (reply.u32() & has_new_metadata) != 0};
        case is_not_there_yet: return {Index::Status::not_yet};
        case is_closed: return {Index::Status::closed};
        case is_idle: return {.status = Index::Status::idle, .end_cycles = end_cycles};
        case has_failed: throw ConnectionError{"the relay daemon cannot read the index of a stream"};
        default: refuse_reply("the status of an index", status);
    }
}

void Relay::receive_bytes(std::uint64_t count, const Take& take) {
    for (std::uint64_t done = 0; done < count; done += piece_bytes)
        take(connection_.receive(std::min(count - done, piece_bytes)));
}

void Relay::get_packet(std::uint64_t stream_id, const Index& index, const Take& take) {
    enum : std::uint8_t { has_failed = 3 };
    for (std::uint64_t done = 0; done < index.size_bytes;) {
        const auto wanted = static_cast<std::uint32_t>(std::min(index.size_bytes - done, 4 * piece_bytes));
        ask(connection_, Command::get_packet, stream_id, index.offset_bytes + done, wanted);
        Reply reply{connection_, 12};
        const std::uint32_t status = reply.u32(), size = reply.u32();
        if (status == has_failed) throw ConnectionError{"the relay daemon cannot read a packet"};
        if (status != is_done) refuse_reply("the status of a packet", status);
        if (size == 0 || size > wanted) refuse_reply("the size of a packet's part", size);
        receive_bytes(size, take);
        done += size;
    }
}

// The daemon lets go of a closed stream only once it has said twice that there is nothing new.
bool Relay::get_metadata(std::uint64_t stream_id, const Take& take) {
    enum : std::uint8_t { has_none = 2, is_unknown, is_closed };
    for (std::size_t replies = 0; replies < most_metadata_replies; ++replies) {
        ask(connection_, Command::get_metadata, stream_id);
        Reply reply{connection_, 12};
        const std::uint64_t size = reply.u64();
        switch (const std::uint32_t status = reply.u32()) {
            case is_done: receive_bytes(at_most(limits::metadata_bytes, "the size of metadata", size), take); break;
            case has_none: return true;
            case is_unknown:
            case is_closed: return false;
            default: refuse_reply("the status of metadata", status);
        }
    }
    refuse_reply("the count of replies with more metadata", most_metadata_replies);
}

}  // namespace weft::reader::live
