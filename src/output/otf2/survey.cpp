#include "output/otf2/survey.hpp"

#include "support/count_text.hpp"

namespace weft::otf2 {

using analysis::Action;

Survey::Survey(reader::Pass& pass, const std::vector<analysis::Pair>& pairs) {
    reader::Pass own{pass, reader::Pass::Another{}};
    own.select(pass.selection());
    if (const auto& hook = pass.files().on_read) own.on_read([&hook](std::size_t /*bytes*/) { hook(0); });
    analysis::Needs with_messages = needs;
    with_messages.messages = true;
    analysis::Timeline timeline{own, pairs, *this, with_messages};
    timeline_ = &timeline;
    timeline.run([](const EventView& /*event*/, bool /*is_edge*/) {});
    timeline_ = nullptr;

    const Selection& selection = pass.selection();
    const bool takes_all =
        reader::takes_whole_streams(selection) && selection.stream_ids.empty() && selection.stream_files.empty();
    for (std::size_t origin = 0; origin < pass.catalog().origins.all.size(); ++origin)
        is_whole_.push_back(takes_all && !timeline.lacks_events(origin));
    std::ranges::sort(ends_of_messages_);
}

bool Survey::keeps(const analysis::Transfer& end) const {
    return end.peer >= 0 &&
           (is_whole_[end.rank.origin] ||
            std::ranges::binary_search(ends_of_messages_, std::pair{end.moment.file.data(), end.moment.offset_bytes}));
}

// Each rank up to the highest gets a location and two files.
void Survey::add_rank(analysis::Rank rank) {
    constexpr std::int32_t most_ranks = 1 << 20;
    if (rank.number >= most_ranks)
        throw std::runtime_error{"the trace names a rank beyond the export's limit of " + grouped(most_ranks)};
    std::int32_t& count = rank_counts[rank.origin];
    count = std::max(count, rank.number + 1);
}

void Survey::closed(const analysis::Span& span, const EventView* /*event*/) {
    if (!span.has_time() && span.ending != analysis::Span::Ending::unfinished) spans_without_time.insert(span.id);
    const analysis::Track& track = timeline_->threads().unnamed_track(span.track);
    if (!track.rank || *track.rank < 0 || track.is_for_pairs) return;
    const analysis::Rank rank{track.origin, static_cast<std::int32_t>(std::min<std::int64_t>(*track.rank, INT32_MAX))};
    if (main_tracks.try_emplace(rank, span.track).second) add_rank(rank);
    if (timeline_->names()[span.name].is_mpi_call && have_called_mpi_.insert(rank).second)
        main_tracks[rank] = span.track;
}

void Survey::transferred(const analysis::Transfer& transfer) {
    add_rank(transfer.rank);
    if (transfer.communicator == 0 && transfer.peer < 0 && transfer.action != Action::collective) return;
    std::map<std::int32_t, std::int32_t>& ranks = members[{transfer.rank.origin, transfer.communicator}];
    ranks.try_emplace(transfer.rank.number, -1);
    if (transfer.action == Action::collective) ranks[transfer.rank.number] = transfer.member;
    if (transfer.peer >= 0 && ranks.try_emplace(transfer.peer, -1).second)
        add_rank({transfer.rank.origin, transfer.peer});
}

void Survey::matched(const analysis::Message& message) {
    if (!message.sent.is_selected || !message.received.is_selected) return;
    for (const analysis::Moment* end : {&message.sent, &message.received})
        ends_of_messages_.emplace_back(end->file.data(), end->offset_bytes);
}

}  // namespace weft::otf2
