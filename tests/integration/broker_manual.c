/* Holds the conversation of docs/protocol.md with a real broker. */
#include "tests/support/checks.h"

SUITE(broker_manual);

#define ELLIPSIS "…"

/* The next fenced block of that language, or NULL. */
static char *next_block(const char **page, const char *language) {
    const char *fence = formatted("```%s\n", language), *start = strstr(*page, fence);
    if (!start)
        return NULL;
    start += strlen(fence);
    *page = strstr(start, "```");
    return (char *)formatted("%.*s", (int)(*page - start), start);
}

/* The page's one approval is "ap_…", and its one grant "gr_…". */
static const char *with_real_ids(const Daemon *daemon, const char *json) {
    const char *mark = strstr(json, "_" ELLIPSIS);
    if (!mark)
        return json;
    const char *id = daemon_sql(daemon, "SELECT id FROM %s", mark[-1] == 'p' ? "approvals" : "grants");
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
    Daemon *daemon = DAEMON(.policy = next_block(&page, "yaml"));
    int turns = 0;
    for (char *block; (block = next_block(&page, "dialogue"));) {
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
