// The exported functions. They are all C, and no exception leaves them.

#include <weft/rank.h>
#include <weft/trace.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "writer/launcher.hpp"
#include "writer/process.hpp"
#include "writer/threads.hpp"
#include "writer/values.hpp"

using namespace weft::writer;

namespace {

void report(weft_error* error, int code, const char* message) noexcept {
    if (error == nullptr) {
        if (code != 0) tell({message});
        return;
    }
    error->code = code;
    compose(error->message, {message});
}

// Returns null after an error.
template <class Action>
auto reporting(weft_error* error, Action action) noexcept -> decltype(action()) {
    try {
        report(error, 0, "");
        return action();
    } catch (const Failure& failure) {
        report(error, failure.code, failure.what());
    } catch (const std::system_error& failure) {
        report(error, failure.code().value(), failure.what());
    } catch (const std::exception& failure) {
        report(error, ENOMEM, failure.what());
    }
    return nullptr;
}

weft_stream* open_stream(weft_trace* trace, std::uint64_t id, std::optional<std::uint32_t> cpu_id, weft_error* error) {
    return reporting(error, [&]() -> weft_stream* {
        return trace == nullptr ? nullptr : &Process::instance().chosen_stream(TraceState::of(trace), id, cpu_id);
    });
}

}  // namespace

weft_trace* weft_open(const char* folder, const weft_options* options, weft_error* error) {
    return reporting(error, [&]() -> weft_trace* {
        const Part part = part_of_this_process();
        // A recorded program has not chosen the folder, and must not fail because of it.
        const auto is_harmless = [&](int code) {
            return code == ENOSPC || code == EDQUOT || code == EFBIG || (part != Part::none && code != EINVAL);
        };
        constexpr const char* outcome = "; this process goes on without a trace";
        try {
            return &Process::instance().open(folder, options != nullptr ? *options : weft_options{}, part);
        } catch (const Failure& failure) {
            if (!is_harmless(failure.code)) throw;
            tell({failure.what(), outcome});
        } catch (const std::system_error& failure) {
            if (!is_harmless(failure.code().value())) throw;
            tell({failure.what(), outcome});
        }
        return nullptr;
    });
}

weft_rank weft_open_rank(int32_t rank, int32_t rank_count, weft_error* error) {
    weft_rank opened{};
    opened.trace = reporting(error, [&] {
        TraceState& trace = Process::instance().open_rank(rank, rank_count);
        opened.clock_name = std::hash<std::string>{}(trace.host().name);
        opened.job_is_named = job_from_launcher().has_value();
        return &trace;
    });
    return opened;
}

bool weft_shift_clock(weft_trace* trace, int64_t ns) {
    weft_stream* own = weft_thread_stream(trace);
    return own != nullptr && TraceState::of(trace).shift_clock(StreamState::of(own), ns);
}

bool weft_is_blank(weft_stream* stream) { return stream == nullptr || StreamState::of(stream).is_blank(); }

bool weft_is_at_work() { return weft::Uninterrupted::is_in_force(); }

bool weft_overwrites(weft_trace* trace) { return trace != nullptr && TraceState::of(trace).destination().overwrites; }

void weft_add_environment(weft_trace* trace, const weft_entry* entries, size_t count, weft_error* error) {
    reporting(error, [&] {
        std::vector<weft::EnvironmentEntry> added;
        for (const weft_entry& entry : std::span{entries, count}) added.push_back(entry_of(entry));
        if (trace != nullptr) Process::instance().add_environment(TraceState::of(trace), added);
        return trace;
    });
}

void weft_close(weft_trace* trace) {
    if (trace != nullptr) Process::instance().close(TraceState::of(trace));
}

void weft_flush(weft_trace* trace) {
    if (trace != nullptr) TraceState::of(trace).flush();
}

const char* weft_folder(const weft_trace* trace) {
    return trace == nullptr ? "" : static_cast<const TraceState*>(trace)->destination().folder.c_str();
}

