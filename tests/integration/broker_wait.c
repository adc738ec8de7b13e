/* Waiting for a person. */
#include "tests/support/checks.h"

#include <poll.h>

SUITE(broker_wait);

#define POLICY "require_approval: [pay]"

/* A new connection whose request 1 is waiting, as the answer to its request 2 shows. */
static Wire *waiting_for(Daemon *daemon, const char *id, const char *timeout_ms) {
    Wire *wire = wire_open(daemon->agent_socket);
    wire_request(wire, "wait", "{'approval_id':'%s','timeout_ms':%s}", id, timeout_ms);
    assert_like(ask(wire, "check", "{'tool':'t','request_id':'meanwhile'}"), "{'decision':'allow'}");
    return wire;
}

Test(broker_wait, a_decision_wakes_all_who_wait_for_it_and_nobody_else) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    const char *yes = assert_held(daemon, "'tool':'pay','args':1"),
               *no = assert_held(daemon, "'tool':'pay','args':2");
    Wire *first = waiting_for(daemon, yes, "600000"), *second = waiting_for(daemon, yes, "600000");
    Wire *third = waiting_for(daemon, no, "600000");
    approve(daemon, yes);
    assert_like(wire_result(first, 1), "{'status':'approved'}");
    assert_like(wire_result(second, 1), "{'status':'approved'}");
    ask(third, "hello", "{}");
    ask(daemon->admin, "reject", "{'id':'%s'}", no);
    assert_like(wire_result(third, 1), "{'status':'rejected'}");
    daemon_stop(daemon);
}

Test(broker_wait, a_cancelled_wait_ends_at_once_and_alone) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    const char *id = assert_held(daemon, "'tool':'pay'");
    Wire *other = waiting_for(daemon, id, "600000"), *wire = wire_open(daemon->agent_socket);
    const Value *terms = json_value("{'approval_id':'%s','timeout_ms':600000}", id);
    CLEANUP(buffer_deinit) Buffer out = {0};
    uint32_t first = wire_pack(wire, &out, "wait", terms), second = wire_pack(wire, &out, "wait", terms);
    message_begin_notification(&out, "cancel");
    pack_value(&out, json_value("{'id':%u}", first));
    wire_send(wire, buffer_text(&out));
    assert_like(wire_result(wire, first), "{'status':'pending'}");
    ask(wire, "cancel", "{'id':%u}", first);
    assert_error(wire, "INVALID_PARAMS", "cancel", "{}");
    approve(daemon, id);
    assert_like(wire_result(wire, second), "{'status':'approved'}");
    assert_like(wire_result(other, 1), "{'status':'approved'}");
    daemon_stop(daemon);
}

Test(broker_wait, what_is_known_is_answered_at_once) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    const char *id = assert_held(daemon, "'tool':'pay'");
    assert_like(ask(daemon->agent, "wait", "{'approval_id':'%s','timeout_ms':0}", id),
                "{'status':'pending'}");
    approve(daemon, id);
    assert_allowed(daemon, "'tool':'pay'");
    assert_like(ask(daemon->agent, "wait", "{'approval_id':'%s','timeout_ms':600000}", id),
                "{'status':'used'}");
    assert_error(daemon->agent, "NOT_FOUND", "wait", "{'approval_id':'ap_unknown','timeout_ms':600000}");
    assert_error(daemon->agent, "INVALID_PARAMS", "wait", "{'approval_id':'%s','timeout_ms':-1}", id);
    daemon_stop(daemon);
}

Test(broker_wait, a_decision_in_the_same_batch_is_not_missed) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    const char *id = assert_held(daemon, "'tool':'pay'");
    CLEANUP(buffer_deinit) Buffer both = {0};
    wire_pack(daemon->admin, &both, "wait", json_value("{'approval_id':'%s','timeout_ms':600000}", id));
    wire_pack(daemon->admin, &both, "approve", json_value("{'id':'%s'}", id));
    wire_send(daemon->admin, buffer_text(&both));
    for (int i = 0; i < 2; i++)
        assert_like(wire_receive(daemon->admin).result, "{'status':'approved'}");
    daemon_stop(daemon);
}

