// Work that needs no order between streams, and so no merge, on several cores.
#pragma once

#include <weft/reader.hpp>

#include <functional>

#include "reader/parts.hpp"
#include "reader/reader_impl.hpp"

namespace weft::reader {

// Whether it leaves out nothing but whole streams.
bool takes_whole_streams(const Selection& selection);

// Each thread has a clone of the reader for its tasks. Together they read the trace `passes` times, which is for
// the reader's hook to know. Which problems are listed, and in what order, follows from the merge. So as soon as a
// clone meets one, all tasks are dropped and the result is false.
bool run_on_clones(const Reader& reader, unsigned jobs, std::size_t tasks, unsigned passes,
                   const std::function<void(Reader& clone, std::size_t task)>& work);

// `take` is given each event and its cursor, with which it may skim those that follow.
template <typename Take>
void read_lane(const Reader& reader, const Lane& lane, LaneShare share, const Take& take) {
    Catalog& catalog = reader.impl().catalog;
    CursorContext context = catalog.cursor_context(catalog.problems);
    Cursor cursor{lane, context};
    cursor.keep_bytes(share.begin, share.end);
    Tape tape(1);
    for (EventView event; cursor.advance() != end_key;) {
        if (cursor.load(tape, event.state())) take(event, cursor);
    }
}

}  // namespace weft::reader
