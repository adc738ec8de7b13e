/* Paths that lead elsewhere, and tools with two names. The tests answer the broker's questions by hand. */
#include "tests/support/checks.h"

SUITE(broker_files);

#define INSIDE "rules: [{name: inside, unless: {args: {path: {under: /w}}}, then: %s}]"
#define OUTSIDE "rules: [{name: outside, when: {args: {path: {under: [/etc, ~/.ssh]}}}, then: deny}]"

/* A call that writes to /w/a, which leads to the target. */
static const char *write_through(const char *target) {
    return formatted("'tool':'write','args':{'path':'/w/a'},'files':{'links':{'/w':'/w','/w/a':%s}}", target);
}

static void assert_cases_pass(const char *policy, const char *cases) {
    const char *dir = scratch_directory();
    Daemon *daemon = daemon_new((DaemonOptions){0});
    assert_status(daemon_command(daemon, "policy", "test", file_write(formatted("%s/p.yaml", dir), policy),
                                 file_write(formatted("%s/c.yaml", dir), cases)),
                  0);
}

Test(broker_files, the_broker_asks_once_for_all_paths_and_stores_nothing_meanwhile) {
    Daemon *daemon = DAEMON(.policy = formatted(INSIDE, "deny"));
    assert_like(decide(daemon, "'tool':'write','args':{'path':['/w/a','/w/b']},'files':{}"),
                "{'decision':'look','links':['/w/a','/w','/w/b'],'folders':null,'event_id':null}");
    assert_string(event_types(daemon, "r"), "");
    assert_allowed(daemon, "%s", write_through("'/w/b'"));
    assert_denied(daemon, "RULE_DENIED", "%s", write_through("'/etc/hosts'"));
    assert_denied(daemon, "RULE_DENIED", "%s", write_through("false"));
    assert_denied(daemon, "RULE_DENIED", "'tool':'write','files':{}");
    assert_allowed(daemon, "'tool':'write','args':{'path':'/w/a'}");
    assert_contains(assert_error(daemon->agent, "INVALID_PARAMS", "check", "{'request_id':'r',%s}",
                                 write_through("'relative'")),
                    "files.links");
    daemon_stop(daemon);
}

Test(broker_files, the_questions_are_bounded) {
    Daemon *daemon = DAEMON(.policy = formatted(INSIDE, "deny"));
    CLEANUP(buffer_deinit) Buffer paths = {0}, links = {0};
    for (int i = 0; i < 4095; i++) {
        buffer_format(&paths, "'/w/%d',", i);
        buffer_format(&links, "'/w/%d':'/w/%d',", i, i);
    }
    const char *known = formatted("'tool':'write','files':{'links':{%s'/w':'/w'}}", buffer_string(&links));
    assert_allowed(daemon, "%s,'args':{'path':[%s'/w/0']}", known, buffer_string(&paths));
    assert_denied(daemon, "RULE_DENIED", "%s,'args':{'path':[%s'/w/more']}", known, buffer_string(&paths));
    daemon_stop(daemon);
}

Test(broker_files, an_approval_is_for_the_place_that_a_link_led_to) {
    Daemon *daemon = DAEMON(.policy = formatted(INSIDE, "approval"));
    const char *id = approve(daemon, assert_held(daemon, "%s", write_through("'/tmp/a'")));
    assert_string(string_at(approval_row(daemon, id), "reason"), "Held by rule inside; /w/a leads to /tmp/a");
    assert_denied(daemon, "APPROVAL_MISMATCH", "%s,'approval_id':'%s'", write_through("'/etc/hosts'"), id);
    assert_allowed(daemon, "%s", write_through("'/tmp/a'"));
    daemon_stop(daemon);
}

Test(broker_files, erasure_leaves_no_path_in_a_reason) {
    Daemon *daemon = DAEMON(.policy = formatted(INSIDE, "approval"));
    const char *id = assert_held(daemon, "%s", write_through("'/home/ann/diagnosis'"));
    assert_status(daemon_command(daemon, "erase", "--request", "r"), 0);
    assert_string(string_at(approval_row(daemon, id), "reason"), "Held by rule inside");
    assert_string(daemon_sql(daemon, "SELECT reason FROM audit WHERE type = 'approval.opened'"),
                  "Held by rule inside");
    daemon_stop(daemon);
}

Test(broker_files, a_resend_needs_no_answers) {
    Daemon *daemon = DAEMON(.policy = formatted(INSIDE, "deny"));
    assert_allowed(daemon, "%s,'attempt':'a'", write_through("'/w/b'"));
    assert_like(
        decide(daemon, "'tool':'write','args':{'path':'/w/a'},'files':{},'attempt':'a','resend':true"),
        "{'decision':'allow','repeated':true}");
    daemon_stop(daemon);
}

