/*
 * The clocks and the disk as a simulated broker meets them. shim/ is preloaded into the broker, and
 * shares this structure with the test through a file.
 */
#pragma once

#include <stdatomic.h>

#define MACHINE_VARIABLE "SIMULATED_MACHINE"
/* Beside a file, under this suffix, is what it held when it was last synced. */
#define SYNCED_SUFFIX ".synced"
/* And under this one, a byte for each block that has been written since. */
#define DIRTY_SUFFIX ".dirty"

typedef struct Machine {
    atomic_long passed_ms;     /* added to every clock */
    atomic_long wall_shift_ms; /* added to the wall clock alone, as when someone sets it */

    atomic_long operations; /* writes and syncs so far */
    atomic_long syncs;
    atomic_long fail_from; /* the operations with these numbers fail, counting from 1 */
    atomic_long fail_to;
    atomic_long failures;
    atomic_int error;  /* the errno that they give */
    atomic_bool fatal; /* kill -9 in place of a failure */
    /* With either of these, other operations are not counted. */
    atomic_bool only_syncs_fail;
    atomic_bool only_database_fails;

    atomic_long stall_from_sync; /* unless it is 0, a sync waits for as long as `syncs` has reached it */
    atomic_long stalled_syncs;

    atomic_bool keep_synced;
} Machine;
