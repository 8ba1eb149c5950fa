/* The hooks of -finstrument-functions. They are a library of their own, so that a program can have other ones.
 * It is C, since an inline C++ function could bind to the program's instrumented copy and call the hook again. */
#include <weft/functions.h>
#include <weft/writer.h>

#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Trace Compass draws a flame chart from events with these names and fields. */
WEFT_EVENT(function_entry, "func_entry", WEFT_FIELD(pointer, addr), WEFT_FIELD(int32, vtid))
WEFT_EVENT(function_exit, "func_exit", WEFT_FIELD(pointer, addr), WEFT_FIELD(int32, vtid))

/* An address, less the base of the object that holds it, is what addr2line takes. */
WEFT_EVENT(object_loaded, "object_loaded", WEFT_STRING(path), WEFT_FIELD(hex64, base))

static weft_trace* target;

typedef struct object {
    struct object* next;
    uintptr_t base;
    char path[];
} object;

/* The child of a fork() is another process to a reader, so it lists its parent's objects again. It cannot ask the
 * loader, whose lock another thread may have held. Whoever reads the list takes it out of here meanwhile. */
static object* objects;
static bool objects_are_due;

static void record_objects(weft_trace* trace, object* list) {
    for (const object* next = list; next != NULL; next = next->next)
        WEFT_RECORD(object_loaded, weft_lasting_stream(trace), next->path, next->base);
    object* none = NULL;
    __atomic_compare_exchange_n(&objects, &none, list, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED);
}

static object* take_objects(void) { return __atomic_exchange_n(&objects, NULL, __ATOMIC_ACQUIRE); }

static __thread struct {
    int32_t id;
    bool is_in_hook; /* the program's own clock or allocator may be instrumented too */
} this_thread __attribute__((tls_model("initial-exec")));

static void record_frame(bool is_entry, const void* function) {
    weft_trace* trace = __atomic_load_n(&target, __ATOMIC_ACQUIRE);
    if (trace == NULL || this_thread.is_in_hook) return;
    this_thread.is_in_hook = true;
    if (this_thread.id == 0) this_thread.id = (int32_t)syscall(SYS_gettid);
    /* A function that is called while an event is being written is a part of the tracing. */
    const weft_stream* recent = weft_recent_stream;
    if (recent == NULL || !recent->busy) {
        if (__atomic_load_n(&objects_are_due, __ATOMIC_RELAXED) &&
            __atomic_exchange_n(&objects_are_due, false, __ATOMIC_RELAXED))
            record_objects(trace, take_objects());
        if (is_entry) {
            WEFT_RECORD(function_entry, weft_thread_stream(trace), function, this_thread.id);
        } else {
            WEFT_RECORD(function_exit, weft_thread_stream(trace), function, this_thread.id);
        }
    }
    this_thread.is_in_hook = false;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the compiler chose these names. */
WEFT_API void __cyg_profile_func_enter(void* function, __attribute__((unused)) void* call_site) {
    record_frame(true, function);
}

WEFT_API void __cyg_profile_func_exit(void* function, __attribute__((unused)) void* call_site) {
    record_frame(false, function);
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* `end` is where the list goes on. */
static int append_object(struct dl_phdr_info* loaded, __attribute__((unused)) size_t size, void* end) {
    char program[PATH_MAX] = "";
    const char* path = loaded->dlpi_name;
    if (*path == '\0' && readlink("/proc/self/exe", program, sizeof program - 1) > 0) path = program;
    const size_t path_bytes = strlen(path) + 1;
    object* added = calloc(1, sizeof *added + path_bytes);
    if (added == NULL) return 1;
    added->base = loaded->dlpi_addr;
    memcpy(added->path, path, path_bytes);
    object*** link = end;
    **link = added;
    *link = &added->next;
    return 0;
}

void weft_trace_functions(weft_trace* trace) {
    __atomic_store_n(&target, NULL, __ATOMIC_RELEASE);
    if (trace == NULL) return;
    __atomic_store_n(&objects_are_due, false, __ATOMIC_RELAXED);
    for (object *old = take_objects(), *next; old != NULL; old = next) {
        next = old->next;
        free(old);
    }
    object* first = NULL;
    object** end = &first;
    dl_iterate_phdr(append_object, &end);
    record_objects(trace, first);
    __atomic_store_n(&target, trace, __ATOMIC_RELEASE);
}

static void start_child(void) {
    this_thread.id = 0;
    objects_are_due = true;
}

__attribute__((constructor)) static void start(void) {
    pthread_atfork(NULL, NULL, start_child);
    const char* folder = secure_getenv("WEFT_FUNCTIONS");
    if (folder != NULL && *folder != '\0') weft_trace_functions(weft_open(folder, NULL, NULL));
}
