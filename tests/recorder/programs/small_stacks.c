/* Computes in a coroutine with next to no stack, in two threads, with and without a tiny stack for signals. It prints
   how many bytes beside those stacks have changed, and whether sigaltstack() has told what the program has set. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <ucontext.h>

#include "spin.h"

enum { margin = 1 << 15, coroutine_bytes = 512, signal_bytes = 2048, mark = 0x5A };

static unsigned char for_coroutine[margin + coroutine_bytes], for_signals[margin + signal_bytes];
static int changed_bytes, wrong_answers;

__attribute__((no_sanitize("address", "undefined"))) static void in_coroutine(void) {
    for (volatile int i = 0; i < 1000000; i = i + 1) continue;
}

static void compute(void) {
    memset(for_coroutine, mark, margin);
    memset(for_signals, mark, margin);
    for (const double end = cpu_ms() + 40; cpu_ms() < end;) {
        ucontext_t caller, coroutine;
        getcontext(&coroutine);
        coroutine.uc_stack = (stack_t){.ss_sp = for_coroutine + margin, .ss_size = coroutine_bytes};
        coroutine.uc_link = &caller;
        makecontext(&coroutine, in_coroutine, 0);
        swapcontext(&caller, &coroutine);
    }
    for (int i = 0; i < margin; ++i) changed_bytes += (for_coroutine[i] != mark) + (for_signals[i] != mark);
}

static void* run(void* unused) {
    stack_t first, seen;
    const stack_t tiny = {.ss_sp = for_signals + margin, .ss_size = signal_bytes}, none = {.ss_flags = SS_DISABLE};
    compute();
    const int has_tiny = sigaltstack(&tiny, &first) == 0;
    compute();
    sigaltstack(&none, &seen);
    wrong_answers += has_tiny && (seen.ss_sp != tiny.ss_sp || seen.ss_size != tiny.ss_size || seen.ss_flags != 0);
    compute();
    sigaltstack(has_tiny ? &first : NULL, &seen);
    wrong_answers += seen.ss_flags != SS_DISABLE;
    return unused;
}

int main(void) {
    pthread_t other;
    run(NULL);
    pthread_create(&other, NULL, run, NULL);
    pthread_join(other, NULL);
    printf("%d changed bytes, %d wrong answers\n", changed_bytes, wrong_answers);
    return 0;
}
