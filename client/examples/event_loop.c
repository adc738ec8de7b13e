/*
 * libcallwarden in a libevent loop. It asks about every tool on its command line at once, so one that waits
 * for a person holds up no other.
 *
 *     cc event_loop.c $(pkg-config --cflags --libs callwarden libevent_core) && ./a.out search send_email
 */
#include <callwarden.h>
#include <event2/event.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct Worker {
    callwarden_client *client;
    struct event_base *loop;
    int unfinished;
} Worker;

typedef struct Job {
    Worker *worker;
    const char *tool;
} Job;

static void on_finished(void *context, const callwarden_result *result) {
    Job *job = context;
    if (callwarden_result_outcome(result) != CALLWARDEN_DONE)
        printf("%s: %s\n", job->tool, callwarden_result_code(result));
    if (--job->worker->unfinished == 0)
        event_base_loopbreak(job->worker->loop);
}

static void on_decision(void *context, const callwarden_result *result) {
    Job *job = context;
    if (callwarden_result_outcome(result) != CALLWARDEN_ALLOWED) {
        on_finished(job, result);
        return;
    }
    printf("%s: ran\n", job->tool);
    callwarden_start_finish(job->worker->client, callwarden_result_integer(result, "event_id"),
                            CALLWARDEN_REPORT(.ok = true), on_finished, job);
}

static void on_readable(evutil_socket_t descriptor, short what, void *client) {
    (void)descriptor, (void)what;
    callwarden_process(client);
}

int main(int argc, char **argv) {
    if (argc < 2) {
        fprintf(stderr, "Usage: %s TOOL...\n", argv[0]);
        return 2;
    }
    Worker worker = {callwarden_new(CALLWARDEN_OPTIONS(.agent_id = "example")), event_base_new(), argc - 1};
    struct event *readable = event_new(worker.loop, callwarden_fd(worker.client), EV_READ | EV_PERSIST,
                                       on_readable, worker.client);
    event_add(readable, NULL);

    Job *jobs = calloc((size_t)argc, sizeof *jobs);
    for (int i = 1; jobs && i < argc; i++) {
        jobs[i] = (Job){&worker, argv[i]};
        callwarden_start_check(worker.client, CALLWARDEN_CALL(.tool = argv[i], .wait_ms = 60000), on_decision,
                               &jobs[i]);
    }
    int status = jobs && event_base_dispatch(worker.loop) == 0 ? 0 : 1;

    event_free(readable);
    callwarden_free(worker.client);
    event_base_free(worker.loop);
    free(jobs);
    return status;
}
