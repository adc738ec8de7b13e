#include "broker/commands/policy/cases.h"

#include "broker/methods/calls.h"
#include "broker/policy/match/path.h"
#include "broker/policy/yaml/node.h"

#include <pwd.h>

#define CALL_KEYS                                                                                            \
    "tool", "model", "request_id", "session_id", "user_id", "agent_id", "action", "resource", "args",        \
        "risk", "labels", "options", "alias", "cwd", "home"
/* No `os_users` can list it. */
#define NOBODY ((uid_t)-1)

enum {
    MAX_CASES = 100000,
    MAX_TIMES = 1000000,
};

static Words PARAM_KEYS = {CALL_KEYS, NULL};
static Words CASE_KEYS = {CALL_KEYS, "expect",  "name",  "times",   "os_user", "approver",
                          "spent",   "advance", "links", "folders", "result",  NULL};
static Words OBSERVATION_KEYS = {"observe", "value", "request_id", "session_id", "name", NULL};
static Words EXPECTATION_KEYS = {"decision", "code", "rule", "tier", "shadow", NULL};

/* The decisions, then the codes, then NULL. */
typedef struct Outcomes {
    const char *words[DECISION_COUNT + CODE_MAX_CALLS_EXCEEDED + 1];
} Outcomes;

static Outcomes outcomes(bool decisions, bool codes) {
    Outcomes all = {0};
    size_t count = 0;
    for (Decision decision = 0; decisions && decision < DECISION_COUNT; decision++)
        all.words[count++] = decision_name(decision).data;
    for (Code code = CODE_NONE + 1; codes && code <= CODE_MAX_CALLS_EXCEEDED; code++)
        all.words[count++] = code_name(code).data;
    return all;
}

static Text read_outcome(Document *document, const Node *node, Outcomes among) {
    return node ? text_of(among.words[node_choice(document, node, among.words, 0)]) : NO_TEXT;
}

static Expectation read_expectation(Document *document, const Node *node) {
    if (!node || node->kind != NODE_MAP) {
        Text word = read_outcome(document, node, outcomes(true, true));
        bool is_decision = word.data && word.data[0] == ascii_lower(word.data[0]);
        return is_decision ? (Expectation){.decision = word} : (Expectation){.code = word};
    }
    node_has_only(document, node, "\"expect\"", EXPECTATION_KEYS);
    node_refuse_empty(document, node);
    Expectation expected = {.has_shadow = node_get(node, "shadow")};
    expected.decision = read_outcome(document, node_get(node, "decision"), outcomes(true, false));
    expected.code = read_outcome(document, node_get(node, "code"), outcomes(false, true));
    expected.rule = node_name(document, node_get(node, "rule"));
    expected.tier = node_name(document, node_get(node, "tier"));
    expected.shadow = node_texts(document, node_get(node, "shadow"), node_name);
    return expected;
}

static uid_t read_os_user(Document *document, const Node *node) {
    if (!node || node->kind == NODE_NUMBER)
        return (uid_t)node_count(document, node, NOBODY);
    Text name = node_name(document, node);
    const struct passwd *user = name.data ? getpwnam(name.data) : NULL;
    if (!user)
        document_fail(document, node->line, "this machine has no OS user %s", document_quote(document, name));
    return user ? user->pw_uid : NOBODY;
}

static Value read_param(Document *document, const Node *node) {
    bool is_id = node->kind == NODE_NUMBER && strstr(node->key.data, "_id");
    return is_id ? value_of_text(node_id(document, node)) : *node_value(document, node);
}

/* Uses the reader of `check`, so that a case accepts exactly the params that a worker can send. */
static Check read_check(Document *document, const Node *node) {
    msgpack_object_kv *members = arena_new(document->results, COUNT_OF(PARAM_KEYS) * sizeof *members);
    uint32_t count = 0;
    for (const char *const *key = PARAM_KEYS; *key; key++)
        if (node_get(node, *key))
            members[count++] =
                (msgpack_object_kv){value_of_text(text_of(*key)), read_param(document, node_get(node, *key))};
    if (!node_get(node, "request_id"))
        members[count++] =
            (msgpack_object_kv){value_of_text(TEXT("request_id")), value_of_text(TEXT("test"))};

    Fault fault = {0};
    Value map = {.type = MSGPACK_OBJECT_MAP, .via.map = {count, members}};
    Params params = {.map = &map, .prefix = "", .arena = document->results, .fault = &fault};
    Check check = check_read(&params, (Caller){NO_NUMBER, read_os_user(document, node_get(node, "os_user"))});
    if (!params_close(&params))
        document_fail(document, node->line, "%s", fault.message);
    return check;
}

