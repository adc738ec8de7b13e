#include "client/notify/post.h"

#include <stdlib.h>

enum {
    TIMEOUT_SECONDS = 15,
    LONGEST_RETRY_AFTER_SECONDS = 900,
};

bool url_is_http(const char *url) {
    CURLU *parsed = curl_url();
    char *scheme = NULL;
    bool is_http = !curl_url_set(parsed, CURLUPART_URL, url, 0) &&
                   !curl_url_get(parsed, CURLUPART_SCHEME, &scheme, 0) &&
                   (strcmp(scheme, "https") == 0 || strcmp(scheme, "http") == 0);
    curl_free(scheme);
    curl_url_cleanup(parsed);
    return is_http;
}

static size_t ignore_body(const char *data, size_t size, size_t count, void *context) {
    (void)data, (void)context;
    return size * count;
}

static int should_give_up(void *give_up_at, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                          curl_off_t sent) {
    (void)to_get, (void)got, (void)to_send, (void)sent;
    Millis deadline = *(const _Atomic Millis *)give_up_at;
    return deadline && clock_millis(CLOCK_MONOTONIC) >= deadline;
}

/* Redirects are not followed: they would hand the call to a server that nobody named. */
CURL *poster_new(const char *url, const _Atomic Millis *give_up_at) {
    CURL *poster = curl_easy_init();
    if (!poster)
        abort();
    curl_easy_setopt(poster, CURLOPT_URL, url);
    curl_easy_setopt(poster, CURLOPT_USERAGENT, "callwarden/" CALLWARDEN_VERSION);
    curl_easy_setopt(poster, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(poster, CURLOPT_TIMEOUT, (long)TIMEOUT_SECONDS);
    curl_easy_setopt(poster, CURLOPT_WRITEFUNCTION, ignore_body);
    curl_easy_setopt(poster, CURLOPT_XFERINFOFUNCTION, should_give_up);
    curl_easy_setopt(poster, CURLOPT_XFERINFODATA, give_up_at);
    curl_easy_setopt(poster, CURLOPT_NOPROGRESS, 0L);
    return poster;
}

/* A filter or a size limit refuses a message or hangs up, and a receiver's own bug makes it fail. */
static bool may_be_for_content(CURLcode error, long status) {
    static const long STATUSES[] = {400, 403, 406, 413, 422, 500, 502};
    for (size_t i = 0; i < COUNT_OF(STATUSES); i++)
        if (status == STATUSES[i])
            return true;
    return error == CURLE_GOT_NOTHING || error == CURLE_RECV_ERROR || error == CURLE_SEND_ERROR;
}

Receipt post(CURL *poster, const Message *message) {
    curl_easy_setopt(poster, CURLOPT_HTTPHEADER, message->headers);
    curl_easy_setopt(poster, CURLOPT_POSTFIELDSIZE, (long)message->body.size);
    curl_easy_setopt(poster, CURLOPT_POSTFIELDS, message->body.data);
    CURLcode error = curl_easy_perform(poster);
    long status = 0;
    curl_off_t seconds = 0;
    curl_easy_getinfo(poster, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(poster, CURLINFO_RETRY_AFTER, &seconds);

    /* The status settles it, even if the rest of the reply never came. */
    Receipt receipt = {.is_delivered = status / 100 == 2};
    receipt.may_dislike_content = !receipt.is_delivered && seconds <= 0 && may_be_for_content(error, status);
    if (seconds > 0)
        receipt.retry_after =
            1000 * (seconds < LONGEST_RETRY_AFTER_SECONDS ? seconds : LONGEST_RETRY_AFTER_SECONDS);
    if (error)
        snprintf(receipt.problem, sizeof receipt.problem, "%s", curl_easy_strerror(error));
    else
        snprintf(receipt.problem, sizeof receipt.problem, "it answered with HTTP status %ld", status);
    return receipt;
}
