/* The library that is preloaded or linked. It defines the MPI functions without knowing any MPI, and passes each call
 * to the wrappers that were built for the MPI which the process turns out to have. With any other, it steps aside.
 *
 * It gets into every process that a recorded command starts, so it needs nothing but the C library, and does nothing
 * until an MPI function is called.
 *
 * The Fortran bindings of an MPI convert their arguments and call its C functions, often under the names PMPI_*. So
 * those are defined too, and count as the program's calls if a binding makes them. */
#include <weft/export.h>

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "notes.h"

/* Every parameter of these functions is an integer or a pointer, which 64-bit ABIs all pass as one word. */
typedef uintptr_t word;

typedef struct route {
    const char* name;
    void* next;    /* what the program would have called */
    void* wrapper; /* takes `next` and then the arguments; null if the call is not recorded */
} route;

/* The writer looks for this. */
WEFT_API const bool weft_mpi_is_loaded = true;

static pthread_once_t loading = PTHREAD_ONCE_INIT;
static void* (*find_wrapper)(const char* name);
static char load_error[512];

static bool starts_with(const char* text, const char* start) { return strncmp(text, start, strlen(start)) == 0; }

static const char* last_part(const char* path) {
    const char* slash = strrchr(path, '/');
    return slash != NULL ? slash + 1 : path;
}

/* Each file of wrappers is named after the MPI library that it needs, whose name stands for its ABI. */
static void load_wrappers(void) {
    Dl_info self;
    char path[PATH_MAX + sizeof WEFT_WRAPPERS_FOLDER + NAME_MAX + 1];
    if (!dladdr(&loading, &self) || realpath(self.dli_fname, path) == NULL) return;
    char* end = stpcpy(strrchr(path, '/') + 1, WEFT_WRAPPERS_FOLDER "/");
    DIR* folder = opendir(path);
    if (folder == NULL) return;
    for (const struct dirent* file; find_wrapper == NULL && (file = readdir(folder)) != NULL;) {
        if (!starts_with(file->d_name, WEFT_WRAPPERS_PREFIX)) continue;
        if (dlopen(file->d_name + strlen(WEFT_WRAPPERS_PREFIX), RTLD_LAZY | RTLD_NOLOAD) == NULL) continue;
        memcpy(end, file->d_name, strlen(file->d_name) + 1);
        void* wrappers = dlopen(path, RTLD_NOW);
        if (wrappers != NULL) find_wrapper = (void* (*)(const char*))dlsym(wrappers, "weft_mpi_wrapper");
        if (find_wrapper == NULL) snprintf(load_error, sizeof load_error, "%s", dlerror());
    }
    closedir(folder);
}

/* `weft record` tells the user once for all ranks. Without it, each does. */
static void explain_missing_wrappers(const void* init) {
    const char* folder = secure_getenv("WEFT_FOLDER");
    Dl_info mpi;
    if (folder == NULL || !dladdr(init, &mpi)) return;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" WEFT_NOTES_FOLDER "/" WEFT_NO_WRAPPERS_NOTE, folder);
    const int note = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (note < 0 && errno == EEXIST) return;
    const int out = note >= 0 ? note : STDERR_FILENO;
    const char* opening = note >= 0 ? "" : "weft: nothing is traced: ";
    if (load_error[0] != '\0') {
        dprintf(out, "%sthe wrappers for %s do not load: %s\n", opening, mpi.dli_fname, load_error);
    } else {
        dprintf(out, "%sthe program's MPI is %s, and Weft was not built for that one\n", opening, mpi.dli_fname);
    }
    if (note >= 0) close(note);
}

typedef struct search {
    size_t skip;
    char path[PATH_MAX];
} search;

static int copy_path(struct dl_phdr_info* object, size_t size, void* data) {
    (void)size;
    search* wanted = data;
    if (wanted->skip-- > 0) return 0;
    snprintf(wanted->path, sizeof wanted->path, "%s", object->dlpi_name);
    return 1;
}

