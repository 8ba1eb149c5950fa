#ifndef APPLICATION_H
#define APPLICATION_H

/* In the order of their priorities, lowest first. */
enum task { TASK_IDLE, TASK_FILTER, TASK_SENSOR, TASK_COUNT };

enum { WINDOW_SAMPLES = 4 };

#endif
