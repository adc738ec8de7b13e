#include "client/c/ids.h"

#include "client/c/callwarden.h"
#include "proto/base/timestamp.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void random_fill(void *bytes, size_t size) {
    /* Without random ids, one call could be mistaken for another. */
    if (getentropy(bytes, size) != 0)
        abort();
}

char *callwarden_new_id(char id[CALLWARDEN_ID_SIZE]) {
    uint16_t random[5];
    random_fill(random, sizeof random);
    uint64_t now = (uint64_t)clock_millis(CLOCK_REALTIME);
    snprintf(id, CALLWARDEN_ID_SIZE, "%08" PRIx32 "-%04x-7%03x-%04x-%04x%04x%04x", (uint32_t)(now >> 16),
             (uint16_t)now, random[0] & 0xfff, 0x8000 | (random[1] & 0x3fff), random[2], random[3],
             random[4]);
    return id;
}
