#include "proto/base/lineage.h"

#include "proto/base/text.h"

#include <errno.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>

/*
 * A worker mark is the worker's id. A guard mark is a hash that stands for the broker, followed by the low
 * bits of the id of the process that was marked first: that one is the guard, and is not itself guarded.
 */
enum {
    PID_BITS = 22,
    GUARD_BITS = 31,
    /* Bounds the time that one marking takes. Any others are still found by their parent links. */
    MAX_MARKED_AT_ONCE = 128,
};

static int64_t low_bits(uint64_t number, int bits) {
    return (int64_t)(number & ((UINT64_C(1) << bits) - 1));
}

static ProcessId id_of(pid_t pid, const ProcessStatus *status) {
    return low_bits(status->started << PID_BITS | (uint64_t)pid, MARK_BITS);
}

ProcessId process_id(pid_t pid) {
    ProcessStatus status;
    return system_process_status(pid, &status) ? id_of(pid, &status) : NO_PROCESS;
}

/* By the socket's folder, which has one real path and stays while the broker is away. */
static int64_t broker_hash(const char *agent_socket) {
    CLEANUP(memory_release) char *copy = text_duplicate(text_of(agent_socket));
    const char *folder = dirname(copy);
    CLEANUP(memory_release) char *real = realpath(folder, NULL);
    uint64_t hash = text_hash(TEXT_HASH_START, text_of(real ? real : folder));
    return low_bits(hash ^ hash >> 32, MARK_BITS - GUARD_BITS);
}

/* Descendants that carry another mark than the root's old one have been given their own, and keep it. */
static bool mark_tree(pid_t root, MarkKind kind, int64_t old, int64_t mark) {
    if (!system_set_mark(root, kind, mark))
        return false;
    pid_t found[MAX_MARKED_AT_ONCE];
    size_t count = system_children(root, found, COUNT_OF(found));
    for (size_t i = 0; i < count; i++)
        if (system_mark(found[i], kind) == old && system_set_mark(found[i], kind, mark))
            count += system_children(found[i], found + count, COUNT_OF(found) - count);
    return true;
}

ProcessId lineage_mark_worker(pid_t pid) {
    ProcessId id = process_id(pid);
    int64_t old = id == NO_PROCESS ? id : system_mark(pid, MARK_WORKER);
    if (old != id)
        mark_tree(pid, MARK_WORKER, old, id);
    return id;
}

bool lineage_mark_guard(pid_t pid, const char *agent_socket) {
    int64_t broker = broker_hash(agent_socket), old = system_mark(pid, MARK_GUARD);
    if (old != NO_MARK && old >> GUARD_BITS == broker)
        return true;
    int64_t mark = broker << GUARD_BITS | low_bits((uint64_t)process_id(pid), GUARD_BITS);
    return mark_tree(pid, MARK_GUARD, old, mark);
}

static void add_ancestor(Lineage *lineage, ProcessId ancestor, ProcessId self) {
    if (ancestor == NO_PROCESS || ancestor == self || lineage_has(lineage, ancestor))
        return;
    if (lineage->count == MAX_ANCESTORS)
        lineage->is_unknown = true;
    else
        lineage->ancestors[lineage->count++] = ancestor;
}

static void add_marks(Lineage *lineage, pid_t pid, ProcessId self, int64_t broker) {
    int64_t guard = system_mark(pid, MARK_GUARD);
    lineage->is_guarded |= guard != NO_MARK && guard >> GUARD_BITS == broker &&
                           low_bits((uint64_t)guard, GUARD_BITS) != low_bits((uint64_t)self, GUARD_BITS);
    add_ancestor(lineage, system_mark(pid, MARK_WORKER), self);
}

static bool has_ended(pid_t pid) {
    return kill(pid, 0) < 0 && errno == ESRCH;
}

void lineage_read(Lineage *lineage, pid_t pid, ProcessId id, const char *agent_socket) {
    lineage->is_unknown = lineage->is_guarded = false;
    lineage->count = 0;
    int64_t broker = broker_hash(agent_socket);
    ProcessStatus status;
    for (pid_t at = pid; !lineage->is_unknown && system_process_status(at, &status); at = status.parent) {
        add_ancestor(lineage, id_of(at, &status), id);
        add_marks(lineage, at, id, broker);
    }
    /* Checked last, so that all the above was read from the process that connected. The pid of a peer in
     * another namespace is 0. */
    lineage->is_unknown |= pid > 0 && (process_id(pid) != id || has_ended(pid));
}

bool lineage_has(const Lineage *lineage, ProcessId ancestor) {
    for (size_t i = 0; i < lineage->count; i++)
        if (lineage->ancestors[i] == ancestor)
            return true;
    return false;
}
