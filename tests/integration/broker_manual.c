/* Runs the examples of docs/protocol.md and docs/approvals.md, and finds the tests that docs/reliability.md
 * names. */
#include "tests/support/checks.h"

#include <unistd.h>

SUITE(broker_manual);

#define ELLIPSIS "…"

/* "ap_…" is the latest approval, and "gr_…" the latest grant. */
static const char *with_real_ids(const Daemon *daemon, const char *json) {
    const char *mark = strstr(json, "_" ELLIPSIS);
    if (!mark)
        return json;
    const char *column = mark[-1] == 'p' ? "approval_id" : "grant_id";
    const char *id = daemon_sql(daemon, "SELECT %s FROM audit WHERE %s IS NOT NULL ORDER BY id DESC LIMIT 1",
                                column, column);
    return formatted("%.*s%s%s", (int)(mark - json) - 2, json, id,
                     with_real_ids(daemon, mark + strlen("_" ELLIPSIS)));
}

static Value *as_sent(const Message *message) {
    if (message->kind == MESSAGE_NOTIFICATION)
        return json_parsed(
            formatted("[2,\"%.*s\",%s]", TEXT_ARGS(message->method), json_text(message->params)));
    return json_parsed(
        formatted("[1,%u,%s,%s]", message->id, json_text(message->error), json_text(message->result)));
}

/* A turn reads "agent> JSON" or "admin< JSON". */
static void take_turn(Daemon *daemon, const char *turn) {
    Wire *wire = strncmp(turn, "admin", 5) == 0 ? daemon->admin : daemon->agent;
    if (turn[5] == '<') {
        Message message = wire_receive(wire);
        assert_like_at(as_sent(&message), json_parsed(with_real_ids(daemon, turn + 6)), "docs/protocol.md",
                       0);
        return;
    }
    CLEANUP(buffer_deinit) Buffer out = {0};
    pack_value(&out, json_parsed(with_real_ids(daemon, turn + 6)));
    wire_send(wire, buffer_text(&out));
}

Test(broker_manual, the_dialogues_happen_as_written) {
    const char *page = file_read(SOURCE_DIR "/docs/protocol.md").data;
    Daemon *daemon = DAEMON(.policy = page_next_block(&page, "yaml"), .sqlite = true);
    int turns = 0;
    for (char *block; (block = page_next_block(&page, "dialogue"));) {
        for (char *continued; (continued = strstr(block, "\n "));)
            *continued = ' ';
        for (char *turn; *(turn = strsep(&block, "\n")); turns++)
            take_turn(daemon, turn);
    }
    cr_assert_gt(turns, 40);
    daemon_stop(daemon);
}

Test(broker_manual, every_method_and_every_key_of_status_is_described) {
    const char *page = file_read(SOURCE_DIR "/docs/protocol.md").data;
    Daemon *daemon = DAEMON();
    const Value *methods = member(ask(daemon->admin, "hello", "{}"), "methods"),
                *status = ask(daemon->admin, "status", "{}");
    for (size_t i = 0; i < value_count(methods); i++)
        require(strstr(page, formatted("`%s`", string_at(value_at(methods, i), ""))), "%s",
                json_text(value_at(methods, i)));
    for (const msgpack_object_kv *at = status->via.map.ptr; at < status->via.map.ptr + status->via.map.size;
         at++)
        require(strstr(page, formatted("`%s`", string_at(&at->key, ""))), "%s", json_text(&at->key));
    daemon_stop(daemon);
}

/* Runs the console blocks under the first policy, in which `portal` stands for this OS user. Counts them. */
static int run_commands(const char *page) {
    const char *policy = page_next_block(&page, "yaml"), *portal = strstr(policy, "portal");
    if (portal)
        policy = formatted("%.*s%u%s", (int)(portal - policy), policy, geteuid(), portal + strlen("portal"));
    Daemon *daemon = DAEMON(.policy = policy);
    const char *const *env = STRINGS(formatted("CALLWARDEN_DIR=%s", daemon->dir), "PATH=" BIN_DIR);
    int commands = 0;
    for (char *block; (block = page_next_block(&page, "console"));)
        for (; *block; commands++) {
            const char *command = with_real_ids(daemon, strsep(&block, "\n") + strlen("$ "));
            const char *said =
                program_run((Launch){STRINGS("/bin/sh", "-c", formatted("%s 2>&1", command)), env}).out;
            char *next = strstr(block, "\n$ ");
            int size = next ? (int)(next + 1 - block) : (int)strlen(block);
            assert_string(said, with_real_ids(daemon, formatted("%.*s", size, block)));
            block += size;
        }
    daemon_stop(daemon);
    return commands;
}

Test(broker_manual, the_commands_of_the_page_on_approvals_print_what_it_shows) {
    const char *page = file_read(SOURCE_DIR "/docs/approvals.md").data,
               *team = strstr(page, "## Who may approve");
    cr_assert_gt(run_commands(formatted("%.*s", (int)(team - page), page)), 10);
    cr_assert_gt(run_commands(team), 5);
}

Test(broker_manual, each_promise_names_a_test_that_exists) {
    const char *page = SOURCE_DIR "/docs/reliability.md";
    char *names = (char *)assert_status(RUN("grep", "-oP", "(?<=`)\\w+/\\w+(?=`)", page), 0).out;
    for (const char *suite; *(suite = strsep(&names, "/"));) {
        const char *folder = strncmp(suite, "broker_", 7) == 0 ? "integration" : "faults";
        const char *source = file_read(formatted(SOURCE_DIR "/tests/%s/%s.c", folder, suite)).data;
        const char *name = strsep(&names, "\n");
        require(strstr(source, formatted(" %s) {", name)), "there is no test %s/%s", suite, name);
    }
}
