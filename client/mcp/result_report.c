#include "client/mcp/result_report.h"

#include "client/common/observation.h"
#include "client/common/span.h"
#include "client/mcp/answer.h"
#include "proto/cli/terminal.h"

#include <stdlib.h>

typedef struct HeldResult {
    Guard *guard;
    Buffer id;
    Buffer line;
} HeldResult;

static void on_observed(void *context, const callwarden_result *result) {
    HeldResult *held = context;
    Buffer *out = &held->guard->to_host->queue;
    held->guard->questions--;
    if (callwarden_result_outcome(result) == CALLWARDEN_FAILED) {
        print_error("a result was withheld: %s", callwarden_result_message(result));
        answer_refusal(
            out, buffer_text(&held->id), TEXT("UNAVAILABLE"),
            TEXT("The tool ran, but its result is withheld: the policy broker could not record it."));
    } else {
        buffer_add_text(out, buffer_text(&held->line));
    }
    buffer_add_char(out, '\n');
    buffer_deinit(&held->id);
    buffer_deinit(&held->line);
    free(held);
}

void result_report(Guard *guard, const ResultSource *source, const ServerLine *line, Text text) {
    HeldResult *held = memory_new(sizeof *held);
    held->guard = guard;
    buffer_add_text(&held->id, line->id);
    buffer_add_text(&held->line, text);

    CLEANUP(buffer_deinit) Buffer packed = {0};
    Group params = group_begin_map(&packed);
    group_text(&params, "source", source->name);
    group_integer(&params, "event_id", source->event_id);
    if (!observation_add_value(&params, text_or(line->result, span_get(text, "error")), &guard->scratch) ||
        source->is_task)
        group_bool(&params, "partial", true);
    group_end(&params);
    guard->questions++;
    client_start(guard->broker, "observe", buffer_text(&packed), on_observed, held);
}
