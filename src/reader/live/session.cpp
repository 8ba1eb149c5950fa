#include "reader/live/session.hpp"

#include <fmt/format.h>

#include <deque>
#include <queue>
#include <set>

#include "reader/live/relay.hpp"
#include "reader/source/store.hpp"
#include "schema/limits.hpp"

namespace weft::reader {
namespace {

using live::Relay;

std::string address_of(const live::Address& relay, const Relay::Session& session) {
    return fmt::format("{}/host/{}/{}", relay.of_relay, session.host, session.name);
}

// Those of one name count as one.
std::map<std::string, Relay::Session> sessions_by_address(const live::Address& address, Relay& relay) {
    std::map<std::string, Relay::Session> sessions;
    for (const Relay::Session& session : relay.sessions()) {
        const auto [entry, is_new] = sessions.try_emplace(address_of(address, session), session);
        if (!is_new) entry->second.streams += session.streams;
        entry->second.viewers = std::max(entry->second.viewers, session.viewers);
    }
    return sessions;
}

class LiveSession final : public StoredSource {
public:
    explicit LiveSession(const std::string& address)
        : StoredSource{address, "the packets of a live session"}, address_(address), relay_(std::in_place, address_) {
        attach_to_new_sessions();
        if (!open_sessions_.empty()) return;
        std::vector<std::string> others;
        for (const auto& entry : sessions_by_address(address_, *relay_)) others.push_back(entry.first);
        throw live::ConnectionError{
            others.empty() ? "the relay daemon has no live session; one appears with its first channel"
                           : fmt::format("this is none of the relay daemon's sessions: {}", fmt::join(others, ", "))};
    }

    // New streams are asked for after the indexes, so that every stream that began before those were made is known.
    bool grow() override {
        if (!relay_) return false;
        try {
            const bool has_more = fetch_packets();
            const bool has_new_streams = fetch_streams();
            for (auto& [id, trace] : traces_) fetch_metadata(trace);
            if (open_sessions_.empty() && streams_.empty()) relay_.reset();
            return has_more || has_new_streams;
        } catch (const live::ConnectionError& error) {
            problems_.add(Severity::error, Cause::unreadable_file, root(), std::nullopt, error.what());
            relay_.reset();
            return false;
        }
    }

    bool has_ended() const override { return !relay_; }

    std::optional<std::vector<Progress>> progress() const override {
        std::map<const Trace*, std::optional<std::uint64_t>> least;
        for (const auto& [name, stream] : streams_) {
            std::optional<std::uint64_t>& cycles = least.try_emplace(stream.trace, stream.cycles).first->second;
            cycles = std::min(cycles, stream.cycles);
        }
        std::vector<Progress> all;
        all.reserve(least.size());
        for (const auto& [trace, cycles] : least) all.push_back({root() / trace->folder, cycles});
        return all;
    }

    // The heads of packets stay, for the count of losses at the end.
    void forget(const File& file, std::uint64_t before_bytes) override {
        constexpr std::uint64_t kept_bytes = 4096;
        const auto entry = packets_.find(file.stored.get());
        if (entry == packets_.end()) return;
        for (std::deque<Packet>& packets = entry->second; !packets.empty() && packets.front().end <= before_bytes;
             packets.pop_front()) {
            if (const auto [begin, end] = packets.front(); end - begin > kept_bytes)
                file.stored->discard(begin + kept_bytes, end);
        }
    }

private:
    struct Trace {
        std::string folder;
        std::optional<std::uint64_t> metadata_id;  // while that stream is open
        std::shared_ptr<StoredFile> metadata;
    };
    struct Stream {
        std::uint64_t id = 0;
        Trace* trace = nullptr;
        std::shared_ptr<StoredFile> file;
        std::optional<std::uint64_t> cycles;  // that it is complete up to
    };
    struct Packet {
        std::uint64_t begin = 0, end = 0;
    };

    void attach_to_new_sessions() {
        for (const Relay::Session& session : relay_->sessions()) {
            if (session.host != address_.traced_host || session.name != address_.session) continue;
            if (!met_sessions_.insert(session.id).second) continue;
            if (const auto streams = relay_->attach(session)) {
                open_sessions_.insert(session.id);
                add(*streams);
            }
        }
    }

    bool fetch_streams() {
        const std::size_t known = streams_.size();
        attach_to_new_sessions();
        for (auto id = open_sessions_.begin(); id != open_sessions_.end();) {
            const auto streams = relay_->new_streams(*id);
            if (streams) add(*streams);
            id = streams ? std::next(id) : open_sessions_.erase(id);
        }
        return streams_.size() > known;
    }

