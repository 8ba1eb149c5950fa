/* Says which MPI functions it finds, in each way to look for one. The argument is a library to ask as well. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

#define NAMES(X) X(MPI_Init) X(PMPI_Init) X(MPI_Send) X(MPI_Bcast_c) X(PMPI_Bcast_c) X(MPI_Isendrecv)

#define DECLARE(name) extern void name(void) __attribute__((weak));
NAMES(DECLARE)

/* A lookup that fails must also set the error, which interpreters go on to read. */
static const char* look_up(void* scope, const char* name) {
    dlerror();
    const void* found = dlsym(scope, name);
    return found != NULL ? "yes" : dlerror() != NULL ? "no" : "null";
}

int main(int argc, char** argv) {
    void* library = dlopen(argc > 1 ? argv[1] : NULL, RTLD_NOW);
#define SAY(name)                                                                                                  \
    printf(#name ": weak %s, default %s, next %s, handle %s\n", name ? "yes" : "no", look_up(RTLD_DEFAULT, #name), \
           look_up(RTLD_NEXT, #name), look_up(library, #name));
    NAMES(SAY)
    return 0;
}
