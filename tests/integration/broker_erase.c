#include "tests/support/checks.h"

#include <sqlite3.h>

SUITE(broker_erase);

#define CALL "{'tool':'t','request_id':'r','args':[2],'attempt':'a'%s}"

static void assert_in_no_file(const Daemon *daemon, const char *text) {
    cr_assert_null(strstr(daemon_sql(daemon, "SELECT args, details FROM audit"), text));
    cr_assert_null(strstr(daemon_sql(daemon, "SELECT args FROM approvals"), text));
    assert_status(RUN("grep", "-rqa", text, daemon->dir), 1);
}

static const char *head_of(const Daemon *daemon) {
    return string_at(ask(daemon->admin, "status", "{}"), "audit_head.hash");
}

static const char *id_text(long id) {
    return text_format(scratch_arena(), "%ld", id).data;
}

Test(broker_erase, an_event_stands_for_its_whole_call) {
    Daemon *daemon = DAEMON(.policy = "require_approval: [pay]");
    const char *call = "'tool':'pay','args':{'patient':'Quillfeather'}";
    const char *approval = assert_held(daemon, "%s", call);
    ask(daemon->admin, "approve", "{'id':'%s'}", approval);
    long allowed = integer_at(assert_allowed(daemon, "%s", call), "event_id");
    ask(daemon->agent, "finish", "{'event_id':%ld,'ok':false,'error':'no Quillfeather'}", allowed);
    assert_allowed(daemon, "'tool':'search','args':['kept']");
    const char *head = head_of(daemon);

    long first = daemon_sql_integer(daemon, "SELECT id FROM audit WHERE type = 'tool.blocked'");
    Outcome outcome =
        daemon_command(daemon, "erase", id_text(first), "--by", "dpo", "--note", "ticket 7", "--json");
    assert_like(json_parsed(assert_status(outcome, 0).out), "{'events':6,'approvals':1,'scrubbed':%s}",
                daemon->store ? "false" : "true");
    assert_in_no_file(daemon, "Quillfeather");
    assert_string(daemon_sql(daemon, "SELECT args, erasure FROM audit WHERE tool = 'search'"), "[\"kept\"]|");
    assert_string(daemon_sql(daemon, "SELECT actor, reason FROM audit WHERE type = 'audit.erased'"),
                  "dpo|ticket 7");
    assert_string(daemon_sql(daemon, "SELECT salt FROM audit_chain WHERE id = %ld", allowed), "");
    assert_like(json_parsed(assert_status(daemon_command(daemon, "verify", "--json", "--head", head), 0).out),
                "{'erased':6,'unproven_through':null}");
    assert_status(daemon_command(daemon, "policy", "replay", daemon->policy_file), 0);
    daemon_stop(daemon);
}

Test(broker_erase, a_user_is_erased_from_among_many_pages) {
    Daemon *daemon = DAEMON();
    for (int i = 0; i < 1200; i++)
        wire_request(daemon->agent, "check",
                     "{'tool':'t','request_id':'r%d','user_id':'%s','args':['%s','%s']}", i % 7,
                     i % 5 ? "other" : "ann", i % 5 ? "kept" : "Quillfeather",
                     repeated("x", i % 100 ? i % 300 : 9000));
    for (int i = 0; i < 1200; i++)
        wire_receive(daemon->agent);
    assert_contains(assert_status(daemon_command(daemon, "erase", "--user", "ann"), 0).out, "240 events");
    assert_in_no_file(daemon, "Quillfeather");
    cr_assert_eq(daemon_sql_integer(daemon, "SELECT count(*) FROM audit WHERE args LIKE '%%kept%%'"), 960);
    assert_contains(assert_status(daemon_command(daemon, "erase", "--user", "ann"), 0).out, "0 events");
    daemon_restart(daemon);
    assert_status(daemon_command(daemon, "verify"), 0);
    daemon_stop(daemon);
}

Test(broker_erase, an_open_approval_is_ended_and_counts_go_on) {
    Daemon *daemon = DAEMON(.policy = "{require_approval: [pay], max_calls_per_request: 1}");
    const char *pending = assert_held(daemon, "'tool':'pay','args':[1]");
    const char *approved = assert_held(daemon, "'tool':'pay','args':['%s']", repeated("Quillfeather", 20000));
    ask(daemon->admin, "approve", "{'id':'%s'}", approved);
    long allowed = integer_at(ask(daemon->agent, "check", CALL, ""), "event_id");
    assert_status(daemon_command(daemon, "erase", "--request", "r"), 0);
    assert_in_no_file(daemon, "Quillfeather");
    assert_like(approval_row(daemon, pending), "{'status':'rejected','args':null}");
    assert_like(approval_row(daemon, approved), "{'status':'revoked','args':null}");
    assert_like(ask(daemon->agent, "check", CALL, ",'resend':true"), "{'event_id':%ld,'repeated':true}",
                allowed);
    assert_like(ask(daemon->agent, "check", "{'tool':'t','request_id':'r'}"),
                "{'code':'MAX_CALLS_EXCEEDED'}");
    daemon_stop(daemon);
}

