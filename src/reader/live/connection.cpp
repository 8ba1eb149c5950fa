#include "reader/live/connection.hpp"

#include <fmt/core.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

namespace weft::reader::live {
namespace {

using Clock = std::chrono::steady_clock;

[[noreturn]] void fail_with(int error) {
    throw ConnectionError{"the connection is lost: " + std::generic_category().message(error)};
}

// False if the deadline comes first.
bool is_ready_by(int descriptor, short events, Clock::time_point deadline) {
    for (pollfd wanted{descriptor, events, 0};;) {
        const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
        const int ready = poll(&wanted, 1, static_cast<int>(std::max<std::int64_t>(left, 0)));
        if (ready >= 0 || errno != EINTR) return ready > 0;
    }
}

// Returns 0, or what errno would be.
int connect_by(int descriptor, const addrinfo& address, Clock::time_point deadline) {
    if (descriptor < 0 || (connect(descriptor, address.ai_addr, address.ai_addrlen) != 0 && errno != EINPROGRESS))
        return errno;
    int error = ETIMEDOUT;
    socklen_t size = sizeof error;
    if (is_ready_by(descriptor, POLLOUT, deadline)) getsockopt(descriptor, SOL_SOCKET, SO_ERROR, &error, &size);
    return error;
}

}  // namespace

Connection::Connection(const std::string& host, std::uint16_t port, int family) {
    const addrinfo wanted{.ai_family = family, .ai_socktype = SOCK_STREAM};
    addrinfo* first = nullptr;
    if (const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &wanted, &first))
        throw ConnectionError{fmt::format("cannot find the host `{}`: {}", host, gai_strerror(error))};
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> addresses{first, freeaddrinfo};
    int error = 0;
    for (const addrinfo* address = first; address != nullptr && descriptor_ < 0; address = address->ai_next) {
        descriptor_ = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        error = connect_by(descriptor_, *address, Clock::now() + patience);
        if (error != 0) close(std::exchange(descriptor_, -1));
    }
    if (descriptor_ < 0) {
        throw ConnectionError{fmt::format("cannot reach a relay daemon on port {} of {}: {}", port, host,
                                          std::generic_category().message(error))};
    }
    const int on = 1;
    setsockopt(descriptor_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

Connection::~Connection() { close(descriptor_); }

void Connection::await(short events) const {
    if (!is_ready_by(descriptor_, events, deadline_))
        throw ConnectionError{fmt::format("the relay daemon has not answered for {} s", patience.count())};
}

void Connection::send(std::string_view request) {
    deadline_ = Clock::now() + patience;
    while (!request.empty()) {
        await(POLLOUT);
        const ssize_t sent = ::send(descriptor_, request.data(), request.size(), MSG_NOSIGNAL);
        if (sent < 0 && errno != EAGAIN) fail_with(errno);
        request.remove_prefix(std::max<ssize_t>(sent, 0));
    }
}

std::string_view Connection::receive(std::size_t size) {
    deadline_ += std::chrono::microseconds{patience} * size / (1 << 20);
    received_.resize(size);
    for (std::size_t done = 0; done < size;) {
        // The daemon sends some replies in pieces, and holds each back until the one before is acknowledged.
        const int on = 1;
        setsockopt(descriptor_, IPPROTO_TCP, TCP_QUICKACK, &on, sizeof on);
        await(POLLIN);
        const ssize_t got = recv(descriptor_, &received_[done], size - done, 0);
        if (got == 0) throw ConnectionError{"the connection is lost: the relay daemon has closed it"};
        if (got < 0 && errno != EAGAIN) fail_with(errno);
        done += std::max<ssize_t>(got, 0);
    }
    return received_;
}

}  // namespace weft::reader::live
