/* Finds the host that has started this proxy or hook. */
#pragma once

#include <sys/types.h>

/* 0 if a person has started it by hand, from their own shell. */
pid_t host_process(void);
/* The same, but if a shell script stands between, and `program` started that script, it is that program. */
pid_t host_process_named(const char *program);
