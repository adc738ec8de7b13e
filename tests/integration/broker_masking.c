#include "tests/support/checks.h"

SUITE(broker_masking);

#define GET "'tool':'get','resource':'https://a.test/?token=%s'"
#define CALL "{'tool':'t','request_id':'r','args':{'pin':%d},'attempt':'%s','resend':true}"

static void assert_not_stored(const Daemon *daemon, const char *text) {
    cr_assert_null(strstr(daemon_sql(daemon, "SELECT * FROM audit"), text));
    cr_assert_null(strstr(daemon_sql(daemon, "SELECT * FROM approvals"), text));
    assert_status(RUN("grep", "-rqa", text, daemon->dir), 1);
}

static const char *stored_error(Daemon *daemon, long call, const char *error) {
    const Value *result =
        ask(daemon->agent, "finish", "{'event_id':%ld,'ok':false,'error':'%s'}", call, error);
    return string_at(json_at(event_row(daemon, result), "details"), "error");
}

Test(broker_masking, resources_notes_and_invalid_names_are_masked) {
    Daemon *daemon = DAEMON(.policy = "require_approval: [get]");
    const char *approval = assert_held(daemon, GET, "swordfish");
    assert_like(approval_row(daemon, approval),
                "{'resource':'https://a.test/?token=[redacted]','masked':true}");
    ask(daemon->admin, "approve", "{'id':'%s','note':'fine with password=swordfish'}", approval);
    assert_held(daemon, GET, "another");
    assert_string(stored_error(daemon, integer_at(assert_allowed(daemon, GET, "swordfish"), "event_id"),
                               "swordfish is wrong"),
                  "[redacted] is wrong");
    ask(daemon->agent, "check", "{'tool':'login --password swordfish','request_id':'r'}");
    ask(daemon->admin, "pause", "{'all':true,'note':'api_key: swordfish'}");
    assert_not_stored(daemon, "swordfish");
    daemon_stop(daemon);
}

Test(broker_masking, an_error_is_withheld_once_the_secrets_of_its_call_are_forgotten) {
    Daemon *daemon = DAEMON();
    long secret =
        integer_at(assert_allowed(daemon, "'tool':'t','args':{'password':'swordfish'}"), "event_id");
    long plain = integer_at(assert_allowed(daemon, "'tool':'t','args':{'user':'ann'}"), "event_id");
    daemon_restart(daemon);
    assert_contains(stored_error(daemon, secret, "login ann swordfish failed"), "[withheld");
    assert_string(stored_error(daemon, plain, "login ann --token swordfish"), "login ann --token [redacted]");
    assert_not_stored(daemon, "swordfish");
    daemon_stop(daemon);
}

Test(broker_masking, a_resend_is_told_from_another_call_by_nothing_that_is_stored) {
    Daemon *daemon = DAEMON();
    ask(daemon->agent, "check", CALL, 1234, "a");
    ask(daemon->agent, "check", CALL, 5678, "b");
    cr_assert_eq(daemon_sql_integer(daemon, "SELECT count(DISTINCT fingerprint) FROM events"), 1);
    assert_error(daemon->agent, "INVALID_PARAMS", "check", CALL, 5678, "a");
    daemon_restart(daemon);
    assert_like(ask(daemon->agent, "check", CALL, 1234, "a"), "{'repeated':true}");
    daemon_stop(daemon);
}

Test(broker_masking, padding_cannot_open_an_approval_that_hides_the_rest) {
    Daemon *daemon = DAEMON(.policy = "require_approval: [sh]");
    assert_error(daemon->agent, "INVALID_PARAMS", "check",
                 "{'tool':'sh','request_id':'r','args':['%s; wipe']}", repeated("a ", 4 << 20));
    cr_assert_eq(daemon_sql_integer(daemon, "SELECT count(*) FROM approvals"), 0);
    daemon_stop(daemon);
}

Test(broker_masking, a_replay_does_not_judge_a_text_that_is_partly_masked) {
    Daemon *daemon = DAEMON();
    assert_allowed(daemon, "'tool':'sh','args':{'command':'login --password swordfish'}");
    assert_allowed(daemon, "'tool':'get','resource':'https://a.test/?token=swordfish'");
    file_write(daemon->policy_file,
               "rules: [{name: a, when: {args: {command: {contains: sword}}}, then: deny},"
               " {name: b, when: {tools: [get], resources: ['*sword*']}, then: deny}]");
    assert_like(json_parsed(daemon_command(daemon, "policy", "replay", daemon->policy_file, "--json").out),
                "{'unknown':2}");
    daemon_stop(daemon);
}
