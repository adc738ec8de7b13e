/* Finds the host that has started this proxy or hook. */
#pragma once

#include <sys/types.h>

/* 0 if a person has started it by hand, from their own shell. */
pid_t host_process(void);
/* The same, past a shell script that has read the hook's input itself, if that program started the script. */
pid_t host_process_named(const char *program);
