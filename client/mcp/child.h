/* The server's process, in a process group that cannot outlive the proxy. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

typedef struct Child {
    pid_t pid;
    pid_t group;
    int input;  /* writes to its stdin */
    int output; /* reads its stdout */
    int lifeline;
} Child;

/* Returns 0, or why the command could not start, as an errno. Its stderr is ours. */
int child_start(Child *child, char *const *argv);
/* Signals the server and whatever it has started. */
void child_signal(const Child *child, int signal_number);
/* If the server has ended: gives its status, as wait(2) does, and kills what it left behind. */
bool child_reap(Child *child, int *status);
