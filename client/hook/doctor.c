/* Runs the command in a host's settings as that host would, on a call that every policy denies. */
#include "client/common/span.h"
#include "client/hook/hook.h"
#include "client/hook/notes.h"
#include "client/hook/settings.h"
#include "client/hook/setup.h"
#include "proto/base/file.h"
#include "proto/cli/terminal.h"
#include "proto/wire/pack.h"

#include <stdlib.h>
#include <sys/wait.h>

/* No policy can allow a tool with a space in its name. */
#define DENIED_CALL                                                                                          \
    "{\"hook_event_name\":\"%s\",\"session_id\":\"doctor\",\"tool_name\":\"hook doctor\",\"tool_input\":{}}"
#define DENIED_CODE "TOOL_NAME_INVALID"

typedef enum Grade {
    GRADE_OK,
    GRADE_NOTE,
    GRADE_FAIL,
} Grade;

typedef struct Doctor {
    const Invocation *invocation;
    Arena *arena;
    const Host *host;
    bool has_failed;
    Group findings; /* for --json */
} Doctor;

static void report(Doctor *doctor, Grade grade, Text finding) {
    static const char *const WORDS[] = {"ok", "note", "FAIL"};
    static const Colour COLOURS[] = {COLOUR_GREEN, COLOUR_NONE, COLOUR_RED};
    doctor->has_failed |= grade == GRADE_FAIL;
    if (!doctor->invocation->json)
        print_coloured(COLOURS[grade], "%-6s  %-4s  %.*s", doctor->host->name, WORDS[grade],
                       TEXT_ARGS(finding));
    Group row = group_begin_map(group_item(&doctor->findings));
    group_string(&row, "host", doctor->host->name);
    group_text(&row, "grade", text_lower(doctor->arena, text_of(WORDS[grade])));
    group_text(&row, "finding", finding);
    group_end(&row);
}

#define REPORT(doctor, grade, ...) report(doctor, grade, text_format((doctor)->arena, __VA_ARGS__))

/* Whether the host would block the call. `said` gets the hook's standard error. */
static bool blocks(const char *command, const char *input, Buffer *said) {
    setenv("CALLWARDEN_PROBE_COMMAND", command, true);
    setenv("CALLWARDEN_PROBE_INPUT", input, true);
    /* NOLINTNEXTLINE(cert-env33-c): a host runs the command through a shell, too */
    FILE *output = popen(
        "printf %s \"$CALLWARDEN_PROBE_INPUT\" | sh -c \"$CALLWARDEN_PROBE_COMMAND\" 2>&1 >/dev/null", "re");
    if (!output)
        return false;
    file_load_from(fileno(output), said, 1 << 16);
    int status = pclose(output);
    return WIFEXITED(status) && WEXITSTATUS(status) == HOOK_BLOCK && said->size;
}

static void try_denied_call(Doctor *doctor, const char *command) {
    CLEANUP(buffer_deinit) Buffer said = {0};
    bool is_blocked = blocks(
        command, text_format(doctor->arena, DENIED_CALL, doctor->host->events[HOOK_BEFORE_TOOL]).data, &said);
    const char *reason = buffer_string(&said);
    Text first_line = {reason, strcspn(reason, "\n")};
    if (!is_blocked)
        REPORT(doctor, GRADE_FAIL, "A call that must be denied would run. %.*s", TEXT_ARGS(first_line));
    else if (strstr(reason, DENIED_CODE))
        REPORT(doctor, GRADE_OK, "The broker denied a test call, and the hook blocked it");
    else
        REPORT(doctor, GRADE_FAIL, "Every call is blocked, whatever the policy says: %.*s",
               TEXT_ARGS(first_line));
}

static Millis wait_in(const char *command, const Host *host) {
    Millis wait = host_default_wait(host);
    const char *option = strstr(command, " --wait");
    if (option) {
        option += strlen(" --wait");
        option += strspn(option, " ='\"");
        duration_from_text((Text){option, strcspn(option, " '\"")}, &wait);
    }
    return wait;
}

static void examine_handler(Doctor *doctor, const Handler *handler) {
    const Host *host = doctor->host;
    Arena *arena = doctor->arena;
    const Value *settings = span_decode(handler->json, arena), *timeout = value_get(settings, "timeout");
    const char *command =
        text_copy(arena, text_or(value_text(value_get(settings, "command")), TEXT(""))).data;
    Text matcher = value_text(span_decode(span_get(handler->group, "matcher"), arena));
    if (matcher.size && !text_is(matcher, "*") && !text_is(matcher, ".*"))
        REPORT(doctor, GRADE_FAIL, "Only tools that match `%.*s` are checked", TEXT_ARGS(matcher));
    if (value_is_true(value_get(settings, "async")))
        REPORT(doctor, GRADE_FAIL, "The hook is `async`, so the tool does not wait for it");
    double patience = value_is_number(timeout) ? value_number(timeout) * (double)host->timeout_unit
                                               : (double)host->default_timeout;
    if (patience <= (double)(wait_in(command, host) + HOOK_GRACE_MS))
        REPORT(doctor, GRADE_FAIL,
               "Its `timeout` ends before its --wait does, and the held call may then run");
    if (!strstr(command, "||") && !text_is(value_text(value_get(settings, "onFailure")), "block"))
        REPORT(doctor, GRADE_FAIL, "If the hook cannot start, the tool runs. `hook install` mends that");
    try_denied_call(doctor, command);
}

