/* Digests of values, which are BLAKE2b-256 of their MessagePack, and of policy files. */
#pragma once

#include "broker/store/events.h"

/* A value whose digest is taken when it is first needed, and only once: it may be 16 MiB. */
typedef struct Digested {
    const Value *value; /* NULL is nil */
    bool is_known;
    Hash hash;
} Digested;

/* Equal canonical values have equal digests. */
const Hash *digest_of(Digested *digested);

static inline Text hash_bytes(const Hash *hash) {
    return (Text){(const char *)hash->bytes, HASH_SIZE};
}

Text hash_to_hex(const Hash *hash, Arena *arena);

/* As sha256sum prints it, so that people can tell which policy file is in force. Absent if the bytes are. */
Text sha256_in_hex(Text bytes, Arena *arena);
/* For a policy as it is stored, in UTF-8. Its file may have been in UTF-16. */
bool source_has_digest(Text source, Text digest, Arena *arena);

/* The prefix and 128 random bits. */
Text unguessable_id(const char *prefix, Arena *arena);
