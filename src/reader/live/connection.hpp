// A TCP connection on which every request has one reply, and no wait is endless.
#pragma once

#include <weft/reader.hpp>

#include <chrono>
#include <string>
#include <string_view>

namespace weft::reader::live {

// The peer has gone, has stalled, or says what the protocol does not allow.
class ConnectionError : public ReadError {
public:
    using ReadError::ReadError;
};

// All functions throw ConnectionError.
class Connection {
public:
    // For a reply, and for each further megabyte of it.
    static constexpr std::chrono::seconds patience{10};

    // `family` is that of socket().
    Connection(const std::string& host, std::uint16_t port, int family);
    Connection(const Connection&) = delete;
    Connection& operator=(const Connection&) = delete;
    ~Connection();

    void send(std::string_view request);
    // Valid until the next call. At most a megabyte.
    std::string_view receive(std::size_t size);

private:
    void await(short events) const;

    int descriptor_ = -1;
    std::chrono::steady_clock::time_point deadline_;
    std::string received_;
};

}  // namespace weft::reader::live
