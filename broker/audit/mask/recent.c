#include "broker/audit/mask/errors.h"

#include "broker/audit/chain.h"

#include <sodium.h>
#include <stdlib.h>

enum {
    MAX_CALLS = 16384,
    MAX_BYTES = 4 << 20,
};

typedef struct RecentCall {
    char salt[SALT_SIZE];
    char *secrets;
    size_t size;
} RecentCall;

static void forget_oldest(RecentSecrets *recent) {
    RecentCall *call = &recent->calls[recent->first];
    recent->bytes -= call->size;
    sodium_memzero(call->secrets, call->size);
    free(call->secrets);
    recent->first = (recent->first + 1) % MAX_CALLS;
    recent->count--;
}

void recent_secrets_deinit(RecentSecrets *recent) {
    while (recent->count)
        forget_oldest(recent);
    free(recent->calls);
}

void recent_secrets_add(RecentSecrets *recent, Text salt, const Secrets *secrets) {
    Text joined = secrets->joined;
    if (!joined.data || secrets->too_many || salt.size != SALT_SIZE)
        return;
    if (!recent->calls)
        recent->calls = memory_new(MAX_CALLS * sizeof *recent->calls);
    while (recent->count == MAX_CALLS || recent->bytes + joined.size > MAX_BYTES)
        forget_oldest(recent);
    RecentCall *call = &recent->calls[(recent->first + recent->count++) % MAX_CALLS];
    *call =
        (RecentCall){.secrets = memcpy(memory_new(joined.size + 1), joined.data, joined.size), joined.size};
    memcpy(call->salt, salt.data, SALT_SIZE);
    recent->bytes += joined.size;
}

Text recent_secrets_find(const RecentSecrets *recent, Text salt) {
    for (size_t age = recent->count; age-- && salt.size == SALT_SIZE;) {
        const RecentCall *call = &recent->calls[(recent->first + age) % MAX_CALLS];
        if (memcmp(call->salt, salt.data, SALT_SIZE) == 0)
            return (Text){call->secrets, call->size};
    }
    return NO_TEXT;
}
