/* MessagePack-RPC, to a broker or to an echo that sends the same bytes back. */
#include "tests/bench/load/target.h"

#include "proto/wire/json.h"
#include "proto/wire/message.h"
#include "proto/wire/scan.h"

#include <err.h>

static Arena arena;
static size_t call_size;

/* Every call has the same id: all must be allowed, so there is no need to tell their replies apart. */
static void prepare(int fd, Buffer *call) {
    (void)fd;
    Value params;
    Fault fault;
    arena_init(&arena);
    if (!value_from_json(TEXT(CALL_JSON), &arena, &params, &fault))
        errx(1, "%s", fault.message);
    message_begin_request(call, 1, "check");
    pack_value(call, &params);
    call_size = call->size;
}

static Reply read_decision(Text input) {
    Scan scan = {0};
    ScanResult scanned = scan_message(&scan, input, REPLY_BOUNDS);
    if (scanned == SCAN_INCOMPLETE)
        return (Reply){REPLY_INCOMPLETE};
    Message message;
    arena_clear(&arena);
    if (scanned != SCAN_COMPLETE || !message_decode((Text){input.data, scan.size}, &arena, &message) ||
        !text_is(value_text(value_get(message.result, "decision")), "allow"))
        return (Reply){REPLY_WRONG};
    return (Reply){REPLY_ALLOW, scan.size, value_integer(value_get(message.result, "event_id"))};
}

static void write_finish(Buffer *out, const Reply *allow, const RequestId *request) {
    (void)request;
    message_begin_notification(out, "finish");
    Group params = group_begin_map(out);
    group_integer(&params, "event_id", allow->event_number);
    group_bool(&params, "ok", true);
    group_integer(&params, "duration_ms", 12);
    group_end(&params);
}

static Reply read_echo(Text input) {
    return (Reply){input.size < call_size ? REPLY_INCOMPLETE : REPLY_ALLOW, call_size};
}

const Target callwarden_target = {"callwarden", prepare, read_decision, write_finish};
const Target echo_target = {"echo", prepare, read_echo};
