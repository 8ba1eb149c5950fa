// counting FOLDER SCENE [PLUGIN...]: calls instrumented functions known numbers of times, by a clock of its own.

#include <dlfcn.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weft/functions.h>

#include <csignal>
#include <cstdint>
#include <cstring>

#define UNTRACED __attribute__((no_instrument_function))

static thread_local std::uint64_t passed_ns = 0;
static std::uint64_t now() { return passed_ns += 10; }

extern "C" {
static void tiny() {}
void slow() { passed_ns += 20'000; }
void rare() {}
// It makes 2^(depth + 1) - 1 calls.
void branch(int depth) {
    for (int i = 0; i < 2 && depth > 0; ++i) branch(depth - 1);
}
}

namespace grid {
template <class T>
T at(T index) {
    return index;
}
}  // namespace grid

UNTRACED static void repeat(int times, void (*function)()) {
    while (times-- > 0) function();
}

static pthread_barrier_t has_called;

UNTRACED static void* run_thread(void* stays) {
    repeat(5000, tiny);
    if (stays == nullptr) return nullptr;
    pthread_barrier_wait(&has_called);
    for (;;) pause();
}

// A stream's time cannot go back, so the threads that could share one run side by side.
UNTRACED static void* run_and_meet(void* /*unused*/) {
    run_thread(nullptr);
    pthread_barrier_wait(&has_called);
    return nullptr;
}

UNTRACED static void* run_later(void* /*unused*/) {
    passed_ns = 1'000'000'000;
    return run_thread(nullptr);
}

UNTRACED static void run_threads() {
    tiny();
    pthread_barrier_init(&has_called, nullptr, 4);
    pthread_t threads[4];
    pthread_create(&threads[0], nullptr, run_thread, &has_called);
    for (int i = 1; i < 3; ++i) pthread_create(&threads[i], nullptr, run_and_meet, nullptr);
    pthread_barrier_wait(&has_called);
    for (int i = 1; i < 3; ++i) pthread_join(threads[i], nullptr);
    pthread_create(&threads[3], nullptr, run_later, nullptr);
    pthread_join(threads[3], nullptr);
}

UNTRACED static void run_plugin(const char* path, int times) {
    void* plugin = dlopen(path, RTLD_NOW);
    reinterpret_cast<void (*)(int)>(dlsym(plugin, "call"))(times);
    dlclose(plugin);
}

UNTRACED int main(int argc, char** argv) {
    const weft_options options{.clock = WEFT_CLOCK_CALLER, .now = now};
    weft_trace_functions(weft_open(argv[1], &options, nullptr));
    const char* scene = argv[2];
    if (std::strcmp(scene, "kinds") == 0) {
        repeat(5000, tiny);
        repeat(3000, slow);
        for (int i = 0; i < 3000; ++i, passed_ns += 200'000) rare();
        branch(12);
        grid::at(1);
    } else if (std::strcmp(scene, "threads") == 0) {
        run_threads();
    } else if (std::strcmp(scene, "fork") == 0) {
        repeat(5000, tiny);
        const bool is_parent = fork() != 0;
        repeat(is_parent ? 7 : 300, tiny);
        if (is_parent) wait(nullptr);
    } else if (std::strcmp(scene, "stop") == 0) {
        repeat(5000, tiny);
        weft_trace_functions(nullptr);
        repeat(5000, tiny);
    } else if (std::strcmp(scene, "kill") == 0) {
        repeat(100'000, tiny);
        raise(SIGKILL);
    }
    for (int i = 3; i < argc; ++i) run_plugin(argv[i], 1000 * i);
}
