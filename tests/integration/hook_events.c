/* The hook, on inputs written from Claude Code's documentation. tests/integration/agents runs the other
 * hosts. */
#include "tests/support/checks.h"

#include <signal.h>

SUITE(hook_events);

#define POLICY "{deny: [WebFetch], require_approval: [Write]}"
#define BEFORE "'hook_event_name':'PreToolUse','session_id':'s','cwd':'/srv',"
#define AFTER "'hook_event_name':'PostToolUse','session_id':'s','cwd':'/srv',"
#define LS "'tool_name':'Bash','tool_input':{'command':'ls'}"
#define MAIL BEFORE "'prompt_id':'2','tool_name':'mail','tool_input':{'to':'%c@x.test'}"
#define WRITE "'tool_name':'Write','tool_input':{'file_path':'/srv/a','content':''}"

static Launch launch_of(const Daemon *daemon, const char *host, const char *wait, const char *members) {
    char *input = (char *)formatted("{%s}", members);
    for (char *quote = input; (quote = strchr(quote, '\''));)
        *quote = '"';
    return (Launch){
        strings_join(STRINGS((CALLWARDEN), "hook", host, "--dir", daemon->dir, "--wait", wait), NULL),
        strings_join(STRINGS("XDG_STATE_HOME", formatted("HOME=%s", daemon->dir)), NULL), .input = input};
}

#define hook(...) program_run(launch_of(daemon, "claude", "0s", formatted(__VA_ARGS__)))
#define gemini(...) program_run(launch_of(daemon, "gemini", "0s", formatted(__VA_ARGS__)))

static void assert_silent(Outcome outcome) {
    assert_string(outcome.err, "");
    assert_string(assert_status(outcome, 0).out, "");
}

static void assert_blocked(Outcome outcome, const char *cause) {
    assert_contains(assert_status(outcome, 2).err, cause);
    cr_assert(!*outcome.out && !strstr(outcome.err, "callwarden approve"));
}

static const char *pending_id(const Daemon *daemon) {
    return daemon_sql(daemon, "SELECT id FROM approvals WHERE status = 'pending'");
}

Test(hook_events, an_allow_is_silence_and_each_outcome_finds_its_call) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    assert_silent(hook(BEFORE "'prompt_id':'p','tool_use_id':'a'," LS));
    assert_silent(hook(BEFORE "'prompt_id':'p','tool_use_id':'b'," LS));
    assert_silent(hook(AFTER "'tool_use_id':'b'," LS ",'tool_response':{'stdout':'half \\ud83d'}"));
    assert_silent(hook("'hook_event_name':'PostToolUseFailure','session_id':'s','tool_use_id':'a'," LS
                       ",'error':'Exit code 2'"));
    assert_silent(hook(AFTER "'tool_use_id':'b'," LS ",'tool_response':{}"));
    assert_blocked(hook(BEFORE "'prompt_id':'p','tool_use_id':'c','tool_name':'WebFetch','tool_input':{}"),
                   "TOOL_DENIED");
    assert_string(
        daemon_sql(
            daemon,
            "SELECT type, call_id, session_id, agent_id FROM audit WHERE request_id = 'p' ORDER BY id"),
        "tool.executed|a|s|claude\ntool.executed|b|s|claude\ntool.completed|b|s|claude\ntool.failed|a|s|"
        "claude\ntool.blocked|c|s|claude");
    assert_contains(daemon_sql(daemon, "SELECT details FROM audit WHERE type = 'tool.failed'"),
                    "Exit code 2");
    daemon_stop(daemon);
}

Test(hook_events, parallel_subagents_share_the_limits_of_their_turn) {
    Daemon *daemon = DAEMON(.policy = "max_calls_per_request: 3");
    Program hooks[8];
    int allowed = 0;
    for (size_t i = 0; i < COUNT_OF(hooks); i++)
        hooks[i] = program_start(launch_of(daemon, "claude", "0s",
                                           formatted(BEFORE "'prompt_id':'p','agent_id':'sub%zu'," LS, i)));
    for (size_t i = 0; i < COUNT_OF(hooks); i++)
        allowed += program_wait(&hooks[i]).status == 0;
    cr_assert_eq(allowed, 3);
    assert_silent(hook(BEFORE "'prompt_id':'next'," LS));
    daemon_stop(daemon);
}

