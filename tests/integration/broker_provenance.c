/* `observe`, and the rules that ask where an argument came from. */
#include "tests/support/checks.h"

SUITE(broker_provenance);

#define STRANGER(sources)                                                                                    \
    "rules: [{name: stranger, when: {tools: mail, args: {to: {not_from: " sources "}}}, then: approval}]"

/* The other params are written as members, and the request is "r" unless they name another. */
#define observe(daemon, source, ...)                                                                         \
    ask((daemon)->agent, "observe", "%s", json_text(call_params("'source':'" source "'," __VA_ARGS__)))

static const char *why_held(Daemon *daemon, const char *args) {
    const char *id = assert_held(daemon, "'tool':'mail','args':%s", args);
    return string_at(approval_row(daemon, id), "reason");
}

Test(broker_provenance, it_lasts_through_a_crash_within_a_request_or_session) {
    Daemon *daemon = DAEMON(.policy = STRANGER("user"));
    observe(daemon, "user", "'session_id':'s','value':'Write to Quillfeather@shop.test, or 13.'");
    daemon_restart(daemon);
    assert_allowed(daemon, "'tool':'mail','args':{'to':['quillfeather@shop.test',13]}");
    assert_allowed(daemon, "'tool':'mail','request_id':'q','session_id':'s','args':{'to':'13'}");
    assert_allowed(daemon, "'tool':'mail','args':{'to':[]}");
    assert_held(daemon, "'tool':'mail','request_id':'q','session_id':'t','args':{'to':'13'}");
    assert_held(daemon, "'tool':'mail','args':{'to':'13','To':'14'}");
    assert_held(daemon, "'tool':'mail','args':{'to':{'id':13}}");
    assert_string(daemon_sql(daemon, "SELECT details FROM audit WHERE type = 'value.observed'"),
                  "{\"source\":\"user\",\"digests\":8}");
    assert_status(daemon_command(daemon, "verify"), 0);
    daemon_stop(daemon);
}

Test(broker_provenance, the_store_holds_no_text) {
    Daemon *daemon = DAEMON(.policy = STRANGER("user"), .sqlite = true);
    observe(daemon, "user", "'value':{'quillfeather':'quillfeather'}");
    daemon_stop(daemon);
    Text file = file_read(daemon->database);
    cr_assert_null(memmem(file.data, file.size, "quillfeather", strlen("quillfeather")));
}

Test(broker_provenance, workers_are_asked_only_for_the_sources_that_the_policy_names) {
    Daemon *daemon = DAEMON(.policy = "observe: 'tool:fetch*'\n" STRANGER("[user, 'tool:read#sender']"));
    assert_like(assert_allowed(daemon, "'tool':'read'"), "{'observe':['tool:read']}");
    assert_like(assert_allowed(daemon, "'tool':'web_fetch','alias':'fetch'"),
                "{'observe':['tool:web_fetch']}");
    assert_like(assert_allowed(daemon, "'model':'m'"), "{'observe':['user']}");
    assert_like(assert_allowed(daemon, "'tool':'other'"), "{'observe':null}");
    assert_allowed(daemon, "'tool':'read','attempt':'a'");
    assert_like(decide(daemon, "'tool':'read','attempt':'a','resend':true"),
                "{'repeated':true,'observe':['tool:read']}");
    assert_like(ask(daemon->agent, "observe", "{'source':'user'}"), "{'wanted':true,'event_id':null}");
    assert_like(ask(daemon->agent, "observe", "{'source':'system'}"), "{'wanted':false}");
    assert_error(daemon->agent, "INVALID_PARAMS", "observe", "{'source':'user','value':'x'}");
    daemon_stop(daemon);
}

Test(broker_provenance, a_result_does_not_vouch_for_its_own_arguments) {
    Daemon *daemon = DAEMON(.policy = STRANGER("tool:find"));
    long first = integer_at(assert_allowed(daemon, "'tool':'find','args':{'q':'Ana Lee'}"), "event_id");
    long second =
        integer_at(assert_allowed(daemon, "'tool':'find','args':{'token':'ana.lee@shop.test'}"), "event_id");
    observe(daemon, "tool:find", "'value':'ana.lee@shop.test','event_id':%ld", second);
    observe(daemon, "tool:find", "'value':'Ana Lee: ana.lee@shop.test'");
    assert_contains(why_held(daemon, "{'to':'ana.lee@shop.test'}"), "may only repeat its arguments");
    observe(daemon, "tool:find", "'value':'Ana Lee: ana.lee@shop.test','event_id':%ld", first);
    assert_allowed(daemon, "'tool':'mail','args':{'to':'ana.lee@shop.test'}");
    assert_held(daemon, "'tool':'mail','args':{'to':'Ana Lee'}");

    assert_allowed(daemon, "'tool':'find','args':{'user':'far','domain':'away.test'}");
    observe(daemon, "tool:find", "'value':'no far@away.test, but bo@shop.test'");
    assert_held(daemon, "'tool':'mail','args':{'to':'far@away.test'}");
    assert_allowed(daemon, "'tool':'find','args':{'q':'x\\\\nzed@away.test'}");
    observe(daemon, "tool:find", "'value':'no x\\\\nzed@away.test'");
    assert_held(daemon, "'tool':'mail','args':{'to':'zed@away.test'}");
    assert_allowed(daemon, "'tool':'find','args':{'q':'bo@shop.test'}");
    assert_allowed(daemon, "'tool':'mail','args':{'to':'bo@shop.test'}");
    daemon_stop(daemon);
}

