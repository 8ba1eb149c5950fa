#include "reader/parallel/read_ahead.hpp"

#include <system_error>

namespace weft::reader {
namespace {

// Enough to even out a slow read.
constexpr std::size_t slices_ahead = 3;

}  // namespace

// What is wrong with the selection itself stays in the own pass, since the caller's has been told already.
ReadAhead::ReadAhead(Pass& pass, const Selection& selection, std::uint64_t checkpoint_events)
    : pass_(pass),
      own_(pass, Pass::Another{}),
      merge_(own_, selection),
      queue_(pass.catalog().streams.size(), slices_ahead, checkpoint_events) {
    own_.problems().divert([this](Problem problem) { queue_.note_problem(std::move(problem)); });
    own_.on_read([this](std::size_t bytes) { queue_.note_read(bytes); });
}

bool ReadAhead::start() {
    try {
        thread_ = std::jthread{[this] { merge(); }};
        return true;
    } catch (const std::system_error&) {
        return false;
    }
}

void ReadAhead::merge() {
    try {
        queue_.merge_all(merge_);
    } catch (...) {
        failure_ = std::current_exception();
        queue_.abandon();
    }
}

bool ReadAhead::take_slice() {
    try {
        if (slice_ != nullptr) queue_.give_back(*slice_);
        slice_ = queue_.take();
    } catch (const SliceQueue::Abandoned&) {
        std::rethrow_exception(failure_);
    }
    if (slice_ == nullptr) return false;
    events_given_ = problems_given_ = 0;
    if (const FilePool::OnRead& hook = pass_.files().on_read; hook && slice_->bytes_read() != 0)
        hook(slice_->bytes_read());
    return true;
}

std::span<const EventView> ReadAhead::next() {
    for (bool has_slice = slice_ != nullptr || take_slice(); has_slice; has_slice = take_slice()) {
        std::vector<Slice::PlacedProblem>& problems = slice_->problems();
        while (problems_given_ < problems.size() && problems[problems_given_].next_event == events_given_)
            pass_.problems().add(std::move(problems[problems_given_++].problem));
        const std::size_t end =
            problems_given_ < problems.size() ? problems[problems_given_].next_event : slice_->events().size();
        const std::size_t begin = std::exchange(events_given_, end);
        if (begin != end) return slice_->events().subspan(begin, end - begin);
    }
    return {};
}

}  // namespace weft::reader
