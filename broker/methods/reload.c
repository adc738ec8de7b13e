/* Reading the policy file, at the start and on `reload` or SIGHUP. */
#include "broker/methods/methods.h"
#include "proto/cli/terminal.h"

#include <errno.h>
#include <sys/stat.h>

static int64_t change_time(const struct stat *file) {
    return (int64_t)file->st_ctim.tv_sec * 1000000000 + file->st_ctim.tv_nsec;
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

/* --no-policy is about the file that was there at the start, and not about one that is written later. */
static bool is_left_alone(const Service *service) {
    const ActivePolicy *active = service->ledger->active;
    if (!service->starts_without_policy || (active && active->policy->source.data))
        return false;
    struct stat file;
    return !active || stat(service->policy_path, &file) != 0 ||
           change_time(&file) == service->unread_policy_time;
}

/* Returns the empty policy if there is no file and none is required. */
static Policy *load_policy(const Service *service, Fault *fault) {
    const char *path = service->policy_path;
    Ledger *ledger = service->ledger;
    struct stat file;
    if (is_left_alone(service))
        return policy_new_empty();
    if (stat(path, &file) == 0) {
        if (!is_part_of_store(&file, service->database_path, &ledger->arena))
            return policy_load(path, fault);
        fault_set(fault, FAULT_POLICY_INVALID, "%s: this is the store, not a policy file", path);
        return NULL;
    }
    if (errno != ENOENT || !service->policy_is_optional || lstat(path, &file) == 0)
        return policy_load(path, fault);
    if (!ledger_had_policy(ledger))
        return policy_new_empty();
    fault_set(fault, FAULT_POLICY_INVALID,
              "%s is missing, and this store last ran with a policy; restore it, or start the broker with "
              "--policy FILE or --no-policy",
              path);
    return NULL;
}

bool service_take_policy(Service *service, Fault *fault) {
    struct stat file;
    if (!service->ledger->active && stat(service->policy_path, &file) == 0)
        service->unread_policy_time = change_time(&file);
    do {
        Policy *policy = load_policy(service, fault);
        if (!policy)
            return false;
        ledger_begin(service->ledger);
        ledger_adopt(service->ledger, policy, &(Author){THE_BROKER});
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
    if (service->ledger->settings.shadow)
        print_error("SHADOW MODE: the policy is not enforced");
    for (size_t i = 0; i < active->policy->warnings.count; i++)
        print_error("%.*s", TEXT_ARGS(active->policy->warnings.items[i]));
}

static void pack_differences(Buffer *out, Differences differences) {
    pack_array(out, differences.count);
    for (size_t i = 0; i < differences.count; i++) {
        const Difference *difference = &differences.items[i];
        Group map = group_begin_map(out);
        group_string(&map, "change", difference->change);
        group_text(&map, "key", difference->part.key);
        group_text(&map, "name", difference->part.name);
        group_integer(&map, "line", difference->part.line);
        group_end(&map);
    }
}

static void pack_warnings(Buffer *out, const Service *service, const Policy *policy) {
    Group warnings = group_begin_array(out);
    for (size_t i = 0; i < policy->warnings.count; i++)
        pack_text(group_item(&warnings), policy->warnings.items[i]);
    if (service->starts_without_policy)
        pack_text(
            group_item(&warnings),
            policy->source.data
                ? TEXT(
                      "The broker was started with --no-policy: remove that, or a restart drops this policy.")
                : TEXT(
                      "The broker was started with --no-policy, and no policy.yaml has been written since."));
    group_end(&warnings);
}

bool method_reload(Rpc *rpc) {
    bool dry_run = params_flag(&rpc->params, "dry_run", false);
    Author author = author_read(rpc);
    Policy *policy = params_close(&rpc->params) ? load_policy(rpc->service, &rpc->fault) : NULL;
    if (!policy && !dry_run && rpc->fault.code == FAULT_POLICY_INVALID)
        print_error("not reloaded; the old policy is still in force: %s", rpc->fault.message);
    if (!policy)
        return false;
    Adoption adoption =
        dry_run ? ledger_preview(rpc->ledger, policy) : ledger_adopt(rpc->ledger, policy, &author);
    pack_text(group_key(&rpc->result, "policy"), adoption.digest);
    pack_differences(group_key(&rpc->result, "changes"), adoption.differences);
    pack_texts(group_key(&rpc->result, "reset_limits"), adoption.reset_limits);
    pack_texts(group_key(&rpc->result, "recounted_limits"), adoption.recounted_limits);
    pack_warnings(group_key(&rpc->result, "warnings"), rpc->service, policy);
    if (dry_run)
        policy_free(policy);
    else
        rpc->after_commit = AFTER_COMMIT_ANNOUNCE;
    return true;
}
