// One trace that is being looked at: its index, which one thread builds while others answer requests from it.
#pragma once

#include <atomic>
#include <list>
#include <mutex>
#include <thread>

#include "analysis/results/totals.hpp"
#include "viewer/index/indexer.hpp"
#include "viewer/index/replay.hpp"

namespace weft::viewer {

// A lock that long work offers to others every few milliseconds. One that is waiting gets it first.
class Turns {
public:
    void lock() {
        const std::lock_guard waiting{next_};
        current_.lock();
        since_ = Clock::now();
    }
    void unlock() { current_.unlock(); }
    void offer() {
        if (Clock::now() - since_ < std::chrono::milliseconds{5}) return;
        unlock();
        lock();
    }

private:
    using Clock = std::chrono::steady_clock;

    std::mutex next_, current_;
    Clock::time_point since_;
};

// Thrown out of work that is no longer wanted.
struct Abandoned {};

// What the reader has opened, what spans to look for, and how many cores an answer may take.
struct Source {
    std::vector<std::filesystem::path> folders;
    std::vector<analysis::Pair> pairs;
    unsigned jobs = 1;
    // Traces that grow are read anew from time to time, and those readings count from 1.
    std::uint64_t edition = 0;
};

std::string title_of(const std::vector<std::filesystem::path>& folders);

class Session {
public:
    // The reader's selection must be set. Once `should_stop`, which any thread may call, all long work is abandoned.
    // Throws std::invalid_argument for a pair that does not fit the traces.
    Session(Reader& reader, Source source, std::function<bool()> should_stop);
    ~Session();
    Session(const Session&) = delete;
    Session& operator=(const Session&) = delete;

    // Reads the trace, on the thread that has made the session. `when_read` is told the number of events, and may use
    // the reader. If memory runs out, what has been indexed stays.
    void build_index(const std::function<void(std::uint64_t)>& when_read);
    void throw_if_failed() const;

    using Part = analysis::TotalsOptions::Part;
    // What `weft stats` makes of a range and a filter, without the lists of owners. It has a reader of its own, and
    // needs no turn. A later call of the same asker makes it throw Abandoned. It returns what `describe` makes of the
    // totals, and keeps that of the whole trace.
    std::string add_up(std::optional<Interval> range, const std::string& where, Part part, const std::string& asker,
                       const std::function<std::string(analysis::Totals)>& describe);
    // Those of the whole selection, uncut. It needs no turn either.
    analysis::Totals totals();
    // Reads the trace again, unless the index has its insights. It takes its own turns.
    void find_insights();
    // One that has shrunk or gone since the trace was opened, or empty. Files that grow are read anew anyway.
    std::string changed_file() const;
    // Takes a search a step further. It takes its own turn, during which `use` is called.
    void search(const std::string& where, Replay::Deadline deadline, const std::function<void(const Search&)>& use);

    // All that follows needs a turn. Other threads get theirs during a replay, so the index may grow meanwhile.
    std::unique_lock<Turns> take_turn() { return std::unique_lock{turns_}; }

    const Reader& reader() const { return reader_; }
    const Index& index() const { return index_; }
    std::string title() const { return title_of(source_.folders); }
    std::uint64_t edition() const { return source_.edition; }
    unsigned jobs() const { return source_.jobs; }
    bool is_done() const { return is_done_; }
    const std::string& failure() const { return failure_; }
    double share_done() const;
    // From the first event to the last, or to where that is expected.
    std::optional<Interval> axis() const;
    // Null if nobody has searched for that.
    const std::vector<Series>* matches(const std::string& where) const;
    Replay replay(Interval range, std::string_view where, std::uint64_t from);

private:
    static constexpr std::size_t kept_searches = 4;

    void pause();
    void require_same_files() const;
    analysis::Totals add_up_again(Reader& reader, Part part) const;
    void start_reading_again(Reader& reader, const Selection& selection, const std::function<bool()>& is_abandoned);

    Reader& reader_;
    const Source source_;
    const std::function<bool()> should_stop_;
    const std::thread::id indexing_thread_ = std::this_thread::get_id();

    Turns turns_;
    Index index_;
    Indexer indexer_;
    bool is_done_ = false;
    std::string failure_;
    double all_bytes_ = 0, indexed_bytes_ = 0;

    std::mutex searching_;        // taken before the turn
    std::list<Search> searches_;  // the latest first

    std::mutex asking_;  // for the next member
    std::map<std::string, std::weak_ptr<std::atomic<bool>>>
        askers_;                  // whether the latest question of each is abandoned
    std::mutex adding_up_spans_;  // for the next member. Spans need not wait for the analysis of a job
    Reader span_reader_ = reader_.clone();
    std::mutex adding_up_;      // for the rest; taken before the turn
    std::string whole_totals_;  // it changes only during a turn as well
    Reader sum_reader_ = reader_.clone();
};

}  // namespace weft::viewer
