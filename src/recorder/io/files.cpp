#include "files.hpp"

#include <sys/mman.h>
#include <weft/rank.h>
#include <weft/writer.h>

#include <cerrno>
#include <charconv>
#include <climits>
#include <utility>

#include "../procfs.hpp"
#include "../sampling/sampler.hpp"

namespace weft::recorder {

WEFT_EVENT(file_call, "io:call", WEFT_STRING(path), WEFT_FIELD(uint64, bytes))
WEFT_EVENT(file_totals, "io:totals", WEFT_STRING(path), WEFT_FIELD(uint64, calls), WEFT_FIELD(uint64, read_bytes),
           WEFT_FIELD(uint64, written_bytes), WEFT_FIELD(uint64, inside_ns))

namespace {

constexpr std::uint64_t long_call_ns = 100'000;

// What a descriptor stands for is asked once, and holds until the descriptor is closed or replaced.
struct Descriptor {
    enum class State : std::uint8_t { unknown, no_file, file };

    std::atomic<State> state;
    std::atomic<bool> is_held;  // by a thread that reads or writes its path. Nobody waits for that
    std::atomic<std::uint32_t> serial;
    std::atomic<std::uint64_t> calls, read_bytes, written_bytes, inside_ns;
};

// All zeros at first, and its pages cost nothing until they are used.
struct Descriptors {
    static constexpr unsigned count = 4096;