Test(hook_events, gemini_starts_a_turn_at_each_prompt_and_knows_a_call_by_its_arguments) {
    Daemon *daemon = DAEMON(.policy = "max_calls_per_request: 2");
    for (int turn = 0; turn < 2; turn++) {
        assert_silent(gemini("'hook_event_name':'BeforeAgent','session_id':'s','prompt':'go'"));
        for (int call = 0; call < 3; call++)
            assert_status(gemini("'hook_event_name':'BeforeTool','session_id':'s'," LS), call < 2 ? 0 : 2);
        for (int call = 0; call < 2; call++)
            assert_silent(gemini("'hook_event_name':'AfterTool','session_id':'s','tool_response':{}," LS));
    }
    assert_string(
        daemon_sql(daemon, "SELECT count(DISTINCT request_id), count(DISTINCT parent_id) FROM audit"), "2|4");
    daemon_stop(daemon);
}

Test(hook_events, a_held_call_waits_for_its_answer_or_its_time) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    assert_blocked(program_run(launch_of(daemon, "claude", "50ms", BEFORE WRITE)), "APPROVAL_REQUIRED");
    Program waiting = program_start(launch_of(daemon, "claude", "1m", BEFORE WRITE));
    eventually(daemon_sql_integer(daemon, "SELECT count(*) FROM audit WHERE decision = 'escalate'") == 2);
    approve(daemon, pending_id(daemon));
    assert_silent(program_wait(&waiting));

    waiting = program_start(launch_of(daemon, "claude", "1m", BEFORE WRITE));
    eventually(*pending_id(daemon));
    ask(daemon->admin, "reject", "{'id':'%s','note':'use b'}", pending_id(daemon));
    assert_blocked(program_wait(&waiting), "use b");
    daemon_stop(daemon);
}

Test(hook_events, an_approval_from_an_earlier_turn_is_found_and_spent_once) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    assert_blocked(hook(BEFORE "'prompt_id':'1'," WRITE), "APPROVAL_REQUIRED");
    assert_blocked(hook(BEFORE "'prompt_id':'2'," WRITE), "APPROVAL_REQUIRED");
    cr_assert_eq(daemon_sql_integer(daemon, "SELECT count(*) FROM approvals"), 1);
    approve(daemon, pending_id(daemon));
    assert_silent(hook(BEFORE "'prompt_id':'3'," LS));
    assert_blocked(hook(BEFORE "'prompt_id':'3','tool_name':'Write','tool_input':{'file_path':'/srv/b'}"),
                   "APPROVAL_REQUIRED");
    assert_silent(hook(BEFORE "'prompt_id':'3'," WRITE));
    assert_blocked(hook(BEFORE "'prompt_id':'3'," WRITE), "APPROVAL_REQUIRED");
    assert_string(
        daemon_sql(daemon, "SELECT tool, request_id FROM audit WHERE decision = 'allow' ORDER BY id"),
        "Bash|3\nWrite|1");
    daemon_stop(daemon);
}

Test(hook_events, any_failure_blocks) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    const char *broken[] = {
        "",
        "'hook_event_name':7",
        "'hook_event_name':'PreToolUse'," LS,
        BEFORE "'tool_name':'Bash'",
        BEFORE "'tool_input':{}",
        BEFORE LS ",",
        BEFORE "'tool_name':'WebFetch'," LS,
        BEFORE "'tool_name':'Bash\\u0000x','tool_input':{}",
        BEFORE "'tool_name':'Bash','tool_input':'\\ud83d'",
        BEFORE "'tool_name':'Bash','tool_input':'\xff'",
        "'hook_event_name':'BeforeTool','session_id':'s'," LS,
        formatted(BEFORE "'tool_name':'Bash','tool_input':%s%s", repeated("[", 99), repeated("]", 99))};
    for (size_t i = 0; i < COUNT_OF(broken); i++)
        assert_blocked(hook("%s", broken[i]), "callwarden: ");
    assert_silent(hook("'hook_event_name':'Stop','session_id':'s'"));
    assert_blocked(program_run(launch_of(daemon, "claude", "soon", BEFORE LS)), "--wait");
    assert_blocked(program_run(launch_of(daemon, "clod", "0s", BEFORE LS)), "callwarden: ");

    Launch homeless = launch_of(daemon, "claude", "0s", BEFORE LS);
    homeless.env = STRINGS("XDG_STATE_HOME=/dev/null");
    assert_blocked(program_run(homeless), "cannot write");

    Program waiting = program_start(launch_of(daemon, "claude", "1m", BEFORE WRITE));
    eventually(*pending_id(daemon));
    assert_blocked(program_end(&waiting, SIGSEGV), "interrupted");
    daemon_stop(daemon);
    assert_blocked(hook(BEFORE LS), "UNAVAILABLE");
    assert_status(hook("'hook_event_name':'UserPromptSubmit','session_id':'s','prompt':'hello'"), 1);
}

