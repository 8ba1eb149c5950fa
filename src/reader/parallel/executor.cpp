#include "reader/parallel/executor.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "support/workers.hpp"

namespace weft::reader {

Executor::Executor(Pass& pass, unsigned jobs)
    : pass_(pass), jobs_(jobs), lanes_(chosen_lanes(pass.catalog().lanes, pass.selection())) {}

void Executor::add(std::vector<Piece> pieces, std::size_t number, const Work& work) {
    tasks_.push_back({[work, number](Pass& own, Task& task) { work(own, number, task.pieces); }, std::move(pieces)});
}

std::size_t Executor::add_in_any_order(const Work& work) {
    constexpr unsigned parts_for_a_job = 4;  // so that none is left to finish alone for long
    const std::uint32_t parts = jobs_ == 1 ? 1 : parts_for_a_job * jobs_;
    for (std::uint32_t part = 0; part < parts; ++part) {
        std::vector<Piece> pieces;
        for (const auto& [lane, share] : shares_of({part, parts}, lanes_)) pieces.push_back({lane, share});
        add(std::move(pieces), part, work);
    }
    return parts;
}

std::size_t Executor::add_by_stream(const Work& work) {
    const std::size_t groups = std::min<std::size_t>(jobs_ == 1 ? 1 : 2 * jobs_, lanes_.size());
    for (std::size_t group = 0; group < groups; ++group) {
        std::vector<Piece> pieces;
        for (std::size_t i = group * lanes_.size() / groups; i < (group + 1) * lanes_.size() / groups; ++i)
            pieces.push_back({lanes_[i]});
        add(std::move(pieces), group, work);
    }
    return groups;
}

void Executor::run_tasks() {
    struct Dropped {};  // since another task has failed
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
                task.own->on_read(on_read);
                task.work(*task.own, task);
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

void Executor::run() {
    run_tasks();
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
