/* In one parallel region, the last of four threads sleeps for 40 ms each time. In another, there are eight tasks. */
#include <unistd.h>

int omp_get_thread_num(void);

static volatile int turns;

__attribute__((noinline)) static void uneven(void) {
#pragma omp parallel num_threads(4)
    {
        /* However late a thread starts, its time in the region then covers the sleep. */
#pragma omp barrier
        usleep(omp_get_thread_num() == 3 ? 40000 : 100);
    }
    turns = turns + 1;
}

__attribute__((noinline)) static void with_tasks(void) {
#pragma omp parallel num_threads(4)
    {
#pragma omp for schedule(dynamic)
        for (int i = 0; i < 8; ++i) {
#pragma omp task
            usleep(100);
        }
    }
    turns = turns + 1;
}

int main(void) {
    for (int step = 0; step < 3; ++step) {
        uneven();
        usleep(100000);
    }
    with_tasks();
    return 0;
}
