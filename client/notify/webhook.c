/* A message for a program, signed as Standard Webhooks specifies. */
#include "client/notify/message.h"
#include "proto/base/timestamp.h"
#include "proto/wire/json.h"

#include <inttypes.h>
#include <sodium.h>

enum {
    LEAST_KEY_BYTES = 16
};

static bool read_key(Text secret, Arena *arena, Text *key) {
    const Text prefix = TEXT("whsec_");
    if (text_starts_with(secret, prefix))
        secret = (Text){secret.data + prefix.size, secret.size - prefix.size};
    unsigned char *bytes = arena_new(arena, secret.size + 1);
    *key = (Text){(const char *)bytes, 0};
    return sodium_base642bin(bytes, secret.size, secret.data, secret.size, "=", &key->size, NULL,
                             sodium_base64_VARIANT_ORIGINAL_NO_PADDING) == 0 &&
           key->size >= LEAST_KEY_BYTES;
}

bool webhook_keys_read(const char *secrets, Arena *arena, TextList *keys) {
    static const char SPACES[] = " \t\r\n";
    Text *items = arena_new(arena, (strlen(secrets) + 1) * sizeof *items);
    *keys = (TextList){items, 0};
    for (size_t size; *(secrets += strspn(secrets, SPACES)); secrets += size) {
        size = strcspn(secrets, SPACES);
        if (!read_key((Text){secrets, size}, arena, &items[keys->count++]))
            return false;
    }
    return keys->count > 0;
}

static void add_signature(Buffer *out, Text content, Text key) {
    unsigned char mac[crypto_auth_hmacsha256_BYTES];
    char encoded[sodium_base64_ENCODED_LEN(sizeof mac, sodium_base64_VARIANT_ORIGINAL)];
    crypto_auth_hmacsha256_state state;
    crypto_auth_hmacsha256_init(&state, (const unsigned char *)key.data, key.size);
    crypto_auth_hmacsha256_update(&state, (const unsigned char *)content.data, content.size);
    crypto_auth_hmacsha256_final(&state, mac);
    sodium_bin2base64(encoded, sizeof encoded, mac, sizeof mac, sodium_base64_VARIANT_ORIGINAL);
    buffer_format(out, "%sv1,%s", out->size ? " " : "", encoded);
}

static void sign(Message *message, Text approval_id, TextList keys) {
    CLEANUP(buffer_deinit) Buffer id = {0};
    CLEANUP(buffer_deinit) Buffer content = {0};
    CLEANUP(buffer_deinit) Buffer signatures = {0};
    char seconds[NUMBER_TEXT_SIZE];
    snprintf(seconds, sizeof seconds, "%" PRId64, clock_millis(CLOCK_REALTIME) / 1000);
    buffer_format(&id, "msg_%.*s", TEXT_ARGS(approval_id));
    buffer_format(&content, "%s.%s.", buffer_string(&id), seconds);
    buffer_add_text(&content, buffer_text(&message->body));
    for (size_t i = 0; i < keys.count; i++)
        add_signature(&signatures, buffer_text(&content), keys.items[i]);
    message_add_header(message, "webhook-id", buffer_text(&id));
    message_add_header(message, "webhook-timestamp", text_of(seconds));
    message_add_header(message, "webhook-signature", buffer_text(&signatures));
}

static bool is_in_brief(Text key) {
    static const char *const KEYS[] = {"id", "status", "tiers", "requirement", "opened_at", "expires_at"};
    for (size_t i = 0; i < COUNT_OF(KEYS); i++)
        if (text_is(key, KEYS[i]))
            return true;
    return false;
}

void compose_webhook(Message *message, const Notice *notice, TextList credentials) {
    Buffer *out = &message->body;
    buffer_add_text(out, TEXT("{\"type\":\"approval.opened\",\"timestamp\":"));
    text_to_json(out, notice_text(notice, "opened_at"));
    buffer_add_text(out, TEXT(",\"data\":{"));
    const msgpack_object_map *row = &notice->approval->via.map;
    for (const msgpack_object_kv *member = row->ptr; member < row->ptr + row->size; member++)
        if (!notice->is_brief || is_in_brief(value_text(&member->key))) {
            value_to_json(out, &member->key);
            buffer_add_char(out, ':');
            value_to_json(out, &member->val);
            buffer_add_char(out, ',');
        }
    buffer_format(out, "\"brief\":%s,\"url\":", notice->is_brief ? "true" : "false");
    text_to_json(out, notice->link);
    buffer_add_text(out, TEXT("}}"));
    message_add_header(message, "Content-Type", TEXT("application/json"));
    sign(message, notice_text(notice, "id"), credentials);
}
