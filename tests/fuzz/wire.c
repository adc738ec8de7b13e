/* The scan agrees with msgpack-c on where a message ends, however its bytes arrive, and values keep their
 * meaning. */
#include "proto/wire/json.h"
#include "proto/wire/message.h"
#include "proto/wire/scan.h"
#include "tests/fuzz/fuzz.h"

static void scan_in_pieces(Text input, ScanResult expected, size_t size) {
    Scan scan = {0};
    ScanResult result = SCAN_INCOMPLETE;
    for (size_t arrived = 0; result == SCAN_INCOMPLETE && arrived <= input.size; arrived++)
        result = scan_message(&scan, (Text){input.data, arrived}, REQUEST_BOUNDS);
    MUST(result == expected && scan.size == size);
}

static void keeps_its_meaning(const Value *canonical, Arena *arena) {
    CLEANUP(buffer_deinit) Buffer packed = {0};
    CLEANUP(buffer_deinit) Buffer json = {0};
    Value again;
    Fault fault;
    pack_value(&packed, canonical);
    MUST(value_decode(buffer_text(&packed), arena, &again));
    MUST(!value_canonicalize(&again) && value_equal(&again, canonical));

    value_to_json(&json, canonical);
    MUST(text_is_utf8(buffer_text(&json)));
    if (value_from_json(buffer_text(&json), arena, &again, &fault))
        MUST(!value_canonicalize(&again) && value_equal(&again, canonical));
    else /* Valid JSON that jansson does not read. */
        MUST(strstr(fault.message, "too big") || strstr(fault.message, "NUL byte in object key"));
}

void fuzz(Text input, Arena *arena) {
    Scan scan = {0};
    ScanResult result = scan_message(&scan, input, REQUEST_BOUNDS);
    uint32_t peeked = message_peek_id(input);
    scan_in_pieces(input, result, scan.size);
    if (result != SCAN_COMPLETE)
        return;

    Text bytes = {input.data, scan.size};
    Message message;
    if (message_decode(bytes, arena, &message))
        MUST(message_can_start(bytes) && (peeked == 0 || peeked == message.id));
    Value value;
    MUST(value_decode(bytes, arena, &value));
    if (!value_canonicalize(&value))
        keeps_its_meaning(&value, arena);
}