weft_stream* weft_open_stream(weft_trace* trace, uint64_t id, weft_error* error) {
    return open_stream(trace, id, std::nullopt, error);
}

weft_stream* weft_open_stream_on_cpu(weft_trace* trace, uint64_t id, uint32_t cpu_id, weft_error* error) {
    return open_stream(trace, id, cpu_id, error);
}

weft_stream* weft_find_thread_stream(weft_trace* trace) {
    return trace == nullptr ? nullptr : thread_stream(TraceState::of(trace));
}

weft_stream* weft_lasting_stream(weft_trace* trace) {
    return trace == nullptr ? nullptr : &TraceState::of(trace).lasting_alias();
}

void weft_register(weft_event* event) { Process::instance().announce(*event); }

weft_event* weft_declare(const weft_event* description, weft_error* error) {
    return reporting(error, [&] { return &Process::instance().declare(*description); });
}

weft_slot weft_begin_slowly(weft_stream* stream, weft_event* event, uint64_t bytes, uint64_t time, bool time_is_given) {
    return StreamState::of(stream).begin_slowly(*event, bytes, time, time_is_given);
}

weft_slot weft_begin_elsewhere(weft_stream* stream, weft_event* event, uint64_t bytes, const uint64_t* time) {
    if (stream == nullptr) return {};
    StreamState& busy = StreamState::of(stream);
    TraceState& trace = busy.parent();
    const auto begin_in_pool = [&](StreamUse use) {
        StreamState* held = trace.hold_stream(use);
        return held == nullptr ? weft_slot{} : weft_begin_held(held, event, bytes, time);
    };
    if (busy.use == StreamUse::lasting_alias && trace.destination().overwrites)
        return begin_in_pool(StreamUse::lasting);
    if (busy.use == StreamUse::rank_alias && time != nullptr)
        return weft_begin(trace.stream_for_given_times(busy), event, bytes, time);
    if (busy.is_inherited || busy.use == StreamUse::rank_alias || busy.use == StreamUse::lasting_alias)
        return weft_begin(weft_thread_stream(&trace), event, bytes, time);
    return begin_in_pool(StreamUse::spare);
}

unsigned char* weft_put_context(weft_stream* stream, unsigned char* at) {
    const TraceState& trace = TraceState::of(stream->trace);
    if (trace.layout().has_thread_id) {
        const std::int32_t id = thread_id();
        at = weft_put(at, &id, sizeof id);
    }
    if (trace.layout().has_order) {
        // If one event happens before another, so does its increment, whatever the memory order.
        const std::uint64_t number = __atomic_fetch_add(trace.host().order, 1, __ATOMIC_RELAXED);
        at = weft_put(at, &number, sizeof number);
    }
    return at;
}

bool weft_record_values(weft_stream* stream, weft_event* event, const weft_value* values, size_t count,
                        const uint64_t* time) {
    if (stream == nullptr || event == nullptr || !weft_is_enabled(event)) return false;
    const auto refuse = [&](std::string_view cause, std::string_view field, std::string_view end) {
        TraceState& trace = TraceState::of(stream->trace);
        trace.tell_once(Trouble::values, {"the event \"", event->name, "\" was refused: ", cause, field, end});
        trace.count_drop_in_any_stream();
        return false;
    };
    if (count != event->field_count) return refuse("it needs one value for each field", "", "");
    const std::span fields{event->fields, count};
    // Most events are small, and then one pass does.
    std::array<unsigned char, 128> small;
    const Encoded measured = encode(fields, values, small);
    if (measured.bad_field != nullptr)
        return refuse("the value for \"", measured.bad_field, "\" does not suit its type");

    weft_slot slot = weft_begin(stream, event, measured.bytes, time);
    if (slot.at == nullptr) return false;
    if (measured.bytes <= small.size()) {
        weft_put(slot.at, small.data(), measured.bytes);
    } else {
        encode(fields, values, {slot.at, measured.bytes});
    }
    slot.at += measured.bytes;
    weft_commit(slot);
    return true;
}
