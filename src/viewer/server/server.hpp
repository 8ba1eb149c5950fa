// Serves the page and its questions on the loopback address. Other users of the host can connect too, so every path
// starts with a secret.
#pragma once

#include <memory>
#include <string>

#include "viewer/server/session.hpp"

namespace weft::viewer {

class Server {
public:
    // It answers from threads of its own. Port 0 is any that is free. Throws std::system_error.
    explicit Server(std::uint16_t port);
    // Waits for the requests that are being answered.
    ~Server();
    Server(const Server&) = delete;
    Server& operator=(const Server&) = delete;

    // Later requests go to this session. Until the first, they are told to come back.
    // With an `earlier` one, the page compares the two.
    void show(std::shared_ptr<Session> session, std::shared_ptr<Session> earlier = nullptr);

    std::uint16_t port() const;
    // With the secret.
    std::string address() const;
    // Leads to that address, but only over a connection of this process's user. So it is fit for a command line, which
    // every user can read.
    std::string owner_address() const;

private:
    class State;

    std::unique_ptr<State> state_;
};

}  // namespace weft::viewer
