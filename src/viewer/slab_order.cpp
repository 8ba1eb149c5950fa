#include "viewer/slab_order.hpp"

#include "reader/reader_impl.hpp"

namespace weft::viewer {
namespace {

Reader clone_with_selection(const Reader& reader) {
    Reader clone = reader.clone();
    clone.impl().selection = reader.impl().selection;
    return clone;
}

}  // namespace

// With both policies, the work is deferred if no thread can be started.
SlabOrder::SlabOrder(Reader& reader, Index& index, std::uint64_t stretch_events, unsigned jobs)
    : reader_(reader),
      index_(index),
      stretch_events_(stretch_events),
      policy_(jobs > 1 ? std::launch::async | std::launch::deferred : std::launch::deferred),
      clone_(clone_with_selection(reader)),
      arrows_(clone_, index) {}

void SlabOrder::add(Stretch slab, std::uint64_t events, const std::function<void()>& pause) {
    const std::uint64_t most_events = stretch_events_ * 3 / 2;
    collect();
    if (events <= most_events && !arrows_.matcher().has_work()) {
        merge_.reset();
        return append({std::move(slab), events});
    }
    reader::Catalog& catalog = clone_.impl().catalog;
    if (!merge_) merge_.emplace(catalog, clone_.impl().selection, catalog.problems, &slab.checkpoint);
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
        arrows_.matcher().take(*event);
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

// The indexer has met the clone's other problems itself.
void SlabOrder::finish() {
    collect();
    arrows_.matcher().finish();
    index_.take_arrows(arrows_.found());
    for (const Problem& problem : clone_.problems()) {
        if (problem.cause == Cause::message_order) reader_.impl().catalog.problems.add(problem);
    }
}

}  // namespace weft::viewer
