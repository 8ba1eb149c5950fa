/* Firmware that runs as a Linux process, with standard output as its link. -DSCENARIO names the function to run. Where
 * it is freestanding, it is for 32-bit Arm. */
#define _DEFAULT_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include <weft/firmware.h>

#if __STDC_HOSTED__
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>
#define ON_EACH_CPU __thread
#else
#define ON_EACH_CPU

static void system_call(long number, long first, const void* second, size_t third) {
    __asm__ volatile("mov r7, %0\n mov r0, %1\n mov r1, %2\n mov r2, %3\n svc 0"
                     :
                     : "r"(number), "r"(first), "r"(second), "r"(third)
                     : "r0", "r1", "r2", "r7", "memory");
}
#define write(descriptor, data, bytes) (system_call(4, descriptor, data, bytes), 0)
#define abort __builtin_trap
#endif

static ON_EACH_CPU uint64_t now;
static ON_EACH_CPU unsigned cpu;
static ON_EACH_CPU uintptr_t is_masked;
static ON_EACH_CPU void (*pending_nmi)(void);

uint64_t weft_port_clock(void) {
    if (!is_masked) abort();
    void (*nmi)(void) = pending_nmi;
    pending_nmi = NULL;
    if (nmi != NULL) nmi();
    return now & (UINT64_MAX >> (64 - WEFT_CLOCK_BITS));
}

uintptr_t weft_port_mask(void) {
    const uintptr_t state = is_masked;
    is_masked = 1;
    return state;
}

void weft_port_unmask(uintptr_t state) { is_masked = state; }

unsigned weft_port_cpu(void) { return cpu; }

void weft_port_send(const void* data, size_t bytes) {
    if (write(1, data, bytes) < 0) abort();
}

#define PRINT(text) weft_port_send(text, sizeof(text) - 1)

static void count(uint32_t first, uint32_t end) {
    for (uint32_t number = first; number < end; ++number) {
        now += 10;
        WEFT_RECORD(count, number, now);
    }
}

void dump(void) { weft_port_send(weft_memory, sizeof weft_memory); }

void ring(void) {
    for (cpu = 0; cpu < WEFT_CPUS; ++cpu) count(0, 1000);
    dump();
}

void ring_over_link(void) {
    for (cpu = 0; cpu < WEFT_CPUS; ++cpu) count(0, 1000);
    weft_send_memory();
}

#if !WEFT_RING
static void finish(void) {
    for (cpu = 0; cpu < WEFT_CPUS; ++cpu) {
        weft_drain();
        weft_flush();
    }
    weft_drain();
    if (is_masked) abort();
}

void fields(void) {
    static const int16_t pair[] = {-2, 258};
    static const uint32_t items[] = {1, 0x01020304};
    static uint8_t evaluations;
    now = 1;
    WEFT_RECORD(bare, );
    WEFT_RECORD(integers, INT8_MIN, INT16_MIN, INT32_MIN, INT64_MIN, UINT8_MAX, 258, 16909060, UINT64_MAX, 0xAB, 0xABCD,
                0xABCDEF01, 0x0123456789ABCDEF, NULL, true, -1, 1000);
    WEFT_RECORD(reals, 1.5F, -0.25);
    WEFT_RECORD(note, NULL);
    WEFT_RECORD(note, "h\xC3\xA9");
    WEFT_RECORD(lists, pair, items, 2, 7, "\x01\xFF", 2);
    WEFT_RECORD(lists, pair, NULL, 0, 7, NULL, 0);
    WEFT_RECORD(detail, ++evaluations);
    WEFT_RECORD(count, evaluations, now);
    finish();
}

/* 600 events on all CPUs, up to half a period apart. The last CPU starts late, and many periods pass without events. */
void wraps(void) {
    enum { step_bits = (WEFT_CLOCK_BITS < 42 ? WEFT_CLOCK_BITS : 42) - 1 };
    uint64_t random = 1;
    PRINT("booting\r\n");
    weft_send_description();
    for (uint32_t number = 0, turn = 0; number < 600; ++turn) {
        random = random * 6364136223846793005U + 1442695040888963407U;
        now += random >> (64 - step_bits);
        cpu = turn < 300 ? 0 : (unsigned)(random >> 32 & 0xFF) * WEFT_CPUS >> 8;
        if ((turn & 127) > 100) {
            weft_tick();
        } else if (!WEFT_RECORD(count, number++, now)) {
            abort();
        }
        if ((turn & 15) != 0) continue;
        weft_drain();
        PRINT("\x1b[32mall is well\x1b[0m\r\n");
    }
    finish();
    PRINT("done\r\n");
}

