/* The erased and masked rows that `verify` has passed, until it meets the audit.erased events that vouch for
 * them. */
#pragma once

#include "broker/audit/chain.h"

/* Zero it to start. */
typedef struct Rewritten {
    Buffer rows;
} Rewritten;

typedef struct RewrittenRow {
    int64_t id;
    int64_t voucher; /* the id of that event, or 0 */
    bool is_version_1;
    Hash digest;
} RewrittenRow;

/* In the order of their ids. */
void rewritten_add(Rewritten *rewritten, const Hash *previous, const Event *event, Buffer *room);
void rewritten_vouch(Rewritten *rewritten, const Event *erased, Arena *arena);

static inline size_t rewritten_count(const Rewritten *rewritten) {
    return rewritten->rows.size / sizeof(RewrittenRow);
}

static inline const RewrittenRow *rewritten_at(const Rewritten *rewritten, size_t index) {
    return (const RewrittenRow *)rewritten->rows.data + index;
}
