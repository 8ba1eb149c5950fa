// Reads traces while they are being written, or an LTTng live session.
//
//     weft::Follower follower{"run.ctf"};
//     while (!follower.has_ended()) {
//         if (const weft::EventView* event = follower.next(std::chrono::seconds{1})) show(*event);
//     }
#pragma once

#include <weft/reader.hpp>

#include <chrono>

namespace weft {

struct FollowOptions {
    ReaderOptions reader{};
    Selection selection{};
    // An event waits until every other stream has a later one, but no longer than this. That is more than the interval
    // at which a buffered writer flushes.
    std::chrono::milliseconds delay{1500};
};

// One thread at a time may use it. A class or a stream keeps its index as more are added.
class WEFT_API Follower {
public:
    class Impl;

    // A folder need not exist yet. Throws ReadError for an archive or a session that cannot be opened.
    explicit Follower(const std::filesystem::path& source, const FollowOptions& options = {});
    explicit Follower(std::span<const std::filesystem::path> sources, const FollowOptions& options = {});
    Follower(Follower&& other) noexcept;
    Follower& operator=(Follower&& other) noexcept;
    ~Follower();

    // Null if none has come within about that time, and at the end. It is valid until the next call, and so are its
    // class and stream. Throws std::invalid_argument for a mistake in the selection.
    const EventView* next(std::chrono::milliseconds patience);
    // Takes the traces as they then are for final: next() gives the rest without waiting, and throws ReadError if there
    // never was a trace. A live session and the selected range of time end by themselves, but a folder does not.
    void finish();
    // Whether next() has given the last event.
    bool has_ended() const;

    // A packet that is being written looks damaged, so only undecodable events are reported before the end.
    std::span<const Problem> problems() const;

    // For Weft's own layers.
    explicit Follower(std::unique_ptr<Impl> impl);
    Impl& impl() const { return *impl_; }

private:
    std::unique_ptr<Impl> impl_;
};

}  // namespace weft
