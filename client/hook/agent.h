/* Finds the process of the coding agent that has started this hook. */
#pragma once

#include <sys/types.h>

/* 0 if a person has run the hook by hand from their shell, which must stay able to approve. */
pid_t agent_process(void);
