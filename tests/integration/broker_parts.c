/* What people and models are told of a command line, and retries in other words. */
#include "tests/integration/coding_agent.h"

SUITE(broker_parts);

#define PUSHING "rules: [{name: push, then: approval, when: {args: {command: {runs: git push}}}}]\n"

static const Value *check(Daemon *daemon, const char *args, const char *more) {
    return ask(daemon->agent, "check", "{'tool':'sh','request_id':'r','args':%s%s}", args, more);
}

static const Value *approval_of(Daemon *daemon, const Value *result) {
    return member(ask(daemon->admin, "approvals", "{'id':'%s'}", string_at(result, "approval_id")),
                  "approvals.0");
}

Test(broker_parts, a_dry_run_an_approval_and_its_row_show_the_part_that_decided) {
    Daemon *daemon = DAEMON(.policy = PUSHING);
    const char *args = "{'command':'make && env A=1 git push'}";
    const char *parts = "[{'command':'make','rules':null},{'command':'env A=1 git push','rules':null},"
                        "{'command':'git push','rules':['push']}]";
    assert_like(member(check(daemon, args, ",'dry_run':true"), "explain.parts"), "%s", parts);
    const Value *held = check(daemon, args, "");
    assert_like(member(approval_of(daemon, held), "parts"), "%s", parts);
    assert_like(json_parsed(daemon_sql(daemon, "SELECT details FROM audit WHERE type = 'tool.blocked'")),
                "{'parts':%s}", parts);
    assert_contains(daemon_command(daemon, "approvals", string_at(held, "approval_id")).out, "DECIDED");
    assert_contains(daemon_command(daemon, "check", "sh", "--dry-run", "--args", "{\"command\":\"$x\"}").out,
                    "only known when it runs");

    check(daemon, "{'command':'make'}", "");
    cr_assert(!strstr(daemon_sql(daemon, "SELECT details FROM audit WHERE type = 'tool.executed'"), "parts"));
    daemon_stop(daemon);
}

Test(broker_parts, a_long_line_keeps_the_part_that_decided_and_says_what_is_left_out) {
    Daemon *daemon = DAEMON(.policy = PUSHING);
    const Value *held =
        check(daemon, formatted("{'command':'%s git push %s'}", repeated("a;", 100), repeated("é", 500)), "");
    assert_like(member(approval_of(daemon, held), "parts.15"), "{'rules':['push']}");
    assert_like(member(approval_of(daemon, held), "parts.16"), "{'left_out':85}");
    assert_contains(string_at(approval_of(daemon, held), "parts.15.command"), "é…");
    daemon_stop(daemon);
}

Test(broker_parts, no_part_gives_away_what_is_masked_in_the_whole) {
    const char *policies[] = {PUSHING, PUSHING "redact: [command]"};
    for (size_t i = 0; i < COUNT_OF(policies); i++) {
        Daemon *daemon = DAEMON(.policy = policies[i]);
        const Value *held = check(
            daemon,
            "{'command':'env API_TOKEN=hunter2hunter2 git push --password=swordfish99; echo harbour'}", "");
        const char *stored = formatted("%s%s", json_text(approval_of(daemon, held)),
                                       daemon_sql(daemon, "SELECT details FROM audit"));
        cr_assert(!strstr(stored, "hunter2") && !strstr(stored, "swordfish"), "%s", stored);
        cr_assert(!strstr(stored, "harbour") == (i == 1), "%s", stored);
        assert_like(member(approval_of(daemon, held), "parts.1"), "{'rules':['push']}");
        daemon_stop(daemon);
    }
}

Test(broker_parts, an_ignored_argument_is_no_part_of_an_approval) {
    Daemon *daemon = DAEMON(.policy = PUSHING "tools: {sh: {ignore_args: [description]}}");
    const char *id =
        string_at(check(daemon, "{'command':'git push','description':'Push'}", ""), "approval_id");
    assert_like(check(daemon, "{'command':'git push'}", ""), "{'approval_id':'%s'}", id);
    ask(daemon->admin, "approve", "{'id':'%s'}", id);
    const Value *other = check(daemon, "{'command':'git push -f','description':'Other'}",
                               formatted(",'approval_id':'%s'", id));
    assert_like(other, "{'code':'APPROVAL_MISMATCH'}");
    assert_contains(string_at(other, "message"), "It differs in \"command\" from");
    assert_like(check(daemon, "{'command':'git push','description':'Again'}", ""),
                "{'decision':'allow','approval_id':'%s'}", id);
    assert_contains(daemon_sql(daemon, "SELECT args FROM audit WHERE type = 'tool.executed'"), "Again");
    daemon_stop(daemon);
}

Test(broker_parts, a_reworded_retry_is_told_what_differs) {
    Daemon *daemon = DAEMON(.policy = PUSHING);
    const char *id = string_at(check(daemon, "{'command':'git push','description':'Push','timeout':5}", ""),
                               "approval_id");
    assert_contains(
        string_at(check(daemon, "{'command':'git push','description':'Go','timeout':5}", ""), "message"),
        "It differs in \"description\" from the call that a person was asked about.");
    ask(daemon->admin, "approve", "{'id':'%s'}", id);
    assert_contains(string_at(check(daemon, "{'command':'git push','description':'Now'}", ""), "message"),
                    "It differs in \"description\", \"timeout\" from the call that a person has approved.");
    cr_assert(!strstr(string_at(check(daemon, "{'command':'git push x'}", ""), "message"), "differs"));
    daemon_stop(daemon);
}

Test(broker_parts, a_replay_agrees_without_the_files_and_a_large_search_does_not_crowd_out_its_row) {
    Project project = project_new();
    assert_status(program_run((Launch){
                      .argv = STRINGS("sh", "-c", "seq -f a-file-with-a-long-name-%g.js 900 | xargs touch"),
                      .directory = formatted("%s/app", project.folder)}),
                  0);
    for (const char *const *command =
             STRINGS("cat notes", "cat src/*.js", "rm vendor/file", "grep -r x app", "grep -r x .");
         *command; command++)
        callwarden_check(project.client,
                         CALLWARDEN_CALL(.tool = "Bash", .request_id = "r", .cwd = project.folder,
                                         .home = project.home,
                                         .args_json = formatted("{\"command\":\"%s\"}", *command)));
    assert_string(
        daemon_sql(project.daemon, "SELECT decision FROM audit WHERE decision IS NOT NULL ORDER BY id"),
        "escalate\nallow\nescalate\nallow\nescalate");
    assert_like(
        json_parsed(daemon_sql(
            project.daemon, "SELECT details FROM audit WHERE decision IS NOT NULL ORDER BY id DESC LIMIT 1")),
        "{'tiers':['secrets'],'parts':[{'file':'%s/.env'}]}", project.folder);
    assert_status(RUN("rm", "-r", project.folder), 0);
    assert_status(
        daemon_command(project.daemon, "policy", "replay", project.daemon->policy_file, "--exit-code"), 0);
    project_end(&project);
}
