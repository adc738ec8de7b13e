/* Pausing and resuming. */
#include "broker/ledger/pauses.h"
#include "broker/methods/methods.h"

static bool read_pause(Rpc *rpc, Pause *pause, Author *author) {
    static const char *const SCOPES[] = {"agent_id", "session_id", "request_id", "tool"};
    Params *params = &rpc->params;
    int named = params_flag(params, "all", false);
    *pause = (Pause){.scope = TEXT("all"), .pattern = TEXT("")};
    for (size_t i = 0; i < COUNT_OF(SCOPES); i++) {
        Text pattern = params_id(params, SCOPES[i]);
        if (pattern.data) {
            *pause = (Pause){.scope = text_of(SCOPES[i]), .pattern = pattern};
            named++;
        }
    }
    if (named != 1)
        params_refuse(params, "all",
                      "as true, `agent_id`, `session_id`, `request_id` or `tool`: exactly one is required");
    *author = author_read(rpc);
    return params_close(params);
}

bool method_pause(Rpc *rpc) {
    Pause pause;
    Author author;
    if (!read_pause(rpc, &pause, &author))
        return false;
    Text doubt = ledger_pause_warning(rpc->ledger, pause.scope, pause.pattern);
    if (doubt.data)
        pack_texts(group_key(&rpc->result, "warnings"), (TextList){&doubt, 1});
    ledger_pause(rpc->ledger, pause.scope, pause.pattern, &author);
    return true;
}

bool method_resume(Rpc *rpc) {
    Pause pause;
    Author author;
    if (!read_pause(rpc, &pause, &author))
        return false;
    return ledger_resume(rpc->ledger, pause.scope, pause.pattern, &author) ||
           FAIL(&rpc->fault, FAULT_NOT_FOUND, "there is no such pause; `status` lists them");
}
