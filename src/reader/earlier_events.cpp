#include "reader/earlier_events.hpp"

#include <deque>
#include <queue>

#include "reader/catalog/scan.hpp"

namespace weft::reader {
namespace {

std::vector<Lane> earlier_lanes(const Catalog& catalog, FilePool& pool, ProblemLog& problems) {
    std::map<std::pair<const StreamPlan*, std::optional<std::uint64_t>>, const Lane*> visible;
    std::vector<Lane> lanes;
    for (const Catalog::Trace& trace : catalog.traces) {
        for (const TraceFolder* folder : trace.folders) {
            if (folder->earlier_files.empty()) continue;
            for (std::size_t i = visible.empty() ? 0 : catalog.lanes.size(); i < catalog.lanes.size(); ++i)
                visible[{catalog.lanes[i].runs[0].stream, catalog.lanes[i].runs[0].stream_id}] = &catalog.lanes[i];
            PacketSearch search{*trace.plan, pool};
            for (const File& file : folder->earlier_files) {
                for (const PacketRun& run : scan_file(file, 0, search, problems)) {
                    const auto own = visible.find({run.stream, run.stream_id});
                    if (own == visible.end()) continue;
                    const Lane& later = *own->second;
                    lanes.push_back(
                        {later.trace, later.stream, later.stream_index, later.tie_place, later.timeline, {run}});
                }
            }
        }
    }
    return lanes;
}

}  // namespace

void visit_earlier_events(Pass& pass, const std::function<void(const EventView&)>& visit) {
    FilePool pool;  // another thread may be reading ahead through that of the pass
    const std::vector<Lane> lanes = earlier_lanes(pass.catalog(), pool, pass.problems());
    CursorContext context{pool, pass.problems(), pass.catalog().earliest_zero_ns, false, std::uint64_t{1} << 63};
    std::deque<Cursor> cursors;
    using Turn = std::pair<Key, std::size_t>;
    std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns;
    for (const Lane& lane : lanes) {
        const Key key = cursors.emplace_back(lane, context, Window{pool, 4096}).advance();
        turns.emplace(key, cursors.size() - 1);
    }
    Tape tape(1);
    for (EventView event; !turns.empty() && turns.top().first != end_key;) {
        const std::size_t index = turns.top().second;
        turns.pop();
        if (cursors[index].load(tape, event.state())) visit(event);
        turns.emplace(cursors[index].advance(), index);
    }
}

}  // namespace weft::reader
