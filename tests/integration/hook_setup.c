/* Installing, removing and examining the hook, in a scratch home. */
#include "proto/base/paths.h"
#include "tests/support/checks.h"

#include <sys/stat.h>
#include <unistd.h>

SUITE(hook_setup);

static const char *home;

static Outcome at_home(const char *const *words) {
    const char *project = formatted("%s/project", home);
    mkdir(project, 0700);
    return program_run((Launch){strings_join(STRINGS("env", "-i", "PATH=/usr/bin:/bin",
                                                     formatted("HOME=%s", home), (CALLWARDEN), "hook"),
                                             words),
                                .directory = project});
}

#define expect(status, ...) assert_status(at_home(STRINGS(__VA_ARGS__)), status)

static const char *settings(const char *name, const char *content) {
    const char *path = formatted("%s/%s", home, name);
    cr_assert(path_make_parents(path));
    return content ? file_write(path, content) : path;
}

Test(hook_setup, installing_and_removing_leaves_every_other_byte) {
    const char *files[] = {
        "{}",
        "{\"model\":\"a\",\"big\":123456789012345678901234567890,\"n\":1.10,\"e\":\"\\u00e9\\/\"}",
        "{\r\n\t\"a\": [1, 2],\r\n\t\"url\": \"https://x/*\"\r\n}\r\n",
        "// mine\n{\n    \"a\": 1 // last, with a \"quote\n}\n",
        "{ /* nothing yet */ }",
        "{\n  // nothing yet\n}\n",
        ("{\n \"hooks\": {\n  \"BeforeTool\": [{\"hooks\": [{\"command\": \"a\"}]}] // mine\n },\n \"z\": "
         "0\n}"),
    };
    home = scratch_directory();
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        const char *path = settings(".gemini/settings.json", files[i]);
        expect(0, "install", "gemini");
        const char *once = file_read(path).data;
        assert_contains(once, "\"timeout\": 570000");
        assert_contains(expect(1, "doctor").out, "Hooked in");
        expect(0, "install", "gemini");
        assert_text(file_read(path), once);
        assert_contains(expect(0, "uninstall", "gemini").out, "Removed");
        assert_text(file_read(path), files[i]);
        assert_contains(expect(0, "uninstall", "gemini").out, "no hooks");
    }
}

Test(hook_setup, a_hook_that_was_added_by_hand_is_replaced_and_its_neighbours_stay) {
    home = scratch_directory();
    const char *path =
        settings(".claude/settings.json", "{\"hooks\":{\"PreToolUse\":[{\"hooks\":[{\"command\":\"callwarden "
                                          "hook claude\"},{\"command\":\"lint\"}]}]}}");
    expect(0, "install", "claude", "--wait", "1h");
    const Value *hooks = member(json_parsed(file_read(path).data), "hooks");
    assert_like(hooks, "{'PreToolUse':[{'hooks':[{'command':'lint'}]},{'hooks':[{'type':'command','timeout':"
                       "3630,'onFailure':'block'}]}],"
                       "'PostToolUse':[{}],'PostToolUseFailure':[{}],'UserPromptSubmit':[{}]}");
    expect(0, "uninstall", "claude");
    assert_text(file_read(path), "{\"hooks\":{\"PreToolUse\":[{\"hooks\":[{\"command\":\"lint\"}]}]}}");
}

Test(hook_setup, a_file_that_cannot_be_read_is_left_alone_and_the_cause_is_named) {
    const char *cases[][2] = {{"{\n\"a\": 1,\n}", "settings.json:3: not valid JSON"},
                              {"// no\n{}", "settings.json:1"},
                              {"[]", "JSON object"},
                              {"{\"a\":1,\"a\":2}", "duplicate"},
                              {"{\"hooks\":[]}", "`hooks` is not"},
                              {"{\"hooks\":{\"PostToolUse\":{}}}", "`hooks.PostToolUse` is not"}};
    home = scratch_directory();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *path = settings(".claude/settings.json", cases[i][0]);
        assert_contains(expect(1, "install", "claude").err, cases[i][1]);
        assert_text(file_read(path), cases[i][0]);
    }
    assert_contains(expect(2, "install", "clod").err, "claude, codex or gemini");
}

