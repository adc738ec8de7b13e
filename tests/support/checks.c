#include "tests/support/checks.h"

#include <sys/wait.h>
#include <unistd.h>

Value *call_params(const char *format, ...) {
    va_list values;
    va_start(values, format);
    const char *members = formatted_list(format, values);
    va_end(values);
    return json_value("{%s%s}", members, strstr(members, "'request_id'") ? "" : ",'request_id':'r'");
}

const char *held_elsewhere(Daemon *daemon, const char *members) {
    pid_t worker = fork();
    if (worker == 0) {
        Wire *wire = wire_open(daemon->agent_socket);
        const Value *result = ask_at(wire, "check", call_params("%s", members), false, __FILE__, __LINE__);
        _exit(!value_is_like(result, json_value("{'code':'APPROVAL_REQUIRED'}")));
    }
    int status;
    require(waitpid(worker, &status, 0) == worker && status == 0, "%s was not held", members);
    return daemon_sql(daemon,
                      "SELECT approval_id FROM audit WHERE decision = 'escalate' ORDER BY id DESC LIMIT 1");
}

const char *approve(Daemon *daemon, const char *approval_id) {
    assert_like(ask(daemon->admin, "approve", "{'id':'%s'}", approval_id), "{'status':'approved'}");
    return approval_id;
}

const Value *approval_row(Daemon *daemon, const char *approval_id) {
    const Value *page = ask(daemon->admin, "approvals", "{'id':'%s'}", approval_id);
    return member(assert_like(page, "{'approvals':[{'id':'%s'}]}", approval_id), "approvals.0");
}

const Value *event_row(Daemon *daemon, const Value *result_with_event_id) {
    long id = integer_at(result_with_event_id, "event_id");
    const Value *page = ask(daemon->admin, "events", "{'after':%ld,'limit':1}", id - 1);
    return member(assert_like(page, "{'events':[{'id':%ld}]}", id), "events.0");
}

const Value *json_at(const Value *row, const char *column) {
    return json_parsed(string_at(row, column));
}

const char *event_types(const Daemon *daemon, const char *request_id) {
    char *types =
        (char *)daemon_sql(daemon, "SELECT type FROM audit WHERE request_id = '%s' ORDER BY id", request_id);
    for (char *end = types; (end = strchr(end, '\n'));)
        *end = ' ';
    return types;
}

static const char *numbered(const char *format, int number) {
    const char *mark = strstr(format, "%d");
    return mark ? formatted("%.*s%d%s", (int)(mark - format), format, number, numbered(mark + 2, number))
                : format;
}

int count_answers(Daemon *daemon, int calls, const char *format, const char *pattern) {
    const Value *expected = json_value("%s", pattern);
    int alike = 0;
    for (int sent = 0, received = 0; received < calls;) {
        CLEANUP(buffer_deinit) Buffer batch = {0};
        for (; sent < calls && sent < received + 200; sent++)
            wire_pack(daemon->agent, &batch, "check", call_params("%s", numbered(format, sent)));
        wire_send(daemon->agent, buffer_text(&batch));
        for (; received < sent; received++)
            alike += value_is_like(wire_receive(daemon->agent).result, expected);
    }
    return alike;
}
