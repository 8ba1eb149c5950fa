#include "reader/tail.hpp"

#include "reader/catalog/losses.hpp"
#include "reader/pass.hpp"

namespace weft::reader {

void visit_tails(Reader& reader, const std::function<void(const EventView&)>& visit) {
    const Catalog& catalog = catalog_of(reader);
    ProblemLog unheard;
    CursorContext context = pass_of(reader).cursor_context(unheard);
    Tape tape(1);
    EventView event;
    for (const Lane& lane : catalog.lanes) {
        // This starts two packets before the last, or before those that were made with it and are still empty.
        Cursor cursor{lane, context};
        const Int128 last_start = lane.timeline.ns(lane.runs.back().last.start_time.value_or(0));
        cursor.restrict_to({last_start, Int128{1} << 126});
        while (cursor.advance() != end_key) {
            if (cursor.load(tape, event.state())) visit(event);
        }
    }
}

std::set<std::size_t> unfinished_streams(const Reader& reader) {
    std::set<std::size_t> streams;
    for (const Lane& lane : catalog_of(reader).lanes) {
        if (may_lack_end(lane)) streams.insert(lane.stream_index);
    }
    return streams;
}

}  // namespace weft::reader
