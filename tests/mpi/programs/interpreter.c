/* Has no MPI of its own. Each argument is a step:
 *
 *     now:FILE, lazy:FILE, global:FILE, deep:FILE   loads a module in that way
 *     job                                           calls the last one's job()
 *     close                                         unloads it */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static int flags_of(const char* step) {
    if (strncmp(step, "lazy", 4) == 0) return RTLD_LAZY;
    if (strncmp(step, "global", 6) == 0) return RTLD_NOW | RTLD_GLOBAL;
    return strncmp(step, "deep", 4) == 0 ? RTLD_NOW | RTLD_DEEPBIND : RTLD_NOW;
}

int main(int argc, char** argv) {
    void* module = NULL;
    for (int i = 1; i < argc; ++i) {
        if (strcmp(argv[i], "job") == 0) {
            ((void (*)(void))dlsym(module, "job"))();
        } else if (strcmp(argv[i], "close") == 0) {
            dlclose(module);
        } else if ((module = dlopen(strchr(argv[i], ':') + 1, flags_of(argv[i]))) == NULL) {
            return puts(dlerror()), 1;
        }
    }
    return 0;
}
