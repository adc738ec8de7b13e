#include "broker/methods/access.h"

#include "broker/ledger/access.h"

const char *access_objection(Rpc *rpc, Text method) {
    Lineage lineage;
    lineage_read(&lineage, (pid_t)rpc->caller.pid, rpc->caller.process, rpc->service->agent_socket);
    if (lineage.is_guarded)
        return "this process descends from a guarded command, server or agent";
    if (lineage.is_unknown)
        return "the process that connected has ended, or cannot be traced";
    const Value *params = rpc->params.map;
    bool is_own_call =
        text_is(method, "grant")
            ? ledger_has_pending_from(rpc->ledger, &lineage, value_text(value_get(params, "request_id")),
                                      value_text(value_get(params, "session_id")))
            : ledger_was_opened_by(rpc->ledger, &lineage, value_text(value_get(params, "id")));
    return is_own_call ? "this process descends from the worker that asked for the approval" : NULL;
}
