#include "viewer/server/server.hpp"

#include <fmt/format.h>
#include <httplib.h>
#include <malloc.h>
#include <sys/random.h>
#include <zlib.h>

#include <fstream>
#include <future>
#include <sstream>

#include "viewer/scene/look.hpp"
#include "viewer/server/answers.hpp"
#include "viewer/server/page.hpp"

namespace weft::viewer {
namespace {

using httplib::Request;
using httplib::Response;

constexpr const char* loopback = "127.0.0.1";
constexpr std::size_t threads = 16;  // a browser keeps six connections, and each keeps a thread

constexpr std::pair<std::string_view, std::string (*)(Session&, const Query&)> answers[] = {
    {"api/summary", answer_summary},
    {"api/scene", answer_scene},
    {"api/at", answer_at},
    {"api/events", answer_events},
    {"api/event", answer_event},
    {"api/search", answer_search},
    {"api/statistics", answer_statistics},
    {"api/insights", answer_insights},
    {"api/links", answer_links},
    {"api/durations", answer_durations},
    {"api/measure", answer_measure},
    {"api/earlier", answer_earlier},
    {"api/home", answer_home},
    {"api/preview", answer_preview}};

constexpr std::pair<std::string_view, const char*> media_types[] = {{".html", "text/html; charset=utf-8"},
                                                                    {".css", "text/css; charset=utf-8"},
                                                                    {".js", "text/javascript; charset=utf-8"},
                                                                    {".svg", "image/svg+xml"}};

std::string make_secret() {
    std::array<unsigned char, 16> bytes{};
    if (getentropy(bytes.data(), bytes.size()) != 0)
        throw std::system_error{errno, std::generic_category(), "cannot get random bytes"};
    return fmt::format("{:02x}", fmt::join(bytes, ""));
}

// The time that it takes does not tell how much of the secret was right.
bool starts_with_secret(std::string_view path, std::string_view secret) {
    if (path.size() < secret.size()) return false;
    unsigned difference = 0;
    for (std::size_t i = 0; i < secret.size(); ++i) difference |= static_cast<unsigned>(path[i] ^ secret[i]);
    return difference == 0;
}

// A site whose name has been made to resolve to this host still sends that name. The port may be a tunnel's.
bool names_loopback(std::string_view host) {
    if (const std::size_t colon = host.find_last_not_of("0123456789"); colon != host.npos && host[colon] == ':')
        host = host.substr(0, colon);
    return host == loopback || host == "localhost" || host == "[::1]";
}

// Linux lists each socket with its two ends and its owner.
bool is_from_own_user(const Request& request, std::uint16_t own_port) {
    const auto spell = [](const std::string& address, int port) {
        return fmt::format("{:08X}:{:04X}", inet_addr(address.c_str()), port);
    };
    const std::string client = spell(request.remote_addr, request.remote_port), server = spell(loopback, own_port);
    std::ifstream sockets{"/proc/net/tcp"};
    for (std::string line; std::getline(sockets, line);) {
        std::istringstream words{line};
        const std::vector<std::string> columns{std::istream_iterator<std::string>{words}, {}};
        constexpr std::string_view established = "01";
        if (columns.size() > 7 && columns[1] == client && columns[2] == server && columns[3] == established)
            return columns[7] == std::to_string(geteuid());
    }
    return false;
}

// The library would compress with Brotli at its slowest, which takes seconds. It leaves a provider's content alone.
void send(const Request& request, Response& response, int status, const char* type, std::string body) {
    response.status = status;
    if (body.size() > 1024 && request.get_header_value("Accept-Encoding").find("deflate") != std::string::npos) {
        uLongf size = compressBound(body.size());
        std::string packed(size, '\0');
        if (compress2(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(body.data()),
                      body.size(), Z_BEST_SPEED) == Z_OK) {
            body = packed.substr(0, size);
            response.set_header("Content-Encoding", "deflate");
        }
    }
    const std::size_t size = body.size();
    response.set_content_provider(
        size, type, [content = std::move(body)](std::size_t offset, std::size_t length, httplib::DataSink& sink) {
            return offset < content.size() &&
                   sink.write(content.data() + offset, std::min(length, content.size() - offset));
        });
}

void refuse(const Request& request, Response& response, int status, const std::string& cause) {
    send(request, response, status, "text/plain; charset=utf-8", cause + '\n');
}

}  // namespace

class Server::State {
public:
    explicit State(std::uint16_t wanted_port) {
#ifdef M_ARENA_MAX
        // Otherwise each thread keeps the read buffers of the last request that it has answered.
        mallopt(M_ARENA_MAX, 1);
#endif
        http_.new_task_queue = [] { return new httplib::ThreadPool{threads}; };
        // The library's default would let a second program listen on the same port.
        http_.set_socket_options([](socket_t socket) {
            const int yes = 1;
            setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
            fcntl(socket, F_SETFD, FD_CLOEXEC);
        });
        http_.set_tcp_nodelay(true).set_keep_alive_max_count(1000).set_keep_alive_timeout(2).set_payload_max_length(0);
        http_.set_default_headers({{"Content-Security-Policy", "default-src 'self'; frame-ancestors 'self'"},
                                   {"Referrer-Policy", "no-referrer"},
                                   {"X-Content-Type-Options", "nosniff"},
                                   {"Cache-Control", "no-store"}});
        http_.set_pre_routing_handler([this](const Request& request, Response& response) {
            handle(request, response);
            return httplib::Server::HandlerResponse::Handled;
        });

        const int bound = wanted_port == 0                            ? http_.bind_to_any_port(loopback)
                          : http_.bind_to_port(loopback, wanted_port) ? wanted_port
                                                                      : -1;
        if (bound < 0) {
            const int cause = errno;
            throw std::system_error{cause, std::generic_category(),
                                    fmt::format("cannot listen on {}:{}", loopback, wanted_port)};
        }
        port = static_cast<std::uint16_t>(bound);
        listening_ = std::async(std::launch::async, [this] { http_.listen_after_bind(); });
    }

