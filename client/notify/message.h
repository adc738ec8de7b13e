/* What is sent about one approval, in the form that each kind of destination takes. */
#pragma once

#include "proto/base/buffer.h"
#include "proto/wire/value.h"

#include <curl/curl.h>

typedef struct Notice {
    const Value *approval; /* its row */
    Text link;             /* to it in the console, or absent */
    bool is_brief;         /* leave out all that an agent wrote */
} Notice;

typedef struct Message {
    struct curl_slist *headers;
    Buffer body;
} Message;

/* The credentials are a webhook's keys, or ntfy's token. */
typedef void Compose(Message *message, const Notice *notice, TextList credentials);

Compose compose_webhook, compose_slack, compose_ntfy;

void message_add_header(Message *message, const char *name, Text value);
void message_deinit(Message *message);

/* A member of the approval's row. */
static inline Text notice_text(const Notice *notice, const char *key) {
    return value_text(value_get(notice->approval, key));
}

/* Reads secrets such as "whsec_BASE64", separated by spaces. False unless each is sound, and there is one. */
bool webhook_keys_read(const char *secrets, Arena *arena, TextList *keys);
