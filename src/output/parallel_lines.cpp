#include "output/parallel_lines.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "reader/event_batch.hpp"
#include "reader/workers.hpp"

namespace weft::output {
namespace {

// The text of nearly any batch. A longer one waits for its turn before it is whole.
constexpr std::size_t text_bytes = 2 << 20;
// The merge is a quarter of the work or more, and one thread does it at a time. Further ones would only take memory.
constexpr unsigned most_useful_jobs = 8;

class LineWriters {
public:
    LineWriters(Reader& reader, int descriptor, const MakeLineFormat& make_format)
        : reader_(reader), descriptor_(descriptor), make_format_(make_format) {}

    void work() {
        try {
            write_batches();
        } catch (const Abandoned&) {
            return;
        } catch (...) {
            change_turns([this] { has_failed_ = true; });
            throw;
        }
    }

    std::uint64_t events() const { return events_; }

private:
    struct Abandoned {};  // since another thread has failed
    struct Place {
        std::uint64_t turn = 0;
        std::optional<std::pair<Int128, std::uint64_t>> time_before;  // in nanoseconds and in cycles
    };

    void write_batches() {
        Place place;
        Buffer buffer{descriptor_, text_bytes, [&] { await(place.turn); }};
        const std::unique_ptr<Format> format = make_format_(buffer);
        format->start(reader_);
        for (reader::EventBatch batch{reader_}; take(batch, place);) {
            if (place.time_before) format->go_on_after(place.time_before->first, place.time_before->second);
            for (const EventView& event : batch.events()) format->write(event);
            buffer.flush();
            change_turns([this] { ++turn_to_write_; });
        }
    }

    bool take(reader::EventBatch& batch, Place& place) {
        const std::lock_guard lock{merge_mutex_};
        if (!std::exchange(has_more_, false)) return false;  // which also holds if the reader throws
        has_more_ = batch.fill(reader_);
        place = next_;
        ++next_.turn;
        events_ += batch.events().size();
        // Events without a time all come first.
        if (!batch.events().empty()) {
            const EventView& last = batch.events().back();
            if (const std::optional<Int128> ns = last.wide_ns()) next_.time_before = {*ns, last.cycles()};
        }
        return true;
    }

    void await(std::uint64_t turn) {
        std::unique_lock lock{turn_mutex_};
        turn_changed_.wait(lock, [&] { return turn_to_write_ == turn || has_failed_; });
        if (has_failed_) throw Abandoned{};
    }

    template <typename Change>
    void change_turns(const Change& change) {
        {
            const std::lock_guard lock{turn_mutex_};
            change();
        }
        turn_changed_.notify_all();
    }

    Reader& reader_;
    const int descriptor_;
    const MakeLineFormat& make_format_;

    std::mutex merge_mutex_;
    bool has_more_ = true;
    Place next_;
    std::uint64_t events_ = 0;

    std::mutex turn_mutex_;
    std::condition_variable turn_changed_;
    std::uint64_t turn_to_write_ = 0;
    bool has_failed_ = false;
};

}  // namespace

std::uint64_t write_lines(Reader& reader, int descriptor, const MakeLineFormat& make_format, unsigned jobs) {
    LineWriters writers{reader, descriptor, make_format};
    reader::run_workers(std::min(jobs, most_useful_jobs), [&] { writers.work(); });
    return writers.events();
}

}  // namespace weft::output