    std::atomic<unsigned> end;  // of those that have been used
    std::array<Descriptor, count> all;
    std::array<std::array<char, PATH_MAX>, count> paths;
};

constinit Descriptors* descriptors = nullptr;
constinit std::atomic<bool> records_at_once = false;

bool is_own_process() { return getpid() == session.process_id; }

bool names_file(std::string_view path) {
    const bool is_device = path.starts_with("/dev/") && !path.starts_with("/dev/shm/");
    return path.starts_with('/') && !is_device && !path.starts_with("/proc/") && !path.starts_with("/sys/");
}

[[gnu::noinline]] void identify(unsigned number) {
    Descriptor& descriptor = descriptors->all[number];
    if (!is_own_process() || descriptor.is_held.exchange(true)) return;
    std::array<char, 40> link{"/proc/thread-self/fd/"};
    std::to_chars(link.data() + std::strlen(link.data()), &link.back(), number);
    const int saved_errno = errno;
    // One that is not open says nothing about the next with its number.
    if (const std::string_view path = read_link(link.data(), descriptors->paths[number]); !path.empty())
        descriptor.state = names_file(path) ? Descriptor::State::file : Descriptor::State::no_file;
    errno = saved_errno;
    for (unsigned end = descriptors->end; end <= number;) descriptors->end.compare_exchange_weak(end, number + 1);
    descriptor.is_held = false;
}

// Null if it is no file.
Descriptor* find_file(int signed_number) {
    const auto number = static_cast<unsigned>(signed_number);
    if (number >= Descriptors::count) return nullptr;
    Descriptor& descriptor = descriptors->all[number];
    if (descriptor.state == Descriptor::State::unknown) identify(number);
    return descriptor.state == Descriptor::State::file ? &descriptor : nullptr;
}

void record_totals(unsigned number, weft_stream* stream, std::uint64_t ns) {
    Descriptor& file = descriptors->all[number];
    if (file.calls == 0 || file.is_held.exchange(true)) return;
    const std::uint64_t calls = file.calls.exchange(0), read_bytes = file.read_bytes.exchange(0),
                        written_bytes = file.written_bytes.exchange(0), inside_ns = file.inside_ns.exchange(0);
    if (stream != nullptr) {
        WEFT_RECORD_AT(file_totals, time_in(stream, ns), stream, descriptors->paths[number].data(), calls, read_bytes,
                       written_bytes, inside_ns);
    }
    file.is_held = false;
}

void forget(unsigned number) {
    Descriptor& descriptor = descriptors->all[number];
    if (descriptor.state == Descriptor::State::unknown || !is_own_process()) return;
    if (descriptor.calls != 0) {
        const Scoped busy{thread.is_busy, true};
        weft_trace* trace = session.trace;
        // Within a call, the time of its next event may be fixed already.
        weft_stream* stream = trace != nullptr && !weft_is_at_work() ? weft_thread_stream(trace) : nullptr;
        record_totals(number, stream,
                      stream != nullptr && thread.entry == nullptr ? weft_clock_now(&stream->clock) : 0);
    }
    descriptor.state = Descriptor::State::unknown;
    ++descriptor.serial;
}

void record_long_call(const FileCall& call, std::uint64_t bytes, weft_stream* stream, std::uint64_t end_ns) {
    enter_region(stream, call.begin_ns, call.name, caller_of(*call.entry, stream));
    WEFT_RECORD_AT(file_call, time_in(stream, call.begin_ns), stream, descriptors->paths[call.descriptor].data(),
                   bytes);
    exit_region(stream, end_ns, call.name);
}

void count(const FileCall& call, Descriptor& file, std::int64_t result, weft_stream* stream, std::uint64_t end_ns) {
    const bool moves_bytes = call.kind == FileCall::Kind::read || call.kind == FileCall::Kind::write;
    const auto bytes = static_cast<std::uint64_t>(moves_bytes && result > 0 ? result : 0);
    const std::uint64_t ns = end_ns - std::min(call.begin_ns, end_ns);
    (call.kind == FileCall::Kind::read ? file.read_bytes : file.written_bytes) += bytes;
    file.inside_ns += ns;
    ++file.calls;
    if (Descriptor* source = find_file(call.source)) {
        source->read_bytes += bytes;
        ++source->calls;
    }
    if (ns >= long_call_ns) record_long_call(call, bytes, stream, end_ns);
    if (ns >= long_call_ns || records_at_once || call.kind == FileCall::Kind::close)
        record_totals(call.descriptor, stream, end_ns);
    if (ns < long_call_ns && thread.deferred_ns != 0)
        record_deferred_samples(stream, end_ns, locate(*call.entry, call.function, stream));
    look_around_if_due(stream, end_ns);
}

}  // namespace

void prepare_files() {
    void* pages =
        mmap(nullptr, sizeof(Descriptors), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED) return;
    madvise(pages, sizeof(Descriptors), MADV_NOHUGEPAGE);
    descriptors = static_cast<Descriptors*>(pages);
}

// What MPI, the writer and the recorder do with files is part of their own calls.
bool begin_file_call(FileCall& call) {
    if (session.trace == nullptr || descriptors == nullptr) return false;
    if (call.source >= 0 && find_file(call.descriptor) == nullptr)
        call = {"read", FileCall::Kind::read, call.source, call.function, -1, call.entry};
    const auto number = static_cast<unsigned>(call.descriptor);
    const bool is_close = call.kind == FileCall::Kind::close;
    const bool is_known = number < Descriptors::count && descriptors->all[number].state != Descriptor::State::unknown;
    if (is_known && !is_close && descriptors->all[number].state == Descriptor::State::no_file) return false;
    const bool is_wanted = WEFT_ENABLED(file_totals) && (is_known || !is_close) &&
                           !is_inside_call(reinterpret_cast<Address>(__builtin_frame_address(0)));
    const Scoped busy{thread.is_busy, true};
    const Descriptor* file = is_wanted ? find_file(call.descriptor) : nullptr;
    const bool changes_descriptors = is_close || call.kind == FileCall::Kind::open;
    const bool is_counted = (file != nullptr || (is_wanted && call.kind == FileCall::Kind::open)) &&
                            (!changes_descriptors || is_own_process());
    weft_stream* stream = is_counted ? recording_stream() : nullptr;
    if (stream == nullptr) {
        if (is_close && is_known) forget(number);
        return false;
    }
    if (file != nullptr) call.file_serial = file->serial;
    call.begin_ns = weft_clock_now(&stream->clock);
    call.outer_entry = std::exchange(thread.entry, call.entry);
    return true;
}

void end_file_call(FileCall& call, std::int64_t result) {
    const Scoped busy{thread.is_busy, true};
    const int saved_errno = errno;
    weft_stream* stream = recording_stream();
    const std::uint64_t end_ns = stream != nullptr ? weft_clock_now(&stream->clock) : 0;
    if (const auto number = static_cast<unsigned>(call.descriptor); number < Descriptors::count) {
        if (call.kind == FileCall::Kind::open) {
            forget(number);
            call.file_serial = descriptors->all[number].serial;
        }
        // Another thread may have got the number as soon as it was closed.
        if (descriptors->all[number].serial == call.file_serial) {
            Descriptor* file = find_file(call.descriptor);
            if (file != nullptr && stream != nullptr) count(call, *file, result, stream, end_ns);
            if (call.kind == FileCall::Kind::close) forget(number);
        }
    }
    thread.entry = call.outer_entry;
    errno = saved_errno;
}

void forget_descriptors(unsigned first, unsigned last) {
    if (descriptors == nullptr) return;
    const int saved_errno = errno;
    for (unsigned number = first; number <= last && number < descriptors->end; ++number) forget(number);
    errno = saved_errno;
}

void record_file_totals(weft_stream* stream, std::uint64_t ns) {
    for (unsigned number = 0; descriptors != nullptr && number < descriptors->end; ++number)
        record_totals(number, stream, ns);
}

void record_each_file_call_at_once() { records_at_once = true; }

void forget_files_of_parent() {
    for (unsigned number = 0; descriptors != nullptr && number < descriptors->end; ++number) {
        descriptors->all[number].is_held = false;
        record_totals(number, nullptr, 0);
    }
}

}  // namespace weft::recorder