Test(broker_wait, the_timeout_answers_pending_and_only_once) {
    Daemon *daemon = DAEMON(.policy = POLICY, .simulated = true);
    const char *id = assert_held(daemon, "'tool':'pay'");
    assert_like(ask(daemon->agent, "wait", "{'approval_id':'%s','timeout_ms':5}", id),
                "{'status':'pending'}");
    Wire *wire = waiting_for(daemon, id, "3600000");
    daemon_pass_time(daemon, "50m");
    ask(wire, "hello", "{}");
    daemon_pass_time(daemon, "10m");
    assert_like(wire_result(wire, 1), "{'status':'pending'}");
    approve(daemon, id);
    ask(wire, "hello", "{}");
    daemon_stop(daemon);
}

Test(broker_wait, expiry_wakes_a_waiter_on_an_idle_broker) {
    Daemon *daemon = DAEMON(.policy = POLICY "\napprovals: {pending_for: 100ms}");
    const char *id = assert_held(daemon, "'tool':'pay'");
    assert_like(ask(daemon->agent, "wait", "{'approval_id':'%s','timeout_ms':600000}", id),
                "{'status':'expired'}");
    daemon_stop(daemon);
}

/* Each peer has more requests waiting than the broker takes in a pass. */
Test(broker_wait, expiry_wakes_a_waiter_on_a_broker_that_is_never_idle) {
    enum {
        ROUND = 300
    };
    Daemon *daemon = DAEMON(.policy = POLICY "\napprovals: {pending_for: 300ms}");
    Wire *peers[] = {wire_open(daemon->agent_socket), wire_open(daemon->agent_socket)};
    CLEANUP(buffer_deinit) Buffer requests = {0};
    for (int i = 0; i < ROUND; i++)
        wire_pack(peers[0], &requests, "check", call_params("'tool':'t'"));
    Wire *waiter = wire_open(daemon->agent_socket);
    wire_request(waiter, "wait", "{'approval_id':'%s','timeout_ms':600000}",
                 assert_held(daemon, "'tool':'pay'"));
    for (int round = 0; !poll(&(struct pollfd){.fd = waiter->socket, .events = POLLIN}, 1, 0); round++) {
        cr_assert_lt(round, 2000, "the waiter was never woken");
        for (size_t i = 0; i < COUNT_OF(peers); i++) {
            wire_send(peers[i], buffer_text(&requests));
            for (int reply = 0; round && reply < ROUND; reply++)
                wire_receive(peers[i]);
        }
    }
    assert_like(wire_result(waiter, 1), "{'status':'expired'}");
    daemon_stop(daemon);
}

Test(broker_wait, a_grant_wakes_the_waiters_that_it_covers) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    const char *id = assert_held(daemon, "'tool':'pay'");
    Wire *wire = waiting_for(daemon, id, "600000");
    const char *grant = string_at(ask(daemon->admin, "grant", "{'request_id':'r','tiers':['*']}"), "id");
    assert_like(wire_result(wire, 1), "{'status':'superseded'}");
    assert_like(assert_allowed(daemon, "'tool':'pay','approval_id':'%s'", id), "{'grant_id':'%s'}", grant);
    daemon_stop(daemon);
}

Test(broker_wait, a_waiter_may_leave_and_the_broker_may_stop) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    const char *id = assert_held(daemon, "'tool':'pay'");
    wire_close(waiting_for(daemon, id, "600000"));
    eventually(integer_at(ask(daemon->admin, "status", "{}"), "connections") == 2);
    approve(daemon, id);

    Wire *wire = waiting_for(daemon, assert_held(daemon, "'tool':'pay','args':2"), "600000");
    daemon_stop(daemon);
    for (Message last; wire_try_receive(wire, &last);)
        assert_like(last.result, "{'status':'pending'}");
}
