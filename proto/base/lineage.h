/*
 * Which processes a process descends from, so that the broker can refuse admin changes from a model's shell.
 *
 * Parent links alone are not enough, since a double fork cuts them. So a process is also given marks, which
 * all that it starts inherit (see system.h). The kernel keeps the marks: they outlast a restart of the
 * broker, and end with the last process that carries them.
 */
#pragma once

#include "proto/base/system.h"

/* A pid together with its start time, so a later process with the same pid has another id. */
typedef int64_t ProcessId;

#define NO_PROCESS NO_MARK

/* NO_PROCESS if it has ended, or is hidden from us. */
ProcessId process_id(pid_t pid);

/* Marks a worker that has connected, and all that descends from it. Returns its id. */
ProcessId lineage_mark_worker(pid_t pid);
/* Marks all that descends from a process as guarded by the broker on that socket. False if it cannot. */
bool lineage_mark_guard(pid_t pid, const char *agent_socket);

enum {
    MAX_ANCESTORS = 256
};

typedef struct Lineage {
    bool is_unknown; /* it has ended, or has too many ancestors */
    bool is_guarded;
    size_t count;
    ProcessId ancestors[MAX_ANCESTORS]; /* living or not; never the process itself */
} Lineage;

/* `id` is what process_id() gave when it connected. A process that is hidden from us has no ancestors. */
void lineage_read(Lineage *lineage, pid_t pid, ProcessId id, const char *agent_socket);
bool lineage_has(const Lineage *lineage, ProcessId ancestor);