Test(hook_events, a_host_that_never_ends_its_input_is_answered_before_its_deadline) {
    Launch launch = launch_of(daemon_new((DaemonOptions){0}), "claude", "0s", "");
    launch.interactive = true;
    Program stalled = program_start(launch);
    eventually(program_has_ended(&stalled));
    assert_blocked(program_wait(&stalled), "too long");
}

Test(hook_events, words_and_results_are_reported_only_for_the_sources_that_the_policy_names) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    const char *prompt =
        "'hook_event_name':'UserPromptSubmit','session_id':'s','prompt_id':'1','prompt':'Ask a@x.test'";
    assert_silent(hook("%s", prompt));
    daemon_reload(daemon,
                  "rules: [{name: new, when: {args: {to: {not_from: [user, 'tool:find']}}}, then: deny}]");
    assert_blocked(hook(MAIL, 'a'), "callwarden: ");
    assert_silent(hook("%s", prompt));
    const char *calls[][2] = {{"find", "b@x.test, not c@x.test"}, {"Read", "d@x.test"}};
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        const char *call = formatted(
            "'prompt_id':'1','tool_use_id':'u','tool_name':'%s','tool_input':{'q':'c@x.test'}", calls[i][0]);
        assert_silent(hook(BEFORE "%s", call));
        assert_silent(hook(AFTER "%s,'tool_response':[{'type':'text','text':'%s'}]", call, calls[i][1]));
    }
    for (int name = 'a'; name <= 'd'; name++)
        assert_status(hook(MAIL, name), name <= 'b' ? 0 : 2);
    cr_assert_eq(daemon_sql_integer(daemon, "SELECT count(*) FROM audit WHERE type = 'value.observed'"), 2);
    daemon_stop(daemon);
}

Test(hook_events, what_an_agent_starts_cannot_approve_but_a_person_who_tries_the_hook_can) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    Launch launch = launch_of(daemon, "claude", "0s", BEFORE WRITE);
    const char *asking =
        formatted("echo '%s' | sh -c '%s hook claude --wait 0s || exit 2'", launch.input, CALLWARDEN);
    const char *approving =
        formatted("%s approve $(%s approvals | grep -o 'ap_[0-9a-f]*')", CALLWARDEN, CALLWARDEN);
    launch.env = strings_join(launch.env, daemon_environment(daemon));

    launch.argv = STRINGS("sh", "-c", formatted("%s; (setsid %s &) | cat", asking, approving));
    assert_contains(program_run(launch).err, "descends from a guarded");
    launch.argv = STRINGS("sh");
    launch.input = formatted("%s\n%s\n", asking, approving);
    assert_contains(program_run(launch).out, "approved: ");
    daemon_stop(daemon);
}

Test(hook_events, a_script_that_passes_the_input_on_is_not_taken_for_the_agent) {
    Daemon *daemon = DAEMON(.policy = POLICY);
    Launch launch = launch_of(daemon, "claude", "0s", BEFORE WRITE);
    const char *folder = scratch_directory(), *agent = formatted("%s/claude", folder);
    file_write(formatted("%s/wrapper", folder),
               formatted("input=$(cat); echo \"$input\" | %s hook claude --wait 0s", CALLWARDEN));
    file_write(agent, formatted("echo '%s' | sh %s/wrapper; %s reload", launch.input, folder, CALLWARDEN));
    launch.env = strings_join(launch.env, daemon_environment(daemon));
    launch.argv = STRINGS("sh", agent);
    assert_contains(program_run(launch).err, "descends from a guarded");
    daemon_stop(daemon);
}