Test(broker_provenance, a_result_whose_arguments_are_unknown_vouches_for_nothing) {
    Daemon *daemon = DAEMON(.policy = STRANGER("user"));
    assert_allowed(daemon, "'tool':'find','args':{'q':'far@away.test'}");
    daemon_reload(daemon, STRANGER("tool:find"));
    observe(daemon, "tool:find", "'value':'no far@away.test'");
    assert_held(daemon, "'tool':'mail','args':{'to':'far@away.test'}");
    daemon_stop(daemon);
}

Test(broker_provenance, a_policy_can_trust_one_field) {
    Daemon *daemon = DAEMON(.policy = STRANGER("'tool:read#sender.address'"));
    observe(daemon, "tool:read",
            "'value':[{'sender':{'address':'a@x.test','name':'b@x.test'},'body':'{\\'sender\\':{\\'address\\'"
            ":\\'c@x.test\\'}}'},"
            "'{\\'sender\\':{\\'address\\':\\'d@x.test\\'}}','sender: {address: e@x.test}']");
    assert_allowed(daemon, "'tool':'mail','args':{'to':['a@x.test','d@x.test']}");
    for (const char *const *to = STRINGS("b", "c", "e"); *to; to++)
        assert_contains(why_held(daemon, formatted("{'to':'%s@x.test'}", *to)),
                        "read (outside its trusted fields)");
    daemon_stop(daemon);
}

Test(broker_provenance, from_restricts_in_when_and_permits_in_unless) {
    Daemon *daemon = DAEMON(
            .policy =
                "rules:\n"
                "- {name: web, when: {tools: a, args: {v: {from: 'tool:fetch', contains: x}}}, then: deny}\n"
                "- {name: own, when: {tools: b}, unless: {args: {v: {from: user}}}, then: deny}\n");
    assert_allowed(daemon, "'tool':'web_fetch','alias':'fetch'");
    observe(daemon, "tool:web_fetch", "'value':'x1 y1'");
    observe(daemon, "user", "'value':'x2 y2'");
    observe(daemon, "USER", "'value':'x3'");
    assert_denied(daemon, "RULE_DENIED", "'tool':'a','args':{'v':['x2','x1']}");
    assert_allowed(daemon, "'tool':'a','args':{'v':['y1','x2','x9']}");
    assert_allowed(daemon, "'tool':'b','args':{'v':['x2','y2']}");
    for (const char *const *args = STRINGS("{'v':['x2','x1']}", "{'v':'x3'}", "{'v':true}", "{}"); *args;
         args++)
        assert_denied(daemon, "RULE_DENIED", "'tool':'b','args':%s", *args);
    assert_like(ask(daemon->agent, "origins", "{'request_id':'r','value':'X1'}"),
                "{'sources':['tool:web_fetch'],'partial':null}");
    assert_like(ask(daemon->agent, "origins", "{'request_id':'q','value':'x1'}"), "{'sources':[]}");
    daemon_stop(daemon);
}

Test(broker_provenance, the_approver_reads_why) {
    Daemon *daemon =
        DAEMON(.policy = "rules:\n- {name: r, when: {args: {to: {not_from: user}}}, then: approval}\n"
                         "- {name: l, when: {args: {body: {links_not_from: user}}}, then: approval}");
    observe(daemon, "user", "'value':'a@x.test x.test'");
    observe(daemon, "tool:fetch_page", "'value':'far@away.test'");
    assert_string(why_held(daemon, "{'to':['a@x.test','far@away.test']}"),
                  "Held by rule r (to (2 of 2): this address appeared only in the result of fetch_page)");
    assert_string(why_held(daemon, "{'body':{'text':'See x.test and www.away.test.'}}"),
                  "Held by rule l (body, link 2 of 2: this link was not seen from any observed source)");
    const char *why = "to: this address appeared only in the result of fetch_page";
    assert_like(decide(daemon, "'tool':'mail','args':{'to':'far@away.test'},'dry_run':true"),
                "{'provenance':'%s','explain':{'rules':[{'provenance':'%s'}]}}", why, why);
    daemon_stop(daemon);
}

