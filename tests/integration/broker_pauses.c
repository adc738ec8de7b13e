/* The kill switch. */
#include "tests/support/checks.h"

SUITE(broker_pauses);

#define CALL "'tool':'pay','agent_id':'a','session_id':'s','request_id':'r'"

Test(broker_pauses, each_scope_stops_its_calls_across_a_restart_until_it_is_resumed) {
    const char *scopes[] = {"'agent_id':'a'", "'session_id':'s'", "'request_id':'r'", "'tool':'pay'"};
    Daemon *daemon = DAEMON();
    for (size_t i = 0; i < COUNT_OF(scopes); i++) {
        ask(daemon->admin, "pause", "{%s}", scopes[i]);
        assert_denied(daemon, "PAUSED", CALL);
        daemon_restart(daemon);
        assert_denied(daemon, "PAUSED", CALL);
        assert_allowed(daemon, "'tool':'a','agent_id':'s','session_id':'r','request_id':'pay'");
        ask(daemon->admin, "resume", "{%s}", scopes[i]);
        assert_allowed(daemon, CALL);
    }
    daemon_restart(daemon);
    assert_allowed(daemon, CALL);
    daemon_stop(daemon);
}

Test(broker_pauses, a_pause_is_a_pattern_in_any_case_and_only_the_identical_one_is_lifted) {
    Daemon *daemon = DAEMON();
    ask(daemon->admin, "pause", "{'tool':'P*'}");
    ask(daemon->admin, "pause", "{'all':true}");
    assert_denied(daemon, "PAUSED", "'tool':'other'");
    assert_error(daemon->admin, "NOT_FOUND", "resume", "{'tool':'pay'}");
    assert_error(daemon->admin, "NOT_FOUND", "resume", "{'agent_id':'P*'}");
    ask(daemon->admin, "resume", "{'all':true}");
    assert_allowed(daemon, "'tool':'other'");
    assert_denied(daemon, "PAUSED", CALL);
    ask(daemon->admin, "pause", "{'tool':'P*'}");
    ask(daemon->admin, "resume", "{'tool':'P*'}");
    assert_allowed(daemon, CALL);
    daemon_stop(daemon);
}

Test(broker_pauses, it_outranks_approvals_and_grants_and_spends_neither) {
    Daemon *daemon = DAEMON(.policy = "require_approval: [pay]");
    const char *id = approve(daemon, assert_held(daemon, CALL));
    ask(daemon->admin, "grant", "{'request_id':'r','tiers':['*']}");
    ask(daemon->admin, "pause", "{'all':true}");
    assert_denied(daemon, "PAUSED", CALL ",'approval_id':'%s'", id);
    ask(daemon->admin, "resume", "{'all':true}");
    assert_allowed(daemon, CALL ",'approval_id':'%s'", id);
    daemon_stop(daemon);
}

Test(broker_pauses, it_is_on_record) {
    Daemon *daemon = DAEMON();
    ask(daemon->admin, "pause", "{'request_id':'r','by':'ops','note':'runaway'}");
    assert_like(ask(daemon->admin, "status", "{}"),
                "{'pauses':[{'scope':'request_id','value':'r','by':'ops','note':'runaway'}]}");
    ask(daemon->admin, "resume", "{'request_id':'r','by':'lead'}");
    assert_string(daemon_sql(daemon, "SELECT type, actor FROM audit WHERE request_id = 'r' ORDER BY id"),
                  "broker.paused|ops\nbroker.resumed|lead");
    daemon_stop(daemon);
}

Test(broker_pauses, it_needs_exactly_one_scope) {
    const char *others[] = {"{}", "{'all':false}", "{'tool':'t','agent_id':'a'}", "{'all':true,'tool':'t'}",
                            "{'tool':''}"};
    Daemon *daemon = DAEMON();
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_error(daemon->admin, "INVALID_PARAMS", "pause", "%s", others[i]);
    assert_like(ask(daemon->admin, "status", "{}"), "{'pauses':[]}");
    daemon_stop(daemon);
}
