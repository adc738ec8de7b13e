/* The command line itself, with no broker. */
#include "tests/support/daemon.h"

SUITE(cli_usage);

static Outcome without_broker(const char *const *arguments) {
    return program_run((Launch){.argv = strings_join(STRINGS(CALLWARDEN), arguments),
                                .env = STRINGS(formatted("CALLWARDEN_DIR=%s", scratch_directory()))});
}

Test(cli_usage, every_listed_command_has_help) {
    const char *help = assert_status(RUN((CALLWARDEN), "--help"), 0).out;
    int commands = 0;
    for (const char *line = help; (line = strstr(line, "\n  ")) && line[3] != '-'; line++, commands++) {
        const char *name = formatted("%.*s", (int)strcspn(line + 3, " "), line + 3);
        assert_contains(assert_status(RUN((CALLWARDEN), name, "--help"), 0).out,
                        formatted("Usage: callwarden %s ", name));
    }
    cr_assert_geq(commands, 20);
    assert_string(RUN((CALLWARDEN), "--version").out, "callwarden " CALLWARDEN_VERSION "\n");
}

Test(cli_usage, a_mistake_is_named_before_anything_is_asked) {
    static const struct {
        const char *cause, *words[8];
    } CASES[] = {
        {"expected a command", {NULL}},
        {"unknown command 'chek'", {"chek"}},
        {"unknown command '\\u001b[2J'", {"\033[2J"}},
        {"expected callwarden check TOOL", {"check"}},
        {"unexpected argument 'b'", {"check", "a", "b"}},
        {"unknown option '--limit'", {"check", "t", "--limit", "1"}},
        {"--request needs a value", {"check", "t", "--request"}},
        {"--request is empty", {"check", "t", "--request", ""}},
        {"--max-calls is given twice", {"check", "t", "--max-calls=1", "--max-calls=9"}},
        {"--max-calls must be a whole number", {"check", "t", "--max-calls", "-1"}},
        {"--max-calls must be a whole number", {"check", "t", "--max-calls", "99999999999999999999"}},
        {"--wait must be a duration", {"check", "t", "--wait", "5"}},
        {"--dry-run takes no value", {"check", "t", "--dry-run=no"}},
        {"no empty item", {"check", "t", "--deny", "a,,b"}},
        {"--args: not valid JSON", {"check", "t", "--args", "{a:1}"}},
        {"--since must be", {"audit", "--since", "2026-02-31"}},
        {"either --request or --session", {"grant"}},
        {"give one of", {"pause", "--all", "--tool", "t"}},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Outcome outcome = assert_status(without_broker(CASES[i].words), 2);
        assert_contains(outcome.err, CASES[i].cause);
        assert_string(outcome.out, "");
    }
}

Test(cli_usage, without_a_broker_nothing_is_allowed_and_nothing_runs) {
    assert_contains(assert_status(without_broker(STRINGS("check", "t")), 4).err, "callwarden serve");
    assert_status(without_broker(STRINGS("check", "--", "--help")), 4);
    assert_string(assert_status(without_broker(STRINGS("approvals", "--json")), 4).out, "");
    assert_status(without_broker(STRINGS("audit", "--follow")), 4);
    assert_string(assert_status(without_broker(STRINGS("run", "t", "--", "echo", "ran")), 125).out, "");
    assert_contains(assert_status(without_broker(STRINGS("run", "t", "echo")), 125).err, "TOOL -- COMMAND");
}

Test(cli_usage, init_writes_a_policy_that_holds_with_its_comments_in_force_and_replaces_none) {
    const char *dir = formatted("%s/new/state", scratch_directory()),
               *path = formatted("%s/policy.yaml", dir);
    assert_contains(assert_status(RUN((CALLWARDEN), "--dir", dir, "init"), 0).out, path);
    assert_status(RUN((CALLWARDEN), "--dir", dir, "policy", "check", path), 0);
    const char *whole = RUN("sed", "-E", "/^# ([a-z]+:|  [-a-z]+:|  - |    )/s/^# //", path).out;
    assert_contains(whole, "    window: 5m\n  - name: daily-spend\n    when:");
    assert_status(RUN((CALLWARDEN), "policy", "check", file_write(path, whole)), 0);
    assert_contains(assert_status(RUN((CALLWARDEN), "init", path), 1).err, "exists already");
    assert_text(file_read(path), whole);
}

Test(cli_usage, output_that_cannot_be_written_is_a_failure) {
    assert_contains(assert_status(RUN("sh", "-c", CALLWARDEN " --version >/dev/full"), 4).err,
                    "cannot write");
}
