#include "broker/audit/digest.h"

#include <iconv.h>
#include <sodium.h>

/* The hash is slower when it is fed in small pieces, so those are gathered first. */
typedef struct Hasher {
    crypto_generichash_state state;
    size_t size;
    uint8_t gathered[8 << 10];
} Hasher;

static int absorb(void *context, const char *data, size_t size) {
    Hasher *hasher = context;
    while (size > sizeof hasher->gathered - hasher->size) {
        size_t part = sizeof hasher->gathered - hasher->size;
        memcpy(hasher->gathered + hasher->size, data, part);
        crypto_generichash_update(&hasher->state, hasher->gathered, sizeof hasher->gathered);
        hasher->size = 0;
        data += part;
        size -= part;
    }
    if (size)
        memcpy(hasher->gathered + hasher->size, data, size);
    hasher->size += size;
    return 0;
}

const Hash *digest_of(Digested *digested) {
    if (digested->is_known)
        return &digested->hash;
    Hasher hasher;
    hasher.size = 0;
    crypto_generichash_init(&hasher.state, NULL, 0, HASH_SIZE);
    msgpack_pack_object(&(msgpack_packer){&hasher, absorb},
                        digested->value ? *digested->value : value_of_text(NO_TEXT));
    crypto_generichash_update(&hasher.state, hasher.gathered, hasher.size);
    crypto_generichash_final(&hasher.state, digested->hash.bytes, HASH_SIZE);
    digested->is_known = true;
    return &digested->hash;
}

Text hash_to_hex(const Hash *hash, Arena *arena) {
    size_t size = HASH_SIZE * 2 + 1;
    return text_of(sodium_bin2hex(arena_new(arena, size), size, hash->bytes, HASH_SIZE));
}

Text sha256_in_hex(Text bytes, Arena *arena) {
    if (!bytes.data)
        return NO_TEXT;
    Hash hash;
    crypto_hash_sha256(hash.bytes, (const uint8_t *)bytes.data, bytes.size);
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
    return text_equal(digest, sha256_in_hex(source, arena)) ||
           (text_starts_with(source, BYTE_ORDER_MARK) &&
            (text_equal(digest, sha256_in_hex(encoded(source, "UTF-16LE", arena), arena)) ||
             text_equal(digest, sha256_in_hex(encoded(source, "UTF-16BE", arena), arena))));
}

Text unguessable_id(const char *prefix, Arena *arena) {
    uint8_t bits[16];
    char hex[sizeof bits * 2 + 1];
    randombytes_buf(bits, sizeof bits);
    return text_format(arena, "%s%s", prefix, sodium_bin2hex(hex, sizeof hex, bits, sizeof bits));
}