Test(broker_files, a_replay_follows_the_recorded_links_and_names) {
    Daemon *daemon = DAEMON(.policy = formatted("deny: ['delete_*']\n" INSIDE, "deny"));
    const Value *answer = assert_denied(daemon, "RULE_DENIED", "%s", write_through("'/etc/hosts'"));
    assert_string(json_text(json_at(event_row(daemon, answer), "details")),
                  "{\"links\":{\"/w/a\":\"/etc/hosts\"}}");
    assert_denied(daemon, "RULE_DENIED", "%s", write_through("false"));
    assert_allowed(daemon, "'tool':'write','args':{'path':'a'},'cwd':'/w'");
    assert_denied(daemon, "TOOL_DENIED", "'tool':'crm_delete_x','alias':'delete_x','args':{'path':'/w'}");
    assert_status(daemon_command(daemon, "policy", "replay", daemon->policy_file, "--exit-code"), 0);
    daemon_stop(daemon);
}

Test(broker_files, every_place_that_a_path_can_name_must_be_inside) {
    assert_cases_pass(formatted(INSIDE, "deny"),
                      "- {tool: t, args: {path: /w/a/x}, links: {/w/a: b}, expect: allow}\n"
                      "- {tool: t, args: {path: /w/a/x}, links: {/w/a: ../etc}, expect: deny}\n"
                      "- {tool: t, args: {path: /w/a}, links: {/w/a: a}, expect: deny}\n"
                      "- {tool: t, args: {path: /w/a/../x}, links: {/w/a: /etc/ssl}, expect: deny}\n"
                      "- {tool: t, args: {path: /w/a/../../x}, links: {/w/a: b/c}, expect: deny}\n"
                      "- {tool: t, args: {path: /w/a/../e/x}, links: {/w/a: b/c, /w/e: /etc}, expect: deny}\n"
                      "- {tool: t, args: {path: /tmp/a}, links: {/tmp/a: /w/a}, expect: deny}\n"
                      "- {tool: t, args: {path: /tmp/a/x}, links: {/tmp/a: /w/a}, expect: allow}\n"
                      "- {tool: t, args: {path: [/w, /w/x, /data/x]}, links: {/w: /data}, expect: allow}\n"
                      "- {tool: t, args: {path: [x, ., ~/w/x]}, cwd: /w/sub, home: /, expect: allow}\n"
                      "- {tool: t, args: {path: ../x}, cwd: /w, expect: deny}\n"
                      "- {tool: t, args: {path: 'file:///etc'}, cwd: /w, expect: deny}\n"
                      "- {tool: t, args: {path: ~root/x}, cwd: /w, home: /w, expect: deny}\n"
                      "- {tool: t, args: {path: x}, expect: deny}\n");
}

Test(broker_files, any_place_that_a_path_can_name_is_enough_to_restrict) {
    assert_cases_pass(
        OUTSIDE, "- {tool: t, home: /h, args: {path: /w/a}, expect: allow}\n"
                 "- {tool: t, home: /h, args: {path: /w/a}, links: {/w/a: /etc/x}, expect: deny}\n"
                 "- {tool: t, home: /h, args: {path: /etc/a/x}, links: {/etc/a: /w}, expect: deny}\n"
                 "- {tool: t, home: /h, args: {path: /e/a}, links: {/e: /etc, /etc/a: /w}, expect: deny}\n"
                 "- {tool: t, home: /h, args: {path: /p/etc/a}, links: {/etc: /p/etc}, expect: deny}\n"
                 "- {tool: t, home: /h, args: {path: /h/.ssh/id}, expect: deny}\n"
                 "- {tool: t, home: /h, args: {path: ../.ssh/id}, cwd: /h/w, expect: deny}\n");
}

Test(broker_files, only_restrictions_meet_an_alias) {
    assert_cases_pass("allow: ['crm_*', find]\nrequire_approval: [mail]\ntools: {pay: {amount_arg: sum}}\n"
                      "rules:\n"
                      "- {name: by-name, when: {tools: drop}, unless: {tools: drop}, then: deny}\n"
                      "- {name: by-resource, when: {resources: 'tool:wipe'}, then: deny}\n",
                      "- {tool: other, alias: find, expect: TOOL_NOT_ALLOWED}\n"
                      "- {tool: crm_find, alias: find, expect: allow}\n"
                      "- {tool: crm_mail, alias: Mail, expect: escalate}\n"
                      "- {tool: crm_pay, alias: pay, expect: RISK_INVALID}\n"
                      "- {tool: crm_drop, alias: drop, expect: {rule: by-name}}\n"
                      "- {tool: crm_wipe, alias: wipe, expect: {rule: by-resource}}\n"
                      "- {tool: crm_x, alias: x, options: {deny: [x]}, expect: TOOL_DENIED}\n");
    Daemon *daemon = DAEMON(0);
    ask(daemon->admin, "pause", "{'tool':'find'}");
    assert_denied(daemon, "PAUSED", "'tool':'crm_find','alias':'find'");
    daemon_stop(daemon);
}
