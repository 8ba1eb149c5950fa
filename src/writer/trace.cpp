#include "writer/trace.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <utility>

#include "schema/entries.hpp"
#include "schema/spelling.hpp"
#include "schema/uuid.hpp"
#include "system/kernel.hpp"
#include "writer/classes.hpp"
#include "writer/launcher.hpp"
#include "writer/threads.hpp"

namespace weft::writer {
namespace {

constexpr std::int32_t unknown_rank = -1;

std::uint32_t flush_interval_ms(const Tuning& tuning) {
    return tuning.flush_interval_ms != 0 ? tuning.flush_interval_ms : 1000;
}

// Zeroed memory that costs nothing until it is touched. Unlike malloc(), this is safe in a signal handler.
void* allocate_pages(std::size_t bytes) noexcept {
    void* memory = kernel::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? nullptr : memory;
}

Destination make_destination(const SharedFolder& folder, const Tuning& tuning) {
    const std::optional<std::uint64_t> free_bytes =
        folder.is_remote() ? std::nullopt : free_bytes_if_copy_on_write(folder.path().c_str());
    const bool is_tight = free_bytes && *free_bytes < 2 * spare_bytes;
    const bool is_buffered = tuning.buffering == WEFT_BUFFERING_AUTOMATIC ? folder.is_remote() || is_tight
                                                                          : tuning.buffering == WEFT_BUFFERING_BUFFERED;
    Destination destination{.folder = folder.path(),
                            .marker = folder.marker(),
                            .uuid = folder.uuid(),
                            .head_bytes = fixed_head_bytes + tuning.packet_context.size(),
                            .is_buffered = is_buffered,
                            .leaves_spare_bytes = !is_buffered && free_bytes && !is_tight,
                            .max_stream_bytes = tuning.max_stream_bytes,
                            .overwrites = tuning.max_stream_bytes != 0 && tuning.when_full == WEFT_WHEN_FULL_OVERWRITE};
    std::copy(tuning.packet_context.begin(), tuning.packet_context.end(), destination.rest_of_page.begin());
    return destination;
}

}  // namespace

TraceState::TraceState(SharedFolder folder, const Settings& settings)
    : folder_{std::move(folder)},
      metadata_{folder_, settings.layout.version},
      layout_{settings.layout},
      tuning_{settings.tuning},
      host_{folder_, settings},
      destination_{make_destination(folder_, tuning_)},
      log_path_{folder_.path() / ".weft" / "messages"},
      arrival_{layout_.run.empty() ? arrive(folder_, host_.entry) : Arrival::in_company},
      spool_{destination_.files(), format_uuid(folder_.uuid()), flush_interval_ms(tuning_)},
      flusher_{std::chrono::milliseconds{flush_interval_ms(tuning_)}, [this] { return flush(), is_open(); }},
      class_ids_{layout_.has_compact_headers},
      rank_{tuning_.rank.value_or(rank_from_launcher().value_or(unknown_rank))},
      reserved_ids_{settings.part == Part::rank ? WEFT_FIRST_THREAD_STREAM : 0},
      rank_stream_is_due_{settings.part == Part::rank && rank_ != unknown_rank},
      lasting_alias_{*this, StreamUse::lasting_alias, {}} {}

void TraceState::open(const Settings& settings, const Registry& registry) {
    if (!tuning_.satisfies(settings.tuning)) {
        throw Failure{EINVAL, settings.folder +
                                  ": this process has opened the trace before, with other options; "
                                  "give the same ones, or leave them at their defaults"};
    }
    declare(registry, settings.environment);
    if (settings.overrules_options && rank_ <= 0) {
        tell_once(Trouble::options, {"the trace is shared with the MPI library, so of the program's options only "
                                     "`environment` applies"});
    }
    ++open_count_;
    keep_flushing();
}

void TraceState::close() {
    if (open_count_ == 0 || --open_count_ > 0) return;
    metadata_.forget();
    make_room_for_stray_drops();
    // At exit, other threads may still be recording.
    for_each_stream([](StreamState& stream) { stream.withdraw_room(); });
    if (fence_all_threads()) for_each_stream([](StreamState& stream) { stream.close_if_idle(); });
    flush();
    spool_.close_if_unused();
}

void TraceState::finish() noexcept {
    make_room_for_stray_drops();
    bool is_all_written = true;
    for_each_stream([&](StreamState& stream) { is_all_written &= stream.finish(); });
    if (is_all_written) spool_.remove_names();
}

void TraceState::count_drop_in_any_stream() noexcept {
    ++stray_drops_;
    if (StreamState* last = counts_stray_drops_; last != nullptr && last->count_stray_drops()) return;
    for (StreamState* stream = streams_.load(); stream != nullptr; stream = stream->next_in_trace) {
        if (!stream->count_stray_drops()) continue;
        counts_stray_drops_ = stream;
        return;
    }
}

void TraceState::make_room_for_stray_drops() noexcept {
    if (!has_stray_drops()) return;
    StreamState* stream = add_pooled_stream(StreamUse::spare, owner());
    if (stream == nullptr) return;
    stream->make_room(0, stream->cursor.time);
    stream->count_stray_drops();
    __atomic_store_n(&stream->busy, false, __ATOMIC_RELEASE);
}

void TraceState::declare(const Registry& registry, const std::vector<EnvironmentEntry>& environment) {
    if (declared_count_ == registry.classes().size() && environment.empty()) return;
    std::vector<const EventClass*> classes;
    std::vector<std::uint16_t> indexes;
    for (std::size_t i = declared_count_; i < registry.classes().size(); ++i) {
        const Registry::Class& known = registry.classes()[i];
        if (!weft_is_enabled(&known.description)) continue;
        classes.push_back(&known.type);
        indexes.push_back(known.description.index);
    }

    const auto [ids, conflict] = metadata_.declare(classes, environment);
    if (conflict != nullptr) {
        if (reserved_ids_ != 0 && (conflict->name == job_entry || conflict->name == rank_count_entry))
            throw Failure{EEXIST, destination_.folder + ": holds the trace of another MPI job"};
        throw Failure{EEXIST, destination_.folder + ": the environment entry " + tsdl_string(conflict->name) +
                                  " has another value; what differs between processes belongs in the packet context"};
    }
    for (std::size_t i = 0; i < ids.size(); ++i) {
        if (const std::optional<std::uint16_t> id = ids[i]) {
            class_ids_.set(indexes[i], *id);
        } else {
            tell_once(Trouble::classes, {"the metadata is at its limit, so events of the class \"", classes[i]->name,
                                         "\" and of any others that do not fit are dropped"});
        }
    }
    declared_count_ = registry.classes().size();
}

StreamOwner TraceState::owner() const noexcept {
    const std::uint8_t flags = arrival_ != Arrival::in_company ? WEFT_PACKET_STARTS_RUN : 0;
    return {.pid = getpid(), .rank = rank_, .flags = flags};
}

StreamState& TraceState::chosen_stream(std::uint64_t id, std::optional<std::uint32_t> cpu_id) {
    const auto refusal = [&](int code, const std::string& cause) {
        return Failure{code, destination_.folder + ": the stream id " + std::to_string(id) + " " + cause};
    };
    if (id >= WEFT_FIRST_THREAD_STREAM) throw refusal(EINVAL, "is too large; ids are below 2^30");

    auto known = chosen_.find(id);
    if (known == chosen_.end()) {
        // Had the same program been run again, it would now be refused its id.
        const bool id_would_recur = std::cmp_not_equal(id, getpid()) && std::cmp_not_equal(id, thread_id());
        if (arrival_ == Arrival::just_after && id_would_recur) arrival_ = Arrival::in_company;
        StreamOwner who = owner();
        who.id = id;
        who.cpu_id = cpu_id;
        const bool is_reserved = id < reserved_ids_;
        if (is_reserved) {
            who.id.reset();
            who.cpu_id = cpu_id.value_or(id);
        } else if (who.rank == unknown_rank) {
            who.rank = static_cast<std::int32_t>(id);
        }
        if (is_reserved && std::cmp_equal(id, who.rank))
            return *(chosen_[id] = std::make_unique<StreamState>(*this, StreamUse::rank_alias, who));
        auto stream = std::make_unique<StreamState>(*this, StreamUse::chosen, who);
        stream->clock.offset_ns += settled_shift_ns();
        if (!stream->start()) {
            throw refusal(EEXIST,
                          "is taken by another process or an earlier run; choose another id, or another folder");
        }
        rank_ = who.rank;
        known = chosen_.emplace(id, std::move(stream)).first;
        add(*known->second);
    }
    StreamState& stream = *known->second;
    if (stream.is_inherited) throw refusal(EEXIST, "is taken by the parent of this process; choose another id");
    if (cpu_id && *cpu_id != stream.cpu_id()) throw refusal(EINVAL, "was opened with another cpu_id");
    return stream;
}

StreamState* TraceState::rank_stream(std::int32_t rank, std::int32_t rank_count) {
    const bool was_expected = rank_.exchange(rank) == rank;
    reserved_ids_ = static_cast<std::uint64_t>(rank_count);
    rank_stream_is_due_ = false;
    if (was_expected && rank_stream_ != nullptr) return nullptr;
    if (StreamState* stream = add_rank_stream()) return stream;
    throw Failure{EEXIST, destination_.folder + ": the stream id " + std::to_string(rank) +
                              " is taken by another process or an earlier run"};
}

StreamState* TraceState::add_rank_stream() noexcept {
    StreamOwner who = owner();
    who.id = who.rank;
    return rank_stream_ = add_pooled_stream(StreamUse::thread, who);
}

std::uint64_t TraceState::settled_shift_ns() noexcept {
    std::int64_t shift = unsettled;
    return shift_ns_.compare_exchange_strong(shift, 0) ? 0 : static_cast<std::uint64_t>(shift);
}

bool TraceState::shift_clock(StreamState& own, std::int64_t ns) noexcept {
    const Uninterrupted uninterrupted;
    std::int64_t expected = unsettled;
    if (&own != rank_stream_ || !own.is_blank() || !shift_ns_.compare_exchange_strong(expected, ns)) return false;
    own.shift_clock(ns);
    return true;
}

void TraceState::leave_streams_to_parent() {
    rank_stream_is_due_ = false;
    for_each_stream([](StreamState& stream) { stream.leave_to_parent(); });
    streams_ = nullptr;
    counts_stray_drops_ = nullptr;
    stray_drops_ = 0;
    spool_.leave_to_parent();
    flusher_.forget_thread();
}

void TraceState::add(StreamState& stream) noexcept {
    arrival_ = Arrival::in_company;
    stream.next_in_trace = streams_.load();
    while (!streams_.compare_exchange_weak(stream.next_in_trace, &stream)) continue;
}

StreamState* TraceState::add_pooled_stream(StreamUse use, const StreamOwner& owner) noexcept {
    const Uninterrupted uninterrupted;
    void* memory = allocate_pages(sizeof(StreamState));
    if (memory == nullptr) {
        tell_of_failed_write(ENOMEM);
        return nullptr;
    }
    auto* stream = new (memory) StreamState{*this, use, owner};
    if (!owner.id) stream->clock.offset_ns += settled_shift_ns();
    if (!stream->start()) return nullptr;
    add(*stream);
    return stream;
}

StreamState* TraceState::lease_thread_stream() noexcept {
    // What the main thread records before MPI_Init belongs with what it records after.
    if (rank_stream_is_due_ && thread_id() == getpid() && rank_stream_is_due_.exchange(false)) {
        if (StreamState* stream = add_rank_stream()) return stream;
    }
    for (StreamState* stream = streams_.load(); stream != nullptr; stream = stream->next_in_trace) {
        if (stream->use == StreamUse::thread && !stream->is_leased.exchange(true)) return stream;
    }
    return add_pooled_stream(StreamUse::thread, owner());
}

StreamState* TraceState::hold_stream(StreamUse use) noexcept {
    for (StreamState* stream = streams_.load(); stream != nullptr; stream = stream->next_in_trace) {
        if (stream->use == use && !__atomic_exchange_n(&stream->busy, true, __ATOMIC_ACQUIRE)) return stream;
    }
    StreamOwner who = owner();
    who.is_lasting = use == StreamUse::lasting;
    return add_pooled_stream(use, who);
}

StreamState* TraceState::stream_for_given_times(StreamState& alias) noexcept {
    if (alias.for_given_times == nullptr) {
        StreamOwner who = owner();
        who.cpu_id = alias.cpu_id();
        alias.for_given_times = add_pooled_stream(StreamUse::chosen, who);
    }
    return alias.for_given_times;
}

void TraceState::flush() noexcept {
    if (spool_.is_in_use()) for_each_stream([](StreamState& stream) { stream.flush(); });
}

void TraceState::keep_flushing() noexcept {
    const int error = spool_.keeper_error();
    if (error == 0 || !is_open()) return;
    const bool has_flusher = flusher_.start();
    // A container's first process takes all others with it when it ends, so a keeper would be of no use to it.
    if (error == ECHILD && has_flusher) return;
    tell_once(Trouble::keeper, {"cannot start ", spool_.keeper(), ": ", describe_error(error),
                                "; if this process is killed, the trace may lack its last events"});
}

void TraceState::tell_once(Trouble trouble, Words words) noexcept {
    const unsigned bit = 1U << static_cast<unsigned>(trouble);
    if ((told_.fetch_or(bit) & bit) != 0) return;
    std::array<char, 512> cause;
    compose(cause, words);
    tell({destination_.folder, ": ", cause.data()}, log_path_.c_str());
}

void TraceState::tell_of_failed_write(int error) noexcept {
    tell_once(Trouble::write, {"cannot write: ", describe_error(error), "; events are dropped while that lasts"});
}

}  // namespace weft::writer
