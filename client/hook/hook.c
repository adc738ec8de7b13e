#include "client/hook/hook.h"

#include "client/cli/call.h"
#include "client/common/host_process.h"
#include "client/common/span.h"
#include "client/hook/notes.h"
#include "proto/base/file.h"
#include "proto/cli/terminal.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

enum {
    MAX_INPUT_BYTES = 256 << 20
};

static void block_at_once(int signal_number) {
    Text reason = signal_number == SIGALRM ? TEXT("callwarden: the check took too long\n")
                                           : TEXT("callwarden: the check was interrupted\n");
    ssize_t ignored = write(STDERR_FILENO, reason.data, reason.size);
    (void)ignored;
    _exit(HOOK_BLOCK);
}

/* A host runs the tool if its hook crashes or is late. */
static void block_on_any_signal(Millis wait) {
    static const int FATAL[] = {SIGABRT, SIGALRM, SIGBUS,  SIGFPE,  SIGHUP, SIGILL,
                                SIGINT,  SIGPIPE, SIGQUIT, SIGSEGV, SIGTERM};
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    for (size_t i = 0; i < COUNT_OF(FATAL); i++)
        signal(FATAL[i], block_at_once);
    alarm((unsigned)((wait + HOOK_GRACE_MS) / 1000));
}

Text hook_text(const Hook *hook, const char *key) {
    Text text = text_copy(hook->arena, value_text(span_decode(span_get(hook->input, key), hook->arena)));
    return text.size && strlen(text.data) == text.size ? text : NO_TEXT;
}

/* Gemini CLI gives a call no id, so there it is known by its arguments. */
const char *hook_call_key(const Hook *hook) {
    Text call = text_or(hook_text(hook, "tool_use_id"), span_get(hook->input, "tool_input"));
    return NOTE_KEY(hook->arena, "call", text_of(client_socket(hook->broker)), hook->session,
                    hook_text(hook, "agent_id"), hook_text(hook, "tool_name"), call);
}

const char *hook_last_run_key(const Host *host, Arena *arena) {
    return NOTE_KEY(arena, "last-run", text_of(host->name));
}

static bool is_subagent(const Hook *hook) {
    return hook_text(hook, "agent_id").data;
}

/*
 * The request is the user's turn. It is noted where the input does not always name it: Gemini CLI names none,
 * and Codex gives each subagent its own. Without any, the session is one request.
 */
static Text find_request(const Hook *hook) {
    const Host *host = hook->host;
    char id[CALLWARDEN_ID_SIZE];
    Text turn = host->turn_key ? hook_text(hook, host->turn_key) : NO_TEXT;
    if (host->turn_key && !host->subagents_have_own_turns)
        return text_or(turn, hook->session);
    if (!host->turn_key && hook->event == HOOK_PROMPT)
        turn = text_copy(hook->arena, text_of(callwarden_new_id(id)));

    const char *key = NOTE_KEY(hook->arena, "turn", hook->session);
    Text noted = text_of(note_read(key, 0, hook->arena));
    if (is_subagent(hook) || !turn.data)
        return text_or(noted, text_or(turn, hook->session));
    if (!text_equal(turn, noted) && hook->event != HOOK_AFTER_TOOL)
        note_replace(key, 0, turn.data);
    return turn;
}

static void start_turn(const Hook *hook) {
    char now[TIME_TEXT_SIZE];
    notes_remove_old();
    note_replace(hook_last_run_key(hook->host, hook->arena), 0,
                 timestamp_to_text(clock_millis(CLOCK_REALTIME), now).data);
}

static HookEvent event_named(const Host *host, Text name) {
    HookEvent event = 0;
    while (event < HOOK_EVENT_COUNT && !(name.data && text_is(name, host->events[event])))
        event++;
    return event;
}

static HookStatus answer(Hook *hook) {
    Text name = hook_text(hook, "hook_event_name");
    hook->event = event_named(hook->host, name);
    hook->session = hook_text(hook, "session_id");
    bool is_known = hook->event != HOOK_EVENT_COUNT;
    if (name.data && !is_known && !span_get(hook->input, "tool_name").data)
        return HOOK_SILENT;
    if (!is_known || !hook->session.data) {
        print_error(
            "the input is no tool event of %s: it needs a `hook_event_name` such as %s, and a `session_id`",
            hook->host->title, hook->host->events[HOOK_BEFORE_TOOL]);
        return HOOK_BLOCK;
    }
    /* A subagent's prompt is the model's words, and not the user's. */
    if (hook->event == HOOK_PROMPT && is_subagent(hook))
        return HOOK_SILENT;
    hook->request = find_request(hook);
    if (hook->event == HOOK_PROMPT) {
        start_turn(hook);
        return hook_report_prompt(hook);
    }
    return hook->event == HOOK_BEFORE_TOOL ? hook_check(hook) : hook_report_outcome(hook);
}

int hook_run(const Invocation *invocation) {
    Hook hook = {invocation, host_named(invocation->command->name), invocation->arena};
    hook.wait = option_number(invocation, "wait", host_default_wait(hook.host));
    block_on_any_signal(hook.wait);

    CLEANUP(buffer_deinit) Buffer input = {0};
    if (!file_load_from(STDIN_FILENO, &input, MAX_INPUT_BYTES)) {
        print_error("cannot read the hook's input: %s", strerror(errno));
        return HOOK_BLOCK;
    }
    hook.input = buffer_text(&input);

    CLEANUP(worker_client_release)
    callwarden_client *broker = hook.broker = callwarden_new(
        CALLWARDEN_OPTIONS(.socket = option_text(invocation, "socket"), .dir = invocation->dir));
    pid_t agent = host_process_named(hook.host->name);
    if (agent)
        client_guard_descendants(broker, agent);
    return (int)answer(&hook);
}
