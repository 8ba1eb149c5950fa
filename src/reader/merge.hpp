// One pass over the selected events of a catalog, in order.
#pragma once

#include <weft/reader.hpp>

#include <vector>

#include "reader/catalog.hpp"
#include "reader/filter.hpp"
#include "reader/loser_tree.hpp"
#include "reader/parts.hpp"
#include "reader/tie_break.hpp"

namespace weft::reader {

// Where each cursor of a merge was.
using Checkpoint = std::vector<CursorPlace>;

class Merge {
public:
    Merge(Catalog& catalog, const Selection& selection) : Merge{catalog, selection, catalog.problems, nullptr} {}
    // Problems with events go to `log`. A checkpoint must be from a merge of the same catalog and selection. The events
    // are then the same as that one's, but the streams are read to their ends, whatever time is selected.
    Merge(Catalog& catalog, const Selection& selection, ProblemLog& log, const Checkpoint* from);
    Merge(const Merge&) = delete;
    Merge& operator=(const Merge&) = delete;
    ~Merge() = default;

    const EventView* next() {
        for (;;) {
            if (current_ != nullptr) [[likely]]
                tree_.replace_winner(current_->advance(), GoesFirst{this});
            const LoserTree::Entry winner = tree_.winner();
            if (winner.key > stop_key_) [[unlikely]]
                return finish();
            current_ = &cursors_[winner.player];
            if (has_many_cursors_) {
                for (const LoserTree::Entry& soon : tree_.runners_up()) cursors_[soon.player].prefetch();
            }
            if (current_->load(tape_, event_.state()) && (selects_all_ || is_selected(winner.player))) [[likely]]
                return &event_;
        }
    }

    // From which another merge starts with the event that was delivered last.
    Checkpoint checkpoint() const;

    // Leaves the events after this time to a later pass; with none, all that have a time.
    void stop_after(std::optional<Int128> ns) { stop_key_ = ns ? key_of(*ns, context_) : no_time_key; }
    const std::vector<Cursor>& cursors() const { return cursors_; }

private:
    struct GoesFirst {
        Merge* merge;
        bool operator()(LoserTree::Entry a, LoserTree::Entry b) const {
            const bool by_rank = a.key == end_key || (merge->rank_decides_ && a.key != last_key);
            return by_rank ? a.player < b.player : merge->goes_first(a.player, b.player);
        }
    };

    bool goes_first(std::size_t a, std::size_t b);
    bool is_selected(std::size_t player);
    const EventView* finish() {
        current_ = nullptr;
        return nullptr;
    }

    Cursor* current_ = nullptr;  // whose event was delivered last
    Key stop_key_ = last_key;
    LoserTree tree_;
    EventView event_;
    Tape tape_ = Tape(1);
    bool selects_all_ = true, rank_decides_ = true;
    bool has_many_cursors_ = false;  // more than stay in the first-level cache
    std::vector<Cursor> cursors_;    // by rank

    CursorContext context_;
    TieBreaker tie_breaker_;
    std::vector<Range> times_;   // by rank; empty selects all
    std::vector<bool> classes_;  // empty selects all
    std::optional<Filter> filter_;
    const std::function<void(const EventView&)>& on_unselected_;
};

}  // namespace weft::reader
