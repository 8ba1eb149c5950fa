// Reading without a merge, for work that needs no order between streams.
#pragma once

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

}  // namespace weft::reader
