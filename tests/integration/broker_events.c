/* Reading the audit trail over the admin socket. */
#include "tests/support/checks.h"

SUITE(broker_events);

/* The call_id of each row of each page, run together. */
static const char *listed(Daemon *daemon, const char *members, const char *cursor) {
    const char *found = "", *place = "null";
    do {
        const Value *page = ask(daemon->admin, "events", "{%s,'%s':%s}", members, cursor, place);
        for (size_t i = 0; i < value_count(member(page, "events")); i++)
            found = formatted("%s%.*s", found,
                              TEXT_ARGS(value_text(member(page, formatted("events.%zu.call_id", i)))));
        place = json_text(member(page, "next"));
    } while (strcmp(place, "null") != 0);
    return found;
}

static Daemon *with_history(void) {
    Daemon *daemon = DAEMON(.policy = "{deny: [rm], require_approval: [pay]}", .simulated = true);
    decide(daemon, "'call_id':'1','tool':'ls','request_id':'r1','session_id':'s','agent_id':'a'");
    decide(daemon, "'call_id':'2','tool':'rm','request_id':'r2','session_id':'s','user_id':'u'");
    daemon_pass_time(daemon, "1h");
    decide(daemon, "'call_id':'3','tool':'pay','request_id':'r1','agent_id':'a'");
    decide(daemon, "'call_id':'4','model':'m','request_id':'r2','agent_id':'b'");
    return daemon;
}

Test(broker_events, each_filter_narrows_the_list) {
    const char *cases[][2] = {
        {"'types':['tool.*']", "123"},
        {"'types':['*.executed','model.allowed']", "14"},
        {"'types':['tool']", ""},
        {"'request_id':'r2'", "24"},
        {"'request_id':'unknown'", ""},
        {"'session_id':'s'", "12"},
        {"'agent_id':'b'", "4"},
        {"'user_id':'u'", "2"},
        {"'tool':'rm'", "2"},
        {"'decision':'escalate'", "3"},
        {"'decision':'allow','agent_id':'a'", "1"},
    };
    Daemon *daemon = with_history();
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string(listed(daemon, cases[i][0], "after"), cases[i][1]);
    const char *time =
        daemon_sql(daemon, "SELECT time FROM audit WHERE call_id = '3' AND type = 'tool.blocked'");
    assert_string(listed(daemon, formatted("'since':'%s','types':['tool.*','model.*']", time), "after"),
                  "34");
    assert_string(listed(daemon,
                         formatted("'since':'%s','types':['tool.*','model.*'],'newest_first':true", time),
                         "before"),
                  "43");
    assert_contains(assert_error(daemon->admin, "INVALID_PARAMS", "events", "{'since':'yesterday'}"),
                    "since");
    assert_contains(assert_error(daemon->admin, "INVALID_PARAMS", "events", "{'decision':'denied'}"),
                    "decision");
    daemon_stop(daemon);
}

Test(broker_events, pages_go_either_way) {
    Daemon *daemon = with_history();
    assert_string(listed(daemon, "'types':['tool.*'],'limit':1", "after"), "123");
    assert_string(listed(daemon, "'types':['tool.*'],'limit':2,'newest_first':true", "before"), "321");
    assert_string(listed(daemon, "'request_id':'r2','limit':1,'newest_first':true", "before"), "42");
    assert_like(ask(daemon->admin, "events", "{'before':3}"), "{'events':[{'id':2},{'id':1}],'next':null}");
    assert_like(ask(daemon->admin, "events", "{'after':1,'before':4}"), "{'events':[{'id':2},{'id':3}]}");
    daemon_stop(daemon);
}

Test(broker_events, a_page_is_bounded_in_bytes_and_paging_still_finds_all) {
    Daemon *daemon = DAEMON();
    count_answers(daemon, 1000, formatted("'tool':'t','call_id':'x','args':'%s'", repeated("x", 16000)),
                  "{}");
    cr_assert_lt(value_count(member(ask(daemon->admin, "events", "{'limit':1000}"), "events")), 1000);
    assert_string(listed(daemon, "'limit':1000", "after"), repeated("x", 1000));
    daemon_stop(daemon);
}

Test(broker_events, a_watch_starts_at_the_head_and_follows_its_latest_filter) {
    Daemon *daemon = with_history();
    Wire *wire = wire_open(daemon->admin_socket);
    assert_like(ask(wire, "watch", "{'tool':'rm'}"), "{'head':%ld}",
                daemon_sql_integer(daemon, "SELECT max(id) FROM audit"));
    decide(daemon, "'tool':'ls'");
    const Value *row = event_row(daemon, decide(daemon, "'tool':'rm','args':{'path':'/'}"));
    assert_string(json_text(wire_event(wire)), json_text(row));

    ask(wire, "watch", "{'tool':'ls'}");
    decide(daemon, "'tool':'rm'");
    decide(daemon, "'tool':'ls'");
    assert_like(wire_event(wire), "{'tool':'ls'}");
    wire_close(wire);
    assert_denied(daemon, "TOOL_DENIED", "'tool':'rm'");
    daemon_stop(daemon);
}

Test(broker_events, a_watch_has_no_gap_between_history_and_news_though_it_is_read_late) {
    Daemon *daemon = DAEMON();
    count_answers(daemon, 3000, "'tool':'t'", "{}");
    ask(daemon->admin, "watch", "{'after':10}");
    count_answers(daemon, 3000, "'tool':'t'", "{}");
    for (long id = 11; id <= 6000; id++) {
        assert_like(wire_event(daemon->admin), "{'id':%ld}", id);
        if (id % 100 == 0)
            assert_allowed(daemon, "'tool':'t'");
    }
    daemon_stop(daemon);
}

Test(broker_events, a_watch_finds_a_rare_event_in_a_long_history) {
    Daemon *daemon = DAEMON();
    count_answers(daemon, 25000, "'tool':'t'", "{}");
    assert_allowed(daemon, "'tool':'rare','call_id':'x'");
    assert_string(listed(daemon, "'tool':'rare'", "after"), "x");
    ask(daemon->admin, "watch", "{'after':0,'tool':'rare'}");
    assert_like(wire_event(daemon->admin), "{'call_id':'x'}");
    daemon_stop(daemon);
}

Test(broker_events, a_tally_counts_decisions_by_time) {
    Daemon *daemon = with_history();
    assert_like(ask(daemon->admin, "tally", "{'since':'2000-01-01','bucket_ms':3153600000000}"),
                "{'buckets':[{'allow':2,'deny':1,'escalate':1}],'next':null}");
    const char *time = daemon_sql(daemon, "SELECT time FROM audit WHERE call_id = '2'");
    assert_contains(
        json_text(member(ask(daemon->admin, "tally", "{'since':'%s','bucket_ms':60000}", time), "refused")),
        "\"rm\"");
    assert_error(daemon->admin, "INVALID_PARAMS", "tally", "{'since':'2000-01-01','bucket_ms':0}");
    daemon_stop(daemon);
}
