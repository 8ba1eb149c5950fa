/* endings FOLDER HOW: records the numbers below 1,000, does what HOW says, and records those below 3,000 if it still
 * can. Only the end of the process makes it flush. */
#include <weft/writer.h>

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

WEFT_EVENT(count, "count", WEFT_FIELD(int64, n))

static const char* how;
static weft_trace* trace;

static bool is(const char* word) { return strstr(how, word) != NULL; }

static void* record_rest(void* unused) {
    for (int n = 1000; n < 3000; ++n) WEFT_RECORD(count, weft_thread_stream(trace), n);
    return unused;
}

int main(int argc, char** argv) {
    if (argc != 3) return 2;
    how = argv[2];
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    if (is("subreaper")) prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (is("close_stderr")) close(STDERR_FILENO);
    if (is("own_file") && write(open("data", O_WRONLY | O_CREAT, 0666), "DATA", 4) != 4) return 1;
    if (is("one_log") && dup2(STDERR_FILENO, STDOUT_FILENO) < 0) return 1;

    trace = weft_open(argv[1], &(weft_options){.flush_interval_ms = 3600000}, NULL);
    weft_stream* stream = is("pid_as_id") ? weft_open_stream(trace, getpid(), NULL) : weft_thread_stream(trace);
    for (int n = 0; n < 1000; ++n) WEFT_RECORD(count, stream, n);

    if (is("own_file")) WEFT_RECORD_AT(count, 0, stream, -1); /* is refused, with a message */
    if (is("sigterm")) raise(SIGTERM);
    if (is("sigkill")) raise(SIGKILL);
    if (is("abort")) abort();
    if (is("quick_exit")) _Exit(0);
    if (is("exec")) execlp("true", "true", NULL);
    if (is("again")) execl(argv[0], argv[0], argv[1], "", NULL);
    if (is("kill_group") && setpgid(0, 0) == 0) kill(0, SIGKILL);
    if (is("daemon") && daemon(1, 1) != 0) return 1;
    if (is("pthread_exit")) {
        pthread_t last;
        pthread_create(&last, NULL, record_rest, NULL);
        pthread_exit(NULL);
    }
    record_rest(NULL);
    return 0;
}
