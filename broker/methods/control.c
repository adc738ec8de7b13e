/* What operators change: pauses, and the policy. */
#include "broker/ledger/pauses.h"
#include "broker/methods/methods.h"
#include "proto/cli/terminal.h"

#include <errno.h>
#include <sys/stat.h>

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

/* To open and close one of SQLite's files would silently drop the locks that this process holds on it. */
static bool is_part_of_store(const struct stat *file, const char *database, Arena *arena) {
    static const char *const SUFFIXES[] = {"", "-shm", "-wal"};
    struct stat part;
    for (size_t i = 0; database && i < COUNT_OF(SUFFIXES); i++)
        if (stat(text_format(arena, "%s%s", database, SUFFIXES[i]).data, &part) == 0 &&
            part.st_dev == file->st_dev && part.st_ino == file->st_ino)
            return true;
    return false;
}

/* Gives the empty policy if there is rightly no file. */
static Policy *load_policy(const Service *service, Fault *fault) {
    const char *path = service->policy_path;
    Ledger *ledger = service->ledger;
    struct stat file;
    if (!path)
        return policy_new_empty();
    if (stat(path, &file) == 0) {
        if (!is_part_of_store(&file, service->database_path, &ledger->arena))
            return policy_load(path, fault);
        fault_set(fault, FAULT_POLICY_INVALID, "%s: this is the store, not a policy file", path);
        return NULL;
    }
    if (errno != ENOENT || !service->policy_is_optional || lstat(path, &file) == 0)
        return policy_load(path, fault);
    if (!(ledger->active ? ledger->active->policy->source.data != NULL
                         : store_last_had_policy(ledger->store)))
        return policy_new_empty();
    fault_set(fault, FAULT_POLICY_INVALID,
              "%s is missing, and this store last ran with a policy; restore it, or start the broker with "
              "--policy FILE or --no-policy",
              path);
    return NULL;
}

bool service_take_policy(Service *service, Fault *fault) {
    do {
        Policy *policy = load_policy(service, fault);
        if (!policy)
            return false;
        ledger_begin(service->ledger);
        ledger_adopt(service->ledger, policy, THE_BROKER);
        if (ledger_commit(service->ledger, fault))
            return true;
    } while (fault->code == FAULT_STALE);
    return false;
}

void service_announce_policy(const Service *service) {
    const ActivePolicy *active = service->ledger->active;
    if (active->load.policy.data)
        print_error("policy %s (%.12s)", service->policy_path, active->load.policy.data);
    else
        print_error("no policy: enforcing only the workers' own options, and auditing everything");
    for (size_t i = 0; i < active->policy->warnings.count; i++)
        print_error("%.*s", TEXT_ARGS(active->policy->warnings.items[i]));
}

bool method_reload(Rpc *rpc) {
    Policy *policy = params_close(&rpc->params) ? load_policy(rpc->service, &rpc->fault) : NULL;
    if (!policy)
        return false;
    TextList reset = ledger_adopt(rpc->ledger, policy, rpc->caller);
    pack_text(group_key(&rpc->result, "policy"), rpc->ledger->active->load.policy);
    pack_texts(group_key(&rpc->result, "reset_limits"), reset);
    pack_texts(group_key(&rpc->result, "warnings"), policy->warnings);
    return true;
}
