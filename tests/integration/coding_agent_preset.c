/* `init --preset coding-agent`, on a real folder with links and secrets. The commands are judged, never run.
 */
#include "tests/integration/coding_agent.h"

SUITE(coding_agent_preset);

/* The next command of a table, or NULL. A line such as [secrets] names the rule for those after it. */
static const char *next_command(char **table, const char **rule) {
    for (char *line; (line = strsep(table, "\n"));) {
        if (line[0] == '[' && line[1] >= 'a') {
            *rule = formatted("%.*s", (int)strlen(line) - 2, line + 1);
        } else if (*line && *line != '#') {
            const char *command = line;
            while (*table && **table == '>' && !text_starts_with(text_of(*table), TEXT("> .")))
                command = formatted("%s\n%s", command, strsep(table, "\n") + 1);
            return command;
        }
    }
    return NULL;
}

static char *table_named(const char *name) {
    return (char *)file_read(formatted(SOURCE_DIR "/tests/integration/commands/%s.txt", name)).data;
}

static bool is_held_by(const Value *result, const char *rule) {
    return strcmp(string_at(result, "decision"), "escalate") == 0 &&
           strstr(json_text(member(result, "explain.rules")), formatted("\"%s\"", rule));
}

Test(coding_agent_preset, everyday_work_asks_nobody) {
    Project project = project_new();
    char *table = table_named("everyday");
    size_t count = 0;
    for (const char *command, *rule; (command = next_command(&table, &rule)); count++) {
        const Value *result = project_run(&project, command);
        cr_expect(!member(result, "code"), "%s: %s", command, json_text(member(result, "explain.parts")));
    }
    cr_assert(count > 150);
    project_end(&project);
}

Test(coding_agent_preset, the_rest_waits_for_a_person) {
    Project project = project_new();
    char *table = table_named("held");
    size_t count = 0;
    for (const char *command, *rule = ""; (command = next_command(&table, &rule)); count++) {
        const Value *result = project_run(&project, command);
        cr_expect(is_held_by(result, rule), "%s is not held by %s: %s", command, rule,
                  json_text(member(result, "explain.parts")));
    }
    cr_assert(count > 200);
    cr_expect(
        is_held_by(project_run(&project, formatted("echo > %s", project.daemon->policy_file)), "the-guards"));
    cr_expect(is_held_by(project_run(&project, formatted("rm %s/*", project.daemon->dir)), "the-guards"));
    project_end(&project);
}

Test(coding_agent_preset, the_file_tools_of_all_three_hosts_meet_the_same_rules) {
    static const struct {
        const char *tool, *args, *rule;
    } CASES[] = {
        {"Read", "{'file_path':'src/a.js'}"},
        {"Read", "{'file_path':'/etc/os-release'}"},
        {"Read", "{'file_path':'notes'}", "secrets"},
        {"Read", "{'file_path':'~/.ssh/id_rsa'}", "secrets"},
        {"Read", "{'file_path':'src/a.js','File_Path':'.env'}", "secrets"},
        {"Grep", "{'pattern':'x'}"},
        {"Grep", "{'pattern':'x','path':'..'}", "secrets"},
        {"Grep", "{'pattern':'x','glob':'.env*'}", "secrets-by-glob"},
        {"Glob", "{'pattern':'**/*.js'}"},
        {"TodoWrite", "{'todos':[]}"},
        {"Write", "{'file_path':'src/new/d.js','content':'git push'}"},
        {"Write", "{'file_path':'~/.claude/plans/a.md'}"},
        {"Write", "{'file_path':'vendor/x'}", "outside-the-project"},
        {"Write", "{'content':'no path'}", "outside-the-project"},
        {"Edit", "{'file_path':'.claude/settings.json'}", "the-guards"},
        {"NotebookEdit", "{'notebook_path':'../a.ipynb'}", "outside-the-project"},
        {"apply_patch",
         "{'command':'*** Begin Patch\\n*** Update File: src/a.js\\n+*** Add File: ../x\\n*** End Patch'}"},
        {"apply_patch", "{'command':'*** Update File: src/a.js\\n*** Move to: ../a.js'}",
         "outside-the-project"},
        {"apply_patch", "{'command':'*** Add File: a\\r\\n  *** Delete File: .env\\r\\n'}", "secrets"},
        {"apply_patch", "{'command':'*** Add File: .mcp.json\\u00a0'}", "the-guards"},
        {"apply_patch", "{'command':'--- a/x\\n+++ b/x'}", "outside-the-project"},
        {"run_shell_command", "{'command':'rm ../a.js','dir_path':'src'}"},
        {"run_shell_command", "{'command':'rm file','dir_path':'../other'}", "outside-the-project"},
        {"run_shell_command", "{'command':'rm file','dir_path':'vendor'}", "outside-the-project"},
        {"run_shell_command", "{'command':'rm file','dir_path':5}", "outside-the-project"},
        {"read_file", "{'file_path':' .env '}", "secrets"},
        {"read_many_files", "{'include':['README.md','.env']}", "secrets"},
        {"read_many_files", "{'include':['**/*']}", "secrets"},
        {"read_many_files", "{'include':['deploy/**/.e*']}", "secrets"},
        {"read_many_files", "{'include':['**/*.{js,ts}','*.md']}"},
        {"grep_search", "{'pattern':'x','include':'.e*'}", "secrets-by-include"},
        {"Grep", "{'pattern':'x','glob':'.e*'}", "secrets-by-glob"},
        {"Grep", "{'pattern':'x','glob':'*.ex'}"},
        {"Read", "{'file_path':'app/[id]/{a}.js'}"},
        {"replace", "{'file_path':'src/a.js'}"},
        {"write_file", "{'file_path':'.gemini/settings.json'}", "the-guards"},
    };
    Project project = project_new();
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const Value *result = project_ask(&project, CASES[i].tool, CASES[i].args);
        cr_expect(CASES[i].rule ? is_held_by(result, CASES[i].rule) : !member(result, "code"), "%s %s: %s",
                  CASES[i].tool, CASES[i].args, json_text(member(result, "explain.parts")));
    }
    project_end(&project);
}