/* A module that an interpreter has loaded may have an MPI that only it can see, so then every object is asked. */
static void* find_next(const char* name) {
    void* next = dlsym(RTLD_NEXT, name);
    for (size_t index = 1; next == NULL; ++index) {
        search wanted = {.skip = index};
        if (dl_iterate_phdr(copy_path, &wanted) == 0) break;
        void* object = dlopen(wanted.path, RTLD_LAZY | RTLD_NOLOAD);
        if (object == NULL) continue;
        void* found = dlsym(object, name);
        Dl_info theirs, ours;
        if (dladdr(found, &theirs) && dladdr(&loading, &ours) && theirs.dli_fbase != ours.dli_fbase) next = found;
        if (next == NULL) dlclose(object);
    }
    return next;
}

static bool resolve(route* way) {
    const int saved_errno = errno;
    void* next = find_next(way->name);
    if (next == NULL) {
        dprintf(STDERR_FILENO, "weft: %s was called, but no library of the program has it\n", way->name);
        return false;
    }
    pthread_once(&loading, load_wrappers);
    const char* name = strstr(way->name, "MPI_");
    if (find_wrapper != NULL) __atomic_store_n(&way->wrapper, find_wrapper(name), __ATOMIC_RELAXED);
    if (find_wrapper == NULL && starts_with(name, "MPI_Init")) explain_missing_wrappers(next);
    __atomic_store_n(&way->next, next, __ATOMIC_RELEASE);
    dlerror(); /* the program may ask for an error of its own */
    errno = saved_errno;
    return true;
}

static bool is_fortran_binding(const void* caller) {
    enum { page_bits = 12, remembered = 509 };
    static word answers[remembered]; /* twice the number of a page, plus the answer for it */
    const word page = (word)caller >> page_bits;
    const word known = __atomic_load_n(&answers[page % remembered], __ATOMIC_RELAXED);
    if (known / 2 == page) return known % 2;

    Dl_info object;
    const char* file = dladdr(caller, &object) ? last_part(object.dli_fname) : "";
    const bool answer = starts_with(file, "libmpi_mpifh") || starts_with(file, "libmpi_usempi") ||
                        starts_with(file, "libmpifort") || starts_with(file, "libmpichfort");
    __atomic_store_n(&answers[page % remembered], 2 * page + answer, __ATOMIC_RELAXED);
    return answer;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): these make lists of parameters. */

/* MORE_n(type) is n parameters or arguments, each after a comma. LIST(n, type) is the same without the first comma. */
#define MORE_0(type)
#define MORE_1(type) , type a1
#define MORE_2(type) , type a2 MORE_1(type)
#define MORE_3(type) , type a3 MORE_2(type)
#define MORE_4(type) , type a4 MORE_3(type)
#define MORE_5(type) , type a5 MORE_4(type)
#define MORE_6(type) , type a6 MORE_5(type)
#define MORE_7(type) , type a7 MORE_6(type)
#define MORE_8(type) , type a8 MORE_7(type)
#define MORE_9(type) , type a9 MORE_8(type)
#define MORE_10(type) , type a10 MORE_9(type)
#define MORE_11(type) , type a11 MORE_10(type)
#define MORE_12(type) , type a12 MORE_11(type)
#define AFTER_COMMA(nothing, ...) __VA_ARGS__
#define WITHOUT_COMMA(...) AFTER_COMMA(__VA_ARGS__)
#define LIST(n, type) WITHOUT_COMMA(MORE_##n(type))

#define DEFINE(function, n, counts)                                                           \
    WEFT_API int function(LIST(n, word)) {                                                    \
        static route way = {#function};                                                       \
        if (__atomic_load_n(&way.next, __ATOMIC_ACQUIRE) == NULL && !resolve(&way)) return 1; \
        if (way.wrapper != NULL && (counts))                                                  \
            return ((int (*)(void* next MORE_##n(word)))way.wrapper)(way.next MORE_##n());    \
        return ((int (*)(LIST(n, word)))way.next)(LIST(n, ));                                 \
    }

#define WEFT_CALL(name, n, ...) \
    DEFINE(MPI_##name, n, true) DEFINE(PMPI_##name, n, is_fortran_binding(__builtin_return_address(0)))
#define WEFT_CALL_4 WEFT_CALL

/* NOLINTEND(bugprone-macro-parentheses) */

#include "calls.def"