/* A map from absolute paths to a name each, or to a list of names each. */
static const Value *read_files(Document *document, const Node *map, bool has_lists) {
    Nodes members = node_members(document, map, MAX_FILE_FACTS);
    for (const Node *member = members.items; member < members.items + members.count; member++) {
        if (!path_is_clear(member->key) ||
            !text_equal(member->key, path_normalize(member->key, document->results)))
            document_fail(document, member->line, "%s must be an absolute path, with no ., .. or extra /",
                          document_quote(document, member->key));
        if (has_lists && member->kind != NODE_LIST)
            node_reject(document, member, "a list of names");
        else if (!has_lists)
            node_name(document, member);
        for (size_t i = 0; has_lists && i < member->count; i++)
            node_name(document, &member->items[i]);
    }
    return node_value(document, map);
}

static Case read_observation(Document *document, const Node *node) {
    node_has_only(document, node, "an observation", OBSERVATION_KEYS);
    ValueReport report = {.event_id = NO_NUMBER, .caller = THE_BROKER};
    report.source = node_name(document, node_get(node, "observe"));
    report.value = node_value(document, node_require(document, node, "an observation", "value"));
    report.request_id = text_or(node_id(document, node_get(node, "request_id")), TEXT("test"));
    report.session_id = node_id(document, node_get(node, "session_id"));
    return (Case){.line = node->line, .observed = report};
}

static Case read_case(Document *document, const Node *node) {
    static Words answers = {"approves", "rejects", NULL};
    static const Status statuses[] = {STATUS_APPROVED, STATUS_REJECTED, STATUS_NONE};
    Case read = {.line = node->line};
    if (node->kind == NODE_MAP && node_get(node, "observe"))
        return read_observation(document, node);
    if (!node_has_only(document, node, "a case", CASE_KEYS))
        return read;
    read.name = node_id(document, node_get(node, "name"));
    read.advance = node_duration(document, node_get(node, "advance"), 0);
    if (read.advance && node->count == (read.name.data ? 2 : 1))
        return read;

    read.check = read_check(document, node);
    read.files = (StatedFiles){read_files(document, node_get(node, "links"), false),
                               read_files(document, node_get(node, "folders"), true)};
    const Call *call = &read.check.call;
    read.observed =
        (ValueReport){call->request_id, call->session_id, source_of_tool(call->tool, document->results),
                      node_value(document, node_get(node, "result")), .caller = THE_BROKER};
    read.expected = read_expectation(document, node_require(document, node, "a case", "expect"));
    read.answer = statuses[node_choice(document, node_get(node, "approver"), answers, 2)];
    read.spent = node_amount(document, node_get(node, "spent"));
    read.times = node_count(document, node_get(node, "times"), 1);
    if (read.times < 1 || read.times > MAX_TIMES)
        node_reject(document, node_get(node, "times"), "from 1 to 1000000");
    return read;
}

bool cases_load(const char *path, Arena *arena, Cases *cases, Fault *fault) {
    CLEANUP(document_deinit) Document document;
    document_init(&document, path, arena, fault);
    if (!document_load(&document))
        return false;
    Nodes nodes = node_list(&document, &document.root, MAX_CASES);
    Case *items = arena_new(arena, nodes.count * sizeof *items);
    Millis elapsed = 0;
    bool has_call = false;
    for (size_t i = 0; i < nodes.count && !document.failed; i++) {
        items[i] = read_case(&document, &nodes.items[i]);
        has_call |= items[i].times > 0;
        if ((elapsed += items[i].advance) > MAX_DURATION)
            document_fail(&document, items[i].line, "\"advance\" adds up to more than 100 years");
    }
    if (!has_call)
        document_fail(&document, document.root.line, "the file has no call to test");
    *cases = (Cases){items, nodes.count};
    return !document.failed;
}
