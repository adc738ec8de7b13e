#include "client/notify/message.h"

#include <stdlib.h>

void message_add_header(Message *message, const char *name, Text value) {
    CLEANUP(buffer_deinit) Buffer line = {0};
    buffer_format(&line, "%s: %.*s", name, TEXT_ARGS(value));
    message->headers = curl_slist_append(message->headers, buffer_string(&line));
    if (!message->headers)
        abort();
}

void message_deinit(Message *message) {
    curl_slist_free_all(message->headers);
    buffer_deinit(&message->body);
}
