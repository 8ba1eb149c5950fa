#include "writer/folder/host.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>

#include <cerrno>
#include <chrono>
#include <sstream>
#include <thread>

#include "schema/uuid.hpp"
#include "system/posix.hpp"
#include "writer/folder/files.hpp"
#include "writer/messages.hpp"

namespace weft::writer {
namespace {

std::uint64_t monotonic_ns() { return clock_ns(CLOCK_MONOTONIC); }

// The C library's clock_gettime() only passes the call on to this, and two more calls are a twentieth of an event's
// cost. Null where the kernel has it under another name, or not at all; and where a preloaded library has replaced
// clock_gettime(), since the clock's offset is measured through that.
auto kernel_get_time() {
    void* c_library = dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);
    const bool is_replaced =
        c_library != nullptr && dlsym(c_library, "clock_gettime") != dlsym(RTLD_DEFAULT, "clock_gettime");
    void* kernel = sizeof(long) == 8 && !is_replaced ? dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD) : nullptr;
#ifdef __aarch64__
    constexpr const char* name = "__kernel_clock_gettime";
#else
    constexpr const char* name = "__vdso_clock_gettime";
#endif
    void* function = kernel != nullptr ? dlsym(kernel, name) : nullptr;
    return reinterpret_cast<decltype(weft_clock::get_time)>(function);
}

// The stream then keeps the time of its last event.
std::uint64_t no_time() { return 0; }

// The monotonic clock starts anew with each boot, and each time namespace adds an offset to it. The offset is what
// names a namespace here: its inode number goes to the next one once it has ended.
std::string host_name() {
    const std::string boot = read_file("/proc/sys/kernel/random/boot_id").value_or("").substr(0, 36);
    // The file gives the offsets of this process's children, which differ if it has made a namespace for them.
    std::error_code ignored;
    const bool has_own_offsets = std::filesystem::read_symlink("/proc/self/ns/time", ignored) ==
                                 std::filesystem::read_symlink("/proc/self/ns/time_for_children", ignored);
    if (!has_own_offsets) return "host-" + format_uuid(random_uuid());
    std::istringstream offsets{read_file("/proc/self/timens_offsets").value_or("")};
    std::string clock, seconds = "0", nanoseconds = "0";
    offsets >> clock >> seconds >> nanoseconds;  // the monotonic clock's line is the first
    return "host-" + format_uuid(parse_uuid(boot).value_or(random_uuid())) + "-" + seconds + "-" + nanoseconds;
}

struct Sample {
    std::uint64_t monotonic_ns, other;
};

// Two clocks at one moment: the other, read between the closest two readings of the monotonic one.
template <class Read>
Sample sample(Read read_other) {
    Sample best{};
    std::uint64_t best_gap = UINT64_MAX;
    for (int attempt = 0; attempt < 64; ++attempt) {
        const std::uint64_t before = monotonic_ns();
        const std::uint64_t other = read_other();
        const std::uint64_t gap = monotonic_ns() - before;
        if (gap < best_gap) best = {before + gap / 2, other};
        best_gap = std::min(gap, best_gap);
    }
    return best;
}

// Makes the clock count cycles from the same origin. False if the host has no counter that can be trusted.
bool calibrate_cycle_counter([[maybe_unused]] weft_clock& clock) {
#ifdef __x86_64__
    // The kernel withdraws the counter if it finds that it stops, or differs between processors.
    std::istringstream sources{
        read_file("/sys/devices/system/clocksource/clocksource0/available_clocksource").value_or("")};
    for (std::string source; sources >> source;) {
        if (source != "tsc") continue;
        const auto cycles = [] {
            __builtin_ia32_lfence();
            return __builtin_ia32_rdtsc();
        };
        const Sample first = sample(cycles);
        std::this_thread::sleep_for(std::chrono::milliseconds{20});
        const Sample last = sample(cycles);
        clock.ns_per_cycle = static_cast<std::uint64_t>((UInt128{last.monotonic_ns - first.monotonic_ns} << 32) /
                                                        (last.other - first.other));
        clock.offset_ns += last.monotonic_ns - weft_cycles_to_ns(last.other, clock.ns_per_cycle);
        return true;
    }
#endif
    return false;
}

SharedFolder::Files measure(const Settings& settings) {
    const Sample epoch = sample([] { return clock_ns(CLOCK_REALTIME); });
    weft_clock clock{.offset_ns = epoch.other - epoch.monotonic_ns};
    if (settings.layout.clock == WEFT_CLOCK_CYCLE_COUNTER && !calibrate_cycle_counter(clock) &&
        settings.part == Part::none) {
        tell({settings.folder, ": this host has no steady cycle counter, so it uses the monotonic clock"});
    }
    SharedFolder::Files files{
        {"clock", std::to_string(clock.offset_ns) + " " + std::to_string(clock.ns_per_cycle) + "\n"}};
    if (settings.layout.has_order) files["order"] = std::string(sizeof(std::uint64_t), '\0');
    return files;
}

std::uint64_t* map_counter(const std::filesystem::path& path) {
    const File file{path.c_str(), O_RDWR};
    if (file.error() != 0) fail_at(path, "cannot open", file.error());
    if (file.size() < sizeof(std::uint64_t)) fail_at(path, "is damaged", EINVAL);
    void* counter = mmap(nullptr, sizeof(std::uint64_t), PROT_READ | PROT_WRITE, MAP_SHARED, file.descriptor(), 0);
    if (counter == MAP_FAILED) fail_at(path, "cannot map", errno);
    return static_cast<std::uint64_t*>(counter);
}

}  // namespace

Host::Host(const SharedFolder& folder, const Settings& settings)
    : name{host_name()}, entry{folder.agree(name, [&] { return measure(settings); }).entry} {
    if (settings.layout.clock == WEFT_CLOCK_CALLER) {
        clock.read_ns = settings.tuning.now != nullptr ? settings.tuning.now : no_time;
    } else {
        std::istringstream text{read_file(entry / "clock").value_or("")};
        if (!(text >> clock.offset_ns >> clock.ns_per_cycle)) fail_at(entry / "clock", "is damaged", EINVAL);
        clock.read_ns = monotonic_ns;
        clock.get_time = kernel_get_time();
        clock.in_order = settings.layout.has_order;
    }
    if (settings.layout.has_order) order = map_counter(entry / "order");
}

}  // namespace weft::writer
