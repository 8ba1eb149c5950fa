#include "viewer/index/slab_order.hpp"

#include "reader/pass.hpp"

namespace weft::viewer {

// With both policies, the work is deferred if no thread can be started.
SlabOrder::SlabOrder(Reader& reader, Index& index, std::uint64_t stretch_events, unsigned jobs)
    : reader_(reader),
      index_(index),
      stretch_events_(stretch_events),
      policy_(jobs > 1 ? std::launch::async | std::launch::deferred : std::launch::deferred),
      own_(pass_of(reader), reader::Pass::Another{}),
      arrows_(own_, index) {}

void SlabOrder::add(Stretch slab, std::uint64_t events, const std::function<void()>& pause) {
    const std::uint64_t most_events = stretch_events_ * 3 / 2;
    collect();
    if (events <= most_events && !arrows_.timeline().has_messages()) {
        merge_.reset();
        return append({std::move(slab), events});
    }
    if (!merge_) merge_.emplace(own_, index_.reading, own_.problems(), &slab.checkpoint);
    while (events > 0) {
        collect();
        const std::uint64_t next = events <= most_events ? events : stretch_events_;
        reading_ = std::async(policy_, &SlabOrder::read, this, next);
        events -= next;
        pause();
    }
}

// It has fewer events only if the files have changed.
SlabOrder::Piece SlabOrder::read(std::uint64_t events) {
    Piece piece;
    for (const EventView* event = nullptr; piece.events < events && (event = merge_->next()) != nullptr;) {
        if (piece.events++ == 0) piece.stretch.checkpoint = merge_->checkpoint();
        include(piece.stretch.when, index_.position_of(*event->wide_ns()));
        if (arrows_.timeline().has_messages()) arrows_.timeline().take(*event);
    }
    return piece;
}

void SlabOrder::collect() {
    if (!reading_.valid()) return;
    if (Piece piece = reading_.get(); piece.events != 0) append(std::move(piece));
    index_.take_arrows(arrows_.found());
}

void SlabOrder::append(Piece piece) {
    piece.stretch.first = index_.events;
    index_.events += piece.events;
    if (index_.stretches.empty() || index_.events - index_.stretches.back().first > stretch_events_)
        return index_.stretches.push_back(std::move(piece.stretch));
    index_.stretches.back().when->include(*piece.stretch.when);
}

// The indexer has met the other problems itself.
void SlabOrder::finish() {
    collect();
    arrows_.timeline().finish();
    index_.take_arrows(arrows_.found());
    for (const Problem& problem : own_.problems().problems()) {
        if (problem.cause == Cause::message_order) pass_of(reader_).problems().add(problem);
    }
}

}  // namespace weft::viewer
