#include "broker/store/sqlite/log_index.h"

#include <assert.h>
#include <stddef.h>

enum {
    REGION_BYTES = 32768,
    /* Positions, in words of 32 bits. The header comes twice, and the checkpoint's progress after it. */
    WORD_OF_FRAMES = 4,
    WORD_OF_COPIED = 24,
    WORD_OF_ATTEMPTED = 32,
};

static volatile uint32_t *words_of(sqlite3_file *database) {
    volatile void *region = NULL;
    database->pMethods->xShmMap(database, 0, REGION_BYTES, 0, &region);
    assert(region && "it stays mapped from the first read until the connection closes");
    return region;
}

LogLength log_index_length(sqlite3_file *database) {
    volatile uint32_t *words = words_of(database);
    return (LogLength){words[WORD_OF_FRAMES], words[WORD_OF_COPIED], words[WORD_OF_ATTEMPTED]};
}

void log_index_discard(sqlite3_file *database) {
    volatile uint32_t *words = words_of(database);
    for (size_t i = 0; i < WORD_OF_COPIED; i++)
        words[i] = 0;
}