    // Stopping does nothing until the thread has begun to listen.
    ~State() {
        while (!http_.is_running() && listening_.wait_for(std::chrono::milliseconds{1}) != std::future_status::ready) {
        }
        http_.stop();
    }
    State(const State&) = delete;
    State& operator=(const State&) = delete;

    const std::string root = '/' + make_secret() + '/';
    const std::string owner_path = "/open-" + make_secret();
    std::uint16_t port = 0;
    std::mutex mutex;  // for the sessions
    std::shared_ptr<Session> session, earlier;

private:
    void handle(const Request& request, Response& response) {
        if (!names_loopback(request.get_header_value("Host")))
            return refuse(request, response, 403, "This server answers only as 127.0.0.1 or localhost.");
        const bool lacks_slash = request.path.size() + 1 == root.size() && starts_with_secret(request.path + '/', root);
        if (lacks_slash || (request.path == owner_path && is_from_own_user(request, port)))
            return response.set_redirect(root);
        if (!starts_with_secret(request.path, root))
            return refuse(
                request, response, 403,
                "Open the whole address that weft view has printed. Each run has a new one. To get an earlier view "
                "back, add the part of its address from # on.");
        if (request.method != "GET" && request.method != "HEAD")
            return refuse(request, response, 405, "Nothing here can be changed.");
        if (!request.ranges.empty()) return refuse(request, response, 416, "Answers come whole.");
        try {
            route(request, response, std::string_view{request.path}.substr(root.size()));
        } catch (const std::invalid_argument& error) {
            refuse(request, response, 400, error.what());
        } catch (const Abandoned&) {
            refuse(request, response, 409, "a later request has taken the place of this one");
        } catch (const std::exception& error) {
            refuse(request, response, 500, error.what());
        }
    }

    void route(const Request& request, Response& response, std::string_view name) {
        auto [current, other] = [this] {
            const std::lock_guard lock{mutex};
            return std::pair{session, earlier};
        }();
        // Each of two traces has the whole page in a folder of its own.
        if (other && (name.starts_with("before/") || name.starts_with("after/"))) {
            if (name.starts_with("before/")) current = other;
            name.remove_prefix(name.find('/') + 1);
        } else if (other && name == "api/comparison") {
            return send(request, response, 200, "application/json", answer_comparison(*other, *current));
        } else if (other && name.empty()) {
            name = "compare.html";
        }
        for (const auto& [path, answer] : answers) {
            if (path != name) continue;
            if (!current) return refuse(request, response, 503, "There is no trace yet.");
            // Lanes and events have other numbers in each edition.
            const Query query{request.params};
            if (query.has("edition") && query.number("edition") != current->edition())
                return refuse(request, response, 410, "There is a newer edition of the trace.");
            return send(request, response, 200, "application/json", answer(*current, query));
        }
        if (name == "look.css") return send(request, response, 200, "text/css; charset=utf-8", look::style_sheet());
        for (const EmbeddedFile& file : page_files()) {
            if (file.name != (name.empty() ? "index.html" : name)) continue;
            for (const auto& [ending, type] : media_types) {
                if (file.name.ends_with(ending)) return send(request, response, 200, type, std::string{file.bytes});
            }
        }
        refuse(request, response, 404, "There is no such page.");
    }

    httplib::Server http_;
    std::future<void> listening_;  // last, since its destructor waits for the thread
};

Server::Server(std::uint16_t port) : state_(std::make_unique<State>(port)) {}
Server::~Server() = default;

void Server::show(std::shared_ptr<Session> session, std::shared_ptr<Session> earlier) {
    const std::lock_guard lock{state_->mutex};
    state_->session.swap(session);
    state_->earlier.swap(earlier);
}

std::uint16_t Server::port() const { return state_->port; }
std::string Server::address() const { return fmt::format("http://{}:{}{}", loopback, port(), state_->root); }
std::string Server::owner_address() const {
    return fmt::format("http://{}:{}{}", loopback, port(), state_->owner_path);
}

}  // namespace weft::viewer
