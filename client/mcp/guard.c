#include "client/mcp/guard.h"

#include "client/mcp/answer.h"
#include "client/mcp/listing.h"
#include "client/mcp/tool_call.h"

void guard_init(Guard *guard, const callwarden_options *options) {
    guard->broker = callwarden_new(options);
    arena_init(&guard->scratch);
    TAILQ_INIT(&guard->calls);
    TAILQ_INIT(&guard->listings);
}

void guard_deinit(Guard *guard) {
    callwarden_free(guard->broker);
    tool_names_deinit(&guard->names);
    arena_deinit(&guard->scratch);
}

/* If two open requests had the same id, the answer to one could be taken for the other's. */
static bool refuse_reused_id(Guard *guard, const HostLine *line) {
    if (line->kind == HOST_LINE_CANCEL || !(tool_call_find(guard, line->id) || listing_find(guard, line->id)))
        return false;
    answer_error(&guard->to_host->queue, line->id, RPC_INVALID_REQUEST,
                 TEXT("callwarden did not pass this on: a request with this id is still open."));
    buffer_add_char(&guard->to_host->queue, '\n');
    return true;
}

static void route_host_line(Guard *guard, const HostLine *line, Buffer *message) {
    ToolCall *call = NULL;
    if (line->kind == HOST_LINE_CALL) {
        tool_call_start(guard, line, message);
        return;
    }
    if (line->kind == HOST_LINE_LIST)
        listing_expect(guard, line->id);
    if (line->kind == HOST_LINE_CANCEL && (call = tool_call_find(guard, line->id)))
        tool_call_abandon(call, TEXT("The call was cancelled by the host"));
    if (line->kind == HOST_LINE_CANCEL)
        listing_forget(listing_find(guard, line->id));
    buffer_add_text(&guard->to_server->queue, buffer_text(message));
}

void guard_host_line(Guard *guard, Text text) {
    CLEANUP(buffer_deinit) Buffer message = {0};
    HostLine line = host_line_read(text, &guard->scratch, &message, &guard->to_host->queue);
    if (!refuse_reused_id(guard, &line))
        route_host_line(guard, &line, &message);
    arena_clear(&guard->scratch);
}

void guard_server_line(Guard *guard, Text text) {
    ServerLine line = server_line_read(text, &guard->scratch);
    Text id = line.kind == SERVER_LINE_OTHER ? NO_TEXT : line.id;
    Listing *listing = listing_find(guard, id);
    ToolCall *call = tool_call_find(guard, id);
    const ResultSource *source =
        call && line.kind != SERVER_LINE_INPUT_REQUIRED ? tool_call_source(call) : NULL;
    if (listing) {
        listing_filter(listing, text);
    } else if (source) {
        result_report(guard, source, &line, text);
    } else {
        buffer_add_text(&guard->to_host->queue, text);
        buffer_add_char(&guard->to_host->queue, '\n');
    }
    if (call) {
        /* The host need not wait while the outcome is reported. */
        writer_flush(guard->to_host);
        tool_call_answered(call, &line);
    }
    arena_clear(&guard->scratch);
}

void guard_end_input(Guard *guard) {
    guard->input_ended = true;
    tool_calls_drop_held(guard);
}

void guard_end_server(Guard *guard) {
    tool_calls_abandon(guard, TEXT("The server ended before it answered"));
    while (!TAILQ_EMPTY(&guard->listings))
        listing_forget(TAILQ_FIRST(&guard->listings));
}

bool guard_owes_answers(const Guard *guard) {
    return guard->questions || !TAILQ_EMPTY(&guard->listings) || tool_calls_running(guard);
}
