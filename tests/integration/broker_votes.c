/* Who may approve: approvers, quorums, step-ups, and their lifetimes. */
#include "tests/support/checks.h"

#include <pwd.h>
#include <unistd.h>

SUITE(broker_votes);

#define RULE(name, keys) "- {name: " name ", when: {tools: [pay]}, " keys "}\n"
#define FINANCE RULE("wire", "then: approval, quorum: 2, approvers: ['*@finance']")
#define STEP_UP RULE("confirm", "then: step_up")
#define PAY "'tool':'pay'"

static const char *vouched(const char *rules) {
    return formatted("approvals: {vouched_by: [%u]}\nrules:\n%s", geteuid(), rules);
}

static const char *os_user(void) {
    const struct passwd *user = getpwuid(geteuid());
    return user ? formatted("%s", user->pw_name) : formatted("%u", geteuid());
}

/* The approval's status after it. */
static const char *vote(Daemon *daemon, const char *id, const char *by) {
    return string_at(ask(daemon->admin, "approve", "{'id':'%s','by':'%s'}", id, by), "status");
}

static const char *refused_vote(Daemon *daemon, const char *code, const char *id, const char *by) {
    return assert_error(daemon->admin, code, "approve", "{'id':'%s','by':'%s'}", id, by);
}

Test(broker_votes, a_quorum_counts_each_listed_person_once) {
    Daemon *daemon = DAEMON(.policy = vouched(FINANCE));
    const char *id = assert_held(daemon, PAY);
    assert_string(vote(daemon, id, "ann@finance"), "pending");
    refused_vote(daemon, "ALREADY_DECIDED", id, "Ann@finance");
    assert_string(refused_vote(daemon, "FORBIDDEN", id, "sam@sales"),
                  "sam@sales may not approve this call: wire needs 1 more of *@finance");
    daemon_restart(daemon);
    assert_string(assert_held(daemon, PAY), id);
    assert_like(approval_row(daemon, id),
                "{'requirement':'approval','approved_by':['ann@finance'],'verdict':null,"
                "'votes':[{'person':'ann@finance','verdict':'approved'}],"
                "'needs':[{'tier':'wire','approvers':['*@finance'],'quorum':2,'missing':1}]}");
    assert_string(vote(daemon, id, "bo@finance"), "approved");
    assert_allowed(daemon, PAY);
    assert_string(
        daemon_sql(daemon, "SELECT person, verdict FROM votes WHERE approval_id = '%s' ORDER BY 1", id),
        "ann@finance|approved\nbo@finance|approved");
    assert_contains(event_types(daemon, "r"),
                    "approval.voted approval.forbidden tool.blocked approval.approved");
    assert_contains(daemon_command(daemon, "policy", "replay", daemon->policy_file).out,
                    "No call would change");
    daemon_stop(daemon);
}

Test(broker_votes, a_waiter_sleeps_until_the_last_vote_and_one_no_ends_it) {
    Daemon *daemon = DAEMON(.policy = vouched(FINANCE));
    const char *id = assert_held(daemon, PAY);
    vote(daemon, id, "ann@finance");
    assert_like(ask(daemon->agent, "wait", "{'approval_id':'%s','timeout_ms':1}", id),
                "{'status':'pending'}");
    ask(daemon->admin, "reject", "{'id':'%s','by':'ann@finance','note':'on second thoughts'}", id);
    refused_vote(daemon, "ALREADY_DECIDED", id, "bo@finance");
    assert_denied(daemon, "APPROVAL_REJECTED", PAY);
    assert_like(approval_row(daemon, id),
                "{'votes':[{'verdict':'approved'},{'verdict':'rejected','note':'on second thoughts'}]}");
    daemon_stop(daemon);
}

Test(broker_votes, an_os_user_that_is_not_vouched_for_is_one_person_whatever_it_says) {
    Daemon *daemon = DAEMON(.policy = "rules:\n" RULE("two", "then: approval, quorum: 2"));
    const char *id = assert_held(daemon, PAY);
    assert_string(vote(daemon, id, "ann"), "pending");
    assert_contains(refused_vote(daemon, "ALREADY_DECIDED", id, "bo"), "vouched_by");
    assert_string(daemon_sql(daemon, "SELECT person FROM votes"), os_user());

    assert_contains(string_at(daemon_reload(daemon, "rules:\n" FINANCE), "warnings.0"), "vouched_by");
    refused_vote(daemon, "FORBIDDEN", assert_held(daemon, PAY), "ann@finance");
    daemon_reload(daemon, formatted("rules:\n" RULE("mine", "then: approval, approvers: ['%s']"), os_user()));
    assert_like(approval_row(daemon, approve(daemon, assert_held(daemon, PAY))),
                "{'status':'approved','decided_by':'%s'}", os_user());
    daemon_stop(daemon);
}

Test(broker_votes, each_tier_needs_its_own_people) {
    Daemon *daemon =
        DAEMON(.policy = vouched(FINANCE RULE("legal", "then: approval, approvers: [lee, max]")));
    const char *id = assert_held(daemon, PAY);
    assert_string(vote(daemon, id, "lee"), "pending");
    refused_vote(daemon, "FORBIDDEN", id, "max");
    assert_string(vote(daemon, id, "ann@finance"), "pending");
    assert_string(vote(daemon, id, "bo@finance"), "approved");
    assert_allowed(daemon, PAY);
    daemon_stop(daemon);
}

