/* What is kept of an observed value: a keyed digest of each token, in order, and never its text. */
#pragma once

#include "proto/base/buffer.h"
#include "proto/wire/value.h"

#include <endian.h>

enum {
    DIGEST_KEY_SIZE = 16,
    /* No more of one value is read. */
    MAX_OBSERVED_BYTES = 2 << 20,
    MAX_OBSERVED_DIGESTS = 250000,
    MAX_OBSERVED_DEPTH = 64,
};

typedef struct DigestKey {
    uint8_t bytes[DIGEST_KEY_SIZE];
} DigestKey;

/* The lowest bit of a token's digest says whether a space came before it. */
typedef uint64_t Digest;
#define AFTER_SPACE ((Digest)1)

/* No digest is this small. In a row of digests, these give the value's shape. */
enum {
    END_OF_TEXT,
    ENTER_FIELD, /* the digest of its name follows */
    LEAVE_FIELD,
    FIRST_DIGEST = 4,
};

Digest digest_of_field(const DigestKey *key, Text name);

/* Rows of digests are stored little-endian, and need not be aligned. */
static inline size_t digests_count(Text row) {
    return row.size / sizeof(Digest);
}

static inline Digest digests_at(Text row, size_t place) {
    Digest digest;
    memcpy(&digest, row.data + place * sizeof digest, sizeof digest);
    return le64toh(digest);
}

/* Each adds to the row, and returns false if it had to stop before the end. */
bool digests_of_value(Buffer *row, const DigestKey *key, const Value *value);
/* The smallest parts of all the words in a call's arguments: sorted, and each once. */
bool digests_of_arguments(Buffer *row, const DigestKey *key, const Value *args);

/* A phrase that is looked for: its tokens, with no shape around them, and the smallest parts of those. */
void digests_of_phrase(Buffer *tokens, Buffer *parts, const DigestKey *key, Text phrase);
/* For a row from digests_of_arguments(). */
bool digests_have(Text row, Digest digest);
