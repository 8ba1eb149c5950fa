#pragma once

#include <weft/record.h>

#include <array>
#include <atomic>
#include <map>
#include <memory>

#include "writer/class_ids.hpp"
#include "writer/folder/host.hpp"
#include "writer/folder/runs.hpp"
#include "writer/folder/shared_metadata.hpp"
#include "writer/messages.hpp"
#include "writer/registry.hpp"
#include "writer/settings.hpp"
#include "writer/streams/flusher.hpp"
#include "writer/streams/stream.hpp"

struct weft_trace {};

namespace weft::writer {

// The kinds of mishap of which the user is told once for each trace.
enum class Trouble : std::uint8_t { write, cap, size, time, values, classes, keeper, options };

// One process's part in a trace. Like its streams it is never freed; closing releases the packets and the metadata.
class TraceState : public weft_trace {
public:
    TraceState(SharedFolder folder, const Settings& settings);

    static TraceState& of(weft_trace* trace) noexcept { return *static_cast<TraceState*>(trace); }

    // These need the lock of the Process, and throw Failure.

    bool is_in(const SharedFolder& folder) const {
        return folder.path() == folder_.path() && folder.uuid() == folder_.uuid();
    }
    bool is_open() const { return open_count_ > 0; }
    void check_metadata() { metadata_.read_on(); }
    void open(const Settings& settings, const Registry& registry);
    void close();
    // Puts every enabled class of the registry, and these entries, into the metadata.
    void declare(const Registry& registry, const std::vector<EnvironmentEntry>& environment = {});
    StreamState& chosen_stream(std::uint64_t id, std::optional<std::uint32_t> cpu_id);
    // Null if the main thread has it already.
    StreamState* rank_stream(std::int32_t rank, std::int32_t rank_count);
    void leave_streams_to_parent();
    // At exit. Other threads may still record, and the keeper sees to their events.
    void finish() noexcept;

    // The rest is for any thread. It is async-signal-safe, but for starting a flusher.

    // Null if there is no memory.
    StreamState* lease_thread_stream() noexcept;
    // A spare or a lasting one, which is busy until the caller's event is written.
    StreamState* hold_stream(StreamUse use) noexcept;
    StreamState& lasting_alias() noexcept { return lasting_alias_; }

    StreamState* stream_for_given_times(StreamState& alias) noexcept;

    // See weft_shift_clock().
    bool shift_clock(StreamState& own, std::int64_t ns) noexcept;

    void flush() noexcept;
    // Starts a flusher if the spool lacks a keeper.
    void keep_flushing() noexcept;

    // For a stream that has no packet. The count waits in this process until some stream has one.
    void count_drop_in_any_stream() noexcept;
    bool has_stray_drops() const noexcept { return stray_drops_ != 0; }
    std::uint64_t take_stray_drops() noexcept { return stray_drops_.exchange(0); }

    void tell_once(Trouble trouble, Words words) noexcept;
    void tell_of_failed_write(int error) noexcept;

    const Layout& layout() const noexcept { return layout_; }
    const Host& host() const noexcept { return host_; }
    const Destination& destination() const noexcept { return destination_; }
    Spool& spool() noexcept { return spool_; }
    const ClassIds& class_ids() const noexcept { return class_ids_; }
    bool clock_stands_still() const noexcept { return layout_.clock == WEFT_CLOCK_CALLER && tuning_.now == nullptr; }
    std::uint8_t event_context_bytes() const noexcept {
        return static_cast<std::uint8_t>((layout_.has_thread_id ? 4 : 0) + (layout_.has_order ? 8 : 0));
    }

    Backoff declaration;

private:
    template <class Visit>
    void for_each_stream(Visit visit) const {
        for (StreamState* stream = streams_.load(); stream != nullptr; stream = stream->next_in_trace) visit(*stream);
    }
    StreamOwner owner() const noexcept;
    // Null if there is no memory, or the owner's id is taken.
    StreamState* add_pooled_stream(StreamUse use, const StreamOwner& owner) noexcept;
    StreamState* add_rank_stream() noexcept;
    std::uint64_t settled_shift_ns() noexcept;
    void add(StreamState& stream) noexcept;
    void make_room_for_stray_drops() noexcept;

    const SharedFolder folder_;
    SharedMetadata metadata_;
    const Layout layout_;
    const Tuning tuning_;
    const Host host_;
    const Destination destination_;
    const std::string log_path_;
    std::atomic<Arrival> arrival_;  // until the first stream has recorded it
    Spool spool_;
    Flusher flusher_;

    ClassIds class_ids_;
    std::size_t declared_count_ = 0;  // how many of the registry's classes have been seen to

    std::map<std::uint64_t, std::unique_ptr<StreamState>> chosen_;
    std::atomic<StreamState*> streams_ = nullptr;  // all that this process writes; the list only grows
    std::atomic<std::int32_t> rank_;

    // In a recorded rank, ids below this are kept for the ranks. Until MPI says how many there are, all are.
    std::uint64_t reserved_ids_;
    std::atomic<bool> rank_stream_is_due_;
    std::atomic<StreamState*> rank_stream_ = nullptr;
    static constexpr std::int64_t unsettled = INT64_MIN;
    std::atomic<std::int64_t> shift_ns_ = unsettled;  // of the clock; any stream but the rank's settles it

    std::atomic<std::size_t> open_count_ = 0;
    std::atomic<unsigned> told_ = 0;
    std::atomic<std::uint64_t> stray_drops_ = 0;
    std::atomic<StreamState*> counts_stray_drops_ = nullptr;  // the last that did, which spares a search

    StreamState lasting_alias_;
};

}  // namespace weft::writer