static bool turns_hooks_off(Text root) {
    Text config = span_get(root, "hooksConfig");
    bool lists_ours = false;
    for (SpanWalk name = span_items(span_get(config, "disabled")); span_next(&name);)
        lists_ours |= memmem(name.value.data, name.value.size, "callwarden", strlen("callwarden")) != NULL;
    return lists_ours || text_is(span_get(root, "disableAllHooks"), "true") ||
           text_is(span_get(config, "enabled"), "false");
}

/* Returns whether our hook is in it. */
static bool examine_file(Doctor *doctor, const char *path) {
    const Host *host = doctor->host;
    CLEANUP(json_file_deinit) JsonFile file;
    Fault fault;
    Handler handler, other;
    if (!json_file_read(&file, path, host->allows_comments, &fault)) {
        REPORT(doctor, GRADE_FAIL, "%s", fault.message);
        return false;
    }
    if (turns_hooks_off(json_file_root(&file)))
        REPORT(doctor, GRADE_FAIL, "%s turns the hook off", path);
    if (!settings_find(&file, host, HOOK_BEFORE_TOOL, &handler, doctor->arena))
        return false;
    REPORT(doctor, GRADE_OK, "Hooked in %s", path);
    for (HookEvent event = 0; event < HOOK_EVENT_COUNT && host->events[event]; event++)
        if (!settings_find(&file, host, event, &other, doctor->arena))
            REPORT(doctor, GRADE_FAIL, "%s is not hooked, so the record has gaps. `hook install` mends that",
                   host->events[event]);
    examine_handler(doctor, &handler);
    return true;
}

enum {
    MAX_FILES = 3
};

static size_t list_files(const Host *host, const char *paths[static MAX_FILES], Arena *arena) {
    const char *candidates[MAX_FILES] = {settings_path(host, false, arena), settings_path(host, true, arena),
                                         text_format(arena, "%s/%s", host->folder, host->user_file).data};
    size_t count = 0;
    for (size_t i = 0; i < MAX_FILES; i++) {
        CLEANUP(memory_release) char *real = realpath(candidates[i], NULL);
        bool is_new = real;
        for (size_t known = 0; is_new && known < count; known++)
            is_new = strcmp(paths[known], real) != 0;
        if (is_new)
            paths[count++] = text_copy(arena, text_of(real)).data;
    }
    return count;
}

static bool mentions_us(const char *const *paths, size_t count) {
    CLEANUP(buffer_deinit) Buffer all = {0};
    for (size_t i = 0; i < count; i++)
        file_load(paths[i], &all, 16 << 20);
    return strstr(buffer_string(&all), "callwarden") && strstr(buffer_string(&all), " hook ");
}

/* Returns false if it has passed over a host that nobody asked about or hooked. */
static bool examine_host(Doctor *doctor, bool is_named) {
    const Host *host = doctor->host;
    const char *paths[MAX_FILES];
    size_t count = list_files(host, paths, doctor->arena), hooked = 0;
    if (!is_named && !mentions_us(paths, count))
        return false;
    for (size_t i = 0; i < count; i++)
        hooked += examine_file(doctor, paths[i]);
    if (!hooked) {
        REPORT(doctor, GRADE_FAIL, "%s is not hooked. Run: callwarden hook install %s", host->title,
               host->name);
        return true;
    }
    if (hooked > 1)
        REPORT(doctor, GRADE_NOTE, "It is hooked more than once, so a call may be counted twice");
    const char *last_run = note_read(hook_last_run_key(host, doctor->arena), 0, doctor->arena);
    if (last_run)
        REPORT(doctor, GRADE_OK, "%s last ran the hook for a prompt at %s", host->title, last_run);
    else
        REPORT(doctor, GRADE_NOTE, "%s has not run the hook lately. %s", host->title, host->next_step);
    for (const char *const *gap = host->gaps; *gap; gap++)
        REPORT(doctor, GRADE_NOTE, "Past hooks: %s", *gap);
    return true;
}

int hook_doctor(const Invocation *invocation) {
    const Host *named = invocation->operand_count ? host_operand(invocation) : NULL;
    if (invocation->operand_count && !named)
        return EXIT_USAGE;
    CLEANUP(buffer_deinit) Buffer packed = {0};
    Doctor doctor = {invocation, invocation->arena, .findings = group_begin_array(&packed)};
    bool found_any = false;
    for (doctor.host = HOSTS; doctor.host < HOSTS + HOST_COUNT; doctor.host++)
        if (!named || named == doctor.host)
            found_any |= examine_host(&doctor, named);
    group_end(&doctor.findings);
    Value findings;
    if (invocation->json && value_decode(buffer_text(&packed), invocation->arena, &findings))
        print_json(&findings);
    if (!found_any)
        print_error("no coding agent is hooked. Run: callwarden hook install HOST");
    return found_any && !doctor.has_failed ? EXIT_DONE : EXIT_DENIED;
}
