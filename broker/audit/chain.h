/*
 * The hash chain of the audit trail. docs/sql.md gives the recipe for other programs.
 *
 * A row's hash is made in three steps, so that each can be done, or kept, without the one before:
 *
 *   payload digest  BLAKE2b of a random salt, `args` and `details`. Erasing a row keeps this and drops the
 *                   salt, so the chain still proves the other columns and nobody can test a guess.
 *   digest          BLAKE2b of the payload digest and the other columns, but for id and time.
 *   hash            SHA-256 of the previous hash, id, time and digest. PostgreSQL can do this step itself.
 *
 * That is version 2. Version 1, which is only verified, is one BLAKE2b of the previous hash and all columns.
 */
#pragma once

#include "broker/audit/digest.h"

enum {
    HASH_VERSION = 2,
    SALT_SIZE = 16,
};

/* Gives a new event its hash version and its salt. */
void chain_prepare(Event *event, Arena *arena);

/* These two are for version 2. The buffer is room to work in. */
Hash chain_payload_digest(const Event *event, Buffer *room);
Hash chain_digest(const Event *event, Buffer *room);

Link chain_seal(const Hash *previous, int64_t id, Millis time, const Hash *digest);

/*
 * All of a row that has been erased or masked, for the audit.erased event that vouches for it. A version 1
 * hash can no longer be worked out, so for such a row this also ties it to the one before.
 */
Hash chain_rewritten_digest(const Hash *previous, const Event *event, Buffer *room);

/* What a stored event's hash should be, by the event's own version. */
Hash chain_hash(const Hash *previous, const Event *event, Buffer *room);
