#include "signal.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>

namespace weft::recorder {
namespace {

using Handler = void (*)(int, siginfo_t*, void*);

// As the kernel has it. glibc's sigaction() refuses this signal.
struct KernelAction {
    Handler handler = nullptr;
    unsigned long flags = 0;
    void (*restorer)() = nullptr;
    std::uint64_t mask = 0;
};

constinit std::atomic<void (*)(const ucontext_t&)> timer_handler = nullptr;
constinit std::atomic<Handler> glibc_handler = nullptr;
constinit KernelAction own_action;

bool exchange_action(int number, const KernelAction* wanted, KernelAction* before) {
    return syscall(SYS_rt_sigaction, number, wanted, before, sizeof(KernelAction::mask)) == 0;
}

// A cancellation unwinds the stack through this.
void on_signal(int number, siginfo_t* info, void* context) {
    if (info->si_code == SI_TIMER) {
        const int saved_errno = errno;
        timer_handler.load()(*static_cast<const ucontext_t*>(context));
        errno = saved_errno;
    } else if (const Handler handler = glibc_handler) {
        // The thread's cleanup handlers run from there, and must have its own mask.
        syscall(SYS_rt_sigprocmask, SIG_SETMASK, &static_cast<ucontext_t*>(context)->uc_sigmask, nullptr,
                sizeof(KernelAction::mask));
        handler(number, info, context);
    }
}

bool install_own_action() {
    KernelAction before;
    if (!exchange_action(sampling_signal, nullptr, &before)) return false;
    if (before.handler == on_signal) return true;
    if ((before.flags & SA_SIGINFO) != 0) glibc_handler = before.handler;
    return exchange_action(sampling_signal, &own_action, nullptr);
}

}  // namespace

// The kernel must be told glibc's code for returning from a handler. Setting another signal's action to what it is
// shows where that is.
bool take_signal(void (*on_timer)(const ucontext_t& context)) {
    constexpr unsigned long has_restorer = 0x04000000;
    struct sigaction unchanged {};
    KernelAction example;
    if (sigaction(SIGSYS, nullptr, &unchanged) != 0 || sigaction(SIGSYS, &unchanged, nullptr) != 0 ||
        !exchange_action(SIGSYS, nullptr, &example))
        return false;
    // No handler of the program may run within this one, and perhaps leave by longjmp().
    own_action = {on_signal, SA_SIGINFO | SA_RESTART | SA_ONSTACK | (example.flags & has_restorer), example.restorer,
                  ~std::uint64_t{0}};
    timer_handler = on_timer;
    return install_own_action();
}

void take_signal_back() {
    const int saved_errno = errno;
    if (timer_handler != nullptr) install_own_action();
    errno = saved_errno;
}

}  // namespace weft::recorder
