// The signal that samples come by. It is the signal with which glibc cancels threads, which no program can block, wait
// for or handle. So the program's own signals stay as they are, whatever it does with them.
#pragma once

#include <ucontext.h>

namespace weft::recorder {

inline constexpr int sampling_signal = 32;

// From now on `on_timer` is called when a timer sends the signal. Any other use of it goes to glibc as before.
bool take_signal(void (*on_timer)(const ucontext_t& context));
// glibc sets its own handler at the first pthread_cancel(). Its handler ignores timers, so samples would be lost.
void take_signal_back();

}  // namespace weft::recorder
