/* The library against a peer that the test plays: silent, cut short, or no broker at all. */
#include "tests/integration/client_fixture.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

SUITE(client_faults);

typedef struct Stage {
    const char *path;
    int listener;
    callwarden_client *client;
    Wire peer;
    Heard heard;
    int awaited;
} Stage;

static Stage stage_new(int64_t timeout_ms) {
    Stage stage = {formatted("%s/s", scratch_directory()), socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", stage.path);
    cr_assert(bind(stage.listener, (struct sockaddr *)&address, sizeof address) == 0);
    cr_assert(listen(stage.listener, 8) == 0);
    stage.client = callwarden_new(CALLWARDEN_OPTIONS(.socket = stage.path, .timeout_ms = timeout_ms));
    return stage;
}

static void stage_deinit(Stage *stage) {
    callwarden_free(stage->client);
    buffer_deinit(&stage->peer.input);
}

static void hang_up(Stage *stage) {
    wire_close(&stage->peer);
    stage->peer = (Wire){0};
}

static Message next_request(Stage *stage) {
    if (!stage->peer.socket) {
        while (!turn(stage->client, stage->listener))
            continue;
        stage->peer.socket = accept(stage->listener, NULL, NULL);
    }
    return wire_receive(&stage->peer);
}

static Message start_check(Stage *stage) {
    callwarden_start_check(stage->client, CALLWARDEN_CALL(.tool = "t"), hear, &stage->heard);
    return next_request(stage);
}

static Text packed(const Value *value) {
    CLEANUP(buffer_deinit) Buffer bytes = {0};
    pack_value(&bytes, value);
    return text_copy(scratch_arena(), buffer_text(&bytes));
}

#define say(stage, ...) wire_send(&(stage)->peer, packed(json_value(__VA_ARGS__)))

static void assert_heard(Stage *stage, callwarden_outcome outcome, const char *code) {
    const Value *value = hear_until(stage->client, &stage->heard, ++stage->awaited);
    assert_text(value_text(value_get(value, "code")), code);
    cr_assert_eq(stage->heard.outcome, outcome);
}

static bool must_not_run(void *context, callwarden_report *report) {
    fail_at(__FILE__, __LINE__, "the tool ran with %p and %p", context, (void *)report);
}

Test(client_faults, a_broker_that_is_not_there_is_a_failure_that_says_where_it_looked) {
    const char *dir = scratch_directory();
    callwarden_client *client = CLIENT(.dir = dir);
    cr_assert_not(callwarden_guard(client, CALLWARDEN_CALL(.tool = "t"), must_not_run, NULL));
    const Value *failure = assert_last(client, CALLWARDEN_FAILED, "{'code':'UNAVAILABLE'}");
    assert_contains(string_at(failure, "message"), formatted("%s/agent/agent.sock", dir));
    callwarden_free(client);

    client = CLIENT(.socket = formatted("%s/%s", dir, repeated("x", 108)));
    cr_assert_not(callwarden_send(client, "hello", NULL));
    assert_contains(callwarden_result_message(callwarden_last_result(client)), "107 bytes");
    callwarden_free(client);
}

Test(client_faults, silence_is_a_timeout) {
    CLEANUP(stage_deinit) Stage stage = stage_new(30);
    cr_assert_not(callwarden_guard(stage.client, CALLWARDEN_CALL(.tool = "t"), must_not_run, NULL));
    assert_last(stage.client, CALLWARDEN_FAILED, "{'code':'TIMEOUT'}");
}

Test(client_faults, a_late_allow_is_not_taken_for_the_next_call) {
    CLEANUP(stage_deinit) Stage stage = stage_new(300);
    Message first = start_check(&stage);
    assert_heard(&stage, CALLWARDEN_FAILED, "TIMEOUT");
    Message second = start_check(&stage);
    say(&stage, "[1,%u,null,{'decision':'allow'}]", first.id);
    say(&stage, "[1,%u,null,{'decision':'deny','code':'PAUSED'}]", second.id);
    assert_heard(&stage, CALLWARDEN_DENIED, "PAUSED");
    cr_assert_eq(stage.heard.count, 2);
}

Test(client_faults, half_an_allow_is_no_allow_and_does_not_wedge_the_client) {
    CLEANUP(stage_deinit) Stage stage = stage_new(300);
    Text allow = packed(json_value("[1,%u,null,{'decision':'allow','count':1}]", start_check(&stage).id));
    wire_send(&stage.peer, (Text){allow.data, allow.size - 1});
    assert_heard(&stage, CALLWARDEN_FAILED, "TIMEOUT");
    cr_assert(wire_ends(&stage.peer));
}

Test(client_faults, a_reply_may_come_a_byte_at_a_time) {
    CLEANUP(stage_deinit) Stage stage = stage_new(PATIENCE_MS);
    Text allow = packed(json_value("[1,%u,null,{'decision':'allow','new':[1]}]", start_check(&stage).id));
    for (size_t i = 0; i < allow.size; i++) {
        cr_assert_eq(stage.heard.count, 0);
        wire_send(&stage.peer, (Text){allow.data + i, 1});
        turn(stage.client, -1);
    }
    cr_assert_eq(stage.heard.outcome, CALLWARDEN_ALLOWED);
    cr_assert_eq(poll(&(struct pollfd){callwarden_fd(stage.client), POLLIN}, 1, 0), 0,
                 "an idle client spins");
}

Test(client_faults, only_the_word_allow_allows) {
    static const struct {
        const char *reply, *code;
        callwarden_outcome outcome;
    } CASES[] = {
        {"[1,1,null,{'decision':'Allow'}]", NULL, CALLWARDEN_DENIED},
        {"[1,1,null,{'decision':true}]", "BAD_REPLY"},
        {"[1,1,null,{}]", "BAD_REPLY"},
        {"[1,1,null,'allow']", "BAD_REPLY"},
        {"[1,1,false,{'decision':'allow'}]", "BAD_REPLY"},
        {"[1,1,{'code':'STORE_FAILED'},{'decision':'allow'}]", "STORE_FAILED"},
        {"[1,0,{'code':'TOO_LARGE'},null]", "TOO_LARGE"},
        {"[0,1,'check',[]]", "BAD_REPLY"},
        {"'HTTP/1.1 400'", "BAD_REPLY"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        CLEANUP(stage_deinit) Stage stage = stage_new(PATIENCE_MS);
        start_check(&stage);
        say(&stage, "%s", CASES[i].reply);
        assert_heard(&stage, CASES[i].outcome, CASES[i].code);
    }
}

Test(client_faults, a_check_is_resent_under_its_token_and_a_change_is_not_sent_twice) {
    CLEANUP(stage_deinit) Stage stage = stage_new(PATIENCE_MS);
    Heard change = {0};
    callwarden_start_send(stage.client, "approve", "{\"id\":\"x\"}", hear, &change);
    assert_text(start_check(&stage).method, "approve");
    const Value *first = assert_like(next_request(&stage).params, "[{'resend':null}]");
    hang_up(&stage);

    Message again = next_request(&stage);
    assert_like(again.params, "[{'tool':'t','resend':true,'attempt':'%s'}]", string_at(first, "0.attempt"));
    assert_like(hear_until(stage.client, &change, 1), "{'code':'CONNECTION_LOST'}");
    say(&stage, "[1,%u,null,{'decision':'allow'}]", again.id);
    assert_heard(&stage, CALLWARDEN_ALLOWED, NULL);
    cr_assert_str_neq(string_at(start_check(&stage).params, "0.attempt"), string_at(first, "0.attempt"));
}

Test(client_faults, writing_to_a_closed_socket_raises_no_signal_and_loses_nothing) {
    CLEANUP(stage_deinit) Stage stage = stage_new(PATIENCE_MS);
    say(&stage, "[1,%u,null,{'decision':'allow'}]", start_check(&stage).id);
    assert_heard(&stage, CALLWARDEN_ALLOWED, NULL);
    hang_up(&stage);
    callwarden_start_send(stage.client, "reload", NULL, hear, &stage.heard);
    assert_text(next_request(&stage).method, "reload");
}

Test(client_faults, an_answer_that_was_lost_is_charged_once) {
    Daemon *daemon = DAEMON(.policy = "max_calls_per_request: 1");
    CLEANUP(stage_deinit) Stage stage = stage_new(PATIENCE_MS);
    ask(daemon->agent, "check", "%s", json_text(value_at(start_check(&stage).params, 0)));
    cr_assert(unlink(stage.path) == 0 && symlink(daemon->agent_socket, stage.path) == 0);
    hang_up(&stage);
    assert_like(hear_until(stage.client, &stage.heard, 1), "{'decision':'allow','count':1,'repeated':true}");
    daemon_stop(daemon);
}

static void assert_refused(Stage *stage, const callwarden_call *call, const char *code, const char *cause) {
    cr_assert_not(callwarden_check(stage->client, call));
    assert_contains(
        string_at(assert_last(stage->client, CALLWARDEN_FAILED, "{'code':'%s'}", code), "message"), cause);
    cr_assert_eq(poll(&(struct pollfd){stage->listener, POLLIN}, 1, 0), 0, "it was sent");
}

Test(client_faults, what_the_broker_would_hang_up_on_is_never_sent) {
    CLEANUP(stage_deinit) Stage stage = stage_new(PATIENCE_MS);
    const char *deep = formatted("%s%s", repeated("[", 30), repeated("]", 30));
    const char *many = formatted("[%s0]", repeated("0,", MAX_MESSAGE_VALUES));
    assert_refused(&stage, CALLWARDEN_CALL(.args_json = deep), "TOO_LARGE", "32 deep");
    assert_refused(&stage, CALLWARDEN_CALL(.args_json = many), "TOO_LARGE", "100,000");
    assert_refused(&stage, CALLWARDEN_CALL(.tool = repeated("x", MAX_MESSAGE_BYTES)), "TOO_LARGE", "16 MiB");
    assert_refused(&stage, CALLWARDEN_CALL(.args_json = "{\"a\":1,\"a\":2}"), "INVALID_PARAMS", "duplicate");
    assert_refused(&stage, CALLWARDEN_CALL(.args_msgpack = "\x01\x02", .args_msgpack_size = 2),
                   "INVALID_PARAMS", "exactly one");
    assert_refused(&stage, CALLWARDEN_CALL(.args_msgpack = "\x92\x01", .args_msgpack_size = 2),
                   "INVALID_PARAMS", "exactly one");
    assert_refused(&stage, &(callwarden_call){.tool = "t"}, "INVALID_PARAMS", "lacks its size");
}

Test(client_faults, a_struct_from_another_version_is_read_unless_it_asks_for_more) {
    CLEANUP(stage_deinit) Stage stage = stage_new(PATIENCE_MS);
    struct {
        callwarden_call call;
        int64_t future_limit;
    } newer = {{.size = sizeof newer, .tool = "t", .agent_id = "a"}, 1};
    assert_refused(&stage, &newer.call, "INVALID_PARAMS", "does not know");
    newer.future_limit = 0;
    callwarden_start_check(stage.client, &newer.call, NULL, NULL);
    assert_like(next_request(&stage).params, "[{'tool':'t','agent_id':'a'}]");
    newer.call.size = offsetof(callwarden_call, agent_id);
    callwarden_start_check(stage.client, &newer.call, NULL, NULL);
    assert_like(next_request(&stage).params, "[{'tool':'t','agent_id':null}]");
    cr_assert(!callwarden_new(&(callwarden_options){0}) && errno == EINVAL);
}

Test(client_faults, every_member_of_a_call_reaches_the_wire) {
    CLEANUP(stage_deinit) Stage stage = stage_new(PATIENCE_MS);
    callwarden_start_check(
        stage.client,
        CALLWARDEN_CALL(.tool = "t", .model = "m", .request_id = "r", .agent_id = "a", .session_id = "s",
                        .user_id = "u", .action = "do", .resource = "x", .call_id = "c", .args_json = "[1.5]",
                        .labels = CALLWARDEN_LIST("web"), .amount = "2", .currency = "USD",
                        .data_class = "pii", .irreversible = true, .allow = CALLWARDEN_LIST("a*"),
                        .deny = CALLWARDEN_LIST("d", "e"), .require_approval = CALLWARDEN_LIST("*"),
                        .max_calls_per_request = &(int64_t){0}, .max_cost_per_session = "9", .approved = true,
                        .approval_id = "ap", .no_open_approval = true, .dry_run = true),
        NULL, NULL);
    assert_like(
        next_request(&stage).params,
        "[{'tool':'t','model':'m','request_id':'r','agent_id':'a','session_id':'s','user_id':'u',"
        "'action':'do','resource':'x','call_id':'c','args':[1.5],'labels':['web'],"
        "'risk':{'amount':'2','currency':'USD','data_class':'pii','irreversible':true},"
        "'options':{'allow':['a*'],'deny':['d','e'],'require_approval':['*'],'max_calls_per_request':0,"
        "'max_cost_per_session':'9','approved':true},"
        "'approval_id':'ap','open_approval':false,'dry_run':true}]");
}

static void try_blocking(void *context, const callwarden_result *result) {
    Stage *stage = context;
    cr_assert_not(callwarden_send(stage->client, "hello", NULL));
    assert_last(stage->client, CALLWARDEN_FAILED, "{'code':'IN_CALLBACK'}");
    hear(&stage->heard, result);
}

Test(client_faults, a_callback_runs_once_and_later_unless_it_is_cancelled) {
    Stage stage = stage_new(PATIENCE_MS);
    Heard cancelled = {0}, unanswered = {0};
    callwarden_start_send(stage.client, "hello", "[", try_blocking, &stage);
    callwarden_start_send(stage.client, "hello", "[", hear, &cancelled);
    callwarden_start_send(stage.client, "hello", NULL, hear, &cancelled);
    callwarden_start_send(stage.client, "hello", NULL, hear, &unanswered);
    cr_assert_eq(stage.heard.count, 0);
    callwarden_cancel(stage.client, &cancelled);
    assert_heard(&stage, CALLWARDEN_FAILED, "INVALID_PARAMS");
    stage_deinit(&stage);
    assert_like(unanswered.value, "{'code':'CLOSED'}");
    cr_assert(unanswered.count == 1 && cancelled.count == 0 && stage.heard.count == 1);
}

Test(client_faults, a_cancelled_wait_is_cancelled_in_the_broker_too) {
    CLEANUP(stage_deinit) Stage stage = stage_new(PATIENCE_MS);
    callwarden_start_send(stage.client, "wait", "{\"approval_id\":\"a\",\"timeout_ms\":60000}", hear,
                          &stage.heard);
    uint32_t id = next_request(&stage).id;
    callwarden_cancel(stage.client, &stage.heard);
    Message cancel = next_request(&stage);
    assert_text(cancel.method, "cancel");
    assert_like(cancel.params, "[{'id':%u}]", id);
}

Test(client_faults, a_reply_still_counts_after_the_broker_has_stopped_reading) {
    CLEANUP(stage_deinit) Stage stage = stage_new(PATIENCE_MS);
    uint32_t id = start_check(&stage).id;
    shutdown(stage.peer.socket, SHUT_RD);
    callwarden_start_send(stage.client, "hello", NULL, NULL, NULL);
    cr_assert(say(&stage, "[1,%u,null,{'decision':'allow'}]", id));
    assert_heard(&stage, CALLWARDEN_ALLOWED, NULL);
}

Test(client_faults, each_call_has_one_outcome_however_the_broker_restarts) {
    enum {
        CALLS = 1500
    };
    Daemon *daemon = DAEMON(.policy = NULL);
    callwarden_client *client = CLIENT(.dir = daemon->dir);
    Heard checks = {0}, reports = {0};
    for (int i = 0; i < CALLS; i++)
        callwarden_start_check(client, CALLWARDEN_CALL(.tool = "t"), hear, &checks);
    int64_t first = integer_at(hear_until(client, &checks, CALLS), "event_id") - CALLS + 1;
    for (int i = 0; i < CALLS; i++) {
        callwarden_start_finish(client, first + i, CALLWARDEN_REPORT(.ok = true), hear, &reports);
        if (i % 300 == 99) {
            if (i < CALLS / 2)
                daemon_stop(daemon);
            else
                daemon_kill(daemon);
            daemon_start(daemon);
        }
        if (i % 300 == 299)
            hear_until(client, &reports, i + 1);
    }
    assert_like(ask(daemon->agent, "finish", "{'event_id':%ld,'ok':true,'resend':true}", (long)first),
                "{'event_id':%ld}", (long)first + CALLS);
    assert_string(
        daemon_sql(daemon,
                   "SELECT count(*), count(DISTINCT parent_id) FROM audit WHERE type = 'tool.completed'"),
        "1500|1500");
    callwarden_free(client);
    daemon_stop(daemon);
}
