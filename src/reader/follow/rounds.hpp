// Reads traces while they are being written. A catalog never changes, so it works in rounds: each has a new catalog,
// and goes on from the bookmarks of the round before. While nothing changes there are hardly any.
#pragma once

#include <weft/reader.hpp>

#include <chrono>
#include <deque>
#include <functional>
#include <vector>

#include "reader/follow/watch.hpp"
#include "reader/pass.hpp"
#include "reader/select/selection_text.hpp"

namespace weft::reader {

class Rounds {
public:
    using Clock = std::chrono::steady_clock;

    struct Options {
        ReaderOptions reader;
        // It is called once there are events that relative times can count from.
        std::function<Selection(const Reader&)> select;
        // An event waits until every other stream has a later one, but no longer than this. A live session tells how
        // far its idle streams are, so there it waits for that.
        Clock::duration delay;
        std::function<void(Pass&)> prepare;  // may be empty; it gets the pass of each round
        bool forgets = true;                 // otherwise a live session keeps all its events, for other readers
    };

    // A folder need not exist yet. Throws ReadError for any other source that cannot be opened.
    Rounds(const std::vector<std::filesystem::path>& given, Options options);

    const Sources& sources() const { return sources_; }

    // A reader of the events whose turn has come by `now`, or null if there is nothing new. All its events must be
    // taken before end_round(). It lasts until the next round.
    Reader* begin_round(Clock::time_point now);
    // A reader of all remaining events. It treats the traces as complete. Throws ReadError if no trace ever appeared.
    Reader* begin_last_round();
    void end_round();
    // Until the next call of begin_round(). It is longer where there are so many idle streams that looking costs more.
    std::chrono::milliseconds pause() const;

    bool has_trace() const { return reader_.has_value(); }
    // Whether all sources have ended, or the selected range of time has.
    bool is_over() const;
    // A packet that is being written looks damaged, so only undecodable events are reported before the last round.
    const ProblemLog& problems() const { return problems_; }

private:
    bool has_changed(Clock::time_point now);
    Reader* open(bool is_last);
    void release(const Reader& reader, Clock::time_point now);
    void keep_bookmarks(Pass& pass);
    void report_lasting_metadata_errors(const Reader& reader, Clock::time_point now);

    Sources sources_;
    Options options_;
    std::optional<Selection> selection_;

    Growth growth_;
    std::optional<Reader> reader_;
    bool is_last_ = false, has_backlog_ = false;
    ProblemLog problems_;
    std::optional<Clock::time_point> bad_metadata_since_;

    std::optional<Int128> released_ns_;                        // events up to this time are delivered
    std::optional<Int128> all_reached_ns_;                     // what every stream had reached in the round before
    std::deque<std::pair<Clock::time_point, Int128>> latest_;  // the latest time in each round of the last `delay`

    std::optional<Watch> watch_;                // of the last round
    std::optional<std::uint64_t> fingerprint_;  // from before that
    bool is_settled_ = false;                   // that round left nothing for the next one
    bool has_watched_ = false;                  // since then. The first look costs more, since it opens the files
    Clock::time_point round_began_;
    Clock::duration round_cost_{}, watch_cost_{};  // in CPU time
};

}  // namespace weft::reader
