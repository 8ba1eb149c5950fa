// weft-keeper FOLDER    Writes the segment on its standard input into that trace: at intervals while the segment's
//                       writer lives, and once more when that has ended. The writer's library starts this.
// weft-keeper           Finishes the segments on this host whose keepers were killed.

#include <sys/file.h>
#include <sys/time.h>
#include <unistd.h>

#include <cerrno>

#include "spool/rescue.hpp"
#include "spool/segment.hpp"

namespace {

using namespace weft;
using namespace weft::spool;

// Every other signal stays blocked, as the writer has left it: what ends a job politely must not end its keepers.
void interrupt_every(std::uint32_t interval_ms) {
    struct sigaction action {};
    action.sa_handler = [](int) {};
    sigaction(SIGALRM, &action, nullptr);
    sigset_t alarm;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    sigprocmask(SIG_UNBLOCK, &alarm, nullptr);
    const timeval interval{interval_ms / 1000, static_cast<suseconds_t>(interval_ms % 1000) * 1000};
    const itimerval timer{interval, interval};
    setitimer(ITIMER_REAL, &timer, nullptr);
}

// Nobody else may ever come for what an earlier job has left here. One keeper of each trace sees to that, in a process
// of its own, since that job's file server may not answer.
void clear_up_host(const Segment& own) {
    if (!is_first_of_its_trace(own.head().name.data())) return;
    std::signal(SIGCHLD, SIG_IGN);
    if (fork() != 0) return;
    rescue();
    _exit(0);
}

int keep(const char* path) {
    const File memory = File::adopt(STDIN_FILENO), folder{path, O_PATH | O_DIRECTORY};
    const Segment segment = Segment::open(memory);
    if (!segment) return 1;
    const auto marker = segment.head().marker;
    // By its descriptor, the folder is still found after it is renamed.
    const TraceFolder trace = folder.error() == 0 ? TraceFolder{folder.descriptor(), ".", marker.data()}
                                                  : TraceFolder{AT_FDCWD, path, marker.data()};
    clear_up_host(segment);
    interrupt_every(segment.head().flush_interval_ms);
    while (flock(memory.descriptor(), LOCK_SH) != 0) {
        if (errno != EINTR) return 1;
        const Uninterrupted uninterrupted;
        segment.write_out(trace);
    }
    const Uninterrupted uninterrupted;
    segment.finish(trace);
    return 0;
}

}  // namespace

int main(int argc, char** argv) {
    if (argc > 1) return keep(argv[1]);
    rescue();
    return 0;
}
