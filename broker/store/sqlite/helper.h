/* A thread that runs one job at a time for the loop, so that the loop does not wait for the disk. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>

typedef struct Helper {
    void (*job)(void *context);
    void *context;
    int bell; /* rung after each run */

    pthread_t thread;
    sem_t started, ended;
    bool exists;
    bool is_busy; /* from helper_start() until helper_collect() is true */
    bool must_exit;
} Helper;

/* The first three members must be filled in. Sets errno if it fails. */
bool helper_init(Helper *helper);
/* Waits for the job. It may be called on a zeroed one. */
void helper_deinit(Helper *helper);

/* While the helper is busy, what the job reads and writes belongs to the job. */
void helper_start(Helper *helper);
/* True once for each run, when it has ended. */
bool helper_collect(Helper *helper, bool should_wait);