Test(hook_setup, a_linked_file_stays_linked_and_keeps_its_mode) {
    home = scratch_directory();
    const char *real = settings("dotfiles/hooks.json", "\xef\xbb\xbf"),
               *link = settings("project/.codex/hooks.json", NULL);
    cr_assert(symlink(real, link) == 0 && chmod(real, 0640) == 0);
    expect(0, "install", "codex", "--project");
    struct stat file;
    cr_assert(lstat(link, &file) == 0 && S_ISLNK(file.st_mode));
    cr_assert(stat(real, &file) == 0 && (file.st_mode & 0777) == 0640);
    assert_like(json_parsed(file_read(real).data), "{'hooks':{'PreToolUse':[{}]}}");
}

Test(hook_setup, the_doctor_passes_only_a_hook_that_really_blocks) {
    Daemon *daemon = DAEMON(.policy = NULL);
    home = scratch_directory();
    assert_contains(expect(1, "doctor").err, "no coding agent is hooked");
    const char *awkward = formatted("%s/it's $a dir", home);
    cr_assert_eq(symlink(daemon->dir, awkward), 0);
    expect(0, "install", "codex", "--dir", awkward);
    assert_contains(expect(0, "doctor").out, "write_stdin");
    assert_like(json_parsed(expect(1, "doctor", "claude", "--json").out),
                "[{'host':'claude','grade':'fail'}]");
    assert_string(daemon_sql(daemon, "SELECT decision FROM audit WHERE session_id = 'doctor'"), "deny");

    const char *faults[][2] = {{"s/|| sh -c/|| true || sh -c/", "would run"},
                               {"s/: 570/: 60/", "`timeout` ends before"},
                               {"s/\"hooks\": \\[/\"matcher\": \"Bash\", &/", "Only tools that match"},
                               {"s/\"type\"/\"async\": true, &/", "async"},
                               {"s/\"PostToolUse\"/\"Other\"/", "PostToolUse is not hooked"},
                               {"s/ || [^\"]*//; s/onFailure/other/", "cannot start"},
                               {"s,bin/callwarden,gone/callwarden,", "Every call is blocked"},
                               {"1s/{/{\"disableAllHooks\": true,/", "turns the hook off"}};
    const char *path = settings(".codex/hooks.json", NULL), *sound = file_read(path).data;
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        assert_status(RUN("sed", "-i", faults[i][0], path), 0);
        assert_contains(expect(1, "doctor").out, faults[i][1]);
        file_write(path, sound);
    }
    daemon_stop(daemon);
    assert_contains(expect(1, "doctor").out, "cannot reach the broker");
}

Test(hook_setup, the_user_unit_names_its_folder_safely_and_replaces_no_other) {
    home = scratch_directory();
    expect(0, "service", "--dir", "/srv/100% $x \"y\"");
    const char *unit = file_read(settings(".config/systemd/user/callwarden.service", NULL)).data;
    assert_contains(unit, "callwarden\" serve --dir \"/srv/100%% $$x \\x22y\\x22\"\n");
    expect(0, "service", "--dir", "/srv/100% $x \"y\"");
    assert_contains(expect(1, "service").err, "exists already");
}

Test(hook_setup, the_command_starts_without_heavy_libraries) {
    const char *libraries = assert_status(RUN("ldd", (CALLWARDEN)), 0).out;
    const char *heavy[] = {"libcurl", "libpq", "libssl", "libsqlite", "libpcre", "libyaml"};
    for (size_t i = 0; i < COUNT_OF(heavy); i++)
        cr_assert_null(strstr(libraries, heavy[i]), "%s", heavy[i]);
}
