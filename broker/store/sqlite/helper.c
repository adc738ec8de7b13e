#include "broker/store/sqlite/helper.h"

#include "proto/base/system.h"

#include <assert.h>
#include <errno.h>
#include <signal.h>
#include <stddef.h>

static void wait_for(sem_t *semaphore) {
    while (sem_wait(semaphore) < 0)
        assert(errno == EINTR);
}

static void *run(void *context) {
    Helper *helper = context;
    for (wait_for(&helper->started); !helper->must_exit; wait_for(&helper->started)) {
        helper->job(helper->context);
        sem_post(&helper->ended);
        system_bell_ring(helper->bell);
    }
    return NULL;
}

bool helper_init(Helper *helper) {
    sem_init(&helper->started, 0, 0);
    sem_init(&helper->ended, 0, 0);
    /* Signals are for the loop, and a new thread inherits the mask. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&helper->thread, NULL, run, helper);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = error;
    return helper->exists = !error;
}

void helper_deinit(Helper *helper) {
    if (!helper->exists)
        return;
    helper_collect(helper, true);
    helper->must_exit = true;
    sem_post(&helper->started);
    pthread_join(helper->thread, NULL);
    helper->exists = false;
}

void helper_start(Helper *helper) {
    assert(helper->exists && !helper->is_busy);
    helper->is_busy = true;
    sem_post(&helper->started);
}

bool helper_collect(Helper *helper, bool should_wait) {
    if (!helper->is_busy)
        return false;
    if (should_wait)
        wait_for(&helper->ended);
    else if (sem_trywait(&helper->ended) < 0)
        return false;
    helper->is_busy = false;
    return true;
}
