/* Messages for people: Slack's and ntfy's. */
#include "client/notify/defang.h"
#include "client/notify/message.h"
#include "proto/wire/json.h"

/*
 * With their labels these come to under 3,000 bytes, which is all that a section in Slack may hold. That
 * leaves room for the link in ntfy's 4,096. The arguments come last, so that they cannot pose as another
 * line.
 */
static const struct {
    const char *label, *key;
    size_t most_bytes;
    bool is_in_brief;
} LINES[] = {
    {"Tool", "tool", 120},
    {"Amount", "amount", 60},
    {"Resource", "resource", 160},
    {"Agent", "agent_id", 120},
    {"User", "user_id", 120},
    {"Request", "request_id", 120},
    {"Tiers", "tiers", 160, true},
    {"Why", "reason", 360},
    {"Waiting for", "waiting_for", 160},
    {"Expires", "expires_at", 40, true},
    {"Approval", "id", 60, true},
    {"Arguments", "args", 1100},
};

static void add_plain(Buffer *out, const Value *value) {
    if (value_is(value, MSGPACK_OBJECT_STR))
        buffer_add_text(out, value_text(value));
    else if (value_is_number(value))
        value_to_json(out, value);
    for (size_t i = 0; i < value_count(value); i++)
        buffer_format(out, "%s%.*s", i ? ", " : "", TEXT_ARGS(value_text(value_at(value, i))));
}

static bool has_default_resource(const Notice *notice) {
    CLEANUP(buffer_deinit) Buffer usual = {0};
    buffer_format(&usual, "tool:%.*s", TEXT_ARGS(notice_text(notice, "tool")));
    return text_equal(notice_text(notice, "resource"), buffer_text(&usual));
}

static void add_member(Buffer *out, const Notice *notice, const char *key) {
    const Text minute = TEXT("2026-01-31T09:30");
    Text text = notice_text(notice, key);
    if (strcmp(key, "expires_at") == 0 && text.size > minute.size) {
        buffer_format(out, "%.10s %.5s UTC", text.data, text.data + strlen("2026-01-31T"));
        return;
    }
    if (strcmp(key, "resource") == 0 && has_default_resource(notice))
        return;
    add_plain(out, value_get(notice->approval, key));
    if (strcmp(key, "amount") == 0 && out->size && notice_text(notice, "currency").data)
        buffer_format(out, " %.*s", TEXT_ARGS(notice_text(notice, "currency")));
}

static void describe(Buffer *out, const Notice *notice) {
    for (size_t i = 0; i < COUNT_OF(LINES); i++) {
        CLEANUP(buffer_deinit) Buffer member = {0};
        add_member(&member, notice, LINES[i].key);
        if (!member.size || (notice->is_brief && !LINES[i].is_in_brief))
            continue;
        buffer_format(out, "%s%s: ", out->size ? "\n" : "", LINES[i].label);
        defang(out, buffer_text(&member), LINES[i].most_bytes);
    }
}

static bool is_waiting(const Notice *notice) {
    return text_is(notice_text(notice, "status"), "pending");
}

/* It holds nothing that an agent wrote. */
static void add_title(Buffer *out, const Notice *notice) {
    if (is_waiting(notice))
        buffer_add_text(out, TEXT("A call is waiting for approval"));
    else
        buffer_format(out, "A call no longer waits: %.*s", TEXT_ARGS(notice_text(notice, "status")));
}

static void add_slack_block(Buffer *out, const char *type, Text text) {
    buffer_format(out, "{\"type\":\"%s\",\"text\":{\"type\":\"plain_text\",\"emoji\":false,\"text\":", type);
    text_to_json(out, text);
    buffer_add_text(out, TEXT("}}"));
}

/* A link and not a button: Slack reports a button's click to an app, and warns if there is none. */
static void add_slack_link(Buffer *out, Text link) {
    CLEANUP(buffer_deinit) Buffer markup = {0};
    buffer_format(&markup, "<%.*s|Open it in the console>", TEXT_ARGS(link));
    buffer_add_text(out,
                    TEXT(",{\"type\":\"section\",\"text\":{\"type\":\"mrkdwn\",\"verbatim\":true,\"text\":"));
    text_to_json(out, buffer_text(&markup));
    buffer_add_text(out, TEXT("}}"));
}

void compose_slack(Message *message, const Notice *notice, TextList credentials) {
    (void)credentials;
    CLEANUP(buffer_deinit) Buffer title = {0};
    CLEANUP(buffer_deinit) Buffer lines = {0};
    add_title(&title, notice);
    describe(&lines, notice);
    Buffer *out = &message->body;
    buffer_add_text(out, TEXT("{\"unfurl_links\":false,\"unfurl_media\":false,\"text\":"));
    text_to_json(out, buffer_text(&title));
    buffer_add_text(out, TEXT(",\"blocks\":["));
    add_slack_block(out, "header", buffer_text(&title));
    buffer_add_char(out, ',');
    add_slack_block(out, "section", buffer_text(&lines));
    if (notice->link.data)
        add_slack_link(out, notice->link);
    buffer_add_text(out, TEXT("]}"));
    message_add_header(message, "Content-Type", TEXT("application/json"));
}

void compose_ntfy(Message *message, const Notice *notice, TextList credentials) {
    CLEANUP(buffer_deinit) Buffer title = {0};
    CLEANUP(buffer_deinit) Buffer authorization = {0};
    add_title(&title, notice);
    describe(&message->body, notice);
    message_add_header(message, "Content-Type", TEXT("text/plain; charset=utf-8"));
    message_add_header(message, "Title", buffer_text(&title));
    message_add_header(message, "Priority", is_waiting(notice) ? TEXT("high") : TEXT("low"));
    if (notice->link.data) {
        message_add_header(message, "Click", notice->link);
        buffer_format(&message->body, "\n\n%.*s", TEXT_ARGS(notice->link));
    }
    if (credentials.count) {
        buffer_format(&authorization, "Bearer %.*s", TEXT_ARGS(credentials.items[0]));
        message_add_header(message, "Authorization", buffer_text(&authorization));
    }
}