Test(broker_votes, a_limit_takes_the_same_keys) {
    Daemon *daemon =
        DAEMON(.policy = "limits: [{name: one, max_calls: 1, then: approval, approvers: [nobody-here]}]");
    assert_allowed(daemon, PAY);
    refused_vote(daemon, "FORBIDDEN", assert_held(daemon, PAY), "nobody-here");
    daemon_stop(daemon);
}

Test(broker_votes, a_step_up_asks_the_calls_own_user) {
    Daemon *daemon = DAEMON(.policy = vouched(STEP_UP));
    const char *id = string_at(assert_like(decide(daemon, PAY ",'user_id':'uma'"),
                                           "{'decision':'escalate','requirement':'step_up'}"),
                               "approval_id");
    assert_contains(refused_vote(daemon, "FORBIDDEN", id, "ops"), "own user, uma");
    assert_string(vote(daemon, id, "uma"), "approved");
    assert_allowed(daemon, PAY ",'user_id':'uma'");
    assert_string(daemon_sql(daemon, "SELECT requirement FROM approvals"), "step_up");
    const Value *unasked = assert_like(decide(daemon, PAY), "{'requirement':'step_up','approval_id':null}");
    assert_contains(string_at(unasked, "message"), "names no user");
    daemon_stop(daemon);
}

Test(broker_votes, a_user_who_confirms_does_not_also_approve) {
    Daemon *daemon = DAEMON(.policy = vouched(STEP_UP RULE("large", "then: approval")));
    const char *id = assert_held(daemon, PAY ",'user_id':'uma'");
    assert_string(vote(daemon, id, "uma"), "pending");
    assert_string(vote(daemon, id, "ops"), "approved");
    daemon_stop(daemon);
}

Test(broker_votes, a_grant_is_no_way_round) {
    const char *rules[] = {FINANCE, STEP_UP, RULE("two", "then: approval, quorum: 2"),
                           RULE("legal", "then: approval, approvers: [lee]")};
    Daemon *daemon = DAEMON();
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        daemon_reload(daemon, vouched(rules[i]));
        const char *id = assert_held(daemon, PAY ",'user_id':'ann@finance'");
        const Value *made =
            ask(daemon->admin, "grant", "{'request_id':'r','tiers':['*'],'by':'ann@finance'}");
        assert_contains(string_at(made, "warnings.0"), "does not cover");
        assert_string(assert_held(daemon, PAY ",'user_id':'ann@finance'"), id);
    }
    ask(daemon->admin, "grant", "{'request_id':'r','tiers':['legal'],'by':'lee'}");
    assert_like(event_row(daemon, assert_allowed(daemon, PAY)), "{'actor':'lee'}");
    daemon_stop(daemon);
}

Test(broker_votes, votes_are_counted_by_the_policy_in_force) {
    Daemon *daemon = DAEMON(.policy = vouched(RULE("wire", "then: approval")));
    const char *first = assert_held(daemon, PAY);
    vote(daemon, first, "sam@sales");
    daemon_reload(daemon, vouched(FINANCE));
    const char *second = assert_held(daemon, PAY ",'approval_id':'%s'", first);
    assert_approval(daemon, first, "superseded");
    assert_string(vote(daemon, second, "ann@finance"), "pending");
    daemon_reload(daemon, vouched(RULE("wire", "then: approval, approvers: ['*@finance']")));
    assert_string(vote(daemon, second, "ann@finance"), "approved");
    assert_allowed(daemon, PAY);
    daemon_stop(daemon);
}

Test(broker_votes, the_shortest_lifetime_among_its_tiers_holds) {
    Daemon *daemon = DAEMON(.policy = "require_approval: [listed]\n"
                                      "rules: [{name: slow, then: approval, pending_for: 7d, valid_for: 2d}]",
                            .simulated = true);
    const char *slow = assert_held(daemon, PAY), *both = assert_held(daemon, "'tool':'listed'");
    daemon_pass_time(daemon, "6d");
    assert_approval(daemon, both, "expired");
    approve(daemon, slow);
    daemon_pass_time(daemon, "47h");
    assert_approval(daemon, slow, "approved");
    daemon_pass_time(daemon, "2h");
    assert_approval(daemon, slow, "expired");
    daemon_stop(daemon);
}

Test(broker_votes, keys_that_cannot_work_are_refused) {
    const char *wrong[][2] = {
        {"then: deny, quorum: 2", "needs \"then: approval\""},
        {"then: step_up, approvers: [a]", "own user"},
        {"then: approval, quorum: 0", "from 1 to 100"},
        {"then: approval, approvers: []", "approvers"},
        {"then: approval, quorum: 2, approvers: [ann, Ann]", "never be met"},
    };
    Daemon *daemon = DAEMON();
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        file_write(daemon->policy_file, formatted("rules: [{name: x, %s}]", wrong[i][0]));
        assert_contains(assert_error(daemon->admin, "POLICY_INVALID", "reload", "{}"), wrong[i][1]);
    }
    daemon_stop(daemon);
}

Test(broker_votes, a_uid_in_quotes_vouches_too) {
    Daemon *daemon = DAEMON(.policy = formatted("approvals: {vouched_by: ['%u']}\n"
                                                "rules: [{name: hers, then: approval, approvers: [ann]}]",
                                                geteuid()));
    const char *id = assert_held(daemon, "'tool':'pay'");
    assert_like(ask(daemon->admin, "approve", "{'id':'%s','by':'ann'}", id), "{'status':'approved'}");
    daemon_stop(daemon);
}
