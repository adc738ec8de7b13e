#include "broker/audit/digest.h"

#include <iconv.h>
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

/* Absent if it cannot be done. */
static Text encoded(Text text, const char *encoding, Arena *arena) {
    iconv_t converter = iconv_open(encoding, "UTF-8");
    if ((intptr_t)converter == -1)
        return NO_TEXT;
    size_t room = 2 * text.size, left = room;
    char *start = arena_new(arena, room), *out = start, *in = (char *)text.data;
    bool converted = iconv(converter, &in, &text.size, &out, &left) != (size_t)-1;
    iconv_close(converter);
    return converted ? (Text){start, room - left} : NO_TEXT;
}

bool source_has_digest(Text source, Text digest, Arena *arena) {
    return text_equal(digest, source_digest(source, arena)) ||
           (text_starts_with(source, TEXT("\ufeff")) &&
            (text_equal(digest, source_digest(encoded(source, "UTF-16LE", arena), arena)) ||
             text_equal(digest, source_digest(encoded(source, "UTF-16BE", arena), arena))));
}

Text unguessable_id(const char *prefix, Arena *arena) {
    uint8_t bits[16];
    char hex[sizeof bits * 2 + 1];
    randombytes_buf(bits, sizeof bits);
    return text_format(arena, "%s%s", prefix, sodium_bin2hex(hex, sizeof hex, bits, sizeof bits));
}
