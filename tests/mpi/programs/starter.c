/* starter FUNCTION: sets LD_PRELOAD, and starts a shell with that function of the C library, which prints it. */
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SCRIPT "echo $LD_PRELOAD $WHOSE"

int main(int argc, char** argv) {
    char* const words[] = {"sh", "-c", SCRIPT, NULL};
    char* const given[] = {"WHOSE=given", "LD_PRELOAD=libm.so.6", "WEFT_FOLDER=trace", NULL};
    const char* function = argv[argc - 1];
    pid_t child = 0;
    setenv("LD_PRELOAD", "libm.so.6", 1);
    setenv("WHOSE", "own", 1);
#define TRY(name, ...) \
    if (strcmp(function, #name) == 0) name(__VA_ARGS__)
    TRY(execve, "/bin/sh", words, given);
    TRY(execvpe, "sh", words, given);
    TRY(execle, "/bin/sh", "sh", "-c", SCRIPT, NULL, given);
    TRY(posix_spawn, &child, "/bin/sh", NULL, NULL, words, given);
    TRY(posix_spawnp, &child, "sh", NULL, NULL, words, given);
    TRY(execv, "/bin/sh", words);
    TRY(execvp, "sh", words);
    TRY(execl, "/bin/sh", "sh", "-c", SCRIPT, NULL);
    TRY(execlp, "sh", "sh", "-c", SCRIPT, NULL);
    TRY(system, SCRIPT);
    TRY(popen, SCRIPT, "w");
    wait(NULL);
    return 0;
}
