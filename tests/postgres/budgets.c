/* Budgets and agents on hosts that share a store, and may have different policies. */
#include "tests/postgres/fleet.h"

SUITE(budgets);

#define SPEND(name, window) "limits: [{name: " name ", max_amount: 1000, currency: USD, window: " window "}]"
#define PAY "'tool':'pay','risk':{'amount':100,'currency':'USD'}"

static int allowed_in_turn(const Fleet *fleet, int calls) {
    int allowed = 0;
    for (int i = 0; i < calls; i++)
        allowed += !member(decide(fleet->hosts[i % FLEET_SIZE], PAY), "code");
    return allowed;
}

Test(budgets, hosts_with_older_and_newer_files_share_one_budget) {
    Fleet fleet = fleet_start(NULL, SPEND("day", "24h"));
    cr_assert_eq(allowed_in_turn(&fleet, 3), 3);
    daemon_reload(fleet.a, SPEND("day", "25h"));
    daemon_reload(fleet.b, SPEND("renamed", "24h"));
    cr_assert_eq(allowed_in_turn(&fleet, 3), 3);
    daemon_restart(fleet.c);
    cr_assert_eq(allowed_in_turn(&fleet, 30), 4);
    fleet_stop(&fleet);
}

Test(budgets, a_host_takes_back_a_limit_that_another_retired_and_misses_no_call) {
    Fleet fleet = fleet_start(NULL, SPEND("day", "24h"));
    daemon_reload(fleet.a, "{}");
    daemon_tamper(fleet.a, "UPDATE limits SET kept_until = 0");
    ask(fleet.b->admin, "pause", "{'tool':'other'}");
    int calls = 0;
    eventually((assert_allowed(fleet.a, "'tool':'pay','risk':{'amount':1,'currency':'USD'}"), calls++,
                daemon_sql_integer(fleet.a, "SELECT count(*) FROM audit WHERE type = 'limit.restored'")));
    assert_like(decide(fleet.c, PAY ",'dry_run':true"), "{'explain':{'limits':[{'used':%d}]}}", calls);
    fleet_stop(&fleet);
}

Test(budgets, hosts_that_race_do_not_put_two_currencies_on_a_counter) {
    Fleet fleet = fleet_start(NULL, "limits: [{name: spend, per: [user], max_amount: 1000}]");
    const char *currencies[] = {"USD", "JPY", "EUR"};
    for (int user = 0; user < 20; user++) {
        for (int i = 0; i < FLEET_SIZE; i++)
            wire_request(
                fleet.hosts[i]->agent, "check",
                "{'tool':'pay','request_id':'r%d','user_id':'u%d','risk':{'amount':1,'currency':'%s'}}", i,
                user, currencies[i]);
        int allowed = 0;
        for (int i = 0; i < FLEET_SIZE; i++)
            allowed += !member(next_answer(fleet.hosts[i]), "code");
        cr_assert_eq(allowed, 1);
    }
    fleet_stop(&fleet);
}

Test(budgets, raises_resets_and_agents_hold_on_every_host_at_once) {
    Fleet fleet = fleet_start(NULL, SPEND("day", "24h"));
    cr_assert_eq(allowed_in_turn(&fleet, 12), 10);
    ask(fleet.a->admin, "adjust_limit", "{'name':'day','add':200}");
    cr_assert_eq(allowed_in_turn(&fleet, 6), 2);
    ask(fleet.b->admin, "reset_limit", "{'name':'day'}");
    assert_allowed(fleet.c, PAY ",'agent_id':'bot'");
    ask(fleet.a->admin, "add_agent", "{'id':'bot','owner':'o','permissions':[]}");
    assert_denied(fleet.c, "POLICY_NO_MATCHING_PERMISSION", PAY ",'agent_id':'bot'");
    ask(fleet.b->admin, "revoke_agent", "{'id':'bot'}");
    assert_denied(fleet.c, "POLICY_AGENT_INACTIVE", PAY ",'agent_id':'bot'");
    fleet_stop(&fleet);
}
