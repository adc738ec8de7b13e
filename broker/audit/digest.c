#include "broker/audit/digest.h"

#include <sodium.h>

static int absorb(void *state, const char *data, size_t size) {
    return crypto_generichash_update(state, (const uint8_t *)data, size);
}

const Hash *digest_of(Digested *digested) {
    if (digested->is_known)
        return &digested->hash;
    crypto_generichash_state state;
    crypto_generichash_init(&state, NULL, 0, HASH_SIZE);
    msgpack_pack_object(&(msgpack_packer){&state, absorb},
                        digested->value ? *digested->value : value_of_text(NO_TEXT));
    crypto_generichash_final(&state, digested->hash.bytes, HASH_SIZE);
    digested->is_known = true;
    return &digested->hash;
}

Text hash_to_hex(const Hash *hash, Arena *arena) {
    size_t size = HASH_SIZE * 2 + 1;
    return text_of(sodium_bin2hex(arena_new(arena, size), size, hash->bytes, HASH_SIZE));
}

Text source_digest(Text source, Arena *arena) {
    if (!source.data)
        return NO_TEXT;
    Hash hash;
    crypto_hash_sha256(hash.bytes, (const uint8_t *)source.data, source.size);
    return hash_to_hex(&hash, arena);
}

Text unguessable_id(const char *prefix, Arena *arena) {
    uint8_t bits[16];
    char hex[sizeof bits * 2 + 1];
    randombytes_buf(bits, sizeof bits);
    return text_format(arena, "%s%s", prefix, sodium_bin2hex(hex, sizeof hex, bits, sizeof bits));
}
