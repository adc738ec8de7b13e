/* Among many pauses, watchers and labels, each still has its effect and no other. */
#include "tests/support/checks.h"

SUITE(broker_crowd);

Test(broker_crowd, each_pause_stops_only_its_own_calls) {
    Daemon *daemon = DAEMON();
    for (int i = 0; i < 40; i++) {
        ask(daemon->admin, "pause", "{'session_id':'S%d'}", i);
        ask(daemon->admin, "pause", "{'tool':'svc%d_*'}", i);
    }
    ask(daemon->admin, "pause", "{'session_id':'s7'}");
    ask(daemon->admin, "pause", "{'session_id':'s7'}");
    ask(daemon->admin, "resume", "{'session_id':'S7'}");
    ask(daemon->admin, "resume", "{'session_id':'S8'}");
    ask(daemon->admin, "resume", "{'tool':'svc8_*'}");
    for (int start = 0; start < 2; start++, daemon_restart(daemon)) {
        assert_denied(daemon, "PAUSED", "'tool':'t','session_id':'S7'");
        assert_denied(daemon, "PAUSED", "'tool':'t','session_id':'s39'");
        assert_denied(daemon, "PAUSED", "'tool':'SVC9_read'");
        assert_allowed(daemon, "'tool':'svc8_read','session_id':'S8'");
        assert_allowed(daemon, "'tool':'my_svc9_read','agent_id':'S1','session_id':'S40'");
        cr_assert_eq(value_count(member(ask(daemon->admin, "status", "{}"), "pauses")), 78);
    }
    ask(daemon->admin, "resume", "{'session_id':'s7'}");
    assert_allowed(daemon, "'tool':'t','session_id':'S7'");
    daemon_stop(daemon);
}

static Wire *watching(const Daemon *daemon, const char *filter) {
    Wire *wire = wire_open(daemon->admin_socket);
    ask(wire, "watch", "%s", filter);
    return wire;
}

Test(broker_crowd, each_watcher_hears_its_own_events_once) {
    Daemon *daemon = DAEMON();
    Wire *by_request[20], *by_type[20];
    for (int i = 0; i < 20; i++) {
        by_request[i] = watching(daemon, formatted("{'request_id':'r%d'}", i));
        by_type[i] = watching(daemon, formatted("{'types':['app.kind%d']}", i));
    }
    Wire *by_tool = watching(daemon, "{'tool':'SEARCH','decision':'allow'}");
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < 20; i++)
            ask(daemon->agent, "record", "{'type':'app.kind%d','request_id':'r%d'}", i, (i + round) % 20);
        for (int i = 0; i < 20; i++) {
            assert_like(wire_event(by_type[i]), "{'type':'app.kind%d','request_id':'r%d'}", i,
                        (i + round) % 20);
            assert_like(wire_event(by_request[(i + round) % 20]), "{'type':'app.kind%d'}", i);
        }
        /* One joins, and the others must not be disturbed. */
        assert_like(wire_event(watching(daemon, "{'types':['app.kind3'],'after':0}")), "{'request_id':'r3'}");
    }
    assert_allowed(daemon, "'tool':'other'");
    assert_allowed(daemon, "'tool':'search'");
    assert_like(wire_event(by_tool), "{'tool':'search'}");
    daemon_stop(daemon);
}

Test(broker_crowd, among_many_labels_the_rules_meet_theirs_and_only_those_are_stored) {
    CLEANUP(buffer_deinit) Buffer policy = {0};
    buffer_format(&policy, "rules:\n"
                           "  - {name: tainted, when: {tools: [mail], labels: ['WEB*']}, unless: {labels: "
                           "[checked]}, then: deny}\n"
                           "tools:\n  fetch: {leaves: [web_page]}\n  shout: {leaves: [CHECKED]}\n  review: "
                           "{leaves: [checked]}\n  many: {leaves: [x");
    for (int i = 0; i < 50; i++)
        buffer_format(&policy, ", label%d", i);
    buffer_format(&policy, "]}\n");
    Daemon *daemon = DAEMON(.policy = buffer_string(&policy));
    assert_allowed(daemon, "'tool':'many','session_id':'s'");
    assert_allowed(daemon, "'tool':'mail','session_id':'s'");
    assert_allowed(daemon, "'tool':'fetch','session_id':'s','request_id':'other'");
    assert_allowed(daemon, "'tool':'shout','session_id':'s'");
    assert_denied(daemon, "RULE_DENIED", "'tool':'mail','session_id':'s'");
    assert_string(daemon_sql(daemon, "SELECT details FROM audit WHERE decision = 'deny'"),
                  "{\"inherited_labels\":[\"web_page\"]}");
    assert_allowed(daemon, "'tool':'review','session_id':'s'");
    assert_allowed(daemon, "'tool':'mail','session_id':'s'");
    daemon_stop(daemon);
}