Test(broker_provenance, a_repeated_observation_is_kept_once) {
    Daemon *daemon = DAEMON(.policy = STRANGER("user"));
    integer_at(observe(daemon, "user", "'session_id':'s','value':'a'"), "event_id");
    assert_like(observe(daemon, "user", "'session_id':'s','value':'a'"), "{'event_id':null}");
    assert_like(observe(daemon, "user", "'session_id':'s','request_id':'q','value':'a'"),
                "{'event_id':null}");
    integer_at(observe(daemon, "user", "'session_id':'t','value':'a'"), "event_id");
    daemon_stop(daemon);
}

#define FROM_WEB "rules: [{name: web, when: {args: {to: {from: tool:fetch}}}, then: deny}]"

Test(broker_provenance, past_a_limit_doubt_goes_against_the_call) {
    Daemon *daemon = DAEMON(.policy = FROM_WEB);
    assert_like(observe(daemon, "tool:fetch", "'value':'%s'", repeated("a ", 200000)), "{'partial':null}");
    assert_allowed(daemon, "'tool':'mail','args':{'to':'new'}");
    assert_like(observe(daemon, "tool:fetch", "'value':'%s'", repeated("b ", 60000)), "{'partial':true}");
    assert_contains(
        string_at(assert_denied(daemon, "RULE_DENIED", "'tool':'mail','args':{'to':'new'}"), "provenance"),
        "too much was observed");
    observe(daemon, "tool:fetch", "'request_id':'q','partial':true");
    assert_denied(daemon, "RULE_DENIED", "'tool':'mail','request_id':'q','args':{'to':'new'}");

    daemon_reload(daemon, STRANGER("user"));
    assert_like(observe(daemon, "user", "'value':'new'"), "{'partial':null}");
    assert_allowed(daemon, "'tool':'mail','args':{'to':'new'}");
    assert_held(daemon, "'tool':'mail','args':{'to':[%s'new']}", repeated("'new',", 2048));
    assert_held(daemon, "'tool':'mail','args':{'to':'%sz'}", repeated("a ", 5000));
    daemon_stop(daemon);
}

Test(broker_provenance, a_replay_sees_what_had_been_observed_by_then) {
    Daemon *daemon = DAEMON(.policy = STRANGER("user"));
    assert_held(daemon, "'tool':'mail','args':{'to':'a'}");
    observe(daemon, "user", "'value':'a'");
    observe(daemon, "system", "'value':'b'");
    assert_allowed(daemon, "'tool':'mail','args':{'to':'a','password':'x'}");
    assert_held(daemon, "'tool':'mail','args':{'to':'b','password':'x'}");
    const char *file = formatted("%s/new.yaml", daemon->dir);
    for (int changed = 0; changed <= 1; changed++) {
        file_write(file, changed ? STRANGER("[user, system]") : STRANGER("user"));
        assert_like(
            json_parsed(assert_status(daemon_command(daemon, "policy", "replay", file, "--json"), 0).out),
            "{'calls':3,'changed':%d,'unknown':0}", changed);
    }
    daemon_stop(daemon);
}

Test(broker_provenance, retain_prunes_what_no_live_request_or_session_saw) {
    Daemon *daemon =
        DAEMON(.policy = STRANGER("user"), .flags = STRINGS("--retain", "3h"), .simulated = true);
    observe(daemon, "user", "'request_id':'lone','value':'a'");
    observe(daemon, "user", "'request_id':'old','session_id':'s','value':'b'");
    observe(daemon, "user", "'request_id':'long','value':'c'");
    daemon_pass_time(daemon, "2h");
    assert_allowed(daemon, "'tool':'t','request_id':'long','session_id':'s'");
    daemon_pass_time(daemon, "2h");
    eventually(
        !value_count(member(ask(daemon->agent, "origins", "{'request_id':'lone','value':'a'}"), "sources")));
    assert_allowed(daemon, "'tool':'mail','request_id':'long','session_id':'s','args':{'to':['b','c']}");
    daemon_pass_time(daemon, "4h");
    eventually(!daemon_sql_integer(daemon, "SELECT count(*) FROM observations"));
    cr_assert_eq(daemon_sql_integer(daemon, "SELECT count(*) FROM observed_sessions"), 0);
    daemon_stop(daemon);
}

Test(broker_provenance, the_command_observes_a_text) {
    Daemon *daemon = DAEMON(.policy = STRANGER("user"));
    assert_string(
        assert_status(daemon_command(daemon, "observe", "--request", "r", "user", "Mail a@x.test"), 0).out,
        "observed: user\n");
    assert_allowed(daemon, "'tool':'mail','args':{'to':'a@x.test'}");
    assert_contains(assert_status(daemon_command(daemon, "observe", "--request", "r", "usr", "x"), 0).out,
                    "does not name");
    assert_contains(assert_status(daemon_command(daemon, "observe", "user", "x"), 2).err, "--request");
    daemon_stop(daemon);
}