    void add(const std::vector<Relay::Stream>& streams) {
        for (const Relay::Stream& stream : streams) {
            const auto [entry, is_new] = traces_.try_emplace(stream.trace_id);
            Trace& trace = entry->second;
            if (is_new) trace = {unused_name(stream.folder, "trace", stream.trace_id), std::nullopt, make_file()};
            if (stream.is_metadata) {
                trace.metadata_id = stream.id;
                fetch_metadata(trace);
            } else {
                const std::string name = std::filesystem::path{confined_name(stream.name)}.filename();
                streams_[unused_name(trace.folder + '/' + (name == "metadata" ? "" : name), "stream", stream.id)] = {
                    stream.id, &trace, make_file()};
            }
        }
    }

    std::string unused_name(const std::string& wanted, std::string_view otherwise, std::uint64_t id) {
        std::string name = confined_name(wanted);
        if (name.empty() || wanted.ends_with('/')) name = confined_name(fmt::format("{}/{}", name, otherwise));
        while (!names_.insert(name).second) name += fmt::format("-{}", id);
        return name;
    }

    // What a reply brings is taken whole or not at all, so that a cut leaves metadata that can be read.
    void fetch_metadata(Trace& trace) {
        if (!trace.metadata_id) return;
        std::string bytes;
        const bool is_open = relay_->get_metadata(*trace.metadata_id, [&](std::string_view more) {
            if ((bytes += more).size() + trace.metadata->size() > limits::metadata_bytes)
                throw live::ConnectionError{"the relay daemon sends more metadata than the limit"};
        });
        if (!is_open) trace.metadata_id.reset();
        if (bytes.empty()) return;
        trace.metadata->append(bytes);
        publish(trace.folder + "/metadata", trace.metadata);
    }

    // The stream that is furthest behind goes first, so that a backlog can be shown while it is fetched.
    bool fetch_packets() {
        constexpr std::uint64_t most_bytes = 16 << 20;
        const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{1};
        using Turn = std::pair<std::optional<std::uint64_t>, std::string>;
        std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns;
        for (const auto& [name, stream] : streams_) turns.emplace(stream.cycles, name);
        for (std::uint64_t bytes = 0; !turns.empty();) {
            if (bytes >= most_bytes || (bytes != 0 && std::chrono::steady_clock::now() > deadline)) return true;
            const std::string name = turns.top().second;
            turns.pop();
            Stream& stream = streams_.at(name);
            const Relay::Index index = relay_->next_index(stream.id);
            if (index.status == Relay::Index::Status::packet) fetch_packet(name, stream, index);
            if (index.status == Relay::Index::Status::closed) {
                streams_.erase(name);
            } else if (index.status != Relay::Index::Status::not_yet) {
                stream.cycles = std::max<std::optional<std::uint64_t>>(stream.cycles, index.end_cycles);
                if (index.size_bytes != 0) turns.emplace(stream.cycles, name);
                bytes += index.size_bytes;
            }
        }
        return false;
    }

    // The classes of its events come first, so that all that has come can be read whenever the connection fails.
    void fetch_packet(const std::string& name, Stream& stream, const Relay::Index& index) {
        if (index.needs_metadata) fetch_metadata(*stream.trace);
        const std::uint64_t begin = stream.file->size();
        publish(name, stream.file);
        relay_->get_packet(stream.id, index, [&](std::string_view bytes) { stream.file->append(bytes); });
        packets_[stream.file.get()].push_back({begin, stream.file->size()});
    }

    live::Address address_;
    std::optional<Relay> relay_;  // until it has ended
    std::set<std::uint64_t> met_sessions_, open_sessions_;
    std::map<std::uint64_t, Trace> traces_;
    std::map<std::string, Stream> streams_;  // those that are open, by name
    std::set<std::string> names_;
    std::map<const StoredFile*, std::deque<Packet>> packets_;  // that are not forgotten yet
};

// The connection's messages do not say whose it is.
template <typename Work>
auto naming(std::string_view address, const Work& work) {
    try {
        return work();
    } catch (const live::ConnectionError& error) {
        throw ReadError{fmt::format("{}: {}", address, error.what())};
    }
}

}  // namespace

bool is_live_address(std::string_view text) {
    return text.starts_with("net://") || text.starts_with("net4://") || text.starts_with("net6://");
}

bool names_only_relay(std::string_view address) {
    return is_live_address(address) && live::Address{address}.session.empty();
}

std::string list_live_sessions(std::string_view address) {
    return naming(address, [parts = live::Address{address}] {
        Relay relay{parts};
        std::string lines;
        for (const auto& [name, session] : sessions_by_address(parts, relay)) {
            lines += fmt::format("{} (timer = {}, {} stream(s), {} client(s) connected, CTF 1.8)\n", printable(name),
                                 session.timer_us, session.streams, session.viewers);
        }
        return lines;
    });
}

std::shared_ptr<Source> open_live_session(const std::string& address) {
    return naming(address, [&] { return std::make_shared<LiveSession>(address); });
}

}  // namespace weft::reader
