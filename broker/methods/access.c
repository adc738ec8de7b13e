#include "broker/methods/access.h"

#include "broker/ledger/access.h"

enum {
    TRACE_LIFETIME_MS = 20
};

/* Tracing reads two files for each ancestor, so a burst of changes from one process shares a trace. */
static const Lineage *lineage_of_caller(Rpc *rpc) {
    TracedCaller *traced = &rpc->service->traced;
    Millis now = system_uptime();
    if (traced->process != rpc->caller.process || traced->process == NO_PROCESS ||
        now - traced->time > TRACE_LIFETIME_MS) {
        traced->process = rpc->caller.process;
        traced->time = now;
        lineage_read(&traced->lineage, (pid_t)rpc->caller.pid, rpc->caller.process,
                     rpc->service->agent_socket);
    }
    return &traced->lineage;
}

const char *access_objection(Rpc *rpc, Text method) {
    const Lineage *lineage = lineage_of_caller(rpc);
    if (lineage->is_guarded)
        return "this process descends from a guarded command, server or agent";
    if (lineage->is_unknown)
        return "the process that connected has ended, or cannot be traced";
    const Value *params = rpc->params.map;
    bool is_own_call =
        text_is(method, "grant")
            ? ledger_has_pending_from(rpc->ledger, lineage, value_text(value_get(params, "request_id")),
                                      value_text(value_get(params, "session_id")))
            : ledger_was_opened_by(rpc->ledger, lineage, value_text(value_get(params, "id")));
    return is_own_call ? "this process descends from the worker that asked for the approval" : NULL;
}