Test(broker_erase, old_rows_are_masked_by_todays_rules) {
    Daemon *daemon = DAEMON(.policy = "require_approval: [pay]");
    const char *args = "{'iban':'DE89Quillfeather','to':'ann'}";
    long allowed = integer_at(assert_allowed(daemon, "'tool':'t','args':%s", args), "event_id");
    ask(daemon->agent, "finish", "{'event_id':%ld,'ok':false,'error':'DE89Quillfeather is closed'}", allowed);
    ask(daemon->agent, "record", "{'type':'app.x','request_id':'r','details':%s}", args);
    const char *approval = assert_held(daemon, "'tool':'pay','args':%s", args), *head = head_of(daemon);
    daemon_reload(daemon, "{require_approval: [pay], redact: [iban]}");

    assert_contains(assert_status(daemon_command(daemon, "erase", "--secrets"), 0).out,
                    "4 events and 1 approval");
    assert_in_no_file(daemon, "Quillfeather");
    const Value *row =
        assert_like(event_row(daemon, json_value("{'event_id':%ld}", allowed)), "{'erasure':'masked'}");
    assert_like(json_at(row, "args"), "{'iban':'[redacted]','to':'ann'}");
    assert_like(json_at(row, "details"), "{'masked':true}");
    assert_contains(daemon_sql(daemon, "SELECT details FROM audit WHERE type = 'tool.failed'"),
                    "[redacted] is closed");
    assert_contains(assert_status(daemon_command(daemon, "erase", "--secrets"), 0).out,
                    "0 events and 0 approvals");
    ask(daemon->admin, "approve", "{'id':'%s'}", approval);
    assert_allowed(daemon, "'tool':'pay','args':%s", args);
    assert_status(daemon_command(daemon, "erase", id_text(allowed)), 0);
    assert_status(daemon_command(daemon, "verify", "--head", head), 0);
    daemon_stop(daemon);
}

Test(broker_erase, verify_finds_a_change_to_an_erased_row_and_an_erasure_off_the_record) {
    static const char *const CHANGES[] = {
        "UPDATE events SET tool = 'x' WHERE id = 1",
        "UPDATE events SET args = '[1]' WHERE id = 1",
        "UPDATE events SET erasure = NULL WHERE id = 1",
        "DELETE FROM events WHERE type = 'audit.erased'",
    };
    for (size_t i = 0; i < COUNT_OF(CHANGES); i++) {
        Daemon *daemon = DAEMON();
        assert_like(assert_allowed(daemon, "'tool':'t','args':[1]"), "{'event_id':1}");
        assert_status(daemon_command(daemon, "erase", "1"), 0);
        daemon_stop(daemon);
        daemon_tamper(daemon, CHANGES[i]);
        assert_contains(assert_status(daemon_command(daemon, "verify"), 1).out, "event 1 ");
    }
}

Test(broker_erase, a_reader_only_delays_the_scrub_and_a_restart_does_not_lose_it) {
    Daemon *daemon = DAEMON(.sqlite = true);
    assert_allowed(daemon, "'tool':'t','args':['Quillfeather']");
    sqlite3 *reader;
    cr_assert_eq(sqlite3_open_v2(daemon->database, &reader, SQLITE_OPEN_READONLY, NULL), SQLITE_OK);
    cr_assert_eq(sqlite3_exec(reader, "BEGIN; SELECT count(*) FROM audit", NULL, NULL, NULL), SQLITE_OK);
    assert_like(ask(daemon->admin, "erase", "{'events':[1]}"), "{'events':1,'next':9007199254740991}");
    const char *step = "{'events':[1],'after':9007199254740991}";
    while (
        !member(assert_like(ask(daemon->admin, "erase", "%s", step), "{'next':9007199254740991}"), "waiting"))
        assert_allowed(daemon, "'tool':'t'");
    daemon_kill(daemon);
    sqlite3_close(reader);
    daemon_start(daemon);
    while (member(ask(daemon->admin, "erase", "%s", step), "next"))
        assert_allowed(daemon, "'tool':'t'");
    assert_in_no_file(daemon, "Quillfeather");
    daemon_stop(daemon);
    assert_string(daemon_sql(daemon, "SELECT * FROM pragma_integrity_check"), "ok");
}

Test(broker_erase, bad_requests_change_nothing) {
    Daemon *daemon = DAEMON();
    assert_allowed(daemon, "'tool':'t','args':[1]");
    assert_error(daemon->admin, "INVALID_PARAMS", "erase", "{}");
    assert_error(daemon->admin, "INVALID_PARAMS", "erase", "{'events':[1],'secrets':true}");
    assert_error(daemon->admin, "INVALID_PARAMS", "erase", "{'events':['1']}");
    assert_error(daemon->admin, "NOT_FOUND", "erase", "{'events':[1,99]}");
    assert_error(daemon->agent, "FORBIDDEN", "erase", "{'events':[1]}");
    assert_status(daemon_command(daemon, "erase"), 2);
    assert_status(daemon_command(daemon, "erase", "one"), 2);
    assert_string(daemon_sql(daemon, "SELECT args FROM audit WHERE id = 1"), "[1]");
    assert_status(daemon_command(daemon, "erase", "1"), 0);
    assert_error(daemon->admin, "INVALID_PARAMS", "erase", "{'events':[%ld]}",
                 daemon_sql_integer(daemon, "SELECT id FROM audit WHERE type = 'audit.erased'"));
    daemon_stop(daemon);
}

Test(broker_erase, the_observed_result_of_a_call_with_no_arguments_goes_too) {
    Daemon *daemon = DAEMON(.policy = "observe: ['tool:profile']");
    long call = integer_at(assert_allowed(daemon, "'tool':'profile','user_id':'ann'"), "event_id");
    ask(daemon->agent, "observe",
        "{'request_id':'r','source':'tool:profile','value':'diabetes','event_id':%ld}", call);
    assert_like(ask(daemon->agent, "origins", "{'request_id':'r','value':'diabetes'}"),
                "{'sources':['tool:profile']}");
    assert_status(daemon_command(daemon, "erase", "--user", "ann"), 0);
    assert_like(ask(daemon->agent, "origins", "{'request_id':'r','value':'diabetes'}"),
                "{'sources':[],'partial':true}");
    assert_status(daemon_command(daemon, "verify"), 0);
    daemon_stop(daemon);
}
