#include "tests/bench/load/workload.h"

#include "proto/base/timestamp.h"

#include <err.h>
#include <stdio.h>
#include <sys/random.h>

/* Seeded anew in each run, since runs share stores and must not share ids. */
static uint64_t next_random(void) {
    static uint64_t state;
    if (!state && getrandom(&state, sizeof(state), 0) < 0)
        err(1, "getrandom");
    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
    return state;
}

static void write_hex(char *out, uint64_t bits, unsigned digits) {
    for (; digits--; bits >>= 4)
        out[digits] = "0123456789abcdef"[bits & 15];
}

RequestId request_id_new(bool ordered) {
    RequestId id = {REQUEST_MARK};
    uint64_t start = ordered ? (uint64_t)clock_millis(CLOCK_REALTIME) : next_random();
    uint64_t version = ordered ? 0x7000 : 0x4000;
    write_hex(id.text, start >> 16, 8);
    write_hex(id.text + 9, start, 4);
    write_hex(id.text + 14, version | (next_random() & 0x0fff), 4);
    write_hex(id.text + 19, 0x8000 | (next_random() & 0x3fff), 4);
    write_hex(id.text + 24, next_random(), 12);
    return id;
}

static size_t offset_of(const Buffer *bytes, Text mark) {
    const char *found = memmem(bytes->data, bytes->size, mark.data, mark.size);
    if (!found)
        errx(1, "the call has no place for %s", mark.data);
    return (size_t)(found - bytes->data);
}

void template_find_marks(Template *call) {
    call->request_at = offset_of(&call->bytes, TEXT(REQUEST_MARK));
    call->attempt_at = offset_of(&call->bytes, TEXT(ATTEMPT_MARK));
}

void template_fill(const Template *call, const RequestId *request, Buffer *out) {
    buffer_add_text(out, buffer_text(&call->bytes));
    char *copy = out->data + out->size - call->bytes.size;
    memcpy(copy + call->request_at, request->text, sizeof(request->text) - 1);
    write_hex(copy + call->attempt_at, next_random(), 16);
    write_hex(copy + call->attempt_at + 16, next_random(), 16);
}
