#include "reader/parallel/executor.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>

#include "support/workers.hpp"

namespace weft::reader {

void Executor::in_any_order(const PieceWork& work) {
    constexpr unsigned parts_for_a_job = 4;  // so that none is left to finish alone for long
    const std::vector<const Lane*> lanes = chosen_lanes(pass_.catalog().lanes, pass_.selection());
    const std::uint32_t parts = jobs_ == 1 ? 1 : parts_for_a_job * jobs_;
    tasks_ = std::deque<Task>(parts);
    for (std::uint32_t part = 0; part < parts; ++part) {
        for (const auto& [lane, share] : shares_of({part, parts}, lanes)) tasks_[part].pieces.push_back({lane, share});
    }
    run_tasks(work);
    report_tasks();
}

std::size_t Executor::tasks_by_stream() const {
    return std::min<std::size_t>(jobs_ == 1 ? 1 : 2 * jobs_,
                                 chosen_lanes(pass_.catalog().lanes, pass_.selection()).size());
}

void Executor::by_stream(const PieceWork& work) {
    const std::vector<const Lane*> lanes = chosen_lanes(pass_.catalog().lanes, pass_.selection());
    const std::size_t count = tasks_by_stream();
    tasks_ = std::deque<Task>(count);
    for (std::size_t task = 0; task < count; ++task) {
        for (std::size_t i = task * lanes.size() / count; i < (task + 1) * lanes.size() / count; ++i)
            tasks_[task].pieces.push_back({lanes[i]});
    }
    run_tasks(work);
    report_tasks();
}

// Tasks begin in order, so the earlier ones are all under way.
void Executor::await_earlier_tasks(std::size_t task) const {
    for (std::size_t earlier = 0; earlier < task; ++earlier) tasks_[earlier].has_ended.wait(false);
}

std::uint64_t Executor::by_slice(const std::function<void(Slices&)>& work) {
    // The merge is an eighth of the work or more, so further threads would only take memory.
    constexpr unsigned most_useful_jobs = 8;
    const unsigned threads = std::min(jobs_, most_useful_jobs);
    SliceQueue queue{pass_.catalog().streams.size(), 2 * threads - 1};
    const std::thread::id caller = std::this_thread::get_id();
    run_workers(threads, [&] {
        try {
            Slices slices{queue, std::this_thread::get_id() == caller ? &pass_.merge() : nullptr};
            work(slices);
        } catch (const SliceQueue::Abandoned&) {
            return;
        } catch (...) {
            queue.abandon();
            throw;
        }
    });
    return queue.events();
}

// It goes by the time in which the slice's events lie, so that a pause at its end is not taken for a lower rate. There
// are always some dozens of slices, so that a result that is being looked at grows evenly.
Int128 Executor::next_width_ns(Int128 width_ns, const SliceBounds& slice, Int128 whole_ns, const SlicePlan& plan) {
    const Int128 fitting_ns = (slice.times.high - slice.times.low + 1) * plan.events / slice.events;
    const Int128 widest_ns = std::max(plan.expected_ns, whole_ns) / 64;
    return std::max<Int128>(std::min({fitting_ns, 2 * width_ns, widest_ns}), 1);
}

void Executor::run_tasks(const PieceWork& work) {
    struct Dropped {};  // since another task has failed
    struct Announce {
        void operator()(std::atomic<bool>* flag) const {
            *flag = true;
            flag->notify_all();
        }
    };
    const FilePool::OnRead& hook = pass_.files().on_read;
    std::mutex hook_mutex;
    std::atomic<std::size_t> next = 0;
    std::atomic<bool> has_failed = false;
    const auto on_read = [&](std::size_t bytes) {
        if (has_failed) throw Dropped{};
        const std::lock_guard lock{hook_mutex};
        if (hook) hook(bytes);
    };
    for (Task& task : tasks_) task.own = std::make_unique<Pass>(pass_, Pass::Another{});
    run_workers(static_cast<unsigned>(std::min<std::size_t>(jobs_, tasks_.size())), [&] {
        try {
            for (std::size_t index = 0; (index = next++) < tasks_.size();) {
                Task& task = tasks_[index];
                const std::unique_ptr<std::atomic<bool>, Announce> end{&task.has_ended};
                task.own->on_read(on_read);
                work(*task.own, index, task.pieces);
                task.own->on_read(nullptr);
                task.own->files().close_all();
            }
        } catch (const Dropped&) {
            return;
        } catch (...) {
            has_failed = true;
            throw;
        }
    });
}

// A cursor that starts within a stream cannot judge times against earlier ones. So a stream that was cut is walked
// again as a whole if anything is wrong with it.
void Executor::report(std::span<Piece* const> pieces_of_lane) {
    bool is_suspect = false;
    std::optional<std::uint64_t> latest;
    for (const Piece* piece : pieces_of_lane) {
        is_suspect |= !piece->problems.problems().empty() || (piece->first_cycles && piece->first_cycles < latest);
        if (piece->last_cycles) latest = piece->last_cycles;
    }
    if (!is_suspect) return;
    Piece whole{pieces_of_lane.front()->lane};
    if (pieces_of_lane.size() > 1) read_piece(pass_, whole, whole.problems, [](const EventView&, Cursor&) {});
    for (const Problem& problem : (pieces_of_lane.size() > 1 ? whole : *pieces_of_lane.front()).problems.problems())
        pass_.problems().add(problem);
}

// Stream by stream.
void Executor::report_tasks() {
    std::vector<Piece*> of_lane;
    for (Task& task : tasks_) {
        for (Piece& piece : task.pieces) {
            if (!of_lane.empty() && of_lane.front()->lane != piece.lane) report(std::exchange(of_lane, {}));
            of_lane.push_back(&piece);
        }
        for (const Problem& problem : task.own->problems().problems()) pass_.problems().add(problem);
    }
    if (!of_lane.empty()) report(of_lane);
}

}  // namespace weft::reader
