#include "recorder.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <strings.h>
#include <weft/export.h>

#include <cerrno>
#include <cstdlib>

#include "../installation.hpp"
#include "files.hpp"
#include "process.hpp"
#include "signal_stack.hpp"

namespace weft::mpi {
namespace {

constinit recorder::Recorder recorder_functions{};
constinit std::atomic<std::uint64_t> unloads = 0;

constinit NextFunction next_create{"pthread_create"}, next_cancel{"pthread_cancel"};

bool any_object_defines(const char* name) {
    bool has_one = false;
    for_each_object([&](const Object& object) { has_one |= object.find(name) != 0; });
    return has_one;
}

bool will_be_recorded() {
    return attached_recorder != nullptr || (!notes_path().empty() && any_object_defines("PMPI_Init"));
}

struct ThreadStart {
    void* (*routine)(void*);
    void* argument;
    bool is_sampled;
};

void* start_thread(void* memory) {
    const ThreadStart start = *static_cast<ThreadStart*>(memory);
    std::free(memory);
    provide_signal_stack();
    if (start.is_sampled) attached_recorder.load()->start_thread();
    return start.routine(start.argument);
}

// As a sampled thread ends, it may have to open its stream.
bool has_room_for_recording(const pthread_attr_t* attributes) {
    constexpr std::size_t least_bytes = 64 << 10;
    std::size_t bytes = least_bytes;
    if (attributes != nullptr) pthread_attr_getstacksize(attributes, &bytes);
    return bytes >= least_bytes;
}

void advise_on_gcc_openmp(Address routine) {
    static constinit std::atomic<bool> has_advised = false;
    bool is_of_gcc = false;
    if (has_advised || notes_path().empty()) return;
    for_each_object(
        [&](const Object& object) { is_of_gcc |= object.soname().starts_with("libgomp") && object.contains(routine); });
    if (!is_of_gcc || has_advised.exchange(true) || !will_be_recorded()) return;
    report(note::advice, {"GCC's OpenMP tells no tool about its regions, so its threads are only sampled. For their "
                          "regions and idle time, run the same program with LLVM's: LD_PRELOAD=libomp.so.5"});
}

}  // namespace

Address NextFunction::find() {
    const int saved_errno = errno;
    address_ = reinterpret_cast<Address>(dlsym(RTLD_NEXT, name_));
    if (address_ == 0) dlerror();
    errno = saved_errno;
    return address_;
}

const recorder::Recorder* load_recorder() {
    if (attached_recorder != nullptr) return attached_recorder;
    void* module = dlopen(module_path({recorder_module}).c_str(), RTLD_NOW);
    void* attach = module != nullptr ? dlsym(module, "weft_recorder_attach") : nullptr;
    if (attach == nullptr) {
        report(note::warning, {"the recorder does not load: ", dlerror()});
        return nullptr;
    }
    reinterpret_cast<decltype(&weft_recorder_attach)>(attach)(
        {[](const char* line) { report(note::advice, {line}); }, &unloads}, recorder_functions);
    attached_recorder = &recorder_functions;
    wrap_standard_streams();
    return attached_recorder;
}

void record_if_plain_program() {
    const char* which = secure_getenv(processes_variable);
    if (which == nullptr || strcasecmp(which, "all") != 0 || notes_path().empty()) return;
    // It would take all that the recorder writes for uninitialised.
    if (any_object_defines("__msan_init"))
        return report(note::warning,
                      {"`", program_invocation_short_name, "` is built with MemorySanitizer, and so is not recorded"});
#ifdef WEFT_NEEDS_ASAN
    // A recorder that is built with AddressSanitizer cannot bring that into a running process.
    if (!any_object_defines("__asan_init")) return;
#endif
    if (const recorder::Recorder* loaded = load_recorder()) loaded->start_process();
}

void note_unloads() {
    const auto first_only = [](dl_phdr_info* info, std::size_t /*size*/, void* /*unused*/) {
        unloads = info->dlpi_subs;
        return 1;
    };
    dl_iterate_phdr(first_only, nullptr);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved ones.
extern "C" {

WEFT_API int pthread_create(pthread_t* id, const pthread_attr_t* attributes, void* (*routine)(void*),
                            void* argument) noexcept {
    const auto next = pointer_at<decltype(&pthread_create)>(next_create.get());
    advise_on_gcc_openmp(reinterpret_cast<Address>(routine));
    auto* start = static_cast<ThreadStart*>(std::malloc(sizeof(ThreadStart)));
    if (start == nullptr) return next(id, attributes, routine, argument);
    *start = {routine, argument, attached_recorder != nullptr && has_room_for_recording(attributes)};
    const int error = next(id, attributes, start_thread, start);
    if (error != 0) std::free(start);
    return error;
}

WEFT_API int pthread_cancel(pthread_t id) {
    const int error = pointer_at<decltype(&pthread_cancel)>(next_cancel.get())(id);
    if (const recorder::Recorder* loaded = attached_recorder) loaded->after_pthread_cancel();
    return error;
}

// A runtime takes only one tool, and one that the user has chosen goes first.
WEFT_API void* ompt_start_tool(unsigned version, const char* runtime) {
    const Address next = NextFunction{"ompt_start_tool"}.get();
    if (void* other = next != 0 ? pointer_at<decltype(&ompt_start_tool)>(next)(version, runtime) : nullptr)
        return other;
    if (secure_getenv("OMP_TOOL_LIBRARIES") != nullptr || !will_be_recorded()) return nullptr;
    const recorder::Recorder* loaded = load_recorder();
    return loaded != nullptr ? loaded->start_openmp_tool() : nullptr;
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace weft::mpi