Test(coding_agent_preset, a_file_named_like_an_option_or_with_a_space_is_not_taken_for_a_plain_one) {
    Project project = project_new();
    cr_assert(!member(project_run(&project, "cd src && sort *.js; find . -name '*.js' | xargs rm"), "code"));
    file_write(formatted("%s/src/-o.js", project.folder), "");
    file_write(formatted("%s/app/a b.js", project.folder), "");
    cr_expect(is_held_by(project_run(&project, "cd src && sort *.js"), "outside-the-project"));
    cr_expect(is_held_by(project_run(&project, "find app -name '*.js' | xargs rm"), "outside-the-project"));
    cr_expect(!member(project_run(&project, "find app -name '*.js' -print0 | xargs -0 rm"), "code"));
    project_end(&project);
}

Test(coding_agent_preset, a_search_meets_a_secret_however_large_the_folder) {
    Project project = project_new();
    const char *layout =
        "cd src && mkdir -p $(seq -f 'f%g/a/b' 300) && cd f7 && touch $(seq -f '%g.js' 5000)";
    assert_status(program_run((Launch){.argv = STRINGS("sh", "-c", layout), .directory = project.folder}), 0);
    cr_expect(
        !member(project_run(&project, "grep -r x src; grep -R x src; find src -name '*.o' -delete"), "code"));
    assert_status(
        RUN("ln", "-s", formatted("%s/.env", project.folder), formatted("%s/src/f9/a/b/c", project.folder)),
        0);
    cr_expect(is_held_by(project_run(&project, "grep -R x src"), "secrets"));
    file_write(formatted("%s/src/f299/a/b/.ENV.local", project.folder), "");
    cr_expect(is_held_by(project_run(&project, "grep -r x src"), "secrets"));
    cr_expect(!member(
        project_run(&project, "rg x; grep -r x . --include='*.js'; grep -r x src --exclude-dir=b"), "code"));
    project_end(&project);
}

Test(coding_agent_preset, it_is_written_for_any_folder_that_a_policy_can_name) {
    const char *top = scratch_directory(), *odd = formatted("%s/it's \"#1\": é, [x]", top),
               *starred = formatted("%s/a*", top);
    assert_status(RUN("mkdir", odd, starred), 0);
    Launch launch = {.argv = STRINGS(COMMAND, "init", "--preset", "coding-agent", "../policy.yaml"),
                     .directory = starred};
    assert_contains(assert_status(program_run(launch), 1).err, "a policy cannot name");
    launch.directory = odd;
    const char *hints = assert_status(program_run(launch), 0).out;
    assert_contains(hints, "serve --policy ../policy.yaml");
    assert_contains(hints, "hook install --project");
    assert_contains(assert_status(program_run(launch), 1).err, "Move it away");
    const char *policy = formatted("%s/policy.yaml", top);
    assert_status(RUN(COMMAND, "policy", "check", "--strict", policy), 0);
    assert_contains(file_read(policy).data, "\\\"#1\\\": é, [x]/.git\"");
    assert_contains(file_read(policy).data, policy);
    cr_assert(!strstr(file_read(policy).data, "/srv/project"));
    assert_contains(assert_status(RUN(COMMAND, "init", "--preset", "coder"), 2).err, "coding-agent");
}

Test(coding_agent_preset, the_examples_in_the_manual_hold) {
    Project project = project_new();
    const char *page = file_read(SOURCE_DIR "/docs/shell.md").data;
    const char *shown = strstr(page_next_block(&page, "text"), "PART");
    Launch launch = {.argv = STRINGS(COMMAND, "check", "Bash", "--dry-run", "--args",
                                     "{\"command\": \"npm test && cat notes | git push\"}"),
                     .env = daemon_environment(project.daemon),
                     .directory = project.folder};
    const char *place = strstr(shown, "/srv/project");
    assert_contains(program_run(launch).out, formatted("%.*s%s%s", (int)(place - shown), shown,
                                                       project.folder, place + strlen("/srv/project")));

    daemon_reload(project.daemon, page_next_block(&page, "yaml"));
    assert_like(project_ask(&project, "shell", "{'command':'cd app && npm test'}"), "{'decision':'allow'}");
    assert_like(project_ask(&project, "shell", "{'command':'rm x -f -r'}"), "{'rule':'no-force'}");
    daemon_reload(project.daemon, page_next_block(&page, "yaml"));
    assert_like(project_ask(&project, "shell", "{'command':'cat ../.e*','workdir':'src'}"),
                "{'rule':'secrets'}");
    assert_like(project_ask(&project, "save", "{'path':'/etc/x'}"), "{'rule':'project-only'}");
    assert_like(project_ask(&project, "shell", "{'command':'cat .env.example'}"), "{'decision':'allow'}");
    project_end(&project);
}
