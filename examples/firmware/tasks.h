/* A preemptive scheduler, as small as it can be: the ready task of the highest priority runs. main() is the idle task.
 */
#ifndef TASKS_H
#define TASKS_H

#include "application.h"

/* The task sleeps until its first task_wake(). */
void task_create(enum task task, const char* name, void (*body)(void));
void task_wake(enum task task);
void task_sleep(void);

/* Between these, the running task is not preempted. Interrupts are still served. */
void task_lock_scheduler(void);
void task_unlock_scheduler(void);

#endif
