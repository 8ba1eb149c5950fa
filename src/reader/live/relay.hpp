// The viewer's side of version 2.4 of LTTng's live protocol, which every relay daemon since then speaks.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "reader/live/connection.hpp"

namespace weft::reader::live {

// `net://HOST[:PORT][/host/TRACED_HOST/SESSION]`, or `net4` or `net6` for one kind of address.
struct Address {
    // Throws ReadError.
    explicit Address(std::string_view text);

    std::string host;
    std::uint16_t port = 5344;
    int family = 0;
    std::string of_relay;              // as it was typed, up to the port
    std::string traced_host, session;  // empty if it only names the daemon
};

// All functions throw ConnectionError.
class Relay {
public:
    // The kernel and user space each have one, under the same name.
    struct Session {
        std::uint64_t id = 0;
        std::uint32_t timer_us = 0, viewers = 0, streams = 0;
        std::string host, name;
    };
    struct Stream {
        std::uint64_t id = 0, trace_id = 0;
        bool is_metadata = false;
        std::string folder, name;
    };
    struct Index {
        enum class Status : std::uint8_t { packet, not_yet, idle, closed };

        Status status = Status::not_yet;
        std::uint64_t offset_bytes = 0, size_bytes = 0;
        std::uint64_t end_cycles = 0;  // of the packet, or of the time in which the stream had no event
        bool needs_metadata = false;   // that has not been fetched
    };
    using Take = std::function<void(std::string_view bytes)>;

    explicit Relay(const Address& address);

    std::vector<Session> sessions();
    // From the first packets that the daemon has. These two return none if the session is over.
    std::optional<std::vector<Stream>> attach(const Session& session);
    std::optional<std::vector<Stream>> new_streams(std::uint64_t session_id);
    Index next_index(std::uint64_t stream_id);
    // Due right after its index, since the daemon may then go on to another file.
    void get_packet(std::uint64_t stream_id, const Index& index, const Take& take);
    // All that is new. False if the stream is gone.
    bool get_metadata(std::uint64_t stream_id, const Take& take);

private:
    std::vector<Stream> receive_streams(std::uint64_t count);
    void receive_bytes(std::uint64_t count, const Take& take);

    Connection connection_;
};

}  // namespace weft::reader::live