/* Packets back to back, with events of many sizes. */
void chatter(void) {
    static const char text[] = "two lines\nof a message\n";
    for (uint32_t number = 0; number < 100; ++number) {
        count(number, number + 1);
        WEFT_RECORD(note, text + (number & 15));
        weft_drain();
    }
    finish();
}

static void record_in_nmi(void) {
    if (WEFT_RECORD(note, "nmi")) abort();
}

/* Offers 206 events. */
void drops(void) {
    static const uint32_t items[WEFT_PACKET_BYTES];
    static const int16_t pair[2];
    if (WEFT_RECORD(lists, pair, items, WEFT_PACKET_BYTES, 0, NULL, 0)) abort();
    if (WEFT_RECORD(lists, pair, items, SIZE_MAX / 4 + 2, 0, NULL, 0)) abort();
    pending_nmi = record_in_nmi;
    count(0, 100);
    weft_drain();
    count(100, 200);
    weft_flush();
    count(200, 203);
    finish();
}

void transfers(void) {
    size_t bytes = 0, again = 0;
    count(0, 50);
    weft_flush();
    for (const void* packet; (packet = weft_take_packet(0, &bytes)) != NULL; weft_release_packet(0)) {
        if (weft_take_packet(0, &again) != packet || again != bytes) abort();
        weft_port_send(packet, bytes);
    }
    weft_release_packet(0);
    count(50, 60);
    dump();
}
#endif

#if __STDC_HOSTED__
static void on_fault(__attribute__((unused)) int number) {
    dump();
    _exit(0);
}

void fault_within_event(void) {
    static const int16_t* volatile nowhere;
    signal(SIGSEGV, on_fault);
    count(0, 1000);
    WEFT_RECORD(lists, nowhere + 8, NULL, 0, 0, NULL, 0);
}

static void dump_and_go_on(__attribute__((unused)) int number) {
    static const struct itimerval soon = {.it_value = {.tv_usec = 50}};
    static volatile sig_atomic_t dumps;
    dump();
    if (++dumps == 100) _exit(0);
    setitimer(ITIMER_REAL, &soon, NULL); /* NOLINT(bugprone-signal-handler): a bare system call */
}

/* 100 dumps, each at whatever instruction a timer has stopped the recording. */
void fault_anywhere(void) {
    count(0, 100);
    signal(SIGALRM, dump_and_go_on);
    raise(SIGALRM);
    count(100, UINT32_MAX);
}

/* Standard input is the memory from before a reset. */
void after_reset(void) {
    if (read(0, weft_memory, sizeof weft_memory) != sizeof weft_memory) abort();
    weft_send_memory();
    count(0, 5);
    dump();
}

#if !WEFT_RING
static unsigned running_cpus = WEFT_CPUS;

static void* run_cpu(void* index) {
    cpu = *(unsigned*)index;
    for (uint32_t number = 0; number < 2000; ++number) {
        now += 10;
        WEFT_RECORD(count, number, now);
        if (number % 16 == 0) sched_yield();
    }
    weft_flush();
    __atomic_fetch_sub(&running_cpus, 1, __ATOMIC_SEQ_CST);
    return NULL;
}

void threads(void) {
    pthread_t threads[WEFT_CPUS];
    unsigned indexes[WEFT_CPUS];
    for (unsigned i = 0; i < WEFT_CPUS; ++i) {
        indexes[i] = i;
        pthread_create(&threads[i], NULL, run_cpu, &indexes[i]);
    }
    while (__atomic_load_n(&running_cpus, __ATOMIC_SEQ_CST) != 0) weft_drain();
    for (unsigned i = 0; i < WEFT_CPUS; ++i) pthread_join(threads[i], NULL);
    finish();
}
#endif

int main(void) { SCENARIO(); }
#else
void _start(void) {
    SCENARIO();
    system_call(1, 0, NULL, 0);
}
#endif
