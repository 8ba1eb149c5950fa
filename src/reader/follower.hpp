// Reads traces while they are being written. It works in rounds: each opens the traces anew, which is how it meets new
// streams and classes, and goes on from the bookmarks that the round before it left.
#pragma once

#include <weft/reader.hpp>

#include <chrono>
#include <deque>
#include <functional>
#include <vector>

#include "reader/pass.hpp"
#include "reader/problem_log.hpp"
#include "reader/select/selection_text.hpp"
#include "reader/source/bookmark.hpp"

namespace weft::reader {

class Follower {
public:
    using Clock = std::chrono::steady_clock;
    // Takes all the events of a reader that lasts for one round.
    using Consumer = std::function<void(Reader&)>;

    static constexpr std::chrono::milliseconds interval{100};  // between rounds

    // An event waits until every other stream has a later one, but no longer than `delay`.
    Follower(std::vector<std::filesystem::path> folders, const ReaderOptions& options, TypedSelection selection,
             Clock::duration delay);

    // Delivers the events whose turn has come by `now`. False if there is no trace yet.
    bool poll(Clock::time_point now, const Consumer& consume);
    // Delivers all the rest, and takes the traces as they now are for final. Throws ReadError if there never was one.
    void finish(const Consumer& consume);
    // Whether the end of the selected range of time has been passed.
    bool is_past_end() const { return selection_ && selection_->end_ns && released_ns_ >= selection_->end_ns; }

    // A packet that is being written looks damaged, so only undecodable events are reported before finish().
    const ProblemLog& problems() const { return problems_; }

private:
    void release(const Reader& reader, Clock::time_point now);
    void deliver(Reader& reader, const Consumer& consume, bool is_last);
    void keep_bookmarks(Pass& pass);
    void report_lasting_metadata_errors(const Reader& reader, Clock::time_point now);

    std::vector<std::filesystem::path> folders_;
    ReaderOptions options_;
    TypedSelection typed_selection_;
    std::optional<Selection> selection_;  // once there are events that relative times can count from
    Clock::duration delay_;

    Bookmarks bookmarks_;
    ProblemLog problems_;
    std::optional<Clock::time_point> bad_metadata_since_;
    std::optional<Int128> released_ns_;                        // events up to this time are delivered
    std::optional<Int128> all_reached_ns_;                     // what every stream had reached in the round before
    std::deque<std::pair<Clock::time_point, Int128>> latest_;  // the latest time in each round of the last `delay`
};

}  // namespace weft::reader
