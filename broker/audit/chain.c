#include "broker/audit/chain.h"

#include "broker/store/sql.h"
#include "proto/wire/pack.h"

#include <sodium.h>

/* Random bytes are fetched for many rows at once, since each fetch is a system call. */
static Text new_salt(Arena *arena) {
    static char pool[256 * SALT_SIZE];
    static size_t left;
    if (!left) {
        left = sizeof pool;
        randombytes_buf(pool, left);
    }
    left -= SALT_SIZE;
    return text_copy(arena, (Text){pool + left, SALT_SIZE});
}

void chain_prepare(Event *event, Arena *arena) {
    event->hash_version = HASH_VERSION;
    event->salt = new_salt(arena);
}

/* BLAKE2b of the prefix and then the cells as one MessagePack array. */
static Hash digest_cells(Text prefix, Cells cells, Buffer *room) {
    room->size = 0;
    buffer_add_text(room, prefix);
    pack_array(room, cells.count);
    for (const Value *cell = cells.items; cell < cells.items + cells.count; cell++) {
        if (value_is_number(cell))
            pack_integer(room, cell->via.i64);
        else
            pack_text(room, value_text(cell));
    }
    Hash hash;
    crypto_generichash(hash.bytes, HASH_SIZE, (const uint8_t *)room->data, room->size, NULL, 0);
    return hash;
}

Hash chain_payload_digest(const Event *event, Buffer *room) {
    Hash kept;
    if (!event->erasure.data || event->payload_digest.size != HASH_SIZE)
        return digest_cells(event->salt, CELLS(text_cell(event->args), text_cell(event->details)), room);
    memcpy(kept.bytes, event->payload_digest.data, HASH_SIZE);
    return kept;
}

/* The columns from `type` to `currency`, and from `host` to `attempt`, in the order of the audit view. */
#define CALL_CELLS(e)                                                                                        \
    text_cell((e)->type), text_cell((e)->request_id), text_cell((e)->session_id), text_cell((e)->user_id),   \
        text_cell((e)->agent_id), text_cell((e)->tool), text_cell((e)->action), text_cell((e)->resource),    \
        text_cell((e)->call_id), text_cell((e)->decision), text_cell((e)->code), text_cell((e)->reason),     \
        text_cell((e)->rule), text_cell((e)->approval_id), text_cell((e)->grant_id),                         \
        number_cell((e)->parent_id), text_cell((e)->actor), number_cell((e)->amount),                        \
        text_cell((e)->currency)
#define ORIGIN_CELLS(e)                                                                                      \
    text_cell((e)->host), number_cell((e)->pid), number_cell((e)->uid), text_cell((e)->policy),              \
        number_cell((e)->count), text_cell((e)->attempt)

/* A new column goes at the end. NULLs at the end are left out, so the rows before it keep their digests. */
Hash chain_digest(const Event *event, Buffer *room) {
    Hash payload = chain_payload_digest(event, room);
    Cells cells = CELLS(number_cell(event->hash_version), CALL_CELLS(event), ORIGIN_CELLS(event));
    while (cells.count && cells.items[cells.count - 1].type == MSGPACK_OBJECT_NIL)
        cells.count--;
    return digest_cells(hash_bytes(&payload), cells, room);
}

static uint8_t *put_big_endian(uint8_t *out, int64_t number) {
    for (int shift = 56; shift >= 0; shift -= 8)
        *out++ = (uint8_t)((uint64_t)number >> shift);
    return out;
}

Link chain_seal(const Hash *previous, int64_t id, Millis time, const Hash *digest) {
    uint8_t bytes[HASH_SIZE + 2 * sizeof(int64_t) + HASH_SIZE];
    memcpy(bytes, previous->bytes, HASH_SIZE);
    memcpy(put_big_endian(put_big_endian(bytes + HASH_SIZE, id), time), digest->bytes, HASH_SIZE);
    Link link = {id, time};
    crypto_hash_sha256(link.hash.bytes, bytes, sizeof bytes);
    return link;
}

static Hash version_1_hash(const Hash *previous, const Event *event, Buffer *room) {
    return digest_cells(hash_bytes(previous),
                        CELLS(number_cell(event->id), number_cell(event->time), CALL_CELLS(event),
                              text_cell(event->args), text_cell(event->details), ORIGIN_CELLS(event)),
                        room);
}

Hash chain_rewritten_digest(const Hash *previous, const Event *event, Buffer *room) {
    return digest_cells(event->hash,
                        CELLS(text_cell(event->hash_version == 1 ? hash_bytes(previous) : NO_TEXT),
                              text_cell(event->erasure), number_cell(event->id), number_cell(event->time),
                              CALL_CELLS(event), text_cell(event->args), text_cell(event->details),
                              ORIGIN_CELLS(event)),
                        room);
}

Hash chain_hash(const Hash *previous, const Event *event, Buffer *room) {
    if (event->hash_version == 1)
        return version_1_hash(previous, event, room);
    Hash digest = chain_digest(event, room);
    return chain_seal(previous, event->id, event->time, &digest).hash;
}
