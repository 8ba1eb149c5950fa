#include "tasks.h"

#include <weft/firmware.h>

#include "board.h"

enum { STACK_WORDS = 256, SAVED_WORDS = 16, SAVED_PC = 14, SAVED_STATUS = 15, THUMB_STATE = 1 << 24 };

static struct {
    uint32_t* saved;
    const char* name;
    volatile bool is_ready;
    __attribute__((aligned(8))) uint32_t stack[STACK_WORDS];
} tasks[TASK_COUNT];

static enum task running = TASK_IDLE;
static volatile bool is_locked;

void task_create(enum task task, const char* name, void (*body)(void)) {
    WEFT_RECORD(task_create, task, name);
    uint32_t* saved = tasks[task].stack + STACK_WORDS - SAVED_WORDS;
    saved[SAVED_PC] = (uint32_t)body & ~1U;
    saved[SAVED_STATUS] = THUMB_STATE;
    tasks[task].saved = saved;
    tasks[task].name = name;
}

void task_wake(enum task task) {
    WEFT_RECORD(task_ready, task);
    tasks[task].is_ready = true;
    board_request_switch();
}

void task_sleep(void) {
    tasks[running].is_ready = false;
    board_request_switch();
}

void task_lock_scheduler(void) { is_locked = true; }

void task_unlock_scheduler(void) {
    is_locked = false;
    board_request_switch();
}

/* Takes the stack of the task that ran, and gives that of the one to run. */
__attribute__((used)) static uint32_t* choose_task(uint32_t* saved) {
    if (is_locked) return saved;
    enum task next = TASK_COUNT - 1;
    while (next != TASK_IDLE && !tasks[next].is_ready) --next;
    if (next != running) WEFT_RECORD(task_switch, next, next == TASK_IDLE ? "idle" : tasks[next].name);
    tasks[running].saved = saved;
    running = next;
    return tasks[next].saved;
}

__attribute__((naked)) void on_switch(void) {
    __asm__(
        "push {r4-r11}\n"
        "mov r4, lr\n"
        "mov r0, sp\n"
        "bl choose_task\n"
        "mov sp, r0\n"
        "mov lr, r4\n"
        "pop {r4-r11}\n"
        "bx lr");
}
