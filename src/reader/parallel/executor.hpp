// Runs the work on a trace on several cores. Each piece of work says which order it needs its events in, and the
// executor divides it as far as that allows. The problems that come of it do not depend on the number of cores.
#pragma once

#include <deque>
#include <functional>

#include "reader/pass.hpp"
#include "reader/select/parts.hpp"

namespace weft::reader {

// Consecutive packets of one lane.
struct Piece {
    const Lane* lane = nullptr;
    LaneShare share;
    ProblemLog problems;
    std::optional<std::uint64_t> first_cycles, last_cycles;  // of its events
};

// `take` is given each event and its cursor, with which it may skim those that follow.
template <typename Take>
void read_piece(Pass& pass, Piece& piece, ProblemLog& problems, const Take& take) {
    CursorContext context = pass.cursor_context(problems);
    Cursor cursor{*piece.lane, context};
    cursor.keep_bytes(piece.share.begin, piece.share.end);
    Tape tape(1);
    if (cursor.advance() == end_key) return;
    piece.first_cycles = cursor.cycles();
    EventView event;
    std::uint64_t cycles = 0;
    do {
        if (cursor.load(tape, event.state())) take(event, cursor);
        cycles = cursor.cycles();
    } while (cursor.advance() != end_key);
    piece.last_cycles = cycles;
}

class Executor {
public:
    // The selection must take whole streams.
    Executor(Pass& pass, unsigned jobs);

    // Each `work` is called on any thread, with a pass of its own that lasts as long as the executor. The tasks of one
    // call of add_…() are numbered from 0 in the order of the streams, and that call returns how many they are; so
    // their results can be joined in order.
    using Work = std::function<void(Pass& own, std::size_t task, std::span<Piece> pieces)>;

    // For work that needs no order. A stream may be cut between tasks. Problems go to each piece's own log.
    std::size_t add_in_any_order(const Work& work);
    // For work that needs each stream whole, but no order between streams. Problems go to the task's pass.
    std::size_t add_by_stream(const Work& work);

    // Adds the problems to the pass, stream by stream. Rethrows the first exception of a task or of the pass's hook.
    void run();

private:
    struct Task {
        std::function<void(Pass& own, Task& task)> work;
        std::vector<Piece> pieces;
        std::unique_ptr<Pass> own;
    };

    void add(std::vector<Piece> pieces, std::size_t number, const Work& work);
    void run_tasks();
    void report(std::span<Piece* const> pieces_of_lane);

    Pass& pass_;
    unsigned jobs_;
    std::vector<const Lane*> lanes_;
    std::deque<Task> tasks_;
};

}  // namespace weft::reader
