// Getting the page in front of the user, who may be at another computer.
#pragma once

#include <cstdint>
#include <string>

namespace weft::viewer {

// Starts the program that BROWSER names, or on a local desktop xdg-open, and does not wait for it. Returns why it could
// not be started; empty if it was, or if there is no browser to start.
std::string open_browser(const std::string& address);

// How to reach the port, if the user has come through ssh; else empty.
std::string tunnel_advice(std::uint16_t port);

}  // namespace weft::viewer
