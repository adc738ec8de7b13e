/* The approver's commands, for a team. */
#include "tests/support/checks.h"

#include <unistd.h>

SUITE(cli_approvals);

#define expect(status, ...) assert_status(daemon_command(daemon, __VA_ARGS__), status)
#define PAY(amount) "'tool':'pay','risk':{'amount':'" #amount "','currency':'USD'}"
#define BUDGET "require_approval: [pay]\nlimits: [{name: daily, max_amount: 100, currency: USD}]"

Test(cli_approvals, votes_and_what_is_still_missing_are_shown) {
    Daemon *daemon = DAEMON(.policy = formatted("approvals: {vouched_by: %u}\n"
                                                "rules: [{name: wire, then: approval, quorum: 2}]",
                                                geteuid()));
    const char *id = held_elsewhere(daemon, PAY(5));
    assert_contains(expect(0, "approve", id, "--by=ann", "--note=checked").out,
                    "still pending: wire needs 1 more approver.");
    assert_contains(expect(0, "approvals").out, "ann");
    const char *shown = expect(0, "approvals", id).out;
    assert_contains(shown, "wire needs 1 more approver");
    assert_contains(shown, "approved  ann");
    assert_contains(daemon_command(daemon, "approve", id, "--by=ann").err, "ann has already approved");
    assert_string(expect(0, "approve", id, "--by=bo").out, formatted("approved: %s\n", id));
    expect(0, "revoke", id, "--by=cy");
    assert_like(json_parsed(expect(0, "approvals", id, "--json").out),
                "{'approved_by':['ann','bo'],'revoked_by':'cy'}");
    daemon_stop(daemon);
}

Test(cli_approvals, a_call_is_shown_with_its_budget_and_its_last_run) {
    Daemon *daemon = DAEMON(.policy = BUDGET);
    approve(daemon, assert_held(daemon, PAY(40)));
    assert_allowed(daemon, PAY(40));
    const char *shown = expect(0, "approvals", assert_held(daemon, PAY(40))).out;
    assert_contains(shown, "60 USD  20 USD");
    assert_contains(shown, "The same call has already run");
    daemon_stop(daemon);
}

Test(cli_approvals, a_grant_can_be_tried_and_hints_at_a_mistyped_tier) {
    Daemon *daemon = DAEMON(.policy = BUDGET);
    const char *first = held_elsewhere(daemon, PAY(70)), *second = held_elsewhere(daemon, PAY(60));
    assert_contains(expect(0, "grant", "--request=r", "--dry-run").out,
                    formatted("%s would run.\n%s would still not run: Limit daily", first, second));
    assert_approval(daemon, first, "pending");
    assert_contains(expect(0, "grant", "--request=r", "--tiers=lrage").out, "No tier matches lrage");
    daemon_stop(daemon);
}

Test(cli_approvals, large_amounts_keep_every_digit) {
    const char *amounts[] = {"999999999999.999999", "123456789012.34", "9007199254.740993", "1000000000000"};
    Daemon *daemon = DAEMON(.policy = "require_approval: [pay]");
    for (size_t i = 0; i < COUNT_OF(amounts); i++) {
        const char *id =
            assert_held(daemon, "'tool':'pay','risk':{'amount':'%s','currency':'IDR'}", amounts[i]);
        const char *exact = formatted(" %s IDR", amounts[i]);
        assert_contains(expect(0, "approvals", id).out, exact);
        assert_contains(expect(0, "approvals").out, exact);
        assert_contains(expect(0, "audit").out, exact);
    }
    daemon_stop(daemon);
}
