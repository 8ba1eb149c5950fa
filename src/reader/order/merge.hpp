// The selected events of a catalog, in order.
#pragma once

#include <weft/reader.hpp>

#include <vector>

#include "reader/order/arena.hpp"
#include "reader/order/loser_tree.hpp"
#include "reader/order/tie_break.hpp"
#include "reader/select/selector.hpp"

namespace weft::reader {

// Where each cursor of a merge was.
using Checkpoint = std::vector<CursorPlace>;

class Merge {
public:
    Merge(Pass& pass, const Selection& selection) : Merge{pass, selection, pass.problems(), nullptr} {}
    // Problems with events go to `log`. A checkpoint must be from a merge of the same catalog and selection. The events
    // are then the same as that merge gave, but the streams are read to their ends, whatever time is selected.
    Merge(Pass& pass, const Selection& selection, ProblemLog& log, const Checkpoint* from);
    Merge(const Merge&) = delete;
    Merge& operator=(const Merge&) = delete;
    ~Merge() = default;

    // The next winner is found before the event is handed over, so that the processor does both at once: the caller's
    // branches are mispredicted about once for each event, and only work that precedes them goes on meanwhile.
    [[gnu::always_inline]] const EventView* next() {
        for (;;) {
            if (is_behind_) [[unlikely]]
                catch_up();
            if (tree_.lowest_key() > stop_key_) [[unlikely]]
                return nullptr;
            Cursor& cursor = *(current_ = &cursors_[tree_.winner()]);
            const bool is_delivered = cursor.load(tape_, event_.state()) && (selects_all_ || is_selected());
            // A tie-break looks at events, which may move the window that this one is in.
            if (rank_decides_ && cursor.advance_in_place()) [[likely]] {
                play(cursor.key());
            } else {
                is_behind_ = true;
            }
            if (is_delivered) [[likely]]
                return &event_;
        }
    }

    // From here on, events before this time come stream by stream, which spares them the merge. Once a later one is
    // delivered, exactly those have come before it that would have otherwise.
    void loosen_before(Int128 ns) { horizon_ = key_of(ns, context_); }

    // After next(): the events of the same packet that next() would go on with, for as long as `wants` their class.
    // That takes half the work for each.
    template <typename Wants, typename Take>
    [[gnu::always_inline]] void take_run(const Wants& wants, const Take& take) {
        Cursor& cursor = cursors_[tree_.winner()];
        if (is_behind_ || !selects_all_ || &cursor != current_ || cursor.key() >= horizon_) return;
        const Key horizon = horizon_;
        do {
            if (!wants(cursor.class_index())) break;
            if (cursor.load(tape_, event_.state())) take(event_);
            if (!cursor.advance_in_place()) {
                is_behind_ = true;
                return;
            }
        } while (cursor.key() < horizon);
        play(cursor.key());
    }

    // From which another merge starts with the event that was delivered last.
    Checkpoint checkpoint() const;

    // Leaves the events after this time to a later pass; with none, all that have a time.
    void stop_after(std::optional<Int128> ns) {
        stop_key_ = ns ? key_of(*ns, context_) : no_time_key;
        begin_key_ = no_time_key;
    }
    // For a second merge of the same pass.
    void stop_like(const Merge& other) { stop_key_ = other.stop_key_; }
    const Selection& selection() const { return selection_; }
    bool has_started() const { return current_ != nullptr; }
    std::span<const Cursor> cursors() const { return cursors_; }
    // It has to if the selection asks whose an event is.
    bool reads_everything() const { return owners_ != nullptr; }

private:
    struct GoesFirst {
        Merge* merge;
        bool operator()(std::size_t a, std::size_t b, Key key) const {
            const bool by_rank = key == end_key || (merge->rank_decides_ && key != last_key);
            return by_rank ? a < b : merge->goes_first(a, b);
        }
    };

    [[gnu::always_inline]] void play(Key key) {
        if (key < horizon_) return tree_.keep_winner(key);
        tree_.replace_winner(key, GoesFirst{this});
        if (!has_many_cursors_) return;
        for (const std::size_t node : {1, 2, 3}) cursors_[std::min(tree_.loser_at(node), last_player_)].prefetch();
        cursors_[tree_.winner()].prefetch_event();
    }
    [[gnu::noinline]] void catch_up();
    [[gnu::noinline]] bool goes_first(std::size_t a, std::size_t b);
    bool is_selected();

    Cursor* current_ = nullptr;  // whose event was loaded last; null before the first
    bool is_behind_ = true;      // that cursor has yet to advance, or all have yet to start
    Key stop_key_ = last_key, horizon_ = no_time_key, begin_key_ = no_time_key;
    std::size_t last_player_ = 0;
    LoserTree tree_;
    EventView event_;
    Tape tape_ = Tape(1);
    bool selects_all_ = true, rank_decides_ = true;
    bool has_many_cursors_ = false;  // more than stay in the first-level cache
    std::optional<Arena> arena_;
    std::vector<Cursor> cursors_;  // by rank

    Selection selection_;
    CursorContext context_;
    TieBreaker tie_breaker_;
    Selector selector_;
    std::unique_ptr<OwnerFinder> owners_;
};

}  // namespace weft::reader
