/* HTTP, on libcurl. A URL is a secret, so nothing here repeats any part of one. */
#pragma once

#include "client/notify/message.h"
#include "proto/base/timestamp.h"

#include <stdatomic.h>

bool url_is_http(const char *url);

/* Once `give_up_at`, a reading of CLOCK_MONOTONIC, is not 0 and has passed, a post is abandoned. */
CURL *poster_new(const char *url, const _Atomic Millis *give_up_at);

typedef struct Receipt {
    bool is_delivered;
    bool may_dislike_content; /* a shorter message might get through */
    Millis retry_after;       /* as the server asks, or 0 */
    char problem[128];
} Receipt;

Receipt post(CURL *poster, const Message *message);
